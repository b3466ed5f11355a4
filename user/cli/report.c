// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/str.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "model/owner.h"
#include "perf/report/diff.h"
#include "perf/report/saved.h"
#include "perf/report/waiting.h"

#define DEFAULT_SYMBOLS 5

static const char usage[] =
	"Usage: kcgmap perf report [OPTION...]\n"
	"Show a perf recording by pod. This needs no perf, no module and no root.\n";
static const char notes[] = "Example: kcgmap perf report --format svg >flame.svg\n";

static const char diff_usage[] =
	"Usage: kcgmap perf diff [OPTION...] BEFORE AFTER\n"
	"       kcgmap perf diff [OPTION...] deployment/NAME\n"
	"Show which functions take more or less time in each replica. BEFORE and AFTER are\n"
	"two recordings, or two owners such as rs/NAME in the recordings of -i. A Deployment\n"
	"stands for its two newest ReplicaSets.\n";
static const char diff_notes[] = "Example: kcgmap perf diff -n shop deployment/web\n";

typedef int printer(const struct report *report, FILE *out);

static const struct format {
	const char *name;
	printer *print, *print_waiting, *print_diff;
	const char *by; /* the default */
	bool has_rows;
} formats[] = {
	{ "table", report_table, waiting_table, diff_table, "pod", true },
	{ "json", report_json, waiting_json, diff_json, "pod", true },
	{ "csv", report_csv, waiting_csv, diff_csv, "pod", true },
	{ "folded", report_folded, report_folded, report_folded, "container", false },
	{ "svg", report_svg, report_svg, report_svg, "container", false },
	{ "pprof", report_pprof, report_pprof, diff_pprof, "container", false },
	{ "profile", report_saved, report_saved, NULL, "container", false },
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

static int check_request(struct report_request *request, const struct format *format,
			 const char *command)
{
	request->keeps_addresses = format->print == report_pprof ||
				   (format->print == report_saved && request->keeps_addresses);
	/* A cluster's nodes get the options of the final report, and save profiles for it. */
	if (request->report.symbols && !format->has_rows && format->print != report_saved)
		return log_usage(command, "--symbols is for table, json and csv");
	if (format->print == report_pprof && isatty(STDOUT_FILENO))
		return log_usage(command, "pprof is binary: redirect it to a file");
	if (request->nr_inputs > 1 && request->recording.labels_path)
		return log_usage(
			command,
			"--labels is for one recording; keep each label file beside its data");
	return 0;
}

static int run_report(struct report_request *request, const struct format *format,
		      const char *command, char **operands)
{
	if (*operands)
		return log_usage(
			command,
			"unexpected '%s': a recording goes after -i, a number after --symbols=",
			*operands);
	if (request->waiting && (request->report.symbols || request->event))
		return log_usage(
			command,
			"--waiting takes no --symbols or --event; -o svg shows where threads block");
	if (!request->nr_inputs)
		request->inputs[request->nr_inputs++] = "perf.data";
	if (!request->report.columns.count)
		columns_parse(&request->report.columns, format->by, NULL);
	request->print = request->waiting ? format->print_waiting : format->print;
	request->has_rows = format->has_rows;
	request->only_blocked = !format->has_rows;
	request->shows_functions = request->report.symbols || !format->has_rows;
	return report_run(request);
}

static bool is_kind(const char *operand, const char *kind)
{
	const char *name = strchr(operand, '/');

	return name && owner_is((struct owner){ kind, name + 1, strlen(name + 1) }, operand);
}

static int run_diff(struct report_request *request, const struct format *format,
		    const char *command, char **operands)
{
	int count = !operands[0] ? 0 : !operands[1] ? 1 : 2;

	if (!count ||
	    (count == 1 && !is_kind(*operands, "Deployment") && !is_kind(*operands, "Rollout")))
		return log_usage(command,
				 "give two recordings, two owners, or one deployment/NAME");
	if (!format->print_diff)
		return log_usage(
			command,
			"a diff can't be saved as a profile; save each side with 'kcgmap perf report'");
	/* Without -i, anything but these is a recording. */
	if (!request->nr_inputs &&
	    (count == 1 || (access(*operands, F_OK) && (is_kind(*operands, "ReplicaSet") ||
							is_kind(*operands, "Deployment")))))
		request->inputs[request->nr_inputs++] = "perf.data";
	if (!request->nr_inputs && request->recording.labels_path)
		return log_usage(
			command,
			"--labels is for one recording; keep each label file beside its data");
	request->print = format->print_diff;
	request->shows_functions = true;
	return diff_run(request, operands, count);
}

/* The two commands share all flags but the first three. */
static int parse_and_run(int argc, char **argv, bool is_diff)
{
	struct report_request request = { .inputs = xcalloc(argc + 1, sizeof(*request.inputs)) };
	struct symbol_sources *sources = &request.sources;
	const struct format *format = formats;
	const char *format_help =
		is_diff ? "table (default), json, csv, folded, svg or pprof" :
			  "table (default), json, csv, folded, svg, pprof or profile";
	const struct flag flags[] = {
		{ 0, "by", "KEY,...", COLUMN_KEYS "\n(default pod; container for folded and svg)",
		  take_columns, &request.report.columns },
		{ 0, "waiting", NULL, "show time spent running, runnable and blocked", take_switch,
		  &request.waiting },
		{ 0, "addresses", NULL, "keep each address in a saved profile, for pprof",
		  take_switch, &request.keeps_addresses },
		{ 'i', "input", "FILE",
		  "a recording (default perf.data) or saved profile; give it again to merge",
		  take_input, &request },
		{ 0, "symbols", "[=N]",
		  is_diff ? "list N rises and N falls (default 10 in a table)" :
			    "list the top N symbols under each row (default 5)",
		  take_symbols, &request.report.symbols },
		{ 'o', "format", "FORMAT", format_help, take_format, &format },
		{ 0, "output", "FORMAT", format_help, take_format, &format },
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
	const struct syntax syntax = { .usage = is_diff ? diff_usage : usage,
				       .flags = is_diff ? flags + 3 : flags,
				       .notes = is_diff ? diff_notes : notes,
				       .max_operands = is_diff ? 2 : INT_MAX };
	int status = flags_parse(&syntax, argc, argv);

	if (status == KEEP_GOING)
		status = check_request(&request, format, argv[0]) ?:
				 (is_diff ? run_diff : run_report)(&request, format, argv[0],
								   argv + optind);
	free(request.inputs);
	columns_free(&request.report.columns);
	filter_free(&request.filter);
	return status;
}

int cmd_report(int argc, char **argv)
{
	return parse_and_run(argc, argv, false);
}

int cmd_diff(int argc, char **argv)
{
	return parse_and_run(argc, argv, true);
}
