// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * What a change costs "kcgmap watch" and the daemon, beside no ended workloads and
 * beside nearly as many as the module keeps. Nothing else lives, so nothing else
 * hides the difference.
 */
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "bench.h"

#define NODE_FILES "/tmp/changes"
#define EVENTS "/tmp/changes.json"
#define NR_ENDED 12700
#define NR_SHORT 20
/* Long enough for all that the daemon does by the clock, but for one sweep in five minutes. */
#define IDLE_SECONDS 60

enum {
	WATCH,
	DAEMON,
	NR_PROGRAMS
};

static pid_t programs[NR_PROGRAMS], sleeper;

static void start_programs(void)
{
	static const char *const commands[][5] = {
		[WATCH] = { "kcgmap", "watch", "-o", "json" },
		[DAEMON] = { "kcgmap", "sync", "--sources=files", "--host-root=" NODE_FILES },
	};
	posix_spawn_file_actions_t actions;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, EVENTS,
					 O_WRONLY | O_CREAT | O_APPEND, 0600);
	for (int i = 0; i < NR_PROGRAMS; i++)
		must(!posix_spawnp(&programs[i], "kcgmap", &actions, NULL,
				   (char *const *)commands[i], environ));
	posix_spawn_file_actions_destroy(&actions);
}

static void stop_programs(void)
{
	for (int i = 0; i < NR_PROGRAMS; i++) {
		must(!kill(programs[i], SIGTERM));
		child_wait(programs[i]);
	}
}

/* Of all its threads. */
static double processor_time(int program)
{
	struct timespec time;
	clockid_t clock;

	must(!clock_getcpuclockid(programs[program], &clock) && !clock_gettime(clock, &time));
	return time.tv_sec * 1e9 + time.tv_nsec;
}

static bool has_text(const char *path, const char *text)
{
	char *all = read_file(path);
	bool found = all && strstr(all, text);

	free(all);
	return found;
}

static int64_t start_container(unsigned int pod, unsigned int container)
{
	cg_create(container_path(pod, container));
	cg_move(container_path(pod, container), sleeper);
	return kcgmap_lookup(map, sleeper);
}

/* From its log link to the removal of its pod, with time for each step to be dealt with. */
static void run_short_container(unsigned int pod)
{
	const char *link = strdupa(fmt(NODE_FILES "/var/log/containers/short-%u_team_app-%s.log",
				       pod, container_id(pod, 0)));
	int64_t id = start_container(pod, 0);

	must(!symlink(fmt("/var/log/pods/team_short-%u_%s/app/0.log", pod, pod_uid(pod)), link));
	must(eventually(described(id)->pod));
	must(eventually(has_text("/run/kcgmap/names", fmt("\tshort-%u\tapp\t", pod))));
	must(eventually(has_text(EVENTS, fmt("\"short-%u\"", pod))));
	must(!truncate(EVENTS, 0));
	cg_move("/", sleeper);
	cg_remove(pod_path(pod));
	must(!unlink(link));
	must(eventually(has_text(EVENTS, "\"event\":\"ended\"")));
	usleep(50000);
}

static void measure_changes(const char *beside, unsigned int first_pod)
{
	double watch, daemon;

	start_programs();
	/* The first also waits for both to have started. */
	run_short_container(first_pod);
	watch = processor_time(WATCH);
	daemon = processor_time(DAEMON);
	for (unsigned int i = 1; i <= NR_SHORT; i++)
		run_short_container(first_pod + i);
	result(fmt("watch_%s", beside), 0, (processor_time(WATCH) - watch) / NR_SHORT);
	result(fmt("daemon_%s", beside), 0, (processor_time(DAEMON) - daemon) / NR_SHORT);
	daemon = processor_time(DAEMON);
	sleep(IDLE_SECONDS);
	result(fmt("idle_%s", beside), 0, (processor_time(DAEMON) - daemon) / IDLE_SECONDS);
	stop_programs();
}

static void fill_with_ended(unsigned int first_pod)
{
	struct kcgmap_stats stats;

	for (unsigned int pod = first_pod, n = 0; n < NR_ENDED; pod++) {
		for (unsigned int i = 0; i < PROCESSES_PER_POD; i++, n++)
			must(!set_names(start_container(pod, i), "team", fmt("job-%u", pod),
					"app"));
		cg_move("/", sleeper);
		cg_remove(pod_path(pod));
	}
	must(!kcgmap_get_stats(map, &stats, sizeof(stats)) && stats.ended >= NR_ENDED);
}

int main(void)
{
	cg_mount("v2");
	must(!system("mkdir -p " NODE_FILES "/var/log/pods " NODE_FILES "/var/log/containers"));
	must(!fresh_module(NULL));
	sleeper = child_start(NULL);
	measure_changes("none", 0);
	fill_with_ended(1000);
	measure_changes("ended", 100);
	clean_up(NULL);
	cg_unmount();
	must(!system("rm -r " NODE_FILES " " EVENTS " /run/kcgmap"));
	return 0;
}
