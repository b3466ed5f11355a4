/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The benchmark's programs print lines of "NAME THREADS VALUE" for judge.jq.
 * Times are CLOCK_MONOTONIC's nanoseconds, which under QEMU's -icount are
 * instructions. A wrong answer ends the program.
 */
#ifndef TESTS_BENCH_H
#define TESTS_BENCH_H

#include "guest/lib/guest.h"

/* Threads to look up, in random order, and the right answers. */
struct samples {
	size_t count;
	pid_t *tids;
	uint64_t *times;
	uint64_t *cgroups;
	struct kcgmap_sample *whole; /* the three above, as of samples_shuffle() */
	int hierarchy;
	int64_t *want;
	int64_t *got;
};

/* A way to fill in got[] for the first @count samples. */
typedef void method_fn(const struct samples *samples, size_t count);

/* measure.c */
void result(const char *name, size_t threads, double value);
void samples_init(struct samples *samples, size_t count);
void samples_shuffle(struct samples *samples);
void samples_free(struct samples *samples);
/* The time per sample of the best of @rounds, calling @before, if given, ahead of each. */
double measure(method_fn *method, const struct samples *samples, size_t count, int rounds,
	       void (*before)(void));

/* methods.c: these use the handle @map. */
method_fn by_lookup, by_lookup_at, by_batch, by_batch_at, by_sample, by_samples, by_hash_table;
void hash_table_fill(const struct samples *samples);
/* Return: the length of /proc/@tid/cgroup, now in @text. */
size_t read_proc_cgroup(pid_t tid, char *text, size_t size);

/* node.c: a made-up node. Each pod has PROCESSES_PER_POD processes. */
#define BASE_PODS 250
#define PROCESSES_PER_POD 4
#define THREADS_PER_PROCESS 10
#define THREADS_PER_POD (PROCESSES_PER_POD * THREADS_PER_PROCESS)

struct process {
	unsigned int pod;
	unsigned int container;
	uint64_t cgroup;
	void *stacks;
	pid_t tids[THREADS_PER_PROCESS];
};

struct node {
	unsigned int nr_pods;
	size_t nr_processes;
	size_t nr_threads;
	struct process *processes; /* by rising pid */
};

unsigned int containers_in(unsigned int pod);
void node_grow(struct node *node, unsigned int nr_pods);
/* Write the kubelet's /pods, 20 kB a pod, or one with the longest names and most labels. */
void write_pod_list(const struct node *node, const char *path, bool longest);

/* lookups.c, text.c and filter.c */
void bench_lookups(const struct node *node);
void bench_text(const struct node *node);
void bench_filter(const struct node *node);

/* handle.c and interrupts.c */
void bench_handle(const struct node *node);
void bench_interrupts(const struct node *node);

/* bpf.c: the cost of looking up the caller through @map, and the memory of the BPF table. */
void bench_own_lookups(const char *name);
void bench_bpf_memory(void);

/* daemon.c: the first leaves the module loaded and named, and the second unloads it. */
void bench_first_sync(const struct node *node);
void bench_memory(const struct node *node, const char *name);
void bench_longest_names(const struct node *node);
void bench_daemon(const struct node *node);

#endif /* TESTS_BENCH_H */
