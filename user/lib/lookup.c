// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The hot path. With a table at hand nothing here locks, calls or writes shared memory. */
#include <errno.h>

#include "backend.h"
#include "mapping.h"

/* Out of line, so that its callers need no stack frame. */
static __attribute__((noinline, cold)) int64_t lookup_unmapped(struct kcgmap *map, pid_t tid,
							       uint64_t ns)
{
	KCG_KEEP_ERRNO;

	if (tid <= 0 || tid >= KCG_NR_TIDS)
		return -EINVAL;
	return map->ops->lookup_at(map, tid, ns);
}

static inline int is_mapped(const struct kcgmap *map, pid_t tid)
{
	return __builtin_expect((uint32_t)tid - 1 < map->nr_mapped, 1);
}

static inline int64_t lookup(struct kcgmap *map, const struct kcgmap *table, pid_t tid)
{
	if (!is_mapped(table, tid))
		return lookup_unmapped(map, tid, KCG_LATEST);
	return kcg_answer(table->slots, kcg_load(&table->tids[(uint32_t)tid]));
}

static inline int64_t lookup_at(struct kcgmap *map, const struct kcgmap *table, pid_t tid,
				uint64_t ns)
{
	if (!is_mapped(table, tid))
		return lookup_unmapped(map, tid, ns);
	return kcg_answer_at(table->slots, kcg_load(&table->tids[(uint32_t)tid]), ns);
}

KCG_EXPORT int64_t kcgmap_lookup(struct kcgmap *map, pid_t tid)
{
	return lookup(map, map, tid);
}

KCG_EXPORT int64_t kcgmap_lookup_at(struct kcgmap *map, pid_t tid, uint64_t monotonic_ns)
{
	return lookup_at(map, map, tid, monotonic_ns);
}

KCG_EXPORT void kcgmap_lookup_batch(struct kcgmap *map, const pid_t *tids,
				    const uint64_t *monotonic_ns, int64_t *answers, size_t count)
{
	/* A copy can stay in registers across the acquire loads. */
	const struct kcgmap table = *map;
	size_t i;

	if (monotonic_ns) {
		for (i = 0; i < count; i++)
			answers[i] = lookup_at(map, &table, tids[i], monotonic_ns[i]);
	} else {
		for (i = 0; i < count; i++)
			answers[i] = lookup(map, &table, tids[i]);
	}
}

KCG_EXPORT int64_t kcgmap_lookup_cgroup(struct kcgmap *map, int hierarchy, uint64_t cgroup_id)
{
	KCG_KEEP_ERRNO;

	if (hierarchy < KCGMAP_HIERARCHY_PERF || !cgroup_id)
		return -EINVAL;
	return map->ops->lookup_cgroup(map, hierarchy, cgroup_id);
}
