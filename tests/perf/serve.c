// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * serve old|new: handle requests without end. The new version has one more call, check_stock().
 * serve nap: sleep, 95% of the time in fetch_prices().
 * serve chat RATE SECONDS: two processes that hand a byte back and forth, with RATE switches a second.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static unsigned int sum;

static void crunch(int rounds)
{
	for (int i = 0; i < rounds * 100000; i++)
		sum = (sum ^ i) * 16777619;
}

static void pause_us(long us)
{
	nanosleep(&(struct timespec){ .tv_nsec = us * 1000 }, NULL);
}

static void parse(void)
{
	crunch(2);
}

static void render(void)
{
	crunch(5);
}

static void check_stock(void)
{
	crunch(4);
}

static void handle(int is_new)
{
	parse();
	if (is_new)
		check_stock();
	render();
}

static void fetch_prices(void)
{
	pause_us(190000);
}

static void write_log(void)
{
	pause_us(10000);
}

/* A round has four switches: to the other process and back, and to the idle task and back. */
static int chat(long rate, long seconds)
{
	int there[2], back[2];
	struct timespec next;
	char byte = 0;

	if (pipe(there) || pipe(back))
		return 1;
	if (!fork()) {
		close(there[1]);
		while (read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1)
			;
		return 0;
	}
	clock_gettime(CLOCK_MONOTONIC, &next);
	for (long round = 0; round < rate * seconds / 4; round++) {
		if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1)
			return 1;
		next.tv_nsec += 4000000000 / rate;
		next.tv_sec += next.tv_nsec / 1000000000;
		next.tv_nsec %= 1000000000;
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &next, NULL);
	}
	close(there[1]);
	return wait(NULL) < 0;
}

int main(int argc, char **argv)
{
	if (argc == 4)
		return chat(atol(argv[2]), atol(argv[3]));
	while (argc == 2 && !strcmp(argv[1], "nap")) {
		fetch_prices();
		write_log();
	}
	while (argc == 2) {
		handle(!strcmp(argv[1], "new"));
		pause_us(20000);
	}
	return 2;
}
