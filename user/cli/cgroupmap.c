// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <string.h>

#include "base/log.h"
#include "cgroupmap/cgroupmap.h"
#include "cli/commands.h"
#include "cli/options.h"

static const char usage[] =
	"Usage: kcgmap cgroupmap [OPTION...] PIN [-- COMMAND...]\n"
	"Keep a BPF hash map of the chosen pods' cgroups, so that a BPF tool traces only those.\n"
	"A key is a cgroup's id in cgroup v2, and its value the id of the pod's own cgroup.\n"
	"PIN is a path in /sys/fs/bpf, or @NAME for a map of bpftrace.\n";

static const char notes[] =
	"The pin appears once the running pods are in the map, and COMMAND starts then. It is\n"
	"removed when COMMAND ends, with that status, or on SIGINT or SIGTERM, with status 0.\n"
	"\n"
	"  kcgmap cgroupmap -n shop /sys/fs/bpf/shop -- \\\n"
	"      execsnoop-bpfcc --cgroupmap /sys/fs/bpf/shop\n"
	"  kcgmap cgroupmap -l app=web @pods -- bpftrace -e 'BEGIN { @pods[(uint64)0] = (uint64)0 }\n"
	"      t:syscalls:sys_enter_openat /@pods[cgroup]/ { @[comm] = count() }'\n";

int cmd_cgroupmap(int argc, char **argv)
{
	struct filter filter = {};
	const struct flag flags[] = {
		FILTER_FLAGS(&filter),
		{},
	};
	const struct syntax syntax = {
		.usage = usage, .flags = flags, .notes = notes, .max_operands = 1
	};
	int own = 1, status;

	while (own < argc && strcmp(argv[own], "--"))
		own++;
	status = flags_parse(&syntax, own, argv);
	if (status == KEEP_GOING && (optind == own || !*argv[optind] || !strcmp(argv[optind], "@")))
		status = log_usage(argv[0],
				   "give a path to pin the map at, or a map of bpftrace as @NAME");
	if (status == KEEP_GOING && own == argc - 1)
		status = log_usage(argv[0], "no command follows --");
	if (status == KEEP_GOING)
		status = cgroupmap_run(&filter, argv[optind], argv + own + (own < argc));
	filter_free(&filter);
	return status;
}
