// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backends.h"
#include "bpf.h"
#include "sync/names_writer.h"

static const char *node_without_pod_cgroups;

int fresh_fallback(void **state)
{
	(void)state;
	module_unload();
	unlink(KCG_NAMES_PATH);
	map = kcgmap_open(0);
	return !map || kcgmap_get_backend(map) != KCGMAP_BACKEND_PROCFS;
}

int clean_up_names(void **state)
{
	node_without_pod_cgroups = NULL;
	unlink(KCG_NAMES_PATH);
	rmdir(KCG_NAMES_DIR);
	return clean_up(state);
}

/* With a handle of its own, as a daemon that has just started. */
static void write_names(int64_t workload, const char *pod)
{
	struct kcgmap *daemon = kcgmap_open(0);
	struct names_writer writer = {};
	int64_t *ids = NULL;
	ssize_t count = daemon ? kcgmap_list_workloads(daemon, &ids) : -1;

	must(count >= 0);
	names_writer_begin(&writer, &(struct names_target){ .path = KCG_NAMES_PATH,
							    .group = NO_GROUP,
							    .node_root = node_without_pod_cgroups,
							    .layout = node_without_pod_cgroups ?
									      KCG_LAYOUT_BARE :
									      KCG_LAYOUT_UNKNOWN });
	for (ssize_t i = 0; i < count; i++) {
		const struct kcgmap_workload *w;
		struct kcgmap_workload named;

		must(!kcgmap_describe(daemon, ids[i], &w));
		named = *w;
		if (ids[i] == workload) {
			named.flags |= KCGMAP_WORKLOAD_VERIFIED;
			named.pod_namespace = "shop";
			named.pod = pod;
		}
		names_writer_put(&writer, &named);
		kcgmap_release(w);
	}
	must(names_writer_end(&writer) >= 0);
	names_writer_free(&writer);
	free(ids);
	kcgmap_close(daemon);
}

void publish_name(int64_t workload, const char *pod)
{
	if (kcgmap_get_backend(map) == KCGMAP_BACKEND_PROCFS)
		write_names(workload, pod);
	else if (kcgmap_get_backend(map) == KCGMAP_BACKEND_BPF)
		bpf_name(workload, pod);
	else
		must(!set_names(workload, "shop", pod, NULL));
}

void publish_bare_node(const char *bare_node)
{
	node_without_pod_cgroups = bare_node;
	if (kcgmap_get_backend(map) == KCGMAP_BACKEND_PROCFS)
		write_names(0, NULL);
	else if (kcgmap_get_backend(map) == KCGMAP_BACKEND_BPF)
		bpf_daemon_start("--cgroups-per-qos=false",
				 strdupa(fmt("--node-cgroup=%s", bare_node)));
	else
		must(!set_cgroups_per_qos(bare_node, false));
}

int in_namespaces(int namespaces, void (*check)(pid_t target), pid_t target)
{
	pid_t pid = fork();

	must(pid >= 0);
	if (pid)
		return child_wait(pid);
	must(!unshare(namespaces | CLONE_NEWNS));
	/* Only children enter a new pid or time namespace. */
	pid = fork();
	must(pid >= 0);
	if (pid)
		_exit(child_wait(pid));
	check(target);
	_exit(0);
}

void mount_own_cgroups(const char *host_dir)
{
	char *own = read_file("/proc/self/cgroup");

	/* Once cgroup v2 has been mounted, it counts for the rest of the boot. */
	mkdir("/tmp/unified", 0755);
	if (!cg_has_v2 && own && strstr(own, "0::"))
		must(!mount("cgroup", "/tmp/unified", "cgroup2", 0, NULL));
	free(own);
	if (host_dir) {
		mkdir(host_dir, 0755);
		must(!mount("/sys/fs/cgroup", host_dir, NULL, MS_BIND | MS_REC, NULL));
	}
	for (unsigned int i = 0; i < cg_count; i++) {
		const char *controller = cg_hierarchies[i] ? strrchr(cg_roots[i], '/') + 1 : NULL;

		must(!umount2(cg_roots[i], MNT_DETACH));
		must(!mount("cgroup", cg_roots[i], controller ? "cgroup" : "cgroup2", 0,
			    controller));
	}
}

const char *cgroup_of(struct kcgmap *handle, int64_t answer)
{
	const struct kcgmap_workload *w;
	const char *cgroup;

	if (answer <= 0)
		return kcgmap_explain(answer);
	must(!kcgmap_describe(handle, answer, &w));
	cgroup = fmt("%s", w->cgroup);
	kcgmap_release(w);
	return cgroup;
}
