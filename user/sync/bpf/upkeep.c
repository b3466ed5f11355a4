// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * A place's slot may come to hold "in no pod" or an old workload, so a reader can't
 * tell by comparison that it was used again. It is therefore freed in steps. First
 * it is retired, and the programs stop using it. A second later its key and the words
 * that lead to it are cleared. Then it waits at the end of the queue of free slots.
 * The shared state says how far this has come, so any daemon can take the next step.
 */
#include <bpf/bpf.h>
#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "base/alloc.h"
#include "shared/util.h"
#include "sync/bpf/upkeep.h"

/* The words are mapped a piece at a time, since all that is mapped counts as resident. */
#define WINDOW_CELLS (128 * 1024)
#define ROUNDS_PER_CHECK 60
/* No program that found a place in use before it was retired is still running after this. */
#define GRACE_NS 900000000

/* It stops early while facts are held up, or it would fill the ring. */
static void sweep(struct facts *facts)
{
	struct objects *objects = facts->workloads->objects;
	uint32_t next = 1;

	memset(objects->state->occupied, 0, sizeof(objects->state->occupied));
	while (next && !facts->is_held_up) {
		next = objects_run(objects, RUN_SWEEP, next, 0, 0);
		facts_take(facts);
	}
}

static uint64_t count_troubles(const struct upkeep *upkeep, const struct facts *facts)
{
	const struct shared_state *state = facts->workloads->objects->state;

	return state->nr_ring_full + state->nr_no_slot + state->nr_races + facts->nr_gaps +
	       facts->nr_overtaken + upkeep->nr_skipped;
}

void upkeep_mend(struct upkeep *upkeep, struct facts *facts)
{
	struct workloads *workloads = facts->workloads;
	struct objects *objects = workloads->objects;
	bool waited[FIRST_NODE_WORKLOAD], any_lost = false;
	uint32_t slot;

	upkeep->troubles = count_troubles(upkeep, facts);
	upkeep->may_be_short = true;
	for (slot = FIRST_FOREIGN_PLACE; slot < FIRST_NODE_WORKLOAD; slot++) {
		waited[slot] = objects->slots[slot] == -EAGAIN;
		if (objects->slots[slot] == -ENOSPC && workloads->has_room_again)
			set_slot(objects, slot, -ESTALE);
	}
	workloads->has_room_again = false;
	sweep(facts);
	/* The facts of a place that has waited all this time were lost. */
	for (slot = FIRST_FOREIGN_PLACE; slot < FIRST_NODE_WORKLOAD && !facts->is_held_up; slot++) {
		if (waited[slot] && objects->slots[slot] == -EAGAIN &&
		    !facts->drafts[slot].undecided) {
			set_slot(objects, slot, -ESTALE);
			any_lost = true;
		}
	}
	if (any_lost)
		sweep(facts);
	upkeep->must_mend = facts->is_held_up;
	if (!facts->is_held_up)
		workloads_check_cgroups(workloads);
	workloads_flush(workloads);
}

void upkeep_doubt_host(struct upkeep *upkeep, struct facts *facts)
{
	struct objects *objects = facts->workloads->objects;

	for (uint32_t slot = FIRST_FOREIGN_PLACE; slot < FIRST_NODE_WORKLOAD; slot++)
		if (!objects->slots[slot])
			set_slot(objects, slot, -ESTALE);
	upkeep_mend(upkeep, facts);
}

void upkeep_mend_races(struct upkeep *upkeep, struct facts *facts)
{
	uint64_t races = facts->workloads->objects->state->nr_races + facts->nr_overtaken;

	if (races != upkeep->races_swept)
		sweep(facts);
	upkeep->races_swept = races;
}

/* Call @visit for each thread whose word leads to a place. Return: false if memory was short. */
static bool visit_words(struct objects *objects, void *context,
			void (*visit)(struct objects *, uint32_t tid, int64_t word, void *))
{
	for (uint32_t first = 0; first < NR_CELLS; first += WINDOW_CELLS) {
		uint32_t count = NR_CELLS - first < WINDOW_CELLS ? NR_CELLS - first : WINDOW_CELLS;
		const volatile int64_t *cells = mmap(NULL, count * sizeof(*cells), PROT_READ,
						     MAP_SHARED, objects->fds[MAP_TABLE],
						     first * sizeof(*cells));

		if (cells == MAP_FAILED)
			return false;
		for (uint32_t i = first < TIDS_AT ? TIDS_AT - first : 0; i < count; i++) {
			int64_t word = cells[i];

			if (word && (word & KCGMAP_SLOT_MASK) < FIRST_NODE_WORKLOAD)
				visit(objects, first + i - TIDS_AT, word, context);
		}
		munmap((void *)cells, count * sizeof(*cells));
	}
	return true;
}

struct candidate {
	uint32_t slot;
	bool in_pod;
	int64_t newest_word;
};

static void note_word(struct objects *objects, uint32_t tid, int64_t word, void *context)
{
	struct candidate *candidate = (struct candidate *)context + (word & KCGMAP_SLOT_MASK);

	(void)tid;
	candidate->in_pod = objects->slots[word & KCGMAP_SLOT_MASK] > 0;
	if (word > candidate->newest_word)
		candidate->newest_word = word;
}

