// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Mapping a table, and letting go of one that other threads may be reading. */
#include <sys/mman.h>
#include <unistd.h>

#include "lib/table.h"

#define SLOTS_SIZE (KCG_NR_SLOTS * sizeof(int64_t))

static const uint32_t no_hierarchy;
static const kcg_aligned_word no_time;
const struct kcg_table kcg_no_table = { .perf_hierarchy = &no_hierarchy,
					.cgroups_since_ns = &no_time,
					.settled = KCG_NONE_SETTLED };

int kcg_table_map(struct kcg_table *t, int fd, bool with_tids)
{
	struct kcgmap_header h;
	const char *base;
	size_t size;

	base = mmap(NULL, sizeof(h), PROT_READ, MAP_SHARED, fd, 0);
	if (base == MAP_FAILED)
		return -errno;
	h = *(const struct kcgmap_header *)base;
	munmap((void *)base, sizeof(h));
	if (h.magic != KCGMAP_MAGIC || h.version != KCGMAP_ABI_VERSION)
		return -EPROTO;

	size = h.size;
	if (!with_tids && h.tids_offset > h.slots_offset && h.tids_offset > h.cgroups_offset)
		size = h.tids_offset;
	base = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);
	if (base == MAP_FAILED)
		return -errno;
	*t = (struct kcg_table){
		.nr_words = with_tids ? h.nr_tids : 0,
		.cgroup_shift = 64 - h.cgroup_bits,
		.words = with_tids ? (const int64_t *)(base + h.tids_offset) : NULL,
		.slots = (const void *)(base + h.slots_offset),
		.least_lead = KCG_LEAST_LEAD,
		.cgroups = (const void *)(base + h.cgroups_offset),
		.max_cgroup_id = UINT64_MAX >> KCGMAP_HIERARCHY_BITS,
		.nr_cgroups = 1U << h.cgroup_bits,
		.cgroup_probes = h.cgroup_probes,
		.header = (const void *)base,
		.size = size,
		.settled = KCG_NONE_SETTLED,
		.stamps = h.nr_changes ? (const void *)(base + h.stamps_offset) : NULL,
		.changes = (const void *)(base + h.changes_offset),
		.nr_changes = h.nr_changes,
		.reported = h.generation,
	};
	t->perf_hierarchy = &t->header->perf_hierarchy;
	t->cgroups_since_ns = &t->header->cgroups_since_ns;
	return 0;
}

void kcg_table_unmap(struct kcg_table *t)
{
	if (t->header)
		munmap((void *)t->header, t->size);
}

/* One page more, for slots that don't start on a page. */
static size_t closed_slots_size(void)
{
	return SLOTS_SIZE + getpagesize();
}

static void *make_closed_slots(void)
{
	size_t size = closed_slots_size();
	int64_t *slots = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
			      0);

	if (slots == MAP_FAILED)
		return NULL;
	for (size_t i = 0; i < size / sizeof(*slots); i++)
		slots[i] = -ENODEV;
	return slots;
}

void kcg_free_closed_slots(void *closed_slots)
{
	if (closed_slots)
		munmap(closed_slots, closed_slots_size());
}

/* By mremap(), since ThreadSanitizer takes an mmap() for a write that races with lookups. */
static void cover_with_zeroes(char *from, const char *to)
{
	size_t size = to - from;
	void *zeroes = to > from ? mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) :
				   MAP_FAILED;

	if (zeroes != MAP_FAILED &&
	    mremap(zeroes, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, from) == MAP_FAILED)
		munmap(zeroes, size);
}

/*
 * A lookup takes no lock and leaves no trace, so nobody can tell when the last
 * one has left a table. Its addresses therefore stay valid until the handle is
 * closed, but with other pages behind them. The slots go first: once they all
 * say -ENODEV, it doesn't matter which word a lookup has read.
 */
void kcg_table_cover(const struct kcg_table *t, void **closed_slots)
{
	size_t in_page = getpagesize() - 1;
	size_t offset = (uintptr_t)t->slots - (uintptr_t)t->header;
	size_t start = offset & ~in_page, end = (offset + SLOTS_SIZE + in_page) & ~in_page;
	char *base = (char *)t->header;

	if (!base)
		return;
	if (!*closed_slots)
		*closed_slots = make_closed_slots();
	/* An old size of 0 maps the same shared pages once more. */
	if (!*closed_slots || mremap(*closed_slots, 0, end - start, MREMAP_MAYMOVE | MREMAP_FIXED,
				     base + start) == MAP_FAILED)
		return;
	cover_with_zeroes(base, base + start);
	cover_with_zeroes(base + end, base + t->size);
}
