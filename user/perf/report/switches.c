// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Following each thread through the scheduler's tracepoints. A thread is runnable from its wakeup or
 * its preemption until it is switched in, and meanwhile waits behind whoever has its CPU.
 */
#include <errno.h>
#include <event-parse.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/log.h"
#include "perf/data/replay.h"
#include "perf/report/broken.h"
#include "perf/report/load.h"
#include "perf/report/waiting.h"
#include "shared/util.h"

/* In the field prev_state. A thread with none of the first bits is still runnable. */
#define PREV_SLEEPS 0xff
#define PREV_IS_DEAD 0x30

/* No state yet: the thread hasn't been seen, or has ended. */
#define STATE_NONE NR_STATES

enum step {
	STEP_OTHER,
	STEP_SWITCH,
	STEP_WAKEUP,
	STEP_BIRTH,
	STEP_MIGRATION,
};

/* How to read one of the recording's events. @tid and @comm are of the thread that comes next. */
struct fields {
	enum step step;
	struct tep_format_field *tid, *comm, *cpu, *prev_comm, *prev_state;
};

struct thread {
	enum state state;
	uint64_t since_ns; /* its time before this has been counted */
	struct subject subject;
	bool is_kept;
	struct stack *blocked_in; /* NULL if it wasn't seen going to sleep */
	struct thread *next; /* among those that wait for one CPU */
	struct cpu *cpu; /* that one */
};

struct cpu {
	struct thread *current; /* NULL if that isn't known */
	struct thread *waiting;
	uint64_t last_ns; /* of its last record, while gaps are being looked for */
};

/* A time in which some CPU lost records. Any thread may have run there, so no state is known. */
struct gap {
	uint64_t from_ns;
	uint64_t to_ns;
};

struct tracker {
	struct loader loader;
	struct fields *fields;
	struct event *events[NR_STATES];
	const struct frame *frames[NR_STATES]; /* for time without a stack */
	struct dict threads; /* by tid */
	struct dict cpus; /* by number */
	struct gap *gaps; /* by their start */
	size_t nr_gaps;
	size_t next_gap;
	uint64_t blind_until_ns; /* the end of the gaps that have begun */
	uint64_t lost_in_all; /* as perf counted at the end */
};

static struct cpu *cpu_of(struct tracker *tracker, uint32_t number)
{
	return dict_get(&tracker->cpus, &number, sizeof(number), sizeof(struct cpu));
}

static void add_time(struct tracker *tracker, const struct thread *thread, enum state state,
		     uint64_t ns, const struct subject *behind)
{
	struct stack stack = { thread->subject, .frames = &tracker->frames[state], .depth = 1,
			       .weight = { 1, ns } };

	if (!ns || !thread->is_kept)
		return;
	if (state == STATE_BLOCKED && thread->blocked_in) {
		thread->blocked_in->weight.period += ns;
		tracker->events[state]->total.period += ns;
		return;
	}
	if (behind)
		stack.behind = *behind;
	profile_add(tracker->loader.profile, tracker->events[state], &stack);
}

/* Count the time of @thread up to @time_ns. */
static void settle(struct tracker *tracker, struct thread *thread, uint64_t time_ns)
{
	const struct labels *labels = &tracker->loader.recording->labels;
	const struct thread *runner = thread->cpu ? thread->cpu->current : NULL;
	uint64_t ns = time_ns - thread->since_ns, throttled = 0;
	bool is_behind = runner && runner->subject.origin != &origin_idle && labels->watches_limits;

	if (time_ns <= thread->since_ns)
		return;
	if (thread->state == STATE_RUNNABLE) {
		throttled = labels_throttled_ns(labels, thread->subject.origin->id,
						thread->since_ns, time_ns);
		add_time(tracker, thread, STATE_THROTTLED, throttled, NULL);
	}
	if (thread->state != STATE_NONE)
		add_time(tracker, thread, thread->state, ns - throttled,
			 is_behind ? &runner->subject : NULL);
	thread->since_ns = time_ns;
}

