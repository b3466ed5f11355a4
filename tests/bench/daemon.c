// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The daemon's time, size and writes, and the memory of the module that it has filled. */
#include <arpa/inet.h>
#include <ctype.h>
#include <microhttpd.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench.h"

#define POD_LIST "/tmp/pods.json"
#define TRACE "/tmp/sync.trace"
#define IDLE_POLLS 3
#define MIB 1048576.0

static atomic_uint nr_polls;

/* The sum of the numbers that follow @label in the file at @path. */
static double total(const char *path, const char *label)
{
	char *text = read_file(path);
	double sum = 0;

	must(text && strstr(text, label));
	for (const char *p = text; (p = strstr(p, label));)
		sum += strtod(p += strlen(label), NULL);
	free(text);
	return sum;
}

/* By the page allocator's own count, with the pages that wait in each CPU's lists. */
static double free_mib(void)
{
	for (int i = 0; i < 2; i++) {
		must(!write_file("/proc/sys/vm/drop_caches", "3"));
		/* Much is freed by RCU and by work queues. */
		sleep(2);
	}
	return (total("/proc/zoneinfo", "pages free") + total("/proc/zoneinfo", " count:")) *
	       getpagesize() / MIB;
}

static pid_t spawn(const char *const *argv)
{
	pid_t pid;

	must(!posix_spawnp(&pid, argv[0], NULL, NULL, (char *const *)argv, environ));
	return pid;
}

