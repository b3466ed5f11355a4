// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <bpf/libbpf.h>
#include <errno.h>
#include <limits.h>
#include <string.h>

#include "base/alloc.h"
#include "shared/workload.h"
#include "sync/bpf/facts.h"

/* When hierarchies disagree about a thread, the answer of highest rank stands, as in the module. */
enum rank {
	RANK_NO_POD,
	RANK_USERS_POD,
	RANK_USERS_CONTAINER,
	RANK_POD,
	RANK_UNKNOWN,
	RANK_CONTAINER,
};

/* What is lost with an entry of the cgroup table. Nothing of a user's displaces a pod's. */
enum worth {
	WORTH_NOTHING,
	WORTH_REMOVED,
	WORTH_USERS,
	WORTH_REMOVED_WORKLOAD,
	WORTH_LIVE,
};

static uint32_t entry_index(uint64_t cgroup, unsigned int probe)
{
	return ((cgroup * KCGMAP_CGROUP_HASH >> (64 - CGROUP_BITS)) + probe) % NR_ENTRIES;
}

/* Return: the entry of @cgroup, else the one of least worth up to @limit, else -1. */
static int find_entry(const struct objects *objects, uint64_t cgroup, int limit)
{
	int64_t oldest = INT64_MAX;
	int victim = -1;

	for (unsigned int probe = 0; probe < CGROUP_PROBES; probe++) {
		uint32_t i = entry_index(cgroup, probe);
		int64_t word = objects->entries[i].word;
		int worth = objects->state->worth[i];

		if (objects->entries[i].key == cgroup)
			return i;
		if (!word || objects->slots[word & KCGMAP_SLOT_MASK] > word)
			worth = WORTH_NOTHING;
		if (worth < limit || (worth == limit && word < oldest)) {
			limit = worth;
			oldest = word;
			victim = i;
		}
		if (!objects->entries[i].key)
			break;
	}
	return victim;
}

static uint32_t hierarchy_slot(uint64_t cgroup)
{
	uint32_t slot = FIRST_HIERARCHY + cgroup % (1U << KCGMAP_HIERARCHY_BITS);

	return slot < LAST_HIERARCHY ? slot : LAST_HIERARCHY;
}

/*
 * A hierarchy shows pods if it has had a workload of as high a rank as any other, as in
 * the module. So a user's look-alike in an unused hierarchy doesn't make that one count.
 */
static void note_workload(struct objects *objects, uint64_t cgroup, unsigned int rank)
{
	uint32_t own = hierarchy_slot(cgroup);

	if (rank > objects->state->best_rank) {
		objects_run(objects, RUN_FILL, SLOTS_AT + FIRST_HIERARCHY, own - FIRST_HIERARCHY,
			    -EOPNOTSUPP);
		objects_run(objects, RUN_FILL, SLOTS_AT + own + 1, LAST_HIERARCHY - own,
			    -EOPNOTSUPP);
		set_slot(objects, LAST_HIERARCHY, -EOPNOTSUPP);
		objects->state->best_rank = rank;
	}
	if (rank == objects->state->best_rank && own != LAST_HIERARCHY && objects->slots[own])
		set_slot(objects, own, 0);
}

/* Does entry @i have a workload or "no pod" for @cgroup, and is that other than @answer? */
static bool contradicts(const struct objects *objects, int i, uint64_t cgroup, int64_t answer)
{
	int64_t word = objects->entries[i].word, old = objects->slots[word & KCGMAP_SLOT_MASK];

	if (objects->entries[i].key != cgroup)
		return false;
	if ((word & KCGMAP_SLOT_MASK) == hierarchy_slot(cgroup))
		return answer != 0;
	return old > 0 && old <= word && old != answer;
}

