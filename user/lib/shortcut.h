/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The hot path. An answer is plain if it is a workload or "no pod". These find a
 * plain answer in a mapped table without a lock, a call or a store. They return
 * false for anything else, and the caller then starts again by the slow path.
 */
#ifndef KCG_SHORTCUT_H
#define KCG_SHORTCUT_H

#include "lib/handle.h"

#define likely(condition) __builtin_expect(!!(condition), 1)

static inline struct kcg_table *table_of(const struct kcgmap *map)
{
	return (struct kcg_table *)__atomic_load_n(&map->table, __ATOMIC_ACQUIRE);
}

/*
 * A thread's word is loaded twice, for the reason that kcg_table_thread() gives.
 * On x86 any aligned load is atomic and has acquire order. Left to itself, gcc
 * would spend one instruction on the address, and another on the comparison.
 */
#ifdef __x86_64__
static inline int64_t load_again(const int64_t *words, uint64_t tid)
{
	int64_t word;

	__asm__ volatile("movq (%q1,%2,8), %0" : "=r"(word) : "r"(words), "r"(tid) : "memory");
	return word;
}

static inline bool is_still(const int64_t *words, uint64_t tid, int64_t word)
{
	__asm__ goto("cmpq %2, (%q0,%1,8); jne %l3"
		     :
		     : "r"(words), "r"(tid), "r"(word)
		     : "cc", "memory"
		     : changed);
	return true;
changed:
	return false;
}
#else
static inline int64_t load_again(const int64_t *words, uint64_t tid)
{
	return kcg_load(&words[tid]);
}

static inline bool is_still(const int64_t *words, uint64_t tid, int64_t word)
{
	return load_again(words, tid) == word;
}
#endif

/* Without their signs, errors too are above every word, as a recycled slot is. */
static inline bool is_plain(int64_t answer, int64_t word)
{
	return likely((uint64_t)answer <= (uint64_t)word);
}

/*
 * Was @word written before @ns, by less than 2^57 ns? One comparison thus turns
 * away both a sample that is too early and a time that can't be monotonic. The
 * slot's bits make the word up to a tick later, which the slow path puts right.
 */
static inline bool is_written_by(const struct kcg_table *t, int64_t word, uint64_t ns)
{
	uint64_t written_ns = (uint64_t)word >> (KCGMAP_SLOT_BITS - KCGMAP_TICK_SHIFT);

	return likely(written_ns - ns > t->least_lead);
}

static inline bool has_plain_thread(const struct kcg_table *t, uint64_t tid, int64_t *answer)
{
	const int64_t *words = t->words;
	int64_t word;

	if (!likely(tid < t->nr_words))
		return false;
	word = kcg_load(&words[tid]);
	*answer = kcg_slot(t->slots, word);
	return is_plain(*answer, word) && likely(is_still(words, tid, word));
}

/*
 * A word that changes its slot gets a later time. So if the second load is older
 * than the sample, the first was the same, and the two needn't be compared.
 */
static inline bool had_plain_thread(const struct kcg_table *t, uint64_t tid, uint64_t ns,
				    int64_t *answer)
{
	const int64_t *words = t->words;
	int64_t word;

	if (!likely(tid < t->nr_words))
		return false;
	*answer = kcg_slot(t->slots, kcg_load(&words[tid]));
	word = load_again(words, tid);
	return is_plain(*answer, word) && is_written_by(t, word, ns);
}

/* Each word of a batch is likely to miss the caches and the TLB. Unrolling pays for the prefetch. */
#define PREFETCH_AHEAD 16
#define UNROLLED 16
/* In place of an answer: the first pass over a batch has left this one to the second. */
#define NOT_PLAIN INT64_MIN

/* How to read one kind of batch. As constants, the functions are inlined. */
struct batch_reader {
	pid_t (*tid)(const void *batch, size_t i);
	bool (*is_plain)(const struct kcg_table *t, const void *batch, size_t i, int64_t *answer);
};

static inline __attribute__((always_inline)) void store_plain(const struct kcg_table *t,
							      struct batch_reader reader,
							      const void *batch, size_t i,
							      int64_t *answers, bool *complete)
{
	int64_t answer;

	if (likely(reader.is_plain(t, batch, i, &answer))) {
		answers[i] = answer;
	} else {
		answers[i] = NOT_PLAIN;
		*complete = false;
	}
}

/*
 * The first pass over a batch. It makes no call, so what it reads of the table
 * stays in registers. Return: whether every answer was plain.
 */
static inline __attribute__((always_inline)) bool
store_plain_threads(const struct kcg_table *shared, struct batch_reader reader, const void *batch,
		    int64_t *answers, size_t count)
{
	const struct kcg_table t = { .nr_words = shared->nr_words,
				     .words = shared->words,
				     .slots = shared->slots,
				     .least_lead = shared->least_lead };
	bool complete = true;
	size_t i = 0;

	for (; count - i >= UNROLLED + PREFETCH_AHEAD; i += UNROLLED) {
#pragma GCC unroll 16
		for (size_t k = 0; k < UNROLLED; k++) {
			/* Any id will do: a prefetch doesn't fault. */
			uint32_t ahead = reader.tid(batch, i + k + PREFETCH_AHEAD);

			__builtin_prefetch(
				(const void *)((uintptr_t)t.words + ahead * sizeof(*t.words)));
			store_plain(&t, reader, batch, i + k, answers, &complete);
		}
	}
	for (; i < count; i++)
		store_plain(&t, reader, batch, i, answers, &complete);
	return complete;
}

static inline bool is_hierarchy_number(uint32_t number)
{
	return likely(number < 1U << KCGMAP_HIERARCHY_BITS);
}

/* Does entry @i belong to @key, and lead to a plain answer? */
static inline bool has_plain_entry(const struct kcg_table *t, size_t i, uint64_t key,
				   int64_t *answer)
{
	const struct kcgmap_cgroup_entry *entry = &t->cgroups[i];
	int64_t word = kcg_load(&entry->word);

	if (!likely((uint64_t)kcg_load(&entry->key) == key && kcg_load(&entry->word) == word))
		return false;
	*answer = kcg_slot(t->slots, word);
	return is_plain(*answer, word);
}

/*
 * For a cgroup in the first two entries of its search. On a full node, one in
 * twenty isn't in the first. The id 0 matches no entry that has a word.
 */
static inline bool has_plain_cgroup(const struct kcg_table *t, int hierarchy, uint64_t id,
				    int64_t *answer)
{
	uint32_t number = hierarchy;
	uint64_t key;
	size_t i;

	if (!is_hierarchy_number(number)) {
		number = kcg_table_hierarchy(t, hierarchy);
		if (!is_hierarchy_number(number))
			return false;
	}
	if (!likely(id < t->max_cgroup_id))
		return false;
	key = id << KCGMAP_HIERARCHY_BITS | number;
	i = key * KCGMAP_CGROUP_HASH >> t->cgroup_shift;
	return likely(has_plain_entry(t, i, key, answer)) ||
	       has_plain_entry(t, (i + 1) & (t->nr_cgroups - 1), key, answer);
}

#endif /* KCG_SHORTCUT_H */
