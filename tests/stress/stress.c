// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * stress [-t TASKS] [-l LOOKUPS] [-r RELOADS] [-b] [-f] [-w] LAYOUT
 *
 * Workers make, move and end threads among about 100 reused ids, and compare
 * the module's answers with their own record and with /proc. Meanwhile readers
 * replay the record as timed lookups and read the text, and daemons name the
 * pods and are killed. It goes on until all three counts are reached.
 * With -f, on v2, a sampler with one handle that follows runs through it all.
 * With -b there is no module, and the daemons keep the BPF table.
 * With -w the module is a faulty one, and the test passes once it is caught.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "guest/lib/bpf.h"
#include "stress.h"

struct board *board;

static unsigned long tasks = 2000, lookups = 20000, reloads;
static bool faulty, follow, on_bpf;
static unsigned int nr_started, nr_failed;

static void start(void (*run)(unsigned int), unsigned int arg)
{
	pid_t pid = fork();

	must(pid >= 0);
	nr_started++;
	if (pid)
		return;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	srandom(env_number("KCGMAP_SEED", 1) * 100 + nr_started);
	run(arg);
	_exit(0);
}

static unsigned long nr_wrong(void)
{
	return board->live.wrong + board->timed.wrong + board->rows.wrong +
	       board->single_rows.wrong;
}

static unsigned long nr_known(const struct tally *tally)
{
	return tally->checked - tally->unknown;
}

/* Only lookups that got an answer count towards the goal. */
static bool is_done(void)
{
	return board->tasks >= tasks && board->reloads >= reloads &&
	       nr_known(&board->live) + nr_known(&board->timed) >= lookups;
}

/* A short run may be over before a daemon has lived long enough to name anything. */
static bool awaits_names(void)
{
	return !board->named_rows && board->daemon_kills < 10;
}

static void supervise(void)
{
	while ((!is_done() || awaits_names()) && !nr_wrong()) {
		usleep(random() % 600000);
		/* Nobody ends before being told to. */
		must(waitpid(-1, NULL, WNOHANG) == 0);
		if (board->reloads == reloads)
			continue;
		module_unload();
		usleep(random() % 20000);
		module_load("");
		board->reloads++;
	}
	board->stop = true;
	while (nr_started--) {
		int status;

		must(wait(&status) > 0 && !status);
	}
}

static void result(bool ok, const char *what)
{
	printf("%s - %s\n", ok ? "ok" : "not ok", what);
	nr_failed += !ok;
}

static void report_tally(const struct tally *tally, const char *what)
{
	result(nr_known(tally) && !tally->wrong,
	       fmt("%lu %s: %lu wrong, %lu not known", tally->checked, what, tally->wrong,
		   tally->unknown));
}

static bool is_mostly_known(const struct tally *tally)
{
	return tally->unknown * 100 <= MAX_UNKNOWN_PERCENT * tally->checked;
}

static void report(void)
{
	struct kcgmap_stats stats;

	if (faulty) {
		result(nr_wrong(), fmt("the faulty %s caught, after %lu tasks",
				       on_bpf ? "programs are" : "module is", board->tasks));
		return;
	}
	must(reopen() && !kcgmap_get_stats(map, &stats, sizeof(stats)));
	result(is_done(),
	       fmt("%lu tasks, %lu pods, %lu workloads recycled, %lu reloads, %lu daemons killed",
		   board->tasks, board->pods, (unsigned long)stats.recycled, board->reloads,
		   board->daemon_kills));
	report_tally(&board->live, "lookups of present threads");
	report_tally(&board->timed, "timed lookups, of ended and reused ids too");
	report_tally(&board->rows, "rows of the text");
	if (!on_bpf)
		report_tally(&board->single_rows, "single rows of present threads");
	result(board->named_rows && board->events,
	       fmt("%lu rows had names, and %lu events came", board->named_rows, board->events));
	if (follow) {
		report_tally(&board->sampled, "samples through one handle");
		result(board->kept && !board->lost && 2 * board->moves >= reloads,
		       fmt("it moved %lu times, and of %lu ids that it kept, %lu had no description",
			   board->moves, board->kept, board->lost));
	}
	if (on_bpf)
		result(is_mostly_known(&board->live) &&
			       (!cg_has_v2 || is_mostly_known(&board->rows)),
		       fmt("at most %d%% of present threads, and on v2 of rows, are not known",
			   MAX_UNKNOWN_PERCENT));
	if (on_bpf)
		result(board->settled && board->unknown_when_settled * 100 <= board->settled,
		       fmt("of %lu pending threads, %lu stayed so after a daemon had looked",
			   board->settled, board->unknown_when_settled));
	else if (!reloads)
		result((board->live.unknown + board->single_rows.unknown) * 1000 <=
			       board->live.checked,
		       "at least 99.9% of present threads are known");
}

static void read_options(int argc, char **argv)
{
	int option;

	while ((option = getopt(argc, argv, "t:l:r:bfw")) != -1) {
		must(option != '?');
		if (option == 'w')
			faulty = true;
		else if (option == 'f')
			follow = true;
		else if (option == 'b')
			on_bpf = true;
		else
			*(option == 't' ? &tasks :
			  option == 'l' ? &lookups :
					  &reloads) = atol(optarg);
	}
	must(optind == argc - 1 && !(on_bpf && reloads));
}

int main(int argc, char **argv)
{
	char *pid_max = read_file("/proc/sys/kernel/pid_max");
	unsigned int worker;

	read_options(argc, argv);
	board = mmap(NULL, sizeof(*board), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		     0);
	must(board != MAP_FAILED && sysconf(_SC_NPROCESSORS_ONLN) >= 2);
	board->has_sampler = follow;
	cg_mount(argv[optind]);
	board->on_bpf = on_bpf;
	if (on_bpf)
		must(!fresh_bpf(NULL));
	else
		module_load("");
	bpf_daemon_stop(SIGKILL);
	/* Once past 300, the kernel stays above it. */
	must(!write_file("/proc/sys/kernel/ns_last_pid", "300"));
	must(!write_file("/proc/sys/kernel/pid_max", "400"));
	must(!system("mkdir -p " NODE_FILES "/var/log/pods " NODE_FILES "/var/log/containers"));

	for (worker = 0; worker < NR_WORKERS; worker++)
		start(run_worker, worker);
	start(run_replayer, 0);
	if (follow)
		start(run_sampler, 0);
	start(on_bpf ? run_list_reader : run_text_reader, 0);
	start(run_daemons, 0);
	supervise();
	report();

	must(!write_file("/proc/sys/kernel/pid_max", pid_max));
	free(pid_max);
	if (on_bpf)
		bpf_remove();
	must(!system("rm -rf " NODE_FILES " /run/kcgmap"));
	clean_up(NULL);
	cg_unmount();
	return nr_failed;
}
