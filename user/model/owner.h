/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A pod's owner is its controller. Its top owner is the object that people deploy. */
#ifndef KCG_OWNER_H
#define KCG_OWNER_H

#include <jansson.h>
#include <stdbool.h>

#include "kcgmap.h"

/* @kind is NULL for none. @name points into the description, and ends after @len bytes. */
struct owner {
	const char *kind;
	const char *name;
	int len;
};

struct owner owner_of(const struct kcgmap_workload *w);

/*
 * The Deployment or Rollout behind a ReplicaSet, the CronJob behind a Job, else the owner.
 * It goes by how those controllers name what they make, so it needs no API server.
 * tests/fixtures/top-owners.tsv holds this and the Go package to one rule.
 */
struct owner top_owner_of(const struct kcgmap_workload *w);

/* Where these are false, the two functions above give no owner although the pod may have one. */
bool owner_is_known(const struct kcgmap_workload *w);
bool top_owner_is_known(const struct kcgmap_workload *w);

/* "KIND/NAME", which the caller frees, or NULL. */
char *owner_text(struct owner owner);

/* Whether @text is @owner as kubectl takes it: Deployment/web, deploy/web, deployments.apps/web. */
bool owner_is(struct owner owner, const char *text);

/* Add "top_owner_kind" and "top_owner_name" to @object, which is returned. */
json_t *top_owner_to_json(json_t *object, const struct kcgmap_workload *w);

#endif /* KCG_OWNER_H */
