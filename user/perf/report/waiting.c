// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The rows of --waiting: each one's time by state, and who had the CPU while it waited. */
#include <inttypes.h>

#include "base/alloc.h"
#include "base/str.h"
#include "perf/report/waiting.h"
#include "shared/clock.h"

/* The table names this many, if each has this much of the row's wait. */
#define MAX_NAMED 3
#define MIN_PERCENT 5

const char *const state_names[NR_STATES] = { "running", "runnable", "throttled", "blocked",
					     "unknown" };

struct times {
	uint64_t ns[NR_STATES]; /* here the throttled time is part of the runnable too */
	struct tally behind;
};

/* The rows, the longest runnable first. */
struct sheet {
	struct tally tally;
	const struct row **rows;
	struct dict times; /* by the address of a row */
	bool has_unknown;
};

static bool has_stacks(void *event)
{
	return ((struct event *)event)->stacks.count;
}

void waiting_trim(struct profile *profile, bool only_blocked)
{
	for (size_t i = 0; i < profile->events.count; i++) {
		struct event *event = dict_at(&profile->events, i);

		if (only_blocked && strcmp(event->name, state_names[STATE_BLOCKED]))
			dict_clear(&event->stacks, NULL);
	}
	dict_retain(&profile->events, has_stacks);
}

static struct times *times_of(struct sheet *sheet, const struct row *row)
{
	return dict_get(&sheet->times, &row, sizeof(row), sizeof(struct times));
}

static void add_stack(struct sheet *sheet, enum state state, const struct stack *stack)
{
	uint64_t ns = stack->weight.period;
	const struct weight waited = { 0, state == STATE_RUNNABLE || state == STATE_THROTTLED ? ns :
												0 };
	struct times *times = times_of(sheet, tally_add(&sheet->tally, &stack->subject, &waited));

	times->ns[state] += ns;
	times->ns[STATE_RUNNABLE] += state == STATE_THROTTLED ? ns : 0;
	times->behind.columns = sheet->tally.columns;
	if (stack->behind.origin)
		tally_add(&times->behind, &stack->behind, &waited);
	sheet->has_unknown |= state == STATE_UNKNOWN;
}

static void sheet_open(struct sheet *sheet, const struct report *report)
{
	*sheet = (struct sheet){ .tally.columns = &report->columns };
	for (int state = 0; state < NR_STATES; state++) {
		const struct event *event = dict_find_text(&report->profile->events,
							   state_names[state]);

		for (size_t i = 0; event && i < event->stacks.count; i++)
			add_stack(sheet, state, dict_at(&event->stacks, i));
	}
	sheet->rows = tally_sorted(&sheet->tally);
}

static void release_times(void *times)
{
	tally_clear(&((struct times *)times)->behind);
}

static void sheet_close(struct sheet *sheet)
{
	dict_clear(&sheet->times, release_times);
	free(sheet->rows);
	tally_clear(&sheet->tally);
}

static int compare_waits(const void *left, const void *right)
{
	return weight_compare(&(*(const struct row **)left)->weight,
			      &(*(const struct row **)right)->weight);
}

/* Longest first, whatever their kind. The caller frees the array. */
static const struct row **sorted_behind(const struct times *times)
{
	const struct row **rows = tally_sorted(&times->behind);

	qsort(rows, times->behind.rows.count, sizeof(*rows), compare_waits);
	return rows;
}

/* Such as "shop/web 71%, [host] 20%", or NULL. The caller frees it. */
static char *behind_text(const struct times *times)
{
	const struct row **rows = sorted_behind(times);
	char *text = NULL;

	for (size_t i = 0; i < times->behind.rows.count && i < MAX_NAMED; i++) {
		double percent = 100.0 * rows[i]->weight.period / times->ns[STATE_RUNNABLE];

		if (percent < MIN_PERCENT)
			break;
		set_string(&text, "%s%s%s", text ?: "", i ? ", " : "", rows[i]->text[0] ?: "-");
		for (size_t j = 1; j < times->behind.columns->count; j++)
			if (rows[i]->text[j])
				set_string(&text, "%s/%s", text, rows[i]->text[j]);
		set_string(&text, "%s %.0f%%", text, percent);
	}
	free(rows);
	return text;
}

