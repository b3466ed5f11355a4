// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/str.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "perf/report/report.h"
#include "perf/report/saved.h"

#define DEFAULT_SYMBOLS 5

static const char usage[] =
	"Usage: kcgmap perf report [OPTION...]\n"
	"Show a perf recording by pod. This needs no perf, no module and no root.\n";
static const char notes[] = "Example: kcgmap perf report --format svg >flame.svg\n";

static const struct format {
	const char *name;
	int (*print)(const struct report *report, FILE *out);
	const char *by; /* the default */
	bool has_rows;
} formats[] = {
	{ "table", report_table, "pod", true },
	{ "json", report_json, "pod", true },
	{ "csv", report_csv, "pod", true },
	{ "folded", report_folded, "container", false },
	{ "svg", report_svg, "container", false },
	{ "pprof", report_pprof, "container", false },
	{ "profile", report_saved, "container", false },
};

static int take_input(const struct flag *flag, const char *value, char **error __always_unused)
{
	struct report_request *request = flag->target;

	request->inputs[request->nr_inputs++] = value;
	return 0;
}

static int take_format(const struct flag *flag, const char *value, char **error)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		if (!strcmp(value, formats[i].name)) {
			*(const struct format **)flag->target = &formats[i];
			return 0;
		}
	}
	return set_error(error, -EINVAL,
			 "'%s' is not table, json, csv, folded, svg, pprof or profile", value);
}

static int take_symbols(const struct flag *flag, const char *value, char **error)
{
	char *end = "";
	long count = value ? strtol(value, &end, 10) : DEFAULT_SYMBOLS;

	if (*end || count < 1 || count > INT_MAX)
		return set_error(error, -EINVAL, "'%s' is not a positive number", value);
	*(unsigned int *)flag->target = count;
	return 0;
}

static int take_folder(const struct flag *flag, const char *value, char **error)
{
	char *inside = xasprintf("%s/.", value);
	int err = access(inside, X_OK) ? -errno : 0;

	free(inside);
	return err ? set_error(error, err, "'%s': %s", value, strerror(-err)) :
		     take_text(flag, value, error);
}

static int run(struct report_request *request, const struct format *format, const char *command)
{
	/* A cluster's nodes get the options of the final report, and save profiles for it. */
	if (request->report.symbols && !format->has_rows && format->print != report_saved)
		return log_usage(command, "--symbols is for table, json and csv");
	if (format->print == report_pprof && isatty(STDOUT_FILENO))
		return log_usage(command, "pprof is binary: redirect it to a file");
	if (request->nr_inputs > 1 && request->recording.labels_path)
		return log_usage(
			command,
			"--labels is for one recording; keep each label file beside its data");
	if (!request->nr_inputs)
		request->inputs[request->nr_inputs++] = "perf.data";
	if (!request->report.columns.count)
		columns_parse(&request->report.columns, format->by, NULL);
	request->print = format->print;
	request->has_rows = format->has_rows;
	request->shows_functions = request->report.symbols || !format->has_rows;
	return report_run(request);
}

int cmd_report(int argc, char **argv)
{
	struct report_request request = { .inputs = xcalloc(argc, sizeof(*request.inputs)) };
	struct symbol_sources *sources = &request.sources;
	const struct format *format = formats;
	const struct flag flags[] = {
		{ 'i', "input", "FILE",
		  "a recording (default perf.data) or saved profile; give it again to merge",
		  take_input, &request },
		{ 0, "by", "KEY,...", COLUMN_KEYS "\n(default pod; container for folded and svg)",
		  take_columns, &request.report.columns },
		{ 0, "symbols", "[=N]", "list the top N symbols under each row (default 5)",
		  take_symbols, &request.report.symbols },
		{ 'o', "format", "FORMAT",
		  "table (default), json, csv, folded, svg, pprof or profile", take_format,
		  &format },
		{ 0, "output", "FORMAT",
		  "table (default), json, csv, folded, svg, pprof or profile", take_format,
		  &format },
		{ 0, "addresses", NULL, "keep each address in a saved profile, for pprof",
		  take_switch, &request.keeps_addresses },
		{ 'e', "event", "NAME", "only this event", take_text, &request.event },
		SAMPLE_FILTER_FLAGS(&request.filter),
		{ 0, "labels", "FILE", "the label file (default: the recording's name + .kcgmap)",
		  take_text, &request.recording.labels_path },
		{ 0, "no-labels", NULL, "use no label file", take_switch,
		  &request.recording.no_labels },
		{ 0, "pods-file", "FILE", "take missing names from a saved pod list", take_text,
		  &request.pods_file },
		{ 'f', "force", NULL, "read a file that another user owns", take_switch,
		  &request.recording.force },
		{ 0, "symfs", "DIR", "look below DIR for unstripped builds and debugging symbols",
		  take_folder, &sources->symfs },
		{ 0, "kallsyms", "FILE",
		  "name the kernel's functions by this copy of /proc/kallsyms", take_text,
		  &sources->kallsyms },
		{ 0, "vmlinux", "FILE", "name them by this kernel image", take_text,
		  &sources->vmlinux },
		{ 0, "inline", NULL, "add inlined functions, where debugging symbols are at hand",
		  take_switch, &sources->inlines },
		{},
	};
	const struct syntax syntax = {
		.usage = usage, .flags = flags, .notes = notes, .max_operands = INT_MAX
	};
	int status = flags_parse(&syntax, argc, argv);

	if (status == KEEP_GOING && optind < argc)
		status = log_usage(
			argv[0],
			"unexpected '%s': a recording goes after -i, a number after --symbols=",
			argv[optind]);
	if (status == KEEP_GOING)
		status = run(&request, format, argv[0]);
	free(request.inputs);
	columns_free(&request.report.columns);
	filter_free(&request.filter);
	return status;
}
