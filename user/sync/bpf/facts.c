// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <bpf/libbpf.h>
#include <errno.h>
#include <limits.h>
#include <sched.h>
#include <string.h>

#include "base/alloc.h"
#include "shared/workload.h"
#include "rank.h"
#include "sync/bpf/facts.h"

/* The facts of undecided places take at most about 5 MiB. */
#define MAX_UNDECIDED 16384
/* The names file gets any more from its next walk of the tree. */
#define MAX_OTHERS 1024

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
			worth = KCG_WORTH_NOTHING;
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

static uint32_t slot_for(uint64_t cgroup, int64_t answer)
{
	switch (answer) {
	case 0:
		return hierarchy_slot(cgroup);
	case -EAGAIN:
		return SLOT_PENDING;
	case -ENODATA:
		return SLOT_NOT_UNDERSTOOD;
	default:
		return SLOT_OVERFLOW;
	}
}

static void store_entry(struct workloads *workloads, const struct fact *cgroup, int64_t answer,
			bool foreign)
{
	struct objects *objects = workloads->objects;
	int i = find_entry(objects, cgroup->cgroup, kcg_may_displace(foreign));
	int64_t word = answer > 0 ? answer : word_at(cgroup->ns, slot_for(cgroup->cgroup, answer));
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
	objects->state->worth[i] = kcg_entry_worth(false, foreign, answer > 0);
}

