/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Judging pods as the library hears of them, and putting their cgroups in the set or out of it. */
#ifndef KCG_CGROUPMAP_PODS_H
#define KCG_CGROUPMAP_PODS_H

#include "cgroupmap/set.h"
#include "model/changes.h"
#include "model/filter.h"

/* Starts zeroed, but for @filter and @set. */
struct pods {
	const struct filter *filter;
	struct cgroup_set *set;
	struct kcgmap *map;
	struct kcg_cgroup_view view;
	const struct kcg_hierarchy *v2;
	struct changes changes;
	bool started; /* the pods that were running have been judged */
	bool seen_in_v2; /* a container has had a thread there, or there is no other hierarchy */
	int64_t review_ms; /* when to judge all again and say what is still amiss, or 0 */
	bool reported[NR_MISSING];
};

/* Both return 0, or a negative errno after a message. pods_close() is due either way. */
int pods_open(struct pods *pods);
/* Call this at first, after each change that the library tells of, and about once a second. */
int pods_update(struct pods *pods);
void pods_close(struct pods *pods);

#endif /* KCG_CGROUPMAP_PODS_H */
