// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * One answer for a sample, from its thread and its cgroup.
 *
 * The thread's answer covers all hierarchies, but is lost when the thread moves
 * or its id is used again. The cgroup's answer lasts, but a runtime may leave the
 * sample's hierarchy unused, and then every pod's samples seem to be in no pod.
 * So each back end remembers, for each hierarchy, whether pods show in it.
 */
#include "lib/handle.h"
#include "shared/view.h"

#define SIGHT_BITS 2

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

	if (answer > 0)
		set_sight(b, hierarchy, KCG_SIGHT_CERTAIN);
	if (answer >= 0 && ns < (uint64_t)kcg_load(b->table.cgroups_since_ns))
		return -ESTALE;
	return answer;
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
		return thread;
	}
	/* A thread that is yet to be placed may be in a pod by another hierarchy. */
	if (cgroup == -EOPNOTSUPP || (!cgroup && (thread == -ENOSPC || thread == -EAGAIN ||
						  !can_rule_out(map, b, hierarchy))))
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

KCG_EXPORT int64_t kcgmap_lookup_sample(struct kcgmap *map, pid_t tid, int hierarchy,
					uint64_t cgroup_id, uint64_t monotonic_ns)
{
	struct kcg_backend *b = kcg_backend_of(map);

	if (!cgroup_id)
		return kcgmap_lookup_at(map, tid, monotonic_ns);
	if (hierarchy < KCGMAP_HIERARCHY_PERF || !kcg_is_valid_time(monotonic_ns))
		return -EINVAL;
	if (tid > 0 && b->table.nr_mapped && monotonic_ns != KCG_LATEST)
		return thread_first(map, b, tid, hierarchy, cgroup_id, monotonic_ns);
	return cgroup_first(map, b, tid, hierarchy, cgroup_id, monotonic_ns);
}
