// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/str.h"
#include "perf/events.h"
#include "perf/record/record_args.h"

#define COMMAND "perf record"

/*
 * To find where the recorded command starts, we must know which of perf's
 * options take the next word. One that is missing here works as --NAME=VALUE.
 */
static const struct valued_option {
	const char *name;
	char letter;
} valued_options[] = {
	{ "branch-filter", 'j' },
	{ "cgroup", 'G' },
	{ "clockid", 'k' },
	{ "count", 'c' },
	{ "cpu", 'C' },
	{ "delay", 'D' },
	{ "event", 'e' },
	{ "freq", 'F' },
	{ "mmap-pages", 'm' },
	{ "output", 'o' },
	{ "pid", 'p' },
	{ "realtime", 'r' },
	{ "tid", 't' },
	{ "uid", 'u' },
	{ "affinity", 0 },
	{ "call-graph", 0 },
	{ "clang-opt", 0 },
	{ "clang-path", 0 },
	{ "control", 0 },
	{ "filter", 0 },
	{ "max-size", 0 },
	{ "mmap-flush", 0 },
	{ "num-thread-synthesize", 0 },
	{ "off-cpu-thresh", 0 },
	{ "pfm-events", 0 },
	{ "proc-map-timeout", 0 },
	{ "setup-filter", 0 },
	{ "switch-max-files", 0 },
	{ "switch-output-event", 0 },
	{ "synth", 0 },
	{ "vmlinux", 0 },
	/* Ours. */
	{ "namespace", 0 },
	{ "pod", 0 },
	{ "selector", 'l' },
};

/* These take the rest of their word, if there is any. */
#define OPTIONAL_VALUE_LETTERS "ISz"

const char *perf_program(void)
{
	const char *perf = getenv("PERF");

	return perf && *perf ? perf : "perf";
}

void perf_explain_exec(const char *perf, int err)
{
	log_msg("cannot run %s: %s; install perf 6.1 or later (Debian: linux-perf), or set PERF to its path",
		perf, strerror(err));
}

void words_add(struct words *words, const char *word)
{
	words->word = xreallocarray(words->word, words->count + 2, sizeof(*words->word));
	words->word[words->count++] = xstrdup(word);
	words->word[words->count] = NULL;
}

void words_append(struct words *words, const struct words *more)
{
	for (size_t i = 0; i < more->count; i++)
		words_add(words, more->word[i]);
}

void words_free(struct words *words)
{
	for (size_t i = 0; i < words->count; i++)
		free(words->word[i]);
	free(words->word);
	*words = (struct words){ 0 };
}

static bool is_one_of(const char *name, const char *const *names)
{
	while (*names && strcmp(name, *names))
		names++;
	return *names;
}

#define IS_ONE_OF(name, ...) is_one_of(name, (const char *const[]){ __VA_ARGS__, NULL })

static int take_filter(struct record_args *args, const char *key, const char *value)
{
	char *error = NULL;
	int status = 0;

	if (filter_add(&args->filter, key, value, &error))
		status = log_usage(COMMAND, "--%s: %s", key, error);
	free(error);
	return status;
}

/* We choose this clock ourselves, and perf refuses to be told twice. */
static int check_clock(const char *value)
{
	const char *name = value + (strncasecmp(value, "CLOCK_", 6) ? 0 : 6);

	if (!strcmp(value, "1") || !strcasecmp(name, "mono") || !strcasecmp(name, "monotonic"))
		return 0;
	return log_usage(COMMAND, "the label file needs the monotonic clock: leave out -k %s",
			 value);
}

static void note_events(struct record_args *args, const char *list)
{
	char *copy = xstrdup(list), *rest = copy;

	while (rest) {
		const char *name = strsep(&rest, "{},/");

		args->has_helpers |= starts_with(name, "block:");
		args->has_outside_events |= rule_of_name(name)->whose >= WHOSE_THREAD;
	}
	free(copy);
}

