// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The rows of a diff: each container's functions, by the change in their time, callees included. */
#include <inttypes.h>
#include <math.h>

#include "base/alloc.h"
#include "base/text.h"
#include "perf/report/diff.h"
#include "shared/util.h"

#define DEFAULT_ROWS 10
/* Changes within this much of each other may well be one, seen in a function and in its callers. */
#define ALIKE 0.2

struct function_row {
	const struct row *group;
	const char *name;
	struct change change;
	size_t depth; /* its least distance from the outermost frame */
	size_t stack; /* the last that it was in, since a recursive call counts once */
};

struct ranking {
	struct dict functions; /* by group and name */
	struct dict names; /* the distinct ones */
	size_t nr_stacks;
	struct function_row **rows;
};

static void add_stack(void *data, const struct stack *stack, const struct row *group,
		      const struct change *change)
{
	struct ranking *ranking = data;

	ranking->nr_stacks++;
	for (size_t depth = 0; depth < stack->depth; depth++) {
		const char *name = stack->frames[stack->depth - 1 - depth]->name;
		const void *key[] = { group, dict_get_text(&ranking->names, name, 0) };
		struct function_row *row = dict_get(&ranking->functions, key, sizeof(key),
						    sizeof(*row));

		if (!row->name || depth < row->depth)
			row->depth = depth;
		if (row->stack != ranking->nr_stacks)
			change_add(&row->change, change);
		row->group = group;
		row->name = name;
		row->stack = ranking->nr_stacks;
	}
}

/* Rises come first, then falls, and then what may be noise. */
static int class_of(const struct function_row *row)
{
	return change_is_noise(&row->change) ? 2 : change_size(&row->change) < 0;
}

static double size_of(const struct function_row *row)
{
	return fabs(change_size(&row->change));
}

static int compare_sizes(const void *left, const void *right)
{
	const struct function_row *a = *(struct function_row *const *)left;
	const struct function_row *b = *(struct function_row *const *)right;

	return class_of(a) - class_of(b)		   ?:
		       KCG_COMPARE(size_of(b), size_of(a)) ?:
		       KCG_COMPARE(a->depth, b->depth)	   ?:
							     strcmp(a->name, b->name);
}

/* The part of its time that both sides have. */
static double unchanged(const struct function_row *row)
{
	return fmin(row->change.rate[BEFORE], row->change.rate[AFTER]);
}

/*
 * A new call adds the same time to all its callers, give or take some noise. So of changes that are
 * alike, the first is that of the function which did the least besides.
 */
static void put_causes_first(struct function_row **rows, size_t count)
{
	for (size_t i = 0; i < count && class_of(rows[i]) != 2; i++) {
		double least = size_of(rows[i]) -
			       fmax(ALIKE * size_of(rows[i]),
				    fmin(change_noise(&rows[i]->change), size_of(rows[i]) / 2));
		struct function_row *best;
		size_t place = i;

		for (size_t j = i + 1; j < count && class_of(rows[j]) == class_of(rows[i]) &&
				       size_of(rows[j]) >= least;
		     j++)
			if (rows[j]->group == rows[i]->group &&
			    unchanged(rows[j]) < unchanged(rows[place]))
				place = j;
		best = rows[place];
		memmove(rows + i + 1, rows + i, (place - i) * sizeof(*rows));
		rows[i] = best;
	}
}

/* Keep @most rises and as many falls. Noise only fills up a short list. */
static void keep_first(struct function_row **rows, size_t most)
{
	size_t kept = 0, seen[2] = { 0 };

	for (struct function_row **row = rows; *row; row++)
		if (class_of(*row) == 2 ? kept < most : seen[class_of(*row)]++ < most)
			rows[kept++] = *row;
	rows[kept] = NULL;
}

/* With @most 0, all rows are kept. They end with a NULL. */
static void ranking_open(struct ranking *ranking, struct diff *diff, size_t most)
{
	*ranking = (struct ranking){ 0 };
	diff_each(diff, add_stack, ranking);
	ranking->rows = xcalloc(ranking->functions.count + 1, sizeof(*ranking->rows));
	for (size_t i = 0; i < ranking->functions.count; i++)
		ranking->rows[i] = dict_at(&ranking->functions, i);
	qsort(ranking->rows, ranking->functions.count, sizeof(*ranking->rows), compare_sizes);
	put_causes_first(ranking->rows, ranking->functions.count);
	keep_first(ranking->rows, most ?: SIZE_MAX);
}

