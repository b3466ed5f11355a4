// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/ring.h"
#include "model/open.h"
#include "perf/labels.h"
#include "perf/record/formats.h"
#include "perf/record/narrow.h"
#include "perf/record/stamped.h"
#include "perf/record/threads.h"
#include "perf/record/throttling.h"
#include "perf/symbols/gatherer.h"
#include "shared/clock.h"

/* Changes are collected this often, and everything is looked at anew less often. */
#define TICK_NS (250 * NS_PER_MS)
#define REFRESH_NS NS_PER_SEC
#define NAME_WAIT_NS (5 * NS_PER_SEC)
#define SYMBOL_GRACE_NS (5 * NS_PER_SEC)

static const char usage[] =
	"Usage: kcgmap perf record [OPTION...] [PERF-RECORD-ARGUMENT...] [-- COMMAND...]\n"
	"Run 'perf record', and write every pod and container that exists meanwhile to a\n"
	"label file beside its data (perf.data.kcgmap), for 'kcgmap perf report'. The\n"
	"names of the functions that were sampled go there too.\n"
	"Signals go to perf, and the exit status is perf's.\n"
	"\n"
	"      --namespace NAME   record only the running pods of this namespace; -n and\n"
	"                         -o keep perf's meanings\n"
	"  -A, --all-namespaces   pods in every namespace, which is the default\n"
	"      --pod [NS/]NAME    record only this pod\n"
	"  -l, --selector LABELS  record only the running pods with these labels\n"
	"      --waiting          record every context switch, for 'report --waiting'\n"
	"      --no-symbols       keep no function names; the report looks for them\n"
	"  -h, --help             show this help; 'perf record -h' shows perf's options\n"
	"\n"
	"Example: kcgmap perf record -a --call-graph dwarf,16384 -F 99 -- sleep 30\n";

struct recorder {
	struct record_args args;
	struct kcgmap *map;
	struct journal *journal;
	struct gatherer *gatherer; /* NULL if no symbols are kept */
	struct dict pods; /* those that the recording is confined to */
	struct dict stamped; /* the files with a timestamp, earlier recordings' first */
	size_t nr_earlier; /* how many of those there are */
	struct throttling throttling;
	struct stat old_data; /* all zeroes if there was none */
	sigset_t signals;
	uint64_t start_ns;
	uint64_t refreshed_ns;
	bool attached;
	bool warned;
	bool has_failed;
};

static struct kcgmap *open_any_map(void)
{
	struct kcgmap *map = kcgmap_open(KCGMAP_FOLLOW);

	/* Users may profile their own processes without any right to the module. */
	if (!map && (errno == EACCES || errno == EPERM)) {
		log_msg("no permission to use the kcgmap module, so pods may lack names; run as root or with CAP_PERFMON");
		return open_map(KCGMAP_NO_MODULE);
	}
	map = map ?: open_map(KCGMAP_FOLLOW);
	if (map && kcgmap_get_backend(map) == KCGMAP_BACKEND_PROCFS && !note_refusal(map))
		log_msg("the kcgmap module is not loaded; using perf's cgroup records and the names that 'kcgmap sync' publishes");
	return map;
}

static void refresh(struct recorder *recorder)
{
	int err = journal_snapshot(recorder->journal, recorder->map);

	if (err && err != -ENODEV && !recorder->warned) {
		log_msg("cannot list this node's cgroups (%s), so pods may lack names",
			kcgmap_explain(err));
		recorder->warned = true;
	}
	recorder->refreshed_ns = clock_ns(CLOCK_MONOTONIC);
}

static bool has_new_data(const struct recorder *recorder)
{
	const struct stat *old = &recorder->old_data;
	struct stat now;

	return !stat(recorder->args.output, &now) &&
	       (now.st_ino != old->st_ino || now.st_mtim.tv_sec != old->st_mtim.tv_sec ||
		now.st_mtim.tv_nsec != old->st_mtim.tv_nsec);
}

/* perf keeps the previous recording as FILE.old, and its labels follow it there. */
static void attach(struct recorder *recorder)
{
	char *path = xasprintf("%s" LABELS_SUFFIX, recorder->args.output);
	char *old = xasprintf("%s.old" LABELS_SUFFIX, recorder->args.output);

	if (recorder->old_data.st_size && rename(path, old))
		unlink(old);
	journal_attach(recorder->journal, path);
	recorder->attached = true;
	free(old);
	free(path);
}

static void watch_limits(struct recorder *recorder, bool is_last)
{
	if (recorder->args.waiting)
		throttling_update(&recorder->throttling, recorder->journal, recorder->map, is_last);
}