static int by_worth(const void *a, const void *b)
{
	const struct candidate *x = a, *y = b;

	return KCG_COMPARE(x->in_pod, y->in_pod) ?: KCG_COMPARE(x->newest_word, y->newest_word);
}

/*
 * When less than a quarter of the slots from @first to @end is free, retire an eighth.
 * No place with a live thread is taken. Those that no word leads to go first, then those
 * outside pods, then the oldest. Return: whether slots were short.
 */
static bool retire_some(struct facts *facts, uint32_t first, uint32_t end)
{
	struct objects *objects = facts->workloads->objects;
	uint32_t nr_free = 0, nr_retired = 0, slot;
	struct candidate *candidates;

	for (slot = first; slot < end; slot++) {
		nr_free += objects->slots[slot] == -ESRCH;
		nr_retired += objects->slots[slot] == -ESTALE;
	}
	if (nr_free >= (end - first) / 4)
		return false;
	sweep(facts);
	if (facts->is_held_up)
		return true;
	candidates = xcalloc(FIRST_NODE_WORKLOAD, sizeof(*candidates));
	for (slot = first; slot < end; slot++)
		candidates[slot].slot = slot;
	visit_words(objects, candidates, note_word);
	qsort(candidates + first, end - first, sizeof(*candidates), by_worth);
	for (uint32_t i = first; i < end; i++) {
		int64_t answer;

		slot = candidates[i].slot;
		answer = objects->slots[slot];
		if (nr_retired < (end - first) / 8 &&
		    (answer >= 0 || answer == -ENOSPC || answer == -ENODATA) &&
		    !objects->state->occupied[slot]) {
			set_slot(objects, slot, -ESTALE);
			nr_retired++;
		}
		objects->state->retired[slot] = objects->slots[slot] == -ESTALE;
	}
	if (nr_retired)
		objects->state->retired_ns = objects_clock(objects);
	free(candidates);
	return true;
}

static void expire_word(struct objects *objects, uint32_t tid, int64_t word, void *unused)
{
	(void)unused;
	if (objects->state->retired[word & KCGMAP_SLOT_MASK])
		objects_run(objects, RUN_EXPIRE, tid, word, 0);
}

/* The keys are listed first, since a deletion would make the listing start over. */
static bool delete_keys(struct objects *objects)
{
	const uint32_t capacity = FOREIGN_PLACES + NODE_PLACES;
	uint64_t *keys = xcalloc(capacity, sizeof(*keys));
	int64_t *places = xcalloc(capacity, sizeof(*places));
	uint32_t count = capacity, cursor;
	bool done = !bpf_map_lookup_batch(objects->fds[MAP_PLACES], NULL, &cursor, keys, places,
					  &count, NULL) ||
		    errno == ENOENT;

	for (uint32_t i = 0; done && i < count; i++) {
		uint32_t slot = places[i] & KCGMAP_SLOT_MASK;

		if (slot < FIRST_NODE_WORKLOAD && objects->state->retired[slot])
			done = !bpf_map_delete_elem(objects->fds[MAP_PLACES], &keys[i]) ||
			       errno == ENOENT;
	}
	free(places);
	free(keys);
	return done;
}

static void free_retired(struct objects *objects)
{
	/* After a failure the next round tries again. */
	if (!delete_keys(objects) || !visit_words(objects, NULL, expire_word))
		return;
	for (uint32_t slot = FIRST_FOREIGN_PLACE; slot < FIRST_NODE_WORKLOAD; slot++)
		if (objects->state->retired[slot] && !objects->err)
			objects_run(objects, RUN_RELEASE, slot, 0, 0);
	objects->state->retired_ns = 0;
}

void upkeep_round(struct upkeep *upkeep, struct facts *facts)
{
	struct workloads *workloads = facts->workloads;
	const struct shared_state *state = workloads->objects->state;
	bool touched = state->retired_ns;

	if (facts->is_held_up)
		return;
	if (touched && objects_clock(workloads->objects) - state->retired_ns >= GRACE_NS)
		free_retired(workloads->objects);
	if (!state->retired_ns && (upkeep->may_be_short || upkeep->counted_at != facts->nr_taken)) {
		upkeep->counted_at = facts->nr_taken;
		upkeep->may_be_short = retire_some(facts, FIRST_FOREIGN_PLACE, FIRST_NODE_PLACE);
		upkeep->may_be_short |= retire_some(facts, FIRST_NODE_PLACE, FIRST_NODE_WORKLOAD);
	}
	upkeep->nr_skipped = objects_nr_skipped(workloads->objects);
	if (count_troubles(upkeep, facts) != upkeep->troubles || workloads->has_room_again ||
	    upkeep->must_mend) {
		upkeep->nr_mendings++;
		upkeep_mend(upkeep, facts);
	} else if (touched || state->retired_ns) {
		/*
		 * A thread may have entered a place as it was retired, or got an id whose old
		 * word was being made stale. Either has no answer until it is swept.
		 */
		sweep(facts);
		upkeep->must_mend = facts->is_held_up;
	} else if (!(++upkeep->rounds % ROUNDS_PER_CHECK) &&
		   upkeep->checked_at != facts->nr_taken) {
		upkeep->checked_at = facts->nr_taken;
		/* A cgroup's removal can overtake the facts of a thread that has just left it. */
		facts_take(facts);
		workloads_check_cgroups(workloads);
		workloads_flush(workloads);
	}
}
