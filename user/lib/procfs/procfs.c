// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The operations of the back end that reads /proc/PID/cgroup. */
#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "lib/procfs/procfs.h"

#define INITIAL_USER_NS 0xEFFFFFFDU

static struct kcg_procfs *to_procfs(struct kcg_backend *b)
{
	return (struct kcg_procfs *)b;
}

static int64_t unless_hidden(struct kcg_procfs *p, int hierarchy, int64_t answer)
{
	return !answer && kcg_hides_pods(p, hierarchy) ? -EOPNOTSUPP : answer;
}

static int64_t ask_cgroup(struct kcg_procfs *p, int hierarchy, uint64_t id)
{
	int64_t answer = kcg_cgroup_answer(p, hierarchy, id) ?: kcg_look_for_first_pod(p);

	return unless_hidden(p, hierarchy, answer);
}

static bool recall_cgroup(struct kcg_procfs *p, int hierarchy, uint64_t id, int64_t *answer)
{
	if (!kcg_cgroup_recall(p, hierarchy, id, answer) || (!*answer && kcg_awaits_first_pod(p)))
		return false;
	*answer = unless_hidden(p, hierarchy, *answer);
	return true;
}

static int64_t procfs_ask(struct kcg_backend *b, const struct kcg_question *q)
{
	struct kcg_procfs *p = to_procfs(b);

	if (q->about == KCG_ABOUT_CGROUP)
		return ask_cgroup(p, q->hierarchy, q->cgroup);
	if (q->about == KCG_ABOUT_SIGHT)
		return kcg_hierarchy_sight(p, q->hierarchy);
	if (p->lacks_tids)
		return -EOPNOTSUPP;
	if (q->ns < p->first_ns)
		return -ESTALE;
	return kcg_refresh_names(p) ?: kcg_thread_answer(p, q->tid, q->ns);
}

static bool procfs_recall(struct kcg_backend *b, const struct kcg_question *q, int64_t *answer)
{
	struct kcg_procfs *p = to_procfs(b);

	if (q->about == KCG_ABOUT_CGROUP)
		return recall_cgroup(p, q->hierarchy, q->cgroup, answer);
	if (q->about == KCG_ABOUT_THREAD && !p->lacks_tids)
		return false;
	*answer = procfs_ask(b, q);
	return true;
}

static int procfs_describe(struct kcg_backend *b, int64_t id,
			   const struct kcgmap_workload **workload)
{
	struct kcg_procfs *p = to_procfs(b);
	int err = kcg_refresh_names(p);
	struct kcg_entry *entry;

	/* The id may come from another handle, which has met a workload that this one hasn't. */
	if (!err && (id & KCG_PATH_ID_BIT) && !kcg_store_find(p, id))
		err = kcg_scan(p);
	entry = kcg_store_find(p, id);
	if (!err)
		err = entry ? kcg_store_check_ended(p, entry) : -ESTALE;
	if (!err)
		*workload = kcg_workload_get(entry->workload);
	return err;
}

static void procfs_each_described(struct kcg_backend *b, kcg_visit_fn *visit, void *context)
{
	const struct kcg_procfs *p = to_procfs(b);

	for (size_t i = 0; i < p->nr_entries; i++)
		visit(p->entries[i].workload, context);
}

static ssize_t procfs_list_changes(struct kcg_backend *b, uint64_t *seen, int64_t **ids)
{
	struct kcg_procfs *p = to_procfs(b);
	bool all = *seen == KCG_SEEN_NOTHING;
	/* While events are followed, take_change() does the scanning. */
	int err = all || p->events.epoll_fd < 0 ? kcg_scan(p) : kcg_refresh(p);
	size_t count = 0;

	if (err)
		return err;
	for (size_t i = 0; i < p->nr_entries; i++) {
		if (!all && p->entries[i].changed <= *seen)
			continue;
		if (!count && !(*ids = calloc(p->nr_entries - i, sizeof(**ids))))
			return -ENOMEM;
		(*ids)[count++] = p->entries[i].id;
	}
	*seen = p->generation;
	return count;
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

static ssize_t procfs_list_processes(struct kcg_backend *b, struct kcgmap_process **processes)
{
	struct kcg_procfs *p = to_procfs(b);
	ssize_t result = p->own_pids ? kcg_refresh_names(p) : -EOPNOTSUPP;
	DIR *proc;

	if (result)
		return result;
	proc = opendir("/proc");
	if (!proc)
		return -errno;
	result = read_processes(p, proc, processes);
	closedir(proc);
	return result;
}

/* Merge what this handle has seen of a hierarchy with what the daemon has. Both are sorted. */
static size_t merge_cgroups(struct kcg_procfs *p, uint32_t hierarchy, struct kcgmap_cgroup *cgroups)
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
		if (c->hierarchy != hierarchy || c->workload == -ESRCH ||
		    c->workload == -EOPNOTSUPP || (count && cgroups[count - 1].id == c->id))
			continue;
		cgroups[count++] = (struct kcgmap_cgroup){
			c->id, c->workload > 0 && !kcg_store_find(p, c->workload) ?
				       -ESTALE :
				       unless_hidden(p, hierarchy, c->workload)
		};
	}
	return count;
}

