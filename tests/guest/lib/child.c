// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <grp.h>
#include <linux/sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "guest.h"

static pid_t children[1024];
static unsigned int nr_children;

pid_t child_start(const char *path)
{
	pid_t pid = fork();

	must(pid >= 0 && nr_children < ARRAY_SIZE(children));
	if (!pid) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		for (;;)
			pause();
	}
	children[nr_children++] = pid;
	if (path) {
		cg_create(path);
		cg_move(path, pid);
	}
	return pid;
}

int child_wait(pid_t pid)
{
	int status;

	must(waitpid(pid, &status, 0) == pid);
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

void child_stop(pid_t pid)
{
	unsigned int i;

	must(pid > 0 && !kill(pid, SIGKILL));
	child_wait(pid);
	for (i = 0; i < nr_children; i++)
		if (children[i] == pid)
			children[i] = children[--nr_children];
}

void child_stop_all(void)
{
	while (nr_children)
		child_stop(children[0]);
}

pid_t fork_into(const char *path)
{
	struct clone_args args = {
		.flags = CLONE_INTO_CGROUP,
		.exit_signal = SIGCHLD,
		.cgroup = cg_open(0, path),
	};
	pid_t pid = syscall(SYS_clone3, &args, sizeof(args));

	must(pid >= 0);
	close(args.cgroup);
	return pid;
}

void become_user(uid_t uid, gid_t gid)
{
	must(!setgroups(0, NULL) && !setgid(gid) && !setuid(uid));
	/* Or the process couldn't open its own files under /proc. */
	must(!prctl(PR_SET_DUMPABLE, 1));
}
