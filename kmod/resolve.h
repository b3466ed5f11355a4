/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* From the kernel's cgroups to answers. */
#ifndef KCG_RESOLVE_H
#define KCG_RESOLVE_H

#include <linux/cgroup.h>
#include <linux/limits.h>
#include <linux/mutex.h>

#include "shared/nodes.h"

/* Levels of a path that are searched for a pod. */
#define KCG_MAX_DEPTH 128

/* How the caller may learn the path of a v1 cgroup that isn't cached. */
enum kcg_context {
	KCG_IN_FORK, /* not at all: it can't sleep, and a rename may free a name */
	KCG_IN_CGROUP_OP, /* from the names: the probed code holds cgroup_mutex */
	KCG_IN_SWEEP, /* through cgroup_path(); the caller holds kcg_sweep_lock */
};

/* Rises whenever a cgroup's answer may have changed with no thread moving. */
extern unsigned long kcg_epoch;

/* More is known of the nodes than when some cgroups were classified. A sweep mends that. */
extern bool kcg_answers_outdated;

/* Allows one sweep at a time. A sweep is a walk over all threads, in task.c. */
extern struct mutex kcg_sweep_lock;

/* A thread's cgroup has been removed, so its word should stay. Readers never get this answer. */
#define KCG_CGROUP_GONE (-EIDRM)

s64 kcg_resolve(struct css_set *cset, enum kcg_context context);
void kcg_resolve_roots(void);
void kcg_expire_answers(void);

/* For the probes. The first two return whether threads that were refused a slot may get one. */
bool kcg_cgroup_removed(struct cgroup *cgrp);
bool kcg_cgroup_renamed(struct cgroup *cgrp);
void kcg_cgroup_entered(struct cgroup *cgrp);
void kcg_hierarchy_changed(struct cgroup_root *root, bool exists);

/* For the daemon's requests. */
int kcg_set_layout(const char *root, enum kcg_layout layout);
int kcg_set_stray(u32 hierarchy, u64 id);

/*
 * Since Linux 6.8 cgroup_path() returns the length of what it cut a path to. With
 * one byte more than any acceptable path takes, a cut path shows as too long.
 */
#define KCG_PATH_BUFFER_SIZE (PATH_MAX + 1)
int kcg_cgroup_path_by_id(u32 hierarchy, u64 id, char *path);

/* Named hierarchies have no controller through which a thread's cgroup could be found. */
static inline bool kcg_hierarchy_is_followed(const struct cgroup_root *root)
{
	return root == &cgrp_dfl_root || root->subsys_mask;
}

#endif /* KCG_RESOLVE_H */
