/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * A handle, and the rules that let threads, signal handlers and forks share it.
 *
 * Lookups read the table without a lock. Everything else holds the handle's one
 * lock, between kcg_enter() and kcg_leave(). A back end that needs that lock or
 * malloc() for a lookup can't be called from a signal handler. So on a handle
 * that follows, such a lookup is handed to the follower thread, and while such a
 * back end is in use, whoever holds the lock has signals blocked: a handler
 * would otherwise wait for the follower, and the follower for the handler's thread.
 */
#ifndef KCG_HANDLE_H
#define KCG_HANDLE_H

#include <pthread.h>
#include <signal.h>

#include "lib/backend.h"

#define KCG_EXPORT __attribute__((visibility("default")))

static inline void kcg_restore_errno(const int *saved)
{
	errno = *saved;
}

/* Declared in an entry point, gives the caller its errno back on return. */
#define KCG_KEEP_ERRNO int kcg_errno __attribute__((cleanup(kcg_restore_errno), unused)) = errno

/* In a page that the child of a fork finds zeroed. */
struct kcg_local {
	pthread_mutex_t lock;
	bool adopted; /* this process has descriptors and a follower thread of its own */
};

struct kcgmap {
	/* These three change under the lock, and are read without it. */
	const struct kcg_table *table; /* the back end's, or kcg_no_table until it is adopted */
	struct kcg_backend *backend;
	uint32_t moves;

	unsigned int flags;
	struct kcg_local *local;
	struct kcg_daemon daemon;
	struct kcg_follower *follower; /* NULL without KCGMAP_FOLLOW */
	int watch_fd; /* an epoll descriptor, or -1 until somebody waits */
	int watched_fd; /* the back end's descriptor in it, or -1 */
	struct kcgmap *next; /* in the list of all handles */
};

static inline struct kcg_backend *kcg_backend_of(const struct kcgmap *map)
{
	return __atomic_load_n(&map->backend, __ATOMIC_SEQ_CST);
}

static inline bool kcg_is_adopted(const struct kcgmap *map)
{
	return __atomic_load_n(&map->local->adopted, __ATOMIC_ACQUIRE);
}

/* lock.c */
struct kcg_guard {
	bool blocked;
	sigset_t signals; /* the mask to go back to, if @blocked */
};

void kcg_block_signals(struct kcg_guard *guard);
void kcg_restore_signals(struct kcg_guard *guard);
int kcg_enter_slowly(struct kcgmap *map, struct kcg_guard *guard);

/* Take the lock, even on failure. Return: 0, or why a child of fork() can't use @map. */
static inline int kcg_enter(struct kcgmap *map, struct kcg_guard *guard)
{
	guard->blocked = false;
	if (map->follower || !kcg_is_adopted(map))
		return kcg_enter_slowly(map, guard);
	pthread_mutex_lock(&map->local->lock);
	return 0;
}

static inline void kcg_leave(struct kcgmap *map, struct kcg_guard *guard)
{
	pthread_mutex_unlock(&map->local->lock);
	if (guard->blocked)
		kcg_restore_signals(guard);
}

/* Give @map its lock, and keep it whole across fork(). Return: 0 or a negative errno. */
int kcg_register(struct kcgmap *map);
void kcg_unregister(struct kcgmap *map);

/* events.c, under the lock. Each returns 0 or a negative errno. */
int kcg_watch_backend(struct kcgmap *map);
void kcg_unwatch_backend(struct kcgmap *map);
/* Empty the descriptor. Return: 1 if there was a change, too. */
int kcg_take_change(struct kcgmap *map);
/* Move the new descriptor @fresh, which may be a failure's -1, to the number *@fd, if any. */
int kcg_replace_fd(int *fd, int fresh);

/* lookup.c. Without @may_allocate it is safe in a signal handler, if @map follows. */
int64_t kcg_ask(struct kcgmap *map, const struct kcg_question *q, bool may_allocate);

static inline bool kcg_is_valid_time(uint64_t ns)
{
	return ns >> 58 == 0 || ns == KCG_LATEST;
}

#endif /* KCG_HANDLE_H */
