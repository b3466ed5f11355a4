// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * A cgroup's path is read and classified once, when the first thread enters it.
 *
 * The tracepoints' own path argument is cut short and cgroup_path() takes a
 * lock that sleeps on PREEMPT_RT, so probes put the path together from the
 * names. Those never change on v2. A v1 rename frees one without waiting for
 * RCU, but only under cgroup_mutex.
 */
#include <linux/sched.h>

#include "cache.h"
#include "compat.h"
#include "node.h"
#include "resolve.h"
#include "workload.h"

unsigned long kcg_epoch __read_mostly;

static char probe_path[PATH_MAX]; /* under kcg_store_lock */
static char sweep_path[PATH_MAX];

static bool is_v2(const struct cgroup *cgrp)
{
	return cgrp->root == &cgrp_dfl_root;
}

static unsigned int hierarchy_index(const struct cgroup *cgrp)
{
	return is_v2(cgrp) ? 0 : ffs(cgrp->root->subsys_mask);
}

static u64 key_of(struct cgroup *cgrp)
{
	return kcg_cache_key(cgrp->root->hierarchy_id, cgroup_id(cgrp));
}

static void next_epoch(void)
{
	lockdep_assert_held(&kcg_store_lock);
	/* Pairs with the acquire in task.c: with the new epoch, the entries are seen expired. */
	smp_store_release(&kcg_epoch, kcg_epoch + 1);
	/* Pairs with track(): the epoch is out before the caller looks for threads. */
	smp_mb();
}

static struct cgroup *searched_part(struct cgroup *cgrp)
{
	return cgroup_ancestor(cgrp, min(cgrp->level, KCG_MAX_DEPTH));
}

/* Put the searched part of the path, as much as fits, in probe_path. */
static const char *path_from_names(struct cgroup *cgrp)
{
	static const char *names[KCG_MAX_DEPTH];
	unsigned int depth = 0, len = 0;

	lockdep_assert_held(&kcg_store_lock);
	for (cgrp = searched_part(cgrp); cgrp->level; cgrp = cgroup_parent(cgrp))
		names[depth++] = kcg_cgroup_name(cgrp);
	while (depth && len < PATH_MAX - 1) {
		const char *name = names[--depth];
		size_t n = strnlen(name, PATH_MAX - 2 - len);

		probe_path[len++] = '/';
		memcpy(probe_path + len, name, n);
		len += n;
	}
	probe_path[len] = '\0';
	return probe_path;
}

/* The cgroup that the first @len bytes of @cgrp's @path lead to. */
static struct cgroup *ancestor_at(struct cgroup *cgrp, const char *path, unsigned int len)
{
	int level = 0;

	while (len--)
		level += path[len] == '/';
	return cgroup_ancestor(cgrp, level);
}

static s64 classify(struct cgroup *cgrp, const char *path, bool *foreign)
{
	struct kcg_anchor anchor = { .hierarchy = hierarchy_index(cgrp), .path = path };
	unsigned int len = strlen(path);
	bool whole = cgrp->level <= KCG_MAX_DEPTH && len < PATH_MAX - 1;

	if (len == PATH_MAX - 1)
		len = strrchr(path, '/') - path;
	if (!kcg_node_classify(path, len, &anchor.identity))
		return whole ? 0 : -ENOSPC;
	/* What is out of sight might hold the container, or a pod that would come first. */
	if (!whole && (!anchor.identity.uid_len ||
		       (anchor.identity.len == len && !anchor.identity.container_id)))
		return -ENOSPC;

	anchor.cgrp = ancestor_at(cgrp, path, anchor.identity.len);
	anchor.creator = kcg_cgroup_owner(ancestor_at(cgrp, path, anchor.identity.pod_len));
	*foreign |= !uid_eq(anchor.creator, GLOBAL_ROOT_UID);
	return kcg_workload_bind(&anchor);
}

