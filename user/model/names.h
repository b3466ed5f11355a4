/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Merging, comparing and writing a workload's names. shared/workload.h has the type. */
#ifndef KCG_NAMES_H
#define KCG_NAMES_H

#include <jansson.h>

#include "classify.h"
#include "shared/workload.h"

static inline bool has_ended(const struct kcgmap_workload *w)
{
	return w->flags & KCGMAP_WORKLOAD_ENDED;
}

/* Whether a label that @w lacks is one that its pod doesn't have. */
static inline bool has_all_labels(const struct kcgmap_workload *w)
{
	return kcg_labels_known(w) && !(w->flags & KCGMAP_WORKLOAD_LABELS_CUT);
}

/* As kcg_merge_names(), which the library needs too. */
static inline bool names_merge(struct kcgmap_workload *to, const struct kcgmap_workload *from,
			       unsigned int take, unsigned int replace)
{
	return kcg_merge_names(to, from, take, replace);
}

/* The same for the description *@kept, which may be NULL. It is replaced if it changes. */
bool names_update(const struct kcgmap_workload **kept, const struct kcgmap_workload *from,
		  unsigned int take, unsigned int replace);

/* A description that is a copy of @names. */
const struct kcgmap_workload *names_keep(const struct kcgmap_workload *names);
/* A description of what the classifier, which gave @id, found in @path. */
const struct kcgmap_workload *names_from_path(const char *path, const struct kcg_identity *id);
/* For dict_clear(), where a value is or starts with a pointer to a description. */
void names_release(void *kept);

static inline bool names_equal(const struct kcgmap_workload *a, const struct kcgmap_workload *b)
{
	return kcg_same_names(a, b);
}

/* About how much memory a description of @w takes, with its place in a table. */
size_t names_size(const struct kcgmap_workload *w);

/* Add the set @fields to @object, which is returned. The labels bring "verified" along. */
json_t *names_to_json(json_t *object, const struct kcgmap_workload *w, unsigned int fields);
/*
 * The reverse, but for "verified". The strings point into @object, and the caller frees
 * the array of labels either way. Return: the name of a member that is wrong, or NULL.
 */
const char *names_from_json(struct kcgmap_workload *w, const json_t *object);

/* The members of @object that are strings, by key. They point into it; free the array. */
struct kcgmap_label *labels_from_json(json_t *object, size_t *count);

#endif /* KCG_NAMES_H */
