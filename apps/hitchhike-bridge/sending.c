// SPDX-License-Identifier: MIT
/*
 * The calls that write to a socket.
 *
 * We queue no more than the socket is known to have room for. So what is queued leaves as
 * soon as it has been read, and a peer that stops reading fills the kernel's buffer, not ours.
 */
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <string.h>

#include "everything.h"
#include "lane.h"
#include "report.h"
#include "settings.h"
#include "sources.h"
#include "util.h"

#define MOST_QUEUED (256 << 10)
/* What a send may take of a socket's buffer, beyond twice its bytes, is twice this. */
#define OVERHEAD 512
#define PLAIN_FLAGS (MSG_DONTWAIT | MSG_NOSIGNAL | MSG_MORE)
/* Small writes are held back as headers, until so many have been followed by no file. */
#define PATIENCE 64
/* Fewer cost more as a batch than one by one. After so many calls without, we stand aside. */
#define COMPANY 3
#define MOST_LONE_CALLS 64

/* In place of a result: the real call is to be made. */
#define PASS (-2)

__thread unsigned int sendfiles_this_round;
static __thread unsigned int patience, lone_calls;

static inline size_t at_most(size_t value, size_t most)
{
	return value < most ? value : most;
}

static bool blocks(int socket)
{
	return !(REAL(fcntl)(socket, F_GETFL) & O_NONBLOCK);
}

static bool may_queue_for(int socket)
{
	struct descriptor *d = &descriptors[socket];
	socklen_t size = sizeof(int);
	int protocol;

	if (!thread_uses_epoll || !is_private(d) || d->kind == SOCKET)
		return thread_uses_epoll && is_private(d);
	if (getsockopt(socket, SOL_SOCKET, SO_PROTOCOL, &protocol, &size) || protocol != IPPROTO_TCP ||
	    blocks(socket)) {
		d->birth = 0;
		return false;
	}
	d->kind = SOCKET;
	return true;
}

/* How many of the wanted bytes the stream may take. */
static size_t room_in(const struct stream *stream, size_t wanted)
{
	struct descriptor *d = &descriptors[stream->socket];
	uint32_t memory[SK_MEMINFO_VARS];
	socklen_t size = sizeof(memory);
	int64_t credit;

	wanted = at_most(wanted, MOST_QUEUED - stream->bytes);
	if (d->credit < wanted + OVERHEAD &&
	    !getsockopt(stream->socket, SOL_SOCKET, SO_MEMINFO, memory, &size)) {
		int64_t free = (int64_t)memory[SK_MEMINFO_SNDBUF] - memory[SK_MEMINFO_WMEM_QUEUED];

		credit = free / 2 - (int64_t)stream->charge;
		d->credit = credit > 0 ? credit : 0;
	}
	credit = d->credit;
	return credit > OVERHEAD ? at_most(wanted, credit - OVERHEAD) : 0;
}

static void charge(struct parcel *parcel, size_t bytes)
{
	struct stream *stream = parcel->stream;
	unsigned int credit = descriptors[stream->socket].credit;

	/* Another thread may have cleared it. */
	descriptors[stream->socket].credit = credit - at_most(credit, bytes + OVERHEAD);
	parcel->charge += bytes + OVERHEAD;
	stream->charge += bytes + OVERHEAD;
	stream->bytes += bytes;
}

static ssize_t refuse(struct stream *stream)
{
	stream->owes_edge = true;
	COUNT(refusals);
	return -1;
}

/* Before a call that we do not queue. Returns PASS, or -1 for EAGAIN. */
static ssize_t make_way(struct stream *stream)
{
	if (end_if_empty(stream) || send_by_hand(stream))
		return PASS;
	if (!stream->shuts && !blocks(stream->socket))
		return refuse(stream);
	finish_stream(stream);
	return PASS;
}

/* Whether to queue so many of the wanted bytes, and tell the program that this was all. */
static bool may_take(struct stream *stream, size_t room, size_t wanted)
{
	if (stream->shuts || !is_private(&descriptors[stream->socket]))
		return false;
	if (room == wanted)
		return true;
	/* The kernel is the better judge of a socket that is nearly full. */
	if ((!stream->bytes && room < SMALL_WRITE) || blocks(stream->socket))
		return false;
	stream->owes_edge = true;
	return true;
}

static ssize_t queue_bytes(struct stream *stream, const struct iovec *parts, size_t wanted)
{
	size_t room = room_in(stream, wanted);
	struct parcel *parcel;

	if (!may_take(stream, room, wanted))
		return make_way(stream);
	if (!room)
		return refuse(stream);
	parcel = add_parcel(stream, room);
	if (!parcel)
		return make_way(stream);

	for (size_t done = 0; done < room; done += parts++->iov_len)
		if (parts->iov_len)
			memcpy(parcel->header + done, parts->iov_base, at_most(parts->iov_len, room - done));
	charge(parcel, room);
	COUNT(writes_queued);
	return room;
}

