// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * One answer for a sample, from its thread and its cgroup.
 *
 * The thread's answer covers all hierarchies, but is lost when the thread moves
 * or its id is used again. The cgroup's answer lasts, but a runtime may leave the
 * sample's hierarchy unused, and then every pod's samples seem to be in no pod.
 * So each back end remembers, for each hierarchy, whether pods show in it.
 *
 * While that is in doubt, every sample's cgroup is looked up, to learn from it.
 * Once a hierarchy is settled, a thread that has an answer costs no more than in
 * kcgmap_lookup_at().
 */
#include "lib/shortcut.h"
#include "shared/view.h"

#define SIGHT_BITS 2
/* While its hierarchy isn't settled, a batch is taken in parts of this many samples. */
#define UNSETTLED_PART 256

/* An entry holds its hierarchy too, since two may share it. */
static uint32_t *sight_entry(struct kcg_backend *b, int hierarchy, uint32_t *tag)
{
	uint32_t number = (uint32_t)hierarchy + 1;

	*tag = number << SIGHT_BITS;
	return &b->sights[number % KCG_NR_SIGHTS];
}

static enum kcg_sight get_sight(struct kcg_backend *b, int hierarchy)
{
	uint32_t tag, entry = __atomic_load_n(sight_entry(b, hierarchy, &tag), __ATOMIC_RELAXED);

	return (entry ^ tag) >> SIGHT_BITS ? KCG_SIGHT_UNKNOWN : entry ^ tag;
}

/* Threads that race here may undo each other's news, which the next sample brings again. */
static void set_sight(struct kcg_backend *b, int hierarchy, enum kcg_sight sight)
{
	enum kcg_sight known = get_sight(b, hierarchy);
	uint32_t tag, *entry = sight_entry(b, hierarchy, &tag);

	if (known != sight && known != KCG_SIGHT_CERTAIN)
		__atomic_store_n(entry, tag | sight, __ATOMIC_RELAXED);
}

static inline bool is_settled(const struct kcg_table *t, int hierarchy)
{
	return likely(hierarchy == __atomic_load_n(&t->settled, __ATOMIC_RELAXED));
}

/* Only one hierarchy is settled at a time. Samples of any other take the slow path. */
static void settle(struct kcg_backend *b, int hierarchy)
{
	__atomic_store_n(&b->table.settled, hierarchy, __ATOMIC_RELAXED);
}

/* Does a cgroup of @hierarchy that is in no pod mean that its threads are in none? */
static bool can_rule_out(struct kcgmap *map, struct kcg_backend *b, int hierarchy)
{
	int64_t sight = get_sight(b, hierarchy);

	if (sight == KCG_SIGHT_UNKNOWN) {
		const struct kcg_question q = { .about = KCG_ABOUT_SIGHT, .hierarchy = hierarchy };

		sight = kcg_ask(map, &q, false);
		if (sight > 0)
			set_sight(b, hierarchy, sight);
	}
	return sight >= 0 && sight != KCG_SIGHT_BLIND;
}

static int64_t by_cgroup(struct kcgmap *map, struct kcg_backend *b, int hierarchy, uint64_t id,
			 uint64_t ns)
{
	int64_t answer = kcgmap_lookup_cgroup(map, hierarchy, id);

	if (answer > 0 && get_sight(b, hierarchy) != KCG_SIGHT_CERTAIN) {
		set_sight(b, hierarchy, KCG_SIGHT_CERTAIN);
		settle(b, hierarchy);
	}
	if (answer >= 0 && ns < (uint64_t)kcg_load(b->table.cgroups_since_ns))
		return -ESTALE;
	return answer;
}

/* A thread that is known but couldn't be placed may be in a pod by another hierarchy. */
static bool is_unplaced(int64_t thread)
{
	return thread == -EAGAIN || thread == -ENOSPC || thread == -ENODATA;
}

/* With a table of threads and a time, the thread's answer is exact if there is one. */
static int64_t thread_first(struct kcgmap *map, struct kcg_backend *b, pid_t tid, int hierarchy,
			    uint64_t id, uint64_t ns)
{
	int64_t thread = kcgmap_lookup_at(map, tid, ns), cgroup;

	if (!thread || (thread > 0 && get_sight(b, hierarchy) == KCG_SIGHT_CERTAIN))
		return thread;
	cgroup = by_cgroup(map, b, hierarchy, id, ns);
	if (thread > 0) {
		if (!cgroup)
			set_sight(b, hierarchy, KCG_SIGHT_BLIND);
		/*
		 * The table knows that pods don't show there, and will know when they do.
		 * It can't know whether perf tells the cgroups of v2 apart: see cgroup_first().
		 */
		if (cgroup == -EOPNOTSUPP && (hierarchy != KCGMAP_HIERARCHY_PERF ||
					      kcg_table_hierarchy(&b->table, hierarchy)))
			settle(b, hierarchy);
		return thread;
	}
	if (cgroup == -EOPNOTSUPP ||
	    (!cgroup && (is_unplaced(thread) || !can_rule_out(map, b, hierarchy))))
		return thread == -EINVAL ? -EOPNOTSUPP : thread;
	return cgroup;
}

