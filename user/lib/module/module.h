/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The back end that reads /proc/kcgmap. */
#ifndef KCG_MODULE_H
#define KCG_MODULE_H

#include <pthread.h>
#include <stdbool.h>

#include "lib/backend.h"
#include "lib/mapping.h"

struct kcg_cached {
	const struct kcgmap_workload *workload;
	uint64_t generation;
};

struct kcg_module {
	struct kcgmap map;
	int fd;
	const struct kcgmap_header *header;
	size_t mapped; /* bytes */
	const struct kcgmap_cgroup_entry *cgroups;
	/* The generation that the waiting thread has been told of. */
	uint64_t seen;

	/* Guards what follows and the file's position. */
	pthread_mutex_t lock;
	int event_fd;
	struct kcg_cached *cache; /* by slot; allocated on first use */
};

static inline struct kcg_module *to_module(struct kcgmap *map)
{
	return (struct kcg_module *)map;
}

static inline bool kcg_module_is_gone(const struct kcg_module *m)
{
	return kcg_answer(m->map.slots, 0) == -ENODEV;
}

/* The error of the system call that just failed. Procfs has several for a removed file. */
static inline int kcg_module_error(const struct kcg_module *m)
{
	return errno == ENOTTY || errno == EIO || kcg_module_is_gone(m) ? -ENODEV : -errno;
}

/* The number in the cgroup table of a hierarchy as the library's caller gives it. */
static inline uint32_t kcg_module_hierarchy(const struct kcg_module *m, int hierarchy)
{
	if (hierarchy == KCGMAP_HIERARCHY_PERF)
		return __atomic_load_n(&m->header->perf_hierarchy, __ATOMIC_RELAXED);
	return hierarchy;
}

int kcg_module_describe(struct kcgmap *map, int64_t id, const struct kcgmap_workload **workload);
void kcg_module_free_cache(struct kcg_module *m);

ssize_t kcg_module_list_workloads(struct kcgmap *map, int64_t **ids);
ssize_t kcg_module_list_processes(struct kcgmap *map, struct kcgmap_process **processes);
ssize_t kcg_module_list_cgroups(struct kcgmap *map, int hierarchy, struct kcgmap_cgroup **cgroups);

#endif /* KCG_MODULE_H */
