// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * reader PID: look PID up until killed, as a profiler would, and print a line
 * whenever the answer changes. After an unload it waits for the next module.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <kcgmap.h>

#define PAUSE_US 20000

static void print_answer(struct kcgmap *map, int64_t answer)
{
	const struct kcgmap_workload *workload;

	if (answer == -ENODEV) {
		puts("unloaded");
	} else if (answer > 0 && !kcgmap_describe(map, answer, &workload)) {
		puts(workload->pod_uid);
		kcgmap_release(workload);
	} else {
		printf("unexpected: %s\n", kcgmap_explain(answer));
	}
	fflush(stdout);
}

static void follow(struct kcgmap *map, pid_t pid)
{
	int64_t last = INT64_MIN;

	while (last != -ENODEV) {
		int64_t answer = kcgmap_lookup(map, pid);

		if (answer != last)
			print_answer(map, answer);
		last = answer;
		usleep(PAUSE_US);
	}
}

int main(int argc, char **argv)
{
	if (argc != 2)
		return 2;
	for (;;) {
		struct kcgmap *map = kcgmap_open(KCGMAP_REQUIRE_MODULE);

		if (map)
			follow(map, atoi(argv[1]));
		kcgmap_close(map);
		usleep(PAUSE_US);
	}
}
