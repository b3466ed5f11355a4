// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "shared/util.h"
#include "shared/view.h"

/* Breadth first, so that a deep tree takes neither stack nor descriptors. */
struct queue {
	struct found {
		char *path;
		uint64_t id;
	} * cgroups;
	size_t count;
};

static int enqueue(struct queue *queue, const char *parent, const char *name, uint64_t id)
{
	struct found *found = kcg_grow(&queue->cgroups, queue->count, sizeof(*found));

	if (!found || !(found->path = malloc(strlen(parent) + strlen(name) + 2)))
		return -ENOMEM;
	strcpy(stpcpy(stpcpy(found->path, parent), *name && parent[1] ? "/" : ""), name);
	found->id = id;
	queue->count++;
	return 0;
}

static int enqueue_children(struct queue *queue, const struct kcg_visit *cgroup)
{
	DIR *dir = opendir(cgroup->dir);
	const struct dirent *entry;
	int err = 0;

	if (!dir)
		return errno == ENOMEM || errno == EMFILE || errno == ENFILE ? -errno : 0;
	while (!err && (entry = readdir(dir)))
		if (entry->d_type == DT_DIR && strcmp(entry->d_name, ".") &&
		    strcmp(entry->d_name, ".."))
			err = enqueue(queue, cgroup->path, entry->d_name, entry->d_ino);
	closedir(dir);
	return err;
}

int kcg_walk(const struct kcg_hierarchy *h, int (*visit)(const struct kcg_visit *, void *),
	     void *context)
{
	struct queue queue = {};
	struct stat top, st;
	char dir[PATH_MAX];
	int err;

	if (!h->mount_dir || stat(h->mount_dir, &top))
		return 0;
	err = enqueue(&queue, h->mount_root, "", top.st_ino);
	for (size_t i = 0; i < queue.count; i++) {
		struct kcg_visit cgroup = { h, queue.cgroups[i].path, dir, queue.cgroups[i].id };

		if (!err && kcg_mounted_path(h, cgroup.path, dir)) {
			err = visit(&cgroup, context);
			/* Most are leaves. Look only now: @visit may have begun to watch this one. */
			if (!err && !stat(dir, &st) && st.st_dev == top.st_dev && st.st_nlink != 2)
				err = enqueue_children(&queue, &cgroup);
			if (err == KCG_WALK_SKIP)
				err = 0;
		}
		free(queue.cgroups[i].path);
	}
	free(queue.cgroups);
	return err;
}
