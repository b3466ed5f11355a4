// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <stdio.h>

#include "base/alloc.h"
#include "perf/data/replay.h"

/* Newer than some of the kernel headers that we build with. */
#define RECORD_CALLCHAIN_DEFERRED 22

/* A copy of a record that waits for its turn. */
struct queued {
	struct queued *next; /* among a thread's samples that wait for their user stack */
	const struct data_event *event;
	struct perf_event_header record[];
};

struct turn {
	uint64_t time_ns;
	struct queued *queued;
};

struct thread {
	char comm[16];
	struct queued *deferred;
};

struct replay {
	const struct data_file *file;
	sample_visitor *visit;
	void *data;
	struct turn *queue;
	size_t count;
	size_t capacity;
	uint64_t latest_ns; /* of all records so far */
	uint64_t round_ns; /* what that was at the end of the last round */
	struct dict threads; /* by tid */
	struct dict counters; /* from a counter's id to its last value */
};

static struct thread *thread_of(struct replay *replay, int32_t tid)
{
	return dict_get(&replay->threads, &tid, sizeof(tid), sizeof(struct thread));
}

static void visit_counter(struct replay *replay, struct raw_sample sample, const uint64_t *value)
{
	const struct perf_event_attr *attr = &sample.event->attr;
	/* Counters that children inherit count for each thread apart. */
	const uint64_t key[] = { value[sample.id_index], attr->inherit ? sample.tid : 0 };
	uint64_t *last = dict_get(&replay->counters, key, sizeof(key), sizeof(*last));

	sample.event = data_event_by_id(replay->file, key[0]) ?: sample.event;
	sample.period = *value - *last;
	*last = *value;
	if (sample.period)
		replay->visit(replay->data, &sample);
}

static void visit_sample(struct replay *replay, struct raw_sample *sample)
{
	char number[16];

	sample->comm = sample->tid ? thread_of(replay, sample->tid)->comm : "swapper";
	if (!*sample->comm) {
		snprintf(number, sizeof(number), ":%d", sample->tid);
		sample->comm = number;
	}
	for (size_t i = 0; i < sample->nr_counters; i++)
		visit_counter(replay, *sample, sample->counters + i * sample->counter_words);
	if (!sample->nr_counters)
		replay->visit(replay->data, sample);
	sample->comm = NULL;
}

/* Visit the samples that wait in @thread. @tail is a cookie, a count and a stack, in @len words. */
static void join_deferred(struct replay *replay, struct thread *thread, const uint64_t *tail,
			  size_t len)
{
	struct queued *queued;

	while ((queued = thread->deferred)) {
		struct raw_sample sample;
		struct chain *chain = &sample.chain;
		uint64_t *joined, more = 0;

		decode_sample(queued->event, queued->record, &sample);
		if (len >= 2 && tail[1] <= len - 2 && tail[0] == chain->entries[chain->count - 1])
			more = tail[1];
		joined = xcalloc(chain->count-- + more, sizeof(*joined));
		memcpy(joined, chain->entries, chain->count * sizeof(*joined));
		for (size_t i = 0; i < more; i++)
			joined[chain->count++] = tail[2 + i];
		chain->entries = joined;
		visit_sample(replay, &sample);
		thread->deferred = queued->next;
		free(joined);
		free(queued);
	}
}

