// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The cgroup table of the mapping. It spares a fork the reading of names, and
 * serves readers who have a cgroup id. Entries are replaced but never deleted,
 * so a search needs no lock and no tombstones. Losing one costs time or gives
 * "not known", never a wrong answer.
 *
 * A runtime may leave a hierarchy unused, and then pods' threads are there in
 * cgroups that look like the host's. So the entries of cgroups in no pod lead to
 * a slot of their hierarchy, which holds 0 if pods show there or the node has
 * had none, and otherwise -EOPNOTSUPP. One store changes the answer of them all.
 */
#include <linux/ktime.h>
#include <linux/vmalloc.h>

#include "cache.h"
#include "workload.h"

#define ENTRY_REMOVED BIT(0) /* the cgroup is gone */
#define ENTRY_FOREIGN BIT(1) /* a user other than root can make more like it */
#define ENTRY_EXPIRED BIT(2) /* its path may mean something else by now */

/* How many entries are expired with interrupts off at a time. */
#define EXPIRY_BATCH 4096

/* Hierarchies with numbers too high for a slot of their own share this one, and prove nothing. */
#define LAST_HIERARCHY_SLOT (KCG_SLOT_FIRST_WORKLOAD - 1)

static u8 *entry_flags __read_mostly;
/* The highest rank of a workload in any hierarchy. Under kcg_store_lock. */
static enum kcg_rank best_rank;

static enum kcg_slot hierarchy_slot(u64 key)
{
	unsigned int hierarchy = key % BIT(KCGMAP_HIERARCHY_BITS);

	return min_t(unsigned int, KCG_SLOT_FIRST_HIERARCHY + hierarchy, LAST_HIERARCHY_SLOT);
}

/*
 * A hierarchy shows pods if it has had a workload of as high a rank as any other.
 * So a user's look-alike in an unused hierarchy doesn't make that one count.
 */
static void note_workload(u64 key, s64 id)
{
	enum kcg_rank rank = kcg_answer_rank(id);
	unsigned int own = hierarchy_slot(key), slot;

	if (rank > best_rank) {
		best_rank = rank;
		for (slot = KCG_SLOT_FIRST_HIERARCHY; slot <= LAST_HIERARCHY_SLOT; slot++)
			if (slot != own || slot == LAST_HIERARCHY_SLOT)
				WRITE_ONCE(kcg_table.slots[slot], -EOPNOTSUPP);
	}
	if (rank == best_rank && own != LAST_HIERARCHY_SLOT && kcg_table.slots[own])
		WRITE_ONCE(kcg_table.slots[own], 0);
}

static kcg_word_t make_entry_word(u64 key, s64 answer, u64 ns)
{
	return answer ? kcg_make_word(answer, ns) : kcg_make_slot_word(hierarchy_slot(key), ns);
}

/* What the cgroup's own path says, whether or not pods show in its hierarchy. */
static s64 path_answer(u64 key, kcg_word_t word)
{
	if (((__force s64)word & KCGMAP_SLOT_MASK) == hierarchy_slot(key))
		return 0;
	return kcg_word_target(word);
}

/* The entry that a search for @key looks at in its step @n. */
static unsigned int entry_index(u64 key, unsigned int n)
{
	return ((key * KCGMAP_CGROUP_HASH >> (64 - KCG_CGROUP_BITS)) + n) % KCG_NR_CGROUPS;
}

static int find_entry(u64 key)
{
	unsigned int n;

	for (n = 0; n < KCG_CGROUP_PROBES; n++) {
		unsigned int i = entry_index(key, n);
		u64 found = READ_ONCE(kcg_table.cgroups[i].key);

		if (!found)
			break;
		if (found == key)
			return i;
	}
	return -1;
}

/* Return: the word of entry @i, or 0, which reads as -ESRCH, if it has gone to another key. */
static kcg_word_t entry_word(unsigned int i, u64 key)
{
	struct kcg_cgroup_entry *entry = &kcg_table.cgroups[i];
	kcg_word_t word;

	/* The acquires pair with kcg_cache_store(). Never waits for a writer, as in NMI. */
	do {
		word = smp_load_acquire(&entry->word);
		if (smp_load_acquire(&entry->key) != key)
			return 0;
	} while (READ_ONCE(entry->word) != word);
	return word;
}

/* The answer for samples: it stands after the cgroup is removed or renamed. -ESRCH if none. */
s64 kcg_cache_last(u64 key)
{
	int i = find_entry(key);

	return i < 0 ? -ESRCH : kcg_word_answer(entry_word(i, key));
}

