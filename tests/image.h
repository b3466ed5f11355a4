/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A handle on a table in ordinary memory, for lookups on a machine without the module. */
#ifndef TESTS_IMAGE_H
#define TESTS_IMAGE_H

#include <stdlib.h>
#include <sys/mman.h>

#include "lib/handle.h"

#define IMAGE_CGROUP_BITS 18

struct image {
	struct kcgmap handle;
	struct kcg_backend backend;
	struct kcgmap_header header;
	int64_t slots[KCG_NR_SLOTS];
	struct kcgmap_cgroup_entry cgroups[1 << IMAGE_CGROUP_BITS];
	int64_t words[KCG_NR_TIDS];
};

/* The table is empty. @advice is MADV_NOHUGEPAGE for small pages, as the module's are. */
static inline struct image *image_new(int advice)
{
	static const struct kcg_backend_ops no_ops;
	struct image *image = mmap(NULL, sizeof(*image), PROT_READ | PROT_WRITE,
				   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (image == MAP_FAILED)
		abort();
	madvise(image, sizeof(*image), advice);
	image->slots[0] = -ESRCH;
	image->backend.ops = &no_ops;
	image->backend.table = (struct kcg_table){
		.nr_words = KCG_NR_TIDS,
		.cgroup_shift = 64 - IMAGE_CGROUP_BITS,
		.words = image->words,
		.slots = image->slots,
		.least_lead = KCG_LEAST_LEAD,
		.cgroups = image->cgroups,
		.max_cgroup_id = UINT64_MAX >> KCGMAP_HIERARCHY_BITS,
		.perf_hierarchy = &image->header.perf_hierarchy,
		.cgroups_since_ns = &image->header.cgroups_since_ns,
		.nr_cgroups = 1 << IMAGE_CGROUP_BITS,
		.cgroup_probes = 32,
		.header = &image->header,
		.settled = KCG_NONE_SETTLED,
	};
	image->handle.backend = &image->backend;
	image->handle.table = &image->backend.table;
	return image;
}

static inline void image_free(struct image *image)
{
	munmap(image, sizeof(*image));
}

static inline void image_put_cgroup(struct image *image, uint32_t hierarchy, uint64_t id,
				    int64_t word)
{
	uint64_t key = id << KCGMAP_HIERARCHY_BITS | hierarchy;
	size_t i = key * KCGMAP_CGROUP_HASH >> (64 - IMAGE_CGROUP_BITS);

	while (image->cgroups[i].key && image->cgroups[i].key != key)
		i = (i + 1) % (1 << IMAGE_CGROUP_BITS);
	image->cgroups[i] = (struct kcgmap_cgroup_entry){ key, word };
}

#endif /* TESTS_IMAGE_H */
