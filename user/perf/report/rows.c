// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The formats that have a row for each group: table, JSON and CSV. */
#include <inttypes.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "perf/report/profile.h"

/* An event's rows, in the order of printing. */
struct sheet {
	const struct event *event;
	struct tally tally;
	const struct row **rows;
};

static void sheet_open(struct sheet *sheet, const struct report *report, size_t index)
{
	const struct event *event = dict_at(&report->profile->events, index);

	*sheet = (struct sheet){ .event = event, .tally.columns = &report->columns };
	for (size_t i = 0; i < event->stacks.count; i++) {
		const struct stack *stack = dict_at(&event->stacks, i);
		struct row *row = tally_add(&sheet->tally, &stack->subject, &stack->weight);
		const char *symbol = stack->frames[0]->name;

		weight_add(dict_get(&row->symbols, symbol, strlen(symbol), sizeof(struct weight)),
			   &stack->weight);
	}
	sheet->rows = tally_sorted(&sheet->tally);
}

static void sheet_close(struct sheet *sheet)
{
	free(sheet->rows);
	tally_clear(&sheet->tally);
}

static double share(const struct sheet *sheet, const struct weight *weight)
{
	return weight_percent(weight, &sheet->tally.total);
}

struct symbol {
	const char *name;
	const struct weight *weight;
};

static int compare_symbols(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	return weight_compare(a->weight, b->weight) ?: strcmp(a->name, b->name);
}

/* The heaviest symbols of @row, up to one without a name. The caller frees the array. */
static struct symbol *top_symbols(const struct report *report, const struct row *row)
{
	size_t count = row->symbols.count;
	struct symbol *symbols = xcalloc(count + 1, sizeof(*symbols));

	for (size_t i = 0; i < count; i++)
		symbols[i] = (struct symbol){ row->symbols.entries[i]->key,
					      dict_at(&row->symbols, i) };
	qsort(symbols, count, sizeof(*symbols), compare_symbols);
	if (report->symbols < count)
		symbols[report->symbols].name = NULL;
	return symbols;
}

static void table_weight(struct table *table, const struct sheet *sheet,
			 const struct weight *weight)
{
	table_cellf(table, "%.2f%%", share(sheet, weight));
	table_cellf(table, "%" PRIu64, weight->samples);
}

static void table_row(struct table *table, const struct report *report, const struct sheet *sheet,
		      const struct row *row)
{
	struct symbol *symbols = top_symbols(report, row);

	row_to_table(row, &report->columns, table);
	table_weight(table, sheet, &row->weight);
	if (report->symbols)
		table_cellf(table, "%s", "");
	for (const struct symbol *symbol = symbols; symbol->name; symbol++) {
		for (size_t i = 0; i < report->columns.count; i++)
			table_cellf(table, "%s", "");
		table_weight(table, sheet, symbol->weight);
		table_cellf(table, "%s", symbol->name);
	}
	free(symbols);
}

int report_table(const struct report *report, FILE *out)
{
	for (size_t i = 0; i < report->profile->events.count; i++) {
		struct table *table = table_new();
		struct sheet sheet;

		sheet_open(&sheet, report, i);
		columns_to_table(&report->columns, table);
		table_column(table, ">SHARE");
		table_column(table, ">SAMPLES");
		if (report->symbols)
			table_column(table, "SYMBOL");
		for (size_t j = 0; j < sheet.tally.rows.count; j++)
			table_row(table, report, &sheet, sheet.rows[j]);
		fprintf(out, "%s# %" PRIu64 " samples of %s", i ? "\n" : "",
			sheet.event->total.samples, sheet.event->name);
		if (sheet.event->unit)
			fprintf(out, "; SHARE is of their %" PRIu64 " %s",
				sheet.event->total.period, sheet.event->unit);
		fputc('\n', out);
		table_print(table, out);
		table_free(table);
		sheet_close(&sheet);
	}
	return 0;
}

static json_t *json_weight(json_t *json, const struct sheet *sheet, const struct weight *weight)
{
	json_object_set_new(json, "samples", json_integer(weight->samples));
	json_object_set_new(json, "period", json_integer(weight->period));
	json_object_set_new(json, "percent", json_real(share(sheet, weight)));
	return json;
}

