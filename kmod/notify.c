// SPDX-License-Identifier: GPL-2.0 OR MIT
/* A probe can't signal an eventfd, whose lock sleeps on PREEMPT_RT, so a worker does. */
#include <linux/mutex.h>
#include <linux/workqueue.h>

#include "compat.h"
#include "notify.h"

static DEFINE_MUTEX(watchers_lock);
static LIST_HEAD(watchers);

static void signal_watchers(struct work_struct *work)
{
	struct kcg_watcher *watcher;

	mutex_lock(&watchers_lock);
	list_for_each_entry(watcher, &watchers, link) {
		eventfd_signal(watcher->eventfd);
		cond_resched();
	}
	mutex_unlock(&watchers_lock);
}

static DECLARE_WORK(notify_work, signal_watchers);

static void replace_eventfd(struct kcg_watcher *watcher, struct eventfd_ctx *eventfd, bool signal)
{
	mutex_lock(&watchers_lock);
	if (watcher->eventfd) {
		if (signal)
			eventfd_signal(watcher->eventfd);
		eventfd_ctx_put(watcher->eventfd);
		list_del(&watcher->link);
	}
	watcher->eventfd = eventfd;
	if (eventfd)
		list_add_tail(&watcher->link, &watchers);
	mutex_unlock(&watchers_lock);
}

int kcg_watch(struct kcg_watcher *watcher, int fd)
{
	struct eventfd_ctx *eventfd = eventfd_ctx_fdget(fd);

	if (IS_ERR(eventfd))
		return PTR_ERR(eventfd);
	replace_eventfd(watcher, eventfd, false);
	return 0;
}

/* With @signal, the eventfd is signalled one last time. */
void kcg_unwatch(struct kcg_watcher *watcher, bool signal)
{
	replace_eventfd(watcher, NULL, signal);
}

void kcg_notify(void)
{
	schedule_work(&notify_work);
}

void kcg_notify_cancel(void)
{
	cancel_work_sync(&notify_work);
}
