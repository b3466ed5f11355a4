// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <inttypes.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/str.h"
#include "perf/report/nameless.h"
#include "shared/util.h"

#define MAX_PODS 20
#define MAX_BRIEF_PODS 3
#define MAX_CAUSES 3

static const struct {
	const char *cause;
	const char *advice;
} lacks[NR_LACKS] = {
	[LACK_UNLISTED] = { "no symbol at that address", NULL },
	[LACK_STRIPPED] = { "stripped",
			    "give an unstripped build with the same build id under --symfs, or a server in DEBUGINFOD_URLS" },
	[LACK_UNREADABLE] = { "unreadable", "record as root, or in a privileged pod with hostPID" },
	[LACK_DAMAGED] = { "not a valid ELF file", NULL },
	[LACK_GONE] = { "gone too soon", "the file was gone before the recorder could open it" },
	[LACK_CHANGED] = { "overwritten", "the file was changed in place during the recording" },
	[LACK_TOO_BIG] = { "too many symbols", "a file may have 128 MiB of them" },
	[LACK_NO_JIT_MAP] = { "no JIT map",
			      "have the runtime write /tmp/perf-PID.map: node --perf-basic-prof, python -X perf, or jcmd PID Compiler.perfmap" },
	[LACK_REUSED] = { "address reused",
			  "the runtime may have had other code there at that time, so a name could be wrong" },
	[LACK_HIDDEN] = { "addresses hidden",
			  "record as root with kernel.kptr_restrict below 2, or give --kallsyms" },
	[LACK_NOT_KEPT] = { "not kept",
			    "the recording has no symbols, and no file here both has some and proves to be the one that ran; --symfs, --kallsyms and --vmlinux say which it was" },
	[LACK_UNMAPPED] = { "no mapping was recorded",
			    "perf lost records, or ran outside the node's pid namespace" },
};

/* Both structures start with their nameless samples, which is what they are sorted by. */
struct cause {
	uint64_t nameless;
	const struct frame *frame;
};

struct pod_gaps {
	uint64_t nameless;
	uint64_t samples;
	struct dict causes;
};

char *pod_display_name(const struct kcgmap_workload *origin)
{
	enum origin_kind kind = origin_kind(origin);

	if (kind == ORIGIN_POD)
		return xasprintf("%s/%s", origin->pod_namespace ?: "-", origin->pod ?: "-");
	return xasprintf("[%s]%s", origin_kind_names[kind], origin->pod_uid ?: "");
}

static void add_stack(struct dict *pods, const struct stack *stack)
{
	const struct frame *frame = stack->frames[0];
	char *key = pod_display_name(stack->subject.origin);
	struct pod_gaps *pod = dict_get_text(pods, key, sizeof(*pod));
	struct cause *cause;

	free(key);
	pod->samples += stack->weight.samples;
	if (!frame->is_nameless)
		return;
	key = xasprintf("%d %s", frame->lack, frame->code->file);
	cause = dict_get_text(&pod->causes, key, sizeof(*cause));
	free(key);
	cause->frame = frame;
	cause->nameless += stack->weight.samples;
	pod->nameless += stack->weight.samples;
}

static int compare_nameless(const void *left, const void *right)
{
	const struct dict_entry *a = *(struct dict_entry *const *)left;
	const struct dict_entry *b = *(struct dict_entry *const *)right;

	return KCG_COMPARE(b->value[0], a->value[0]) ?: strcmp(a->key, b->key);
}

static void sort_by_nameless(struct dict *dict)
{
	if (dict->count)
		qsort(dict->entries, dict->count, sizeof(*dict->entries), compare_nameless);
}

static void explain_pod(const char *name, const struct pod_gaps *pod, bool *mentioned)
{
	char *line = xasprintf("%s: no function name for %.1f%% of %" PRIu64 " samples:", name,
			       100.0 * pod->nameless / pod->samples, pod->samples);

	for (size_t i = 0; i < pod->causes.count && i < MAX_CAUSES; i++) {
		const struct cause *cause = dict_at(&pod->causes, i);
		const char *file = cause->frame->code->file;

		set_string(&line, "%s%s %.1f%% %s%s%s(%s)", line, i ? "," : "",
			   100.0 * cause->nameless / pod->samples, *file ? "in " : "", file,
			   *file ? " " : "", lacks[cause->frame->lack].cause);
		mentioned[cause->frame->lack] = true;
	}
	if (pod->causes.count > MAX_CAUSES)
		set_string(&line, "%s, and %zu more", line, pod->causes.count - MAX_CAUSES);
	log_msg("%s", line);
	free(line);
}

static void release_pod(void *pod)
{
	dict_clear(&((struct pod_gaps *)pod)->causes, NULL);
}

/* Nearly every program has a few samples in code without a symbol. */
static bool is_worth_saying(const struct pod_gaps *pod)
{
	return 100 * pod->nameless >= pod->samples;
}

static void explain_in_full(const struct dict *pods)
{
	bool mentioned[NR_LACKS] = { false };
	size_t count = 0;

	for (size_t i = 0; i < pods->count; i++)
		if (is_worth_saying(dict_at(pods, i)) && count++ < MAX_PODS)
			explain_pod(pods->entries[i]->key, dict_at(pods, i), mentioned);
	if (count > MAX_PODS)
		log_msg("%zu more pods lack function names; narrow the report to see why",
			count - MAX_PODS);
	for (int i = 0; i < NR_LACKS; i++)
		if (mentioned[i] && lacks[i].advice)
			log_msg("%s: %s", lacks[i].cause, lacks[i].advice);
}

static void explain_briefly(const struct dict *pods)
{
	char *list = NULL;
	size_t count = 0;

	for (size_t i = 0; i < pods->count; i++) {
		const struct pod_gaps *pod = dict_at(pods, i);
		const struct cause *first = is_worth_saying(pod) ? dict_at(&pod->causes, 0) : NULL;

		if (first && first->frame->lack != LACK_NOT_KEPT && count++ < MAX_BRIEF_PODS)
			set_string(&list, "%s%s%s (%.0f%%, %s)", list ?: "", list ? ", " : "",
				   pods->entries[i]->key, 100.0 * pod->nameless / pod->samples,
				   lacks[first->frame->lack].cause);
	}
	if (list)
		log_msg("functions lack names in %s%s; --symbols says more", list,
			count > MAX_BRIEF_PODS ? " and others" : "");
	free(list);
}

void explain_nameless(const struct profile *profile, bool in_full)
{
	struct dict pods = { 0 };

	for (size_t i = 0; i < profile->events.count; i++) {
		const struct event *event = dict_at(&profile->events, i);

		for (size_t j = 0; j < event->stacks.count; j++)
			add_stack(&pods, dict_at(&event->stacks, j));
	}
	sort_by_nameless(&pods);
	for (size_t i = 0; i < pods.count; i++)
		sort_by_nameless(&((struct pod_gaps *)dict_at(&pods, i))->causes);
	if (in_full)
		explain_in_full(&pods);
	else
		explain_briefly(&pods);
	dict_clear(&pods, release_pod);
}