static s64 learn_locked(struct cgroup *cgrp, const char *path)
{
	bool foreign = !uid_eq(kcg_cgroup_owner(cgrp), GLOBAL_ROOT_UID);
	u64 key = key_of(cgrp);
	bool newly_refused;
	s64 answer;

	/*
	 * The flag is cleared before the rmdir probe takes the lock. So either
	 * nothing is made here, or that probe will find it and end it.
	 */
	if (!(READ_ONCE(cgrp->self.flags) & CSS_ONLINE))
		return -ESRCH;
	answer = classify(cgrp, path ?: path_from_names(cgrp), &foreign);
	newly_refused = answer == -ENOSPC && kcg_cache_last(key) != -ENOSPC;
	if (!kcg_cache_store(key, answer, foreign) || newly_refused)
		kcg_count(nr_overflows, 1);
	return answer;
}

static s64 learn(struct cgroup *cgrp, enum kcg_context context)
{
	unsigned long flags, epoch = smp_load_acquire(&kcg_epoch);
	const char *path = NULL;
	s64 answer = -EAGAIN;

	if (!is_v2(cgrp) && context == KCG_IN_FORK)
		return -EAGAIN;
	if (!is_v2(cgrp) && context == KCG_IN_SWEEP) {
		/* What it returns for a path that is too long differs; what it writes doesn't. */
		cgroup_path(searched_part(cgrp), sweep_path, sizeof(sweep_path));
		path = sweep_path;
	}
	raw_spin_lock_irqsave(&kcg_store_lock, flags);
	if (!path || epoch == kcg_epoch)
		answer = learn_locked(cgrp, path);
	raw_spin_unlock_irqrestore(&kcg_store_lock, flags);
	return answer;
}

static s64 resolve_cgroup(struct cgroup *cgrp, enum kcg_context context)
{
	s64 answer = kcg_cache_current(key_of(cgrp));

	/* Asking for a slot again takes the shared lock, so no probe does it for each thread. */
	if (likely(answer >= 0) || (answer == -ENOSPC && context != KCG_IN_SWEEP))
		return answer;
	return learn(cgrp, context);
}

/* Threads have moved to @cgrp. If it was refused a slot, there may be one now. */
void kcg_cgroup_entered(struct cgroup *cgrp)
{
	rcu_read_lock();
	if (kcg_cache_current(key_of(cgrp)) == -ENOSPC)
		learn(cgrp, KCG_IN_CGROUP_OP);
	rcu_read_unlock();
}

static unsigned long controllers_outside_v2(void)
{
	return ~READ_ONCE(cgrp_dfl_root.subsys_mask) & (BIT(CGROUP_SUBSYS_COUNT) - 1);
}

/*
 * Return: the answer for the threads of @cset; -ESRCH if one of its cgroups
 * has been removed, as happens under a thread that has exited or moved on.
 */
s64 kcg_resolve(struct css_set *cset, enum kcg_context context)
{
	unsigned long controllers = controllers_outside_v2();
	s64 best = resolve_cgroup(cset->dfl_cgrp, context);

	while (controllers) {
		struct cgroup_subsys_state *css = READ_ONCE(cset->subsys[__ffs(controllers)]);
		s64 answer;

		/* Others go on, so that the ids of every hierarchy get into the cache. */
		if (context == KCG_IN_FORK && kcg_answer_rank(best) == KCG_RANK_CONTAINER)
			break;
		controllers &= controllers - 1;
		/* A root css says nothing, and its cgroup changes when a hierarchy is mounted. */
		if (!css || !css->parent || is_v2(css->cgroup))
			continue;
		controllers &= ~css->cgroup->root->subsys_mask;
		answer = resolve_cgroup(css->cgroup, context);
		if (kcg_answer_rank(answer) > kcg_answer_rank(best))
			best = answer;
	}
	return best;
}

bool kcg_cgroup_removed(struct cgroup *cgrp)
{
	unsigned long flags;
	bool room;

	raw_spin_lock_irqsave(&kcg_store_lock, flags);
	kcg_cache_removed(key_of(cgrp));
	room = kcg_workload_unbind(cgrp, hierarchy_index(cgrp), kcg_cgroup_name(cgrp));
	if (kcg_node_any())
		kcg_node_set(path_from_names(cgrp), true);
	raw_spin_unlock_irqrestore(&kcg_store_lock, flags);
	return room;
}