/* Add what only this machine can tell of a file that perf has finished. Return: its reference time. */
static uint64_t complete_file(struct recorder *recorder, const char *path)
{
	struct data_file file;
	int err = data_open(&file, path);

	gatherer_ask(recorder->gatherer, path);
	if (!err && file.is_unfinished)
		keep_formats(recorder->journal, &file);
	err = err ?: check_threads(recorder->journal, recorder->map, &file);
	/* perf has said why it recorded nothing, and --switch-max-files removes files. */
	if (err && err != -ENODATA && err != -ENOENT) {
		log_msg("cannot check the threads of %s: %s", path, data_explain(err));
		recorder->has_failed |= err != -EMEDIUMTYPE;
	}
	data_close(&file);
	return file.reference_ns;
}

/* perf gives a file its timestamp once it has finished it. */
static void find_stamped(struct recorder *recorder)
{
	size_t known = recorder->stamped.count;

	stamped_find(&recorder->stamped, recorder->args.output);
	for (size_t i = known; i < recorder->stamped.count; i++)
		complete_file(recorder, recorder->stamped.entries[i]->key);
}

static void tick(struct recorder *recorder)
{
	if (kcgmap_wait(recorder->map, 0) ||
	    clock_ns(CLOCK_MONOTONIC) - recorder->refreshed_ns >= REFRESH_NS)
		refresh(recorder);
	/* Not before: if perf refuses its arguments, the previous recording stays as it was. */
	if (!recorder->attached && has_new_data(recorder))
		attach(recorder);
	if (recorder->args.switches_output)
		find_stamped(recorder);
	gatherer_poll(recorder->gatherer, 0);
	journal_flush(recorder->journal);
}

static int next_signal(struct recorder *recorder, siginfo_t *info)
{
	return sigtimedwait(&recorder->signals, info, &(struct timespec){ .tv_nsec = TICK_NS });
}

static pid_t start_perf(struct recorder *recorder, char **argv)
{
	static const int caught[] = { SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2 };
	sigset_t inherited;
	pid_t pid;

	sigemptyset(&recorder->signals);
	for (size_t i = 0; i < ARRAY_SIZE(caught); i++)
		sigaddset(&recorder->signals, caught[i]);
	sigprocmask(SIG_BLOCK, &recorder->signals, &inherited);
	pid = fork();
	if (pid < 0)
		log_msg("cannot start perf: %m");
	if (pid)
		return pid;
	/* If we are killed, perf still finishes its file. */
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	sigprocmask(SIG_SETMASK, &inherited, NULL);
	execvp(argv[0], argv);
	perf_explain_exec(argv[0], errno);
	_exit(EXIT_FAILURE);
}

/* Return: perf's wait status. */
static int supervise(struct recorder *recorder, pid_t pid)
{
	int status = 0;

	while (!waitpid(pid, &status, WNOHANG)) {
		siginfo_t info;
		int number;

		watch_limits(recorder, false);
		tick(recorder);
		number = next_signal(recorder, &info);
		/* What the terminal sends has reached perf already. */
		if (number > 0 && number != SIGCHLD &&
		    (info.si_code != SI_KERNEL || number == SIGHUP))
			kill(pid, number);
	}
	return status;
}

static void wait_for_names(struct recorder *recorder)
{
	uint64_t deadline = clock_ns(CLOCK_MONOTONIC) + NAME_WAIT_NS;

	while (journal_expects_names(recorder->journal) && clock_ns(CLOCK_MONOTONIC) < deadline) {
		int number = next_signal(recorder, NULL);

		if (number > 0 && number != SIGCHLD)
			break;
		tick(recorder);
	}
}

/* Return: whether a signal has asked us to end, since the last call. */
static bool take_signals(struct recorder *recorder)
{
	bool asked = false;
	int number;

	while ((number = sigtimedwait(&recorder->signals, NULL, &(struct timespec){ 0 })) > 0)
		asked |= number != SIGCHLD;
	return asked;
}

/* Symbols can't be had later, so even an interrupt allows them a moment. Return: whether one came. */
static bool wait_for_symbols(struct recorder *recorder)
{
	uint64_t deadline = clock_ns(CLOCK_MONOTONIC) + SYMBOL_GRACE_NS;
	bool interrupted = false;

	while (gatherer_poll(recorder->gatherer, TICK_NS / NS_PER_MS)) {
		interrupted |= take_signals(recorder);
		if (interrupted && clock_ns(CLOCK_MONOTONIC) > deadline) {
			log_msg("interrupted before the symbols were kept");
			break;
		}
	}
	return interrupted;
}

