/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * A stray is a running container that a source knows, in a cgroup whose path gives
 * no pod. By its path its threads would be "in no pod", so the daemon marks the cgroup
 * as not understood, and reports it.
 */
#ifndef KCG_STRAYS_H
#define KCG_STRAYS_H

#include "sync/roster.h"

/*
 * Return: how many there are. If there are any, *@message, which is NULL or allocated,
 * becomes one line with the path of the first and the fix. The keys of @paths become their cgroups.
 */
size_t strays_find(const struct roster *roster, const struct node *node, struct catalog *catalog,
		   struct dict *paths, char **message);

/* Whether a source has just told of a container that may be one, or may start as one. */
bool strays_are_likely(const struct roster *roster, const struct catalog *catalog);

/* Call @mark for each hierarchy's cgroup at one of @paths for which @map doesn't say so yet. */
void strays_mark(const struct dict *paths, struct kcgmap *map,
		 void (*mark)(uint32_t hierarchy, uint64_t id, void *context), void *context);

#endif /* KCG_STRAYS_H */
