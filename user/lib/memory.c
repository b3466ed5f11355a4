// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * A container that lives through many moves gets an id from each back end. Its
 * description is kept once, as a subject that is known by its cgroup, and each id
 * is a small alias of that. Names that come later reach all of them that way.
 */
#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "lib/memory.h"
#include "shared/names_file.h"
#include "shared/util.h"
#include "shared/workload.h"

/* With those of the present back end. It is half as many again as the module holds. */
#define MAX_DESCRIPTIONS 20480
#define MAX_ALIASES 262144

struct kept_subject {
	const struct kcgmap_workload *workload;
	size_t nr_aliases;
};

struct kcg_alias {
	int64_t id;
	uint64_t created_ns;
	uint64_t ended_ns; /* 0 if it was live at the move */
	struct kept_subject *subject;
	struct kcg_alias *newer;
};

/* What a user made is never the same subject as what the node made. */
static int compare_subjects(const void *a, const void *b)
{
	const struct kcgmap_workload *x = ((const struct kept_subject *)a)->workload;
	const struct kcgmap_workload *y = ((const struct kept_subject *)b)->workload;

	return strcmp(x->cgroup, y->cgroup) ?:
					      KCG_COMPARE(kcg_made_by_user(x), kcg_made_by_user(y));
}

static int compare_aliases(const void *a, const void *b)
{
	return KCG_COMPARE(((const struct kcg_alias *)a)->id, ((const struct kcg_alias *)b)->id);
}

static struct kept_subject *find_subject(const struct kcg_memory *memory,
					 const struct kcgmap_workload *w)
{
	void **found = tfind(&(struct kept_subject){ .workload = w }, &memory->subjects,
			     compare_subjects);

	return found ? *found : NULL;
}

static struct kcg_alias *find_alias(const struct kcg_memory *memory, int64_t id)
{
	void **found = tfind(&(struct kcg_alias){ .id = id }, &memory->aliases, compare_aliases);

	return found ? *found : NULL;
}

/* A back end's description @is_current. The names file may be old, so it only adds. */
static void merge(struct kept_subject *subject, const struct kcgmap_workload *w, bool is_current)
{
	const struct kcgmap_workload *old = subject->workload, *copy;
	bool overrides = is_current && (w->flags & KCGMAP_WORKLOAD_VERIFIED);
	struct kcgmap_workload merged = *old;

	kcg_merge_names(&merged, w, NAMES_ALL, overrides ? NAMES_ALL : 0);
	merged.flags |= w->flags & KCGMAP_WORKLOAD_VERIFIED;
	merged.creator_uid = old->creator_uid != UINT32_MAX ? old->creator_uid : w->creator_uid;
	merged.created_ns = w->created_ns > old->created_ns ? w->created_ns : old->created_ns;
	/* An end from before the latest start is that of an earlier cgroup at the same path. */
	if (w->ended_ns)
		kcg_set_end(&merged, old->ended_ns			    ?:
					     w->ended_ns >= old->created_ns ? w->ended_ns :
									      0);
	else
		kcg_set_end(&merged,
			    is_current && w->created_ns > old->ended_ns ? 0 : old->ended_ns);
	if (kcg_workload_equal(&merged, old) || !(copy = kcg_workload_new(&merged)))
		return;
	subject->workload = copy;
	kcg_workload_put(old);
}

void kcg_memory_update(struct kcg_memory *memory, const struct kcgmap_workload *w)
{
	struct kept_subject *subject = find_subject(memory, w);

	if (subject)
		merge(subject, w, true);
}

/* The file tells of workloads that the present back end never met. */
static void consult_names_file(struct kcg_memory *memory)
{
	struct kcg_names names;

	if (kcg_names_read_newer(&memory->names_version, &names) <= 0)
		return;
	for (size_t i = 0; i < names.nr_workloads; i++) {
		struct kept_subject *subject = find_subject(memory, &names.workloads[i]);

		if (subject)
			merge(subject, &names.workloads[i], false);
	}
	kcg_names_free(&names);
}

static struct kept_subject *get_subject(struct kcg_memory *memory, const struct kcgmap_workload *w)
{
	struct kept_subject *subject = find_subject(memory, w);

	if (subject) {
		merge(subject, w, true);
		subject->nr_aliases++;
		return subject;
	}
	subject = malloc(sizeof(*subject));
	if (!subject)
		return NULL;
	*subject = (struct kept_subject){ w, 1 };
	if (!tsearch(subject, &memory->subjects, compare_subjects)) {
		free(subject);
		return NULL;
	}
	kcg_workload_get(w);
	memory->nr_subjects++;
	memory->names_version = (struct stat){};
	return subject;
}

static void put_subject(struct kcg_memory *memory, struct kept_subject *subject)
{
	if (--subject->nr_aliases)
		return;
	tdelete(subject, &memory->subjects, compare_subjects);
	kcg_workload_put(subject->workload);
	free(subject);
	memory->nr_subjects--;
}

void kcg_memory_add(struct kcg_memory *memory, const struct kcgmap_workload *w)
{
	struct kcg_alias *alias = find_alias(memory, w->id);

	if (alias) {
		alias->ended_ns = w->ended_ns;
		kcg_memory_update(memory, w);
		return;
	}
	alias = malloc(sizeof(*alias));
	if (!alias)
		return;
	*alias = (struct kcg_alias){ w->id, w->created_ns, w->ended_ns, get_subject(memory, w),
				     NULL };
	if (!alias->subject || !tsearch(alias, &memory->aliases, compare_aliases)) {
		if (alias->subject)
			put_subject(memory, alias->subject);
		free(alias);
		return;
	}
	*(memory->oldest ? &memory->newest->newer : &memory->oldest) = alias;
	memory->newest = alias;
	memory->nr_aliases++;
}

/* Forget the alias that comes after @previous, or the oldest if that is NULL. */
static void forget_next(struct kcg_memory *memory, struct kcg_alias *previous)
{
	struct kcg_alias **link = previous ? &previous->newer : &memory->oldest, *alias = *link;

	*link = alias->newer;
	if (memory->newest == alias)
		memory->newest = previous;
	tdelete(alias, &memory->aliases, compare_aliases);
	put_subject(memory, alias->subject);
	free(alias);
	memory->nr_aliases--;
}

/* As in the module, only ended workloads give way to new ones. */
void kcg_memory_trim(struct kcg_memory *memory, size_t nr_current)
{
	struct kcg_alias *previous = NULL, *alias = memory->oldest;

	while (alias && memory->nr_subjects + nr_current > MAX_DESCRIPTIONS) {
		struct kcg_alias *newer = alias->newer;

		if (alias->subject->workload->ended_ns)
			forget_next(memory, previous);
		else
			previous = alias;
		alias = newer;
	}
	while (memory->nr_aliases > MAX_ALIASES)
		forget_next(memory, NULL);
}

int kcg_memory_describe(struct kcg_memory *memory, int64_t id,
			const struct kcgmap_workload **workload)
{
	const struct kcg_alias *alias = find_alias(memory, id);
	struct kcgmap_workload w;

	if (!alias)
		return -ESTALE;
	consult_names_file(memory);
	w = *alias->subject->workload;
	w.id = id;
	w.created_ns = alias->created_ns;
	kcg_set_end(&w, alias->ended_ns ?: w.ended_ns);
	*workload = kcg_workload_new(&w);
	return *workload ? 0 : -ENOMEM;
}

void kcg_memory_free(struct kcg_memory *memory)
{
	while (memory->oldest)
		forget_next(memory, NULL);
}
