// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * A sample's cgroup is from the hierarchy with the perf_event controller. That
 * one is blind to pods where the runtime leaves it alone, and on cgroup v2 until
 * some controller is enabled. The thread table knows better, but only on this
 * machine and until a tid is used again, so it is asked as soon as perf is done.
 */
#include <errno.h>

#include "base/dict.h"
#include "perf/data/replay.h"
#include "perf/record/threads.h"

/* Consecutive samples of a thread that have one answer. */
struct run {
	int32_t tid;
	int64_t answer;
	uint64_t from_ns;
	uint64_t to_ns;
};

struct checker {
	struct journal *journal;
	struct kcgmap *map;
	struct dict runs; /* from tid to struct run */
	bool needed; /* some sample is in a pod that its cgroup doesn't show */
	bool writing;
};

static void end_run(struct checker *checker, const struct run *run)
{
	if (run->answer)
		journal_add_thread(checker->journal, run->tid, run->from_ns, run->to_ns,
				   run->answer);
}

static void extend_run(struct checker *checker, const struct raw_sample *sample, int64_t answer)
{
	struct run *run = dict_get(&checker->runs, &sample->tid, sizeof(sample->tid), sizeof(*run));

	/* A thread's records must not overlap, even if perf delivers its samples out of order. */
	if (sample->time_ns <= run->to_ns)
		return;
	if (answer != run->answer) {
		end_run(checker, run);
		*run = (struct run){ sample->tid, answer, sample->time_ns, 0 };
	}
	run->to_ns = sample->time_ns;
}

/* The first pass also teaches the library whether pods show in perf's hierarchy. */
static void check_sample(void *data, const struct raw_sample *sample)
{
	struct checker *checker = data;
	int64_t answer;

	if (!sample->tid)
		return;
	answer = kcgmap_lookup_sample(checker->map, sample->tid, KCGMAP_HIERARCHY_PERF,
				      sample->cgroup, sample->time_ns);
	if (journal_cgroup(checker->journal, sample->cgroup) > 0)
		return;
	checker->needed |= answer > 0;
	/* Only a "no pod" that can't be believed must be overruled. Else perf's records decide. */
	if (answer < 0 && kcgmap_lookup_cgroup(checker->map, KCGMAP_HIERARCHY_PERF, sample->cgroup))
		answer = 0;
	if (checker->writing)
		extend_run(checker, sample, answer);
}

uint64_t check_threads(struct journal *journal, struct kcgmap *map, const char *data)
{
	struct checker checker = { .journal = journal, .map = map };
	struct data_file file;

	if (!data_open(&file, data) && kcgmap_get_backend(map) != KCGMAP_BACKEND_PROCFS)
		data_replay(&file, check_sample, &checker);
	if (checker.needed) {
		checker.writing = true;
		data_replay(&file, check_sample, &checker);
	}
	for (size_t i = 0; i < checker.runs.count; i++)
		end_run(&checker, dict_at(&checker.runs, i));
	dict_clear(&checker.runs, NULL);
	data_close(&file);
	return file.reference_ns;
}
