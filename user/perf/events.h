/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What each of the kernel's events means: whose it is, and what it counts. */
#ifndef KCG_EVENTS_H
#define KCG_EVENTS_H

#include "perf/data/decode.h"

enum whose {
	WHOSE_RUNNING, /* the running thread's, unless an interrupt has borrowed it */
	WHOSE_SUBMITTER, /* the same, but a kernel thread works for the cgroup that it writes back */
	WHOSE_NOBODY, /* the running thread may be a bystander, and nothing names the owner */
	WHOSE_THREAD, /* a field names the thread */
	WHOSE_CGROUP, /* a field names the cgroup */
	WHOSE_REQUEST, /* whoever submitted the block request that starts at its sector */
};

/* What an event tells of later ones. */
enum clue {
	CLUE_NONE,
	CLUE_REQUEST,
	CLUE_WRITEBACK_START,
	CLUE_WRITEBACK_END,
};

/**
 * struct rule - the meaning of the tracepoints that match a pattern and have the fields named here
 * @pattern: of "SYSTEM:NAME", for fnmatch()
 * @whose: how to find the owner
 * @owner: the field that names it, or NULL
 * @unit: of a sample's weight, or NULL if that just counts events
 * @amount: the field that a sample's period is multiplied by, or NULL
 * @scale: and a factor for that
 * @clue: what it tells
 */
struct rule {
	const char *pattern;
	enum whose whose;
	const char *owner;
	const char *unit;
	const char *amount;
	unsigned int scale;
	enum clue clue;
};

/* A rule as it applies to one event of a recording. What the event lacks is NULL. */
struct meaning {
	const struct rule *rule;
	struct tep_event *format;
	struct tep_format_field *owner, *amount, *running, *flags, *comm, *dev, *sector;
};

/* One for each event of @file, for the caller to free. */
struct meaning *meanings_of(const struct data_file *file);

/* The tracepoints that have clues, up to a NULL. The recorder adds them after the user's events. */
extern const char *const helper_events[];

/* The first rule for the name of an event, as far as that can be told without its fields. */
const struct rule *rule_of_name(const char *name);

/* These give 0 and "" if @field is NULL, or if the sample lacks it. */
uint64_t field_number(struct tep_format_field *field, const struct raw_sample *sample);
void field_comm(struct tep_format_field *field, const struct raw_sample *sample, char comm[16]);

/* Whether each occurrence of a tracepoint was recorded. */
static inline bool is_unsampled(const struct perf_event_attr *attr)
{
	return !attr->freq && attr->sample_period == 1;
}

bool is_in_interrupt(const struct meaning *meaning, const struct raw_sample *sample);

#endif /* KCG_EVENTS_H */
