/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Choosing pods by name and label. All zeroes chooses everything, the host included. */
#ifndef KCG_FILTER_H
#define KCG_FILTER_H

#include "model/missing.h"
#include "model/origin.h"

struct filter {
	char *wanted[NR_FIELDS];
	char *owner;
	struct selector *selector;
	bool no_host; /* which every other requirement implies */
	bool all_namespaces; /* so no later key "namespace" counts */
	bool pod_has_namespace; /* so that one stays, whatever else is said */
};

enum filter_verdict {
	FILTER_DROP,
	FILTER_KEEP,
	FILTER_UNSURE, /* for lack of a name or a label */
};

/*
 * Require @value of @key: namespace, pod (NAME or NAMESPACE/NAME), pod_uid,
 * container, qos, owner (KIND/NAME) or selector. As for kubectl, the last value of
 * a key counts, an empty namespace is any, and the key all-namespaces outweighs a namespace.
 *
 * Return: 0, or -EINVAL and *@error.
 */
int filter_add(struct filter *filter, const char *key, const char *value, char **error);

bool filter_is_active(const struct filter *filter);
enum filter_verdict filter_judge(const struct filter *filter, const struct kcgmap_workload *origin);
/* Why filter_judge() is unsure of @origin. */
enum missing filter_misses(const struct filter *filter, const struct kcgmap_workload *origin);
/* Judge @count things of @origin. If the filter is unsure, they are added to @left_out. */
bool filter_keeps(const struct filter *filter, const struct kcgmap_workload *origin, uint64_t count,
		  struct left_out *left_out);
void filter_free(struct filter *filter);

#endif /* KCG_FILTER_H */