/* Put @thread in @state from @time_ns on. @cpu is the one that it then waits for, or NULL. */
static void enter(struct tracker *tracker, struct thread *thread, enum state state, struct cpu *cpu,
		  uint64_t time_ns)
{
	settle(tracker, thread, time_ns);
	if (thread->cpu) {
		struct thread **link = &thread->cpu->waiting;

		while (*link != thread)
			link = &(*link)->next;
		*link = thread->next;
	}
	thread->state = state;
	thread->blocked_in = NULL;
	thread->cpu = cpu;
	if (cpu) {
		thread->next = cpu->waiting;
		cpu->waiting = thread;
	}
}

static bool has_seen(const struct tracker *tracker, int32_t tid)
{
	return dict_find(&tracker->threads, &tid, sizeof(tid));
}

/* A thread that is seen for the first time has been in @state since the recording began. */
static struct thread *thread_of(struct tracker *tracker, int32_t tid, enum state state)
{
	struct thread *thread = dict_get(&tracker->threads, &tid, sizeof(tid), sizeof(*thread));

	if (!thread->since_ns) {
		thread->state = tracker->next_gap && state != STATE_NONE ? STATE_UNKNOWN : state;
		thread->since_ns = tracker->loader.first_ns;
	}
	return thread;
}

static void identify(struct tracker *tracker, struct thread *thread, const struct share *share,
		     uint64_t samples)
{
	thread->is_kept = loader_admit(&tracker->loader, share, samples, &thread->subject) &&
			  share->origin != &origin_idle;
}

/* The thread that @sample names. Its own last switch says best whose it is. */
static struct thread *next_of(struct tracker *tracker, const struct fields *fields,
			      const struct raw_sample *sample, enum state state)
{
	int32_t tid = field_number(fields->tid, sample);
	struct thread *thread = thread_of(tracker, tid, state);

	if (!thread->subject.origin || thread->state == STATE_NONE) {
		struct share share = share_of_thread(tracker->loader.recording, tid,
						     sample->time_ns);

		field_comm(fields->comm, sample, share.comm);
		identify(tracker, thread, &share, 0);
	}
	return thread;
}

/* The sample's own address is only the tracepoint's. */
static struct stack *blocked_stack(struct tracker *tracker, const struct thread *thread,
				   const struct raw_sample *sample)
{
	struct loader *loader = &tracker->loader;
	size_t skip;

	stack_read(&loader->reader, sample);
	if (!loader->profile->leaves_only)
		broken_count(&loader->profile->broken, thread->subject.origin, &loader->reader);
	skip = loader->reader.depth > 1;
	return profile_add(loader->profile, tracker->events[STATE_BLOCKED],
			   &(struct stack){ thread->subject, .frames = loader->frames + skip,
					    .depth = loader->reader.depth - skip,
					    .weight = { 1, 0 } });
}

/* What an event doesn't fit has been missed, so the time since then isn't known. */
static void expect(struct thread *thread, enum state state)
{
	if (thread->state != state && thread->state != STATE_NONE)
		thread->state = STATE_UNKNOWN;
}

static void follow_switch(struct tracker *tracker, const struct fields *fields,
			  const struct raw_sample *sample)
{
	struct recording *recording = tracker->loader.recording;
	int32_t tid = field_number(recording_meaning(recording, sample)->running, sample);
	struct thread *prev = thread_of(tracker, tid, STATE_RUNNING), *next;
	uint64_t state = field_number(fields->prev_state, sample), now = sample->time_ns;
	struct share share = share_of(recording, sample);
	struct cpu *cpu = cpu_of(tracker, sample->cpu);

	field_comm(fields->prev_comm, sample, share.comm);
	identify(tracker, prev, &share, 1);
	if (cpu->current != prev)
		cpu->current = cpu->current || tracker->next_gap ? NULL : prev;
	for (struct thread *waiter = cpu->waiting; waiter; waiter = waiter->next)
		settle(tracker, waiter, now);
	/* All CPUs' idle tasks have the id 0, and their time isn't counted. */
	if (tid) {
		expect(prev, STATE_RUNNING);
		if (!(state & PREV_SLEEPS))
			enter(tracker, prev, STATE_RUNNABLE, cpu, now);
		else
			enter(tracker, prev, state & PREV_IS_DEAD ? STATE_NONE : STATE_BLOCKED,
			      NULL, now);
		if (prev->state == STATE_BLOCKED && prev->is_kept)
			prev->blocked_in = blocked_stack(tracker, prev, sample);
	}
	next = next_of(tracker, fields, sample, STATE_RUNNABLE);
	expect(next, STATE_RUNNABLE);
	enter(tracker, next, STATE_RUNNING, NULL, now);
	cpu->current = next;
}

