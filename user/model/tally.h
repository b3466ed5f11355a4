/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Samples added up by the columns that --by names. */
#ifndef KCG_TALLY_H
#define KCG_TALLY_H

#include <jansson.h>

#include "base/table.h"
#include "model/columns.h"

/* A number of samples and the sum of their periods. */
struct weight {
	uint64_t samples;
	uint64_t period;
};

/**
 * struct row - the samples that agree in every column
 * @kind: rows never mix kinds
 * @value: each column's value, NULL if unknown
 * @text: each column_text()
 * @pod_uid: set if all the row's samples have the same one
 * @container_id: likewise
 * @weight: of all its samples
 * @symbols: from a symbol to its struct weight, for callers who want that
 */
struct row {
	enum origin_kind kind;
	char *value[MAX_COLUMNS];
	char *text[MAX_COLUMNS];
	bool unknown[MAX_COLUMNS]; /* as column_is_unknown() */
	char *pod_uid;
	char *container_id;
	struct weight weight;
	struct dict symbols;
};

static inline void weight_add(struct weight *sum, const struct weight *weight)
{
	sum->samples += weight->samples;
	sum->period += weight->period;
}

/* @part as a percentage of @whole, by period as in "perf report". */
double weight_percent(const struct weight *part, const struct weight *whole);

/* For qsort(): the heavier first. */
int weight_compare(const struct weight *a, const struct weight *b);

struct tally {
	const struct columns *columns;
	struct dict rows;
	struct weight total;
};

/* Return: the row that @subject belongs in. */
struct row *tally_add(struct tally *tally, const struct subject *subject,
		      const struct weight *weight);
/* The same for what row_to_json() has written. Return: NULL and *@error if @json is no such row. */
struct row *tally_add_json(struct tally *tally, const json_t *json, uint64_t period, char **error);

/* All tally->rows.count rows, by kind and then heaviest first. The caller frees the array. */
const struct row **tally_sorted(const struct tally *tally);
void tally_clear(struct tally *tally);

/* The parts of the output that say whose a row is. */
void columns_to_table(const struct columns *columns, struct table *table);
void row_to_table(const struct row *row, const struct columns *columns, struct table *table);
json_t *row_to_json(const struct row *row, const struct columns *columns);

#endif /* KCG_TALLY_H */
