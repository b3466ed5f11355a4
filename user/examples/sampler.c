// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Sample every CPU and count by pod in the kernel, through the module's kfuncs.
 * They work in perf_event programs on Linux 6.12, not on 6.1. Load the module
 * first; it can't be unloaded while this runs.
 *
 *   clang -O2 -g -target bpf -idirafter /usr/include/$(cc -dumpmachine) -c sampler.bpf.c
 *   cc sampler.c -o sampler $(pkg-config --cflags --libs libkcgmap libbpf)
 *   sudo ./sampler sampler.bpf.o by_thread 5
 */
#include <errno.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <kcgmap.h>

static void __attribute__((noreturn)) die(const char *what)
{
	fprintf(stderr, "sampler: %s: %s\n", what, strerror(errno));
	exit(1);
}

/* Return NULL for a CPU that is offline. */
static struct bpf_link *attach(const struct bpf_program *program, int cpu)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.freq = 1,
		.sample_freq = 99,
	};
	int event = syscall(SYS_perf_event_open, &attr, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	struct bpf_link *link;

	if (event < 0 && errno == ENODEV)
		return NULL;
	if (event < 0)
		die("perf_event_open");
	link = bpf_program__attach_perf_event(program, event);
	if (!link)
		die("attaching the program");
	return link;
}

static void sample(const struct bpf_program *program, unsigned int seconds)
{
	int nr_cpus = libbpf_num_possible_cpus();
	struct bpf_link **links = nr_cpus > 0 ? calloc(nr_cpus, sizeof(*links)) : NULL;

	if (!links)
		die("counting the CPUs");
	for (int cpu = 0; cpu < nr_cpus; cpu++)
		links[cpu] = attach(program, cpu);
	sleep(seconds);
	for (int cpu = 0; cpu < nr_cpus; cpu++)
		bpf_link__destroy(links[cpu]);
	free(links);
}

static void report(struct kcgmap *map, int samples)
{
	int64_t id, *previous = NULL;

	for (; !bpf_map_get_next_key(samples, previous, &id); previous = &id) {
		const struct kcgmap_workload *w = NULL;
		int64_t answer = id > 0 ? kcgmap_describe(map, id, &w) : id;
		uint64_t count = 0;

		bpf_map_lookup_elem(samples, &id, &count);
		if (w && w->pod_namespace && w->pod)
			printf("%8" PRIu64 " %s/%s/%s\n", count, w->pod_namespace, w->pod,
			       w->container ? w->container : "-");
		else if (w)
			printf("%8" PRIu64 " workload %" PRId64 ", not named yet\n", count, id);
		else
			printf("%8" PRIu64 " %s\n", count, kcgmap_explain(answer));
		kcgmap_release(w);
	}
}

int main(int argc, char **argv)
{
	const struct bpf_program *program;
	struct bpf_object *object;
	struct kcgmap *map;

	if (argc != 4 || atoi(argv[3]) <= 0) {
		fprintf(stderr, "usage: %s sampler.bpf.o by_thread|by_cgroup SECONDS\n", argv[0]);
		return 2;
	}
	map = kcgmap_open(KCGMAP_REQUIRE_MODULE);
	if (!map)
		die("opening the kcgmap module");
	object = bpf_object__open(argv[1]);
	if (!object)
		die(argv[1]);
	program = bpf_object__find_program_by_name(object, argv[2]);
	if (!program)
		die(argv[2]);
	if (bpf_object__load(object))
		die("loading the program, which needs a module built with kfuncs");

	sample(program, atoi(argv[3]));
	report(map, bpf_object__find_map_fd_by_name(object, "samples"));
	bpf_object__close(object);
	kcgmap_close(map);
	return 0;
}
