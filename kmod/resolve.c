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
#include <linux/uaccess.h>

#include "cache.h"
#include "compat.h"
#include "owner.h"
#include "resolve.h"
#include "workload.h"

unsigned long kcg_epoch __read_mostly;
bool kcg_answers_outdated __read_mostly;
DEFINE_MUTEX(kcg_sweep_lock);

/* These are under kcg_store_lock. */
static struct kcg_nodes nodes;
static bool any_undecided, any_stray;

static char probe_path[PATH_MAX]; /* under kcg_store_lock */
static char sweep_path[PATH_MAX]; /* under kcg_sweep_lock */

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

/*
 * A cgroup's id is its directory's inode number, except on RHEL before 8.9. There
 * the id that perf and BPF report has a generation above it, so a cgroup has two keys.
 */
static u64 inode_key_of(struct cgroup *cgrp)
{
	return kcg_cache_key(cgrp->root->hierarchy_id, cgroup_ino(cgrp));
}

static bool cache_answer(struct cgroup *cgrp, s64 answer, bool foreign)
{
	if (inode_key_of(cgrp) != key_of(cgrp))
		kcg_cache_store(inode_key_of(cgrp), answer, foreign);
	return kcg_cache_store(key_of(cgrp), answer, foreign);
}

static void cache_removal(struct cgroup *cgrp)
{
	if (inode_key_of(cgrp) != key_of(cgrp))
		kcg_cache_removed(inode_key_of(cgrp));
	kcg_cache_removed(key_of(cgrp));
}

