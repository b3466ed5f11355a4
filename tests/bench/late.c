// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * late: the share of short-lived pods' samples that each method places in the
 * right container when it is asked five seconds after the sample.
 *
 * The samples are perf's. Each process is entered in a table by whoever forked
 * it, so the right answer owes nothing to cgroups.
 */
#include <ftw.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench.h"
#include "shared/clock.h"
#include "top/sampler.h"

#define DELAY (5000 * NS_PER_MS)
#define SAMPLE_PERIOD (2 * NS_PER_MS)
#define NR_PODS 25
#define POD_INTERVAL (500 * NS_PER_MS)
/* A pod's main process works this long, then a child of it does, then the pod rests. */
#define WORK (5 * NS_PER_MS)
#define REST (90 * NS_PER_MS)
#define NR_PIDS 32768
#define MAX_SAMPLES (1 << 18)
#define FEWEST_SAMPLES 1000

static const unsigned int lifetimes_ms[] = { 500, 1000, 2000, 4000, 8000 };

/* Pods count from 1, so that 0 can mean none. This is shared with all children. */
static unsigned char *pod_of_pid;

static struct {
	struct cpu_sample samples[MAX_SAMPLES];
	size_t taken, resolved;
	uint64_t delays; /* the sum, over the pods' samples */
} queue;

/* What a profiler can keep for itself: the id of each container's cgroup that it has met. */
struct private_map {
	volatile uint64_t cgroups[NR_PODS + 1]; /* one thread may fill it while another reads */
	int inotify_fd; /* -1 if it doesn't watch the tree */
};

static struct private_map walked = { .inotify_fd = -1 }, watched;
static __thread struct private_map *being_filled;

static void rest(uint64_t ns)
{
	usleep(ns / 1000);
}

static void work(void)
{
	uint64_t end = clock_ns(CLOCK_THREAD_CPUTIME_ID) + WORK;

	while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < end)
		;
}

static void enter_and_wait(pid_t pid, unsigned int pod)
{
	must(pid > 0 && pid < NR_PIDS && !pod_of_pid[pid]);
	pod_of_pid[pid] = pod;
	must(!child_wait(pid));
}

static void run_container(unsigned int pod)
{
	uint64_t end = now_ns() + lifetimes_ms[pod % ARRAY_SIZE(lifetimes_ms)] * NS_PER_MS;

	while (now_ns() < end) {
		pid_t child;

		work();
		child = fork();
		if (!child) {
			work();
			_exit(0);
		}
		enter_and_wait(child, pod);
		rest(REST);
	}
	_exit(0);
}

/* As a runtime does: make the cgroups, run the container, and remove them when it has ended. */
static void run_pod(unsigned int pod)
{
	pid_t pid;

	rest(pod * POD_INTERVAL);
	cg_create(container_path(pod, 0));
	pid = fork_into(container_path(pod, 0));
	if (!pid)
		run_container(pod);
	enter_and_wait(pid, pod);
	cg_remove(pod_path(pod));
	_exit(0);
}

static unsigned int pod_of_path(const char *path)
{
	const char *uid = strstr(path, "/pod");
	unsigned long pod = uid ? strtoul(uid + strlen("/pod"), NULL, 16) : 0;

	return pod && pod <= NR_PODS && strstr(path, container_path(pod, 0)) ? pod : 0;
}

static int visit(const char *path, const struct stat *st, int type,
		 struct FTW *position __attribute__((unused)))
{
	if (type != FTW_D)
		return 0;
	being_filled->cgroups[pod_of_path(path)] = st->st_ino;
	if (being_filled->inotify_fd >= 0)
		inotify_add_watch(being_filled->inotify_fd, path, IN_CREATE | IN_ONLYDIR);
	return 0;
}

static void walk(struct private_map *private)
{
	being_filled = private;
	/* A walk fails if a cgroup goes from under it. */
	must(eventually(!nftw(fmt("%s/kubepods", cg_roots[0]), visit, 8, FTW_PHYS)));
}

static unsigned int pod_of_cgroup(const struct private_map *private, uint64_t cgroup)
{
	for (unsigned int pod = 1; pod <= NR_PODS; pod++)
		if (private->cgroups[pod] == cgroup)
			return pod;
	return 0;
}

static unsigned int pod_of_answer(int64_t answer)
{
	return answer > 0 ? pod_of_path(described(answer)->cgroup) : 0;
}

static unsigned int by_whole_sample(const struct cpu_sample *s)
{
	return pod_of_answer(
		kcgmap_lookup_sample(map, s->tid, KCGMAP_HIERARCHY_PERF, s->cgroup, s->time_ns));
}

static unsigned int by_thread(const struct cpu_sample *s)
{
	return pod_of_answer(kcgmap_lookup_at(map, s->tid, s->time_ns));
}