static void cgroup_removed(struct workloads *workloads, const struct fact *fact)
{
	const struct objects *objects = workloads->objects;
	int i = find_entry(objects, fact->cgroup, -1);

	if (i >= 0)
		objects->state->worth[i] = kcg_entry_worth(
			true, objects->state->worth[i] != KCG_WORTH_LIVE,
			objects->slots[objects->entries[i].word & KCGMAP_SLOT_MASK] > 0);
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

/* The table of cgroups remembers which ones the daemon has called strays. */
static bool is_in_stray(const struct objects *objects, const struct fact *cgroup)
{
	for (uint32_t up = 0; up < cgroup->level; up++) {
		int i = find_entry(objects, cgroup[up].cgroup, -1);

		if (i >= 0 && (objects->entries[i].word & KCGMAP_SLOT_MASK) == SLOT_NOT_UNDERSTOOD)
			return true;
	}
	return false;
}

/* Return: the answer for @cgroup, whose ancestors follow it in memory. */
static int64_t classify(struct facts *facts, const struct fact *cgroup, enum kcg_rank *rank)
{
	struct workloads *workloads = facts->workloads;
	struct kcg_nodes *nodes = &workloads->objects->state->nodes;
	char path[PATH_MAX];
	struct sighting sighting = { .path = path, .ns = cgroup->ns };
	struct kcg_identity *identity = &sighting.identity;
	bool whole = build_path(cgroup, path);
	enum kcg_finding finding = kcg_nodes_judge(nodes, path, strlen(path), whole, identity);
	int64_t answer = kcg_finding_answer(finding);

	if (finding == KCG_FOUND_NO_POD && is_in_stray(workloads->objects, cgroup))
		answer = -ENODATA;
	if (finding == KCG_FOUND_WORKLOAD) {
		sighting.cgroup = ancestor_at(cgroup, path, identity->len)->cgroup;
		sighting.creator = ancestor_at(cgroup, path, identity->pod_len)->owner;
		if (!sighting.creator && kcg_nodes_observe(nodes, path, identity))
			facts->may_be_decided = true;
		answer = workloads_meet(workloads, &sighting);
	}
	if (answer == -EINPROGRESS)
		return answer;
	if (answer <= 0)
		*rank = answer ? KCG_RANK_UNKNOWN : KCG_RANK_NO_POD;
	else
		*rank = kcg_workload_rank(identity, sighting.creator);
	workloads->nr_overflows += answer == -ENOSPC;
	if (answer > 0)
		note_workload(workloads->objects, cgroup->cgroup, *rank);
	if (answer >= 0 && whole && cgroup->cgroup != sighting.cgroup &&
	    facts->others.count < MAX_OTHERS &&
	    find_entry(workloads->objects, cgroup->cgroup, -1) < 0 &&
	    !dict_find(&facts->others, &cgroup->cgroup, sizeof(cgroup->cgroup)))
		strcpy(dict_get(&facts->others, &cgroup->cgroup, sizeof(cgroup->cgroup),
				strlen(path) + 2),
		       *path ? path : "/");
	store_entry(workloads, cgroup, answer, cgroup->owner || sighting.creator);
	return answer;
}

static int64_t answer_for_place(struct facts *facts, const struct draft *draft)
{
	enum kcg_rank best = KCG_RANK_NO_POD;
	unsigned int known_before = facts->workloads->objects->state->nodes.host;
	int64_t result = 0;

	for (size_t i = 0; i < draft->count; i++) {
		const struct fact *cgroup = &draft->facts[i];
		enum kcg_rank rank;
		int64_t answer;

		if (cgroup->kind != FACT_CGROUP)
			continue;
		if (cgroup->level < MAX_LEVELS && i + cgroup->level >= draft->count)
			return -ESTALE;
		answer = classify(facts, cgroup, &rank);
		if (answer == -EINPROGRESS)
			return answer;
		if (rank > best) {
			best = rank;
			result = answer;
		}
	}
	/* The node's first pod, in one hierarchy, may decide the cgroup in another. */
	if (facts->workloads->objects->state->nodes.host != known_before)
		return answer_for_place(facts, draft);
	return result;
}

/* Give the place in @slot, which was first seen at @ns, its @answer. */
static void finish_place(struct facts *facts, uint32_t slot, uint64_t ns, int64_t answer)
{
	struct objects *objects = facts->workloads->objects;
	struct draft *draft = &facts->drafts[slot];

	/*
	 * A later place, on another CPU, may have made the workload first. Its id is then above
	 * this place's words, which readers take for stale until a sweep has rewritten them.
	 */
	facts->nr_overtaken += answer > word_at(ns, slot);
	/*
	 * A slot that no longer waits has been made stale meanwhile, and must stay so. A move
	 * does that only while there is a claim, so keep claims away until the slot is filled.
	 */
	__atomic_store_n(&objects->state->is_filling, 1, __ATOMIC_SEQ_CST);
	while (__atomic_load_n(&objects->state->nr_claims, __ATOMIC_SEQ_CST))
		sched_yield();
	if (objects->slots[slot] == -EAGAIN)
		set_slot(objects, slot, answer);
	__atomic_store_n(&objects->state->is_filling, 0, __ATOMIC_SEQ_CST);
	if (draft->undecided)
		facts->nr_undecided -= draft->count;
	free(draft->facts);
	*draft = (struct draft){};
}

/* A place that is decided later answers for all its threads, even those that have ended by then. */
static void keep_undecided(struct facts *facts, const struct fact *place)
{
	struct draft *draft = &facts->drafts[place->slot];

	/* What is refused gets a new place once the node is known. Users can't take the room. */
	if (place->slot < FIRST_NODE_PLACE || facts->nr_undecided + draft->count > MAX_UNDECIDED) {
		finish_place(facts, place->slot, place->ns, -ENOSPC);
		facts->has_refused = true;
		return;
	}
	draft->undecided = true;
	facts->nr_undecided += draft->count;
}

static void decide_places(struct facts *facts)
{
	facts->may_be_decided = false;
	facts->workloads->has_room_again |= facts->has_refused;
	facts->has_refused = false;
	for (uint32_t slot = 0; facts->nr_undecided && slot < ARRAY_SIZE(facts->drafts); slot++) {
		const struct draft *draft = &facts->drafts[slot];
		int64_t answer = draft->undecided ? answer_for_place(facts, draft) : -EAGAIN;

		if (answer == -EINPROGRESS) {
			facts->may_be_decided = true;
			return;
		}
		if (answer == -EAGAIN)
			continue;
		finish_place(facts, slot, draft->facts->ns, answer);
		/* The fact of its cgroup's removal may have come before there was a workload. */
		facts->must_check_cgroups = true;
	}
}

static void add_to_place(struct facts *facts, const struct fact *fact)
{
	struct draft *draft = &facts->drafts[fact->slot];
	int64_t answer;

	facts->nr_taken++;
	if (!fact->serial)
		draft->count = 0;
	if (fact->kind != FACT_PLACE) {
		draft->facts = xreallocarray(draft->facts, draft->count + 1, sizeof(*fact));
		draft->facts[draft->count++] = *fact;
		return;
	}
	answer = fact->serial == draft->count ? answer_for_place(facts, draft) : -ESTALE;
	facts->is_held_up = answer == -EINPROGRESS;
	if (facts->is_held_up) {
		facts->held = *fact;
		return;
	}
	facts->nr_gaps += answer == -ESTALE;
	if (answer == -EAGAIN)
		keep_undecided(facts, fact);
	else
		finish_place(facts, fact->slot, fact->ns, answer);
}

static int take_one(void *context, void *record, size_t size)
{
	struct facts *facts = context;
	struct fact fact = {};

	memcpy(&fact, record, size < sizeof(fact) ? size : sizeof(fact));
	if (fact.kind == FACT_REMOVED)
		cgroup_removed(facts->workloads, &fact);
	else if (fact.kind == FACT_RENAMED)
		facts->must_check_cgroups = true;
	else if (fact.slot < ARRAY_SIZE(facts->drafts))
		add_to_place(facts, &fact);
	return --facts->budget && !facts->is_held_up ? 0 : -EAGAIN;
}

int facts_open(struct facts *facts, struct workloads *workloads)
{
	facts->workloads = workloads;
	/* The last daemon may have been killed in finish_place(). */
	workloads->objects->state->is_filling = 0;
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
	if (facts->may_be_decided && !facts->is_held_up)
		decide_places(facts);
	if (facts->must_check_cgroups && !facts->is_held_up) {
		workloads_check_cgroups(facts->workloads);
		facts->must_check_cgroups = false;
	}
	workloads_flush(facts->workloads);
}

void facts_mark_stray(struct facts *facts, uint64_t cgroup)
{
	const struct fact stray = { .cgroup = cgroup,
				    .ns = objects_clock(facts->workloads->objects) };

	store_entry(facts->workloads, &stray, -ENODATA, false);
}

void facts_close(struct facts *facts)
{
	ring_buffer__free(facts->ring);
	dict_clear(&facts->others, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(facts->drafts); i++)
		free(facts->drafts[i].facts);
}
