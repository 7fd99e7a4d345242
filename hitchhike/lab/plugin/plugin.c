// SPDX-License-Identifier: MIT
/*
 * A QEMU plugin that counts an x86-64 Linux guest's instructions by call stack,
 * between the marks of marks.h. Its argument out=PATH names the file that gets
 * the tree (tree.h) as each window closes.
 *
 * A call files the present stack under the address where it pushed its return
 * address, and a return takes back the stack filed where it popped one. So task
 * switches, longjmp and retpolines need no handling. Nor do interrupts: the
 * handler appears above whatever it interrupted, and the reader, which has the
 * symbols, cuts it off there.
 *
 * Nothing is locked, so all CPUs must share a thread: -accel tcg,thread=single.
 */
#include <stdio.h>
#include <stdlib.h>

#include "marks.h"
#include "qemu.h"
#include "tree.h"

#define EXPORTED __attribute__((visibility("default")))
#define MOST_CPUS 64
#define DEEPEST 256
#define SLOT_BITS 18

EXPORTED int qemu_plugin_version = INTERFACE_VERSION;

enum ending { OTHER, CALL, RETURN };

/* What QEMU translates at once. Only its last instruction can jump. */
struct block {
	uint64_t address, end;
	enum ending ending;
	uint16_t count;
	uint16_t offsets[]; /* of each instruction */
};

static struct cpu {
	uint32_t stack; /* the node of the innermost call */
	const struct block *block; /* the last to start */
	uint32_t node; /* that block's */
	bool counted; /* it has reached its last instruction */
	bool moving; /* which is a call or a return that has yet to touch the stack */
	bool lost; /* that return found no call filed */
	uint64_t call_end; /* where the latest call will return to */
	uint32_t call_stack; /* and the stack there */
} cpus[MOST_CPUS];

/* Stacks by the place of a return address. A collision only cuts a stack short. */
static struct slot {
	uint64_t place;
	uint32_t stack;
} slots[1 << SLOT_BITS];

static enum { CLOSED, OPENED_BY_TOOL, OPENED_OUTSIDE } window;
static int version;
static char *out;

static bool in_kernel(uint64_t address)
{
	return address >> 63;
}

static struct slot *slot_at(uint64_t place)
{
	return &slots[place * UINT64_C(0x9e3779b97f4a7c15) >> (64 - SLOT_BITS)];
}

static void descend(struct cpu *cpu)
{
	if (tree[cpu->node].depth < DEEPEST)
		cpu->stack = cpu->node;
}

/*
 * QEMU abandons a block at an instruction that reaches a device or crosses a
 * page, and goes on from there with another. After a fault we cannot tell how
 * far it came, and count nothing.
 */
static void count_abandoned(struct cpu *cpu, uint64_t next)
{
	for (unsigned int i = 0; i < cpu->block->count; i++)
		if (cpu->block->address + cpu->block->offsets[i] == next)
			tree[cpu->node].instructions += i;
}

static void leave_kernel(struct cpu *cpu)
{
	while (in_kernel(tree[cpu->stack].address))
		cpu->stack = tree[cpu->stack].parent;
	/* The block that entered the kernel was taken for a call. */
	cpu->stack = tree[cpu->stack].parent;
}

static void block_starts(unsigned int index, void *data)
{
	struct cpu *cpu = &cpus[index];
	const struct block *block = data, *previous = cpu->block;

	if (window == CLOSED)
		return;
	if (previous) {
		if (!cpu->counted)
			count_abandoned(cpu, block->address);
		/*
		 * The kernel's error_entry moves its return address before it uses it. Any
		 * other such return is from a call that was made before the window.
		 */
		if (cpu->lost)
			cpu->stack = block->address == cpu->call_end ? cpu->call_stack : TREE_ROOT;
		if (in_kernel(block->address) && !in_kernel(previous->address))
			descend(cpu);
		else if (!in_kernel(block->address) && in_kernel(previous->address))
			leave_kernel(cpu);
	}
	cpu->block = block;
	cpu->node = tree_child(cpu->stack, block->address);
	cpu->counted = cpu->moving = cpu->lost = false;
}

static void block_ends(unsigned int index, void *data)
{
	struct cpu *cpu = &cpus[index];

	if (cpu->block != data)
		return;
	tree[cpu->node].instructions += cpu->block->count;
	cpu->counted = true;
	cpu->moving = cpu->block->ending != OTHER;
}

