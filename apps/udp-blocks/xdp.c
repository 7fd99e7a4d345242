// SPDX-License-Identifier: MIT
/*
 * The transport through an AF_XDP socket. Its UMEM is also the queue's registered buffer,
 * and a request's frame comes back as its answer. So with a driver that has zero-copy mode,
 * no CPU touches a block.
 */
#include <errno.h>
#include <linux/if_xdp.h>
#include <net/ethernet.h>
#include <net/if.h>
#include <netinet/ip.h>
#include <netinet/udp.h>
#include <poll.h>
#include <string.h>
#include <sys/mman.h>

#include "blocks.h"

struct __attribute__((packed)) headers {
	struct ether_header ether;
	struct iphdr ip;
	struct udphdr udp;
	struct question question;
};

/* Each has a place for every frame, so none is ever full. */
struct ring {
	uint32_t *producer, *consumer;
	void *entries;
};

static int xsk;
static char *frames;
static struct ring free_frames, received, to_send, sent;

static __attribute__((noreturn)) void fail(const char *what)
{
	die(STATUS_REFUSED, "Run as root, on a kernel with CONFIG_XDP_SOCKETS. Check --queue.",
	    "cannot %s: %m", what);
}

static struct ring map_ring(int option, const struct xdp_ring_offset *at, size_t entry_size, off_t page)
{
	char *memory = MAP_FAILED;

	if (!setsockopt(xsk, SOL_XDP, option, &(int){ FRAMES }, sizeof(int)))
		memory = mmap(NULL, at->desc + FRAMES * entry_size, PROT_READ | PROT_WRITE,
			      MAP_SHARED | MAP_POPULATE, xsk, page);
	if (memory == MAP_FAILED)
		fail("make the socket's rings");
	return (struct ring){
		(uint32_t *)(memory + at->producer), (uint32_t *)(memory + at->consumer), memory + at->desc,
	};
}

static inline uint32_t waiting_in(const struct ring *ring)
{
	return __atomic_load_n(ring->producer, __ATOMIC_ACQUIRE) -
	       __atomic_load_n(ring->consumer, __ATOMIC_ACQUIRE);
}

static inline void advance(uint32_t *index, uint32_t count)
{
	__atomic_store_n(index, *index + count, __ATOMIC_RELEASE);
}

static void give_frame(uint64_t address)
{
	((uint64_t *)free_frames.entries)[*free_frames.producer % FRAMES] = address - address % FRAME_SIZE;
	advance(free_frames.producer, 1);
}

static const char *open_socket(const struct options *o, char *memory)
{
	struct xdp_umem_reg umem = { (uintptr_t)memory, FRAMES * FRAME_SIZE, FRAME_SIZE };
	struct sockaddr_xdp address = { AF_XDP, 0, if_nametoindex(o->interface), o->queue };
	struct xdp_mmap_offsets at;
	struct xdp_options mode;
	socklen_t size = sizeof(at);

	if (!address.sxdp_ifindex)
		die(STATUS_REFUSED, "See 'ip link'.", "there is no interface '%s'", o->interface);
	frames = memory;
	xsk = socket(AF_XDP, SOCK_RAW | SOCK_CLOEXEC, 0);
	if (xsk < 0 || setsockopt(xsk, SOL_XDP, XDP_UMEM_REG, &umem, sizeof(umem)) ||
	    getsockopt(xsk, SOL_XDP, XDP_MMAP_OFFSETS, &at, &size))
		fail("open an AF_XDP socket");
	free_frames = map_ring(XDP_UMEM_FILL_RING, &at.fr, sizeof(uint64_t), XDP_UMEM_PGOFF_FILL_RING);
	sent = map_ring(XDP_UMEM_COMPLETION_RING, &at.cr, sizeof(uint64_t), XDP_UMEM_PGOFF_COMPLETION_RING);
	received = map_ring(XDP_RX_RING, &at.rx, sizeof(struct xdp_desc), XDP_PGOFF_RX_RING);
	to_send = map_ring(XDP_TX_RING, &at.tx, sizeof(struct xdp_desc), XDP_PGOFF_TX_RING);
	for (uint64_t frame = 0; frame < FRAMES; frame++)
		give_frame(frame * FRAME_SIZE);

	size = sizeof(mode);
	if (bind(xsk, (struct sockaddr *)&address, sizeof(address)) ||
	    getsockopt(xsk, SOL_XDP, XDP_OPTIONS, &mode, &size))
		fail("bind the AF_XDP socket");
	steer(o, address.sxdp_ifindex, xsk);
	return mode.flags & XDP_OPTIONS_ZEROCOPY ? "xdp-zero-copy" : "xdp-copy";
}

