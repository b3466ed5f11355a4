// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <inttypes.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/text.h"
#include "shared/clock.h"
#include "top/view.h"

/* The alternate screen, with no cursor and no wrapping of long lines; and back. */
#define ENTER "\033[?1049h\033[?25l\033[?7l"
#define LEAVE "\033[?7h\033[?25h\033[?1049l"
#define HOME "\033[H"
#define CLEAR_LINE "\033[K"
#define CLEAR_BELOW "\033[J"

static struct termios saved;

void interval_note(struct interval *interval, const char *text, uint64_t samples)
{
	*(uint64_t *)dict_get_text(&interval->notes, text, sizeof(samples)) += samples;
}

void interval_free(struct interval *interval)
{
	tally_clear(&interval->tally);
	strains_free(&interval->strains);
	dict_clear(&interval->notes, NULL);
	dict_clear(&interval->nodes, NULL);
}

/* Of the samples that found a CPU busy. */
static double unattributed_percent(const struct interval *interval)
{
	uint64_t busy = interval->samples - interval->idle;

	return busy ? 100.0 * interval->unknown / busy : 0;
}

/* 100 is one CPU. */
static double cpu_percent(const struct interval *interval, const struct row *row)
{
	return 100.0 * row->weight.period / interval->elapsed_ns;
}

static void format_time(char *text, size_t size, const char *format,
			struct tm *(*convert)(const time_t *now))
{
	time_t now = time(NULL);

	strftime(text, size, format, convert(&now));
}

/* A group of columns is left out where the node has none of its figures. */
struct layout {
	bool nodes, limits, pressure, io;
};

static struct layout choose_layout(const struct interval *interval, const struct row **rows)
{
	struct layout layout = { .nodes = interval->nodes.count };

	for (size_t i = 0; i < interval->tally.rows.count; i++) {
		struct strain strain = strains_of_row(&interval->strains, rows[i]);

		layout.limits |= strain.quota.millicpus != LIMIT_NOT_AVAILABLE;
		layout.pressure |= strain.pressure[RESOURCE_CPU] >= 0;
		layout.io |= strain.io_bytes[IO_READ] >= 0;
	}
	return layout;
}

static void add_columns(struct table *table, struct layout layout)
{
	if (layout.nodes)
		table_column(table, ">NODES");
	table_column(table, ">CPU");
	table_column(table, ">SAMPLES");
	if (layout.limits) {
		table_column(table, ">LIMIT");
		table_column(table, ">THROTTLED");
	}
	if (layout.pressure) {
		table_column(table, ">CPU-WAIT");
		table_column(table, ">IO-WAIT");
		table_column(table, ">MEM-WAIT");
	}
	if (layout.io) {
		table_column(table, ">READ/S");
		table_column(table, ">WRITE/S");
	}
}

static void add_percent(struct table *table, double percent)
{
	if (percent < 0)
		table_cell(table, NULL);
	else
		table_cellf(table, "%.0f%%", percent);
}

/* Takes @text. */
static void add_if_known(struct table *table, bool known, char *text)
{
	table_cell(table, known ? text : NULL);
	free(text);
}

static void add_cells(struct table *table, struct layout layout, const struct interval *interval,
		      const struct row *row)
{
	struct strain strain = strains_of_row(&interval->strains, row);
	const struct bandwidth *quota = &strain.quota;
	double seconds = (double)interval->elapsed_ns / NS_PER_SEC;

	if (layout.nodes)
		table_cellf(table, "%zu", strains_parts(&interval->strains, row)->count);
	table_cellf(table, "%.1f%%", cpu_percent(interval, row));
	table_cellf(table, "%" PRIu64, row->weight.samples);
	if (layout.limits) {
		add_if_known(table, quota->millicpus != LIMIT_NOT_AVAILABLE,
			     limit_format_millicpus(quota->millicpus));
		add_percent(table, quota->periods ? 100.0 * quota->throttled / quota->periods : -1);
	}
	for (int i = 0; layout.pressure && i < NR_RESOURCES; i++)
		add_percent(table, strain.pressure[i]);
	for (int i = 0; layout.io && i < NR_DIRECTIONS; i++)
		add_if_known(table, strain.io_bytes[i] >= 0,
			     limit_format_bytes(strain.io_bytes[i] / seconds));
}