static void next_epoch(void)
{
	lockdep_assert_held(&kcg_store_lock);
	/* Pairs with the acquire in task.c: with the new epoch, the entries are seen expired. */
	smp_store_release(&kcg_epoch, kcg_epoch + 1);
	/* Pairs with track_thread(): the epoch is out before the caller looks for threads. */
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

/* The cgroup table remembers which cgroups a daemon has called strays. */
static bool is_in_stray(struct cgroup *cgrp)
{
	for (cgrp = searched_part(cgrp); any_stray && cgrp->level; cgrp = cgroup_parent(cgrp))
		if (kcg_cache_last(key_of(cgrp)) == -ENODATA)
			return true;
	return false;
}

static s64 classify_cgroup(struct cgroup *cgrp, const char *path, bool *foreign)
{
	struct kcg_anchor anchor = { .hierarchy = hierarchy_index(cgrp), .path = path };
	unsigned int len = strlen(path);
	bool whole = cgrp->level <= KCG_MAX_DEPTH && len < PATH_MAX - 1;
	enum kcg_finding finding;

	if (len == PATH_MAX - 1)
		len = strrchr(path, '/') - path;
	finding = kcg_nodes_judge(&nodes, path, len, whole, &anchor.identity);
	if (finding == KCG_FOUND_NO_POD && is_in_stray(cgrp))
		return -ENODATA;
	if (finding != KCG_FOUND_WORKLOAD && finding != KCG_FOUND_UNDECIDED)
		return kcg_finding_answer(finding);

	anchor.undecided = finding == KCG_FOUND_UNDECIDED;
	anchor.cgroup = kcg_anchor_id(ancestor_at(cgrp, path, anchor.identity.len));
	anchor.creator = kcg_kernfs_owner(ancestor_at(cgrp, path, anchor.identity.pod_len)->kn);
	any_undecided |= anchor.undecided;
	if (!uid_eq(anchor.creator, GLOBAL_ROOT_UID))
		*foreign = true;
	else if (kcg_nodes_observe(&nodes, path, &anchor.identity) && any_undecided)
		WRITE_ONCE(kcg_answers_outdated, true);
	return kcg_workload_bind(&anchor);
}

static s64 learn_cgroup_locked(struct cgroup *cgrp, const char *path)
{
	bool foreign = !uid_eq(kcg_kernfs_owner(cgrp->kn), GLOBAL_ROOT_UID);
	bool newly_refused;
	s64 answer;

	/*
	 * The flag is cleared before the rmdir probe takes the lock. So either
	 * nothing is made here, or that probe will find it and end it.
	 */
	if (!(READ_ONCE(cgrp->self.flags) & CSS_ONLINE))
		return KCG_CGROUP_GONE;
	answer = classify_cgroup(cgrp, path ?: path_from_names(cgrp), &foreign);
	newly_refused = answer == -ENOSPC && kcg_cache_last(key_of(cgrp)) != -ENOSPC;
	if (!cache_answer(cgrp, answer, foreign) || newly_refused)
		kcg_count(nr_overflows, 1);
	return answer;
}

static s64 learn_cgroup(struct cgroup *cgrp, enum kcg_context context)
{
	unsigned long flags, epoch = smp_load_acquire(&kcg_epoch);
	const char *path = NULL;
	s64 answer = -EAGAIN;

	if (!is_v2(cgrp) && context == KCG_IN_FORK)
		return -EAGAIN;
	if (!is_v2(cgrp) && context == KCG_IN_SWEEP) {
		lockdep_assert_held(&kcg_sweep_lock);
		/* Kernels return different things for a path that is too long, but all cut it. */
		cgroup_path(searched_part(cgrp), sweep_path, sizeof(sweep_path));
		path = sweep_path;
	}
	raw_spin_lock_irqsave(&kcg_store_lock, flags);
	/* If the epoch has moved, a rename may have come after cgroup_path(). */
	if (!path || epoch == kcg_epoch)
		answer = learn_cgroup_locked(cgrp, path);
	raw_spin_unlock_irqrestore(&kcg_store_lock, flags);
	return answer;
}

static s64 resolve_cgroup(struct cgroup *cgrp, enum kcg_context context)
{
	s64 answer = kcg_cache_current(key_of(cgrp));

	/* Asking for a slot again takes kcg_store_lock, too dear for every fork of a full pool. */
	if (likely(answer >= 0) || answer == -ENODATA ||
	    (answer == -ENOSPC && context != KCG_IN_SWEEP))
		return answer;
	return learn_cgroup(cgrp, context);
}

/* Threads have moved to @cgrp. If it was refused a slot, there may be one now. */
void kcg_cgroup_entered(struct cgroup *cgrp)
{
	rcu_read_lock();
	if (kcg_cache_current(key_of(cgrp)) == -ENOSPC)
		learn_cgroup(cgrp, KCG_IN_CGROUP_OP);
	rcu_read_unlock();
}

static unsigned long controllers_outside_v2(void)
{
	return ~READ_ONCE(cgrp_dfl_root.subsys_mask) & (BIT(CGROUP_SUBSYS_COUNT) - 1);
}

/*
 * Return: the answer for the threads of @cset; KCG_CGROUP_GONE if one of its
 * cgroups has been removed, as happens under a thread that has exited or moved on.
 */
s64 kcg_resolve(struct css_set *cset, enum kcg_context context)
{
	unsigned long controllers = controllers_outside_v2();
	s64 best;

	RCU_LOCKDEP_WARN(!rcu_read_lock_held(), "a css_set is used outside RCU");
	best = resolve_cgroup(cset->dfl_cgrp, context);
	while (controllers) {
		struct cgroup_subsys_state *css = READ_ONCE(cset->subsys[__ffs(controllers)]);
		s64 answer;

		/*
		 * No answer outranks a container, so a fork can stop here. Moves
		 * and sweeps visit the other hierarchies too, so that their
		 * cgroups get into the cache and can be looked up by id.
		 */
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
	cache_removal(cgrp);
	room = kcg_workload_unbind(kcg_anchor_id(cgrp), hierarchy_index(cgrp),
				   kcg_cgroup_name(cgrp));
	if (nodes.nr_nested)
		kcg_nodes_forget(&nodes, path_from_names(cgrp));
	raw_spin_unlock_irqrestore(&kcg_store_lock, flags);
	return room;
}

/* Nothing is at the old paths of @cgrp's subtree. The caller then tracks its threads again. */
bool kcg_cgroup_renamed(struct cgroup *cgrp)
{
	unsigned int hierarchy = hierarchy_index(cgrp);
	struct cgroup_subsys_state *css;
	unsigned long flags;
	bool room = false;

	raw_spin_lock_irqsave(&kcg_store_lock, flags);
	css_for_each_descendant_pre(css, &cgrp->self) {
		struct cgroup *moved = css->cgroup;

		kcg_cache_expire(key_of(moved));
		room |= kcg_workload_unbind(kcg_anchor_id(moved), hierarchy,
					    moved == cgrp ? NULL : kcg_cgroup_name(moved));
	}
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
		cache_removal(&root->cgrp);
	else if (kcg_hierarchy_is_followed(root))
		cache_answer(&root->cgrp, 0, false);
	if (exists && has_perf_controller(root))
		WRITE_ONCE(*perf_hierarchy, root->hierarchy_id);
	else if (*perf_hierarchy == (u32)root->hierarchy_id)
		WRITE_ONCE(*perf_hierarchy, 0);
	raw_spin_unlock_irqrestore(&kcg_store_lock, flags);
}

/*
 * Return: the hierarchy that has controller @ssid, valid until the caller leaves
 * RCU. It is v2 for CGROUP_SUBSYS_COUNT, and for a controller on its way there.
 *
 * When a v1 hierarchy goes, the kernel kills its root's refcount, waits for a
 * grace period, points the controller's root css back at v2, and frees the root.
 * Before Linux 6.8 no second grace period comes before that last step, so RCU
 * protects only a root whose refcount is still alive. To learn whether it is,
 * the refcount is read in a way that is harmless if the root has been freed, and
 * believed only if the css still points there afterwards.
 */
static struct cgroup_root *root_of(unsigned int ssid)
{
	const struct cgroup_subsys_state *css = NULL;
	struct percpu_ref refcnt;
	struct cgroup *cgrp;

	if (ssid < CGROUP_SUBSYS_COUNT)
		css = READ_ONCE(task_css_set(current)->subsys[ssid]);
	if (!css)
		return &cgrp_dfl_root;
	/* Any other css holds its cgroup, and through that the root. */
	if (css->parent)
		return css->cgroup->root;

	cgrp = READ_ONCE(css->cgroup);
	if (copy_from_kernel_nofault(&refcnt, &cgrp->self.refcnt, sizeof(refcnt)))
		return &cgrp_dfl_root;
	/* The copy must be complete before the css is read again. */
	smp_rmb();
	if (READ_ONCE(css->cgroup) != cgrp || percpu_ref_is_dying(&refcnt))
		return &cgrp_dfl_root;
	return cgrp->root;
}

/* Record the hierarchies that were mounted before the probes were attached. */
void kcg_resolve_roots(void)
{
	unsigned int ssid;

	rcu_read_lock();
	for (ssid = 0; ssid <= CGROUP_SUBSYS_COUNT; ssid++)
		kcg_hierarchy_changed(root_of(ssid), true);
	rcu_read_unlock();
}

/* Return: 1 if a sweep is due, 0 if not, or -ENOSPC. */
int kcg_set_layout(const char *root, enum kcg_layout layout)
{
	int effect;
	bool due;

	raw_spin_lock_irq(&kcg_store_lock);
	effect = kcg_nodes_tell(&nodes, root, layout);
	if (effect == KCG_EFFECT_REVERSED || (effect == KCG_EFFECT_DECIDED && any_undecided))
		WRITE_ONCE(kcg_answers_outdated, true);
	due = kcg_answers_outdated;
	raw_spin_unlock_irq(&kcg_store_lock);
	return effect < 0 ? effect : due;
}

/* If answers are outdated, decide what was held, and have every cgroup classified again. */
void kcg_expire_answers(void)
{
	bool outdated;

	lockdep_assert_held(&kcg_sweep_lock);
	raw_spin_lock_irq(&kcg_store_lock);
	outdated = kcg_answers_outdated;
	WRITE_ONCE(kcg_answers_outdated, false);
	raw_spin_unlock_irq(&kcg_store_lock);
	if (!outdated)
		return;

	kcg_workload_decide_all(&nodes);
	kcg_cache_expire_all();
	raw_spin_lock_irq(&kcg_store_lock);
	next_epoch();
	raw_spin_unlock_irq(&kcg_store_lock);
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
			if (css->flags & CSS_ONLINE &&
			    (cgroup_id(css->cgroup) == id || cgroup_ino(css->cgroup) == id))
				return css->cgroup;
		break;
	}
	return NULL;
}

static int mark_stray(struct cgroup *cgrp)
{
	s64 answer = kcg_cache_last(key_of(cgrp));

	lockdep_assert_held(&kcg_store_lock);
	if (!cgrp->level || answer > 0)
		return -EINVAL;
	/* One that is undecided isn't known either, and may yet be a workload. */
	if (answer == -ENODATA || answer == -EAGAIN)
		return 0;
	if (!cache_answer(cgrp, -ENODATA, false))
		return -ENOSPC;
	any_stray = true;
	WRITE_ONCE(kcg_answers_outdated, true);
	return 1;
}

/* Return: 1 if a sweep is due, 0 if not, -ENOENT, -ENOSPC, or -EINVAL if it can't be a stray. */
int kcg_set_stray(u32 hierarchy, u64 id)
{
	struct cgroup *cgrp;
	int result = -ENOENT;

	rcu_read_lock();
	cgrp = find_cgroup(hierarchy, id);
	raw_spin_lock_irq(&kcg_store_lock);
	if (cgrp && READ_ONCE(cgrp->self.flags) & CSS_ONLINE)
		result = mark_stray(cgrp);
	raw_spin_unlock_irq(&kcg_store_lock);
	rcu_read_unlock();
	return result;
}

/* A search, since cgroup_get_from_id() knows neither v1 nor other cgroup namespaces. */
int kcg_cgroup_path_by_id(u32 hierarchy, u64 id, char *path)
{
	struct cgroup *cgrp;
	int err = -ENOENT;

	rcu_read_lock();
	cgrp = find_cgroup(hierarchy, id);
	if (cgrp) {
		int len = -E2BIG;

		/* Its cost is quadratic in the depth, and it has interrupts off. */
		if (cgrp->level <= KCG_MAX_DEPTH)
			len = cgroup_path(cgrp, path, KCG_PATH_BUFFER_SIZE);
		err = len < 0 || len >= PATH_MAX ? -ENAMETOOLONG : 0;
	}
	rcu_read_unlock();
	return err;
}