/* Otherwise the thread costs a system call, or may have moved or be another by now. */
static int64_t cgroup_first(struct kcgmap *map, struct kcg_backend *b, pid_t tid, int hierarchy,
			    uint64_t id, uint64_t ns)
{
	int64_t cgroup = by_cgroup(map, b, hierarchy, id, ns), thread;
	bool rules_out = !cgroup && can_rule_out(map, b, hierarchy);
	/* While cgroup v2 has no controller enabled, perf puts every sample in the root. */
	bool doubtful = hierarchy == KCGMAP_HIERARCHY_PERF && id == KCG_ROOT_CGROUP_ID &&
			ns != KCG_LATEST && get_sight(b, hierarchy) == KCG_SIGHT_LIKELY;

	if (cgroup > 0 || (rules_out && !doubtful))
		return cgroup;
	thread = tid > 0 ? kcgmap_lookup_at(map, tid, ns) : -EOPNOTSUPP;
	if (rules_out)
		return thread > 0 ? thread : 0;
	return thread >= 0 || !cgroup || cgroup == -EOPNOTSUPP ? thread : cgroup;
}

static __attribute__((noinline)) int64_t place_slowly(struct kcgmap *map, pid_t tid, int hierarchy,
						      uint64_t id, uint64_t ns)
{
	struct kcg_backend *b = kcg_backend_of(map);

	if (!id)
		return kcgmap_lookup_at(map, tid, ns);
	if (hierarchy < KCGMAP_HIERARCHY_PERF || !kcg_is_valid_time(ns))
		return -EINVAL;
	if (tid > 0 && b->table.nr_words && ns != KCG_LATEST)
		return thread_first(map, b, tid, hierarchy, id, ns);
	return cgroup_first(map, b, tid, hierarchy, id, ns);
}

/* Does the sample lack a thread, or has that moved or lost its id since? */
static inline bool has_lost_thread(const struct kcg_table *t, pid_t tid, uint64_t ns)
{
	if (!tid)
		return true;
	return (uint32_t)tid < t->nr_words &&
	       (uint64_t)kcg_load(&t->words[tid]) >> KCGMAP_SLOT_BITS > ns >> KCGMAP_TICK_SHIFT;
}

/* The rarer short cuts. They are out of line, so that the usual one needs no stack. */
static __attribute__((noinline)) int64_t place_otherwise(struct kcgmap *map, pid_t tid,
							 int hierarchy, uint64_t id, uint64_t ns)
{
	const struct kcg_table *t = table_of(map);
	int64_t answer;

	if (!is_settled(t, hierarchy)) {
		/* A thread in no pod says nothing of where pods show. A node may have only those. */
		if (had_plain_thread(t, tid, ns, &answer) && !answer &&
		    hierarchy >= KCGMAP_HIERARCHY_PERF)
			return 0;
	} else if (kcg_is_valid_time(ns) && has_lost_thread(t, tid, ns) &&
		   has_plain_cgroup(t, hierarchy, id, &answer) &&
		   likely(ns >= (uint64_t)kcg_load(t->cgroups_since_ns))) {
		return answer;
	}
	return place_slowly(map, tid, hierarchy, id, ns);
}

KCG_EXPORT int64_t kcgmap_lookup_sample(struct kcgmap *map, pid_t tid, int hierarchy,
					uint64_t cgroup_id, uint64_t monotonic_ns)
{
	const struct kcg_table *t = table_of(map);
	int64_t wide_tid = tid, answer;

	/* gcc would keep both widths of the id, and then needs the stack for lack of registers. */
	__asm__("" : "+r"(wide_tid));
	if ((is_settled(t, hierarchy) || !cgroup_id) &&
	    had_plain_thread(t, wide_tid, monotonic_ns, &answer))
		return answer;
	return place_otherwise(map, wide_tid, hierarchy, cgroup_id, monotonic_ns);
}

static inline pid_t tid_of(const void *batch, size_t i)
{
	return ((const struct kcgmap_sample *)batch)[i].tid;
}

static inline bool has_thread(const struct kcg_table *t, const void *batch, size_t i,
			      int64_t *answer)
{
	const struct kcgmap_sample *sample = (const struct kcgmap_sample *)batch + i;

	return had_plain_thread(t, sample->tid, sample->monotonic_ns, answer);
}

static inline bool has_only_thread(const struct kcg_table *t, const void *batch, size_t i,
				   int64_t *answer)
{
	return likely(!((const struct kcgmap_sample *)batch)[i].cgroup_id) &&
	       has_thread(t, batch, i, answer);
}

/* The first pass takes only samples that teach nothing, so it is right to take them out of turn. */
static void place_all(struct kcgmap *map, int hierarchy, const struct kcgmap_sample *samples,
		      int64_t *answers, size_t count)
{
	const struct batch_reader settled = { tid_of, has_thread },
				  unsettled = { tid_of, has_only_thread };
	const struct kcg_table *t = table_of(map);

	if (is_settled(t, hierarchy) ? store_plain_threads(t, settled, samples, answers, count) :
				       store_plain_threads(t, unsettled, samples, answers, count))
		return;
	for (size_t i = 0; i < count; i++)
		if (answers[i] == NOT_PLAIN)
			answers[i] = place_otherwise(map, samples[i].tid, hierarchy,
						     samples[i].cgroup_id, samples[i].monotonic_ns);
}

KCG_EXPORT void kcgmap_lookup_samples(struct kcgmap *map, int hierarchy,
				      const struct kcgmap_sample *samples, int64_t *answers,
				      size_t count)
{
	size_t done = 0;

	for (; count - done > UNSETTLED_PART && !is_settled(table_of(map), hierarchy);
	     done += UNSETTLED_PART)
		place_all(map, hierarchy, samples + done, answers + done, UNSETTLED_PART);
	place_all(map, hierarchy, samples + done, answers + done, count - done);
}
