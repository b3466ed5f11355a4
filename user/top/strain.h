/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * What held pods back: their CPU limits, and their waits for a CPU, for I/O and for
 * memory. A pod that waits uses little CPU, so its share alone would make it look calm.
 */
#ifndef KCG_TOP_STRAIN_H
#define KCG_TOP_STRAIN_H

#include "model/snapshot.h"
#include "model/tally.h"
#include "node/pressure.h"

/**
 * struct strain - of a cgroup or a row, in one interval; what isn't known is negative
 * @quota: its CPU limit, and how often that ran out
 * @pressure: the percentage of the interval in which some of its threads were waiting
 * @io_bytes: what it read and wrote
 */
struct strain {
	struct bandwidth quota;
	double pressure[NR_RESOURCES];
	int64_t io_bytes[NR_DIRECTIONS];
};

extern const struct strain strain_unknown;

/* Starts zeroed. */
struct strains {
	struct cgroup_mounts mounts;
	uint64_t updated_ns;
	struct snapshot workloads; /* as of the last update */
	struct dict cgroups; /* from the path of each live pod and container to its counts */
	struct dict rows; /* from a row's address to a dict with the strain of each of its parts */
};

/* Read the counts of every live workload. Each call ends one interval and starts the next. */
void strains_update(struct strains *strains, struct kcgmap *map);

/* Whether @w waited, was throttled or did I/O, which earns it a row even without a sample. */
bool is_strained(const struct strains *strains, const struct kcgmap_workload *w);

/* Note that @w is in @row. Its container is a part if rows are @by_container, else its pod. */
void strains_add(struct strains *strains, const struct row *row, const struct kcgmap_workload *w,
		 bool by_container);
/* The part of @row that has the name @key. A new one is strain_unknown. */
struct strain *strains_part(struct strains *strains, const struct row *row, const char *key);
const struct dict *strains_parts(const struct strains *strains, const struct row *row);
/* The sum over the parts of @row, but for the pressures, which are those of the worst part. */
struct strain strains_of_row(const struct strains *strains, const struct row *row);
void strains_forget_rows(struct strains *strains);

void strains_free(struct strains *strains);

/* Add the members of @strain to a row of top's JSON, and take them from one. */
void strain_to_json(json_t *row, const struct strain *strain);
struct strain strain_from_json(const json_t *row);

#endif /* KCG_TOP_STRAIN_H */
