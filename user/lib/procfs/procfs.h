/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The back end for nodes without the module. Everything here runs under the handle's lock. */
#ifndef KCG_PROCFS_H
#define KCG_PROCFS_H

#include <sys/stat.h>

#include "lib/backend.h"
#include "shared/util.h"
#include "rank.h"
#include "shared/clock.h"
#include "shared/view.h"
#include "shared/workload.h"

struct kcg_entry {
	int64_t id;
	const struct kcgmap_workload *workload;
	int64_t hierarchy; /* one that had its cgroup, or KCG_NO_HIERARCHY */
	uint64_t used; /* the store's clock when it was last met */
	uint64_t changed; /* the generation of its last change */
	enum kcg_rank rank; /* set by kcg_store_add() */
};

#define KCG_NO_HIERARCHY INT64_MAX

/* The clocks of the initial time namespace, from those of ours. */
struct kcg_clocks {
	int64_t monotonic_offset;
	int64_t boottime_offset;
	/* The least and the most that /proc may have added to a thread's start. */
	int64_t min_shift, max_shift;
	int64_t opened; /* CLOCK_MONOTONIC */
	int64_t suspended; /* until then, at least */
};

struct kcg_events {
	int epoll_fd;
	int inotify_fd;
	int timer_fd;
	bool blind; /* some directory couldn't be watched */
	unsigned int ticks;
};

/* The last answer of kcg_hierarchy_sight(), which takes a search of all cgroups. */
struct kcg_last_sight {
	bool is_current; /* the cgroups haven't been read again since */
	uint32_t hierarchy;
	uint64_t generation;
	enum kcg_sight sight;
};

struct kcg_procfs {
	struct kcg_backend backend;
	bool own_pids; /* /proc numbers threads as the caller does */
	bool lacks_tids; /* the caller asks by the host's thread ids, which /proc lacks */
	uint64_t first_ns; /* earlier samples of threads are refused */
	bool host_uids;
	bool opened;
	bool needs_scan; /* what counts as a workload has changed */
	bool any_undecided;
	int64_t scanned_ms;
	struct kcg_nodes nodes;
	struct kcg_sighting *sightings; /* in moves.c; NULL until a thread is looked up */
	struct kcg_clocks clocks;
	struct kcg_cgroup_view view;
	struct kcg_names names;
	struct stat names_stat;

	struct kcg_entry *entries; /* by rising id */
	size_t nr_entries;
	uint64_t use_clock;
	uint64_t overflows;
	uint64_t recycled;

	struct kcg_named_cgroup *cgroups; /* sorted, without paths; workload is an answer */
	size_t nr_cgroups;
	kcg_aligned_word cgroups_since_ns; /* as in struct kcgmap_header */
	struct kcg_last_sight sight;
	char *cgroup_counts; /* /proc/cgroups before the last look for a first pod */

	uint64_t generation;
	uint64_t reported;
	struct kcg_events events;
};

/* store.c: the workloads that this handle has met. */
struct kcg_entry *kcg_store_find(const struct kcg_procfs *p, int64_t id);
/* The answer for the cgroup at @path from the host's root. */
int64_t kcg_store_add(struct kcg_procfs *p, const struct kcg_hierarchy *h, const char *path);
int kcg_store_take_names(struct kcg_procfs *p);
int kcg_store_check_ended(struct kcg_procfs *p, struct kcg_entry *entry);
void kcg_store_trim(struct kcg_procfs *p);
void kcg_store_free(struct kcg_procfs *p);

/* scan.c: keeping up with the names file and the cgroup tree. */
int kcg_reload_view(struct kcg_procfs *p);
int kcg_refresh_names(struct kcg_procfs *p);
int kcg_scan(struct kcg_procfs *p);
/* Whether a scan might find the pod that decides a container, and isn't too soon after the last. */
bool kcg_may_be_decided(const struct kcg_procfs *p, int64_t answer);
/* Refresh the names, and scan if they call for it. */
int kcg_refresh(struct kcg_procfs *p);
int64_t kcg_cgroup_answer(struct kcg_procfs *p, int hierarchy, uint64_t id);
/* The same from memory alone. Return: false if it would take a scan. */
bool kcg_cgroup_recall(struct kcg_procfs *p, int hierarchy, uint64_t id, int64_t *answer);

/* sight.c */
enum kcg_sight kcg_hierarchy_sight(struct kcg_procfs *p, int hierarchy);
/* Whether the node has pods, and they don't show in @hierarchy. */
bool kcg_hides_pods(struct kcg_procfs *p, int hierarchy);
/* Whether that can't be told without kcg_look_for_first_pod(), which may scan. */
bool kcg_awaits_first_pod(const struct kcg_procfs *p);
int kcg_look_for_first_pod(struct kcg_procfs *p);

/* moves.c */
/* A thread as /proc has just shown it. @paths has its cgroup in each hierarchy of the view. */
struct kcg_whereabouts {
	pid_t tid;
	uint64_t start_ticks;
	const char *const *paths;
	int64_t answer;
};

/* Note where the thread is. Return: whether anything shows that it has moved since @ns. */
bool kcg_has_moved(struct kcg_procfs *p, const struct kcg_whereabouts *thread, uint64_t ns);

/* CLOCK_MONOTONIC of the initial time namespace. */
static inline uint64_t kcg_host_now(const struct kcg_procfs *p)
{
	return clock_ns(CLOCK_MONOTONIC) - p->clocks.monotonic_offset;
}

/* thread.c */
void kcg_clocks_init(struct kcg_clocks *clocks);
int64_t kcg_thread_answer(struct kcg_procfs *p, pid_t tid, uint64_t ns);

/* events.c */
int kcg_events_open(struct kcg_procfs *p);
void kcg_events_watch(struct kcg_events *events, const char *dir);
int kcg_events_take(struct kcg_procfs *p);
void kcg_events_close(struct kcg_events *events);

#endif /* KCG_PROCFS_H */
