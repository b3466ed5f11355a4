/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * What the name sources have said. It outlasts its source, because a short-lived
 * container's files may be gone by the time that its workload is looked at.
 */
#ifndef KCG_CATALOG_H
#define KCG_CATALOG_H

#include "base/dict.h"
#include "kube/pods.h"
#include "node/node.h"

/* Where sources disagree, the later in this list is believed. */
enum trust {
	TRUST_NONE,
	TRUST_OPEN_PORT, /* any user can listen there while the kubelet doesn't */
	TRUST_LOG,
	TRUST_BUNDLE,
	TRUST_API,
};

/* The start of a container's id stands for all of it from this length, as in the kubelet. */
#define CUT_ID_MIN 6

/* Starts zeroed. */
struct catalog {
	struct dict pods; /* by UID */
	struct dict containers; /* by id */
	bool has_cut_ids; /* some containers are known by the start of their id */
	bool has_cgroups; /* for catalog_list_cgroups() */
	size_t growth; /* at most this many bytes were added since the last sweep */
	struct node_evidence evidence;
	/* Set by a change, and cleared by whoever acts on it. */
	bool names_changed;
	struct dict changed_keys; /* the UIDs and ids whose records did, without values */
	bool evidence_changed;
};

/*
 * Record @names, which needs a pod_uid and may have a container_id, or the start
 * of one. A name that the module couldn't hold is left out.
 */
void catalog_add(struct catalog *catalog, enum trust trust, const struct kcgmap_workload *names);
/* Where pods share a UID, only that of @node_name is taken. */
void catalog_add_list(struct catalog *catalog, const struct pod_list *list, const char *node_name);
void catalog_set_configz(struct catalog *catalog, json_t *configz);

/* Whether a file could tell nothing new. Asking keeps the record fresh. */
bool catalog_has_bundle(struct catalog *catalog, const char *id);
bool catalog_container_is_named(struct catalog *catalog, const char *id);
bool catalog_pod_is_named(struct catalog *catalog, const char *uid);

/*
 * Fill @names with what is known of @workload: with its container_id only if
 * that is known to be the pod's. It is valid until the catalog next changes.
 *
 * Return: the trust of the container, else that of the pod; TRUST_NONE if unknown.
 */
enum trust catalog_find(struct catalog *catalog, const struct kcgmap_workload *workload,
			struct kcgmap_workload *names);

/* What is known of the container whose id is the @len bytes at @id, or NULL. */
const struct kcgmap_workload *catalog_container(const struct catalog *catalog, const char *id,
						size_t len);
/* Whether container @id is known, and not just from a bundle that puts it in its pod's cgroup. */
bool catalog_may_lack_pod(const struct catalog *catalog, const char *id);
/* Add to @by_cgroup a pointer to each container whose bundle gives a cgroup that has no pod. */
void catalog_list_cgroups(const struct catalog *catalog, struct dict *by_cgroup);

/* Have the next sweep keep the pods and containers whose UID or id @is_in_use. */
void catalog_keep(struct catalog *catalog, bool (*is_in_use)(const char *key, const void *context),
		  const void *context);
/* Forget what nobody has told or asked of since the call before this one. */
void catalog_sweep(struct catalog *catalog);
void catalog_free(struct catalog *catalog);

#endif /* KCG_CATALOG_H */