static int finish(struct recorder *recorder, int status)
{
	bool has_data = has_new_data(recorder), renamed;
	uint64_t reference_ns = 0;
	struct stat data;

	/* The signal that has ended perf may still be waiting for us. */
	take_signals(recorder);
	watch_limits(recorder, true);
	refresh(recorder);
	find_stamped(recorder);
	if (has_data)
		reference_ns = complete_file(recorder, recorder->args.output);
	renamed = recorder->stamped.count > recorder->nr_earlier;
	if (!recorder->attached && (has_data || renamed))
		attach(recorder);
	if (!recorder->attached)
		return 0;
	journal_flush(recorder->journal);
	stamped_keep_labels(&recorder->stamped, recorder->nr_earlier, recorder->args.output);
	if (status && !renamed && (stat(recorder->args.output, &data) || !data.st_size) &&
	    geteuid())
		log_msg("perf recorded nothing; %s",
			perf_events_need_admin() ?
				PARANOID_ADVICE :
				"for other users' processes it needs root or CAP_PERFMON");
	if (!wait_for_symbols(recorder))
		wait_for_names(recorder);
	if (filter_is_active(&recorder->args.filter))
		narrow_report_missed(&recorder->args.filter, recorder->map, &recorder->pods,
				     recorder->start_ns);
	return journal_finish(recorder->journal, reference_ns);
}

/* End as perf did. */
static int pass_status(int status)
{
	sigset_t set;

	if (WIFEXITED(status))
		return WEXITSTATUS(status);
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
	signal(WTERMSIG(status), SIG_DFL);
	sigemptyset(&set);
	sigaddset(&set, WTERMSIG(status));
	sigprocmask(SIG_UNBLOCK, &set, NULL);
	raise(WTERMSIG(status));
	return 128 + WTERMSIG(status);
}

static void start_gatherer(struct recorder *recorder)
{
	const struct record_args *args = &recorder->args;
	const struct gatherer_task task = {
		.start_ns = recorder->start_ns,
		.everyone = !args->command.count || args->has_cpus || args->has_target ||
			    filter_is_active(&args->filter),
	};

	if (!args->no_symbols && !args->dry_run)
		recorder->gatherer = gatherer_start(&task, journal_add_lines, recorder->journal);
}

static int record(struct recorder *recorder)
{
	struct words line = { 0 };
	int status, err;
	pid_t pid;

	/* A recorder that was killed has left its files with only the labels that ours replace. */
	stamped_find(&recorder->stamped, recorder->args.output);
	if (!recorder->args.dry_run)
		stamped_keep_labels(&recorder->stamped, 0, recorder->args.output);
	recorder->nr_earlier = recorder->stamped.count;
	recorder->start_ns = clock_ns(CLOCK_MONOTONIC);
	start_gatherer(recorder);
	refresh(recorder);
	watch_limits(recorder, false);
	record_args_build(&recorder->args, &line);
	pid = start_perf(recorder, line.word);
	words_free(&line);
	if (pid < 0) {
		gatherer_stop(recorder->gatherer);
		return EXIT_FAILURE;
	}
	/* Neither a size limit nor a closed pipe may cost the rest of the labels. */
	signal(SIGXFSZ, SIG_IGN);
	signal(SIGPIPE, SIG_IGN);
	status = supervise(recorder, pid);
	err = recorder->args.dry_run ? 0 : finish(recorder, status);
	gatherer_stop(recorder->gatherer);
	return (err || recorder->has_failed) && !status ? EXIT_FAILURE : pass_status(status);
}

static int run(struct recorder *recorder, const char *command)
{
	const char *output = recorder->args.output;
	struct stat *old = &recorder->old_data;
	int status = EXIT_FAILURE;

	if (!strcmp(output, "-") ||
	    (!stat(output, old) && !S_ISREG(old->st_mode) && !S_ISDIR(old->st_mode)))
		return log_usage(command,
				 "the label file goes beside the data, so '%s' must be a file",
				 output);
	/* With this inherited as ignored, no child could be waited for. */
	signal(SIGCHLD, SIG_DFL);
	recorder->map = open_any_map();
	if (recorder->map && (!filter_is_active(&recorder->args.filter) ||
			      !narrow(&recorder->args, recorder->map, &recorder->pods))) {
		recorder->journal = journal_new(&recorder->args);
		status = record(recorder);
		journal_free(recorder->journal);
	}
	dict_clear(&recorder->pods, names_release);
	throttling_free(&recorder->throttling);
	dict_clear(&recorder->stamped, NULL);
	kcgmap_close(recorder->map);
	return status;
}

int perf_record(int argc, char **argv)
{
	struct recorder recorder = { 0 };
	int status = record_args_parse(&recorder.args, argv + 1);

	(void)argc;
	if (!status && recorder.args.help)
		fputs(usage, stdout);
	else if (!status)
		status = run(&recorder, argv[0]);
	record_args_free(&recorder.args);
	return status;
}