static unsigned int by_proc(const struct cpu_sample *s)
{
	char *text = read_file(fmt("/proc/%d/cgroup", s->tid));
	unsigned int pod = text ? pod_of_path(text) : 0;

	free(text);
	return pod;
}

/* It walks once for each id that it doesn't know: a cgroup that has gone won't come back. */
static unsigned int by_walked_map(const struct cpu_sample *s)
{
	static uint64_t missed[NR_PODS];
	size_t i = 0;

	while (i < NR_PODS && missed[i] && missed[i] != s->cgroup)
		i++;
	if (!pod_of_cgroup(&walked, s->cgroup) && i < NR_PODS && !missed[i]) {
		missed[i] = s->cgroup;
		walk(&walked);
	}
	return pod_of_cgroup(&walked, s->cgroup);
}

static unsigned int by_watched_map(const struct cpu_sample *s)
{
	return pod_of_cgroup(&watched, s->cgroup);
}

static struct {
	const char *name;
	unsigned int (*place)(const struct cpu_sample *sample);
	size_t placed;
} methods[] = {
	{ "late_sample", by_whole_sample, 0 }, { "late_thread", by_thread, 0 },
	{ "late_proc", by_proc, 0 },	       { "late_walked", by_walked_map, 0 },
	{ "late_watched", by_watched_map, 0 },
};

static void keep(void *unused __attribute__((unused)), const struct cpu_sample *sample)
{
	must(queue.taken < MAX_SAMPLES);
	if (sample->tid > 0 && sample->tid < NR_PIDS)
		queue.samples[queue.taken++] = *sample;
}

/* Return: how many of the samples that have become due were of a pod. */
static size_t resolve_due(void)
{
	size_t count = 0;

	while (queue.resolved < queue.taken &&
	       queue.samples[queue.resolved].time_ns + DELAY <= now_ns()) {
		const struct cpu_sample *sample = &queue.samples[queue.resolved++];
		unsigned int want = pod_of_pid[sample->tid];

		for (size_t i = 0; want && i < ARRAY_SIZE(methods); i++) {
			unsigned int got = methods[i].place(sample);

			must(!got || got == want);
			methods[i].placed += got == want;
		}
		count += !!want;
		queue.delays += want ? now_ns() - sample->time_ns : 0;
	}
	return count;
}

static void *watch_cgroups(void *unused __attribute__((unused)))
{
	char events[4096];

	do
		walk(&watched);
	while (read(watched.inotify_fd, events, sizeof(events)) > 0);
	return NULL;
}

static void start_pods(void)
{
	for (unsigned int pod = 1; pod <= NR_PODS; pod++) {
		pid_t pid = fork();

		must(pid >= 0);
		if (!pid)
			run_pod(pod);
	}
}

static size_t profile_pods(struct sampler *sampler)
{
	struct sampler_losses losses = {};
	unsigned int running = NR_PODS;
	size_t total = 0;
	int status;

	while (running || queue.resolved < queue.taken) {
		bool sampling = running;

		rest(20 * NS_PER_MS);
		for (; running && waitpid(-1, &status, WNOHANG) > 0; running--)
			must(!status);
		if (sampling)
			sampler_drain(sampler, &losses, keep, NULL);
		total += resolve_due();
	}
	must(!losses.lost);
	return total;
}

int main(void)
{
	struct sampler *sampler;
	pthread_t watcher;
	size_t total;

	pod_of_pid = mmap(NULL, NR_PIDS, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	must(pod_of_pid != MAP_FAILED);
	cg_mount("v2");
	/* Until some controller is enabled, as one is on any node, every sample is in the root. */
	must(!write_file(fmt("%s/cgroup.subtree_control", cg_roots[0]), "+pids"));
	cg_create("/kubepods/burstable");
	module_load("");
	/* Before the sampler and the map are opened, so that the pods inherit neither. */
	start_pods();
	map = kcgmap_open(KCGMAP_REQUIRE_MODULE);
	sampler = sampler_open(SAMPLE_PERIOD, false, NULL);
	watched.inotify_fd = inotify_init1(IN_CLOEXEC);
	must(map && sampler && watched.inotify_fd >= 0);
	must(!pthread_create(&watcher, NULL, watch_cgroups, NULL));

	total = profile_pods(sampler);
	must(total >= FEWEST_SAMPLES);
	result("late_samples", 0, total);
	result("late_delay", 0, (double)queue.delays / total / NS_PER_SEC);
	for (size_t i = 0; i < ARRAY_SIZE(methods); i++) {
		/* A method that places nothing was given no fair chance. */
		must(methods[i].placed);
		result(methods[i].name, 0, 100.0 * methods[i].placed / total);
	}
	return 0;
}
