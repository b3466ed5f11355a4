// SPDX-License-Identifier: GPL-2.0 OR MIT
/* What the filter of "kcgmap cgroupmap" adds to a BPF program's event, with every pod chosen. */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "bench.h"

#define PIN "/sys/fs/bpf/bench"
#define NR_EVENTS 100

static void by_system_call(const struct samples *s, size_t count)
{
	for (size_t i = 0; i < count; i++)
		s->got[i] = syscall(SYS_getuid);
}

/* The program must find @pod. */
static double cost_under(struct bpf_object *object, const char *program, uint64_t pod)
{
	struct bpf_link *link =
		bpf_program__attach(bpf_object__find_program_by_name(object, program));
	struct samples events;
	uint64_t found;
	double cost;

	must(link);
	samples_init(&events, NR_EVENTS);
	cost = measure(by_system_call, &events, NR_EVENTS, 21, NULL);
	samples_free(&events);
	must(!bpf_map_lookup_elem(bpf_object__find_map_fd_by_name(object, ".bss"), &(int){ 0 },
				  &found));
	must(found == pod);
	bpf_link__destroy(link);
	return cost;
}

/* The mean over several cgroups, since some share their bucket with another. */
static double cost_in_pods(struct bpf_object *object, const struct node *node)
{
	const size_t nr_tried = 20;
	double total = 0;

	for (size_t i = 0; i < nr_tried; i++) {
		const struct process *process = &node->processes[i * node->nr_processes / nr_tried];

		cg_move(container_path(process->pod, process->container), getpid());
		total += cost_under(object, "filtered", cg_id(0, pod_path(process->pod)));
	}
	cg_move("/", getpid());
	return total / nr_tried;
}

void bench_filter(const struct node *node)
{
	struct bpf_object *object;
	double unfiltered;
	pid_t keeper;
	int pods;

	must(!mount("bpf", "/sys/fs/bpf", "bpf", 0, NULL));
	keeper = fork();
	must(keeper >= 0);
	if (!keeper)
		must(!execlp("kcgmap", "kcgmap", "cgroupmap", PIN, NULL));
	must(eventually((pods = bpf_obj_get(PIN)) >= 0));
	object = bpf_object__open("/kcgmap/filter.bpf.o");
	must(object &&
	     !bpf_map__reuse_fd(bpf_object__find_map_by_name(object, "kcgmap_cgroups"), pods));
	must(!bpf_object__load(object));

	unfiltered = cost_under(object, "unfiltered", 1);
	result("filter_other", node->nr_threads, cost_under(object, "filtered", 0) - unfiltered);
	result("filter_chosen", node->nr_threads, cost_in_pods(object, node) - unfiltered);

	bpf_object__close(object);
	close(pods);
	must(!kill(keeper, SIGTERM) && !child_wait(keeper) && !umount("/sys/fs/bpf"));
}
