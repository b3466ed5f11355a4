// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Opening and closing, and the entry points that neither look up nor wait. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/follow.h"
#include "shared/bpf_files.h"
#include "shared/names_file.h"
#include "shared/util.h"
#include "shared/workload.h"

#define BACKEND_FLAGS (KCGMAP_REQUIRE_MODULE | KCGMAP_NO_MODULE)
#define TABLE_FLAGS (KCGMAP_HOST_TIDS | KCGMAP_NO_TID_TABLE)
/* A cursor is a generation, below a mark that tells one back end's from the next one's. */
#define GENERATION_BITS 44

static int set_up(struct kcgmap *map)
{
	struct kcg_guard guard;
	/* Only absence falls back: missing rights shouldn't turn into quietly poorer answers. */
	int err = kcg_backend_open(map->flags, KCG_ANY_RANK, false, &map->daemon, &map->backend);

	if (!err && (map->flags & KCGMAP_FOLLOW) && !(map->follower = kcg_follower_new()))
		err = -ENOMEM;
	err = err ?: kcg_register(map);
	if (err)
		return err;
	err = kcg_enter(map, &guard);
	if (!err && map->follower)
		kcg_keep_up(map, &guard);
	kcg_leave(map, &guard);
	return err;
}

static struct kcgmap *new_handle(unsigned int flags, const char *dir)
{
	struct kcgmap *map;
	int err;

	map = malloc(sizeof(*map));
	if (!map)
		return NULL;
	*map = (struct kcgmap){ .flags = flags, .watch_fd = -1, .watched_fd = -1 };
	map->daemon = (struct kcg_daemon){ .dir = strdup(dir), .socket = -1 };
	err = map->daemon.dir ? set_up(map) : -ENOMEM;
	if (err) {
		kcgmap_close(map);
		errno = -err;
		return NULL;
	}
	return map;
}

KCG_EXPORT struct kcgmap *kcgmap_open(unsigned int flags)
{
	if (flags & ~(TABLE_FLAGS | BACKEND_FLAGS | KCGMAP_FOLLOW) ||
	    (flags & BACKEND_FLAGS) == BACKEND_FLAGS || (flags & TABLE_FLAGS) == TABLE_FLAGS) {
		errno = EINVAL;
		return NULL;
	}
	return new_handle(flags, KCG_NAMES_DIR);
}

struct kcgmap *kcg_open_for_workloads(const char *dir, unsigned int flags)
{
	return new_handle(flags | KCGMAP_NO_TID_TABLE | KCG_OPEN_NO_THREADS, dir);
}

int kcg_table_trouble(const struct kcgmap *map)
{
	return map->daemon.trouble;
}

KCG_EXPORT void kcgmap_close(struct kcgmap *map)
{
	KCG_KEEP_ERRNO;

	if (!map)
		return;
	if (map->follower)
		kcg_follower_stop(map);
	kcg_unregister(map);
	if (map->follower)
		kcg_follower_free(map->follower);
	if (map->watch_fd >= 0)
		close(map->watch_fd);
	while (map->backend) {
		struct kcg_backend *b = map->backend;

		map->backend = b->previous;
		kcg_backend_free(b);
	}
	kcg_daemon_hang_up(&map->daemon);
	free(map->daemon.dir);
	free(map);
}

KCG_EXPORT enum kcgmap_backend kcgmap_get_backend(const struct kcgmap *map)
{
	/* For a child whose only sign of life is this question, asked again and again. */
	if (map->follower && !kcg_is_adopted(map))
		kcgmap_get_event_fd((struct kcgmap *)map);
	return kcg_backend_of(map)->kind;
}

KCG_EXPORT uint32_t kcgmap_get_moves(const struct kcgmap *map)
{
	kcgmap_get_backend(map);
	return __atomic_load_n(&map->moves, __ATOMIC_ACQUIRE);
}

KCG_EXPORT int kcgmap_get_table_error(const struct kcgmap *map)
{
	if (kcgmap_get_backend(map) != KCGMAP_BACKEND_PROCFS)
		return 0;
	return __atomic_load_n(&map->daemon.refusal, __ATOMIC_RELAXED);
}

KCG_EXPORT int kcgmap_describe(struct kcgmap *map, int64_t id,
			       const struct kcgmap_workload **workload)
{
	KCG_KEEP_ERRNO;
	struct kcg_guard guard;
	int err;

	*workload = NULL;
	if (id <= 0)
		return -EINVAL;
	err = kcg_enter(map, &guard);
	if (!err) {
		err = map->backend->ops->describe(map->backend, id, workload);
		if (err && map->follower)
			err = kcg_describe_earlier(map, &guard, id, err, workload);
	}
	kcg_leave(map, &guard);
	return err;
}

KCG_EXPORT void kcgmap_release(const struct kcgmap_workload *workload)
{
	kcg_workload_put(workload);
}

KCG_EXPORT const char *kcgmap_get_label(const struct kcgmap_workload *workload, const char *key)
{
	for (size_t i = 0; i < workload->nr_labels; i++)
		if (!strcmp(workload->labels[i].key, key))
			return workload->labels[i].value;
	return NULL;
}

/* A call to the back end: what it takes, and where its result goes. */
struct call {
	int hierarchy;
	uint64_t *cursor;
	union {
		void *list;
		int64_t *ids;
		struct kcgmap_process *processes;
		struct kcgmap_cgroup *cgroups;
	};
	struct kcgmap_stats stats;
};

