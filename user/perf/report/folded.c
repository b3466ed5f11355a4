// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/text.h"
#include "perf/report/folded.h"
#include "shared/util.h"

static void append(char **line, size_t *len, const char *name)
{
	char *text = text_escape(name && *name ? name : "-", ";");

	*line = xreallocarray(*line, *len + strlen(text) + 2, 1);
	*len += sprintf(*line + *len, "%s%s", *len ? ";" : "", text);
	free(text);
}

/* A pod's threads may have other names in its next version, which must not part a diff's sides. */
static bool adds_comm(const struct report *report, enum origin_kind kind)
{
	return !columns_have(&report->columns, "comm") && (!report->diff || kind > ORIGIN_UNNAMED);
}

static struct folded_line join(const struct stack *stack, const struct report *report)
{
	const struct columns *columns = &report->columns;
	struct folded_line line = { .kind = origin_kind(stack->subject.origin),
				    .nr_outside_kernel = columns->count };
	size_t len = 0, nr_in_kernel = 0;

	for (size_t i = 0; i < columns->count; i++) {
		char *text = column_text(columns, i, &stack->subject);

		append(&line.names, &len, text);
		free(text);
	}
	if (adds_comm(report, line.kind)) {
		append(&line.names, &len, stack->subject.comm);
		line.nr_outside_kernel++;
	}
	for (size_t i = stack->depth; i--;)
		append(&line.names, &len, stack->frames[i]->name);
	/* From the innermost, as a program's stack may end in junk that looks like a kernel address. */
	while (nr_in_kernel < stack->depth && stack->frames[nr_in_kernel]->in_kernel)
		nr_in_kernel++;
	line.nr_outside_kernel += stack->depth - nr_in_kernel;
	return line;
}

/* The end of a name sorts before any byte, or "a;x" and "a" would have "a.b" between them. */
static int rank(unsigned char c)
{
	return c == ';' ? 1 : c;
}

static int compare_lines(const void *left, const void *right)
{
	const struct folded_line *x = left, *y = right;
	const char *a = x->names, *b = y->names;

	if (x->kind != y->kind)
		return (int)x->kind - (int)y->kind;
	for (; *a && *a == *b; b++)
		a++;
	return rank(*a) - rank(*b);
}

/* Whether every sample of @event has the @period of @like. */
static bool is_even(const struct event *event, const struct event *like)
{
	uint64_t period = like->total.samples ? like->total.period / like->total.samples : 0;

	for (size_t i = 0; i < event->stacks.count; i++) {
		const struct stack *stack = dict_at(&event->stacks, i);

		if (stack->weight.period != stack->weight.samples * period)
			return false;
	}
	return !event->unit || !period;
}

struct folder {
	struct folded *folded;
	const struct report *report;
	struct dict starts; /* the distinct names that lines have before their frames */
	struct dict subjects; /* from a subject to its entry in those */
	struct dict lines; /* a start and a list of frames for each line, in the lines' order */
};

static const struct dict_entry *start_of(struct folder *folder, const struct subject *subject)
{
	const struct dict_entry **start = dict_get(&folder->subjects, subject, sizeof(*subject),
						   sizeof(*start));

	if (!*start) {
		struct folded_line line = join(&(struct stack){ .subject = *subject },
					       folder->report);

		*start = dict_intern(&folder->starts, line.names, strlen(line.names), 0);
		free(line.names);
	}
	return *start;
}

/* Many pods' stacks may fall on one line, whose text is then made only once. */
static struct folded_line *add_line(struct folder *folder, const struct stack *stack,
				    uint64_t count)
{
	const uintptr_t key[] = { origin_kind(stack->subject.origin),
				  start_of(folder, &stack->subject)->index,
				  (uintptr_t)stack->frames };
	size_t index = dict_intern(&folder->lines, key, sizeof(key), 0)->index;
	struct folded *folded = folder->folded;

	if (index == folded->count) {
		if (!kcg_grow(&folded->lines, folded->count, sizeof(*folded->lines)))
			out_of_memory();
		folded->lines[folded->count++] = join(stack, folder->report);
	}
	folded->lines[index].count += count;
	folded->total += count;
	return &folded->lines[index];
}

static void add_change(void *folder, const struct stack *stack,
		       const struct row *group __always_unused, const struct change *change)
{
	/* A rate may be less than one event a second. */
	uint64_t count = 1000 * (change->rate[BEFORE] + change->rate[AFTER]);

	change_add(&add_line(folder, stack, count)->change, change);
}

static void merge_lines(struct folded *folded)
{
	struct folded_line *lines = folded->lines;
	size_t count = 0;

	if (folded->count)
		qsort(lines, folded->count, sizeof(*lines), compare_lines);
	for (size_t i = 0; i < folded->count; i++) {
		if (count && !strcmp(lines[count - 1].names, lines[i].names)) {
			lines[count - 1].count += lines[i].count;
			change_add(&lines[count - 1].change, &lines[i].change);
			free(lines[i].names);
		} else {
			lines[count++] = lines[i];
		}
	}
	folded->count = count;
}

void fold(struct folded *folded, const struct event *event, const struct report *report)
{
	struct folder folder = { folded, .report = report };
	bool by_samples = is_even(event, event) &&
			  (!report->diff || is_even(report->diff->sides[BEFORE].event, event));

	*folded = (struct folded){ .unit = by_samples ? "samples" : event_unit(event) };
	if (report->diff)
		diff_each(report->diff, add_change, &folder);
	for (size_t i = 0; !report->diff && i < event->stacks.count; i++) {
		const struct stack *stack = dict_at(&event->stacks, i);

		add_line(&folder, stack, by_samples ? stack->weight.samples : stack->weight.period);
	}
	dict_clear(&folder.starts, NULL);
	dict_clear(&folder.subjects, NULL);
	dict_clear(&folder.lines, NULL);
	merge_lines(folded);
}

void folded_free(struct folded *folded)
{
	for (size_t i = 0; i < folded->count; i++)
		free(folded->lines[i].names);
	free(folded->lines);
}

/* Tools would take a number at the end of the last name for one more count. */
static void put_names(FILE *out, const char *names)
{
	const char *tail = names + strlen(names);

	while (tail > names && strchr("0123456789. ", tail[-1]))
		tail--;
	fwrite(names, 1, tail - names, out);
	for (; *tail; tail++)
		fprintf(out, *tail == ' ' ? "\\%03o" : "%c", *tail);
}

int report_folded(const struct report *report, FILE *out)
{
	const struct dict *events = &report->profile->events;
	struct folded folded = { 0 };

	if (events->count > 1) {
		log_msg("folded stacks hold one event and there are %zu; choose one, as in --event %s or --event %s",
			events->count, ((struct event *)dict_at(events, 0))->name,
			((struct event *)dict_at(events, 1))->name);
		return -EINVAL;
	}
	if (!events->count)
		return 0;
	fold(&folded, dict_at(events, 0), report);
	for (size_t i = 0; i < folded.count; i++) {
		const struct weight *sides = folded.lines[i].change.weight;
		bool by_samples = !strcmp(folded.unit, "samples");

		put_names(out, folded.lines[i].names);
		for (int j = 0; report->diff && j < NR_SIDES; j++)
			fprintf(out, " %" PRIu64, by_samples ? sides[j].samples : sides[j].period);
		if (!report->diff)
			fprintf(out, " %" PRIu64, folded.lines[i].count);
		fputc('\n', out);
	}
	folded_free(&folded);
	return 0;
}