/* It takes the source over only if it returns more than zero. */
static ssize_t queue_range(struct stream *stream, struct source *source, uint64_t offset,
			   size_t wanted)
{
	struct parcel *parcel = stream->last;
	size_t room = room_in(stream, wanted);

	if (!may_take(stream, room, wanted))
		return make_way(stream);
	if (!room)
		return refuse(stream);
	/* Otherwise the range joins its header. */
	if (!parcel || parcel->source || parcel->handed)
		parcel = add_parcel(stream, 0);
	if (!parcel)
		return make_way(stream);

	parcel->source = source;
	parcel->offset = offset;
	parcel->length = room;
	parcel->called_ns = settings.p99_ns ? now_ns() : 0;
	charge(parcel, room);
	stream->lane->staged_reads++;
	COUNT(sendfiles_queued);
	patience = PATIENCE;
	lone_calls = stream->lane->parcels >= COMPANY ? 0 : lone_calls + 1;
	return room;
}

/* Returns NULL, or the socket's stream with its lane locked. file is as for lock_own_lane(). */
static struct stream *begin_stream(int socket, int file)
{
	struct lane *lane = may_queue_for(socket) ? lock_own_lane(file) : NULL;
	struct stream *stream;

	if (!lane)
		return NULL;
	/* Now, and not as the batch filled: the program has since had time to close the last file. */
	attend_if_due(lane);
	stream = start_stream(lane, socket);
	if (!stream)
		pthread_mutex_unlock(&lane->lock);
	return stream;
}

static ssize_t leave(int socket, struct lane *lane, ssize_t result)
{
	if (lane)
		pthread_mutex_unlock(&lane->lock);
	if (result == PASS)
		descriptors[socket].credit = 0;
	go_outside();
	return result == -1 ? fail_with(EAGAIN) : result;
}

static OUT_OF_LINE ssize_t get_behind_stream(int socket)
{
	struct stream *stream;
	struct lane *lane;

	/* A signal handler cannot take the lock that its thread may hold. */
	if (inside)
		return fail_with(EAGAIN);
	go_inside();
	stream = lock_stream(socket);
	lane = stream ? stream->lane : NULL;
	return leave(socket, lane, stream ? make_way(stream) : PASS);
}

/* Returns PASS once nothing is queued for a socket, or fails. */
static inline ssize_t get_behind(int socket)
{
	if (!is_accepted(socket))
		return PASS;
	descriptors[socket].credit = 0;
	return descriptors[socket].lane ? get_behind_stream(socket) : PASS;
}

static size_t size_of(const struct iovec *parts, size_t count)
{
	size_t size = 0;

	for (size_t i = 0; count <= IOV_MAX && i < count; i++)
		size += at_most(parts[i].iov_len, INT_MAX);
	return size;
}

static OUT_OF_LINE ssize_t write_parts(int socket, const struct iovec *parts, size_t count)
{
	struct descriptor *d = &descriptors[socket];
	size_t size = size_of(parts, count);
	struct stream *stream;
	struct lane *lane;

	if (inside || in_handler || !size || (!d->lane && size >= SMALL_WRITE))
		return get_behind(socket);
	go_inside();
	stream = lock_stream(socket);
	if (!stream && patience && size < SMALL_WRITE) {
		patience--;
		stream = begin_stream(socket, -1);
	}
	lane = stream ? stream->lane : NULL;
	return leave(socket, lane, stream ? queue_bytes(stream, parts, size) : PASS);
}

static inline ssize_t send_parts(int socket, const struct iovec *parts, size_t count, int flags)
{
	ssize_t result;

	if (!is_accepted(socket))
		return PASS;
	if (flags & ~PLAIN_FLAGS)
		return get_behind(socket);
	result = patience || descriptors[socket].lane ? write_parts(socket, parts, count) :
							get_behind(socket);
	if (result == PASS && settings.all && ring_takes(socket))
		return ring_send(socket, parts, count, flags);
	return result;
}

static OUT_OF_LINE ssize_t send_range(int socket, int file, off_t *offset, size_t count)
{
	off_t from = offset ? *offset : lseek(file, 0, SEEK_CUR);
	struct stream *stream = NULL;
	struct source *source = NULL;
	struct lane *lane;
	ssize_t result;
	uint64_t size;

	go_inside();
	if (is_within(file)) {
		stream = lock_stream(socket);
		if (!stream)
			stream = begin_stream(socket, file);
	}
	if (!stream) {
		go_outside();
		return get_behind(socket);
	}

	/* Under the lane's lock, so that no source is borrowed while all lanes are held. */
	lane = stream->lane;
	source = borrow_source(file, from + at_most(count, MOST_QUEUED), &size);
	if (source && from >= 0 && (uint64_t)from < size)
		result = queue_range(stream, source, from, at_most(count, size - from));
	else
		result = make_way(stream);

	if (result > 0) {
		if (offset)
			*offset += result;
		else
			lseek(file, from + result, SEEK_SET);
		if (descriptors[socket].urgent)
			attend_if_due(lane);
	} else if (source) {
		return_source(source);
	}
	return leave(socket, lane, result);
}