static void ranking_close(struct ranking *ranking)
{
	dict_clear(&ranking->functions, NULL);
	dict_clear(&ranking->names, NULL);
	free(ranking->rows);
}

static void table_rate(struct table *table, const struct diff *diff, double rate, bool with_sign)
{
	char *text = diff_rate_text(diff, rate, with_sign);

	table_cellf(table, "%s", text);
	free(text);
}

int diff_table(const struct report *report, FILE *out)
{
	static const char *const headings[] = { ">BEFORE", ">AFTER", ">CHANGE", "NOISE", "SYMBOL" };
	char *heading = diff_heading(report->diff);
	struct table *table = table_new();
	struct ranking ranking;

	ranking_open(&ranking, report->diff, report->symbols ?: DEFAULT_ROWS);
	columns_to_table(&report->columns, table);
	for (size_t i = 0; i < ARRAY_SIZE(headings); i++)
		table_column(table, headings[i]);
	for (struct function_row **row = ranking.rows; *row; row++) {
		const struct change *change = &(*row)->change;

		row_to_table((*row)->group, &report->columns, table);
		table_rate(table, report->diff, change->rate[BEFORE], false);
		table_rate(table, report->diff, change->rate[AFTER], false);
		table_rate(table, report->diff, change_size(change), true);
		table_cellf(table, "%s", change_is_noise(change) ? "within" : "beyond");
		table_cellf(table, "%s", (*row)->name);
	}
	fprintf(out, "# %s\n# %s for each replica, callees included; %s\n", heading,
		diff_is_time(report->diff) ? "percent of one CPU" :
					     event_unit(report->diff->sides[AFTER].event),
		*ranking.rows && class_of(*ranking.rows) != 2 ?
			"rises first" :
			"no change is beyond the noise of sampling");
	table_print(table, out);
	table_free(table);
	ranking_close(&ranking);
	free(heading);
	return 0;
}

static json_t *json_side(const struct side *side)
{
	return json_pack("{so sI sI}", "name", text_json(side->name), "pods",
			 (json_int_t)side->pods.count, "samples", (json_int_t)side->total.samples);
}

static json_t *json_row(const struct report *report, const struct function_row *row)
{
	json_t *json = row_to_json(row->group, &report->columns);
	const struct change *change = &row->change;

	json_object_del(json, "pod_uid");
	json_object_del(json, "container_id");
	json_object_del(json, "samples");
	json_object_update_new(
		json, json_pack("{ss sf sf sf sf sb sI sI}", "symbol", row->name, "before",
				change->rate[BEFORE], "after", change->rate[AFTER], "change",
				change_size(change), "noise", change_noise(change), "within_noise",
				change_is_noise(change), "before_samples",
				(json_int_t)change->weight[BEFORE].samples, "after_samples",
				(json_int_t)change->weight[AFTER].samples));
	return json;
}

int diff_json(const struct report *report, FILE *out)
{
	const struct side *sides = report->diff->sides;
	json_t *rows = json_array();
	struct ranking ranking;

	ranking_open(&ranking, report->diff, report->symbols);
	for (size_t i = 0; ranking.rows[i]; i++)
		json_array_append_new(rows, json_row(report, ranking.rows[i]));
	ranking_close(&ranking);
	report_print_json(NULL,
			  json_pack("{ss ss so so so}", "event", sides[AFTER].event->name, "unit",
				    event_unit(sides[AFTER].event), "before",
				    json_side(&sides[BEFORE]), "after", json_side(&sides[AFTER]),
				    "rows", rows),
			  out);
	return 0;
}

int diff_csv(const struct report *report, FILE *out)
{
	struct ranking ranking;

	ranking_open(&ranking, report->diff, report->symbols);
	fputs("kind,", out);
	for (size_t i = 0; i < report->columns.count; i++)
		csv_cell(out, report->columns.name[i], ',');
	fputs("symbol,before,after,change,noise\n", out);
	for (size_t i = 0; ranking.rows[i]; i++) {
		const struct function_row *row = ranking.rows[i];

		csv_cell(out, origin_kind_names[row->group->kind], ',');
		for (size_t j = 0; j < report->columns.count; j++)
			csv_cell(out, row->group->value[j], ',');
		csv_cell(out, row->name, ',');
		fprintf(out, "%.2f,%.2f,%.2f,%.2f\n", row->change.rate[BEFORE],
			row->change.rate[AFTER], change_size(&row->change),
			change_noise(&row->change));
	}
	ranking_close(&ranking);
	return 0;
}
