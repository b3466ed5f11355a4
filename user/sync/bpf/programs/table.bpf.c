// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Keeps each thread's word pointing at the slot of its place.
 *
 * Linux 5.10 gives these programs no lock and no compare-and-exchange. So every
 * writer stores the word, has a full barrier, and then looks at the thread's
 * place again. Whoever stores last has therefore seen the last move.
 *
 * A sweep or an exec could still be held up just before its store, while a move
 * comes and goes, and then bring the old answer back for a moment. So these two
 * first claim the thread, and a move that finds a claim for another place makes
 * that place stale.
 *
 * The verifier checks a function that isn't static only once, however often it
 * is called, which is what allows long walks. On 5.10 such a function takes only
 * numbers, so kernel addresses are passed as __u64.
 */
#include <linux/bpf.h>
#include <linux/errno.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "sync/bpf/layout.h"
#include "sync/bpf/programs/kernel.h"

#define ONCE(x) (*(volatile typeof(x) *)&(x))
#define FIELD_OFFSET(type, field) __builtin_preserve_field_info(((type *)0)->field, 0)
#define NR_CONTROLLERS (bpf_core_field_size(((struct css_set *)0)->subsys) / sizeof(void *))
#define MAX_ATTEMPTS 3

/* Programs that can interrupt each other on one CPU have different contexts. */
enum context {
	IN_FORK,
	IN_EXEC,
	IN_SECOND_EXEC,
	IN_CGROUP_OP,
	IN_SWEEP,
	NR_CONTEXTS
};

/* One run's memory. It remembers the last place found, which neighbouring threads share. */
struct scratch {
	__u64 cset;
	__u64 epoch;
	__s64 place;
	struct fact fact;
};