static int take_value(struct record_args *args, const char *name, const char *value)
{
	struct words *words = &args->options;
	char *word;

	if (!value)
		return log_usage(COMMAND, "option '--%s' needs a value", name);
	if (IS_ONE_OF(name, "namespace", "pod", "selector"))
		return take_filter(args, name, value);
	if (!strcmp(name, "output")) {
		args->output = value;
		return 0;
	}
	if (!strcmp(name, "clockid"))
		return check_clock(value);
	if (!strcmp(name, "event"))
		note_events(args, value);
	args->switches_output |= !strcmp(name, "switch-output-event");
	args->has_stacks |= !strcmp(name, "call-graph");
	args->has_rate |= IS_ONE_OF(name, "freq", "count");
	args->has_cpu_list |= !strcmp(name, "cpu");
	args->has_cpus |= args->has_cpu_list;
	args->has_target |= IS_ONE_OF(name, "pid", "tid", "uid", "cgroup");
	args->leaves_some_out |= IS_ONE_OF(name, "pid", "tid", "uid", "cpu") ||
				 (!strcmp(name, "cgroup") && strcmp(value, "/"));
	/* --filter and --cgroup apply to the events before them. */
	if (IS_ONE_OF(name, "event", "filter", "pfm-events", "cgroup"))
		words = &args->events;
	word = xasprintf("--%s=%s", name, value);
	words_add(words, word);
	free(word);
	return 0;
}

static int take_flag(struct record_args *args, const char *word)
{
	if (IS_ONE_OF(word, "--no-all-cgroups", "--no-clockid", "--no-timestamp"))
		return log_usage(COMMAND, "samples can't be matched to pods with %s", word);
	if (IS_ONE_OF(word, "--all-namespaces", "-A"))
		return take_filter(args, "all-namespaces", NULL);
	if (!strcmp(word, "--waiting")) {
		args->waiting = true;
		return 0;
	}
	if (!strcmp(word, "--no-symbols")) {
		args->no_symbols = true;
		return 0;
	}
	args->switches_output |= starts_with(word, "--switch-o");
	args->compresses |= starts_with(word, "-z") || starts_with(word, "--comp");
	args->has_cpus |= !strcmp(word, "-a") || starts_with(word, "--all-cp");
	args->has_stacks |= !strcmp(word, "-g");
	args->help |= IS_ONE_OF(word, "--help", "-h");
	args->dry_run |= !strcmp(word, "--dry-run");
	words_add(strcmp(word, "--exclude-perf") ? &args->options : &args->events, word);
	return 0;
}

/* perf takes any unambiguous start of a name. Ours must be spelled out. */
static const char *find_long(const char *name, size_t len)
{
	const char *found = NULL;
	int matches = 0;

	if (!strncmp(name, "switch-output", len))
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(valued_options); i++) {
		const char *candidate = valued_options[i].name;

		if (strncmp(candidate, name, len))
			continue;
		if (!candidate[len])
			return candidate;
		if (!IS_ONE_OF(candidate, "namespace", "pod", "selector", "off-cpu-thresh")) {
			found = candidate;
			matches++;
		}
	}
	return matches == 1 ? found : NULL;
}

static const char *find_short(char letter)
{
	for (size_t i = 0; i < ARRAY_SIZE(valued_options); i++)
		if (valued_options[i].letter == letter)
			return valued_options[i].name;
	return NULL;
}

/* These two move *@argv past the option, and past its value if that is the next word. */
static int parse_long(struct record_args *args, char ***argv)
{
	const char *word = *(*argv)++, *end = strchrnul(word, '=');
	const char *name = find_long(word + 2, end - word - 2);

	if (!name)
		return take_flag(args, word);
	return take_value(args, name, *end ? end + 1 : *(*argv)++);
}

static int parse_short(struct record_args *args, char ***argv)
{
	int status = 0;

	for (const char *c = *(*argv)++ + 1; *c && !status; c++) {
		bool takes_rest = strchr(OPTIONAL_VALUE_LETTERS, *c);
		char *flag;

		if (find_short(*c))
			return take_value(args, find_short(*c), c[1] ? c + 1 : *(*argv)++);
		flag = xasprintf("-%c%s", *c, takes_rest ? c + 1 : "");
		status = take_flag(args, flag);
		free(flag);
		if (takes_rest)
			break;
	}
	return status;
}