static void reuse_sent_frames(void)
{
	uint32_t count = waiting_in(&sent);

	for (uint32_t i = 0; i < count; i++)
		give_frame(((uint64_t *)sent.entries)[(*sent.consumer + i) % FRAMES]);
	advance(sent.consumer, count);
}

static inline struct headers *answer_in(const struct exchange *exchange)
{
	return (struct headers *)block_of(exchange) - 1;
}

static unsigned int receive_batch(struct exchange *exchanges)
{
	uint32_t got, count = 0;

	/* No event says that a frame has been sent, so look again soon if none is free. */
	for (reuse_sent_frames(); !(got = waiting_in(&received)); reuse_sent_frames())
		poll(&(struct pollfd){ xsk, POLLIN }, 1, waiting_in(&free_frames) < BATCH ? 1 : -1);
	if (got > BATCH)
		got = BATCH;

	for (uint32_t i = 0; i < got; i++) {
		uint64_t address = ((struct xdp_desc *)received.entries)[(*received.consumer + i) % FRAMES].addr;
		const struct headers *request = (struct headers *)(frames + address);

		if (ntohs(request->udp.len) != sizeof(request->udp) + sizeof(request->question)) {
			give_frame(address);
			continue;
		}
		exchanges[count].frame = frames + address - address % FRAME_SIZE;
		exchanges[count].question = request->question;
		*answer_in(&exchanges[count++]) = *request;
	}
	advance(received.consumer, got);
	return count;
}

static uint16_t checksum(struct iphdr ip)
{
	uint16_t words[sizeof(ip) / 2];
	uint32_t sum = 0;

	memcpy(words, &ip, sizeof(ip));
	for (size_t i = 0; i < sizeof(ip) / 2; i++)
		sum += words[i];
	sum = (sum & 0xffff) + (sum >> 16);
	return ~(sum + (sum >> 16));
}

/* UDP's own checksum is left out, which IPv4 allows: it would have the CPU read the block. */
static void turn_around(struct headers *h, uint16_t size)
{
	const struct headers request = *h;

	memcpy(h->ether.ether_dhost, request.ether.ether_shost, ETH_ALEN);
	memcpy(h->ether.ether_shost, request.ether.ether_dhost, ETH_ALEN);
	h->ip.saddr = request.ip.daddr;
	h->ip.daddr = request.ip.saddr;
	h->ip.tot_len = htons(size - offsetof(struct headers, ip));
	h->ip.ttl = IPDEFTTL;
	h->ip.check = 0;
	h->ip.check = checksum(h->ip);
	h->udp.source = request.udp.dest;
	h->udp.dest = request.udp.source;
	h->udp.len = htons(size - offsetof(struct headers, udp));
	h->udp.check = 0;
}

static void send_batch(const struct exchange *exchanges, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++) {
		struct headers *answer = answer_in(&exchanges[i]);
		uint16_t size = sizeof(*answer) + (exchanges[i].whole ? BLOCK_SIZE : 0);

		turn_around(answer, size);
		((struct xdp_desc *)to_send.entries)[(*to_send.producer + i) % FRAMES] =
			(struct xdp_desc){ (char *)answer - frames, size };
	}
	advance(to_send.producer, count);

	/* In copy mode a call sends 32 at most. EBUSY means that one was dropped. */
	while (sendto(xsk, NULL, 0, MSG_DONTWAIT, NULL, 0) < 0 && waiting_in(&to_send))
		if (errno != EAGAIN && errno != EBUSY && errno != ENOBUFS)
			die(STATUS_FAILED, "Check that the interface is up.", "cannot send: %m");
}

const struct transport xdp_transport = { open_socket, receive_batch, send_batch };
