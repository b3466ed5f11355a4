// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "base/alloc.h"
#include "base/str.h"
#include "perf/symbols/spaces.h"
#include "shared/util.h"

/* A mapping, or without a path the beginning of an address space. Nothing reports an unmapping. */
struct step {
	struct mapping mapping;
	int32_t parent;
};

struct history {
	struct step *steps;
	size_t count;
	bool found_running;
};

/* A walk back in time, which goes on in the parent where a process was forked. */
struct walk {
	const struct spaces *spaces;
	const struct step *steps;
	size_t left;
};

static struct history *find_history(const struct spaces *spaces, int32_t pid)
{
	return dict_find(&spaces->histories, &pid, sizeof(pid));
}

static void add_step(struct spaces *spaces, const struct step *step)
{
	struct history *history = dict_get(&spaces->histories, &step->mapping.pid,
					   sizeof(step->mapping.pid), sizeof(*history));

	if (!kcg_grow(&history->steps, history->count, sizeof(*step)))
		out_of_memory();
	history->steps[history->count++] = *step;
	history->found_running |= !step->mapping.time_ns;
}

void spaces_map(void *data, const struct mapping *mapping)
{
	struct spaces *spaces = data;
	struct step step = { .mapping = *mapping };

	step.mapping.path =
		dict_intern(&spaces->paths, mapping->path, strlen(mapping->path), 0)->key;
	add_step(spaces, &step);
}

void spaces_begin(void *spaces, int32_t pid, int32_t parent, uint64_t time_ns)
{
	add_step(spaces, &(struct step){ { .pid = pid, .time_ns = time_ns }, parent });
}

bool spaces_found_running(const struct spaces *spaces, int32_t pid)
{
	const struct history *history = find_history(spaces, pid);

	return history && history->found_running;
}

/* perf gives modules ranges that reach into the next one, so the higher start must come later. */
static int compare_steps(const void *left, const void *right)
{
	const struct mapping *a = left, *b = right;

	return KCG_COMPARE(a->time_ns, b->time_ns) ?: KCG_COMPARE(a->start, b->start);
}

/*
 * Nothing says when perf looked into /proc. If it found the very program that a later exec mapped,
 * then it may have looked after that exec, and what it found says nothing of the time before.
 */
static bool was_found_late(const struct history *history, size_t nr_found)
{
	for (size_t i = nr_found; i + 1 < history->count; i++) {
		const struct mapping *program = &history->steps[i + 1].mapping;

		if (history->steps[i].mapping.path || history->steps[i].parent)
			continue;
		for (size_t j = 0; j < nr_found; j++)
			if (history->steps[j].mapping.start == program->start &&
			    history->steps[j].mapping.path == program->path)
				return true;
	}
	return false;
}

void spaces_sort(struct spaces *spaces)
{
	const struct history *kernel = find_history(spaces, KERNEL_PID);

	for (size_t i = 0; i < spaces->histories.count; i++) {
		struct history *history = dict_at(&spaces->histories, i);
		size_t nr_found = 0;

		qsort(history->steps, history->count, sizeof(struct step), compare_steps);
		while (nr_found < history->count && !history->steps[nr_found].mapping.time_ns)
			nr_found++;
		if (nr_found && was_found_late(history, nr_found)) {
			history->count -= nr_found;
			memmove(history->steps, history->steps + nr_found,
				history->count * sizeof(struct step));
		}
	}
	for (size_t i = 0; kernel && i < kernel->count; i++)
		if (starts_with(kernel->steps[i].mapping.path, KERNEL_PATH))
			spaces->kernel = &kernel->steps[i].mapping;
}

static void walk_from(struct walk *walk, int32_t pid, uint64_t time_ns)
{
	const struct history *history = find_history(walk->spaces, pid);
	size_t high = history ? history->count : 0;

	walk->steps = history ? history->steps : NULL;
	for (walk->left = 0; walk->left < high;) {
		size_t middle = (walk->left + high) / 2;

		if (walk->steps[middle].mapping.time_ns <= time_ns)
			walk->left = middle + 1;
		else
			high = middle;
	}
}

static const struct mapping *walk_back(struct walk *walk)
{
	while (walk->left) {
		const struct step *step = &walk->steps[--walk->left];

		if (step->mapping.path)
			return &step->mapping;
		/* No process has pid 0, so an exec ends the walk. */
		walk_from(walk, step->parent, step->mapping.time_ns - 1);
	}
	return NULL;
}

static bool holds(const struct mapping *mapping, uint64_t address)
{
	return address >= mapping->start && address < mapping->end;
}

const struct mapping *spaces_find(const struct spaces *spaces, int32_t pid, uint64_t time_ns,
				  uint64_t address)
{
	struct walk walk = { .spaces = spaces };
	const struct mapping *mapping;

	/* This spares most kernel addresses the walk past every module and BPF program. */
	if (pid == KERNEL_PID && spaces->kernel && holds(spaces->kernel, address))
		return spaces->kernel;
	walk_from(&walk, pid, time_ns);
	while ((mapping = walk_back(&walk)) && !holds(mapping, address))
		;
	return mapping;
}

uint64_t spaces_exec_time(const struct spaces *spaces, int32_t pid, uint64_t time_ns)
{
	struct walk walk = { .spaces = spaces };

	for (walk_from(&walk, pid, time_ns); walk.left--;)
		if (!walk.steps[walk.left].mapping.path)
			return walk.steps[walk.left].parent ? 0 :
							      walk.steps[walk.left].mapping.time_ns;
	return 0;
}

void spaces_each(const struct spaces *spaces, int32_t pid, uint64_t time_ns,
		 void (*visit)(void *data, const struct mapping *mapping), void *data)
{
	struct walk walk = { .spaces = spaces };
	const struct mapping *mapping;

	walk_from(&walk, pid, time_ns);
	while ((mapping = walk_back(&walk)))
		visit(data, mapping);
}

static void release_history(void *history)
{
	free(((struct history *)history)->steps);
}

void spaces_free(struct spaces *spaces)
{
	dict_clear(&spaces->histories, release_history);
	dict_clear(&spaces->paths, NULL);
}
