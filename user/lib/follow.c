// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Moving a handle from one back end to another.
 *
 * An unloaded module can describe nothing, and lookups don't record which ids
 * they gave. So every workload is described as soon as it changes, which keeps
 * the back end's cache complete, and at a move that cache goes to the handle's
 * memory. Any thread that holds the lock may do this; the follower makes sure
 * that one does.
 */
#include <stdlib.h>
#include <sys/eventfd.h>

#include "lib/follow.h"
#include "shared/workload.h"

static void announce(struct kcg_follower *f)
{
	if (!f->news)
		eventfd_write(f->news_fd, 1);
	f->news = true;
}

/* Describe what has changed in @b after generation *@seen, which advances if all went well. */
static int catch_up(struct kcg_follower *f, struct kcg_backend *b, uint64_t *seen)
{
	uint64_t now = *seen;
	int64_t *ids = NULL;
	ssize_t count = b->ops->list_changes(b, &now, &ids);
	int err = count < 0 ? count : 0;

	for (ssize_t i = 0; i < count && !err; i++) {
		const struct kcgmap_workload *w;

		err = b->ops->describe(b, ids[i], &w);
		if (!err) {
			kcg_memory_update(&f->memory, w);
			kcg_workload_put(w);
		} else if (err == -ESTALE) {
			err = 0;
		}
	}
	free(ids);
	if (!err)
		*seen = now;
	kcg_memory_trim(&f->memory, b->table.nr_cached);
	return err;
}

static void remember_one(const struct kcgmap_workload *w, void *memory)
{
	kcg_memory_add(memory, w);
}

static void remember(struct kcg_follower *f, struct kcg_backend *b)
{
	if (b->remembered)
		return;
	catch_up(f, b, &f->seen);
	b->ops->each_described(b, remember_one, &f->memory);
	b->remembered = true;
	announce(f);
}

static void switch_to(struct kcgmap *map, struct kcg_backend *new)
{
	struct kcg_follower *f = map->follower;
	struct kcg_backend *old = map->backend;
	uint64_t seen = KCG_SEEN_NOTHING;

	/* Describe its workloads before a lookup can give their ids: it may be unloaded at once. */
	if (new->table.header)
		catch_up(f, new, &seen);
	kcg_unwatch_backend(map);
	new->previous = old;
	__atomic_store_n(&map->moves, map->moves + 1, __ATOMIC_RELEASE);
	__atomic_store_n(&map->backend, new, __ATOMIC_SEQ_CST);
	__atomic_store_n(&map->table, &new->table, __ATOMIC_RELEASE);

	remember(f, old);
	kcg_table_cover(&old->table, &f->closed_slots);
	/* Once more from the start, since the memory has just grown. */
	f->seen = KCG_SEEN_NOTHING;
	f->behind = kcg_watch_backend(map) || catch_up(f, new, &f->seen);
	announce(f);
}

bool kcg_move(struct kcgmap *map, struct kcg_guard *guard)
{
	struct kcg_backend *old = map->backend, *new;
	bool gone = kcg_table_is_gone(&old->table), just_gone = gone && !old->remembered, found;

	kcg_block_signals(guard);
	if (gone)
		remember(map->follower, old);
	found = !kcg_backend_open(map->flags | KCG_OPEN_MOVING, gone ? KCG_ANY_RANK : old->rank,
				  true, &map->daemon, &new);
	if (found)
		switch_to(map, new);
	if (found || just_gone)
		kcg_follower_wake(map);
	return found || just_gone;
}

void kcg_keep_up(struct kcgmap *map, struct kcg_guard *guard)
{
	struct kcg_follower *f = map->follower;
	int err = kcg_watch_backend(map), changed = kcg_take_change(map);

	if (changed == -ENODEV) {
		kcg_move(map, guard);
		return;
	}
	if (changed || f->behind)
		err = catch_up(f, map->backend, &f->seen) ?: err;
	if ((err || changed < 0) && !f->behind)
		kcg_follower_wake(map);
	f->behind = err || changed < 0;
	if (changed > 0)
		announce(f);
}

/* A back end that the handle has left is closed once no lookup is using its descriptor. */
static bool close_previous(const struct kcgmap *map)
{
	bool all = true;

	for (struct kcg_backend *b = map->backend->previous; b; b = b->previous) {
		if (!__atomic_load_n(&b->askers, __ATOMIC_SEQ_CST))
			kcg_backend_close(b);
		all &= b->closed;
	}
	return all;
}

bool kcg_has_work_left(struct kcgmap *map)
{
	return !close_previous(map) || map->follower->behind || map->backend->remembered ||
	       kcg_backend_has_better(map->backend, map->flags);
}

int kcg_describe_earlier(struct kcgmap *map, struct kcg_guard *guard, int64_t id, int err,
			 const struct kcgmap_workload **workload)
{
	int result;

	if (err != -ESTALE && err != -ENODEV)
		return err;
	kcg_keep_up(map, guard);
	result = kcg_memory_describe(&map->follower->memory, id, workload);
	/* It may be an id that another handle got from the back end that we have just moved to. */
	return result == -ESTALE ? map->backend->ops->describe(map->backend, id, workload) : result;
}

int kcg_follower_news_fd(const struct kcgmap *map)
{
	return map->follower->news_fd;
}

int kcg_follower_take_news(struct kcgmap *map, struct kcg_guard *guard)
{
	struct kcg_follower *f = map->follower;
	eventfd_t count;

	kcg_keep_up(map, guard);
	if (!f->news)
		return 0;
	eventfd_read(f->news_fd, &count);
	f->news = false;
	return 1;
}
