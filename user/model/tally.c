// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <ctype.h>
#include <string.h>

#include "base/alloc.h"
#include "base/str.h"
#include "base/text.h"
#include "model/tally.h"

double weight_percent(const struct weight *part, const struct weight *whole)
{
	if (whole->period)
		return 100.0 * part->period / whole->period;
	return whole->samples ? 100.0 * part->samples / whole->samples : 0;
}

int weight_compare(const struct weight *a, const struct weight *b)
{
	if (a->period != b->period)
		return a->period < b->period ? 1 : -1;
	return (a->samples < b->samples) - (a->samples > b->samples);
}

static void release_row(void *value)
{
	struct row *row = value;

	for (size_t i = 0; i < MAX_COLUMNS; i++) {
		free(row->value[i]);
		free(row->text[i]);
	}
	free(row->pod_uid);
	free(row->container_id);
	dict_clear(&row->symbols, NULL);
}

static struct row *find_row(struct tally *tally, const struct row *like)
{
	char *key = xasprintf("%d", like->kind);
	struct row *row;

	for (size_t i = 0; i < tally->columns->count; i++) {
		char *cell = text_column(like->text[i]);

		set_string(&key, "%s %s", key, cell);
		free(cell);
	}
	row = dict_get_text(&tally->rows, key, sizeof(*row));
	free(key);
	return row;
}

static void keep_if_same(char **common, const char *value)
{
	if (*common && (!value || strcmp(*common, value))) {
		free(*common);
		*common = NULL;
	}
}

/* Takes over what @added owns, and fills in its texts. */
static struct row *add_row(struct tally *tally, struct row *added)
{
	size_t nr_rows = tally->rows.count;
	struct row *row;

	for (size_t i = 0; i < tally->columns->count; i++)
		added->text[i] = cell_text(tally->columns, i,
					   &(struct cell){ added->kind, added->value[i],
							   added->unknown[i], added->pod_uid,
							   added->container_id });
	weight_add(&tally->total, &added->weight);
	row = find_row(tally, added);
	if (tally->rows.count > nr_rows) {
		*row = *added;
		return row;
	}
	keep_if_same(&row->pod_uid, added->pod_uid);
	keep_if_same(&row->container_id, added->container_id);
	weight_add(&row->weight, &added->weight);
	release_row(added);
	return row;
}

struct row *tally_add(struct tally *tally, const struct subject *subject,
		      const struct weight *weight)
{
	const struct kcgmap_workload *origin = subject->origin;
	struct row row = { .kind = origin_kind(origin),
			   .pod_uid = xstrdup(origin->pod_uid),
			   .container_id = xstrdup(origin->container_id),
			   .weight = *weight };

	for (size_t i = 0; i < tally->columns->count; i++) {
		row.value[i] = column_value(tally->columns, i, subject);
		row.unknown[i] = column_is_unknown(tally->columns, i, origin);
	}
	return add_row(tally, &row);
}

static bool array_has(const json_t *array, const char *text)
{
	for (size_t i = 0; i < json_array_size(array); i++)
		if (same_text(value_text(json_array_get(array, i)), text))
			return true;
	return false;
}

struct row *tally_add_json(struct tally *tally, const json_t *json, uint64_t period, char **error)
{
	const json_t *samples = json_object_get(json, "samples");
	struct row row = { .weight = { json_integer_value(samples), period } };

	while (row.kind < NR_ORIGIN_KINDS &&
	       !same_text(member_text(json, "kind"), origin_kind_names[row.kind]))
		row.kind++;
	if (row.kind == NR_ORIGIN_KINDS || !json_is_integer(samples) ||
	    json_integer_value(samples) < 0) {
		set_error(error, 0, "a row lacks its kind or its number of samples");
		return NULL;
	}
	for (size_t i = 0; i < tally->columns->count; i++) {
		const char *name = tally->columns->name[i];

		if (!json_object_get(json, name)) {
			set_error(error, 0, "its rows have no %s; give the same --by", name);
			release_row(&row);
			return NULL;
		}
		row.value[i] = xstrdup(value_text(json_object_get(json, name)));
		row.unknown[i] = array_has(json_object_get(json, "not_known"), name);
	}
	row.pod_uid = xstrdup(member_text(json, "pod_uid"));
	row.container_id = xstrdup(member_text(json, "container_id"));
	return add_row(tally, &row);
}

static int compare_rows(const void *left, const void *right)
{
	const struct row *a = *(const struct row **)left, *b = *(const struct row **)right;
	int order = (int)a->kind - (int)b->kind ?: weight_compare(&a->weight, &b->weight);

	for (size_t i = 0; i < MAX_COLUMNS && !order; i++)
		order = strcmp(a->text[i] ?: "", b->text[i] ?: "");
	return order;
}

const struct row **tally_sorted(const struct tally *tally)
{
	const struct row **rows = xcalloc(tally->rows.count, sizeof(*rows));

	for (size_t i = 0; i < tally->rows.count; i++)
		rows[i] = dict_at(&tally->rows, i);
	qsort(rows, tally->rows.count, sizeof(*rows), compare_rows);
	return rows;
}

void tally_clear(struct tally *tally)
{
	dict_clear(&tally->rows, release_row);
	tally->total = (struct weight){ 0 };
}

void columns_to_table(const struct columns *columns, struct table *table)
{
	for (size_t i = 0; i < columns->count; i++) {
		char *heading = text_column(columns->name[i]);

		for (char *c = heading; *c && *c != ':'; c++)
			*c = toupper(*c);
		table_column(table, heading);
		free(heading);
	}
}

void row_to_table(const struct row *row, const struct columns *columns, struct table *table)
{
	for (size_t i = 0; i < columns->count; i++)
		table_cell(table, row->text[i]);
}

json_t *row_to_json(const struct row *row, const struct columns *columns)
{
	json_t *json = json_pack("{ss}", "kind", origin_kind_names[row->kind]);
	json_t *unknown = json_array();

	for (size_t i = 0; i < columns->count; i++) {
		json_object_set_new(json, columns->name[i], text_json(row->value[i]));
		if (row->unknown[i])
			json_array_append_new(unknown, text_json(columns->name[i]));
	}
	if (json_array_size(unknown))
		json_object_set(json, "not_known", unknown);
	json_decref(unknown);
	json_object_set_new(json, "pod_uid", text_json(row->pod_uid));
	json_object_set_new(json, "container_id", text_json(row->container_id));
	json_object_set_new(json, "samples", json_integer(row->weight.samples));
	return json;
}