typedef ssize_t call_fn(struct kcgmap *map, struct kcg_guard *guard, struct call *call);

/* Run @function under the lock. If its back end is gone, a handle that follows tries the next. */
static ssize_t run(struct kcgmap *map, call_fn *function, struct call *call)
{
	KCG_KEEP_ERRNO;
	struct kcg_guard guard;
	ssize_t result = kcg_enter(map, &guard);

	for (bool again = !result; again;) {
		result = function(map, &guard, call);
		if (result < 0) {
			free(call->list);
			call->list = NULL;
		}
		again = result == -ENODEV && map->follower && kcg_move(map, &guard);
	}
	kcg_leave(map, &guard);
	return result;
}

/* Every listed element starts with a 64-bit key that isn't negative. */
static int by_key(const void *a, const void *b)
{
	return KCG_COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static ssize_t run_and_sort(struct kcgmap *map, call_fn *function, struct call *call, size_t size)
{
	KCG_KEEP_ERRNO;
	ssize_t count = run(map, function, call);

	if (count > 0)
		qsort(call->list, count, size, by_key);
	return count;
}

static ssize_t list_changes(struct kcgmap *map, struct kcg_guard *guard, struct call *call)
{
	uint64_t mark, seen;
	ssize_t count;

	if (map->follower && *call->cursor)
		kcg_keep_up(map, guard);
	mark = (uint64_t)(map->moves << 1 | 1) << GENERATION_BITS;
	seen = *call->cursor ^ mark;
	if (seen >> GENERATION_BITS)
		seen = KCG_SEEN_NOTHING;
	count = map->backend->ops->list_changes(map->backend, &seen, &call->ids);
	if (count >= 0)
		*call->cursor = mark | seen;
	return count;
}

KCG_EXPORT ssize_t kcgmap_list_changes(struct kcgmap *map, uint64_t *cursor, int64_t **ids)
{
	struct call call = { .cursor = cursor };
	ssize_t count = run_and_sort(map, list_changes, &call, sizeof(**ids)), distinct = 0;

	*ids = call.ids;
	for (ssize_t i = 0; i < count; i++)
		if (!distinct || call.ids[distinct - 1] != call.ids[i])
			call.ids[distinct++] = call.ids[i];
	return count < 0 ? count : distinct;
}

KCG_EXPORT ssize_t kcgmap_list_workloads(struct kcgmap *map, int64_t **ids)
{
	uint64_t cursor = 0;

	return kcgmap_list_changes(map, &cursor, ids);
}

static ssize_t list_processes(struct kcgmap *map, struct kcg_guard *guard, struct call *call)
{
	(void)guard;
	return map->backend->ops->list_processes(map->backend, &call->processes);
}

KCG_EXPORT ssize_t kcgmap_list_processes(struct kcgmap *map, struct kcgmap_process **processes)
{
	struct call call = {};
	ssize_t count = run_and_sort(map, list_processes, &call, sizeof(**processes));

	*processes = call.processes;
	return count;
}

static ssize_t list_cgroups(struct kcgmap *map, struct kcg_guard *guard, struct call *call)
{
	(void)guard;
	if (call->hierarchy < KCGMAP_HIERARCHY_PERF)
		return -EINVAL;
	return map->backend->ops->list_cgroups(map->backend, call->hierarchy, &call->cgroups);
}

KCG_EXPORT ssize_t kcgmap_list_cgroups(struct kcgmap *map, int hierarchy,
				       struct kcgmap_cgroup **cgroups)
{
	struct call call = { .hierarchy = hierarchy };
	ssize_t count = run_and_sort(map, list_cgroups, &call, sizeof(**cgroups));

	*cgroups = call.cgroups;
	return count;
}

static ssize_t get_stats(struct kcgmap *map, struct kcg_guard *guard, struct call *call)
{
	(void)guard;
	call->stats = (struct kcgmap_stats){};
	return map->backend->ops->get_stats(map->backend, &call->stats);
}

KCG_EXPORT int kcgmap_get_stats(struct kcgmap *map, struct kcgmap_stats *stats, size_t size)
{
	struct call call = {};
	int err = run(map, get_stats, &call);

	if (err)
		return err;
	memset(stats, 0, size);
	memcpy(stats, &call.stats, size < sizeof(call.stats) ? size : sizeof(call.stats));
	return 0;
}

KCG_EXPORT const char *kcgmap_explain(int64_t answer)
{
	switch (answer) {
	case 0:
		return "in no pod";
	case -EINVAL:
		return "not a valid id, or a Unix time where CLOCK_MONOTONIC is needed";
	case -ESRCH:
		return "never seen";
	case -EAGAIN:
		return "not classified yet";
	case -ENOSPC:
		return "past one of kcgmap's limits";
	case -ESTALE:
		return "changed since the sample, or recycled";
	case -ENODATA:
		return "in a cgroup layout that kcgmap doesn't understand";
	case -ENODEV:
		return "the module was unloaded";
	case -EOPNOTSUPP:
		return "can't be told from that id, or on this back end";
	default:
		return answer > 0 ? "in a pod" : "lookup failed";
	}
}

KCG_EXPORT const char *kcgmap_version(void)
{
	return KCGMAP_VERSION;
}
