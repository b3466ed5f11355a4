// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <inttypes.h>

#include "base/alloc.h"
#include "base/text.h"
#include "perf/labels.h"
#include "perf/report/broken.h"
#include "perf/report/saved.h"
#include "shared/util.h"

const char *const saved_missing_names[NR_MISSING] = {
	[MISSING_POD] = "pod",
	[MISSING_NAMES] = "names",
	[MISSING_LABELS] = "labels",
	[MISSING_CUT_LABELS] = "cut_labels",
};

/*
 * Each record is written just before its first use, so the file has nothing that the
 * filter has dropped. The dicts hold what has been written, and an index there is its number.
 */
struct writer {
	FILE *out;
	size_t nr_lines;
	struct dict code, frames, workloads, subjects;
};

static void put_line(struct writer *writer, json_t *record)
{
	json_dumpf(record, writer->out, LABELS_LINE_FLAGS);
	fputc('\n', writer->out);
	json_decref(record);
	writer->nr_lines++;
}

/* Store the number of @key. Return: whether it is new. */
static bool number(struct dict *written, const void *key, size_t len, json_int_t *index)
{
	size_t count = written->count;

	*index = dict_intern(written, key, len, 0)->index;
	return written->count > count;
}

static void set_unless_zero(json_t *record, const char *key, uint64_t value)
{
	if (value)
		json_object_set_new(record, key, json_u64(value));
}

static json_int_t put_code(struct writer *writer, const struct code *code)
{
	json_int_t index;
	json_t *record;

	if (!number(&writer->code, &code, sizeof(code), &index))
		return index;
	record = json_pack("{ss so so}", "type", "code", "file", text_json(code->file), "build_id",
			   text_json(code->build_id));
	set_unless_zero(record, "start", code->start);
	set_unless_zero(record, "end", code->end);
	set_unless_zero(record, "offset", code->offset);
	put_line(writer, record);
	return index;
}

static json_int_t put_frame(struct writer *writer, const struct frame *frame)
{
	json_int_t index;
	json_t *record;

	if (!number(&writer->frames, &frame, sizeof(frame), &index))
		return index;
	record = json_pack("{ss sI so}", "type", "frame", "code", put_code(writer, frame->code),
			   "name", text_json(frame->name));
	set_unless_zero(record, "address", frame->address);
	if (frame->in_kernel)
		json_object_set_new(record, "kernel", json_true());
	if (frame->is_nameless)
		json_object_set_new(record, "lack", json_string(lack_names[frame->lack]));
	put_line(writer, record);
	return index;
}

static json_t *workload_to_json(const struct kcgmap_workload *w)
{
	json_t *record = json_pack("{ss so}", "type", "workload", "seen_unix_ns",
				   json_u64(w->seen_unix_ns));

	/* A report's descriptions don't have that flag, so it would always be false. */
	json_object_del(names_to_json(record, w, NAMES_ALL), "verified");
	return record;
}

static json_int_t put_workload(struct writer *writer, const struct kcgmap_workload *w)
{
	json_int_t index;

	if (number(&writer->workloads, &w, sizeof(w), &index))
		put_line(writer, workload_to_json(w));
	return index;
}

static json_t *refer_to_origin(struct writer *writer, const struct kcgmap_workload *origin)
{
	enum origin_kind kind = origin_kind(origin);

	if (kind > ORIGIN_UNNAMED)
		return json_string(origin_kind_names[kind]);
	return json_integer(put_workload(writer, origin));
}

static json_t *add_subject(struct writer *writer, json_t *object, const struct subject *subject)
{
	json_object_set_new(object, "origin", refer_to_origin(writer, subject->origin));
	json_object_set_new(object, "node", text_json(subject->node));
	json_object_set_new(object, "comm", text_json(subject->comm));
	return object;
}

static json_int_t put_subject(struct writer *writer, const struct stack *stack)
{
	const struct subject key[] = { stack->subject, stack->behind };
	json_int_t index;
	json_t *record;

	if (!number(&writer->subjects, key, sizeof(key), &index))
		return index;
	record = add_subject(writer, json_pack("{ss}", "type", "subject"), &stack->subject);
	if (stack->behind.origin)
		json_object_set_new(record, "behind",
				    add_subject(writer, json_object(), &stack->behind));
	put_line(writer, record);
	return index;
}

/* Level 0 is the outermost frame. */
static const struct frame *frame_at(const struct stack *stack, size_t level)
{
	return stack->frames[stack->depth - 1 - level];
}

static size_t shared_levels(const struct stack *a, const struct stack *b)
{
	size_t level = 0;

	while (level < a->depth && level < b->depth && frame_at(a, level) == frame_at(b, level))
		level++;
	return level;
}

static int by_callers(const void *left, const void *right)
{
	const struct stack *a = *(const struct stack **)left, *b = *(const struct stack **)right;
	size_t level = shared_levels(a, b);

	if (level == a->depth || level == b->depth)
		return KCG_COMPARE(a->depth, b->depth);
	return KCG_COMPARE(frame_at(a, level)->id, frame_at(b, level)->id);
}

