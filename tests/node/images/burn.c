// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * burn COMM MS: take the name COMM, print the wall clock and use MS milliseconds of CPU.
 *
 * Each container has its own COMM, so a test knows a sample's owner without asking any cgroup.
 * The work is spread over a few functions to give a profile some shape.
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>

#define BATCH 256

static double seconds(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

static unsigned int hash(unsigned int value)
{
	for (int i = 0; i < 100; i++)
		value = (value ^ i) * 16777619;
	return value;
}

static void generate(unsigned int *batch)
{
	for (int i = 0; i < BATCH; i++)
		batch[i] = hash(batch[i]);
}

static void insert(unsigned int *batch, int end)
{
	unsigned int value = batch[end];

	for (; end > 0 && batch[end - 1] > value; end--)
		batch[end] = batch[end - 1];
	batch[end] = value;
}

static void sort(unsigned int *batch)
{
	for (int i = 1; i < BATCH; i++)
		insert(batch, i);
}

static void work(double duration)
{
	double end = seconds(CLOCK_THREAD_CPUTIME_ID) + duration;
	unsigned int batch[BATCH];

	for (int i = 0; i < BATCH; i++)
		batch[i] = i;
	while (seconds(CLOCK_THREAD_CPUTIME_ID) < end) {
		generate(batch);
		sort(batch);
	}
}

int main(int argc, char **argv)
{
	if (argc != 3) {
		fputs("usage: burn COMM MS\n", stderr);
		return 2;
	}
	prctl(PR_SET_NAME, argv[1]);
	printf("START %s %.3f\n", argv[1], seconds(CLOCK_REALTIME));
	fflush(stdout);
	work(atof(argv[2]) / 1e3);
	return 0;
}
