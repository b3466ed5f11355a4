// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The command's life: the map comes first, then the pin, then the user's command. */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/str.h"
#include "cgroupmap/cgroupmap.h"
#include "cgroupmap/pods.h"
#include "cgroupmap/target.h"

#define TICK_MS 1000
/* Nothing announces that bpftrace has made its maps. */
#define SEARCH_MS 20
/* As shells have it. */
#define STATUS_CANNOT_RUN 126
#define STATUS_NOT_FOUND 127
#define STATUS_SIGNALLED 128

struct run {
	struct cgroup_set set;
	struct pods pods;
	struct pin pin;
	int signals;
	sigset_t old_mask;
	pid_t child; /* 0 if none is running */
	int status; /* that of the child */
	bool interrupted;
	bool ended; /* by a signal or with the child */
	bool overflowed;
	char *error;
};

static int start_command(struct run *run, char *const *command)
{
	pid_t parent = getpid(), child = *command ? fork() : 0;

	if (child < 0)
		return set_error(&run->error, -errno, "can't start %s: %s", *command,
				 strerror(errno));
	run->child = child;
	if (child || !*command)
		return 0;
	/* If we are killed, it must not go on with a map that nobody keeps. */
	if (prctl(PR_SET_PDEATHSIG, SIGTERM) || getppid() != parent)
		_exit(EXIT_FAILURE);
	/* A shell script starts background jobs with SIGINT ignored, but we may pass one on. */
	signal(SIGINT, SIG_DFL);
	sigprocmask(SIG_SETMASK, &run->old_mask, NULL);
	execvp(*command, command);
	run->status = errno == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
	log_msg("can't run %s: %s", *command, strerror(errno));
	_exit(run->status);
}

static void take_signals(struct run *run)
{
	struct signalfd_siginfo info;
	int status;

	while (read(run->signals, &info, sizeof(info)) == sizeof(info)) {
		if (info.ssi_signo == SIGCHLD)
			continue;
		/* A terminal has told the command too, and a second SIGINT would cut its summary short. */
		if (run->child && (info.ssi_code != SI_KERNEL || info.ssi_signo != SIGINT))
			kill(run->child, info.ssi_signo);
		run->interrupted = run->ended = true;
	}
	if (run->child && waitpid(run->child, &status, WNOHANG) == run->child) {
		run->status = WIFEXITED(status) ? WEXITSTATUS(status) :
						  STATUS_SIGNALLED + WTERMSIG(status);
		run->child = 0;
		run->ended = true;
	}
}

/* Wait for a signal, or for @fd unless that is negative. */
static void wait_for(struct run *run, int fd, int timeout_ms)
{
	struct pollfd fds[] = { { run->signals, POLLIN, 0 }, { fd, POLLIN, 0 } };

	poll(fds, ARRAY_SIZE(fds), timeout_ms);
	take_signals(run);
}

static int begin_with_pin(struct run *run, char *const *command)
{
	int err = pin_prepare(&run->pin, &run->error) ?: pods_open(&run->pods);

	err = err ?: set_open(&run->set, -1, &run->error) ?: pods_update(&run->pods);
	return err ?: pin_make(&run->pin, run->set.map, &run->error) ?: start_command(run, command);
}

/* With a command, the map is one that it is about to make. */
static int begin_with_bpftrace(struct run *run, const char *name, char *const *command)
{
	uint32_t after = *command ? newest_map_id() : 0;
	int map = -1, err = pods_open(&run->pods) ?: start_command(run, command);

	while (!err && !(err = bpftrace_find_map(name, after, &map, &run->error)) && map < 0 &&
	       run->child && !run->ended)
		wait_for(run, -1, SEARCH_MS);
	if (!err && map >= 0)
		err = set_open(&run->set, map, &run->error) ?: pods_update(&run->pods);
	else if (!err && !run->interrupted && !run->status)
		err = set_error(
			&run->error, -ENOENT,
			*command ?
				"the command made no map %s" :
				"no running bpftrace has a map %s; start it first, or give it after --",
			name);
	if (map >= 0)
		close(map);
	return err;
}

static int keep_map(struct run *run)
{
	int err = 0, events = kcgmap_get_event_fd(run->pods.map);

	if (events < 0)
		return set_error(&run->error, events, "can't wait for new pods: %s",
				 strerror(-events));
	for (; !err && !run->ended; wait_for(run, events, err ? 0 : TICK_MS)) {
		kcgmap_wait(run->pods.map, 0);
		err = pods_update(&run->pods);
		if (!run->overflowed && set_overflows(&run->set)) {
			log_msg("the map is full, so some of the chosen pods' cgroups are missing from it; choose fewer pods, or let bpftrace's maps have more keys");
			run->overflowed = true;
		}
	}
	return err;
}

static int block_signals(struct run *run)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGCHLD);
	/* Under nohup, a hangup stays ignored. */
	if (signal(SIGHUP, SIG_IGN) != SIG_IGN) {
		signal(SIGHUP, SIG_DFL);
		sigaddset(&signals, SIGHUP);
	}
	/* If this were ignored, the command's status would be lost. */
	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_BLOCK, &signals, &run->old_mask);
	run->signals = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
	return run->signals < 0 ? set_error(&run->error, -errno, "can't wait for signals: %s",
					    strerror(errno)) :
				  0;
}

int cgroupmap_run(const struct filter *filter, const char *target, char *const *command)
{
	struct run run = { .pin = { .path = target, .dir = -1 } };
	int err = block_signals(&run);

	run.pods = (struct pods){ .filter = filter, .set = &run.set };
	if (!err)
		err = *target == '@' ? begin_with_bpftrace(&run, target, command) :
				       begin_with_pin(&run, command);
	err = err ?: keep_map(&run);
	if (run.error)
		log_msg("%s", run.error);
	pin_remove(&run.pin);
	if (err && run.child)
		kill(run.child, SIGTERM);
	while (run.child)
		wait_for(&run, -1, -1);
	set_close(&run.set);
	pods_close(&run.pods);
	if (run.signals >= 0)
		close(run.signals);
	free(run.error);
	if (err || run.overflowed)
		return EXIT_FAILURE;
	return run.interrupted ? EXIT_SUCCESS : run.status;
}
