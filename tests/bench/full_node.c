// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * What the daemon costs beside 1,000 containers with names and labels: for an idle
 * second, and for a short pod. On the module and the BPF table, with and without --listen.
 */
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "bench.h"

#define TASKS "/run/containerd/io.containerd.runtime.v2.task/k8s.io"
#define POD_LIST "/tmp/pods.json"
#define KEY "\"io.kubernetes.cri."
/* Each measurement takes five minutes, in which all that goes by the clock comes once. */
#define SECONDS 300
#define NR_SHORT 100

static pid_t daemon_pid;

static const char *log_dir(unsigned int pod)
{
	return fmt("/var/log/pods/n%011u_p%031u_%s", pod % 20, pod, pod_uid(pod));
}

static const char *log_link(unsigned int pod, unsigned int n)
{
	return fmt("/var/log/containers/p%031u_n%011u_container-%u-%s.log", pod, pod % 20, n,
		   container_id(pod, n));
}

static void write_bundle(unsigned int pod, unsigned int n)
{
	FILE *file;

	must(!mkdir(fmt(TASKS "/%s", container_id(pod, n)), 0755));
	file = fopen(fmt(TASKS "/%s/config.json", container_id(pod, n)), "we");
	must(file);
	fprintf(file,
		"{\"linux\":{\"cgroupsPath\":\"%s\"},\"annotations\":{" KEY
		"container-type\":\"container\"," KEY "container-name\":\"container-%u\"," KEY
		"sandbox-namespace\":\"n%011u\"," KEY "sandbox-name\":\"p%031u\"," KEY
		"sandbox-uid\":\"%s\"}}",
		container_path(pod, n), n, pod % 20, pod, pod_uid(pod));
	must(!fclose(file));
}

static void write_link(unsigned int pod, unsigned int n)
{
	must(!symlink(fmt("%s/container-%u/0.log", log_dir(pod), n), log_link(pod, n)));
}

static void start_daemon(const char *first, const char *second)
{
	const char *argv[] = { "kcgmap", "sync", first, second, NULL };

	must(!posix_spawnp(&daemon_pid, argv[0], NULL, NULL, (char *const *)argv, environ));
}

static void stop_daemon(void)
{
	must(!kill(daemon_pid, SIGTERM) && !child_wait(daemon_pid));
}

/* Of all its threads. */
static double processor_time(void)
{
	struct timespec time;
	clockid_t clock;

	must(!clock_getcpuclockid(daemon_pid, &clock) && !clock_gettime(clock, &time));
	return time.tv_sec * 1e9 + time.tv_nsec;
}

static void sleep_until(uint64_t ns)
{
	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
			&(struct timespec){ ns / 1000000000, ns % 1000000000 }, NULL);
}

/* The daemon gets time between the steps, so that it deals with each alone. */
static void run_short_pod(unsigned int pod)
{
	pid_t pid;

	cg_create(pod_path(pod));
	must(!mkdir(log_dir(pod), 0755));
	usleep(200000);
	write_bundle(pod, 0);
	usleep(200000);
	cg_create(container_path(pod, 0));
	pid = fork_into(container_path(pod, 0));
	if (!pid)
		syscall(SYS_exit, 0);
	usleep(200000);
	write_link(pod, 0);
	sleep(1);
	must(!child_wait(pid) && described(kcgmap_lookup(map, pid))->container);
	cg_remove(container_path(pod, 0));
	must(!unlink(fmt(TASKS "/%s/config.json", container_id(pod, 0))));
	must(!rmdir(fmt(TASKS "/%s", container_id(pod, 0))));
	usleep(200000);
	cg_remove(pod_path(pod));
	must(!unlink(log_link(pod, 0)) && !rmdir(log_dir(pod)));
}

static bool file_names(unsigned int pod)
{
	char *text = read_file("/run/kcgmap/names");
	bool found = text && strstr(text, fmt("\tp%031u\tcontainer-0\t", pod));

	free(text);
	return found;
}

static void measure_daemon(const char *name, const char *flag)
{
	static unsigned int pod = 10000;
	double before, idle;
	uint64_t start;

	start_daemon("--sources=files", flag);
	sleep(20);
	before = processor_time();
	sleep(SECONDS);
	idle = processor_time() - before;
	result(fmt("full_idle_%s", name), 0, idle / SECONDS);

	before = processor_time();
	start = now_ns();
	for (uint64_t i = 1; i <= NR_SHORT; i++) {
		run_short_pod(pod++);
		sleep_until(start + i * SECONDS * 1000000000 / NR_SHORT);
	}
	result(fmt("full_pod_%s", name), 0, (processor_time() - before - idle) / NR_SHORT);
	must(file_names(pod - 1));
	stop_daemon();
}

static bool has_labels(const struct node *node, enum kcgmap_backend backend)
{
	kcgmap_close(map);
	map = kcgmap_open(0);
	if (!map || kcgmap_get_backend(map) != backend)
		return false;
	for (size_t i = node->nr_processes; i--;)
		if (!described(kcgmap_lookup(map, node->processes[i].tids[0]))->nr_labels)
			return false;
	return true;
}

/* A first daemon gives the labels, so that reading the kubelet's reply isn't measured. */
static void measure_backend(const struct node *node, const char *name, enum kcgmap_backend backend)
{
	start_daemon("--pods-file", POD_LIST);
	sleep(5);
	must(eventually(has_labels(node, backend)));
	stop_daemon();
	measure_daemon(name, NULL);
	measure_daemon(strdupa(fmt("%s_listen", name)), "--listen=127.0.0.1:9464");
	must(!system("kcgmap sync --remove-bpf && rm -r /run/kcgmap"));
}

int main(void)
{
	struct node node = {};

	cg_mount("v2");
	must(!mount("bpf", "/sys/fs/bpf", "bpf", 0, NULL));
	must(!write_file("/proc/sys/kernel/threads-max", "200000"));
	must(!system("mkdir -p " TASKS " /var/log/pods /var/log/containers"));
	node_grow(&node, BASE_PODS);
	write_pod_list(&node, POD_LIST, false);
	for (unsigned int pod = 0; pod < BASE_PODS; pod++) {
		must(!mkdir(log_dir(pod), 0755));
		for (unsigned int n = 0; n < containers_in(pod); n++) {
			write_bundle(pod, n);
			write_link(pod, n);
		}
	}
	measure_backend(&node, "bpf", KCGMAP_BACKEND_BPF);
	module_load("");
	measure_backend(&node, "module", KCGMAP_BACKEND_MAPPED);
	/* The threads go with the guest. */
	return 0;
}
