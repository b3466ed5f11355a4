// SPDX-License-Identifier: GPL-2.0 OR MIT
/* bench SCALE: the benchmark's part in a guest, at the base size and then SCALE times that. */
#include <stdlib.h>
#include <unistd.h>

#include "bench.h"

/* The kernel has work of its own to finish after it boots. */
#define SETTLE_SECONDS 15

static void bench_size(struct node *node, unsigned int nr_pods)
{
	node_grow(node, nr_pods);
	bench_first_sync(node);
	bench_lookups(node);
	bench_text(node);
}

int main(int argc, char **argv)
{
	int scale = argc == 2 ? atoi(argv[1]) : 0;
	struct node node = {};

	must(scale >= 1 && scale <= 10);
	must(!write_file("/proc/sys/kernel/pid_max", "4194304"));
	must(!write_file("/proc/sys/kernel/threads-max", "200000"));
	cg_mount("v2");
	sleep(SETTLE_SECONDS);

	bench_overhead();
	bench_size(&node, BASE_PODS);
	bench_daemon(&node);
	if (scale > 1)
		bench_size(&node, scale * BASE_PODS);
	bench_longest_names(&node);
	/* The threads go with the guest. */
	return 0;
}
