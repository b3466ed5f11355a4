// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The cgroup table of the mapping. It spares a fork the reading of names, and
 * serves readers who have a cgroup id. Entries are replaced but never deleted,
 * so a search needs no lock and no tombstones. Losing one costs time or gives
 * "not known", never a wrong answer.
 */
#include <linux/ktime.h>
#include <linux/vmalloc.h>

#include "cache.h"

#define ENTRY_REMOVED BIT(0) /* the cgroup is gone */
#define ENTRY_FOREIGN BIT(1) /* a user other than root can make more like it */
#define ENTRY_EXPIRED BIT(2) /* its path may mean something else by now */

/* What is lost with an entry. Nothing that a user makes displaces what a pod has. */
enum worth {
	WORTH_NOTHING,
	WORTH_REMOVED,
	WORTH_FOREIGN,
	WORTH_REMOVED_WORKLOAD,
	WORTH_LIVE,
};

static u8 *entry_flags __read_mostly;

static unsigned int probe_index(u64 key, unsigned int n)
{
	return ((key * KCGMAP_CGROUP_HASH >> (64 - KCG_CGROUP_BITS)) + n) % KCG_NR_CGROUPS;
}

static int find(u64 key)
{
	unsigned int n;

	for (n = 0; n < KCG_CGROUP_PROBES; n++) {
		unsigned int i = probe_index(key, n);
		u64 found = READ_ONCE(kcg_table.cgroups[i].key);

		if (!found)
			break;
		if (found == key)
			return i;
	}
	return -1;
}

static s64 entry_answer(unsigned int i, u64 key)
{
	struct kcgmap_cgroup_entry *entry = &kcg_table.cgroups[i];
	s64 word;

	/* The acquires pair with kcg_cache_store(). Never waits for a writer, as in NMI. */
	do {
		word = smp_load_acquire(&entry->word);
		if (smp_load_acquire(&entry->key) != key)
			return -ESRCH;
	} while (READ_ONCE(entry->word) != word);
	return kcg_word_answer(word);
}

/* The answer for samples: it stands after the cgroup is removed or renamed. */
s64 kcg_cache_last(u64 key)
{
	int i = find(key);

	return i < 0 ? -ESRCH : entry_answer(i, key);
}

/* The answer for a thread that is in the cgroup now. */
s64 kcg_cache_current(u64 key)
{
	int i = find(key);

	/* Pairs with kcg_cache_store(): an entry that is no longer expired has its new word. */
	if (i < 0 || smp_load_acquire(&entry_flags[i]) & ENTRY_EXPIRED)
		return -ESRCH;
	return entry_answer(i, key);
}

static enum worth worth(unsigned int i)
{
	s64 answer = kcg_word_answer(kcg_table.cgroups[i].word);
	bool foreign = entry_flags[i] & ENTRY_FOREIGN;

	if (answer == -ESRCH || answer == -ESTALE)
		return WORTH_NOTHING;
	if (entry_flags[i] & ENTRY_REMOVED)
		return answer > 0 && !foreign ? WORTH_REMOVED_WORKLOAD : WORTH_REMOVED;
	return foreign ? WORTH_FOREIGN : WORTH_LIVE;
}

/* The oldest of the entries of least worth, if that is at most @limit. */
static int find_victim(u64 key, enum worth limit)
{
	s64 oldest = S64_MAX;
	int victim = -1;
	unsigned int n;

	for (n = 0; n < KCG_CGROUP_PROBES; n++) {
		unsigned int i = probe_index(key, n);
		enum worth w = worth(i);

		if (w == WORTH_NOTHING)
			return i;
		if (w < limit || (w == limit && kcg_table.cgroups[i].word < oldest)) {
			limit = w;
			oldest = kcg_table.cgroups[i].word;
			victim = i;
		}
	}
	return victim;
}

/* Return: false if all entries that it could take are worth more. */
bool kcg_cache_store(u64 key, s64 answer, bool foreign)
{
	struct kcgmap_cgroup_entry *entry;
	int i = find(key);

	lockdep_assert_held(&kcg_store_lock);
	if (i < 0 && key)
		i = find_victim(key, foreign ? WORTH_FOREIGN : WORTH_REMOVED_WORKLOAD);
	if (i < 0)
		return false;
	entry = &kcg_table.cgroups[i];
	/* The word is the entry's sequence count: 0 while the key changes, then a later time. */
	if (entry->key != key) {
		WRITE_ONCE(entry->word, 0);
		smp_store_release(&entry->key, key);
	}
	smp_store_release(&entry->word, kcg_make_word(answer, ktime_get_ns()));
	smp_store_release(&entry_flags[i], foreign ? ENTRY_FOREIGN : 0);
	return true;
}

void kcg_cache_removed(u64 key)
{
	int i = find(key);
	s64 answer;

	lockdep_assert_held(&kcg_store_lock);
	if (i < 0)
		return;
	WRITE_ONCE(entry_flags[i], entry_flags[i] | ENTRY_REMOVED | ENTRY_EXPIRED);
	/* Its age counts from now. */
	answer = entry_answer(i, key);
	if (answer >= 0)
		WRITE_ONCE(kcg_table.cgroups[i].word, kcg_make_word(answer, ktime_get_ns()));
}

void kcg_cache_expire(u64 key)
{
	int i = find(key);

	lockdep_assert_held(&kcg_store_lock);
	if (i >= 0)
		WRITE_ONCE(entry_flags[i], entry_flags[i] | ENTRY_EXPIRED);
}

void kcg_cache_expire_all(void)
{
	unsigned long *flags = (unsigned long *)entry_flags;
	unsigned int i;

	lockdep_assert_held(&kcg_store_lock);
	for (i = 0; i < KCG_NR_CGROUPS / sizeof(*flags); i++)
		WRITE_ONCE(flags[i], flags[i] | REPEAT_BYTE(ENTRY_EXPIRED));
}

int kcg_cache_init(void)
{
	entry_flags = kcg_table_alloc(KCG_NR_CGROUPS);
	return entry_flags ? 0 : -ENOMEM;
}

void kcg_cache_exit(void)
{
	vfree(entry_flags);
}
