// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * What the module adds to the node's own work: each figure with it and without.
 * It is a program of its own because a small one forks the cheapest.
 */
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "bench.h"

#define TIMER_MODULE "fork_timer"
#define SAMPLES 201
#define BURST 100
/* The kernel has work of its own to finish after it boots. */
#define SETTLE_SECONDS 15

static int by_value(const void *a, const void *b)
{
	uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;

	return (x > y) - (x < y);
}

/* Most samples are shorter than a timer tick, so the median has no interrupt in it. */
static uint64_t median(uint64_t (*sample)(void))
{
	uint64_t values[SAMPLES];

	for (size_t i = 0; i < SAMPLES; i++)
		values[i] = sample();
	qsort(values, SAMPLES, sizeof(*values), by_value);
	return values[SAMPLES / 2];
}

static uint64_t fork_and_exit(void)
{
	uint64_t start = now_ns(), time;
	pid_t pid = fork();

	if (!pid)
		_exit(0);
	must(!child_wait(pid));
	time = now_ns() - start;
	must(!map || kcgmap_lookup(map, pid) > 0);
	return time;
}

static uint64_t fork_probes(void)
{
	uint64_t time;
	char *text;

	fork_and_exit();
	text = read_file("/sys/module/" TIMER_MODULE "/parameters/last_ns");
	must(text);
	time = strtoull(text, NULL, 10);
	free(text);
	must(time);
	return time;
}

static uint64_t burst_of(long system_call)
{
	uint64_t start = now_ns();

	for (int i = 0; i < BURST; i++)
		must(syscall(system_call) >= 0);
	return now_ns() - start;
}

static uint64_t system_calls(void)
{
	return burst_of(SYS_getppid);
}

static uint64_t yields(void)
{
	return burst_of(SYS_sched_yield);
}

/* Two real-time processes on one CPU: each yield is a switch there and one back. */
static double context_switch(void)
{
	cpu_set_t all, one = {};
	uint64_t time;
	pid_t other;

	CPU_SET(sched_getcpu(), &one);
	must(!sched_getaffinity(0, sizeof(all), &all) && !sched_setaffinity(0, sizeof(one), &one));
	must(!sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }));
	other = fork();
	while (!other)
		sched_yield();
	time = median(yields);
	child_stop(other);
	must(!sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){ 0 }));
	must(!sched_setaffinity(0, sizeof(all), &all));
	return time / (2.0 * BURST);
}

static void measure_all(const char *suffix)
{
	int timer = open("/kcgmap/" TIMER_MODULE ".ko", O_RDONLY | O_CLOEXEC);

	result(fmt("syscall%s", suffix), 0, (double)median(system_calls) / BURST);
	result(fmt("switch%s", suffix), 0, context_switch());
	result(fmt("fork%s", suffix), 0, median(fork_and_exit));
	must(!syscall(SYS_finit_module, timer, "", 0));
	result(fmt("probes%s", suffix), 0, median(fork_probes));
	must(!syscall(SYS_delete_module, TIMER_MODULE, 0));
	close(timer);
}

int main(void)
{
	cg_mount("v2");
	cg_create(container_path(0, 0));
	cg_move(container_path(0, 0), getpid());
	sleep(SETTLE_SECONDS);
	measure_all("_without");
	must(!fresh_module(NULL));
	measure_all("_with");
	clean_up(NULL);
	cg_unmount();
	return 0;
}
