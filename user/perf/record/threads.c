// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * A sample's cgroup is the running thread's, in the hierarchy with the perf_event controller. That
 * one shows no pods where the runtime leaves it alone, and on cgroup v2 until some controller is
 * enabled. And some events are about a thread that isn't running. The library can place both, but
 * only on this machine and until a tid is used again, so it is asked as soon as perf is done.
 */
#include "base/alloc.h"
#include "perf/data/replay.h"
#include "perf/events.h"
#include "perf/record/threads.h"

/* The inode number of the first pid namespace, whose ids are those in tracepoints' fields. */
#define ROOT_PID_NAMESPACE 0xeffffffc

/* A thread's samples since the first for which the library has an answer. */
struct run {
	int32_t tid;
	bool is_subject; /* of an event in another thread */
	int64_t answer;
	uint64_t from_ns;
	uint64_t to_ns;
};

struct checker {
	struct journal *journal;
	struct kcgmap *map;
	const struct data_file *file;
	struct meaning *meanings;
	bool has_root_ids;
	bool sees_pods; /* some sample is in a pod's cgroup */
	struct dict runs; /* by tid */
};

/* The library knows only a thread's latest pod, so an answer also holds for all later samples. */
static void check_thread(struct checker *checker, int32_t tid, uint64_t time_ns, bool is_subject)
{
	struct run *run = dict_get(&checker->runs, &tid, sizeof(tid), sizeof(*run));

	if (tid > 0 && (!run->tid || run->answer < 0))
		*run = (struct run){ tid, false, kcgmap_lookup_at(checker->map, tid, time_ns),
				     time_ns, 0 };
	run->is_subject |= is_subject;
	if (time_ns > run->to_ns && is_real_time(time_ns))
		run->to_ns = time_ns;
}

static void check_sample(void *data, const struct raw_sample *sample)
{
	struct checker *checker = data;
	const struct meaning *meaning = &checker->meanings[sample->event - checker->file->events];

	if (journal_cgroup(checker->journal, sample->cgroup) > 0)
		checker->sees_pods = true;
	else
		check_thread(checker, sample->tid, sample->time_ns, false);
	if (meaning->rule->whose == WHOSE_THREAD && checker->has_root_ids)
		check_thread(checker, field_number(meaning->owner, sample), sample->time_ns, true);
}

int check_threads(struct journal *journal, struct kcgmap *map, const struct data_file *file)
{
	struct checker checker = { journal, map, file, .meanings = meanings_of(file) };
	/* /proc may not show that a thread joined its pod only after a sample. */
	bool is_exact = kcgmap_get_backend(map) != KCGMAP_BACKEND_PROCFS;
	struct stat st;
	int result;

	checker.has_root_ids = !stat("/proc/self/ns/pid", &st) && st.st_ino == ROOT_PID_NAMESPACE;
	result = data_replay(file, check_sample, &checker);
	for (size_t i = 0; i < checker.runs.count; i++) {
		const struct run *run = dict_at(&checker.runs, i);

		if (run->tid && run->answer >= 0 &&
		    (!checker.sees_pods || run->is_subject || (run->answer && is_exact)))
			journal_add_thread(journal, run->tid, run->from_ns, run->to_ns,
					   run->answer);
	}
	dict_clear(&checker.runs, NULL);
	free(checker.meanings);
	return result < 0 ? result : 0;
}
