// SPDX-License-Identifier: MIT
/*
 * Makes the kernel complete every IORING_OP_URING_CMD with -EACCES, as it does
 * under SELinux without "io_uring { cmd }". The lab has no SELinux, so each ring
 * gets restrictions instead. Link with -Wl,--wrap=io_uring_queue_init_params.
 */
#include <liburing.h>

int __real_io_uring_queue_init_params(unsigned int entries, struct io_uring *ring,
				      struct io_uring_params *params);

int __wrap_io_uring_queue_init_params(unsigned int entries, struct io_uring *ring,
				      struct io_uring_params *params)
{
	struct io_uring_restriction allowed[] = {
		{ .opcode = IORING_RESTRICTION_SQE_OP, .sqe_op = IORING_OP_READ_FIXED },
		{ .opcode = IORING_RESTRICTION_SQE_FLAGS_ALLOWED, .sqe_flags = IOSQE_FIXED_FILE },
		{ .opcode = IORING_RESTRICTION_REGISTER_OP, .register_op = IORING_REGISTER_FILES },
		{ .opcode = IORING_RESTRICTION_REGISTER_OP, .register_op = IORING_REGISTER_BUFFERS },
	};
	int ret;

	params->flags |= IORING_SETUP_R_DISABLED;
	ret = __real_io_uring_queue_init_params(entries, ring, params);
	if (!ret)
		ret = io_uring_register_restrictions(ring, allowed, sizeof(allowed) / sizeof(*allowed));
	return ret ? ret : io_uring_enable_rings(ring);
}
