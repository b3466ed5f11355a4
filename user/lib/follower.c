// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The thread of a handle that follows. It keeps the handle up to date, and does
 * the lookups that need malloc(), since their caller may be a signal handler that
 * has interrupted malloc(). A request goes through a pipe and brings a pipe for
 * its answer: both are safe in a handler, and the caller can give up at any time.
 * The thread waits only in poll(), for the daemon's table too, so a daemon that
 * is stopped holds up nothing.
 */
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "lib/follow.h"
#include "shared/clock.h"

/* Nothing announces that a module has been loaded. */
#define RETRY_MS 500
/* The thread may itself be waiting for a lock in malloc() that the handler's thread holds. */
#define ANSWER_MS 1000

struct request {
	struct kcg_question question;
	int reply_fd; /* -1 to only wake the thread */
};

static void serve(struct kcgmap *map)
{
	struct request request;
	int64_t result;

	if (read(map->follower->requests[0], &request, sizeof(request)) != sizeof(request) ||
	    request.reply_fd < 0)
		return;
	result = kcg_ask(map, &request.question, true);
	/* This fails if the caller has given up. SIGPIPE is blocked here like all signals. */
	(void)!write(request.reply_fd, &result, sizeof(result));
	close(request.reply_fd);
}

static void *follow(void *handle)
{
	struct kcgmap *map = handle;
	struct kcg_follower *f = map->follower;
	struct pollfd fds[] = { { f->requests[0], POLLIN, 0 },
				{ map->watch_fd, POLLIN, 0 },
				{ -1, POLLIN, 0 } };
	int64_t due = 0;

	pthread_setname_np(pthread_self(), "kcgmap-follow");
	for (;;) {
		int64_t now = now_ms();
		struct kcg_guard guard;
		bool stopping, retry;

		kcg_enter(map, &guard);
		stopping = f->stopping;
		if (!stopping && (fds[1].revents || now >= due))
			kcg_keep_up(map, &guard);
		if (!stopping && (fds[2].revents || now >= due)) {
			kcg_move(map, &guard);
			due = now + RETRY_MS;
		}
		retry = kcg_has_work_left(map);
		fds[2].fd = map->daemon.socket;
		kcg_leave(map, &guard);
		if (stopping)
			return NULL;

		__atomic_store_n(&f->stuck, false, __ATOMIC_RELAXED);
		poll(fds, 3, retry ? (int)(due - now) : -1);
		if (fds[0].revents)
			serve(map);
	}
}

static void close_requests(struct kcg_follower *f)
{
	for (int i = 0; i < 2; i++) {
		if (f->requests[i] >= 0)
			close(f->requests[i]);
		f->requests[i] = -1;
	}
}

struct kcg_follower *kcg_follower_new(void)
{
	struct kcg_follower *f = calloc(1, sizeof(*f));

	if (f) {
		f->seen = KCG_SEEN_NOTHING;
		f->behind = true;
		f->news_fd = f->requests[0] = f->requests[1] = -1;
	}
	return f;
}

int kcg_follower_start(struct kcgmap *map)
{
	struct kcg_follower *f = map->follower;
	int err = kcg_replace_fd(&f->news_fd, eventfd(f->news, EFD_CLOEXEC | EFD_NONBLOCK));

	/* In a child, these are the parent's. */
	if (f->requests[0] >= 0)
		kcg_daemon_hang_up(&map->daemon);
	close_requests(f);
	f->stuck = false;
	for (struct kcg_backend *b = map->backend; b; b = b->previous)
		b->askers = 0;
	if (err || pipe2(f->requests, O_CLOEXEC | O_NONBLOCK))
		return err ?: -errno;
	/* A back end that can't be watched is looked at by the clock. */
	err = kcg_watch_backend(map);
	if (map->watch_fd < 0)
		return err;
	return -pthread_create(&f->thread, NULL, follow, map);
}

static bool send_request(const struct kcgmap *map, const struct request *request)
{
	return write(map->follower->requests[1], request, sizeof(*request)) == sizeof(*request);
}

/* If the pipe is full, the thread is awake anyway. */
void kcg_follower_wake(const struct kcgmap *map)
{
	send_request(map, &(struct request){ .reply_fd = -1 });
}

static bool recall(struct kcgmap *map, const struct kcg_question *q, int64_t *result)
{
	struct kcg_guard guard = { .blocked = false };
	bool found = false;

	kcg_block_signals(&guard);
	if (!pthread_mutex_trylock(&map->local->lock)) {
		struct kcg_backend *b = map->backend;

		found = b->ops->recall && b->ops->recall(b, q, result);
		pthread_mutex_unlock(&map->local->lock);
	}
	kcg_restore_signals(&guard);
	return found;
}

static bool receive(int fd, int64_t *result)
{
	int64_t deadline = now_ms() + ANSWER_MS, left = ANSWER_MS;

	for (; left > 0; left = deadline - now_ms())
		if (poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, left) > 0)
			break;
	return read(fd, result, sizeof(*result)) == sizeof(*result);
}

int64_t kcg_follower_ask(struct kcgmap *map, const struct kcg_question *q)
{
	bool *stuck = &map->follower->stuck;
	int64_t result = -EAGAIN;
	int reply[2];

	/*
	 * While the thread is stuck, don't wait again: it may need a lock that the interrupted
	 * code holds, and handlers that each wait a second would never let that code go on.
	 */
	if (recall(map, q, &result) || __atomic_load_n(stuck, __ATOMIC_RELAXED))
		return result;
	if (pipe2(reply, O_CLOEXEC | O_NONBLOCK))
		return -errno;
	if (!send_request(map, &(struct request){ *q, reply[1] })) {
		close(reply[1]);
	} else if (!receive(reply[0], &result)) {
		__atomic_store_n(stuck, true, __ATOMIC_RELAXED);
		kcg_follower_wake(map);
	}
	close(reply[0]);
	return result;
}

void kcg_follower_stop(struct kcgmap *map)
{
	struct kcg_follower *f = map->follower;
	struct request request;

	/* A child that never used the handle has no thread, and the pipe is its parent's. */
	if (!map->local || !kcg_is_adopted(map))
		return;
	pthread_mutex_lock(&map->local->lock);
	f->stopping = true;
	pthread_mutex_unlock(&map->local->lock);
	kcg_follower_wake(map);
	pthread_join(f->thread, NULL);
	while (read(f->requests[0], &request, sizeof(request)) == sizeof(request))
		if (request.reply_fd >= 0)
			close(request.reply_fd);
}

void kcg_follower_free(struct kcg_follower *follower)
{
	close_requests(follower);
	if (follower->news_fd >= 0)
		close(follower->news_fd);
	kcg_memory_free(&follower->memory);
	kcg_free_closed_slots(follower->closed_slots);
	free(follower);
}