static void stack_moves(unsigned int index, uint32_t access, uint64_t place, void *data)
{
	struct cpu *cpu = &cpus[index];
	struct slot *slot;

	(void)data;
	if (!cpu->moving)
		return;
	slot = slot_at(place);
	if (cpu->block->ending == RETURN) {
		cpu->lost = slot->place != place;
		if (!cpu->lost) {
			cpu->stack = slot->stack;
			slot->place = 0;
		}
	} else if (qemu_plugin_mem_is_store(access)) {
		*slot = (struct slot){ place, cpu->stack };
		cpu->call_end = cpu->block->end;
		cpu->call_stack = cpu->stack;
		descend(cpu);
	} else {
		return; /* An indirect call has loaded its target. */
	}
	cpu->moving = false;
}

static void open_window(int how)
{
	window = how;
	tree_clear();
	memset(slots, 0, sizeof(slots));
	memset(cpus, 0, sizeof(cpus));
}

static void close_window(void)
{
	window = CLOSED;
	memset(cpus, 0, sizeof(cpus));
	if (!tree_write(out))
		perror(out);
}

static void mark_runs(unsigned int index, void *data)
{
	uintptr_t mark = (uintptr_t)data;

	(void)index;
	if (mark == MARK_OUTER_OPEN)
		open_window(OPENED_OUTSIDE);
	else if (mark == MARK_TOOL_OPEN && window != OPENED_OUTSIDE)
		open_window(OPENED_BY_TOOL);
	else if (mark == MARK_OUTER_CLOSE && window == OPENED_OUTSIDE)
		close_window();
	else if (mark == MARK_TOOL_CLOSE && window == OPENED_BY_TOOL)
		close_window();
}

/* Returns the mark that an instruction is, or zero. */
static uintptr_t mark_of(const uint8_t *bytes)
{
	uint32_t number;

	if (memcmp(bytes, "\x0f\x1f\x80", 3))
		return 0;
	memcpy(&number, bytes + 3, sizeof(number));
	return number >= MARK_TOOL_OPEN && number <= MARK_OUTER_CLOSE ? number : 0;
}

static bool is_prefix(uint8_t byte)
{
	return (byte & 0xf0) == 0x40 ||
	       memchr("\x26\x2e\x36\x3e\x64\x65\x66\x67\xf2\xf3", byte, 10);
}

/* The bytes are followed by zeros. */
static enum ending ending_of(const uint8_t *bytes)
{
	while (is_prefix(*bytes))
		bytes++;
	if (bytes[0] == 0xe8 || (bytes[0] == 0xff && (bytes[1] >> 3 & 7) == 2))
		return CALL;
	return bytes[0] == 0xc3 || bytes[0] == 0xc2 ? RETURN : OTHER;
}

static void translated(uint64_t id, struct qemu_plugin_tb *tb)
{
	size_t count = qemu_plugin_tb_n_insns(tb);
	/* Never freed: QEMU does not say when it drops one block. */
	struct block *block = malloc(sizeof(*block) + count * sizeof(*block->offsets));
	struct qemu_plugin_insn *insn = NULL;

	(void)id;
	if (!block || !count) {
		free(block);
		return;
	}
	block->address = qemu_plugin_insn_vaddr(qemu_plugin_tb_get_insn(tb, 0));
	block->count = count;
	for (size_t i = 0; i < count; i++) {
		uint8_t bytes[X86_LONGEST_INSTRUCTION + 1] = { 0 };
		uintptr_t mark;

		insn = qemu_plugin_tb_get_insn(tb, i);
		block->offsets[i] = qemu_plugin_insn_vaddr(insn) - block->address;
		read_instruction(version, insn, bytes);
		block->ending = ending_of(bytes);
		mark = mark_of(bytes);
		if (mark)
			qemu_plugin_register_vcpu_insn_exec_cb(insn, mark_runs, QEMU_NO_REGISTERS,
							       (void *)mark);
	}
	block->end = qemu_plugin_insn_vaddr(insn) + qemu_plugin_insn_size(insn);
	qemu_plugin_register_vcpu_tb_exec_cb(tb, block_starts, QEMU_NO_REGISTERS, block);
	qemu_plugin_register_vcpu_insn_exec_cb(insn, block_ends, QEMU_NO_REGISTERS, block);
	if (block->ending != OTHER)
		qemu_plugin_register_vcpu_mem_cb(insn, stack_moves, QEMU_NO_REGISTERS,
						 QEMU_LOADS_AND_STORES, NULL);
}

EXPORTED int qemu_plugin_install(uint64_t id, const struct qemu_info *info, int argc, char **argv)
{
	if (argc != 1 || strncmp(argv[0], "out=", 4)) {
		fputs("the profiler takes one argument: out=PATH\n", stderr);
		return -1;
	}
	out = strdup(argv[0] + 4);
	version = info->version;
	qemu_plugin_register_vcpu_tb_trans_cb(id, translated);
	return 0;
}
