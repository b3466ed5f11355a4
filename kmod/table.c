// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * A workload's id has the format of a word: the number of its slot, and above
 * that the time at which it was made. The slot holds the id. So one load gives a
 * reader both the answer and the proof that the slot hasn't been recycled, and
 * ids never repeat within a boot, not even across a reload. docs/design.md has
 * a diagram.
 */
#include <linux/mm.h>
#include <linux/ktime.h>
#include <linux/vmalloc.h>

#include "mapping.h"
#include "notify.h"
#include "table.h"

/* What a word or an id gains when its time moves on by one tick. */
#define ONE_TICK (1LL << KCGMAP_SLOT_BITS)

static_assert(sizeof(struct kcg_cgroup_entry) == sizeof(struct kcgmap_cgroup_entry));

struct kcg_table kcg_table __read_mostly;
__cacheline_aligned_in_smp DEFINE_RAW_SPINLOCK(kcg_store_lock);

/* The time is rounded up: a sample from just before a change must not get the answer after it. */
static s64 pack_word(u64 ns, unsigned int slot)
{
	return ((ns >> KCGMAP_TICK_SHIFT) + 1) << KCGMAP_SLOT_BITS | slot;
}

static s64 word_bits(s64 answer, u64 ns)
{
	unsigned int slot = answer & KCGMAP_SLOT_MASK;

	switch (answer) {
	case 0:
		return pack_word(ns, KCG_SLOT_NO_POD);
	case -ENOSPC:
		return pack_word(ns, KCG_SLOT_OVERFLOW);
	case -ENODATA:
		return pack_word(ns, KCG_SLOT_NOT_UNDERSTOOD);
	}
	if (answer < 0)
		return pack_word(ns, KCG_SLOT_PENDING);
	/*
	 * If the workload has been recycled, a word with the time @ns might lead
	 * to its successor. The old id, used as a word, is sure to read as stale.
	 */
	if (kcg_word_target((__force kcg_word_t)answer) != answer)
		return answer;
	/* A thread may be older than its workload, but a word below the id would read as stale. */
	return max(pack_word(ns, slot), answer);
}

/* The word that gives @answer from @ns on. The caller must have read the time @ns already. */
kcg_word_t kcg_make_word(s64 answer, u64 ns)
{
	return (__force kcg_word_t)word_bits(answer, ns);
}

/* The same for a slot that never holds a workload. */
kcg_word_t kcg_make_slot_word(enum kcg_slot slot, u64 ns)
{
	return (__force kcg_word_t)pack_word(ns, slot);
}

/*
 * Take @slot from its workload, if it has one. Return: the id for the next one,
 * which the caller fills in and then passes to kcg_slot_publish().
 *
 * The new id must be greater than every word that was made for the old workload,
 * including those that other CPUs are making now. By word_bits(), such a word is
 * either the old id itself, or has a time that was read while the slot still
 * held the old id, and so before the clock is read here. It may fall in the same
 * tick as that reading, though, and the old id may even be ahead of the clock if
 * the slot was recycled a moment ago. Hence one tick past the later of the two.
 */
s64 kcg_slot_vacate(unsigned int slot)
{
	s64 old_id = kcg_table.slots[slot];

	lockdep_assert_held(&kcg_store_lock);
	/* The barrier puts this before the reading of the clock, and the caller's stores. */
	smp_store_mb(kcg_table.slots[slot], KCGMAP_SLOT_BUSY);
	return max(pack_word(ktime_get_ns(), slot), old_id) + ONE_TICK;
}

void kcg_slot_publish(s64 id)
{
	/* Pairs with kcg_workload_find(): whoever sees the id sees the workload filled in. */
	smp_store_release(&kcg_table.slots[id & KCGMAP_SLOT_MASK], id);
	kcg_table_changed(id);
}

/*
 * Show readers @answer, 0 or -EAGAIN, in place of the workload in @slot. Neither
 * makes the words of an earlier workload stale, so the slot must have had none.
 */
void kcg_slot_hold(unsigned int slot, int answer)
{
	lockdep_assert_held(&kcg_store_lock);
	smp_store_release(&kcg_table.slots[slot], answer);
}