/* The caller then tracks the threads below @cgrp again. */
bool kcg_cgroup_renamed(struct cgroup *cgrp)
{
	struct cgroup_subsys_state *css;
	unsigned long flags;
	bool room;

	raw_spin_lock_irqsave(&kcg_store_lock, flags);
	css_for_each_descendant_pre(css, &cgrp->self)
		kcg_cache_expire(key_of(css->cgroup));
	room = kcg_workload_unbind_below(cgrp, hierarchy_index(cgrp));
	next_epoch();
	raw_spin_unlock_irqrestore(&kcg_store_lock, flags);
	return room;
}

static bool has_perf_controller(const struct cgroup_root *root)
{
#ifdef CONFIG_CGROUP_PERF
	return root->subsys_mask & BIT(perf_event_cgrp_id);
#else
	return false;
#endif
}

/* A hierarchy has been mounted, has changed controllers, or is about to go. */
void kcg_hierarchy_changed(struct cgroup_root *root, bool exists)
{
	u32 *perf_hierarchy = &kcg_table.header->perf_hierarchy;
	unsigned long flags;

	raw_spin_lock_irqsave(&kcg_store_lock, flags);
	if (!exists)
		kcg_cache_removed(key_of(&root->cgrp));
	else if (kcg_hierarchy_is_followed(root))
		kcg_cache_store(key_of(&root->cgrp), 0, false);
	if (exists && has_perf_controller(root))
		WRITE_ONCE(*perf_hierarchy, root->hierarchy_id);
	else if (*perf_hierarchy == (u32)root->hierarchy_id)
		WRITE_ONCE(*perf_hierarchy, 0);
	raw_spin_unlock_irqrestore(&kcg_store_lock, flags);
}

/* The hierarchy that has controller @ssid, or v2 for CGROUP_SUBSYS_COUNT. Under RCU. */
static struct cgroup_root *root_of(unsigned int ssid)
{
	const struct cgroup_subsys_state *css = NULL;

	if (ssid < CGROUP_SUBSYS_COUNT)
		css = READ_ONCE(task_css_set(current)->subsys[ssid]);
	return css ? css->cgroup->root : &cgrp_dfl_root;
}

void kcg_resolve_roots(void)
{
	unsigned int ssid;

	for (ssid = 0; ssid <= CGROUP_SUBSYS_COUNT; ssid++)
		kcg_hierarchy_changed(root_of(ssid), true);
}

/* Return: 1 if threads need to be tracked again, 0 if not, or -ENOSPC. */
int kcg_set_cgroups_per_qos(const char *root, bool per_qos)
{
	int changed;

	raw_spin_lock_irq(&kcg_store_lock);
	changed = kcg_node_set(root, per_qos);
	if (changed > 0) {
		kcg_cache_expire_all();
		next_epoch();
	}
	raw_spin_unlock_irq(&kcg_store_lock);
	return changed;
}

static struct cgroup *find_cgroup(u32 hierarchy, u64 id)
{
	struct cgroup_subsys_state *css;
	unsigned int ssid;

	for (ssid = 0; ssid <= CGROUP_SUBSYS_COUNT; ssid++) {
		struct cgroup_root *root = root_of(ssid);

		if ((u32)root->hierarchy_id != hierarchy)
			continue;
		css_for_each_descendant_pre(css, &root->cgrp.self)
			if (css->flags & CSS_ONLINE && cgroup_id(css->cgroup) == id)
				return css->cgroup;
		break;
	}
	return NULL;
}

/* A search, since cgroup_get_from_id() knows neither v1 nor other cgroup namespaces. */
int kcg_cgroup_path_by_id(u32 hierarchy, u64 id, char *path, size_t size)
{
	struct cgroup *cgrp;
	int err = -ENOENT;

	rcu_read_lock();
	cgrp = find_cgroup(hierarchy, id);
	if (cgrp) {
		int len = cgrp->level > KCG_MAX_DEPTH ? -E2BIG : cgroup_path(cgrp, path, size);

		err = len < 0 || (size_t)len >= size ? -ENAMETOOLONG : 0;
	}
	rcu_read_unlock();
	return err;
}
