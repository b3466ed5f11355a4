// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/log.h"
#include "cli/commands.h"

static const struct command {
	const char *name;
	int (*run)(int argc, char **argv);
	const char *summary;
} commands[] = {
	{ "ps", cmd_ps, "list the processes that run in pods" },
	{ "pods", cmd_pods, "list the pods on this node" },
	{ "lookup", cmd_lookup,
	  "show the pod of a pid, cgroup, container id or UID, live or ended" },
	{ "annotate", cmd_annotate, "put pods' names into any tool's output" },
	{ "watch", cmd_watch, "follow workloads as they start, get names and end" },
	{ "cgroup", cmd_cgroup, "print the cgroup of a pod or container, for perf stat -G" },
	{ "cgroupmap", cmd_cgroupmap,
	  "keep a BPF map of chosen pods, for BCC, bpftrace and libbpf" },
	{ "perf", cmd_perf, "record with perf, and report by pod: table, flame graph or pprof" },
	{ "top", cmd_top, "show CPU use by pod as it happens" },
	{ "classify", cmd_classify, "tell the pod, QoS class and container from cgroup paths" },
	{ "doctor", cmd_doctor, "check this node, or say why a process has no pod or no name" },
	{ "sync", cmd_sync, "the daemon: give workloads their names and labels" },
};

static int help(void)
{
	puts("Usage: kcgmap COMMAND [OPTION...]\n"
	     "Tell which Kubernetes pod and container a process belongs to.\n"
	     "\n"
	     "Commands:");
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		printf("  %-11s%s\n", commands[i].name, commands[i].summary);
	puts("\n"
	     "Options:\n"
	     "  -h, --help     show this help; 'kcgmap COMMAND --help' shows a command's\n"
	     "  -V, --version  show the version\n"
	     "\n"
	     "Exit status: 0 done, 1 failed or not found, 2 wrong usage.");
	return EXIT_SUCCESS;
}

static int run(const char *name, int argc, char **argv)
{
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (!strcmp(name, commands[i].name))
			return commands[i].run(argc, argv);
	return log_usage("", "unknown %s '%s'", name[0] == '-' ? "option" : "command", name);
}

static int dispatch(int argc, char **argv)
{
	if (argc < 1)
		return log_usage("", "no command given");
	if (!strcmp(argv[0], "help") && argc > 1)
		return run(argv[1], 2, (char *[]){ argv[1], "--help", NULL });
	if (!strcmp(argv[0], "help") || !strcmp(argv[0], "--help") || !strcmp(argv[0], "-h"))
		return help();
	if (!strcmp(argv[0], "version") || !strcmp(argv[0], "--version") ||
	    !strcmp(argv[0], "-V")) {
		puts("kcgmap " KCGMAP_VERSION);
		return EXIT_SUCCESS;
	}
	return run(argv[0], argc, argv);
}

int main(int argc, char **argv)
{
	int status = dispatch(argc - 1, argv + 1);

	/* Output that was cut short must not pass for the whole answer. */
	if (fflush(stdout))
		log_msg("cannot write to standard output: %s", strerror(errno));
	else if (ferror(stdout))
		log_msg("cannot write to standard output");
	else
		return status;
	return status ? status : EXIT_FAILURE;
}
