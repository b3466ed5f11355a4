// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Everything that can change a thread's answer, in random order and against each other. */
#include <fcntl.h>
#include <linux/sched.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "stress.h"

#define BROOD 6

/* The container that the worker is in, or OUTSIDE. */
static unsigned int here;

/* A second thread, which moves a process as soon as that exists. */
static struct {
	sem_t go, done;
	unsigned int to;
	pid_t pid;
} mover;

static void *run_mover(void *arg)
{
	for (;;) {
		sem_wait(&mover.go);
		while (!move_process(mover.to, mover.pid))
			;
		sem_post(&mover.done);
	}
	return arg;
}

static void start_moving(unsigned int to, pid_t pid)
{
	mover.to = to;
	mover.pid = pid;
	sem_post(&mover.go);
}

static unsigned int anywhere(void)
{
	return random() % (NR_CONTAINERS + 1);
}

static void go_to(unsigned int index)
{
	must(move_process(index, getpid()));
	here = index;
}

static void check_live(pid_t pid, pid_t tid, unsigned int index)
{
	place_t place = place_at(index);

	check_thread_by_proc(pid, tid, &place);
}

/* Check it once it has exited, while its id is still taken. */
static void check_and_reap(pid_t pid, unsigned int index)
{
	siginfo_t info;

	must(!waitid(P_PID, pid, &info, WEXITED | WNOWAIT));
	check_thread(pid, place_at(index));
	must(!child_wait(pid));
}

static void fork_brief_children(void)
{
	pid_t pids[BROOD];
	unsigned int i;

	go_to(anywhere());
	for (i = 0; i < BROOD; i++) {
		pids[i] = vfork();
		if (!pids[i])
			_exit(0);
		must(pids[i] > 0);
	}
	board->tasks += BROOD;
	for (i = 0; i < BROOD; i++)
		check_and_reap(pids[i], here);
}

static void fork_during_a_move(void)
{
	pid_t first, second;

	here = anywhere();
	start_moving(here, getpid());
	first = child_start(NULL);
	second = child_start(NULL);
	sem_wait(&mover.done);
	board->tasks += 2;
	check_thread_by_proc(first, first, NULL);
	check_thread_by_proc(second, second, NULL);
	child_stop_all();
}

static struct {
	pthread_t threads[BROOD];
	pid_t tids[BROOD];
	sem_t born, leave;
} brood;

static void *tell_tid_and_wait(void *tid)
{
	*(pid_t *)tid = gettid();
	sem_post(&brood.born);
	sem_wait(&brood.leave);
	return NULL;
}

static void make_threads_during_a_move(void)
{
	unsigned int i;

	here = anywhere();
	start_moving(here, getpid());
	for (i = 0; i < BROOD; i++)
		must(!pthread_create(&brood.threads[i], NULL, tell_tid_and_wait, &brood.tids[i]));
	for (i = 0; i < BROOD; i++)
		sem_wait(&brood.born);
	sem_wait(&mover.done);
	board->tasks += BROOD;

	for (i = 0; i < BROOD; i++) {
		bool strays = here != OUTSIDE && random() % 3 == 0;

		if (strays)
			move_thread(here ^ 1, brood.tids[i]);
		check_live(getpid(), brood.tids[i], here ^ strays);
	}
	for (i = 0; i < BROOD; i++)
		sem_post(&brood.leave);
	for (i = 0; i < BROOD; i++)
		pthread_join(brood.threads[i], NULL);
}

static void *stray_and_exec(void *arg)
{
	move_thread(here ^ 1, gettid());
	execl("/bin/busybox", "true", NULL);
	_exit(1);
	return arg;
}

static void exec_from_another_thread(void)
{
	pthread_t thread;
	pid_t pid;

	go_to(random() % NR_CONTAINERS);
	pid = fork();
	must(pid >= 0);
	if (!pid) {
		must(!pthread_create(&thread, NULL, stray_and_exec, NULL));
		for (;;)
			pause();
	}
	board->tasks += 2;
	check_and_reap(pid, here ^ 1);
}

static void clone_into_a_cgroup(void)
{
	unsigned int there = anywhere();
	pid_t pid = fork_into(path_at(there));

	if (!pid)
		_exit(0);
	board->tasks++;
	check_and_reap(pid, there);
}

/* A cgroup whose path is about the most work that the classifier can be given. */
static int slow_cgroup;

static void make_slow_cgroup(unsigned int worker)
{
	char path[4096], *end = stpcpy(path, fmt("/slow-%u", worker));
	unsigned int level, word;

	for (level = 0; level < 15; level++) {
		for (word = 0; word < 120; word++)
			end = stpcpy(end, word ? "-a" : "/a");
		end = stpcpy(end, ".slice");
	}
	cg_create(path);
	slow_cgroup = cg_open(0, path);
}

/* An id below 300, which the kernel no longer hands out. */
static pid_t chosen_pid;

/* The child is moved while the fork probe is still classifying the cgroup that it was born in. */
static void move_during_a_slow_birth(void)
{
	struct clone_args args = {
		.flags = CLONE_INTO_CGROUP,
		.exit_signal = SIGCHLD,
		.set_tid = (uintptr_t)&chosen_pid,
		.set_tid_size = 1,
	};
	unsigned int there = random() % NR_CONTAINERS;

	must(!mkdirat(slow_cgroup, "new", 0755));
	args.cgroup = openat(slow_cgroup, "new", O_RDONLY | O_CLOEXEC);
	start_moving(there, chosen_pid);
	usleep(random() % 2000);
	switch (syscall(SYS_clone3, &args, sizeof(args))) {
	case 0:
		for (;;)
			pause();
	case -1:
		must(false);
	}
	sem_wait(&mover.done);
	board->tasks++;
	check_live(chosen_pid, chosen_pid, there);
	child_stop(chosen_pid);
	close(args.cgroup);
	must(eventually(!unlinkat(slow_cgroup, "new", AT_REMOVEDIR)));
}

static void renew_a_pod(void)
{
	go_to(OUTSIDE);
	pods_renew(random() % 2);
}

static void *rename_here(void *arg)
{
	pods_rename(here / 2);
	return arg;
}

static void fork_during_a_rename(void)
{
	pthread_t thread;
	pid_t first, second;

	go_to(random() % NR_CONTAINERS);
	must(!pthread_create(&thread, NULL, rename_here, NULL));
	first = child_start(NULL);
	second = child_start(NULL);
	pthread_join(thread, NULL);
	board->tasks += 3;
	check_live(getpid(), getpid(), here);
	check_live(first, first, here);
	check_live(second, second, here);
	child_stop_all();
}

void run_worker(unsigned int worker)
{
	void (*const steps[])(void) = {
		fork_brief_children,
		fork_during_a_move,
		make_threads_during_a_move,
		make_threads_during_a_move,
		exec_from_another_thread,
		renew_a_pod,
		cg_has_v2 ? move_during_a_slow_birth : fork_during_a_rename,
		cg_count == 1 ? clone_into_a_cgroup : fork_brief_children,
	};
	pthread_t thread;

	for (chosen_pid = 299 - worker; !kill(chosen_pid, 0); chosen_pid -= NR_WORKERS)
		;
	pods_create(worker);
	make_slow_cgroup(worker);
	go_to(OUTSIDE);
	sem_init(&mover.go, 0, 0);
	sem_init(&mover.done, 0, 0);
	sem_init(&brood.born, 0, 0);
	sem_init(&brood.leave, 0, 0);
	must(!pthread_create(&thread, NULL, run_mover, NULL));
	while (!board->stop)
		steps[random() % ARRAY_SIZE(steps)]();
}