/* Return: the processor time that it took. */
static double sync_once(void)
{
	pid_t pid = spawn(
		(const char *[]){ "kcgmap", "sync", "--once", "--pods-file", POD_LIST, NULL });
	struct rusage usage;
	int status;

	must(wait4(pid, &status, 0, &usage) == pid && !status);
	return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1e9 +
	       (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1e3;
}

static bool is_named(const struct process *process, size_t pod_name_len)
{
	const struct kcgmap_workload *w = described(kcgmap_lookup(map, process->tids[0]));

	return w->container && w->nr_labels && strlen(w->pod) >= pod_name_len &&
	       strtoul(w->pod + 1, NULL, 10) == process->pod &&
	       strtoul(w->container + strlen("container-"), NULL, 10) == process->container;
}

static bool all_named(const struct node *node, size_t pod_name_len)
{
	for (size_t i = node->nr_processes; i--;)
		if (!is_named(&node->processes[i], pod_name_len))
			return false;
	return true;
}

static void unload(void)
{
	kcgmap_close(map);
	map = NULL;
	module_unload();
}

/* Fill a fresh module from POD_LIST. Return: the time of that. */
static double load_and_sync(void)
{
	unload();
	must(!fresh_module(NULL));
	return sync_once();
}

/* What unloading gives back. Loading would count the kernel's one-off allocations too. */
void bench_memory(const struct node *node, const char *name)
{
	double loaded;

	kcgmap_close(map);
	map = NULL;
	loaded = free_mib();
	unload();
	result(name, node->nr_threads, free_mib() - loaded);
}

void bench_first_sync(const struct node *node)
{
	struct stat st;

	write_pod_list(node, POD_LIST, false);
	must(!stat(POD_LIST, &st));
	result("reply_mb", node->nr_threads, st.st_size / 1e6);
	result("sync", node->nr_threads, load_and_sync() / node->nr_pods);
	must(all_named(node, 1));
}

void bench_longest_names(const struct node *node)
{
	write_pod_list(node, POD_LIST, true);
	load_and_sync();
	must(all_named(node, KCGMAP_OBJECT_NAME_MAX));
	bench_memory(node, "memory_longest");
}

static enum MHD_Result serve(void *pods, struct MHD_Connection *connection, const char *url,
			     const char *method, const char *version, const char *data,
			     size_t *size, void **state)
{
	bool found = !strcmp(url, "/pods");
	struct MHD_Response *response = MHD_create_response_from_buffer(
		found ? strlen(pods) : 0, pods, MHD_RESPMEM_PERSISTENT);
	enum MHD_Result queued = MHD_queue_response(connection, found ? 200 : 404, response);

	(void)method, (void)version, (void)data, (void)size, (void)state;
	MHD_destroy_response(response);
	nr_polls += found;
	return queued;
}

static size_t netlink_writes(void)
{
	char *trace = read_file(TRACE);
	size_t count = 0;

	must(trace);
	for (const char *p = trace; (p = strstr(p, "AF_NETLINK")); p++)
		count++;
	free(trace);
	return count;
}

/* Its peak size, without the pages of the table that it has mapped, which are the kernel's. */
static double resident_mib(pid_t pid)
{
	char *maps = read_file(fmt("/proc/%d/smaps", pid));
	double kib = total(fmt("/proc/%d/status", pid), "VmHWM:");
	bool is_table = false;

	must(maps);
	for (char *rest = maps, *line; (line = strsep(&rest, "\n"));) {
		if (isxdigit(*line) && !isupper(*line))
			is_table = strstr(line, "bpf-map") ||
				   (strstr(line, " r--s ") && strstr(line, "kcgmap"));
		else if (is_table && !strncmp(line, "Rss:", 4))
			kib -= atof(line + 4);
	}
	free(maps);
	return kib / 1024;
}

static bool open_bpf_table(void)
{
	kcgmap_close(map);
	map = kcgmap_open(0);
	return map && kcgmap_get_backend(map) == KCGMAP_BACKEND_BPF;
}

static void watch_daemon(const struct node *node, unsigned int port, bool on_bpf)
{
	/* With -D the daemon is our child, and strace its. */
	pid_t pid = spawn((const char *[]){ "strace", "-Dfqq", "--seccomp-bpf", "-s0",
					    "-etrace=sendmsg", "-o", TRACE, "kcgmap", "sync",
					    "--kubelet", fmt("https://127.0.0.1:%u", port),
					    "--ca-file", "/kcgmap/kubelet.crt", "--poll-interval",
					    "1", "--listen", "127.0.0.1:9464", NULL });
	unsigned int polls;
	size_t writes;

	/* Until then, each attempt to open would walk the cgroup tree. */
	must(!on_bpf || eventually(!access("/run/kcgmap/table", F_OK) && open_bpf_table()));
	must(eventually(all_named(node, 1)));
	polls = nr_polls;
	writes = netlink_writes();
	must(on_bpf || writes >= node->nr_pods * containers_in(node->nr_pods - 1));
	/* A request shows that the one before it has been dealt with. */
	must(eventually(nr_polls > polls + IDLE_POLLS));
	if (!on_bpf)
		result("idle_writes", node->nr_threads, netlink_writes() - writes);
	result(on_bpf ? "resident_bpf" : "resident", node->nr_threads, resident_mib(pid));
	must(!kill(pid, SIGTERM) && !child_wait(pid));
}

/* The running daemon, against a server that gives the last pod list over HTTPS. */
void bench_daemon(const struct node *node)
{
	struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) }, {} };
	char *pods = read_file(POD_LIST), *key = read_file("/kcgmap/kubelet.key");
	char *certificate = read_file("/kcgmap/kubelet.crt");
	struct MHD_Daemon *server;
	unsigned int port;

	must(pods && key && certificate);
	server = MHD_start_daemon(MHD_USE_INTERNAL_POLLING_THREAD | MHD_USE_TLS, 0, NULL, NULL,
				  serve, pods, MHD_OPTION_SOCK_ADDR, &address,
				  MHD_OPTION_HTTPS_MEM_KEY, key, MHD_OPTION_HTTPS_MEM_CERT,
				  certificate, MHD_OPTION_END);
	must(server);
	unload();
	port = MHD_get_daemon_info(server, MHD_DAEMON_INFO_BIND_PORT)->port;
	must(!mount("bpf", "/sys/fs/bpf", "bpf", 0, NULL));
	watch_daemon(node, port, true);
	must(!system("kcgmap sync --remove-bpf") && !umount("/sys/fs/bpf"));
	unload();
	must(!fresh_module(NULL));
	watch_daemon(node, port, false);
	MHD_stop_daemon(server);
	free(certificate);
	free(key);
	free(pods);
}
