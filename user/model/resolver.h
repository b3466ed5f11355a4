/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* From a key to its workload, live or ended. A resolver keeps up with the node while it runs. */
#ifndef KCG_RESOLVER_H
#define KCG_RESOLVER_H

#include "kcgmap.h"
#include "model/key.h"

/* The time that asks what a pid means now. */
#define RESOLVE_LATEST UINT64_MAX
/* Cgroup v2, as BPF reports it, or perf's hierarchy on a node that doesn't use v2. */
#define RESOLVE_USUAL_HIERARCHY (KCGMAP_HIERARCHY_PERF - 1)

/**
 * struct match - what a key stands for
 * @workload: NULL for "in no pod"; valid until the resolver's next call. A pod or
 *	container in which no thread has run has no workload of its own, and is
 *	described from another of the same pod, with a negative id.
 * @start: for a path, the length of what comes before the workload's cgroup,
 *	such as "/sys/fs/cgroup/"
 * @end: for a path, the length up to the end of the workload's own cgroup
 */
struct match {
	const struct kcgmap_workload *workload;
	size_t start, end;
};

struct resolver;

/* Cgroup ids are those of @hierarchy. @map stays the caller's. */
struct resolver *resolver_new(struct kcgmap *map, int hierarchy);
void resolver_free(struct resolver *resolver);

/*
 * A pid is taken as it was at @ns; the other keys are never given to another pod.
 * Return: NULL, or a phrase that says why there is no answer.
 */
const char *resolve(struct resolver *resolver, const struct key *key, uint64_t ns,
		    struct match *match);
/*
 * resolve() has matched no workload to @key. Return: NULL if that means "in no pod",
 * or why it isn't known, as for the path of a container that may be a pod's.
 */
const char *resolver_doubt(struct resolver *resolver, const struct key *key);

#endif /* KCG_RESOLVER_H */