/* This frees @queued, or keeps it for later. */
static void deliver(struct replay *replay, struct queued *queued)
{
	const struct perf_event_header *record = queued->record;
	size_t len = record->size - sizeof(*record);
	const int32_t *ids = (const void *)(record + 1);
	struct raw_sample sample;

	if (record->type == PERF_RECORD_SAMPLE && decode_sample(queued->event, record, &sample)) {
		if (chain_is_deferred(&sample.chain)) {
			queued->next = thread_of(replay, sample.tid)->deferred;
			thread_of(replay, sample.tid)->deferred = queued;
			return;
		}
		visit_sample(replay, &sample);
	} else if (record->type == PERF_RECORD_COMM && len >= 16) {
		/* A pid, a tid and the name. */
		snprintf(thread_of(replay, ids[1])->comm, 16, "%.*s", (int)len - 8,
			 (const char *)&ids[2]);
	} else if (record->type == PERF_RECORD_FORK && len >= 16) {
		/* The pids of child and parent, and then their tids. */
		memmove(thread_of(replay, ids[2])->comm, thread_of(replay, ids[3])->comm, 16);
	} else if (record->type == RECORD_CALLCHAIN_DEFERRED) {
		decode_stamp(&queued->event->attr, record, &sample);
		join_deferred(replay, thread_of(replay, sample.tid), (const void *)ids, len / 8);
	}
	free(queued);
}

/* Unlike qsort(), this keeps equal times in order, and is quick on the long runs of each CPU. */
static void sort(struct turn *turns, size_t count, struct turn *spare)
{
	size_t half = count / 2, left = 0, right = half;

	if (!half)
		return;
	sort(turns, half, spare);
	sort(turns + half, count - half, spare);
	if (turns[half - 1].time_ns <= turns[half].time_ns)
		return;
	memcpy(spare, turns, half * sizeof(*turns));
	for (size_t i = 0; left < half; i++)
		if (right < count && turns[right].time_ns < spare[left].time_ns)
			turns[i] = turns[right++];
		else
			turns[i] = spare[left++];
}

static void flush(struct replay *replay, uint64_t until_ns)
{
	struct turn *spare = xcalloc(replay->count / 2 + 1, sizeof(*spare));
	size_t done = 0;

	sort(replay->queue, replay->count, spare);
	free(spare);
	while (done < replay->count && replay->queue[done].time_ns <= until_ns)
		deliver(replay, replay->queue[done++].queued);
	replay->count -= done;
	if (done)
		memmove(replay->queue, replay->queue + done, replay->count * sizeof(struct turn));
}

static void take_record(void *data, const struct perf_event_header *record)
{
	struct replay *replay = data;
	struct raw_sample stamp;
	struct queued *queued;

	/* The parts of a folder have no rounds in common, so they are sorted as a whole. */
	if (record->type == RECORD_FINISHED_ROUND && !replay->file->has_parts) {
		flush(replay, replay->round_ns);
		replay->round_ns = replay->latest_ns;
	}
	if (record->type != PERF_RECORD_SAMPLE && record->type != PERF_RECORD_COMM &&
	    record->type != PERF_RECORD_FORK && record->type != RECORD_CALLCHAIN_DEFERRED)
		return;
	queued = xmalloc(sizeof(*queued) + record->size);
	queued->event = data_event_of(replay->file, record) ?: replay->file->events;
	memcpy(queued->record, record, record->size);
	decode_stamp(&queued->event->attr, record, &stamp);
	/* What perf found running has no time, nor has anything in a recording of --no-timestamp. */
	if (!stamp.time_ns) {
		deliver(replay, queued);
		return;
	}
	if (replay->count == replay->capacity) {
		replay->capacity = 2 * replay->capacity + 64;
		replay->queue = xreallocarray(replay->queue, replay->capacity, sizeof(struct turn));
	}
	replay->queue[replay->count++] = (struct turn){ stamp.time_ns, queued };
	if (stamp.time_ns > replay->latest_ns)
		replay->latest_ns = stamp.time_ns;
}

int data_replay(const struct data_file *file, sample_visitor *visit, void *data)
{
	struct replay replay = { .file = file, .visit = visit, .data = data };
	int result = data_walk(file, take_record, &replay);

	flush(&replay, UINT64_MAX);
	for (size_t i = 0; i < replay.threads.count; i++)
		join_deferred(&replay, dict_at(&replay.threads, i), (const uint64_t[2]){ 0 }, 2);
	dict_clear(&replay.threads, NULL);
	dict_clear(&replay.counters, NULL);
	free(replay.queue);
	return result;
}