static void store_entry(struct workloads *workloads, const struct fact *cgroup, int64_t answer,
			bool users)
{
	struct objects *objects = workloads->objects;
	int i = find_entry(objects, cgroup->cgroup, users ? WORTH_USERS : WORTH_REMOVED_WORKLOAD);
	uint32_t slot = answer ? SLOT_OVERFLOW : hierarchy_slot(cgroup->cgroup);
	int64_t word = answer > 0 ? answer : word_at(cgroup->ns, slot);
	uint32_t cell = ENTRIES_AT + 2 * i;

	if (i < 0) {
		workloads->nr_overflows++;
		return;
	}
	if (contradicts(objects, i, cgroup->cgroup, answer))
		set_cell(objects, HEADER_CELL(cgroups_since_ns), cgroup->ns);
	/* The word is the entry's sequence count, and is 0 while the key changes. */
	if (objects->entries[i].key != cgroup->cgroup) {
		if (objects->entries[i].word)
			set_cell(objects, cell + 1, 0);
		set_cell(objects, cell, cgroup->cgroup);
	}
	if (objects->entries[i].word != word)
		set_cell(objects, cell + 1, word);
	objects->state->worth[i] = users ? WORTH_USERS : WORTH_LIVE;
}

static void cgroup_removed(struct workloads *workloads, const struct fact *fact)
{
	const struct objects *objects = workloads->objects;
	int i = find_entry(objects, fact->cgroup, -1);

	if (i >= 0 && objects->state->worth[i] == WORTH_LIVE &&
	    objects->slots[objects->entries[i].word & KCGMAP_SLOT_MASK] > 0)
		objects->state->worth[i] = WORTH_REMOVED_WORKLOAD;
	else if (i >= 0)
		objects->state->worth[i] = WORTH_REMOVED;
	workloads_cgroup_removed(workloads, fact->cgroup, fact->ns);
}

/* The fact of the directory that the first @len bytes of @cgroup's @path lead to. */
static const struct fact *ancestor_at(const struct fact *cgroup, const char *path, size_t len)
{
	const struct fact *ancestor = cgroup + cgroup->level;

	while (len--)
		ancestor -= path[len] == '/';
	return ancestor;
}

/* Put as much of the path in @path as is known and fits. Return: whether that is all of it. */
static bool build_path(const struct fact *cgroup, char path[static PATH_MAX])
{
	char *end = path;

	*end = '\0';
	if (cgroup->level >= MAX_LEVELS)
		return false;
	for (uint32_t i = cgroup->level; i--;) {
		size_t len = strlen(cgroup[i].name);

		if (len > MAX_NAME || end + 1 + len >= path + PATH_MAX)
			return false;
		*end++ = '/';
		end = stpcpy(end, cgroup[i].name);
	}
	return true;
}

/* Return: the answer for @cgroup, whose ancestors follow it in memory. */
static int64_t classify(struct workloads *workloads, const struct fact *cgroup, enum rank *rank)
{
	const char *bare_node = workloads->objects->state->bare_node;
	char path[PATH_MAX];
	struct sighting sighting = { .path = path, .ns = cgroup->ns };
	const struct kcg_identity *identity = &sighting.identity;
	bool whole = build_path(cgroup, path);
	bool found = kcg_identify(*bare_node ? bare_node : NULL, path, &sighting.identity);
	bool in_container = found && identity->container_id && identity->uid_len;
	int64_t answer = whole ? 0 : -ENOSPC;

	/* What is out of sight might hold the container, or a pod that would come first. */
	if (found && (whole || in_container || (identity->uid_len && path[identity->len]))) {
		sighting.cgroup = ancestor_at(cgroup, path, identity->len)->cgroup;
		sighting.creator = ancestor_at(cgroup, path, identity->pod_len)->owner;
		answer = workloads_meet(workloads, &sighting);
	}
	if (answer == -EINPROGRESS)
		return answer;
	if (answer <= 0)
		*rank = answer ? RANK_UNKNOWN : RANK_NO_POD;
	else if (sighting.creator)
		*rank = in_container ? RANK_USERS_CONTAINER : RANK_USERS_POD;
	else
		*rank = in_container ? RANK_CONTAINER : RANK_POD;
	workloads->nr_overflows += answer < 0;
	if (answer > 0)
		note_workload(workloads->objects, cgroup->cgroup, *rank);
	store_entry(workloads, cgroup, answer, cgroup->owner || sighting.creator);
	return answer;
}