static ssize_t procfs_list_cgroups(struct kcg_backend *b, int hierarchy,
				   struct kcgmap_cgroup **cgroups)
{
	struct kcg_procfs *p = to_procfs(b);
	int err = kcg_scan(p);
	const struct kcg_hierarchy *h = kcg_cgroup_view_find(&p->view, hierarchy);

	if (err || !h)
		return err;
	*cgroups = calloc(p->nr_cgroups + p->names.nr_cgroups + 1, sizeof(**cgroups));
	return *cgroups ? (ssize_t)merge_cgroups(p, h->id, *cgroups) : -ENOMEM;
}

static int procfs_get_event_fd(struct kcg_backend *b)
{
	return kcg_events_open(to_procfs(b));
}

static int procfs_take_change(struct kcg_backend *b)
{
	return kcg_events_take(to_procfs(b));
}

static int procfs_get_stats(struct kcg_backend *b, struct kcgmap_stats *stats)
{
	struct kcg_procfs *p = to_procfs(b);
	/* While events are followed, take_change() does the scanning. */
	int err = p->events.epoll_fd < 0 ? kcg_scan(p) : kcg_refresh(p);

	for (size_t i = 0; i < p->nr_entries; i++)
		stats->ended += !!(p->entries[i].workload->flags & KCGMAP_WORKLOAD_ENDED);
	stats->live = p->nr_entries - stats->ended;
	stats->overflows = p->overflows;
	stats->recycled = p->recycled;
	return err;
}

/* Reading from the inherited descriptors would take events away from the parent. */
static void procfs_forked(struct kcg_backend *b)
{
	kcg_events_close(&to_procfs(b)->events);
}

static void procfs_close(struct kcg_backend *b)
{
	struct kcg_procfs *p = to_procfs(b);

	kcg_events_close(&p->events);
	kcg_store_free(p);
	kcg_cgroup_view_free(&p->view);
	kcg_names_free(&p->names);
	free(p->cgroups);
	free(p->sightings);
	free(p->cgroup_counts);
}

static const struct kcg_backend_ops procfs_ops = {
	.close = procfs_close,
	.forked = procfs_forked,
	.ask = procfs_ask,
	.recall = procfs_recall,
	.describe = procfs_describe,
	.each_described = procfs_each_described,
	.list_changes = procfs_list_changes,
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

int kcg_procfs_open(unsigned int flags, struct kcg_backend **backend)
{
	bool lacks_tids = (flags & KCGMAP_HOST_TIDS) && !in_initial("pid", KCG_INITIAL_PID_NS);
	struct kcg_procfs *p;
	int err;

	/* A handle that follows can serve cgroup ids while it waits for the module. */
	if (lacks_tids && !(flags & KCGMAP_FOLLOW))
		return -EOPNOTSUPP;
	p = calloc(1, sizeof(*p));
	if (!p)
		return -ENOMEM;
	kcg_backend_init(&p->backend, KCGMAP_BACKEND_PROCFS, &procfs_ops);
	p->backend.table.cgroups_since_ns = &p->cgroups_since_ns;
	p->lacks_tids = lacks_tids;
	p->events = (struct kcg_events){ .epoll_fd = -1, .inotify_fd = -1, .timer_fd = -1 };
	p->own_pids = proc_has_own_pids();
	p->host_uids = in_initial("user", INITIAL_USER_NS);
	kcg_clocks_init(&p->clocks);
	/* /proc can't tell that a thread has moved, which the caller has so far been told. */
	if (flags & KCG_OPEN_MOVING)
		p->first_ns = p->clocks.opened;

	/* What is there now is not a change. */
	err = kcg_scan(p);
	if (err) {
		kcg_backend_free(&p->backend);
		return err;
	}
	p->opened = true;
	p->reported = p->generation;
	*backend = &p->backend;
	return 0;
}