/* Calls that we pass on wait for the drive, so a load that grows shows as events that pile up. */
static inline bool has_nothing_to_batch(void)
{
	if (++sendfiles_this_round >= COMPANY || settings.batch || settings.all)
		lone_calls = 0;
	if (lone_calls >= MOST_LONE_CALLS)
		patience = 0;
	return lone_calls >= MOST_LONE_CALLS;
}

EXPORTED ssize_t sendfile(int socket, int file, off_t *offset, size_t count)
{
	enum kind kind = kind_of(file);
	ssize_t result;

	if (is_accepted(socket) && (kind == OPENED || kind == WITHIN) && count && !inside &&
	    !in_handler && !has_nothing_to_batch())
		result = send_range(socket, file, offset, count);
	else
		result = get_behind(socket);
	if (result != PASS)
		return result;
	COUNT(sendfiles_passed);
	return REAL(sendfile)(socket, file, offset, count);
}
ALSO_NAMED(sendfile, sendfile64);

EXPORTED ssize_t write(int fd, const void *bytes, size_t size)
{
	ssize_t result = send_parts(fd, &(struct iovec){ (void *)bytes, size }, 1, 0);

	return result == PASS ? REAL(write)(fd, bytes, size) : result;
}

EXPORTED ssize_t writev(int fd, const struct iovec *parts, int count)
{
	ssize_t result = send_parts(fd, parts, count, 0);

	return result == PASS ? REAL(writev)(fd, parts, count) : result;
}

EXPORTED ssize_t send(int fd, const void *bytes, size_t size, int flags)
{
	ssize_t result = send_parts(fd, &(struct iovec){ (void *)bytes, size }, 1, flags);

	return result == PASS ? REAL(send)(fd, bytes, size, flags) : result;
}

EXPORTED ssize_t sendto(int fd, const void *bytes, size_t size, int flags, __CONST_SOCKADDR_ARG to,
			socklen_t to_size)
{
	/* TCP passes the address over. */
	ssize_t result = send_parts(fd, &(struct iovec){ (void *)bytes, size }, 1, flags);

	return result == PASS ? REAL(sendto)(fd, bytes, size, flags, to, to_size) : result;
}

static void share_rights(const struct msghdr *message)
{
	for (struct cmsghdr *c = CMSG_FIRSTHDR(message); c; c = CMSG_NXTHDR((struct msghdr *)message, c)) {
		if (c->cmsg_level != SOL_SOCKET || c->cmsg_type != SCM_RIGHTS)
			continue;
		for (size_t at = 0; CMSG_LEN(at + sizeof(int)) <= c->cmsg_len; at += sizeof(int))
			share(*(int *)(CMSG_DATA(c) + at));
	}
}

EXPORTED ssize_t sendmsg(int fd, const struct msghdr *message, int flags)
{
	ssize_t result;

	if (message->msg_controllen) {
		share_rights(message);
		result = get_behind(fd);
	} else {
		result = send_parts(fd, message->msg_iov, message->msg_iovlen, flags);
	}
	return result == PASS ? REAL(sendmsg)(fd, message, flags) : result;
}

/* These are never queued. */

EXPORTED int sendmmsg(int fd, struct mmsghdr *messages, unsigned int count, int flags)
{
	for (unsigned int i = 0; i < count; i++)
		share_rights(&messages[i].msg_hdr);
	return get_behind(fd) == PASS ? REAL(sendmmsg)(fd, messages, count, flags) : -1;
}

EXPORTED ssize_t splice(int from, off64_t *from_offset, int to, off64_t *to_offset, size_t size,
			unsigned int flags)
{
	return get_behind(to) == PASS ? REAL(splice)(from, from_offset, to, to_offset, size, flags) : -1;
}

EXPORTED ssize_t pwritev2(int fd, const struct iovec *parts, int count, off_t offset, int flags)
{
	return get_behind(fd) == PASS ? REAL(pwritev2)(fd, parts, count, offset, flags) : -1;
}
ALSO_NAMED(pwritev2, pwritev64v2);

EXPORTED int __vdprintf_chk(int fd, int flag, const char *format, va_list arguments)
{
	return get_behind(fd) == PASS ? REAL(__vdprintf_chk)(fd, flag, format, arguments) : -1;
}

EXPORTED int vdprintf(int fd, const char *format, va_list arguments)
{
	return __vdprintf_chk(fd, 0, format, arguments);
}

EXPORTED int __dprintf_chk(int fd, int flag, const char *format, ...)
{
	va_list arguments;
	int result;

	va_start(arguments, format);
	result = __vdprintf_chk(fd, flag, format, arguments);
	va_end(arguments);
	return result;
}

EXPORTED int dprintf(int fd, const char *format, ...)
{
	va_list arguments;
	int result;

	va_start(arguments, format);
	result = vdprintf(fd, format, arguments);
	va_end(arguments);
	return result;
}
