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

static uint64_t all_samples(const struct interval *interval)
{
	uint64_t samples = 0;

	for (int kind = 0; kind < NR_ORIGIN_KINDS; kind++)
		samples += interval->kinds[kind];
	return samples;
}

/* Of the samples that found a CPU busy. */
static double unattributed_percent(const struct interval *interval)
{
	uint64_t busy = all_samples(interval) - interval->kinds[ORIGIN_IDLE];

	return busy ? 100.0 * interval->kinds[ORIGIN_UNKNOWN] / busy : 0;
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

/* Without the CPU controller, or where its files are out of sight, there is nothing to show. */
static bool knows_limits(const struct interval *interval, const struct row **rows)
{
	for (size_t i = 0; i < interval->tally.rows.count; i++)
		if (quotas_of_row(&interval->quotas, rows[i]).millicpus != LIMIT_NOT_AVAILABLE)
			return true;
	return false;
}

static void add_limit_cells(struct table *table, struct bandwidth quota)
{
	char *limit = limit_format_millicpus(quota.millicpus);

	table_cell(table, quota.millicpus == LIMIT_NOT_AVAILABLE ? NULL : limit);
	if (quota.periods)
		table_cellf(table, "%.0f%%", 100.0 * quota.throttled / quota.periods);
	else
		table_cell(table, NULL);
	free(limit);
}

static void add_limit_json(json_t *row, struct bandwidth quota)
{
	if (quota.millicpus == LIMIT_NOT_AVAILABLE)
		return;
	json_object_set_new(row, "cpu_limit_millicpus",
			    quota.millicpus == LIMIT_NONE ? json_null() :
							    json_integer(quota.millicpus));
	json_object_set_new(row, "periods", json_integer(quota.periods));
	json_object_set_new(row, "throttled_periods", json_integer(quota.throttled));
}

void view_text(const struct interval *interval, FILE *out)
{
	const struct tally *tally = &interval->tally;
	const struct row **rows = tally_sorted(tally);
	bool with_limits = knows_limits(interval, rows);
	struct table *table = table_new();
	char now[32];

	format_time(now, sizeof(now), "%T", localtime);
	fprintf(out,
		"# %s  %d CPUs, %" PRIu64 " samples in %.1f s, %" PRIu64
		" lost, %.1f%% unattributed%s\n",
		now, interval->nr_cpus, all_samples(interval),
		(double)interval->elapsed_ns / NS_PER_SEC, interval->losses.lost,
		unattributed_percent(interval),
		interval->losses.throttles ? ", throttled: lower -F" : "");
	left_out_print(&interval->left_out, "samples", "# ", out);
	column_gaps_print(&interval->gaps, "# ", out);
	columns_to_table(tally->columns, table);
	table_column(table, ">CPU");
	table_column(table, ">SAMPLES");
	if (with_limits) {
		table_column(table, ">LIMIT");
		table_column(table, ">THROTTLED");
	}
	for (size_t i = 0; i < tally->rows.count; i++) {
		row_to_table(rows[i], tally->columns, table);
		table_cellf(table, "%.1f%%", cpu_percent(interval, rows[i]));
		table_cellf(table, "%" PRIu64, rows[i]->weight.samples);
		if (with_limits)
			add_limit_cells(table, quotas_of_row(&interval->quotas, rows[i]));
	}
	table_print(table, out);
	table_free(table);
	free(rows);
}

void view_json(const struct interval *interval, FILE *out)
{
	const struct row **rows = tally_sorted(&interval->tally);
	json_t *list = json_array(), *json;
	char now[32];

	for (size_t i = 0; i < interval->tally.rows.count; i++) {
		json_t *row = row_to_json(rows[i], interval->tally.columns);

		json_object_set_new(row, "cpu_percent", json_real(cpu_percent(interval, rows[i])));
		add_limit_json(row, quotas_of_row(&interval->quotas, rows[i]));
		json_array_append_new(list, row);
	}
	format_time(now, sizeof(now), "%FT%TZ", gmtime);
	json = json_pack("{ss sf si sI sI sI sf sI so}", "time", now, "seconds",
			 (double)interval->elapsed_ns / NS_PER_SEC, "cpus", interval->nr_cpus,
			 "samples", (json_int_t)all_samples(interval), "lost",
			 (json_int_t)interval->losses.lost, "throttles",
			 (json_int_t)interval->losses.throttles, "unattributed_percent",
			 unattributed_percent(interval), "left_out",
			 (json_int_t)left_out_total(&interval->left_out), "rows", list);
	json_object_set_new(json, "node", text_json(this_node()));
	json_dumpf(json, out, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(6));
	fputc('\n', out);
	json_decref(json);
	free(rows);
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
