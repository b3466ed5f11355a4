// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "base/alloc.h"
#include "base/log.h"
#include "base/str.h"
#include "base/text.h"
#include "perf/report/broken.h"
#include "perf/report/nameless.h"
#include "shared/util.h"

#define MAX_PODS 3
/* Any program has a few, such as those taken while it starts. */
#define MIN_PERCENT 10
#define MIN_SAMPLES 5

/* The default of kernel.perf_event_max_stack. */
#define KERNEL_MAX_DEPTH 127
/* A frame pointer that isn't one may add a frame or two beyond the root. */
#define OUTER_FRAMES 4

const char *const broken_remedies[NR_CUTS] = {
	[CUT_COPY] =
		"perf copied too little of them; record with --call-graph dwarf,65528, or with -g for Go",
	[CUT_RULE] =
		"some code has no unwinding tables and no frame pointers; a JVM needs -XX:+PreserveFramePointer",
	[CUT_POINTER] =
		"some code has no frame pointers; record with --call-graph dwarf,16384 in place of -g",
	[CUT_DEPTH] = "they are too deep; for -g, raise kernel.perf_event_max_stack",
};

/* The outermost addresses of a stack's user's side, in a ring. */
struct outer_end {
	uint64_t addresses[OUTER_FRAMES];
	size_t depth;
};

static void note_address(void *data, uint64_t address, bool kernel)
{
	struct outer_end *end = data;

	if (!kernel && address)
		end->addresses[end->depth++ % OUTER_FRAMES] = address;
}

static bool is_in_libc(const struct frame *frame)
{
	const char *name = strrchr(frame->code->file, '/') ?: "";

	return starts_with(name, "/libc.so") || starts_with(name, "/libc-") ||
	       starts_with(name, "/libpthread") || starts_with(name, "/ld-");
}

/*
 * The kernel doesn't say why it stopped following frame pointers, so the outermost frames have to
 * show it. The C library's functions that start programs and threads often have no symbols. A
 * nameless one of its functions that has called into another file is taken for one of those.
 */
static enum cut judge_pointers(struct stack_reader *reader, const struct outer_end *end)
{
	size_t first = end->depth > OUTER_FRAMES ? end->depth - OUTER_FRAMES : 0;
	const struct frame *callee = NULL;

	for (size_t i = first; i < end->depth; i++) {
		const struct frame *frame = stack_frame(reader, end->addresses[i % OUTER_FRAMES]);

		if (frame->is_root ||
		    (callee && frame->is_nameless && is_in_libc(frame) && !is_in_libc(callee)))
			return CUT_NONE;
		callee = frame;
	}
	return reader->sample->chain.count >= KERNEL_MAX_DEPTH ? CUT_DEPTH : CUT_POINTER;
}

void broken_count(struct dict *broken, const struct kcgmap_workload *origin,
		  struct stack_reader *reader)
{
	const struct chain *chain = &reader->sample->chain;
	struct outer_end end = { .depth = 0 };
	struct cuts *cuts;

	/* Without the symbols, nothing can be told. */
	if (reader->symbols->is_partial)
		return;
	if (!chain->is_kernel_only && chain_has_user_side(chain))
		chain_walk(chain, note_address, &end);
	if (!end.depth && !reader->unwound)
		return;
	cuts = dict_get(broken, &origin, sizeof(origin), sizeof(*cuts));
	cuts->origin = origin;
	cuts->stacks[reader->unwound ? reader->unwound->cut : judge_pointers(reader, &end)]++;
}

struct pod_cuts {
	uint64_t broken;
	uint64_t stacks;
};

static int compare_pods(const void *left, const void *right)
{
	const struct dict_entry *a = *(struct dict_entry *const *)left;
	const struct dict_entry *b = *(struct dict_entry *const *)right;

	return KCG_COMPARE(((const struct pod_cuts *)b->value)->broken,
			   ((const struct pod_cuts *)a->value)->broken) ?:
		       strcmp(a->key, b->key);
}

/* Add up each pod's containers, and put the pods with the most broken stacks first. */
static void list_pods(struct dict *pods, const struct dict *broken, enum cut cut)
{
	for (size_t i = 0; i < broken->count; i++) {
		const struct cuts *cuts = dict_at(broken, i);
		char *raw = pod_display_name(cuts->origin), *name = text_escape(raw, "");
		struct pod_cuts *pod = dict_get_text(pods, name, sizeof(*pod));

		pod->broken += cuts->stacks[cut];
		for (int j = 0; j < NR_CUTS; j++)
			pod->stacks += cuts->stacks[j];
		free(name);
		free(raw);
	}
	if (pods->count)
		qsort(pods->entries, pods->count, sizeof(*pods->entries), compare_pods);
}

char *broken_line(const struct dict *broken, enum cut cut)
{
	struct dict pods = { 0 };
	char *line = NULL;
	size_t count = 0;

	list_pods(&pods, broken, cut);
	for (size_t i = 0; i < pods.count; i++) {
		const struct pod_cuts *pod = dict_at(&pods, i);

		if (pod->broken >= MIN_SAMPLES && 100 * pod->broken >= MIN_PERCENT * pod->stacks &&
		    count++ < MAX_PODS)
			set_string(&line, "%s%s %s (%.0f%%)", line ?: "stacks are broken in",
				   line ? "," : "", pods.entries[i]->key,
				   100.0 * pod->broken / pod->stacks);
	}
	if (count > MAX_PODS)
		set_string(&line, "%s and %zu more", line, count - MAX_PODS);
	dict_clear(&pods, NULL);
	return line;
}

void broken_explain(const struct dict *broken)
{
	for (int cut = CUT_NONE + 1; cut < NR_CUTS; cut++) {
		char *line = broken_line(broken, cut);

		if (line)
			log_msg("%s: %s", line, broken_remedies[cut]);
		free(line);
	}
}
