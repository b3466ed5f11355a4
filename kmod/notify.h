/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Telling readers of changes through their eventfds. */
#ifndef KCG_NOTIFY_H
#define KCG_NOTIFY_H

#include <linux/list.h>

/* Starts out zeroed. */
struct kcg_watcher {
	struct list_head link;
	struct eventfd_ctx *eventfd;
};

int kcg_watch(struct kcg_watcher *watcher, int fd);
void kcg_unwatch(struct kcg_watcher *watcher, bool signal);

/* From any context but NMI. */
void kcg_notify(void);
void kcg_notify_cancel(void);

#endif /* KCG_NOTIFY_H */
