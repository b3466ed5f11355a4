// SPDX-License-Identifier: GPL-2.0 OR MIT
/* What differs when the stress test runs on the BPF table. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "guest/lib/bpf.h"
#include "stress.h"

/*
 * Work must go on while no daemon runs, but an answer that isn't known checks nothing.
 * So once @tally has its share of those, wait for a daemon. Return: whether one has looked.
 */
static bool settle(const struct tally *tally)
{
	while (!bpf_settle()) {
		if (board->stop ||
		    200 * (tally->unknown + 1) <= MAX_UNKNOWN_PERCENT * tally->checked)
			return false;
		usleep(20000);
	}
	return true;
}

/*
 * A thread in a new cgroup is pending until a daemon has looked. Any v1 rename
 * makes it pending again, so a daemon must have looked since the last one.
 */
int64_t lookup_when_settled(pid_t tid)
{
	int64_t answer = kcgmap_lookup(map, tid);
	unsigned long renames;

	if (answer >= 0)
		return answer;
	do {
		renames = board->renames_done;
		if (!settle(&board->live))
			return answer;
		answer = kcgmap_lookup(map, tid);
	} while (answer < 0 && board->renames_begun != renames);
	board->settled++;
	board->unknown_when_settled += answer < 0;
	return answer;
}

static bool is_right(const struct kcgmap_workload *w)
{
	place_t place = place_of(w->pod_uid, w->container_id);
	unsigned int pod = place >> 8;

	if (strcmp(w->cgroup, fmt("%s/%s", pod_path(pod), w->container_id)))
		return false;
	if (!(w->flags & KCGMAP_WORKLOAD_VERIFIED))
		return !w->pod_namespace && !w->pod && !w->container;
	board->named_rows++;
	return !strcmp(fmt("%s/%s/%s", w->pod_namespace, w->pod, w->container),
		       fmt("team/pod-%x/app-%u", pod, (unsigned int)place & 0xff));
}

/* There is no text, so the rows are those of the list of processes. */
void run_list_reader(unsigned int unused)
{
	(void)unused;
	while (!board->stop) {
		struct kcgmap_process *processes;
		ssize_t nr_rows = kcgmap_list_processes(map, &processes);

		must(nr_rows >= 0);
		for (ssize_t i = 0; i < nr_rows; i++) {
			int64_t answer = processes[i].workload;
			const struct kcgmap_workload *w;
			bool known;

			/* By then its id may be a thread's of the host, which would have no row. */
			for (int tries = 0; answer < 0 && tries < 10 && settle(&board->rows);
			     tries++)
				answer = kcgmap_lookup(map, processes[i].pid);
			if (!answer || (answer < 0 && kill(processes[i].pid, 0)))
				continue;
			known = !kcgmap_describe(map, answer, &w);
			count(&board->rows, known, known && is_right(w), known ? w->cgroup : NULL);
			kcgmap_release(w);
		}
		free(processes);
		usleep(50000);
	}
}
