// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <stdio.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "classify.h"
#include "node/host.h"
#include "node/site.h"
#include "shared/clock.h"
#include "shared/util.h"
#include "shared/view.h"
#include "sync/arrivals.h"

#define WALK_MS 300000

void arrivals_open(struct arrivals *arrivals)
{
	*arrivals = (struct arrivals){ .fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC) };
}

/* Pods' cgroups are made in the kubelet's own. No user may make us ask, by making one elsewhere. */
static int visit(const struct kcg_visit *cgroup, void *context)
{
	const struct arrivals *arrivals = context;
	const char *path = kcg_path_below(cgroup->path, cgroup->hierarchy->mount_root);
	struct kcg_identity identity;

	if (is_delegated(path) || kcg_classify(path, strlen(path), &identity))
		return KCG_WALK_SKIP;
	if (strstr(path, "kubepods"))
		inotify_add_watch(arrivals->fd, cgroup->dir, IN_CREATE | IN_ONLYDIR);
	return 0;
}

void arrivals_watch(struct arrivals *arrivals, const struct node *node)
{
	const struct cgroup_mount *mount = cgroup_mount_main(&node->mounts);
	struct kcg_hierarchy tree = { .mount_root = node->settings.value[SET_NODE_CGROUP] };
	char *logs = host_path(&node->settings, node->settings.value[SET_POD_LOGS_DIR]);

	arrivals->logs = inotify_add_watch(arrivals->fd, logs, IN_CREATE | IN_ONLYDIR);
	if (mount && tree.mount_root && now_ms() >= arrivals->walk_due) {
		arrivals->walk_due = now_ms() + WALK_MS;
		tree.mount_dir = cgroup_dir(mount, tree.mount_root);
		kcg_walk(&tree, visit, arrivals);
	}
	free(tree.mount_dir);
	free(logs);
}

bool arrivals_know(struct arrivals *arrivals, const struct pod_list *list)
{
	struct dict before = arrivals->known;
	bool has_new = false;

	arrivals->known = (struct dict){};
	for (size_t i = 0; i < list->nr_pods; i++) {
		has_new |= !dict_find_text(&before, list->pods[i].names->pod_uid);
		dict_get_text(&arrivals->known, list->pods[i].names->pod_uid, 0);
	}
	dict_clear(&before, NULL);
	return has_new;
}

static bool is_new_pod(struct arrivals *arrivals, const struct inotify_event *event)
{
	char path[sizeof("/kubepods/") + NAME_MAX], uid[sizeof(path)];
	struct kcg_identity identity;

	if (!event->len)
		return false;
	/* A folder of logs is NAMESPACE_POD_UID. */
	if (event->wd == arrivals->logs)
		return !dict_find_text(&arrivals->known, (strrchr(event->name, '_') ?: "_") + 1);
	snprintf(path, sizeof(path), "/kubepods/%s", event->name);
	if (!kcg_classify(path, strlen(path), &identity)) {
		/* It may be the cgroup of a QoS class. */
		arrivals->walk_due = 0;
		return false;
	}
	kcg_copy_uid(uid, path, &identity);
	return !dict_find_text(&arrivals->known, uid);
}

bool arrivals_take(struct arrivals *arrivals)
{
	char events[4096] __attribute__((aligned(__alignof__(struct inotify_event))));
	const struct inotify_event *event;
	bool any = false;

	for (ssize_t len; (len = read(arrivals->fd, events, sizeof(events))) > 0;) {
		for (char *at = events; at < events + len; at += sizeof(*event) + event->len) {
			event = (const void *)at;
			any |= is_new_pod(arrivals, event);
		}
	}
	return any;
}

void arrivals_close(struct arrivals *arrivals)
{
	if (arrivals->fd >= 0)
		close(arrivals->fd);
	dict_clear(&arrivals->known, NULL);
}
