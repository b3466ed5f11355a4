// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "base/alloc.h"
#include "base/log.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "top/top.h"

static const char usage[] =
	"Usage: kcgmap top [OPTION...]\n"
	"Show CPU use by pod as it happens, and who waits; 100% is one CPU. It samples every\n"
	"CPU, so short-lived processes count. Needs root or CAP_PERFMON.\n";

static int take_input(const struct flag *flag, const char *value, char **error __always_unused)
{
	struct top_request *top = flag->target;

	top->inputs[top->nr_inputs++] = value;
	return 0;
}

static int run(struct top_request *top, const char *command)
{
	if (!top->nr_inputs)
		return top_run(top);
	if (filter_is_active(&top->filter))
		return log_usage(command,
				 "saved updates can't be filtered; give filters on the nodes");
	return top_merge(top);
}

int cmd_top(int argc, char **argv)
{
	/* A prime, so as not to keep step with anything periodic. */
	struct top_request top = { .seconds = 2,
				   .frequency = 997,
				   .inputs = xcalloc(argc, sizeof(*top.inputs)) };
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
		{ 0, "cgroup", "DIR", "sample only this cgroup, such as one of kind's nodes",
		  take_text, &top.cgroup },
		{ 'i', "input", "FILE", "add up saved JSON updates instead; give it for each node",
		  take_input, &top },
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
		status = run(&top, argv[0]);
	free(top.inputs);
	columns_free(&top.columns);
	filter_free(&top.filter);
	return status;
}
