// SPDX-License-Identifier: GPL-2.0 OR MIT
/* bench SCALE: the benchmark's part in a guest, at the base size and then SCALE times that. */
#include <stdlib.h>
#include <sys/random.h>

#include "bench.h"

static void bench_size(struct node *node, unsigned int nr_pods)
{
	node_grow(node, nr_pods);
	bench_first_sync(node);
	bench_handle(node);
	bench_lookups(node);
	bench_text(node);
	bench_filter(node);
	bench_memory(node, "memory");
	bench_daemon(node);
}

int main(int argc, char **argv)
{
	int scale = argc == 2 ? atoi(argv[1]) : 0;
	struct node node = {};
	char byte;

	must(scale >= 1 && scale <= 10);
	must(!write_file("/proc/sys/kernel/pid_max", "4194304"));
	must(!write_file("/proc/sys/kernel/threads-max", "200000"));
	cg_mount("v2");
	/* The first to want random bytes spins until the kernel has some. */
	must(getrandom(&byte, 1, 0) == 1);

	bench_size(&node, BASE_PODS);
	if (scale > 1)
		bench_size(&node, scale * BASE_PODS);
	bench_longest_names(&node);
	bench_interrupts(&node);
	/* The threads go with the guest. */
	return 0;
}