#define MAP(name, kind, entries, key_bytes, value_bytes, flags) \
	struct {                                                \
		__uint(type, BPF_MAP_TYPE_##kind);              \
		__uint(max_entries, entries);                   \
		__uint(key_size, key_bytes);                    \
		__uint(value_size, value_bytes);                \
		__uint(map_flags, flags);                       \
	} name SEC(".maps")

MAP(table, ARRAY, NR_CELLS, 4, 8, BPF_F_MMAPABLE);
MAP(shared, ARRAY, 1, 4, sizeof(struct shared_state), BPF_F_MMAPABLE);
/* From a place's key to a word with its slot and the time when it was first seen. */
MAP(places, HASH, FOREIGN_PLACES + NODE_PLACES, 8, 8, 0);
MAP(node_slots, QUEUE, NODE_PLACES, 0, 4, 0);
MAP(user_slots, QUEUE, FOREIGN_PLACES, 0, 4, 0);
MAP(facts, RINGBUF, RING_BYTES, 0, 0, 0);
MAP(scratches, PERCPU_ARRAY, NR_CONTEXTS, 4, sizeof(struct scratch), 0);
/* From a thread's id to the place that a sweep or an exec is about to store in its word. */
MAP(claims, HASH, 1024, 4, 8, 0);
MAP(always_empty, HASH, 1, 4, 4, 0);

static __always_inline void *element(void *map, __u32 index)
{
	return bpf_map_lookup_elem(map, &index);
}

static __always_inline __s64 load_cell(__u32 index)
{
	__s64 *cell = element(&table, index);

	return cell ? ONCE(*cell) : 0;
}

static __always_inline void store_cell(__u32 index, __s64 value)
{
	__s64 *cell = element(&table, index);

	if (cell)
		ONCE(*cell) = value;
}

static __always_inline __s64 answer_of(__s64 word)
{
	return load_cell(SLOTS_AT + (word & KCGMAP_SLOT_MASK));
}

static __always_inline __u64 load_address(const void *from)
{
	__u64 address;

	bpf_probe_read_kernel(&address, sizeof(address), from);
	return address;
}

/*
 * An atomic addition is a full barrier on x86 only. On arm64 an unlock followed
 * by a lock is one, and each deletion from a hash table takes a lock.
 */
static __always_inline void full_barrier(const struct shared_state *state)
{
	volatile __u32 unused = 0;

	__sync_fetch_and_add(&unused, 1);
	if (state->weakly_ordered) {
		bpf_map_delete_elem(&always_empty, (void *)&unused);
		bpf_map_delete_elem(&always_empty, (void *)&unused);
	}
}

/* Only the fork program has typed pointers, which are much cheaper to follow. */
#define READ(typed, pointer, field) ((typed) ? (pointer)->field : BPF_CORE_READ(pointer, field))

static __always_inline __u64 key_of_cgroup(struct cgroup *cgrp, bool typed)
{
	struct cgroup_root *root = READ(typed, cgrp, root);
	struct kernfs_node *kn = READ(typed, cgrp, kn);

	return READ(typed, kn, id) << KCGMAP_HIERARCHY_BITS | READ(typed, root, hierarchy_id);
}

/* Return: the cgroup of @cset in the v1 hierarchy whose first controller is @ssid, or NULL. */
static __always_inline struct cgroup *v1_cgroup(struct css_set *cset, __u32 ssid, bool typed)
{
	struct cgroup_subsys_state **subsys = cset->subsys, *css;
	struct cgroup_root *root;
	struct cgroup *cgrp;

	css = typed ? subsys[ssid] : (void *)load_address(&subsys[ssid]);
	if (!css)
		return NULL;
	cgrp = READ(typed, css, cgroup);
	root = READ(typed, cgrp, root);
	if (!READ(typed, root, hierarchy_id) || READ(typed, root, subsys_mask) & ((1U << ssid) - 1))
		return NULL;
	return cgrp;
}

static __always_inline __u64 mix(__u64 hash, __u64 value)
{
	hash = (hash ^ value) * KCGMAP_CGROUP_HASH;
	return hash ^ hash >> 32;
}

static __always_inline __u64 key_of_place(const struct shared_state *state, struct css_set *cset,
					  __u64 epoch, bool typed)
{
	struct cgroup *cgrp = READ(typed, cset, dfl_cgrp);
	struct cgroup_root *root = READ(typed, cgrp, root);
	__u64 key = mix(mix(state->seed, epoch), key_of_cgroup(cgrp, typed));

	if (READ(typed, root, subsys_mask) == (1U << NR_CONTROLLERS) - 1)
		return key;
	for (__u32 ssid = 0; ssid < NR_CONTROLLERS; ssid++) {
		cgrp = v1_cgroup(cset, ssid, typed);
		if (cgrp)
			key = mix(key, key_of_cgroup(cgrp, typed));
	}
	return key;
}

static __always_inline bool is_in_use(__s64 place)
{
	__s64 answer = answer_of(place);

	return answer != -ESTALE && answer != -ESRCH;
}

static __always_inline __s64 known_place(__u64 key)
{
	__s64 *found = bpf_map_lookup_elem(&places, &key);
	__s64 place = found ? ONCE(*found) : 0;

	return is_in_use(place) ? place : 0;
}

static __always_inline __u32 owner_of(struct cgroup *cgrp)
{
	struct kernfs_iattrs *attributes = BPF_CORE_READ(cgrp, kn, iattr);

	return attributes ? BPF_CORE_READ(attributes, ia_uid.val) : 0;
}

/* A user's facts may fill a quarter of the ring. Root's leave room to finish a place. */
static __always_inline bool ring_has_room(struct shared_state *state, bool for_user)
{
	if (bpf_ringbuf_query(&facts, BPF_RB_AVAIL_DATA) < RING_BYTES / 8 * (for_user ? 2 : 7))
		return true;
	__sync_fetch_and_add(&state->nr_ring_full, 1);
	return false;
}

/* Send @fact with @name_size bytes of its name. One without a name wakes the daemon. */
static __always_inline void send(struct shared_state *state, struct fact *fact, __u64 name_size)
{
	if (bpf_ringbuf_output(&facts, fact, __builtin_offsetof(struct fact, name) + name_size,
			       name_size ? BPF_RB_NO_WAKEUP : BPF_RB_FORCE_WAKEUP))
		__sync_fetch_and_add(&state->nr_ring_full, 1);
	fact->serial++;
}

/* Describe one directory of a path. Return: its parent, or 0 if there is no more to tell. */
__noinline __u64 describe_level(__u64 address, __u32 kind, __u32 context)
{
	struct scratch *scratch = element(&scratches, context);
	struct shared_state *state = element(&shared, 0);
	struct cgroup *cgrp = (void *)address;
	struct fact *fact;
	const char *name;
	long size;

	if (!scratch || !state)
		return 0;
	fact = &scratch->fact;
	fact->kind = kind;
	fact->cgroup = key_of_cgroup(cgrp, false);
	fact->owner = owner_of(cgrp);
	fact->level = BPF_CORE_READ(cgrp, level);
	name = BPF_CORE_READ(cgrp, kn, name);
	size = bpf_probe_read_kernel_str(fact->name, sizeof(fact->name), name);
	/* A v1 rename frees the name at once. The gap makes the daemon start over. */
	if (size <= 0 || size > (long)sizeof(fact->name) || name != BPF_CORE_READ(cgrp, kn, name)) {
		fact->serial++;
		return 0;
	}
	send(state, fact, size);
	if (!fact->level || fact->level >= MAX_LEVELS)
		return 0;
	return (__u64)BPF_CORE_READ(cgrp, self.parent, cgroup);
}

__noinline int describe_cgroup(__u64 cgrp, __u32 context)
{
	for (int i = 0; cgrp && i < MAX_LEVELS; i++)
		cgrp = describe_level(cgrp, i ? FACT_ANCESTOR : FACT_CGROUP, context);
	return 0;
}

/* Return: cgroup number @n of @cset, counting v2 and then the controllers, or 0. */
__noinline __u64 nth_cgroup(__u64 address, __u32 n)
{
	struct css_set *cset = (void *)address;

	return (__u64)(n ? v1_cgroup(cset, n - 1, false) : BPF_CORE_READ(cset, dfl_cgrp));
}

__noinline int is_made_by_user(__u64 cset, __u32 n)
{
	__u64 cgrp = nth_cgroup(cset, n);

	return cgrp && owner_of((void *)cgrp);
}

/* The daemon closes the table from the first slot on, and may have passed @slot already. */
static __always_inline void store_slot(const struct shared_state *state, __u32 slot, __s64 answer)
{
	store_cell(SLOTS_AT + slot, answer);
	full_barrier(state);
	if (answer_of(SLOT_UNSEEN) == -ENODEV)
		store_cell(SLOTS_AT + slot, -ENODEV);
}

/* Return: the new place, or a slot that says why there is none. The daemon mends those. */
static __always_inline __s64 new_place(struct shared_state *state, struct scratch *scratch,
				       __u64 key, __u32 context)
{
	__u32 by_user = 0, slot = 0, n;

	for (n = 0; n <= NR_CONTROLLERS; n++)
		by_user |= is_made_by_user(scratch->cset, n);
	if (!ring_has_room(state, by_user))
		return SLOT_PENDING;
	if (by_user ? bpf_map_pop_elem(&user_slots, &slot) : bpf_map_pop_elem(&node_slots, &slot)) {
		__sync_fetch_and_add(&state->nr_no_slot, 1);
		return SLOT_OVERFLOW;
	}
	store_slot(state, slot, -EAGAIN);

	scratch->fact.slot = slot;
	scratch->fact.serial = 0;
	scratch->fact.ns = bpf_ktime_get_ns();
	for (n = 0; n <= NR_CONTROLLERS; n++)
		describe_cgroup(nth_cgroup(scratch->cset, n), context);
	scratch->fact.kind = FACT_PLACE;
	send(state, &scratch->fact, 0);
	scratch->place = word_at(scratch->fact.ns, slot);
	bpf_map_update_elem(&places, &key, &scratch->place, BPF_ANY);
	return scratch->place;
}

__noinline __s64 place_of(__u64 address, __u32 context)
{
	struct scratch *scratch = element(&scratches, context);
	struct shared_state *state = element(&shared, 0);
	struct task_struct *task = (void *)address;
	struct css_set *cset = BPF_CORE_READ(task, cgroups);
	__u64 epoch, key;

	if (!scratch || !state)
		return SLOT_PENDING;
	epoch = ONCE(state->epoch);
	if (scratch->cset == (__u64)cset && scratch->epoch == epoch && is_in_use(scratch->place))
		return scratch->place;
	scratch->cset = (__u64)cset;
	scratch->epoch = epoch;
	key = key_of_place(state, cset, epoch, false);
	scratch->place = known_place(key) ?: new_place(state, scratch, key, context);
	return scratch->place;
}

/* A new workload gets the time of its place, and no word may be older than its workload. */
static __always_inline void store_word(__u32 tid, __s64 place, __s64 since)
{
	since = (since & ~(__s64)KCGMAP_SLOT_MASK) | (place & KCGMAP_SLOT_MASK);
	store_cell(TIDS_AT + tid, since > place ? since : place);
}

/* Whether @word gives the answer of @place, through that slot or another. */
static __always_inline bool leads_to(__s64 word, __s64 place)
{
	__s64 answer = answer_of(word);

	return answer <= word && (!((word ^ place) & KCGMAP_SLOT_MASK) ||
				  (answer >= 0 && answer == answer_of(place)));
}

/*
 * Within one workload a thread keeps its word, so that its earlier samples stay valid.
 * Readers rely on a word getting a later time whenever it gets another slot.
 */
static __always_inline void change_word(__u32 tid, __s64 place)
{
	if (!leads_to(load_cell(TIDS_AT + tid), place))
		store_word(tid, place, word_at(bpf_ktime_get_ns(), 0));
}

/* The id @tid has come to @place. Make a claim for any other place harmless. */
__noinline int overrule_claim(__u32 tid, __s64 place)
{
	struct shared_state *state = element(&shared, 0);
	__s64 *found = bpf_map_lookup_elem(&claims, &tid);
	__u32 slot = found ? ONCE(*found) & KCGMAP_SLOT_MASK : 0;

	if (state && slot >= FIRST_FOREIGN_PLACE && slot != (place & KCGMAP_SLOT_MASK)) {
		store_slot(state, slot, -ESTALE);
		__sync_fetch_and_add(&state->nr_races, 1);
	}
	return 0;
}

static __always_inline bool has_id(struct task_struct *task, __u32 tid)
{
	return BPF_CORE_READ(task, thread_pid) && (__u32)BPF_CORE_READ(task, pid) == tid;
}

/* Change a word while its thread may be moved. Return: whether nothing came in between. */
static __always_inline bool change_claimed_word(struct shared_state *state, __u64 task, __u32 tid,
						__s64 place, __u32 context)
{
	bool stands = false;

	/* The daemon must not fill a pending slot just after a move has made it stale. */
	if (context != IN_SWEEP && ONCE(state->is_filling))
		return false;
	__sync_fetch_and_add(&state->nr_claims, 1);
	full_barrier(state);
	if ((context == IN_SWEEP || !ONCE(state->is_filling)) &&
	    !bpf_map_update_elem(&claims, &tid, &place, BPF_NOEXIST)) {
		full_barrier(state);
		stands = has_id((void *)task, tid) && place_of(task, context) == place;
		if (stands)
			change_word(tid, place);
		full_barrier(state);
		bpf_map_delete_elem(&claims, &tid);
	}
	__sync_fetch_and_add(&state->nr_claims, -1);
	return stands;
}

/*
 * A thread that is exiting is no longer moved, and gets a word only if its id has
 * none yet. One that is still being forked is left to the fork program.
 */
static __always_inline bool is_left_alone(const struct shared_state *state,
					  struct task_struct *task, __s64 word)
{
	__u64 started = BPF_CORE_READ(task, start_time);

	return (word && BPF_CORE_READ(task, flags) & PF_EXITING) ||
	       (word < word_at(started, 0) && state->tracking_ns && started > state->tracking_ns);
}

__noinline int track(__u64 address, __u32 context)
{
	struct shared_state *state = element(&shared, 0);
	struct task_struct *task = (void *)address;
	__u32 tid = BPF_CORE_READ(task, pid);
	__s64 word = load_cell(TIDS_AT + tid), place, before;

	if (!state || !ONCE(state->tracking) ||
	    (context != IN_FORK && is_left_alone(state, task, word)))
		return 0;
	place = place_of(address, context);
	if (context == IN_SWEEP) {
		state->occupied[place & KCGMAP_SLOT_MASK] = 1;
		state->occupied[word & KCGMAP_SLOT_MASK] = 1;
	} else {
		full_barrier(state);
		if (ONCE(state->nr_claims))
			overrule_claim(tid, place);
	}
	if (context != IN_FORK && leads_to(load_cell(TIDS_AT + tid), place))
		return 0;

	for (int i = 0; i < MAX_ATTEMPTS; i++) {
		bool stored = true;

		if (context == IN_FORK)
			store_word(tid, place, word_at(BPF_CORE_READ(task, start_time), 0));
		else if (context == IN_CGROUP_OP)
			change_word(tid, place);
		else
			stored = change_claimed_word(state, address, tid, place, context);
		before = place;
		full_barrier(state);
		/* If the thread has lost its id, the word may have been its successor's. */
		if (!has_id(task, tid))
			break;
		place = place_of(address, context);
		if (stored && place == before)
			return 0;
	}
	change_word(tid, SLOT_PENDING);
	__sync_fetch_and_add(&state->nr_races, 1);
	return 0;
}

/* Every run starts with this: a css_set of an earlier run may have been freed and used again. */
static __always_inline void forget_last_place(__u32 context)
{
	struct scratch *scratch = element(&scratches, context);

	if (scratch)
		scratch->cset = 0;
}

/*
 * Find the first struct pid from number *@nr on in the host's radix tree of them,
 * and advance *@nr, to 0 at the end. Return: it, or 0 if there is none so far.
 * The kernel's task iterator would show only the daemon's own pid namespace.
 */
static __always_inline __u64 next_pid(__u64 *nr)
{
	const __u64 fanout = bpf_core_field_size(((struct xa_node *)0)->slots) / sizeof(void *);
	struct task_struct *current = (void *)bpf_get_current_task();
	struct pid_namespace *host = BPF_CORE_READ(current, thread_pid, numbers[0].ns);
	/* A pointer to a node has 2 added. */
	struct xa_node *node = BPF_CORE_READ(host, idr.idr_rt.xa_head) - 2;

	if (*nr >> BPF_CORE_READ(node, shift) >= fanout)
		return *nr = 0;
	for (int i = 0; i < 16; i++) {
		__u64 shift = BPF_CORE_READ(node, shift), index = *nr >> shift & (fanout - 1);
		__u64 entry = load_address((void **)node->slots + index);

		if (entry & 2) {
			/* A small number says that the tree is being rebuilt. */
			if (entry < 4096)
				break;
			node = (void *)entry - 2;
			continue;
		}
		*nr = ((*nr >> shift) + 1) << shift;
		if (entry || index == fanout - 1)
			return entry;
	}
	return 0;
}

/*
 * Track one more thread: of the process whose list starts at @head, or without
 * that, of the host. Return: the list's next node or the next id; 0 at the end.
 */
__noinline __u64 walk_one(__u64 cursor, __u64 head, __u32 context)
{
	struct pid *pid;
	__u64 link;

	if (head) {
		track(cursor - FIELD_OFFSET(struct task_struct, thread_node), context);
		cursor = load_address((void *)cursor);
		return cursor == head ? 0 : cursor;
	}
	pid = (void *)next_pid(&cursor);
	link = pid ? (__u64)BPF_CORE_READ(pid, tasks[0].first) : 0;
	if (link)
		track(link - FIELD_OFFSET(struct task_struct, pid_links), context);
	return cursor;
}

__noinline __u64 walk_some(__u64 cursor, __u64 head, __u32 context)
{
	for (int i = 0; cursor && i < 128; i++)
		cursor = walk_one(cursor, head, context);
	return cursor;
}

__noinline __u64 walk_many(__u64 cursor, __u64 head, __u32 context)
{
	for (int i = 0; cursor && i < 256; i++)
		cursor = walk_some(cursor, head, context);
	return cursor;
}

/* The three loops allow twice as many steps as there can be threads. */
static __always_inline void walk_all(__u64 cursor, __u64 head)
{
	for (int i = 0; cursor && i < 256; i++)
		cursor = walk_many(cursor, head, IN_CGROUP_OP);
}

static __always_inline bool is_followed(struct cgroup *cgrp)
{
	return !BPF_CORE_READ(cgrp, root, hierarchy_id) || BPF_CORE_READ(cgrp, root, subsys_mask);
}

static __always_inline void note_perf_hierarchy(void)
{
	struct task_struct *current = (void *)bpf_get_current_task();
	__u32 *halves = element(&table, HEADER_CELL(perf_hierarchy));
	struct css_set *cset = BPF_CORE_READ(current, cgroups);
	struct cgroup_subsys_state *css;

	if (!halves || !bpf_core_enum_value_exists(enum cgroup_subsys_id, perf_event_cgrp_id))
		return;
	css = (void *)load_address((void **)cset->subsys +
				   bpf_core_enum_value(enum cgroup_subsys_id, perf_event_cgrp_id));
	halves[1] = BPF_CORE_READ(css, cgroup, root, hierarchy_id);
}

static __always_inline __s64 known_place_of(const struct shared_state *state,
					    struct task_struct *task)
{
	struct css_set *cset = ONCE(task->cgroups);

	return cset ? known_place(key_of_place(state, cset, ONCE(state->epoch), true)) : 0;
}

/*
 * This tracepoint comes once for each new thread, before its first instruction, with
 * interrupts off. At task_newtask recent kernels can preempt a program, and then skip
 * it for the next fork on that CPU.
 */
SEC("tp_btf/sched_wakeup_new")
int on_fork(__u64 *args)
{
	const struct shared_state *state = element(&shared, 0);
	struct task_struct *task = (void *)args[0];
	__s64 place = state ? known_place_of(state, task) : 0;

	if (place && !ONCE(state->nr_claims)) {
		store_word(task->pid, place, word_at(task->start_time, 0));
		full_barrier(state);
		if (known_place_of(state, task) == place)
			return 0;
	}
	forget_last_place(IN_FORK);
	return track(load_address(args), IN_FORK);
}

/* A thread that calls exec takes over its leader's id. */
static __always_inline int track_exec(const __u64 *args, __u32 context)
{
	if ((__u32)bpf_get_current_pid_tgid() == (__u32)args[1])
		return 0;
	forget_last_place(context);
	return track(args[0], context);
}

SEC("raw_tp/sched_process_exec")
int on_exec(__u64 *args)
{
	return track_exec(args, IN_EXEC);
}

/* Exec has no tracepoint that can't be preempted. This copy runs if the first is skipped. */
SEC("raw_tp/sched_process_exec")
int on_exec_again(__u64 *args)
{
	return track_exec(args, IN_SECOND_EXEC);
}

/* The cgroup tracepoints come under cgroup_mutex, so none is skipped. */
SEC("raw_tp/cgroup_attach_task")
int on_move(__u64 *args)
{
	struct task_struct *task = (void *)args[2];
	__u64 head;

	if (!is_followed((void *)args[0]))
		return 0;
	note_perf_hierarchy();
	forget_last_place(IN_CGROUP_OP);
	if (!(__u8)args[3])
		return track((__u64)task, IN_CGROUP_OP);
	head = (__u64)BPF_CORE_READ(task, signal) + FIELD_OFFSET(struct signal_struct, thread_head);
	walk_all(load_address((void *)head), head);
	return 0;
}

static __always_inline void tell(struct shared_state *state, struct cgroup *cgrp, __u32 kind)
{
	struct scratch *scratch = element(&scratches, IN_CGROUP_OP);

	if (!scratch || !ring_has_room(state, owner_of(cgrp)))
		return;
	scratch->fact.kind = kind;
	scratch->fact.cgroup = key_of_cgroup(cgrp, false);
	scratch->fact.ns = bpf_ktime_get_ns();
	send(state, &scratch->fact, 0);
}

SEC("raw_tp/cgroup_rmdir")
int on_rmdir(__u64 *args)
{
	struct shared_state *state = element(&shared, 0);

	if (state && is_followed((void *)args[0]))
		tell(state, (void *)args[0], FACT_REMOVED);
	return 0;
}

/* Only v1 can rename, and Kubernetes never does. So this simply starts all places anew. */
SEC("raw_tp/cgroup_rename")
int on_rename(__u64 *args)
{
	struct shared_state *state = element(&shared, 0);

	if (!state || !is_followed((void *)args[0]))
		return 0;
	tell(state, (void *)args[0], FACT_RENAMED);
	__sync_fetch_and_add(&state->epoch, 1);
	full_barrier(state);
	forget_last_place(IN_CGROUP_OP);
	walk_all(1, 0);
	return 0;
}

/* The daemon runs the rest itself. The table is frozen, so only a program can write it. */

/* Track some threads, from id args[0] on. Return: the id to go on from, or 0. */
SEC("raw_tp/none")
int sweep(__u64 *args)
{
	struct shared_state *state = element(&shared, 0);

	if (!state)
		return 0;
	full_barrier(state);
	if (!state->tracking_ns)
		state->tracking_ns = bpf_ktime_get_ns();
	note_perf_hierarchy();
	forget_last_place(IN_SWEEP);
	return walk_some(args[0], 0, IN_SWEEP);
}

/* Set args[1] cells from args[0] on to args[2]. Later versions close the table through this. */
SEC("raw_tp/none")
int fill(__u64 *args)
{
	struct shared_state *state = element(&shared, 0);

	if (!state)
		return 0;
	full_barrier(state);
	for (__u64 i = 0; i < MAX_FILL && i < args[1]; i++)
		store_cell(args[0] + i, args[2]);
	state->clock_ns = bpf_ktime_get_ns();
	return 0;
}

/* Free slot args[0]. This is one step, so that a daemon that is killed loses none. */
SEC("raw_tp/none")
int release(__u64 *args)
{
	struct shared_state *state = element(&shared, 0);
	__u32 slot = args[0];

	if (!state)
		return 0;
	state->retired[slot & KCGMAP_SLOT_MASK] = 0;
	store_cell(SLOTS_AT + slot, -ESRCH);
	return slot < FIRST_NODE_PLACE ? bpf_map_push_elem(&user_slots, &slot, 0) :
					 bpf_map_push_elem(&node_slots, &slot, 0);
}

/* Make the word of thread args[0] stale if it is still args[1]. A sweep must follow. */
SEC("raw_tp/none")
int expire(__u64 *args)
{
	__s64 stale = word_at(bpf_ktime_get_ns(), SLOT_STALE);

	if (load_cell(TIDS_AT + args[0]) == (__s64)args[1])
		store_cell(TIDS_AT + args[0], stale);
	return 0;
}

char LICENSE[] SEC("license") = "Dual MIT/GPL";
