// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "cli/commands.h"
#include "cli/options.h"
#include "top/top.h"

static const char usage[] =
	"Usage: kcgmap top [OPTION...]\n"
	"Show CPU use by pod as it happens; 100% is one CPU. It samples every CPU, so\n"
	"short-lived processes count. Needs root or CAP_PERFMON.\n";

int cmd_top(int argc, char **argv)
{
	/* A prime, so as not to keep step with anything periodic. */
	struct top_request top = { .seconds = 2, .frequency = 997 };
	enum output output = OUTPUT_TABLE;
	const struct flag flags[] = {
		{ 0, "by", "KEY,...", COLUMN_KEYS "\n(default pod)", take_columns, &top.columns },
		{ 'd', "interval", "SECONDS", "between updates (default 2)", take_number,
		  &(struct bounded){ &top.seconds, 0.1, 86400 } },
		{ 'c', "count", "N", "stop after N updates", take_number,
		  &(struct bounded){ &top.count, 1, 1e9 } },
		/* The kernel's timer goes no faster. */
		{ 'F', "frequency", "HZ", "samples a second on each CPU (default 997)", take_number,
		  &(struct bounded){ &top.frequency, 1, 100000 } },
		{ 'b', "batch", NULL, "print one table after another, as in a pipe", take_switch,
		  &top.batch },
		{ 'o', "output", "FORMAT", "table (default), or json: a line per update",
		  take_output, &(struct output_choice){ &output, OFFER(TABLE) | OFFER(JSON) } },
		SAMPLE_FILTER_FLAGS(&top.filter),
		{},
	};
	const struct syntax syntax = { .usage = usage,
				       .flags = flags,
				       .notes = "Keys, " TOP_KEYS "\n" };
	int status = flags_parse(&syntax, argc, argv);

	top.json = output == OUTPUT_JSON;
	if (!top.columns.count)
		columns_parse(&top.columns, "pod", NULL);
	if (status == KEEP_GOING)
		status = top_run(&top);
	columns_free(&top.columns);
	filter_free(&top.filter);
	return status;
}
