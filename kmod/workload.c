// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * A workload is made when a thread first enters its cgroup, and ends when that
 * cgroup is gone from every hierarchy where it was seen. Probes make them and
 * can't allocate, so all of them exist from load, in pools that don't borrow
 * from each other: whatever a user does to one leaves the node's pods alone.
 *
 * An undecided container gets a workload too, which is held back: its slot shows
 * -EAGAIN. Once it is decided, one store to that slot gives all its threads their
 * answer, even those that have ended.
 */
#include <linux/hashtable.h>
#include <linux/jhash.h>
#include <linux/nospec.h>
#include <linux/random.h>
#include <linux/vmalloc.h>

#include "workload.h"

struct pool {
	unsigned int max_live;
	unsigned int min_ended;
	unsigned int path_size;
	unsigned int nr_live;
	bool refused; /* it has been too full for a cgroup since a workload last ended */
	/* The unused, then the ended from the oldest on. */
	struct list_head free;
};

enum {
	POOL_NODE,
	POOL_LONG,
	POOL_FOREIGN
};

static struct pool pools[] = {
	[POOL_NODE] = { KCG_NODE_LIVE, KCG_NODE_ENDED, KCG_NODE_PATH },
	[POOL_LONG] = { KCG_LONG_LIVE, KCG_LONG_ENDED, PATH_MAX },
	[POOL_FOREIGN] = { KCG_FOREIGN_LIVE, KCG_FOREIGN_ENDED, KCG_FOREIGN_PATH },
};

#define NR_WORKLOADS                                                                          \
	(KCG_NODE_LIVE + KCG_NODE_ENDED + KCG_LONG_LIVE + KCG_LONG_ENDED + KCG_FOREIGN_LIVE + \
	 KCG_FOREIGN_ENDED)
static_assert(KCG_SLOT_FIRST_WORKLOAD + NR_WORKLOADS <= KCG_NR_SLOTS);

static struct kcg_workload *workloads __read_mostly;
/* Each workload has its pool's path_size bytes of this. */
static char *paths __read_mostly;

/* Live workloads by the last segment of their path, which all hierarchies agree on. */
static DEFINE_HASHTABLE(live, 12);
static u32 hash_seed;

/* Return: the workload in the slot of @id, whichever id it has by now; NULL for no such slot. */
static struct kcg_workload *workload_in_slot(s64 id)
{
	unsigned int index = (id & KCGMAP_SLOT_MASK) - KCG_SLOT_FIRST_WORKLOAD;

	if (id <= 0 || index >= NR_WORKLOADS)
		return NULL;
	return &workloads[array_index_nospec(index, NR_WORKLOADS)];
}

static unsigned int slot_of(const struct kcg_workload *w)
{
	return KCG_SLOT_FIRST_WORKLOAD + (w - workloads);
}

/* Return: 0 if @w has never been used. */
static s64 id_of(const struct kcg_workload *w)
{
	lockdep_assert_held(&kcg_store_lock);
	return w->held ? kcg_held_id(slot_of(w)) : kcg_table.slots[slot_of(w)];
}

/* Return: NULL if @id has been recycled or was never a workload's. */
const struct kcg_workload *kcg_workload_find(s64 id)
{
	/* Pairs with kcg_slot_publish(). */
	if (smp_load_acquire(&kcg_table.slots[id & KCGMAP_SLOT_MASK]) != id)
		return NULL;
	return workload_in_slot(id);
}

const char *kcg_workload_path(const struct kcg_workload *w)
{
	return paths + w->path_offset;
}

enum kcg_rank kcg_answer_rank(s64 answer)
{
	const struct kcg_workload *w;

	if (answer <= 0)
		return answer ? KCG_RANK_UNKNOWN : KCG_RANK_NO_POD;
	w = workload_in_slot(answer);
	return WARN_ON_ONCE(!w) ? KCG_RANK_UNKNOWN : READ_ONCE(w->rank);
}

static u32 hash_last_segment(const char *path, unsigned int len)
{
	unsigned int start = len;

	while (start && path[start - 1] != '/')
		start--;
	return jhash(path + start, len - start, hash_seed);
}

/* Is @w, so far seen in other hierarchies only, what @anchor stands for? */
static bool is_same_workload(const struct kcg_workload *w, const struct kcg_anchor *anchor)
{
	unsigned int len = anchor->identity.len, common = min(len, w->identity.len);
	const char *end = kcg_workload_path(w) + w->identity.len;

	if (w->anchors[anchor->hierarchy] || !uid_eq(w->creator, anchor->creator) ||
	    memcmp(end - common, anchor->path + len - common, common))
		return false;
	/* A runtime may put one container under a prefix in some hierarchies only. */
	return len == w->identity.len ||
	       (w->rank == KCG_RANK_CONTAINER && anchor->identity.uid_len);
}

