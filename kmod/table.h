/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The memory that readers map. uapi/kcgmap.h describes it from their side. */
#ifndef KCG_TABLE_H
#define KCG_TABLE_H

#include <linux/errno.h>
#include <linux/sizes.h>
#include <linux/spinlock.h>
#include <linux/threads.h>

#include "../include/uapi/kcgmap.h"

/* pid_max isn't exported and can rise, so there is a word for every possible id. */
#define KCG_NR_TIDS PID_MAX_LIMIT
#define KCG_NR_SLOTS (KCGMAP_SLOT_MASK + 1)
#define KCG_CGROUP_BITS 18
#define KCG_NR_CGROUPS (1U << KCG_CGROUP_BITS)
#define KCG_CGROUP_PROBES 32
#define KCG_NR_CHANGES 8192
#define KCG_FAREWELL_SIZE SZ_256K

/*
 * Two kinds of 64-bit number go through the module. An answer is a plain s64: a
 * workload's id if positive, 0 for no pod, or a negative errno. A word is how
 * the table stores an answer, as a slot and a time. Sparse keeps the two apart.
 */
typedef s64 __bitwise kcg_word_t;

#define KCG_NR_HIERARCHY_SLOTS 256

/* The first slots hold the answers that are not workloads. */
enum kcg_slot {
	KCG_SLOT_UNSEEN,
	KCG_SLOT_NO_POD,
	KCG_SLOT_PENDING,
	KCG_SLOT_OVERFLOW,
	KCG_SLOT_NOT_UNDERSTOOD,
	/* For each hierarchy, the answer of its cgroups that are in no pod. See cache.c. */
	KCG_SLOT_FIRST_HIERARCHY,
	KCG_SLOT_FIRST_WORKLOAD = KCG_SLOT_FIRST_HIERARCHY + KCG_NR_HIERARCHY_SLOTS,
};

/* The uapi's struct kcgmap_cgroup_entry, with the word's own type. */
struct kcg_cgroup_entry {
	u64 key;
	kcg_word_t word;
};

struct kcg_table {
	struct kcgmap_header *header;
	s64 *slots;
	u64 *stamps;
	s64 *changes;
	struct kcg_cgroup_entry *cgroups;
	kcg_word_t *tids;
	s64 first_tick; /* when the table was made, as a word without a slot */
	/* The unload has begun, and no workload changes any more. Set under kcg_store_lock. */
	bool frozen;
};

extern struct kcg_table kcg_table;

/*
 * Serialises all writers of the header, the slots, the workloads, the cgroup
 * cache and the nodes. No reader takes it, and nor does a fork in a known
 * cgroup. It nests inside the locks of the thread words, in task.c.
 */
extern raw_spinlock_t kcg_store_lock;

static inline s64 kcg_word_answer(kcg_word_t word)
{
	s64 bits = (__force s64)word;
	s64 answer = READ_ONCE(kcg_table.slots[bits & KCGMAP_SLOT_MASK]);

	return answer > bits ? -ESTALE : answer;
}

/*
 * A workload that is held back has its id, but its slot shows readers another
 * answer. Only a slot's first workload can be held, so the id follows from the slot.
 */
static inline s64 kcg_held_id(unsigned int slot)
{
	return kcg_table.first_tick | slot;
}

/* As kcg_word_answer(), but for writers, who must keep threads with a workload that is held. */
static inline s64 kcg_word_target(kcg_word_t word)
{
	unsigned int slot = (__force s64)word & KCGMAP_SLOT_MASK;
	s64 answer = kcg_word_answer(word);

	if ((!answer || answer == -EAGAIN) && slot >= KCG_SLOT_FIRST_WORKLOAD)
		return kcg_held_id(slot);
	return answer;
}

static inline u64 kcg_word_ns(kcg_word_t word)
{
	return (__force u64)word >> KCGMAP_SLOT_BITS << KCGMAP_TICK_SHIFT;
}

static inline kcg_word_t kcg_tid_word(pid_t tid)
{
	/* Pairs with the release that stores it: the word's slot is seen filled. */
	return smp_load_acquire(&kcg_table.tids[tid]);
}

static inline bool kcg_table_is_frozen(void)
{
	return READ_ONCE(kcg_table.frozen);
}

/* Add @delta to a counter in the header, which readers see without a lock. */
#define kcg_count(field, delta)                                                         \
	do {                                                                            \
		lockdep_assert_held(&kcg_store_lock);                                   \
		WRITE_ONCE(kcg_table.header->field, kcg_table.header->field + (delta)); \
	} while (0)

kcg_word_t kcg_make_word(s64 answer, u64 ns);
kcg_word_t kcg_make_slot_word(enum kcg_slot slot, u64 ns);
s64 kcg_slot_vacate(unsigned int slot);
void kcg_slot_publish(s64 id);
void kcg_slot_hold(unsigned int slot, int answer);
void kcg_table_changed(s64 id);
void *kcg_table_alloc(size_t size);
void kcg_table_freeze(void);
void kcg_table_close(void);

int kcg_table_init(void);
void kcg_table_exit(void);

#endif /* KCG_TABLE_H */
