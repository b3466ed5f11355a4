// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "cli/commands.h"
#include "perf/record/record_args.h"

static const char usage[] =
	"Usage: kcgmap perf record [OPTION...] [PERF-RECORD-ARGUMENT...]\n"
	"       kcgmap perf report [OPTION...]\n"
	"       kcgmap perf diff [OPTION...] BEFORE AFTER\n"
	"Profile with perf, by Kubernetes pod and container.\n"
	"\n"
	"  record  run 'perf record', and keep the pods' names beside its data\n"
	"  report  show a recording as a table, a flame graph or a pprof profile\n"
	"  diff    show what changed between two recordings or two ReplicaSets\n"
	"\n"
	"Each takes --help.\n";

int cmd_perf(int argc, char **argv)
{
	if (argc < 2)
		return log_usage("perf", "'record', 'report' or 'diff' is missing");
	if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h")) {
		fputs(usage, stdout);
		return EXIT_SUCCESS;
	}
	if (!strcmp(argv[1], "record")) {
		argv[1] = "perf record";
		return perf_record(argc - 1, argv + 1);
	}
	if (!strcmp(argv[1], "report")) {
		argv[1] = "perf report";
		return cmd_report(argc - 1, argv + 1);
	}
	if (!strcmp(argv[1], "diff")) {
		argv[1] = "perf diff";
		return cmd_diff(argc - 1, argv + 1);
	}
	return log_usage("perf", "'%s' is not 'record', 'report' or 'diff'", argv[1]);
}