/* Tell readers that workload @id has changed, or with 0, that any may have. */
void kcg_table_changed(s64 id)
{
	u64 generation = kcg_table.header->generation + 1;

	lockdep_assert_held(&kcg_store_lock);
	/* Readers acquire all three; "Which workloads changed" in the uapi has the protocol. */
	if (id)
		smp_store_release(&kcg_table.stamps[id & KCGMAP_SLOT_MASK], generation);
	smp_store_release(&kcg_table.changes[generation % KCG_NR_CHANGES], id);
	smp_store_release(&kcg_table.header->generation, generation);
	kcg_notify();
}

/* Zeroed memory for vfree(), counted in the header. Only while loading. */
void *kcg_table_alloc(size_t size)
{
	kcg_table.header->memory += PAGE_ALIGN(size);
	return vzalloc(size);
}

void kcg_table_freeze(void)
{
	raw_spin_lock_irq(&kcg_store_lock);
	WRITE_ONCE(kcg_table.frozen, true);
	raw_spin_unlock_irq(&kcg_store_lock);
}

/* Make every lookup answer -ENODEV, in mappings that outlive the module too. */
void kcg_table_close(void)
{
	unsigned int slot;

	/* Nobody else writes the slots of a frozen table, so interrupts can stay on. */
	WARN_ON_ONCE(!kcg_table_is_frozen());
	/* Whoever sees -ENODEV in a slot sees the farewell, and -ENODEV in the first slot. */
	for (slot = 0; slot < KCG_NR_SLOTS; slot++)
		smp_store_release(&kcg_table.slots[slot], -ENODEV);

	raw_spin_lock_irq(&kcg_store_lock);
	kcg_table_changed(0);
	raw_spin_unlock_irq(&kcg_store_lock);
}

int kcg_table_init(void)
{
	struct kcgmap_header h = {
		.magic = KCGMAP_MAGIC,
		.version = KCGMAP_ABI_VERSION,
		.header_size = sizeof(h),
		.slots_offset = PAGE_SIZE,
		.nr_tids = KCG_NR_TIDS,
		.nr_slots = KCG_NR_SLOTS,
		.cgroup_bits = KCG_CGROUP_BITS,
		.cgroup_probes = KCG_CGROUP_PROBES,
		.nr_changes = KCG_NR_CHANGES,
		.farewell_size = KCG_FAREWELL_SIZE,
	};
	void *base;

	h.stamps_offset = h.slots_offset + KCG_NR_SLOTS * sizeof(*kcg_table.slots);
	h.changes_offset = h.stamps_offset + KCG_NR_SLOTS * sizeof(*kcg_table.stamps);
	h.farewell_offset = h.changes_offset + KCG_NR_CHANGES * sizeof(*kcg_table.changes);
	h.cgroups_offset = h.farewell_offset + h.farewell_size;
	h.tids_offset = h.cgroups_offset + KCG_NR_CGROUPS * sizeof(*kcg_table.cgroups);
	h.size = h.tids_offset + KCG_NR_TIDS * sizeof(*kcg_table.tids);
	h.memory = h.size;
	base = kcg_mapping_create(h.size);
	if (!base)
		return -ENOMEM;

	kcg_table.frozen = false;
	kcg_table.first_tick = pack_word(ktime_get_ns(), 0);
	kcg_table.header = memcpy(base, &h, sizeof(h));
	kcg_table.slots = base + h.slots_offset;
	kcg_table.stamps = base + h.stamps_offset;
	kcg_table.changes = base + h.changes_offset;
	kcg_table.cgroups = base + h.cgroups_offset;
	kcg_table.tids = base + h.tids_offset;
	kcg_table.slots[KCG_SLOT_UNSEEN] = -ESRCH;
	kcg_table.slots[KCG_SLOT_PENDING] = -EAGAIN;
	kcg_table.slots[KCG_SLOT_OVERFLOW] = -ENOSPC;
	kcg_table.slots[KCG_SLOT_NOT_UNDERSTOOD] = -ENODATA;
	return 0;
}

void kcg_table_exit(void)
{
	kcg_notify_cancel();
	kcg_mapping_destroy();
}
