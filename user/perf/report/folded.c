// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/text.h"
#include "perf/report/folded.h"

static void append(char **line, size_t *len, const char *name)
{
	char *text = text_escape(name && *name ? name : "-", ";");

	*line = xreallocarray(*line, *len + strlen(text) + 2, 1);
	*len += sprintf(*line + *len, "%s%s", *len ? ";" : "", text);
	free(text);
}

static struct folded_line join(const struct stack *stack, const struct columns *columns)
{
	struct folded_line line = { .kind = origin_kind(stack->subject.origin),
				    .nr_outside_kernel = columns->count };
	size_t len = 0, nr_in_kernel = 0;

	for (size_t i = 0; i < columns->count; i++) {
		char *text = column_text(columns, i, &stack->subject);

		append(&line.names, &len, text);
		free(text);
	}
	if (!columns_have(columns, "comm")) {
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

static bool is_even(const struct event *event)
{
	uint64_t period = event->total.samples ? event->total.period / event->total.samples : 0;

	for (size_t i = 0; i < event->stacks.count; i++) {
		const struct stack *stack = dict_at(&event->stacks, i);

		if (stack->weight.period != stack->weight.samples * period)
			return false;
	}
	return !event->unit || !period;
}

void fold(struct folded *folded, const struct event *event, const struct columns *columns)
{
	struct folded_line *lines = xcalloc(event->stacks.count, sizeof(*lines));
	bool by_samples = is_even(event);
	size_t count = 0;

	for (size_t i = 0; i < event->stacks.count; i++) {
		const struct stack *stack = dict_at(&event->stacks, i);

		lines[i] = join(stack, columns);
		lines[i].count = by_samples ? stack->weight.samples : stack->weight.period;
	}
	qsort(lines, event->stacks.count, sizeof(*lines), compare_lines);
	for (size_t i = 0; i < event->stacks.count; i++) {
		if (count && !strcmp(lines[count - 1].names, lines[i].names)) {
			lines[count - 1].count += lines[i].count;
			free(lines[i].names);
		} else {
			lines[count++] = lines[i];
		}
	}
	*folded = (struct folded){ lines, count,
				   by_samples ? event->total.samples : event->total.period,
				   by_samples ? "samples" : event_unit(event) };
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
	struct folded folded;

	if (events->count > 1) {
		log_msg("folded stacks hold one event and there are %zu; choose one, as in --event %s or --event %s",
			events->count, ((struct event *)dict_at(events, 0))->name,
			((struct event *)dict_at(events, 1))->name);
		return -EINVAL;
	}
	if (!events->count)
		return 0;
	fold(&folded, dict_at(events, 0), &report->columns);
	for (size_t i = 0; i < folded.count; i++) {
		put_names(out, folded.lines[i].names);
		fprintf(out, " %" PRIu64 "\n", folded.lines[i].count);
	}
	folded_free(&folded);
	return 0;
}
