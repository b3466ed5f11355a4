// SPDX-License-Identifier: GPL-2.0 OR MIT
/* A made-up node: real cgroups, real sleeping threads, and the kubelet's list of its pods. */
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "bench.h"

#define STACK_SIZE 1024
#define BYTES_PER_POD 20000
/* Everything that processes can share, so that a hundred thousand threads are cheap. */
#define SHARED (CLONE_VM | CLONE_FS | CLONE_FILES)

static int started;

/* Ten times 1,000 containers is more than the module keeps, so later pods have three. */
unsigned int containers_in(unsigned int pod)
{
	return pod < BASE_PODS ? PROCESSES_PER_POD : PROCESSES_PER_POD - 1;
}

static void *stack_of(const struct process *process, unsigned int thread)
{
	return (char *)process->stacks + (thread + 1) * STACK_SIZE;
}

static int sleep_for_good(void *unused __attribute__((unused)))
{
	return syscall(SYS_ppoll, NULL, 0, NULL, NULL, 0);
}

static int lead(void *arg)
{
	struct process *process = arg;
	uint64_t one = 1;

	for (unsigned int i = 1; i < THREADS_PER_PROCESS; i++)
		process->tids[i] = clone(sleep_for_good, stack_of(process, i),
					 SHARED | CLONE_SIGHAND | CLONE_THREAD, NULL);
	syscall(SYS_write, started, &one, sizeof(one));
	return sleep_for_good(NULL);
}

static void start_process(struct process *process)
{
	const char *path = container_path(process->pod, process->container);
	eventfd_t count;

	cg_create(path);
	cg_move(path, getpid());
	process->cgroup = cg_id(0, path);
	process->stacks = malloc(THREADS_PER_PROCESS * STACK_SIZE);
	must(process->stacks);
	process->tids[0] = clone(lead, stack_of(process, 0), SHARED, process);
	must(process->tids[0] > 0 && !eventfd_read(started, &count));
	for (unsigned int i = 1; i < THREADS_PER_PROCESS; i++)
		must(process->tids[i] > 0);
}

void node_grow(struct node *node, unsigned int nr_pods)
{
	node->processes = reallocarray(node->processes, nr_pods * PROCESSES_PER_POD,
				       sizeof(*node->processes));
	started = eventfd(0, EFD_CLOEXEC);
	must(node->processes && started >= 0);
	for (; node->nr_pods < nr_pods; node->nr_pods++) {
		for (unsigned int i = 0; i < PROCESSES_PER_POD; i++) {
			struct process *process = &node->processes[node->nr_processes++];

			process->pod = node->nr_pods;
			process->container = i % containers_in(process->pod);
			start_process(process);
		}
	}
	node->nr_threads = node->nr_processes * THREADS_PER_PROCESS;
	cg_move("/", getpid());
	close(started);
}

/* The lengths to which numbers in names are padded. */
struct widths {
	int label_name, object_name, image, nr_labels;
};

static void write_metadata(FILE *out, unsigned int pod, const struct widths *w)
{
	fprintf(out,
		"{\"metadata\":{\"namespace\":\"n%0*u\",\"name\":\"p%0*u\",\"uid\":\"%s\","
		"\"ownerReferences\":[{\"kind\":\"ReplicaSet\",\"name\":\"o%0*u\","
		"\"controller\":true}],\"labels\":{",
		w->label_name - 1, pod % 20, w->object_name - 1, pod, pod_uid(pod),
		w->object_name - 1, pod);
	for (int i = 0; i < w->nr_labels; i++)
		fprintf(out, "%s\"example.com/label-%d\":\"v%0*u\"", i ? "," : "", i,
			w->label_name - 1, pod);
	fputs("}},", out);
}

/* Most of a real reply is small objects that say nothing about names. */
static void write_spec(FILE *out, unsigned int pod, size_t padding)
{
	static const char variable[] =
		"{\"name\":\"DATABASE_URL\",\"valueFrom\":{\"secretKeyRef\":{\"name\":\"db\",\"key\":\"url\"}}},";

	fputs("\"spec\":{\"containers\":[", out);
	for (unsigned int i = 0; i < containers_in(pod); i++) {
		fprintf(out, "%s{\"name\":\"container-%u\",\"env\":[", i ? "," : "", i);
		for (size_t n = padding / containers_in(pod) / strlen(variable); n; n--)
			fputs(variable, out);
		fputs("{\"name\":\"LAST\"}]}", out);
	}
	fputs("]},", out);
}

static void write_status(FILE *out, unsigned int pod, const struct widths *w)
{
	fputs("\"status\":{\"qosClass\":\"Burstable\",\"containerStatuses\":[", out);
	for (unsigned int i = 0; i < containers_in(pod); i++)
		fprintf(out,
			"%s{\"name\":\"container-%u\",\"image\":\"i%0*u\","
			"\"containerID\":\"containerd://%s\"}",
			i ? "," : "", i, w->image - 1, pod, container_id(pod, i));
	fputs("]}}", out);
}

void write_pod_list(const struct node *node, const char *path, bool longest)
{
	static const struct widths usual = { 12, 32, 60, 8 };
	static const struct widths most = { KCGMAP_LABEL_NAME_MAX, KCGMAP_OBJECT_NAME_MAX,
					    KCGMAP_IMAGE_MAX, 30 };
	FILE *out = fopen(path, "we");

	must(out);
	fputs("{\"kind\":\"PodList\",\"apiVersion\":\"v1\",\"items\":[", out);
	for (unsigned int pod = 0; pod < node->nr_pods; pod++) {
		fputs(pod ? "," : "", out);
		write_metadata(out, pod, longest ? &most : &usual);
		write_spec(out, pod, longest ? 0 : BYTES_PER_POD - 1200);
		write_status(out, pod, longest ? &most : &usual);
	}
	fputs("]}\n", out);
	must(!fclose(out));
}