static json_t *json_row(const struct report *report, const struct sheet *sheet,
			const struct row *row)
{
	json_t *json = json_weight(row_to_json(row, &report->columns), sheet, &row->weight);
	struct symbol *symbols = top_symbols(report, row);
	json_t *list = json_array();

	for (const struct symbol *symbol = symbols; symbol->name; symbol++)
		json_array_append_new(list, json_weight(json_pack("{ss}", "symbol", symbol->name),
							sheet, symbol->weight));
	json_object_set_new(json, "symbols", list);
	free(symbols);
	return json;
}

void report_print_json(const struct profile *profile, json_t *json, FILE *out)
{
	json_t *whole = profile ?
				json_pack("{sI s[]}", "lost", (json_int_t)profile->lost, "nodes") :
				json_object();

	for (size_t i = 0; profile && i < profile->nodes.count; i++)
		json_array_append_new(json_object_get(whole, "nodes"),
				      text_json(profile->nodes.entries[i]->key));
	json_object_update_new(whole, json);
	json_dumpf(whole, out, JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(6));
	fputc('\n', out);
	json_decref(whole);
}

int report_json(const struct report *report, FILE *out)
{
	json_t *events = json_array();

	for (size_t i = 0; i < report->profile->events.count; i++) {
		json_t *rows = json_array();
		struct sheet sheet;

		sheet_open(&sheet, report, i);
		for (size_t j = 0; j < sheet.tally.rows.count; j++)
			json_array_append_new(rows, json_row(report, &sheet, sheet.rows[j]));
		json_array_append_new(
			events, json_pack("{so sI sI ss so}", "event", text_json(sheet.event->name),
					  "samples", (json_int_t)sheet.event->total.samples,
					  "period", (json_int_t)sheet.event->total.period, "unit",
					  event_unit(sheet.event), "rows", rows));
		sheet_close(&sheet);
	}
	report_print_json(report->profile, json_pack("{so}", "events", events), out);
	return 0;
}

/* RFC 4180, and an apostrophe before what a spreadsheet would take for a formula. */
void csv_cell(FILE *out, const char *value, char end)
{
	char *text = text_escape(value ?: "", "");
	const char *quote = strpbrk(text, "\",; ") ? "\"" : "";
	char first = text[strspn(text, " ")];

	fprintf(out, "%s%s", quote, first && strchr("=+-@", first) ? "'" : "");
	for (const char *c = text; *c; c++)
		fprintf(out, "%s%c", *c == '"' ? "\"" : "", *c);
	fprintf(out, "%s%c", quote, end);
	free(text);
}

static void csv_line(FILE *out, const struct report *report, const struct sheet *sheet,
		     const struct row *row, const struct symbol *symbol)
{
	csv_cell(out, sheet->event->name, ',');
	csv_cell(out, origin_kind_names[row->kind], ',');
	for (size_t i = 0; i < report->columns.count; i++)
		csv_cell(out, row->value[i], ',');
	csv_cell(out, row->pod_uid, ',');
	csv_cell(out, row->container_id, ',');
	if (report->symbols)
		csv_cell(out, symbol->name, ',');
	fprintf(out, "%" PRIu64 ",%" PRIu64 ",%.2f\n", symbol->weight->samples,
		symbol->weight->period, share(sheet, symbol->weight));
}

/* A row's other symbols share one line without a name, so that the column still adds up. */
static void csv_row(FILE *out, const struct report *report, const struct sheet *sheet,
		    const struct row *row)
{
	struct symbol *symbols = top_symbols(report, row);
	struct weight rest = row->weight;

	for (const struct symbol *symbol = symbols; symbol->name; symbol++) {
		csv_line(out, report, sheet, row, symbol);
		rest.samples -= symbol->weight->samples;
		rest.period -= symbol->weight->period;
	}
	if (rest.samples)
		csv_line(out, report, sheet, row, &(struct symbol){ .weight = &rest });
	free(symbols);
}

int report_csv(const struct report *report, FILE *out)
{
	fputs("event,kind,", out);
	for (size_t i = 0; i < report->columns.count; i++)
		csv_cell(out, report->columns.name[i], ',');
	fprintf(out, "pod_uid,container_id,%ssamples,period,percent\n",
		report->symbols ? "symbol," : "");
	for (size_t i = 0; i < report->profile->events.count; i++) {
		struct sheet sheet;

		sheet_open(&sheet, report, i);
		for (size_t j = 0; j < sheet.tally.rows.count; j++)
			csv_row(out, report, &sheet, sheet.rows[j]);
		sheet_close(&sheet);
	}
	return 0;
}
