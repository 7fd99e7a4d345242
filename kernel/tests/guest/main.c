// SPDX-License-Identifier: GPL-2.0-only
/* hht COMMAND [--option=value]... TARGET [ARGUMENT]... */
#include <getopt.h>
#include <sched.h>

#include "hht.h"

struct options opt = {
	.via = "uring", .oracle = "stamp", .seed = 1, .batches = 20, .depth = 4, .block = 512,
	.align = 4, .place = "host",
};

static const struct {
	const char *name;
	void (*run)(void);
} commands[] = {
	{ "read", cmd_read }, { "stress", cmd_stress }, { "probe", cmd_probe },
	{ "reject", cmd_reject }, { "overflow", cmd_overflow }, { "link", cmd_link },
	{ "abandon", cmd_abandon }, { "redirty", cmd_redirty },
	{ "mixed", cmd_mixed }, { "fill", cmd_fill }, { "churn", cmd_churn },
	{ "fragment", cmd_fragment }, { "punch", cmd_punch }, { "unwrite", cmd_unwrite },
	{ "scatter", cmd_scatter }, { "perforate", cmd_perforate }, { "client", cmd_client },
	{ "dm", cmd_dm }, { "chase", cmd_chase }, { "wander", cmd_wander },
	{ "desert", cmd_desert }, { "misuse", cmd_misuse }, { "pin", cmd_pin },
	{ "steps", cmd_steps }, { "defragment", cmd_defragment },
};

#define TEXT(field)	{ #field, &opt.field, NULL }
#define NUMBER(field)	{ #field, NULL, &opt.field }

static const struct {
	const char *name;
	const char **text;
	uint64_t *number;
} settings[] = {
	TEXT(via), TEXT(oracle), TEXT(until), NUMBER(base), NUMBER(stride), NUMBER(size), NUMBER(seed),
	NUMBER(batches), NUMBER(depth), NUMBER(count), NUMBER(length), NUMBER(block),
	NUMBER(uid), NUMBER(wild), NUMBER(migrate), NUMBER(huge), NUMBER(buffered),
	NUMBER(fail_nth), NUMBER(align), NUMBER(boundary), TEXT(cgroup), TEXT(cpu), TEXT(place),
	TEXT(pinned),
};

int targets[MAX_TARGETS];
unsigned int nr_targets;

/* Returns the first. */
int open_target(void)
{
	int flags = O_RDONLY | (opt.buffered ? 0 : O_DIRECT);

	for (char *path, *rest = opt.args[0]; (path = strsep(&rest, ",")); nr_targets++) {
		CHECK(nr_targets < MAX_TARGETS);
		targets[nr_targets] = strcmp(path, "-") ? open(path, flags) : BAD_FD;
		CHECK(targets[nr_targets] >= 0);
	}
	if (!opt.size)
		opt.size = lseek(targets[0], 0, SEEK_END);
	if (opt.uid)
		CHECK(!setgid(opt.uid) && !setuid(opt.uid));
	return targets[0];
}

int target_of(int fd, unsigned int segment)
{
	return nr_targets > 1 ? targets[segment % nr_targets] : fd;
}

void *map_memory(size_t size)
{
	int flags = MAP_PRIVATE | MAP_ANONYMOUS | (opt.huge ? MAP_HUGETLB : 0);
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, -1, 0);

	CHECK(memory != MAP_FAILED);
	return memory;
}

uint64_t random_below(uint64_t n)
{
	return ((uint64_t)random() << 31 | random()) % n;
}

bool told_to_stop(void)
{
	return !access(opt.until, F_OK);
}

void move_to_cpu(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	CHECK(!sched_setaffinity(0, sizeof(set), &set));
}

static void enter_cgroup(const char *folder)
{
	int fd = openat(open(folder, O_PATH), "cgroup.procs", O_WRONLY);

	CHECK(write(fd, "0", 1) == 1);
}

int main(int argc, char **argv)
{
	struct option options[ARRAY_SIZE(settings) + 1] = { 0 };
	int c, i;

	for (size_t n = 0; n < ARRAY_SIZE(settings); n++)
		options[n] = (struct option){ settings[n].name, required_argument, NULL, 0 };
	while ((c = getopt_long(argc, argv, "", options, &i)) != -1) {
		if (c)
			return 2;
		if (settings[i].text)
			*settings[i].text = optarg;
		else
			*settings[i].number = strtoull(optarg, NULL, 0);
	}
	if (argc - optind < 2)
		errx(2, "name a command and a target");
	opt.args = argv + optind + 1;
	srandom(opt.seed);
	if (opt.cgroup)
		enter_cgroup(opt.cgroup);
	if (opt.cpu)
		move_to_cpu(atoi(opt.cpu));

	for (size_t n = 0; n < ARRAY_SIZE(commands); n++) {
		if (!strcmp(commands[n].name, argv[optind])) {
			commands[n].run();
			return 0;
		}
	}
	errx(2, "no command %s", argv[optind]);
}