/*
 * Only a thread that goes to sleep needs a stack, and its kernel side costs more than all the rest.
 * Our options go first, so that the user's outweigh them.
 */
static int add_waiting(struct record_args *args)
{
	static const char *const events[] = {
		"--event=sched:sched_switch",
		"--filter=prev_state != 0 && prev_state != 256",
		"--event=sched:sched_switch/call-graph=no/",
		"--filter=prev_state == 0 || prev_state == 256",
		"--event=sched:sched_wakeup/call-graph=no/",
		"--event=sched:sched_wakeup_new/call-graph=no/",
		"--event=sched:sched_migrate_task/call-graph=no/",
	};
	struct words options = { 0 };

	if (args->has_target || args->has_cpu_list || filter_is_active(&args->filter))
		return log_usage(
			COMMAND,
			"--waiting has to see whom a pod waits for: record all pods and CPUs, and give a filter to the report");
	if (args->has_rate)
		return log_usage(
			COMMAND,
			"--waiting needs every switch, so leave out -F and -c; -e cpu-clock/freq=99/ adds samples");
	for (size_t i = 0; i < ARRAY_SIZE(events); i++)
		words_add(&args->events, events[i]);
	words_add(&options, "--all-cpus");
	args->has_cpus = true;
	/* Others must make do with the memory that they may lock. */
	if (!geteuid())
		words_add(&options, "--mmap-pages=4M");
	if (!args->no_symbols)
		words_add(&options, "--no-buildid");
	if (!args->has_stacks) {
		words_add(&options, "--call-graph=fp");
		words_add(&options, "--user-callchains");
	}
	words_append(&options, &args->options);
	words_free(&args->options);
	args->options = options;
	return 0;
}

int record_args_parse(struct record_args *args, char **argv)
{
	int status = 0;

	*args = (struct record_args){ .output = "perf.data" };
	while (!status && *argv && (*argv)[0] == '-' && (*argv)[1] && strcmp(*argv, "--"))
		status = (*argv)[1] == '-' ? parse_long(args, &argv) : parse_short(args, &argv);
	if (status)
		return status;
	if (*argv && !strcmp(*argv, "--"))
		argv++;
	while (*argv)
		words_add(&args->command, *argv++);
	if (filter_is_active(&args->filter) && args->has_target)
		return log_usage(
			COMMAND,
			"--namespace, --pod and --selector don't go with -p, -t, -u or -G");
	if (filter_is_active(&args->filter) && args->has_outside_events)
		return log_usage(
			COMMAND,
			"a pod's events of this kind happen in others' threads too: record all pods, and give the filter to the report");
	if (args->compresses && args->switches_output)
		return log_usage(
			COMMAND,
			"with -z, only the first file of --switch-output can be read, even by perf: leave one of them out");
	/* perf 6.1 would sample the helpers too, and a sample of them shows nothing. */
	args->has_helpers &= !filter_is_active(&args->filter) && !args->has_rate;
	for (const char *const *name = helper_events; args->has_helpers && *name; name++) {
		char *word = xasprintf("--event=%s/call-graph=no/", *name);

		words_add(&args->events, word);
		free(word);
	}
	return args->waiting ? add_waiting(args) : 0;
}

void record_args_free(struct record_args *args)
{
	words_free(&args->events);
	words_free(&args->options);
	words_free(&args->command);
	filter_free(&args->filter);
}

bool record_args_take_all(const struct record_args *args)
{
	return (args->has_cpus || !args->command.count) && !args->leaves_some_out &&
	       !filter_is_active(&args->filter);
}

void record_args_build(const struct record_args *args, struct words *line)
{
	/* With --per-thread, samples have a time only on request. */
	const char *const start[] = { perf_program(), "record",	       "--clockid=monotonic",
				      "--timestamp",  "--all-cgroups", "--output",
				      args->output };

	for (size_t i = 0; i < ARRAY_SIZE(start); i++)
		words_add(line, start[i]);
	words_append(line, &args->events);
	words_append(line, &args->options);
	if (args->command.count)
		words_add(line, "--");
	words_append(line, &args->command);
}
