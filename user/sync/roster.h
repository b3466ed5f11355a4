/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The workloads that the library knows, and which of them this node may name.
 *
 * A node has thousands of workloads, and the daemon must not pay for all at each
 * change. So the members are only those that need a look. Once one has been dealt
 * with it is shelved, and it comes back when it changes or there is news of its
 * pod or its container. When thousands need a look at once, the daemon's roster
 * takes them in batches, and is behind until the last.
 */
#ifndef KCG_ROSTER_H
#define KCG_ROSTER_H

#include "kcgmap.h"
#include "model/changes.h"
#include "node/site.h"
#include "sync/catalog.h"
#include "sync/shelf.h"

enum verdict {
	VERDICT_ELSEWHERE, /* its site says why */
	VERDICT_LOOK_ALIKE, /* the pod with its UID is somewhere else */
	VERDICT_UNKNOWN, /* no source knows its pod */
	VERDICT_KNOWN,
};

struct member {
	const struct kcgmap_workload *workload;
	bool is_new; /* until the caller clears it */
	bool refused; /* by the module, which was logged */
	/* From roster_judge(). */
	bool is_judged; /* as it is now */
	struct site site;
	enum verdict verdict;
	enum trust trust;
	bool is_home; /* it is the surest to be its real pod's */
	struct kcgmap_workload names; /* what the catalog says; valid until that changes */
};

/* Starts zeroed. */
struct roster {
	struct kcgmap *map;
	struct member *members; /* by rising id */
	size_t count;
	struct dict live; /* by id, for each that was shelved alive: whether it lacks a name */
	size_t nr_unnamed; /* of those */
	bool root_is_right; /* a known pod was seen where it is expected */
	bool changed; /* a member has, since roster_judge() */
	struct changes changes;
	size_t nr_taken; /* of those changes */
	struct ids recalled; /* from the shelf, and not members yet */
	bool in_batches;
	bool is_current; /* the last roster_update() took every change up to its time */
	struct shelf shelf;
};

/*
 * Open the module, else the BPF table beside @names_file unless that is NULL, else
 * /proc, with these @flags of kcgmap_open(). Return: 0, or a negative errno and *@error.
 */
int roster_open(struct roster *roster, const char *names_file, unsigned int flags, char **error);
void roster_close(struct roster *roster);
/* As of the last roster_update(). */
bool roster_has_module(const struct roster *roster);
/* Return: 0, or if the module is loaded but can't be used, a negative errno and *@error. */
int roster_check_module(const struct roster *roster, char **error);

/*
 * Describe the workloads that have changed, or with @all, every one, shelved or not.
 * Return: how many are new, or a negative errno.
 */
int roster_update(struct roster *roster, bool all);
/* Whether roster_update() or roster_recall() has left some for its next call. */
bool roster_is_behind(const struct roster *roster);
/* Describe one again. Return: 0 or a negative errno. */
int roster_refresh(struct roster *roster, struct member *member);

void roster_judge(struct roster *roster, const struct node *node, struct catalog *catalog);

/* Shelve the members that have been judged. The catalog must not have changed since. */
void roster_shelve(struct roster *roster);
/* Call back those that have one of @catalog's changed keys. */
void roster_recall(struct roster *roster, const struct catalog *catalog);
void roster_recall_live(struct roster *roster);
/* Have @catalog's next sweep keep the records of the live workloads. */
void roster_keep_fresh(struct roster *roster, struct catalog *catalog);
/* Add to @ids every workload of container @id, among others. */
void roster_find(const struct roster *roster, const char *id, struct ids *ids);

/* Describe @member as it should be: no name is taken away. Return: whether that is a change. */
bool member_merge(const struct member *member, struct kcgmap_workload *merged);

static inline bool member_is_ours(const struct member *member)
{
	return member->verdict == VERDICT_KNOWN || member->verdict == VERDICT_UNKNOWN;
}

/* How many workloads are live and ours, and lack the name of their pod. */
size_t roster_count_unnamed(const struct roster *roster);

#endif /* KCG_ROSTER_H */
