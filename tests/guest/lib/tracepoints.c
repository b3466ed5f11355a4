// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The kernel patches its own code when a tracepoint has none, one or many probes. QEMU's
 * emulation can keep the breakpoint that this passes through, if another CPU runs there
 * meanwhile, and the guest then dies or hangs. With two idle probes on each of our
 * tracepoints, loading the module or the BPF programs patches nothing.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "guest.h"

#define HOLDER "/sys/kernel/tracing/instances/holder%d"

static int nr_holders;

static bool is_emulated(void)
{
	char *clocks =
		read_file("/sys/devices/system/clocksource/clocksource0/available_clocksource");
	bool emulated = !clocks || !strstr(clocks, "kvm-clock");

	free(clocks);
	return emulated;
}

void hold_tracepoints(void)
{
	static const char *const events[] = { "cgroup", "task/task_newtask",
					      "sched/sched_process_exec",
					      "sched/sched_wakeup_new" };

	for (; is_emulated() && nr_holders < 2; nr_holders++) {
		must(!mkdir(fmt(HOLDER, nr_holders), 0755));
		must(!write_file(fmt(HOLDER "/tracing_on", nr_holders), "0"));
		for (size_t i = 0; i < ARRAY_SIZE(events); i++)
			must(!write_file(fmt(HOLDER "/events/%s/enable", nr_holders, events[i]),
					 "1"));
	}
}

void release_tracepoints(void)
{
	while (nr_holders)
		must(!rmdir(fmt(HOLDER, --nr_holders)));
}