int waiting_table(const struct report *report, FILE *out)
{
	static const char *const headings[NR_STATES] = { ">RUNNING", ">RUNNABLE", ">THROTTLED",
							 ">BLOCKED", ">UNKNOWN" };
	struct table *table = table_new();
	struct sheet sheet;
	int nr_states;

	sheet_open(&sheet, report);
	nr_states = sheet.has_unknown ? NR_STATES : STATE_UNKNOWN;
	columns_to_table(&report->columns, table);
	for (int state = 0; state < nr_states; state++)
		table_column(table, headings[state]);
	table_column(table, "BEHIND");
	for (size_t i = 0; i < sheet.tally.rows.count; i++) {
		const struct times *times = times_of(&sheet, sheet.rows[i]);
		char *behind = behind_text(times);

		row_to_table(sheet.rows[i], &report->columns, table);
		for (int state = 0; state < nr_states; state++)
			table_cellf(table, "%.3f", (double)times->ns[state] / NS_PER_SEC);
		table_cellf(table, "%s", behind ?: "-");
		free(behind);
	}
	fprintf(out, "# seconds of all threads, in %.1f s; THROTTLED is part of RUNNABLE\n",
		(double)report->profile->duration_ns / NS_PER_SEC);
	table_print(table, out);
	table_free(table);
	sheet_close(&sheet);
	return 0;
}

static json_t *json_keys(const struct row *row, const struct columns *columns)
{
	json_t *json = row_to_json(row, columns);

	json_object_del(json, "samples");
	return json;
}

static json_t *json_row(const struct row *row, const struct times *times)
{
	json_t *json = json_keys(row, times->behind.columns), *list = json_array();
	const struct row **behind = sorted_behind(times);

	for (int state = 0; state < NR_STATES; state++) {
		char *key = xasprintf("%s_ns", state_names[state]);

		json_object_set_new(json, key, json_integer(times->ns[state]));
		free(key);
	}
	for (size_t i = 0; i < times->behind.rows.count; i++) {
		json_t *other = json_keys(behind[i], times->behind.columns);

		json_object_set_new(other, "ns", json_integer(behind[i]->weight.period));
		json_array_append_new(list, other);
	}
	json_object_set_new(json, "behind", list);
	free(behind);
	return json;
}

int waiting_json(const struct report *report, FILE *out)
{
	json_t *rows = json_array();
	struct sheet sheet;

	sheet_open(&sheet, report);
	for (size_t i = 0; i < sheet.tally.rows.count; i++)
		json_array_append_new(rows,
				      json_row(sheet.rows[i], times_of(&sheet, sheet.rows[i])));
	sheet_close(&sheet);
	report_print_json(report->profile,
			  json_pack("{sI so}", "duration_ns",
				    (json_int_t)report->profile->duration_ns, "rows", rows),
			  out);
	return 0;
}

int waiting_csv(const struct report *report, FILE *out)
{
	struct sheet sheet;

	sheet_open(&sheet, report);
	fputs("kind,", out);
	for (size_t i = 0; i < report->columns.count; i++)
		csv_cell(out, report->columns.name[i], ',');
	for (int state = 0; state < NR_STATES; state++)
		fprintf(out, "%s_ns,", state_names[state]);
	fputs("behind\n", out);
	for (size_t i = 0; i < sheet.tally.rows.count; i++) {
		const struct times *times = times_of(&sheet, sheet.rows[i]);
		char *behind = behind_text(times);

		csv_cell(out, origin_kind_names[sheet.rows[i]->kind], ',');
		for (size_t j = 0; j < report->columns.count; j++)
			csv_cell(out, sheet.rows[i]->value[j], ',');
		for (int state = 0; state < NR_STATES; state++)
			fprintf(out, "%" PRIu64 ",", times->ns[state]);
		csv_cell(out, behind, '\n');
		free(behind);
	}
	sheet_close(&sheet);
	return 0;
}
