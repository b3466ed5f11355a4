// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Lookups by thread and by cgroup. Each entry point tries a short cut, and for
 * anything but a plain answer starts again in kcg_ask().
 */
#include "lib/follow.h"
#include "lib/shortcut.h"
#include "lib/table_ops.h"

static int64_t ask_without_lock(struct kcgmap *map, struct kcg_backend *b,
				const struct kcg_question *q)
{
	int64_t answer = -EAGAIN;

	/* Either we see that the handle has moved, or the mover sees us and leaves @b open. */
	__atomic_add_fetch(&b->askers, 1, __ATOMIC_SEQ_CST);
	if (kcg_backend_of(map) == b)
		answer = b->ops->ask_unlocked(b, q);
	__atomic_sub_fetch(&b->askers, 1, __ATOMIC_RELEASE);
	return answer;
}

static int64_t ask_with_lock(struct kcgmap *map, struct kcg_backend *b,
			     const struct kcg_question *q)
{
	struct kcg_guard guard;
	int64_t answer = kcg_enter(map, &guard);

	if (!answer)
		answer = map->backend == b ? b->ops->ask(b, q) : -EAGAIN;
	kcg_leave(map, &guard);
	return answer;
}

static int64_t ask_backend(struct kcgmap *map, struct kcg_backend *b, const struct kcg_question *q,
			   bool may_allocate)
{
	const struct kcg_table *t = &b->table;

	if (q->about == KCG_ABOUT_THREAD && (uint32_t)q->tid < t->nr_words)
		return kcg_table_thread(t, q->tid, q->ns);
	if (q->about == KCG_ABOUT_CGROUP && t->header)
		return kcg_table_cgroup(t, q->hierarchy, q->cgroup);
	if (q->about == KCG_ABOUT_SIGHT && t->header)
		return kcg_table_sight(t, q->hierarchy);
	if (b->ops->ask_unlocked)
		return ask_without_lock(map, b, q);
	if (!b->ops->ask)
		return -EOPNOTSUPP;
	return map->follower && !may_allocate ? kcg_follower_ask(map, q) : ask_with_lock(map, b, q);
}

int64_t kcg_ask(struct kcgmap *map, const struct kcg_question *q, bool may_allocate)
{
	KCG_KEEP_ERRNO;
	struct kcg_backend *b;
	int64_t answer;

	if (map->follower && !kcg_is_adopted(map)) {
		struct kcg_guard guard;

		answer = kcg_enter(map, &guard);
		kcg_leave(map, &guard);
		if (answer)
			return answer;
	}
	do {
		b = kcg_backend_of(map);
		answer = ask_backend(map, b, q, may_allocate);
	} while (answer < 0 && kcg_backend_of(map) != b);
	/* The follower is on its way. Waiting for it would make a mapped lookup block. */
	if (answer == -ENODEV && map->follower && !(map->flags & KCGMAP_REQUIRE_MODULE))
		return -EAGAIN;
	return answer;
}

/* These two are out of line, so that their callers need no stack frame. */
static __attribute__((noinline)) int64_t ask_thread(struct kcgmap *map, pid_t tid, uint64_t ns)
{
	const struct kcg_question q = { .about = KCG_ABOUT_THREAD, .tid = tid, .ns = ns };
	const struct kcg_table *t = table_of(map);
	int64_t answer;

	if (tid <= 0 || tid >= KCG_NR_TIDS || !kcg_is_valid_time(ns))
		return -EINVAL;
	/* Late samples are often refused, which should cost little more than an answer. */
	if ((uint32_t)tid < t->nr_words && (answer = kcg_table_thread(t, tid, ns)) != -ENODEV)
		return answer;
	return kcg_ask(map, &q, false);
}

static __attribute__((noinline)) int64_t ask_cgroup(struct kcgmap *map, int hierarchy, uint64_t id)
{
	const struct kcg_question q = { .about = KCG_ABOUT_CGROUP,
					.hierarchy = hierarchy,
					.cgroup = id };

	if (hierarchy < KCGMAP_HIERARCHY_PERF || !id)
		return -EINVAL;
	return kcg_ask(map, &q, false);
}

KCG_EXPORT int64_t kcgmap_lookup(struct kcgmap *map, pid_t tid)
{
	int64_t answer;

	if (has_plain_thread(table_of(map), tid, &answer))
		return answer;
	return ask_thread(map, tid, KCG_LATEST);
}

KCG_EXPORT int64_t kcgmap_lookup_at(struct kcgmap *map, pid_t tid, uint64_t monotonic_ns)
{
	int64_t answer;

	if (had_plain_thread(table_of(map), tid, monotonic_ns, &answer))
		return answer;
	return ask_thread(map, tid, monotonic_ns);
}

struct threads {
	const pid_t *tids;
	const uint64_t *times;
};

static inline pid_t tid_of(const void *batch, size_t i)
{
	return ((const struct threads *)batch)->tids[i];
}

static inline bool is_plain_now(const struct kcg_table *t, const void *batch, size_t i,
				int64_t *answer)
{
	return has_plain_thread(t, tid_of(batch, i), answer);
}

static inline bool was_plain(const struct kcg_table *t, const void *batch, size_t i,
			     int64_t *answer)
{
	return had_plain_thread(t, tid_of(batch, i), ((const struct threads *)batch)->times[i],
				answer);
}

KCG_EXPORT void kcgmap_lookup_batch(struct kcgmap *map, const pid_t *tids,
				    const uint64_t *monotonic_ns, int64_t *answers, size_t count)
{
	const struct batch_reader timed = { tid_of, was_plain }, untimed = { tid_of, is_plain_now };
	const struct threads batch = { tids, monotonic_ns };
	const struct kcg_table *t = table_of(map);

	if (monotonic_ns ? store_plain_threads(t, timed, &batch, answers, count) :
			   store_plain_threads(t, untimed, &batch, answers, count))
		return;
	for (size_t i = 0; i < count; i++)
		if (answers[i] == NOT_PLAIN)
			answers[i] = ask_thread(map, tids[i],
						monotonic_ns ? monotonic_ns[i] : KCG_LATEST);
}

KCG_EXPORT int64_t kcgmap_lookup_cgroup(struct kcgmap *map, int hierarchy, uint64_t cgroup_id)
{
	int64_t answer;

	if (has_plain_cgroup(table_of(map), hierarchy, cgroup_id, &answer))
		return answer;
	return ask_cgroup(map, hierarchy, cgroup_id);
}
