/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A hash table from strings to anything. It owns neither, and starts zeroed. */
#ifndef KCG_INDEX_H
#define KCG_INDEX_H

#include <stddef.h>

struct index_slot {
	const char *key; /* NULL if free */
	void *value;
};

struct index {
	struct index_slot *slots;
	size_t nr_slots;
	size_t count;
};

void *index_get(const struct index *index, const char *key);
void index_put(struct index *index, const char *key, void *value);
void index_free(struct index *index);

#endif /* KCG_INDEX_H */