static void print_first_line(const struct interval *interval, FILE *out)
{
	char now[32];

	if (interval->nodes.count == 1) {
		char *node = text_column(interval->nodes.entries[0]->key);

		fprintf(out, "# node %s, ", node);
		free(node);
	} else if (interval->nodes.count) {
		fprintf(out, "# %zu nodes, ", interval->nodes.count);
	} else {
		format_time(now, sizeof(now), "%T", localtime);
		fprintf(out, "# %s  ", now);
	}
	fprintf(out,
		"%d CPUs, %" PRIu64 " samples in %.1f s, %" PRIu64 " lost, %.1f%% unattributed%s\n",
		interval->nr_cpus, interval->samples, (double)interval->elapsed_ns / NS_PER_SEC,
		interval->losses.lost, unattributed_percent(interval),
		interval->losses.throttles ? ", throttled: lower -F" : "");
}

void view_text(const struct interval *interval, FILE *out)
{
	const struct tally *tally = &interval->tally;
	const struct row **rows = tally_sorted(tally);
	struct layout layout = choose_layout(interval, rows);
	struct table *table = table_new();

	print_first_line(interval, out);
	column_gaps_print(&interval->notes, "# ", out);
	columns_to_table(tally->columns, table);
	add_columns(table, layout);
	for (size_t i = 0; i < tally->rows.count; i++) {
		row_to_table(rows[i], tally->columns, table);
		add_cells(table, layout, interval, rows[i]);
	}
	table_print(table, out);
	table_free(table);
	free(rows);
}

static json_t *rows_to_json(const struct interval *interval)
{
	const struct row **rows = tally_sorted(&interval->tally);
	json_t *list = json_array();

	for (size_t i = 0; i < interval->tally.rows.count; i++) {
		struct strain strain = strains_of_row(&interval->strains, rows[i]);
		size_t nr_parts = strains_parts(&interval->strains, rows[i])->count;
		json_t *row = row_to_json(rows[i], interval->tally.columns);

		if (interval->nodes.count)
			json_object_set_new(row, "nodes", json_integer(nr_parts));
		json_object_set_new(row, "cpu_percent", json_real(cpu_percent(interval, rows[i])));
		strain_to_json(row, &strain);
		json_array_append_new(list, row);
	}
	free(rows);
	return list;
}

static json_t *notes_to_json(const struct dict *notes)
{
	json_t *object = json_object();

	for (size_t i = 0; i < notes->count; i++) {
		char *text = text_escape(notes->entries[i]->key, "");

		json_object_set_new(object, text, json_integer(*(uint64_t *)dict_at(notes, i)));
		free(text);
	}
	return object;
}

static void add_nodes(json_t *json, const struct dict *nodes)
{
	json_t *list = json_array();

	for (size_t i = 0; i < nodes->count; i++)
		json_array_append_new(list, text_json(nodes->entries[i]->key));
	if (nodes->count)
		json_object_set(json, "nodes", list);
	else
		json_object_set_new(json, "node", text_json(this_node()));
	json_decref(list);
}

void view_json(const struct interval *interval, FILE *out)
{
	json_t *json;
	char now[32];

	format_time(now, sizeof(now), "%FT%TZ", gmtime);
	json = json_pack("{ss sf si sI sI sI sI sI sf sI so so}", "time", now, "seconds",
			 (double)interval->elapsed_ns / NS_PER_SEC, "cpus", interval->nr_cpus,
			 "samples", (json_int_t)interval->samples, "idle_samples",
			 (json_int_t)interval->idle, "unknown_samples",
			 (json_int_t)interval->unknown, "lost", (json_int_t)interval->losses.lost,
			 "throttles", (json_int_t)interval->losses.throttles,
			 "unattributed_percent", unattributed_percent(interval), "left_out",
			 (json_int_t)interval->left_out, "notes", notes_to_json(&interval->notes),
			 "rows", rows_to_json(interval));
	add_nodes(json, &interval->nodes);
	json_dumpf(json, out, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(6));
	fputc('\n', out);
	json_decref(json);
}

void screen_enter(void)
{
	struct termios raw;

	tcgetattr(STDIN_FILENO, &saved);
	raw = saved;
	raw.c_lflag &= ~(ICANON | ECHO);
	raw.c_cc[VMIN] = 1;
	tcsetattr(STDIN_FILENO, TCSANOW, &raw);
	fputs(ENTER, stdout);
}

void screen_leave(void)
{
	fputs(LEAVE, stdout);
	fflush(stdout);
	tcsetattr(STDIN_FILENO, TCSANOW, &saved);
}

void screen_draw(const char *text, const char *footer)
{
	struct winsize size = { 0 };
	int room;

	ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
	room = (size.ws_row ?: 24) - 2;
	fputs(HOME, stdout);
	for (; *text && room > 0; room--) {
		int len = strcspn(text, "\n");

		printf(CLEAR_LINE "%.*s\n", len, text);
		text += len + !!text[len];
	}
	printf(CLEAR_BELOW "%s\n%s", *text ? "..." : "", footer);
	fflush(stdout);
}
