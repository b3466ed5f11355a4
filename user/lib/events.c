// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Waiting for change. Each process has an epoll descriptor of its own around the
 * back end's, edge-triggered. So parent and child can share the module's one
 * eventfd, which nobody reads, and the descriptor can stay the same across moves.
 */
#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "lib/follow.h"
#include "shared/clock.h"

int kcg_replace_fd(int *fd, int fresh)
{
	int err;

	if (fresh < 0)
		return -errno;
	if (*fd < 0 || *fd == fresh) {
		*fd = fresh;
		return 0;
	}
	err = dup3(fresh, *fd, O_CLOEXEC) < 0 ? -errno : 0;
	close(fresh);
	return err;
}

int kcg_watch_backend(struct kcgmap *map)
{
	struct epoll_event event = { .events = EPOLLIN | EPOLLET };
	int fd;

	if (map->watched_fd >= 0)
		return 0;
	if (map->watch_fd < 0 && (map->watch_fd = epoll_create1(EPOLL_CLOEXEC)) < 0)
		return -errno;
	fd = map->backend->ops->get_event_fd(map->backend);
	if (fd < 0)
		return fd;
	if (epoll_ctl(map->watch_fd, EPOLL_CTL_ADD, fd, &event))
		return -errno;
	map->watched_fd = fd;
	return 0;
}

/* Closing the back end's descriptor wouldn't do, since a child may have it too. */
void kcg_unwatch_backend(struct kcgmap *map)
{
	if (map->watched_fd >= 0)
		epoll_ctl(map->watch_fd, EPOLL_CTL_DEL, map->watched_fd, NULL);
	map->watched_fd = -1;
}

int kcg_take_change(struct kcgmap *map)
{
	struct epoll_event event;

	epoll_wait(map->watch_fd, &event, 1, 0);
	return map->backend->ops->take_change(map->backend);
}

KCG_EXPORT int kcgmap_get_event_fd(struct kcgmap *map)
{
	KCG_KEEP_ERRNO;
	struct kcg_guard guard;
	int result = kcg_enter(map, &guard);

	if (!result)
		result = map->follower		? kcg_follower_news_fd(map) :
			 kcg_watch_backend(map) ?:
						  map->watch_fd;
	kcg_leave(map, &guard);
	return result;
}

static int check(struct kcgmap *map)
{
	struct kcg_guard guard;
	int result = kcg_enter(map, &guard);

	if (!result)
		result = map->follower ? kcg_follower_take_news(map, &guard) : kcg_take_change(map);
	kcg_leave(map, &guard);
	return result;
}

KCG_EXPORT int kcgmap_wait(struct kcgmap *map, int timeout_ms)
{
	KCG_KEEP_ERRNO;
	struct pollfd event = { .fd = kcgmap_get_event_fd(map), .events = POLLIN };
	int64_t deadline = now_ms() + timeout_ms;

	if (event.fd < 0)
		return event.fd;
	for (;;) {
		int changed = check(map);
		int64_t left = deadline - now_ms();

		if (changed || (timeout_ms >= 0 && left <= 0))
			return changed;
		if (poll(&event, 1, timeout_ms < 0 ? -1 : (int)left) < 0)
			return -errno;
	}
}
