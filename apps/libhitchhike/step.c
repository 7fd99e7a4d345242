// SPDX-License-Identifier: MIT
/* Getting a step into the kernel. It is pure, so its object has nothing to link. */
#include <elf.h>
#include <errno.h>
#include <linux/bpf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "chains.h"

#define COMPILE "Compile it with 'clang -O2 -target bpf -ffreestanding -c'."
#define BE_PURE \
	"Give it one function, with the others inline. It may use no globals, tables, maps or atomics."
/* The kernel keeps the end of a longer log, and that has the reason. */
#define LOG_SIZE 4096

struct bytes {
	const char *start;
	size_t size;
};

static bool holds(struct bytes whole, uint64_t offset, uint64_t size)
{
	return offset <= whole.size && size <= whole.size - offset;
}

/* The object need not be aligned. */
static Elf64_Shdr section_at(struct bytes object, const Elf64_Ehdr *header, size_t index)
{
	Elf64_Shdr section;

	memcpy(&section, object.start + header->e_shoff + index * sizeof(section), sizeof(section));
	return section;
}

static bool is_code(const Elf64_Shdr *section)
{
	return (section->sh_flags & SHF_EXECINSTR) && section->sh_size;
}

static int find_code(struct bytes object, struct bytes *code, struct hitchhike_error *error)
{
	Elf64_Ehdr header = { 0 };

	if (holds(object, 0, sizeof(header)))
		memcpy(&header, object.start, sizeof(header));
	if (memcmp(header.e_ident, ELFMAG, SELFMAG) || header.e_machine != EM_BPF ||
	    !holds(object, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr)))
		return hh_fail(error, EINVAL, COMPILE, "the step is not a whole eBPF object");

	*code = (struct bytes){ 0 };
	for (size_t i = 0; i < header.e_shnum; i++) {
		Elf64_Shdr section = section_at(object, &header, i), target;

		if (section.sh_type == SHT_REL && section.sh_info < header.e_shnum) {
			target = section_at(object, &header, section.sh_info);
			if (is_code(&target))
				return hh_fail(error, EINVAL, BE_PURE,
					       "the step refers to something outside itself");
		}
		if (!is_code(&section) || !holds(object, section.sh_offset, section.sh_size))
			continue;
		if (code->size)
			return hh_fail(error, EINVAL, BE_PURE, "the step's object has several programs");
		*code = (struct bytes){ object.start + section.sh_offset, section.sh_size };
	}
	return code->size ? 0 : hh_fail(error, EINVAL, COMPILE, "the step's object has no code");
}

static int bpf(enum bpf_cmd command, union bpf_attr *attr)
{
	int ret = syscall(SYS_bpf, command, attr, sizeof(*attr));

	return ret < 0 ? -errno : ret;
}

static int load(struct bytes code, char *log)
{
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.prog_type = HH_STEP_PROGRAM_TYPE;
	attr.insns = (uintptr_t)code.start;
	attr.insn_cnt = code.size / sizeof(struct bpf_insn);
	attr.license = (uintptr_t)"";
	strcpy(attr.prog_name, "hitchhike_step");
	if (log) {
		attr.log_level = 1;
		attr.log_buf = (uintptr_t)log;
		attr.log_size = LOG_SIZE;
	}
	return bpf(BPF_PROG_LOAD, &attr);
}

/* The verifier's last two lines before its statistics. */
static const char *complaint(char *log)
{
	char *end = strstr(log, "\nprocessed "), *start;

	if (end)
		*end = '\0';
	start = strrchr(log, '\n');
	if (!start)
		return log;
	*start = ' ';
	start = strrchr(log, '\n');
	return start ? start + 1 : log;
}

static int fail_load(struct bytes code, int answer, struct hitchhike_error *error)
{
	char log[LOG_SIZE] = "";
	int again;

	if (answer == -EPERM)
		return hh_fail(error, EPERM, "Run as root, or have root pin the step.",
			       "loading a step takes CAP_BPF and CAP_PERFMON");
	if (answer == -EOPNOTSUPP)
		return hh_fail(error, EINVAL, BE_PURE, "the step makes a call, or is otherwise not pure");
	if (answer == -E2BIG)
		return hh_fail(error, EINVAL, "Give its loops lower bounds, and fewer branches.",
			       "the verifier had not seen all of the step after 32768 instructions");

	again = load(code, log);
	if (again >= 0)
		close(again);
	if (*log)
		return hh_fail(error, EINVAL, "Mask each index, bound each loop, and return 0 or 1.",
			       "the verifier refuses the step: %s", complaint(log));
	if (answer == -EINVAL || answer == -ENOSYS)
		return hh_fail(error, EOPNOTSUPP, "Boot a Hitchhike kernel with CONFIG_BPF_SYSCALL.",
			       "this kernel has no chains");
	return hh_fail(error, -answer, "See the kernel log.", "cannot load the step: %s",
		       strerror(-answer));
}

static int load_object(const void *object, size_t size, struct hitchhike_error *error)
{
	struct bytes code;
	int ret = find_code((struct bytes){ object, size }, &code, error);

	if (ret)
		return ret;
	ret = load(code, NULL);
	return ret < 0 ? fail_load(code, ret, error) : ret;
}

static int by_path(enum bpf_cmd command, const char *path, int program, uint32_t flags)
{
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.pathname = (uintptr_t)path;
	attr.bpf_fd = program;
	attr.file_flags = flags;
	return bpf(command, &attr);
}

int hh_open_step(const struct hitchhike_binding *from, struct hitchhike_error *error)
{
	int ret;

	if (!from->pinned)
		return load_object(from->object, from->object_size, error);
	ret = by_path(BPF_OBJ_GET, from->pinned, 0, BPF_F_RDONLY);
	if (ret < 0)
		return hh_fail(error, -ret, "Have root pin it, and let you read it and its folders.",
			       "cannot open the step %s: %s", from->pinned, strerror(-ret));
	return ret;
}

int hitchhike_pin_step(const void *object, size_t object_size, const char *path,
		       struct hitchhike_error *error)
{
	int program = load_object(object, object_size, error), ret;

	if (program < 0)
		return program;
	ret = by_path(BPF_OBJ_PIN, path, program, 0);
	close(program);
	if (ret)
		return hh_fail(error, -ret, "Choose a new name in a BPF file system, such as /sys/fs/bpf.",
			       "cannot pin the step at %s: %s", path, strerror(-ret));
	return 0;
}