static void settle_all(struct tracker *tracker, uint64_t time_ns)
{
	for (size_t i = 0; i < tracker->threads.count; i++) {
		struct thread *thread = dict_at(&tracker->threads, i);

		if (thread->state != STATE_NONE)
			enter(tracker, thread, STATE_UNKNOWN, NULL, time_ns);
	}
	for (size_t i = 0; i < tracker->cpus.count; i++)
		((struct cpu *)dict_at(&tracker->cpus, i))->current = NULL;
}

/* Return: whether @time_ns lies in a gap. */
static bool pass_gaps(struct tracker *tracker, uint64_t time_ns)
{
	for (; tracker->next_gap < tracker->nr_gaps; tracker->next_gap++) {
		const struct gap *gap = &tracker->gaps[tracker->next_gap];

		if (gap->from_ns >= time_ns)
			break;
		if (gap->from_ns >= tracker->blind_until_ns)
			settle_all(tracker, gap->from_ns);
		tracker->blind_until_ns = MAX(tracker->blind_until_ns, gap->to_ns);
	}
	return time_ns < tracker->blind_until_ns;
}

static void follow(void *data, const struct raw_sample *sample)
{
	struct tracker *tracker = data;
	const struct fields *fields =
		&tracker->fields[sample->event - tracker->loader.recording->file.events];
	struct thread *thread;

	/* A switch whose stack was deferred comes too late to be of use. */
	if (fields->step == STEP_OTHER || sample->time_ns < tracker->loader.last_ns)
		return;
	tracker->loader.first_ns = tracker->loader.first_ns ?: sample->time_ns;
	tracker->loader.last_ns = sample->time_ns;
	if (pass_gaps(tracker, sample->time_ns))
		return;
	if (fields->step == STEP_SWITCH) {
		follow_switch(tracker, fields, sample);
		return;
	}
	/* A migration doesn't tell what a thread has been doing, and its next event will. */
	if (fields->step == STEP_MIGRATION && !has_seen(tracker, field_number(fields->tid, sample)))
		return;
	thread = next_of(tracker, fields, sample,
			 fields->step == STEP_WAKEUP ? STATE_BLOCKED : STATE_NONE);
	/* A thread can be woken before it has left its CPU, and is moved while it sleeps too. */
	if (fields->step == STEP_MIGRATION ? thread->state == STATE_RUNNABLE :
					     thread->state != STATE_RUNNING)
		enter(tracker, thread, STATE_RUNNABLE,
		      cpu_of(tracker, field_number(fields->cpu, sample)), sample->time_ns);
}

static void add_gap(struct tracker *tracker, uint64_t from_ns, uint64_t to_ns)
{
	if (!kcg_grow(&tracker->gaps, tracker->nr_gaps, sizeof(*tracker->gaps)))
		out_of_memory();
	tracker->gaps[tracker->nr_gaps++] = (struct gap){ from_ns, to_ns };
}

/* The kernel tells of a loss when it has room again. Each CPU's records are in order in the file. */
static void find_gap(void *data, const struct perf_event_header *record)
{
	struct tracker *tracker = data;
	const struct data_event *event = data_event_of(&tracker->loader.recording->file, record);
	struct raw_sample stamp;
	struct cpu *cpu;

	if (record->type == PERF_RECORD_LOST_SAMPLES && record->size >= 16)
		tracker->lost_in_all += *(const uint64_t *)(record + 1);
	if (!event || (record->type != PERF_RECORD_SAMPLE && record->type != PERF_RECORD_LOST))
		return;
	decode_stamp(&event->attr, record, &stamp);
	cpu = cpu_of(tracker, stamp.cpu);
	if (record->type == PERF_RECORD_LOST)
		add_gap(tracker, cpu->last_ns, stamp.time_ns);
	cpu->last_ns = stamp.time_ns;
}

static int compare_gaps(const void *left, const void *right)
{
	return KCG_COMPARE(((const struct gap *)left)->from_ns,
			   ((const struct gap *)right)->from_ns);
}

