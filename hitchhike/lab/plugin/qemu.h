/* SPDX-License-Identifier: MIT */
/*
 * The little of QEMU's plugin interface that plugin.c uses. Debian does not
 * package the header. Only qemu_plugin_insn_data() has changed between the
 * interface's versions 1 (QEMU 6) and 4 (QEMU 10).
 */
#ifndef PROFILER_QEMU_H
#define PROFILER_QEMU_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct qemu_plugin_tb;
struct qemu_plugin_insn;

/* The start of qemu_info_t. */
struct qemu_info {
	const char *target;
	int oldest_version, version;
};

enum { QEMU_NO_REGISTERS = 0 };
enum { QEMU_LOADS_AND_STORES = 3 };

typedef void qemu_translated_fn(uint64_t id, struct qemu_plugin_tb *tb);
typedef void qemu_executed_fn(unsigned int cpu, void *data);
typedef void qemu_accessed_fn(unsigned int cpu, uint32_t access, uint64_t address, void *data);

void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, qemu_translated_fn *callback);
void qemu_plugin_register_vcpu_tb_exec_cb(struct qemu_plugin_tb *tb, qemu_executed_fn *callback,
					  int flags, void *data);
void qemu_plugin_register_vcpu_insn_exec_cb(struct qemu_plugin_insn *insn,
					    qemu_executed_fn *callback, int flags, void *data);
void qemu_plugin_register_vcpu_mem_cb(struct qemu_plugin_insn *insn, qemu_accessed_fn *callback,
				      int flags, int accesses, void *data);

size_t qemu_plugin_tb_n_insns(const struct qemu_plugin_tb *tb);
struct qemu_plugin_insn *qemu_plugin_tb_get_insn(const struct qemu_plugin_tb *tb, size_t index);
uint64_t qemu_plugin_insn_vaddr(const struct qemu_plugin_insn *insn);
size_t qemu_plugin_insn_size(const struct qemu_plugin_insn *insn);
bool qemu_plugin_mem_is_store(uint32_t access);

/* Up to version 2 it returns the bytes. From version 3 (QEMU 9.1) on it copies them. */
const void *qemu_insn_bytes(const struct qemu_plugin_insn *insn) __asm__("qemu_plugin_insn_data");
size_t qemu_insn_copy(const struct qemu_plugin_insn *insn, void *to, size_t size)
	__asm__("qemu_plugin_insn_data");

#define X86_LONGEST_INSTRUCTION 15

static inline void read_instruction(int version, const struct qemu_plugin_insn *insn,
				    uint8_t bytes[X86_LONGEST_INSTRUCTION])
{
	size_t size = qemu_plugin_insn_size(insn);

	if (size > X86_LONGEST_INSTRUCTION)
		size = X86_LONGEST_INSTRUCTION;
	if (version >= 3)
		qemu_insn_copy(insn, bytes, size);
	else if (size)
		memcpy(bytes, qemu_insn_bytes(insn), size);
}

#endif
