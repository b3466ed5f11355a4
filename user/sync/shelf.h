/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The ids of workloads that have been dealt with, to be found again by pod UID or container id. */
#ifndef KCG_SHELF_H
#define KCG_SHELF_H

#include "base/dict.h"

/* Starts zeroed. */
struct ids {
	int64_t *all;
	size_t count;
};

/* Starts zeroed. */
struct shelf {
	struct dict by_key; /* of struct ids */
	struct dict homes; /* by pod UID, the one that was surest to be the real pod's */
	size_t count; /* of ids in @by_key */
};

void ids_add(struct ids *ids, int64_t id);

/* Keys may be NULL. */
void shelf_add(struct shelf *shelf, const char *key, int64_t id);
void shelf_set_home(struct shelf *shelf, const char *pod_uid, int64_t id);
/* These two append to @found. Rarely, they find another key's ids too. */
void shelf_find(const struct shelf *shelf, const char *key, struct ids *found);
void shelf_find_home(const struct shelf *shelf, const char *pod_uid, struct ids *found);
void shelf_free(struct shelf *shelf);

#endif /* KCG_SHELF_H */
