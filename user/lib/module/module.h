/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The back end that reads /proc/kcgmap. */
#ifndef KCG_MODULE_H
#define KCG_MODULE_H

#include <pthread.h>

#include "lib/table_ops.h"

/*
 * The child of a fork shares @fd with its parent. It can't always open another,
 * for it may have given up its rights or be in another pid namespace.
 */
struct kcg_module {
	struct kcg_backend backend;
	int fd;
	int event_fd; /* or the negative errno of making it */
	/* In memory that children share: a descriptor has one position in the text. */
	pthread_mutex_t *text_lock;
};

static inline struct kcg_module *to_module(struct kcg_backend *b)
{
	return (struct kcg_module *)b;
}

/* The error of the system call that just failed. Procfs has several for a removed file. */
static inline int kcg_module_error(const struct kcg_module *m)
{
	if (errno == ENOTTY || errno == EIO || kcg_table_is_gone(&m->backend.table))
		return -ENODEV;
	return -errno;
}

/* describe.c */
int kcg_module_fetch(struct kcg_backend *b, int64_t id, const struct kcgmap_workload **workload);
void kcg_module_each_described(struct kcg_backend *b, kcg_visit_fn *visit, void *context);

/* list.c */
int kcg_module_make_text_lock(struct kcg_module *m);
ssize_t kcg_module_list_processes(struct kcg_backend *b, struct kcgmap_process **processes);

#endif /* KCG_MODULE_H */