static void replace_names(struct kcg_workload *w, struct kcg_name_set *names)
{
	struct kcg_name_set *old = rcu_dereference_protected(w->names,
							     lockdep_is_held(&kcg_store_lock));

	rcu_assign_pointer(w->names, names);
	kcg_count(memory, -kcg_name_set_put(old));
}

/* Return: the pool's next workload, which may still be an ended one, or NULL if it is full. */
static struct kcg_workload *take_from_pool(struct pool *pool, bool unused_only)
{
	struct kcg_workload *w;

	if (pool->nr_live == pool->max_live) {
		pool->refused = true;
		return NULL;
	}
	w = list_first_entry(&pool->free, struct kcg_workload, free);
	if (unused_only && id_of(w))
		return NULL;
	list_del(&w->free);
	pool->nr_live++;
	if (id_of(w) && !w->held) {
		kcg_count(nr_ended, -1);
		kcg_count(nr_recycled, 1);
	}
	return w;
}

static void show_workload(struct kcg_workload *w, s64 id)
{
	WRITE_ONCE(w->held, false);
	WRITE_ONCE(w->rank, kcg_workload_rank(&w->identity, w->pool == POOL_FOREIGN));
	if (w->ended_ns)
		kcg_count(nr_ended, 1);
	else
		kcg_count(nr_live, 1);
	kcg_slot_publish(id);
}

static void hold_workload(struct kcg_workload *w)
{
	WRITE_ONCE(w->held, true);
	WRITE_ONCE(w->rank, w->pool == POOL_FOREIGN ? KCG_RANK_FOREIGN_POD : KCG_RANK_UNDECIDED);
	kcg_slot_hold(slot_of(w), -EAGAIN);
}

static struct kcg_workload *create_workload(const struct kcg_anchor *anchor)
{
	const struct kcg_identity *identity = &anchor->identity;
	struct pool *pool = &pools[POOL_FOREIGN];
	struct kcg_workload *w;
	char *path;
	s64 id;

	if (uid_eq(anchor->creator, GLOBAL_ROOT_UID))
		pool = &pools[identity->len <= KCG_NODE_PATH ? POOL_NODE : POOL_LONG];
	w = identity->len <= pool->path_size ? take_from_pool(pool, anchor->undecided) : NULL;
	if (!w)
		return NULL;

	id = anchor->undecided ? kcg_held_id(slot_of(w)) : kcg_slot_vacate(slot_of(w));
	replace_names(w, NULL);
	w->created_ns = ktime_get_ns();
	WRITE_ONCE(w->ended_ns, 0);
	w->identity = *identity;
	w->creator = anchor->creator;
	path = memcpy(paths + w->path_offset, anchor->path, identity->len);
	w->ready = kcg_format_prepare(path + identity->len, pool->path_size - identity->len,
				      anchor->path, identity, id);
	if (anchor->undecided)
		hold_workload(w);
	else
		show_workload(w, id);
	return w;
}

/* Return: the id of the workload at @anchor, made if need be, or -ENOSPC or -ENODEV. */
s64 kcg_workload_bind(const struct kcg_anchor *anchor)
{
	u32 hash = hash_last_segment(anchor->path, anchor->identity.len);
	struct kcg_workload *w, *found = NULL;

	lockdep_assert_held(&kcg_store_lock);
	if (kcg_table_is_frozen())
		return -ENODEV;
	hash_for_each_possible(live, w, by_name, hash) {
		if (w->anchors[anchor->hierarchy] == anchor->cgroup)
			return id_of(w);
		if (is_same_workload(w, anchor) &&
		    (!found || w->identity.len == anchor->identity.len))
			found = w;
	}
	if (!found) {
		found = create_workload(anchor);
		if (!found)
			return -ENOSPC;
		hash_add(live, &found->by_name, hash);
	}
	found->anchors[anchor->hierarchy] = anchor->cgroup;
	return id_of(found);
}

static struct kcg_workload *find_by_anchor(u32 cgroup, unsigned int hierarchy, const char *name)
{
	struct kcg_workload *w;

	if (name) {
		hash_for_each_possible(live, w, by_name, hash_last_segment(name, strlen(name)))
			if (w->anchors[hierarchy] == cgroup)
				return w;
		return NULL;
	}
	for (w = workloads; w < workloads + NR_WORKLOADS; w++)
		if (w->anchors[hierarchy] == cgroup)
			return w;
	return NULL;
}

