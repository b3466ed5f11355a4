// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The operations of the back end that reads /proc/PID/cgroup. */
#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "lib/procfs/procfs.h"

#define INITIAL_PID_NS 0xEFFFFFFCU
#define INITIAL_USER_NS 0xEFFFFFFDU

static struct kcg_procfs *lock(struct kcgmap *map)
{
	struct kcg_procfs *p = (struct kcg_procfs *)map;

	pthread_mutex_lock(&p->lock);
	return p;
}

static int64_t unlock(struct kcg_procfs *p, int64_t result)
{
	pthread_mutex_unlock(&p->lock);
	return result;
}

static int64_t procfs_lookup_at(struct kcgmap *map, pid_t tid, uint64_t ns)
{
	struct kcg_procfs *p = lock(map);

	return unlock(p, kcg_refresh_names(p) ?: kcg_thread_answer(p, tid, ns));
}

static int64_t procfs_lookup_cgroup(struct kcgmap *map, int hierarchy, uint64_t id)
{
	struct kcg_procfs *p = lock(map);

	return unlock(p, kcg_cgroup_answer(p, hierarchy, id));
}

static int procfs_describe(struct kcgmap *map, int64_t id, const struct kcgmap_workload **workload)
{
	struct kcg_procfs *p = lock(map);
	int err = kcg_refresh_names(p);
	struct kcg_entry *entry;

	/* The id may come from another handle, which has met a workload that this one hasn't. */
	if (!err && !kcg_store_find(p, id))
		err = kcg_scan(p);
	entry = kcg_store_find(p, id);
	if (!err)
		err = entry ? kcg_store_check_ended(p, entry) : -ESTALE;
	if (!err)
		*workload = kcg_workload_get(entry->workload);
	return unlock(p, err);
}

static ssize_t procfs_list_workloads(struct kcgmap *map, int64_t **ids)
{
	struct kcg_procfs *p = lock(map);
	int err = kcg_scan(p);

	if (err || !p->nr_entries)
		return unlock(p, err);
	*ids = calloc(p->nr_entries, sizeof(**ids));
	if (!*ids)
		return unlock(p, -ENOMEM);
	for (size_t i = 0; i < p->nr_entries; i++)
		(*ids)[i] = p->entries[i].id;
	return unlock(p, p->nr_entries);
}

static ssize_t read_processes(struct kcg_procfs *p, DIR *proc, struct kcgmap_process **processes)
{
	const struct dirent *entry;
	size_t count = 0;

	while ((entry = readdir(proc))) {
		struct kcgmap_process *process;
		int64_t answer;
		uint64_t pid;

		if (!kcg_parse_u64(entry->d_name, &pid))
			continue;
		answer = kcg_thread_answer(p, pid, KCG_LATEST);
		if (!answer || answer == -ESRCH)
			continue;
		process = kcg_grow(processes, count++, sizeof(*process));
		if (!process) {
			free(*processes);
			*processes = NULL;
			return -ENOMEM;
		}
		*process = (struct kcgmap_process){ pid, answer };
	}
	return count;
}

static ssize_t procfs_list_processes(struct kcgmap *map, struct kcgmap_process **processes)
{
	struct kcg_procfs *p = lock(map);
	ssize_t result = p->own_pids ? kcg_refresh_names(p) : -EOPNOTSUPP;
	DIR *proc;

	if (result)
		return unlock(p, result);
	proc = opendir("/proc");
	if (!proc)
		return unlock(p, -errno);
	result = read_processes(p, proc, processes);
	closedir(proc);
	return unlock(p, result);
}

/* Merge what this handle has seen of a hierarchy with what the daemon has. Both are sorted. */
static size_t merge_cgroups(const struct kcg_procfs *p, uint32_t hierarchy,
			    struct kcgmap_cgroup *cgroups)
{
	size_t i = 0, j = 0, count = 0;

	while (i < p->nr_cgroups || j < p->names.nr_cgroups) {
		const struct kcg_named_cgroup *c;

		if (j == p->names.nr_cgroups ||
		    (i < p->nr_cgroups &&
		     kcg_compare_cgroups(&p->cgroups[i], &p->names.cgroups[j]) <= 0))
			c = &p->cgroups[i++];
		else
			c = &p->names.cgroups[j++];
		if (c->hierarchy != hierarchy || (c->workload < 0 && c->workload != -ENOSPC) ||
		    (count && cgroups[count - 1].id == c->id))
			continue;
		cgroups[count++] = (struct kcgmap_cgroup){
			c->id,
			c->workload > 0 && !kcg_store_find(p, c->workload) ? -ESTALE : c->workload
		};
	}
	return count;
}

