/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A mapped table in the format of uapi/kcgmap.h, whoever writes it. */
#ifndef KCG_TABLE_MAPPED_H
#define KCG_TABLE_MAPPED_H

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>

#include "kcgmap.h"
#include "uapi/kcgmap.h"

#define KCG_NR_SLOTS (KCGMAP_SLOT_MASK + 1)
/* See is_written_by(). */
#define KCG_LEAST_LEAD (-(1ULL << 57))
/* Until a hierarchy is settled. This one has no cgroups, so there is nothing to learn of it. */
#define KCG_NONE_SETTLED INT32_MAX

struct kcg_cached;

struct kcg_table {
	/* Lookups read these without a lock. They never change once the table is mapped. */
	uint64_t nr_words; /* tids below this have a word; 0 without the words */
	const int64_t *words; /* that of tid 0 is never written */
	const int64_t *slots;
	uint64_t least_lead; /* KCG_LEAST_LEAD, which a comparison can take from here for free */
	const struct kcgmap_cgroup_entry *cgroups;
	uint64_t max_cgroup_id; /* 0 without a table */
	const uint32_t *perf_hierarchy;
	const void *cgroups_since_ns; /* for kcg_load(); a back end without a table has its own */
	uint32_t cgroup_shift; /* from a key's hash to its first entry */
	uint32_t nr_cgroups;
	uint32_t cgroup_probes;
	const struct kcgmap_header *header; /* NULL without a table */
	size_t size; /* of the mapping */

	/* A hierarchy about which samples can teach nothing more. sample.c stores it, without a lock. */
	int settled;

	/* The rest is under the handle's lock. */
	const uint64_t *stamps; /* NULL if the table keeps no record of changes */
	const int64_t *changes;
	uint64_t nr_changes;
	uint64_t reported; /* the generation that kcg_table_take_change() last saw */
	struct kcg_cached *cache; /* by slot, less its high bits; allocated on first use */
	uint32_t cache_size; /* a power of two */
	size_t nr_cached;
};

/* Sends every lookup down its slow path. */
extern const struct kcg_table kcg_no_table;

/* i386 aligns 64-bit types to 4 bytes, but the mapping has them at multiples of 8. */
typedef int64_t kcg_aligned_word __attribute__((aligned(8), may_alias));

static inline int64_t kcg_load(const void *p)
{
	return __atomic_load_n((const kcg_aligned_word *)p, __ATOMIC_ACQUIRE);
}

static inline int64_t kcg_slot(const int64_t *slots, int64_t word)
{
	return kcg_load(&slots[word & KCGMAP_SLOT_MASK]);
}

static inline int64_t kcg_answer(const int64_t *slots, int64_t word)
{
	int64_t answer = kcg_slot(slots, word);

	return answer > word ? -ESTALE : answer;
}

/* Whether the table's writer has closed it for good. */
static inline bool kcg_table_is_gone(const struct kcg_table *t)
{
	return t->header && kcg_slot(t->slots, 0) == -ENODEV;
}

/* The number in the cgroup table of a hierarchy as the library's caller gives it. */
static inline uint32_t kcg_table_hierarchy(const struct kcg_table *t, int hierarchy)
{
	if (hierarchy == KCGMAP_HIERARCHY_PERF)
		return __atomic_load_n(t->perf_hierarchy, __ATOMIC_RELAXED);
	return hierarchy;
}

/* mapping.c. Return: 0, -EPROTO for an unknown format, or the negative errno of mmap(). */
int kcg_table_map(struct kcg_table *t, int fd, bool with_tids);
void kcg_table_unmap(struct kcg_table *t);
/*
 * Give the table's memory back while lookups may still be reading it: from now
 * on they get -ENODEV. *@closed_slots starts as NULL and serves any number of
 * tables; kcg_free_closed_slots() frees it.
 */
void kcg_table_cover(const struct kcg_table *t, void **closed_slots);
void kcg_free_closed_slots(void *closed_slots);

/* table.c: lookups, which are safe in a signal handler. @tid is below nr_words. */
int64_t kcg_table_thread(const struct kcg_table *t, pid_t tid, uint64_t ns);
int64_t kcg_table_cgroup(const struct kcg_table *t, int hierarchy, uint64_t id);
/* Return: whether entry @i is a cgroup of hierarchy @number. */
bool kcg_table_entry(const struct kcg_table *t, uint32_t i, uint32_t number,
		     struct kcgmap_cgroup *cgroup);

#endif /* KCG_TABLE_MAPPED_H */