static void find_gaps(struct tracker *tracker)
{
	const struct recording *recording = tracker->loader.recording;
	bool is_cut = data_walk(&recording->file, find_gap, tracker) ||
		      recording->file.is_unfinished;

	/* What was lost at the very end, or never left a buffer, has no record to say so. */
	for (size_t i = 0; i < tracker->cpus.count; i++)
		if (is_cut || tracker->lost_in_all > recording->lost)
			add_gap(tracker, ((struct cpu *)dict_at(&tracker->cpus, i))->last_ns,
				UINT64_MAX);
	if (tracker->nr_gaps)
		qsort(tracker->gaps, tracker->nr_gaps, sizeof(*tracker->gaps), compare_gaps);
}

static struct fields fields_of(struct tep_event *format)
{
	static const struct {
		const char *name;
		enum step step;
		const char *tid, *comm, *cpu;
	} steps[] = {
		{ "sched_switch", STEP_SWITCH, "next_pid", "next_comm", "" },
		{ "sched_wakeup", STEP_WAKEUP, "pid", "comm", "target_cpu" },
		{ "sched_waking", STEP_WAKEUP, "pid", "comm", "target_cpu" },
		{ "sched_wakeup_new", STEP_BIRTH, "pid", "comm", "target_cpu" },
		{ "sched_migrate_task", STEP_MIGRATION, "pid", "comm", "dest_cpu" },
	};

	for (size_t i = 0; format && i < ARRAY_SIZE(steps); i++)
		if (!strcmp(format->name, steps[i].name))
			return (struct fields){ steps[i].step,
						tep_find_any_field(format, steps[i].tid),
						tep_find_any_field(format, steps[i].comm),
						tep_find_any_field(format, steps[i].cpu),
						tep_find_any_field(format, "prev_comm"),
						tep_find_any_field(format, "prev_state") };
	return (struct fields){ .step = STEP_OTHER };
}

/* Return: whether the recording has all switches and wakeups. */
static bool read_fields(struct tracker *tracker, const struct recording *recording)
{
	unsigned int steps = 0;

	tracker->fields = xcalloc(recording->file.nr_events, sizeof(*tracker->fields));
	for (size_t i = 0; i < recording->file.nr_events; i++) {
		if (is_unsampled(&recording->file.events[i].attr))
			tracker->fields[i] = fields_of(recording->meanings[i].format);
		steps |= 1U << tracker->fields[i].step;
	}
	return (steps & 1U << STEP_SWITCH) && (steps & 1U << STEP_WAKEUP);
}

int profile_load_waiting(struct profile *profile, struct input *input, const struct filter *filter)
{
	struct tracker *tracker = xcalloc(1, sizeof(*tracker));
	const struct recording *recording = &input->recording;
	int result = 0;
	bool is_usable = read_fields(tracker, recording);

	loader_open(&tracker->loader, profile, input, filter);
	for (int i = 0; i < NR_STATES; i++) {
		char *name = xasprintf("[%s]", i == STATE_BLOCKED ? "asleep from the start" :
								    state_names[i]);

		tracker->events[i] = profile_event(profile, state_names[i], true);
		tracker->events[i]->unit = "nanoseconds";
		tracker->frames[i] = frame_from_lookup(&profile->frames, NULL, 0,
						       &(struct naming){ .name = name });
		free(name);
	}
	if (!is_usable)
		log_msg("%s lacks context switches or wakeups; record with 'kcgmap perf record --waiting'",
			recording->path);
	else if (!recording->labels.watches_limits)
		log_msg("%s doesn't show when pods ran into their CPU limits, so no wait is blamed on another pod; 'kcgmap perf record --waiting' notes that if it sees the node's cgroups",
			recording->path);
	if (is_usable) {
		find_gaps(tracker);
		result = data_replay(&recording->file, follow, tracker);
		settle_all(tracker, tracker->loader.last_ns);
	}
	result = loader_close(&tracker->loader, result);
	dict_clear(&tracker->threads, NULL);
	dict_clear(&tracker->cpus, NULL);
	free(tracker->gaps);
	free(tracker->fields);
	free(tracker);
	return is_usable ? result : -EINVAL;
}