static void put_stack(struct writer *writer, size_t event, const struct stack *stack, size_t shared)
{
	json_t *line = json_pack("[I I I o I]", (json_int_t)event, put_subject(writer, stack),
				 (json_int_t)stack->weight.samples, json_u64(stack->weight.period),
				 (json_int_t)shared);

	for (size_t level = shared; level < stack->depth; level++)
		json_array_append_new(line,
				      json_integer(put_frame(writer, frame_at(stack, level))));
	put_line(writer, line);
}

/* Sorted by their callers, most stacks differ from the one before in only a frame or two. */
static void put_stacks(struct writer *writer, size_t index, const struct event *event)
{
	const struct stack **stacks = xcalloc(event->stacks.count, sizeof(*stacks));

	for (size_t i = 0; i < event->stacks.count; i++)
		stacks[i] = dict_at(&event->stacks, i);
	qsort(stacks, event->stacks.count, sizeof(*stacks), by_callers);
	for (size_t i = 0; i < event->stacks.count; i++)
		put_stack(writer, index, stacks[i],
			  i ? shared_levels(stacks[i - 1], stacks[i]) : 0);
	free(stacks);
}

static void put_cuts(struct writer *writer, const struct cuts *cuts)
{
	json_t *record = json_pack("{ss so}", "type", "unwinding", "origin",
				   refer_to_origin(writer, cuts->origin));

	for (int cut = 0; cut < NR_CUTS; cut++)
		if (cuts->stacks[cut])
			json_object_set_new(record, cut_names[cut] ?: SAVED_WHOLE,
					    json_integer(cuts->stacks[cut]));
	put_line(writer, record);
}

static void put_lifetime(struct writer *writer, const struct lifetime *life)
{
	put_line(writer, json_pack("{ss so so so so}", "type", "lifetime", "origin",
				   refer_to_origin(writer, life->subject.origin), "node",
				   text_json(life->subject.node), "ns", json_u64(life->ns),
				   "cgroup", json_u64(life->cgroup)));
}

static json_t *list_events(const struct dict *events)
{
	json_t *list = json_array();

	for (size_t i = 0; i < events->count; i++) {
		const struct event *event = dict_at(events, i);

		json_array_append_new(list,
				      json_pack("{so so sb}", "name", text_json(event->name),
						"unit", text_json(event->unit), "exact",
						!strcmp(event->name, events->entries[i]->key)));
	}
	return list;
}

static void put_header(struct writer *writer, const struct profile *profile)
{
	json_t *nodes = json_array(), *left_out = json_object(), *doubts = json_object();

	for (size_t i = 0; i < profile->nodes.count; i++)
		json_array_append_new(nodes, text_json(profile->nodes.entries[i]->key));
	for (int what = 0; what < NR_MISSING; what++)
		json_object_set_new(left_out, saved_missing_names[what],
				    json_integer(profile->left_out.count[what]));
	for (size_t i = 0; i < profile->doubts.count; i++)
		json_object_set_new(doubts, profile->doubts.entries[i]->key,
				    json_integer(*(uint64_t *)dict_at(&profile->doubts, i)));
	put_line(writer,
		 json_pack("{si ss sb so so so so sI sI sI sI so so}", SAVED_MARK, SAVED_FORMAT,
			   "version", KCGMAP_VERSION, "waiting", profile->is_waiting, "nodes",
			   nodes, "events", list_events(&profile->events), "start_ns",
			   json_u64(profile->start_ns), "duration_ns",
			   json_u64(profile->duration_ns), "samples", (json_int_t)profile->samples,
			   "lost", (json_int_t)profile->lost, "unnamed",
			   (json_int_t)profile->kinds[ORIGIN_UNNAMED], "unnamed_containers",
			   (json_int_t)profile->nameless_containers, "unknown", doubts, "left_out",
			   left_out));
}

int report_saved(const struct report *report, FILE *out)
{
	const struct profile *profile = report->profile;
	struct writer writer = { .out = out };

	put_header(&writer, profile);
	for (size_t i = 0; i < profile->events.count; i++)
		put_stacks(&writer, i, dict_at(&profile->events, i));
	for (size_t i = 0; i < profile->lifetimes.count; i++)
		put_lifetime(&writer, dict_at(&profile->lifetimes, i));
	for (size_t i = 0; i < profile->broken.count; i++)
		put_cuts(&writer, dict_at(&profile->broken, i));
	put_line(&writer,
		 json_pack("{ss sI}", "type", "end", "lines", (json_int_t)writer.nr_lines));
	dict_clear(&writer.code, NULL);
	dict_clear(&writer.frames, NULL);
	dict_clear(&writer.workloads, NULL);
	dict_clear(&writer.subjects, NULL);
	return 0;
}