static ssize_t procfs_list_cgroups(struct kcgmap *map, int hierarchy,
				   struct kcgmap_cgroup **cgroups)
{
	struct kcg_procfs *p = lock(map);
	int err = kcg_scan(p);
	const struct kcg_hierarchy *h = kcg_view_find(&p->view, hierarchy);

	if (err || !h)
		return unlock(p, err);
	*cgroups = calloc(p->nr_cgroups + p->names.nr_cgroups + 1, sizeof(**cgroups));
	return unlock(p, *cgroups ? (ssize_t)merge_cgroups(p, h->id, *cgroups) : -ENOMEM);
}

static int procfs_get_event_fd(struct kcgmap *map)
{
	struct kcg_procfs *p = lock(map);

	return unlock(p, kcg_events_open(p));
}

static int procfs_take_change(struct kcgmap *map)
{
	struct kcg_procfs *p = lock(map);

	return unlock(p, kcg_events_take(p));
}

static int procfs_get_stats(struct kcgmap *map, struct kcgmap_stats *stats)
{
	struct kcg_procfs *p = lock(map);
	int err = kcg_scan(p);

	for (size_t i = 0; i < p->nr_entries; i++)
		stats->ended += !!(p->entries[i].workload->flags & KCGMAP_WORKLOAD_ENDED);
	stats->live = p->nr_entries - stats->ended;
	stats->overflows = p->overflows;
	stats->recycled = p->recycled;
	return unlock(p, err);
}

static void procfs_close(struct kcgmap *map)
{
	struct kcg_procfs *p = (struct kcg_procfs *)map;

	kcg_events_close(&p->events);
	kcg_store_free(p);
	kcg_view_free(&p->view);
	kcg_names_free(&p->names);
	pthread_mutex_destroy(&p->lock);
	free(p->cgroups);
	free(p);
}

static const struct kcg_backend_ops procfs_ops = {
	.close = procfs_close,
	.lookup_at = procfs_lookup_at,
	.lookup_cgroup = procfs_lookup_cgroup,
	.describe = procfs_describe,
	.list_workloads = procfs_list_workloads,
	.list_processes = procfs_list_processes,
	.list_cgroups = procfs_list_cgroups,
	.get_event_fd = procfs_get_event_fd,
	.take_change = procfs_take_change,
	.get_stats = procfs_get_stats,
};

/* NSpid has a number for each pid namespace from that of /proc down to the caller's. */
static bool proc_has_own_pids(void)
{
	const char *pids = NULL;
	char *status;
	bool own;

	if (kcg_read_file(AT_FDCWD, "/proc/self/status", &status))
		return false;
	pids = strstr(status, "\nNSpid:\t");
	if (pids)
		pids += strlen("\nNSpid:\t");
	own = !pids || pids[strcspn(pids, "\t\n")] == '\n';
	free(status);
	return own;
}

/* A kernel built without a kind of namespace has only the initial one. */
static bool in_initial(const char *kind, uint64_t initial)
{
	uint64_t own = kcg_namespace(kind);

	return !own || own == initial;
}

int kcg_procfs_open(unsigned int flags, struct kcgmap **map)
{
	struct kcg_procfs *p;
	int err;

	if ((flags & KCGMAP_HOST_TIDS) && !in_initial("pid", INITIAL_PID_NS))
		return -EOPNOTSUPP;
	p = calloc(1, sizeof(*p));
	if (!p)
		return -ENOMEM;
	p->map = (struct kcgmap){ .backend = KCGMAP_BACKEND_PROCFS, .ops = &procfs_ops };
	p->events = (struct kcg_events){ .epoll_fd = -1, .inotify_fd = -1, .timer_fd = -1 };
	p->own_pids = proc_has_own_pids();
	p->host_uids = in_initial("user", INITIAL_USER_NS);
	pthread_mutex_init(&p->lock, NULL);
	kcg_clocks_init(&p->clocks);

	/* What is there now is not a change. */
	err = kcg_scan(p);
	if (err) {
		procfs_close(&p->map);
		return err;
	}
	p->opened = true;
	p->reported = p->generation;
	*map = &p->map;
	return 0;
}