static int64_t answer_for_place(struct workloads *workloads, const struct draft *draft)
{
	enum rank best = RANK_NO_POD;
	int64_t result = 0;

	for (size_t i = 0; i < draft->count; i++) {
		const struct fact *cgroup = &draft->facts[i];
		enum rank rank;
		int64_t answer;

		if (cgroup->kind != FACT_CGROUP)
			continue;
		if (cgroup->level < MAX_LEVELS && i + cgroup->level >= draft->count)
			return -ESTALE;
		answer = classify(workloads, cgroup, &rank);
		if (answer == -EINPROGRESS)
			return answer;
		if (rank > best) {
			best = rank;
			result = answer;
		}
	}
	return result;
}

static void add_to_place(struct facts *facts, const struct fact *fact)
{
	struct objects *objects = facts->workloads->objects;
	struct draft *draft = &facts->drafts[fact->slot];
	int64_t answer;

	if (!fact->serial)
		draft->count = 0;
	if (fact->kind != FACT_PLACE) {
		draft->facts = xreallocarray(draft->facts, draft->count + 1, sizeof(*fact));
		draft->facts[draft->count++] = *fact;
		return;
	}
	answer = fact->serial == draft->count ? answer_for_place(facts->workloads, draft) : -ESTALE;
	facts->is_held_up = answer == -EINPROGRESS;
	if (facts->is_held_up) {
		facts->held = *fact;
		return;
	}
	facts->nr_gaps += answer == -ESTALE;
	/*
	 * A later place, on another CPU, may have made the workload first. Its id is then above
	 * this place's words, which readers take for stale until a sweep has rewritten them.
	 */
	facts->nr_overtaken += answer > word_at(fact->ns, fact->slot);
	/* A slot that no longer waits has been made stale meanwhile, and must stay so. */
	if (objects->slots[fact->slot] == -EAGAIN)
		set_slot(objects, fact->slot, answer);
	free(draft->facts);
	*draft = (struct draft){};
}

static int take_one(void *context, void *record, size_t size)
{
	struct facts *facts = context;
	struct fact fact = {};

	memcpy(&fact, record, size < sizeof(fact) ? size : sizeof(fact));
	if (fact.kind == FACT_REMOVED)
		cgroup_removed(facts->workloads, &fact);
	else if (fact.kind == FACT_RENAMED)
		facts->renamed = true;
	else if (fact.slot < ARRAY_SIZE(facts->drafts))
		add_to_place(facts, &fact);
	return --facts->budget && !facts->is_held_up ? 0 : -EAGAIN;
}

int facts_open(struct facts *facts, struct workloads *workloads)
{
	facts->workloads = workloads;
	facts->ring = ring_buffer__new(workloads->objects->fds[MAP_FACTS], take_one, facts, NULL);
	return facts->ring ? ring_buffer__epoll_fd(facts->ring) : -errno;
}

void facts_take(struct facts *facts)
{
	/* More than the ring can hold, but a flood can't keep the daemon here. */
	facts->budget = RING_BYTES / offsetof(struct fact, name);
	if (facts->is_held_up)
		add_to_place(facts, &facts->held);
	if (!facts->is_held_up)
		ring_buffer__consume(facts->ring);
	if (facts->renamed && !facts->is_held_up) {
		workloads_check_cgroups(facts->workloads);
		facts->renamed = false;
	}
	workloads_flush(facts->workloads);
}

void facts_close(struct facts *facts)
{
	ring_buffer__free(facts->ring);
	for (size_t i = 0; i < ARRAY_SIZE(facts->drafts); i++)
		free(facts->drafts[i].facts);
}
