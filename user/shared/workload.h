/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * struct kcgmap_workload is the one type for a workload's names, in the library
 * and in the program. One that is filled in by hand only borrows its strings. One
 * that is kept is a description: unchanging, counted, and freed by kcgmap_release().
 */
#ifndef KCG_WORKLOAD_H
#define KCG_WORKLOAD_H

#include <stdbool.h>

#include "classify.h"
#include "kcgmap.h"

/* Its strings. The names file has them in this order, so new ones go at the end. */
enum kcg_field {
	FIELD_POD_UID,
	FIELD_QOS,
	FIELD_CONTAINER_ID,
	FIELD_CGROUP,
	FIELD_NAMESPACE,
	FIELD_POD,
	FIELD_CONTAINER,
	FIELD_IMAGE,
	FIELD_OWNER_KIND,
	FIELD_OWNER_NAME,
	NR_FIELDS
};

struct kcg_field_info {
	const char *key; /* in JSON */
	size_t offset;
	int string; /* enum kcgmap_string, or -1 if the module doesn't give it as one */
	int attr; /* the enum kcgmap_attr that sets it as a string, or 0 */
	size_t max; /* the longest value that the module takes for @attr */
};

extern const struct kcg_field_info kcg_fields[NR_FIELDS];

static inline const char *kcg_field(const struct kcgmap_workload *w, enum kcg_field field)
{
	return *(const char *const *)((const char *)w + kcg_fields[field].offset);
}

static inline void kcg_set_field(struct kcgmap_workload *w, enum kcg_field field, const char *value)
{
	*(const char **)((char *)w + kcg_fields[field].offset) = value;
}

/* Labels that are there are known, whether or not their source has set the flag. */
static inline uint32_t kcg_flags(const struct kcgmap_workload *w)
{
	return w->flags | (w->nr_labels ? KCGMAP_WORKLOAD_LABELS_KNOWN : 0);
}

static inline bool kcg_labels_known(const struct kcgmap_workload *w)
{
	return kcg_flags(w) & KCGMAP_WORKLOAD_LABELS_KNOWN;
}

/* A description that is a deep copy of @from, with one reference, or NULL. */
const struct kcgmap_workload *kcg_workload_new(const struct kcgmap_workload *from);
/* Take and drop a reference to a description. */
const struct kcgmap_workload *kcg_workload_get(const struct kcgmap_workload *workload);
void kcg_workload_put(const struct kcgmap_workload *workload);

/* Sets of fields. The labels, with their flags, count as one more field. */
#define NAMES_BIT(field) (1U << FIELD_##field)
#define NAMES_LABELS (1U << NR_FIELDS)
#define NAMES_ALL (2 * NAMES_LABELS - 1)
#define NAMES_OF_CONTAINER \
	(NAMES_BIT(CONTAINER_ID) | NAMES_BIT(CGROUP) | NAMES_BIT(CONTAINER) | NAMES_BIT(IMAGE))
#define NAMES_OF_POD (NAMES_ALL & ~NAMES_OF_CONTAINER)

/*
 * Point the fields of @to that are in the set @take at the values of @from. Only
 * those in @replace may lose a value that they have, and only to another value:
 * a NULL or empty string in @from is unknown, and so are labels without their flag.
 *
 * Return: whether anything was taken.
 */
bool kcg_merge_names(struct kcgmap_workload *to, const struct kcgmap_workload *from,
		     unsigned int take, unsigned int replace);

/* Whether the strings, the labels and the flags are the same, but for having ended. */
bool kcg_same_names(const struct kcgmap_workload *a, const struct kcgmap_workload *b);
/* Whether everything is the same. */
bool kcg_workload_equal(const struct kcgmap_workload *a, const struct kcgmap_workload *b);

/* Set the time and the flag together. 0 makes @w live. */
void kcg_set_end(struct kcgmap_workload *w, uint64_t ended_ns);

static inline bool kcg_made_by_user(const struct kcgmap_workload *w)
{
	return w->creator_uid && w->creator_uid != UINT32_MAX;
}

/* Set in every id that is made from a path, and in none that a table gives. */
#define KCG_PATH_ID_BIT (1LL << 62)
int64_t kcg_workload_id(const char *path, size_t len);

#endif /* KCG_WORKLOAD_H */
