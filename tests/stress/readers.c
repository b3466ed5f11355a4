// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Those who use the module while the workers are at it. */
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "guest/lib/bpf.h"
#include "stress.h"

/* It holds a descriptor, a mapping and an eventfd across every unload. */
void run_replayer(unsigned int unused)
{
	unsigned int i;

	(void)unused;
	while (!board->stop) {
		for (i = 0; i < 200; i++)
			check_random_fact();
		if (reopen() && poll(&(struct pollfd){ kcgmap_get_event_fd(map), POLLIN, 0 }, 1, 0))
			board->events += kcgmap_wait(map, 0) > 0;
		usleep(10000);
	}
}

enum column {
	PID,
	UID,
	QOS,
	ID,
	NAMESPACE,
	POD,
	CONTAINER,
	VERIFIED,
	WORKLOAD,
	CGROUP,
	COLUMNS
};

static bool is(const char *value, const char *truth)
{
	return !strcmp(value, truth);
}

/* A row is of one moment that the test doesn't know, so its columns vouch for each other. */
static bool is_right(char *const *row)
{
	place_t place = place_of(row[UID], row[ID]);
	unsigned int pod = place >> 8;

	if (!is(row[QOS], "Burstable") || !is(row[CGROUP], fmt("%s/%s", pod_path(pod), row[ID])))
		return false;
	if (is(row[VERIFIED], "0"))
		return is(row[NAMESPACE], "-") && is(row[POD], "-") && is(row[CONTAINER], "-");
	board->named_rows++;
	return is(row[NAMESPACE], "team") && is(row[POD], fmt("pod-%x", pod)) &&
	       is(row[CONTAINER], fmt("app-%u", (unsigned int)place & 0xff));
}

static void check_text(char *text)
{
	char *line, *row[COLUMNS];
	int last_pid = 0, i;

	must(!strncmp(text, KCGMAP_TEXT_HEADER, strlen(KCGMAP_TEXT_HEADER)));
	text += strlen(KCGMAP_TEXT_HEADER);
	while (*(line = strsep(&text, "\n"))) {
		const char *whole = fmt("%s", line);
		bool known;

		for (i = 0; i < COLUMNS; i++)
			must((row[i] = strsep(&line, "\t")));
		must(!line && atoi(row[PID]) > last_pid);
		last_pid = atoi(row[PID]);
		known = !is(row[WORKLOAD], "-");
		count(&board->rows, known, known && is_right(row), whole);
	}
}

void run_text_reader(unsigned int unused)
{
	(void)unused;
	while (!board->stop) {
		/* It fails only across an unload. */
		char *text = read_file(KCGMAP_PATH);

		if (text)
			check_text(text);
		free(text);
		usleep(20000);
	}
}

void run_daemons(unsigned int unused)
{
	(void)unused;
	while (!board->stop) {
		long tenths = random() % 80;
		pid_t pid = fork();

		must(pid >= 0);
		if (!pid) {
			must(freopen("/dev/null", "w", stderr));
			execlp(getenv("KCGMAP_PROGRAM") ?: "kcgmap", "kcgmap", "sync",
			       "--sources=files", "--host-root=" NODE_FILES, NULL);
			_exit(1);
		}
		/* On a busy guest, most would otherwise be killed before they serve the table. */
		if (board->on_bpf && random() % 4)
			must(eventually(bpf_settle()));
		/* On a slow debug kernel, a daemon needs longer than that to name anything. */
		if (!board->named_rows)
			tenths += 20 * board->daemon_kills * board->daemon_kills;
		while (tenths-- && !board->stop)
			usleep(100000);
		must(!kill(pid, SIGKILL) && child_wait(pid) == 128 + SIGKILL);
		board->daemon_kills++;
	}
}
