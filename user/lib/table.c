// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Every answer of a mapped table. shortcut.h has faster ways to the usual ones. */
#include "lib/table.h"

int64_t kcg_table_thread(const struct kcg_table *t, pid_t tid, uint64_t ns)
{
	int64_t word, answer;

	/* Once no word leads to a slot, the BPF table may give that slot any other answer. */
	do {
		word = kcg_load(&t->words[tid]);
		answer = kcg_answer(t->slots, word);
	} while (kcg_load(&t->words[tid]) != word);
	if (answer != -ENODEV && (uint64_t)word >> KCGMAP_SLOT_BITS > ns >> KCGMAP_TICK_SHIFT)
		return -ESTALE;
	return answer;
}

/* The word of @entry if it holds @key, else 0. */
static int64_t entry_word(const struct kcgmap_cgroup_entry *entry, uint64_t key)
{
	int64_t word;

	do {
		word = kcg_load(&entry->word);
		if ((uint64_t)kcg_load(&entry->key) != key)
			return 0;
	} while (kcg_load(&entry->word) != word);
	return word;
}

int64_t kcg_table_cgroup(const struct kcg_table *t, int hierarchy, uint64_t id)
{
	uint32_t number = kcg_table_hierarchy(t, hierarchy), left = t->cgroup_probes;
	uint64_t key = id << KCGMAP_HIERARCHY_BITS | number;
	uint32_t i = key * KCGMAP_CGROUP_HASH >> t->cgroup_shift;

	if (number >> KCGMAP_HIERARCHY_BITS || id > t->max_cgroup_id)
		left = 0;
	for (; left; left--, i = (i + 1) & (t->nr_cgroups - 1)) {
		uint64_t found = kcg_load(&t->cgroups[i].key);

		if (found == key)
			return kcg_answer(t->slots, entry_word(&t->cgroups[i], key));
		if (!found)
			break;
	}
	return kcg_answer(t->slots, 0);
}

bool kcg_table_entry(const struct kcg_table *t, uint32_t i, uint32_t number,
		     struct kcgmap_cgroup *cgroup)
{
	uint64_t key = kcg_load(&t->cgroups[i].key);
	int64_t word;

	if (!key || (key & ((1U << KCGMAP_HIERARCHY_BITS) - 1)) != number)
		return false;
	word = entry_word(&t->cgroups[i], key);
	*cgroup = (struct kcgmap_cgroup){ key >> KCGMAP_HIERARCHY_BITS,
					  kcg_answer(t->slots, word) };
	return word;
}