/* The answer for a thread that is in the cgroup now, or KCG_NOT_CACHED. */
s64 kcg_cache_current(u64 key)
{
	int i = find_entry(key);
	s64 answer;

	/* Pairs with kcg_cache_store(): an entry that is no longer expired has its new word. */
	if (i < 0 || smp_load_acquire(&entry_flags[i]) & ENTRY_EXPIRED)
		return KCG_NOT_CACHED;
	answer = path_answer(key, entry_word(i, key));
	return answer == -ESRCH ? KCG_NOT_CACHED : answer;
}

static enum kcg_worth entry_worth(unsigned int i)
{
	s64 answer = kcg_word_answer(kcg_table.cgroups[i].word);

	if (answer == -ESRCH || answer == -ESTALE)
		return KCG_WORTH_NOTHING;
	return kcg_entry_worth(entry_flags[i] & ENTRY_REMOVED, entry_flags[i] & ENTRY_FOREIGN,
			       answer > 0);
}

/* The oldest of the entries of least worth, if that is at most @limit. */
static int find_victim(u64 key, enum kcg_worth limit)
{
	u64 oldest = U64_MAX;
	int victim = -1;
	unsigned int n;

	for (n = 0; n < KCG_CGROUP_PROBES; n++) {
		unsigned int i = entry_index(key, n);
		enum kcg_worth w = entry_worth(i);
		u64 ns = kcg_word_ns(kcg_table.cgroups[i].word);

		if (w == KCG_WORTH_NOTHING)
			return i;
		if (w < limit || (w == limit && ns < oldest)) {
			limit = w;
			oldest = ns;
			victim = i;
		}
	}
	return victim;
}

/* Return: false if all entries that it could take are worth more. */
bool kcg_cache_store(u64 key, s64 answer, bool foreign)
{
	struct kcg_cgroup_entry *entry;
	int i = find_entry(key);
	u64 now = ktime_get_ns();

	lockdep_assert_held(&kcg_store_lock);
	if (answer > 0 && kcg_workload_find(answer))
		note_workload(key, answer);
	if (i >= 0) {
		kcg_word_t word = kcg_table.cgroups[i].word;
		s64 old = path_answer(key, word);

		/* Readers haven't been given the id of a workload that is held. */
		if (old != answer && old > 0)
			old = kcg_word_answer(word);
		/* The release of the word, below, publishes this too. */
		if (old >= 0 && old != answer)
			WRITE_ONCE(kcg_table.header->cgroups_since_ns, now);
	} else if (key) {
		i = find_victim(key, kcg_may_displace(foreign));
	}
	if (i < 0)
		return false;
	entry = &kcg_table.cgroups[i];
	/* The word is the entry's sequence count: 0 while the key changes, then a later time. */
	if (entry->key != key) {
		WRITE_ONCE(entry->word, 0);
		smp_store_release(&entry->key, key);
	}
	smp_store_release(&entry->word, make_entry_word(key, answer, now));
	smp_store_release(&entry_flags[i], foreign ? ENTRY_FOREIGN : 0);
	return true;
}

void kcg_cache_removed(u64 key)
{
	int i = find_entry(key);
	s64 answer;

	lockdep_assert_held(&kcg_store_lock);
	if (i < 0)
		return;
	WRITE_ONCE(entry_flags[i], entry_flags[i] | ENTRY_REMOVED | ENTRY_EXPIRED);
	/* Of the removed entries the oldest gives way first, so date this one from now. */
	answer = path_answer(key, kcg_table.cgroups[i].word);
	if (answer >= 0)
		WRITE_ONCE(kcg_table.cgroups[i].word, make_entry_word(key, answer, ktime_get_ns()));
}

void kcg_cache_expire(u64 key)
{
	int i = find_entry(key);

	lockdep_assert_held(&kcg_store_lock);
	if (i >= 0)
		WRITE_ONCE(entry_flags[i], entry_flags[i] | ENTRY_EXPIRED);
}

/* An entry that is stored meanwhile may be expired too, which only costs another look. */
void kcg_cache_expire_all(void)
{
	unsigned int start, i;

	for (start = 0; start < KCG_NR_CGROUPS; start += EXPIRY_BATCH) {
		unsigned long *flags = (unsigned long *)(entry_flags + start);

		raw_spin_lock_irq(&kcg_store_lock);
		for (i = 0; i < EXPIRY_BATCH / sizeof(*flags); i++)
			WRITE_ONCE(flags[i], flags[i] | REPEAT_BYTE(ENTRY_EXPIRED));
		raw_spin_unlock_irq(&kcg_store_lock);
	}
}

int kcg_cache_init(void)
{
	best_rank = KCG_RANK_NO_POD;
	entry_flags = kcg_table_alloc(KCG_NR_CGROUPS);
	return entry_flags ? 0 : -ENOMEM;
}

void kcg_cache_exit(void)
{
	vfree(entry_flags);
}
