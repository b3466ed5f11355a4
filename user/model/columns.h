/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The keys that --by groups samples by, and each one's value for a sample. */
#ifndef KCG_COLUMNS_H
#define KCG_COLUMNS_H

#include <stdio.h>

#include "base/dict.h"
#include "model/origin.h"

#define MAX_COLUMNS 16
#define COLUMN_KEYS "namespace, pod, container, qos, owner, top-owner, node, comm or label:KEY"

/* Names such as "pod" and "label:app". */
struct columns {
	char *name[MAX_COLUMNS];
	size_t count;
};

/* All that a sample can be grouped by. @node and @comm are NULL if unknown. */
struct subject {
	const struct kcgmap_workload *origin;
	const char *node;
	const char *comm;
};

/* Add the comma-separated @list. Return: 0, or -EINVAL and *@error. */
int columns_parse(struct columns *columns, const char *list, char **error);
bool columns_have(const struct columns *columns, const char *name);
void columns_free(struct columns *columns);

/* Whether @origin is a pod that may have a label or an owner for this column, which hasn't come. */
bool column_is_unknown(const struct columns *columns, size_t column,
		       const struct kcgmap_workload *origin);
/* The value of @subject in a column, or NULL. The caller frees it. */
char *column_value(const struct columns *columns, size_t column, const struct subject *subject);
/* What to show for it: also an id in place of a name, and first a mark for what is no named pod. */
char *column_text(const struct columns *columns, size_t column, const struct subject *subject);

/* What that text is made of, for a caller who has a saved row and no subject. */
struct cell {
	enum origin_kind kind;
	const char *value;
	bool unknown;
	const char *pod_uid;
	const char *container_id;
};

char *cell_text(const struct columns *columns, size_t column, const struct cell *cell);

/*
 * Where a column shows "-" for @subject though a value belongs there, add @samples to the
 * reason. @gaps goes from the end of a sentence to a uint64_t.
 */
void column_gaps_add(struct dict *gaps, const struct columns *columns,
		     const struct subject *subject, uint64_t samples);
/* Print a line for each reason, after @prefix. */
void column_gaps_print(const struct dict *gaps, const char *prefix, FILE *out);

#endif /* KCG_COLUMNS_H */
