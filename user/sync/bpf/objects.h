/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The maps and programs in the kernel. They are pinned, and so go on working without a daemon. */
#ifndef KCG_BPF_OBJECTS_H
#define KCG_BPF_OBJECTS_H

#include <stdbool.h>
#include <stdint.h>

#include "sync/bpf/layout.h"

#define PINS_DIR "kcgmap"

enum object_id {
	MAP_TABLE,
	MAP_SHARED_STATE,
	MAP_PLACES,
	MAP_FACTS,
	RUN_FILL,
	RUN_SWEEP,
	RUN_RELEASE,
	RUN_EXPIRE,
	ON_RMDIR,
	ON_RENAME,
	ON_MOVE,
	ON_TRANSFER,
	ON_EXEC,
	ON_EXEC_AGAIN,
	ON_FORK,
	NR_OBJECTS
};

struct objects {
	char *pins; /* the directory in bpffs */
	int lock; /* on that directory: one daemon keeps a table */
	int fds[NR_OBJECTS];
	int links[NR_OBJECTS];
	int err; /* of the first program that couldn't be run */
	struct shared_state *state;
	/* Read-only. The words of the threads are left out, to keep the daemon small. */
	const struct kcgmap_header *header;
	const volatile int64_t *slots;
	const struct kcgmap_cgroup_entry *entries;
};

/*
 * Lock the directory of pins in the bpffs at @bpffs, and open what it holds.
 * Return: 0, or a negative errno and *@error. objects_close() is due either way.
 */
int objects_open(struct objects *objects, const char *bpffs, char **error);
/* Whether a complete table was found, of this build and for readers in @group. */
bool objects_are_usable(const struct objects *objects, uint32_t group);
bool objects_are_pinned(const struct objects *objects);
/* Make the table answer -ENODEV, and take the programs out of the kernel. */
void objects_clear(struct objects *objects);
/* After that, make a new table. The threads that are running get their words by a sweep. */
int objects_create(struct objects *objects, uint32_t group, char **error);
void objects_close(struct objects *objects);

/* Run one of the RUN_* programs. Return: its result; 0 after a failure, which sets @err. */
uint32_t objects_run(struct objects *objects, enum object_id id, uint64_t a, uint64_t b,
		     uint64_t c);

static inline void set_cell(struct objects *objects, uint32_t cell, int64_t value)
{
	objects_run(objects, RUN_FILL, cell, 1, value);
}

static inline void set_slot(struct objects *objects, uint32_t slot, int64_t value)
{
	set_cell(objects, SLOTS_AT + slot, value);
}

/* The host's clock, which isn't ours in a time namespace. */
static inline uint64_t objects_clock(struct objects *objects)
{
	objects_run(objects, RUN_FILL, 0, 0, 0);
	return objects->state->clock_ns;
}

/* Record a change to workload @id, or with 0 to any workload, and raise the generation. */
void objects_log_change(struct objects *objects, int64_t id);

/* How often the kernel has skipped a program because it was running on that CPU already. */
uint64_t objects_nr_skipped(const struct objects *objects);

#endif /* KCG_BPF_OBJECTS_H */
