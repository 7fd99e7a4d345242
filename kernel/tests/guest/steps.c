// SPDX-License-Identifier: GPL-2.0-only
/* Loading steps: walk.c's, and those that the kernel has to refuse. */
#include <linux/bpf.h>

#include "hht.h"

#define STEP_TYPE	60
#define BYTECODE	"/walk.bpf"

#define INSN(...)		((struct bpf_insn){ __VA_ARGS__ })
#define SET(r, n)		INSN(BPF_ALU64 | BPF_MOV | BPF_K, r, 0, 0, n)
#define ALU(op, r, n)		INSN(BPF_ALU64 | (op) | BPF_K, r, 0, 0, n)
#define LOAD(r, from, off)	INSN(BPF_LDX | BPF_MEM | BPF_DW, r, from, off, 0)
#define STORE(to, off, n)	INSN(BPF_ST | BPF_MEM | BPF_DW, to, 0, off, n)
#define JUMP(op, r, n, off)	INSN(BPF_JMP | (op) | BPF_K, r, 0, off, n)
#define RETURN(n)		SET(0, n), INSN(BPF_JMP | BPF_EXIT, 0, 0, 0, 0)
#define BLOCK			LOAD(2, 1, 0)
#define STATE			LOAD(2, 1, 8)
#define INDEX(mask)		LOAD(3, 2, 0), ALU(BPF_AND, 3, mask), \
				INSN(BPF_ALU64 | BPF_ADD | BPF_X, 2, 3, 0, 0)
#define LOOP(turns)		SET(2, turns), ALU(BPF_SUB, 2, 1), JUMP(BPF_JNE, 2, 0, -2)
#define HALF(off)		INSN(BPF_STX | BPF_MEM | BPF_W, 10, 3, off, 0)
#define MAY_GOTO		INSN(BPF_JMP | 0xe0, 0, 0, 0, 0)

static int load(uint32_t type, const void *insns, size_t size)
{
	union bpf_attr attr = {
		.prog_type = type, .insns = (uintptr_t)insns,
		.insn_cnt = size / sizeof(struct bpf_insn), .license = (uintptr_t)"GPL",
	};
	int fd = syscall(SYS_bpf, BPF_PROG_LOAD, &attr, sizeof(attr));

	return fd < 0 ? -errno : fd;
}

static int by_path(int command, int fd, uint32_t flags)
{
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.pathname = (uintptr_t)opt.pinned;
	attr.bpf_fd = fd;
	attr.file_flags = flags;
	return syscall(SYS_bpf, command, &attr, sizeof(attr));
}

static int load_walk(void)
{
	static char bytecode[8 * PAGE];
	ssize_t size = read(open(BYTECODE, O_RDONLY), bytecode, sizeof(bytecode));

	CHECK(size > 0);
	return load(STEP_TYPE, bytecode, size);
}

int open_step(void)
{
	int fd = opt.pinned ? by_path(BPF_OBJ_GET, 0, BPF_F_RDONLY) : load_walk();

	if (!opt.pinned)
		errno = -fd;
	CHECK(fd >= 0);
	return fd;
}

int open_other_program(void)
{
	const struct bpf_insn insns[] = { RETURN(0) };

	return load(BPF_PROG_TYPE_SOCKET_FILTER, insns, sizeof(insns));
}

/* pin PATH */
void cmd_pin(void)
{
	int fd = open_step();

	opt.pinned = opt.args[0];
	CHECK(!by_path(BPF_OBJ_PIN, fd, 0));
	puts("true");
}

#define TRY(name, ...)									\
	do {										\
		const struct bpf_insn insns[] = { __VA_ARGS__ };			\
		int fd = load(STEP_TYPE, insns, sizeof(insns));				\
											\
		printf(", \"%s\": %d", name, fd < 0 ? -fd : 0);				\
	} while (0)

/* steps TARGET: the errno, or zero, for loading each of many steps. */
void cmd_steps(void)
{
	int walk;

	open_target();
	walk = load_walk();
	printf("{\"walk\": %d", walk < 0 ? -walk : 0);
	TRY("last word", BLOCK, LOAD(3, 2, 4088), STATE, STORE(2, 4088, 1), RETURN(1));
	TRY("index", BLOCK, INDEX(4088), LOAD(3, 2, 0), RETURN(0));
	TRY("short loop", LOOP(10000), RETURN(0));
	TRY("long loop", LOOP(20000), RETURN(0));
	TRY("endless", SET(0, 0), JUMP(BPF_JEQ, 0, 0, -1), RETURN(0));
	TRY("may_goto", MAY_GOTO, RETURN(0));
	TRY("helper", JUMP(BPF_CALL, 0, BPF_FUNC_ktime_get_ns, 0), RETURN(0));
	TRY("call", INSN(BPF_JMP | BPF_CALL, 0, BPF_PSEUDO_CALL, 0, 2), RETURN(0), RETURN(0));
	TRY("map", INSN(BPF_LD | BPF_IMM | BPF_DW, 2, BPF_PSEUDO_MAP_FD, 0, 0), INSN(0), RETURN(0));
	TRY("atomic", STATE, SET(3, 1), INSN(BPF_STX | BPF_ATOMIC | BPF_DW, 2, 3, 0, BPF_ADD),
	    RETURN(0));
	TRY("after the block", BLOCK, LOAD(3, 2, 4089), RETURN(0));
	TRY("before the block", BLOCK, LOAD(3, 2, -8), RETURN(0));
	TRY("after the state", STATE, STORE(2, 4096, 1), RETURN(0));
	TRY("wide index", STATE, INDEX(4096), LOAD(3, 2, 0), RETURN(0));
	TRY("writes the block", BLOCK, STORE(2, 0, 1), RETURN(0));
	TRY("moves the state", STORE(1, 8, 0), RETURN(0));
	TRY("after the context", LOAD(2, 1, 24), RETURN(0));
	TRY("leaks an address", STATE, INSN(BPF_STX | BPF_MEM | BPF_DW, 2, 10, 0, 0), RETURN(0));
	TRY("leaks through an array", STATE, LOAD(3, 2, 0), HALF(-16), HALF(-12), HALF(-8), HALF(-4),
	    ALU(BPF_AND, 3, 8), INSN(BPF_ALU64 | BPF_ADD | BPF_X, 3, 10, 0, 0),
	    INSN(BPF_STX | BPF_MEM | BPF_DW, 3, 2, -16, 0), RETURN(0));
	TRY("leaks the stack", LOAD(2, 10, -8), RETURN(0));
	TRY("returns 2", RETURN(2));
	puts("}");
}
