// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * A handle's lock, and what fork() does to a handle.
 *
 * The forking thread holds every handle's lock, so the child gets none in the
 * middle of a change. The locks are in pages that the kernel zeroes for the
 * child, which thus finds them open, and learns at its first call that it is a
 * child. No code of ours has to run in it before that: the page faults alone
 * would add a tenth to the cost of each fork.
 */
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>

#include "lib/follow.h"

static pthread_once_t locks_once = PTHREAD_ONCE_INIT, child_once = PTHREAD_ONCE_INIT;
static int locks_error, child_error;
static bool kernel_wipes; /* since Linux 4.14 */
static struct kcg_local *registry; /* its lock guards the list */
static struct kcgmap *handles;
static __thread struct kcg_guard fork_guard;

void kcg_block_signals(struct kcg_guard *guard)
{
	sigset_t all;

	if (guard->blocked)
		return;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &guard->signals);
	guard->blocked = true;
}

void kcg_restore_signals(struct kcg_guard *guard)
{
	guard->blocked = false;
	pthread_sigmask(SIG_SETMASK, &guard->signals, NULL);
}

/* The first call in a process: in the one that opened @map, or in a child. */
static int adopt(struct kcgmap *map)
{
	struct kcg_backend *b = map->backend;
	int err = 0;

	if (b->ops->forked)
		b->ops->forked(b);
	map->watched_fd = -1;
	if (map->watch_fd >= 0)
		err = kcg_replace_fd(&map->watch_fd, epoll_create1(EPOLL_CLOEXEC));
	if (!err && map->follower)
		err = kcg_follower_start(map);
	else if (!err && map->watch_fd >= 0)
		kcg_watch_backend(map);
	if (err)
		return err;
	__atomic_store_n(&map->table, &b->table, __ATOMIC_RELEASE);
	__atomic_store_n(&map->local->adopted, true, __ATOMIC_RELEASE);
	return 0;
}

static bool handlers_would_wait(const struct kcgmap *map)
{
	return map->follower && (!kcg_is_adopted(map) || kcg_backend_of(map)->ops->ask);
}

int kcg_enter_slowly(struct kcgmap *map, struct kcg_guard *guard)
{
	for (;;) {
		if (handlers_would_wait(map))
			kcg_block_signals(guard);
		pthread_mutex_lock(&map->local->lock);
		/* The handle may have moved while we waited. */
		if (guard->blocked || !handlers_would_wait(map))
			return kcg_is_adopted(map) ? 0 : adopt(map);
		pthread_mutex_unlock(&map->local->lock);
	}
}

static void lock_all(void)
{
	pthread_mutex_lock(&registry->lock);
	for (struct kcgmap *map = handles; map; map = map->next)
		pthread_mutex_lock(&map->local->lock);
}

static void unlock_all(void)
{
	for (struct kcgmap *map = handles; map; map = map->next)
		pthread_mutex_unlock(&map->local->lock);
	pthread_mutex_unlock(&registry->lock);
}

static void block_for_fork(void)
{
	kcg_block_signals(&fork_guard);
}

static void restore_after_fork(void)
{
	kcg_restore_signals(&fork_guard);
}

/* A child that only looks up needs a follower too, so its first lookup goes the slow way. */
static void start_child(void)
{
	memset(registry, 0, sizeof(*registry));
	for (struct kcgmap *map = handles; map; map = map->next) {
		memset(map->local, 0, sizeof(*map->local));
		if (map->follower)
			map->table = &kcg_no_table;
	}
	restore_after_fork();
}

static struct kcg_local *map_local(bool *is_wiped)
{
	struct kcg_local *local = mmap(NULL, sizeof(*local), PROT_READ | PROT_WRITE,
				       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (local == MAP_FAILED)
		return NULL;
	*is_wiped = !madvise(local, sizeof(*local), MADV_WIPEONFORK);
	return local;
}

static void hook_locks(void)
{
	registry = map_local(&kernel_wipes);
	locks_error = registry ? -pthread_atfork(lock_all, unlock_all, NULL) : -ENOMEM;
}

/* Hooked after the locks, so signals are blocked before those are taken. */
static void hook_child(void)
{
	child_error = -pthread_atfork(block_for_fork, restore_after_fork, start_child);
}

int kcg_register(struct kcgmap *map)
{
	bool is_wiped;

	pthread_once(&locks_once, hook_locks);
	if (locks_error)
		return locks_error;
	map->local = map_local(&is_wiped);
	if (!map->local)
		return -ENOMEM;
	if (map->follower || !is_wiped || !kernel_wipes) {
		pthread_once(&child_once, hook_child);
		if (child_error)
			return child_error;
	}
	pthread_mutex_lock(&registry->lock);
	map->next = handles;
	handles = map;
	pthread_mutex_unlock(&registry->lock);
	return 0;
}

void kcg_unregister(struct kcgmap *map)
{
	struct kcgmap **link = &handles;

	if (!map->local)
		return;
	pthread_mutex_lock(&registry->lock);
	while (*link && *link != map)
		link = &(*link)->next;
	if (*link)
		*link = map->next;
	pthread_mutex_unlock(&registry->lock);
	munmap(map->local, sizeof(*map->local));
}
