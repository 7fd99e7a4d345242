// SPDX-License-Identifier: GPL-2.0-only
/*
 * dm NAME ACTION...: as much of dmsetup as the tests need. After "load", each
 * remaining argument is a line of the table: START LENGTH TYPE PARAMETERS.
 */
#include <linux/dm-ioctl.h>
#include <sys/ioctl.h>

#include "hht.h"

static const struct {
	const char *name;
	unsigned long command;
	uint32_t flags;
} actions[] = {
	{ "create", DM_DEV_CREATE, 0 },
	{ "load", DM_TABLE_LOAD, 0 },
	{ "suspend", DM_DEV_SUSPEND, DM_SUSPEND_FLAG },
	{ "suspend-noflush", DM_DEV_SUSPEND, DM_SUSPEND_FLAG | DM_NOFLUSH_FLAG },
	{ "resume", DM_DEV_SUSPEND, 0 },
	{ "resume-noflush", DM_DEV_SUSPEND, DM_NOFLUSH_FLAG | DM_SKIP_LOCKFS_FLAG },
	{ "remove", DM_DEV_REMOVE, 0 },
	{ "remove-deferred", DM_DEV_REMOVE, DM_DEFERRED_REMOVE },
};

static struct {
	struct dm_ioctl head;
	struct target {
		struct dm_target_spec spec;
		char parameters[256];
	} targets[8];
} request;

static void add_target(const char *line)
{
	struct target *target = &request.targets[request.head.target_count++];

	CHECK(request.head.target_count <= ARRAY_SIZE(request.targets));
	CHECK(sscanf(line, "%llu %llu %15s %255[^\n]", &target->spec.sector_start,
		     &target->spec.length, target->spec.target_type, target->parameters) >= 3);
	target->spec.next = sizeof(*target);
}

void cmd_dm(void)
{
	int control = open("/dev/mapper/control", O_RDWR);
	char **arg = opt.args + 1;

	while (*arg) {
		size_t i = 0;

		while (strcmp(actions[i].name, *arg))
			CHECK(++i < ARRAY_SIZE(actions));
		arg++;

		memset(&request, 0, sizeof(request));
		request.head = (struct dm_ioctl){
			.version = { DM_VERSION_MAJOR }, .flags = actions[i].flags,
			.data_size = sizeof(request), .data_start = sizeof(request.head),
		};
		snprintf(request.head.name, sizeof(request.head.name), "%s", opt.args[0]);
		while (actions[i].command == DM_TABLE_LOAD && *arg)
			add_target(*arg++);
		if (ioctl(control, actions[i].command, &request))
			err(1, "%s", actions[i].name);
	}
	puts("true");
}
