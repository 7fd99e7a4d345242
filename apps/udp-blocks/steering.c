// SPDX-License-Identifier: MIT
/* The XDP program that picks our datagrams out. It is short enough to need no compiler. */
#include <linux/bpf.h>
#include <net/ethernet.h>
#include <netinet/ip.h>
#include <netinet/udp.h>
#include <stddef.h>
#include <string.h>
#include <sys/syscall.h>

#include "blocks.h"

#define IP_AT sizeof(struct ether_header)
#define UDP_AT (IP_AT + sizeof(struct iphdr))

#define LOAD(size, to, from, at) { BPF_LDX | BPF_MEM | size, to, from, at, 0 }
#define SET(to, value) { BPF_ALU64 | BPF_MOV | BPF_K, to, 0, 0, value }
/* Its target is filled in later. */
#define PASS_UNLESS(value) { BPF_JMP32 | BPF_JNE | BPF_K, 4, 0, 0, value }

static int bpf(enum bpf_cmd command, union bpf_attr *attr, const char *what)
{
	int result = syscall(SYS_bpf, command, attr, sizeof(*attr));

	if (result < 0)
		die(STATUS_REFUSED, "Run as root, on an interface that has no XDP program yet.",
		    "cannot %s: %m", what);
	memset(attr, 0, sizeof(*attr));
	return result;
}

static int load_program(const struct sockaddr_in *address, int map, union bpf_attr *attr)
{
	struct bpf_insn code[] = {
		LOAD(BPF_W, 2, 1, offsetof(struct xdp_md, data)),
		LOAD(BPF_W, 3, 1, offsetof(struct xdp_md, data_end)),
		{ BPF_ALU64 | BPF_MOV | BPF_X, 4, 2 },
		{ BPF_ALU64 | BPF_ADD | BPF_K, 4, 0, 0,
		  UDP_AT + sizeof(struct udphdr) + sizeof(struct question) },
		{ BPF_JMP | BPF_JGT | BPF_X, 4, 3 },
		LOAD(BPF_H, 4, 2, offsetof(struct ether_header, ether_type)),
		PASS_UNLESS(htons(ETHERTYPE_IP)),
		LOAD(BPF_B, 4, 2, IP_AT),
		PASS_UNLESS(IPVERSION << 4 | sizeof(struct iphdr) / 4),
		LOAD(BPF_H, 4, 2, IP_AT + offsetof(struct iphdr, frag_off)),
		{ BPF_ALU64 | BPF_AND | BPF_K, 4, 0, 0, htons(IP_MF | IP_OFFMASK) },
		PASS_UNLESS(0),
		LOAD(BPF_B, 4, 2, IP_AT + offsetof(struct iphdr, protocol)),
		PASS_UNLESS(IPPROTO_UDP),
		LOAD(BPF_W, 4, 2, IP_AT + offsetof(struct iphdr, daddr)),
		PASS_UNLESS(address->sin_addr.s_addr),
		LOAD(BPF_H, 4, 2, UDP_AT + offsetof(struct udphdr, dest)),
		PASS_UNLESS(address->sin_port),

		LOAD(BPF_W, 2, 1, offsetof(struct xdp_md, rx_queue_index)),
		{ BPF_LD | BPF_DW | BPF_IMM, 1, BPF_PSEUDO_MAP_FD, 0, map },
		{ 0 },
		SET(3, XDP_PASS),
		{ BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_redirect_map },
		{ BPF_JMP | BPF_EXIT },

		SET(0, XDP_PASS),
		{ BPF_JMP | BPF_EXIT },
	};
	const int count = sizeof(code) / sizeof(*code), pass = count - 2;

	for (int i = 0; i < pass; i++)
		if (code[i].code == (BPF_JMP32 | BPF_JNE | BPF_K) || code[i].code == (BPF_JMP | BPF_JGT | BPF_X))
			code[i].off = pass - i - 1;
	attr->prog_type = BPF_PROG_TYPE_XDP;
	attr->insns = (uintptr_t)code;
	attr->insn_cnt = count;
	attr->license = (uintptr_t)"MIT";
	return bpf(BPF_PROG_LOAD, attr, "load the XDP program");
}

void steer(const struct options *o, unsigned int interface, int socket)
{
	uint32_t queue = o->queue;
	union bpf_attr attr;
	int map, program;

	memset(&attr, 0, sizeof(attr));
	attr.map_type = BPF_MAP_TYPE_XSKMAP;
	attr.key_size = attr.value_size = sizeof(uint32_t);
	attr.max_entries = queue + 1;
	map = bpf(BPF_MAP_CREATE, &attr, "make a map of sockets");

	attr.map_fd = map;
	attr.key = (uintptr_t)&queue;
	attr.value = (uintptr_t)&socket;
	bpf(BPF_MAP_UPDATE_ELEM, &attr, "put the socket in its map");

	program = load_program(&o->address, map, &attr);
	attr.link_create.prog_fd = program;
	attr.link_create.target_ifindex = interface;
	attr.link_create.attach_type = BPF_XDP;
	bpf(BPF_LINK_CREATE, &attr, "attach the XDP program");
}
