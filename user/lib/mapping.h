/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Reading the module's mapping, as uapi/kcgmap.h lays down. */
#ifndef KCG_MAPPING_H
#define KCG_MAPPING_H

#include <errno.h>
#include <stdint.h>

#include "uapi/kcgmap.h"

/* i386 aligns 64-bit types to 4 bytes, but the mapping has them at multiples of 8. */
typedef int64_t kcg_aligned_word __attribute__((aligned(8), may_alias));

static inline int64_t kcg_load(const void *p)
{
	return __atomic_load_n((const kcg_aligned_word *)p, __ATOMIC_ACQUIRE);
}

static inline int64_t kcg_answer(const int64_t *slots, int64_t word)
{
	int64_t answer = kcg_load(&slots[word & KCGMAP_SLOT_MASK]);

	return answer > word ? -ESTALE : answer;
}

static inline int64_t kcg_answer_at(const int64_t *slots, int64_t word, uint64_t ns)
{
	int64_t answer = kcg_answer(slots, word);

	if (__builtin_expect((uint64_t)word >> KCGMAP_SLOT_BITS > ns >> KCGMAP_TICK_SHIFT, 0))
		return answer == -ENODEV ? answer : -ESTALE;
	return answer;
}

/* The word of @entry if it holds @key, else 0. */
static inline int64_t kcg_entry_word(const struct kcgmap_cgroup_entry *entry, uint64_t key)
{
	int64_t word;

	do {
		word = kcg_load(&entry->word);
		if ((uint64_t)kcg_load(&entry->key) != key)
			return 0;
	} while (kcg_load(&entry->word) != word);
	return word;
}

#endif /* KCG_MAPPING_H */