/*
 * @cgroup has been removed, or has another path now. If it was a workload's last
 * anchor, that workload ends. @name is what the cgroup was called when it was
 * bound. If a rename has lost that it is NULL, and all workloads are searched.
 *
 * Return: whether a pool that had refused a cgroup has room again.
 */
bool kcg_workload_unbind(u32 cgroup, unsigned int hierarchy, const char *name)
{
	struct kcg_workload *w;
	struct pool *pool;
	bool refused;

	lockdep_assert_held(&kcg_store_lock);
	if (kcg_table_is_frozen() || WARN_ON_ONCE(!cgroup))
		return false;
	w = find_by_anchor(cgroup, hierarchy, name);
	if (!w)
		return false;
	w->anchors[hierarchy] = 0;
	if (memchr_inv(w->anchors, 0, sizeof(w->anchors)))
		return false;

	pool = &pools[w->pool];
	refused = pool->refused;
	WRITE_ONCE(w->ended_ns, ktime_get_ns());
	hash_del(&w->by_name);
	list_add_tail(&w->free, &pool->free);
	pool->nr_live--;
	pool->refused = false;
	if (!w->held) {
		kcg_count(nr_live, -1);
		kcg_count(nr_ended, 1);
		kcg_table_changed(id_of(w));
	}
	return refused;
}

static void decide_workload(struct kcg_workload *w, const struct kcg_nodes *nodes)
{
	struct kcg_identity identity;
	enum kcg_finding finding;

	lockdep_assert_held(&kcg_store_lock);
	finding = kcg_nodes_judge(nodes, kcg_workload_path(w), w->identity.len, true, &identity);
	/* If it lies inside another workload, its threads are that one's, and a sweep moves them. */
	if (finding == KCG_FOUND_WORKLOAD && identity.len == w->identity.len)
		show_workload(w, id_of(w));
	else
		kcg_slot_hold(slot_of(w), finding == KCG_FOUND_NO_POD ? 0 : -EAGAIN);
}

/* Give the workloads that are held the answers that follow from @nodes. It may sleep. */
void kcg_workload_decide_all(const struct kcg_nodes *nodes)
{
	struct kcg_workload *w;

	for (w = workloads; w < workloads + NR_WORKLOADS; w++) {
		/* One that is held after this was judged by the same @nodes. */
		if (!READ_ONCE(w->held))
			continue;
		raw_spin_lock_irq(&kcg_store_lock);
		if (w->held && !kcg_table_is_frozen())
			decide_workload(w, nodes);
		raw_spin_unlock_irq(&kcg_store_lock);
		cond_resched();
	}
}

/* Takes over the caller's reference to @names. Return: 0, -ESTALE or -ENODEV. */
int kcg_workload_set_names(s64 id, struct kcg_name_set *names)
{
	int err = 0;

	raw_spin_lock_irq(&kcg_store_lock);
	kcg_count(memory, kcg_name_set_memory(names));
	if (kcg_table_is_frozen())
		err = -ENODEV;
	else if (!kcg_workload_find(id))
		err = -ESTALE;
	if (err) {
		kcg_count(memory, -kcg_name_set_put(names));
	} else {
		replace_names(workload_in_slot(id), names);
		kcg_table_changed(id);
	}
	raw_spin_unlock_irq(&kcg_store_lock);
	return err;
}

/* Deal the workloads out to the pools. Return: how many bytes their paths take. */
static size_t fill_pools(void)
{
	struct kcg_workload *w = workloads;
	size_t offset = 0;
	unsigned int i, n;

	for (i = 0; i < ARRAY_SIZE(pools); i++) {
		struct pool *pool = &pools[i];

		pool->nr_live = 0;
		pool->refused = false;
		INIT_LIST_HEAD(&pool->free);
		for (n = 0; n < pool->max_live + pool->min_ended; n++, w++) {
			w->pool = i;
			w->path_offset = offset;
			offset += pool->path_size;
			list_add_tail(&w->free, &pool->free);
		}
	}
	return offset;
}

int kcg_workload_init(void)
{
	hash_init(live);
	hash_seed = get_random_u32();
	workloads = kcg_table_alloc(NR_WORKLOADS * sizeof(*workloads));
	if (!workloads)
		return -ENOMEM;
	paths = kcg_table_alloc(fill_pools());
	if (!paths) {
		vfree(workloads);
		return -ENOMEM;
	}
	return 0;
}

void kcg_workload_exit(void)
{
	unsigned int i;

	for (i = 0; i < NR_WORKLOADS; i++)
		kcg_name_set_put(rcu_dereference_protected(workloads[i].names, true));
	/* The function that frees names is about to go with the module. */
	rcu_barrier();
	vfree(paths);
	vfree(workloads);
}
