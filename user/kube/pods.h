/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A pod list: the kubelet's /pods, fetched or saved, or "kubectl get pods -o json". */
#ifndef KCG_PODS_H
#define KCG_PODS_H

#include <stdatomic.h>

#include "model/names.h"

/* A full node has a few hundred pods, whose names and labels take less than 1 MiB. */
#define POD_LIST_PODS_MAX 65536
#define POD_LIST_SIZE_MAX (32 << 20)

/* One run of a container. Its image is unknown for the run before a restart. */
struct pod_container {
	const struct kcgmap_workload *names; /* always with pod_uid, container_id and container */
	const struct pod *pod;
};

/*
 * Its names always have the pod's name, labels that are sorted and cut at
 * KCGMAP_LABELS_MAX, and the UID in its cgroup: a mirror pod has its static pod's.
 */
struct pod {
	const struct kcgmap_workload *names;
	char *node;
	bool uid_shared; /* with another pod of the list: a static pod of another node */
	/* Of every kind, with each id that they have or had. */
	struct pod_container *containers;
	size_t nr_containers;
};

struct pod_list {
	struct pod *pods; /* sorted by UID */
	size_t nr_pods;
	size_t nr_skipped; /* items without a UID or a name, or with text that is not UTF-8 */
	size_t size; /* the memory that its names take */
	const struct pod_container **containers; /* sorted by id */
	size_t nr_containers;
	bool from_open_port; /* the read-only one, which the user didn't ask for */
	const struct pod_list *previous; /* only while it is being parsed */
};

/*
 * Read a saved list; "-" is standard input. On failure return NULL, and store in
 * *@error, which must be NULL or allocated, one line with the cause and the fix.
 * If @stop is not NULL, a wait for input ends once it is true.
 */
struct pod_list *pod_list_load_until(const char *path, const atomic_bool *stop, char **error);

static inline struct pod_list *pod_list_load(const char *path, char **error)
{
	return pod_list_load_until(path, NULL, error);
}

void pod_list_free(struct pod_list *list);

/* The container with this @id, which may be NULL, or NULL. Sandboxes are never listed. */
const struct pod_container *pod_list_container(const struct pod_list *list, const char *id);

/*
 * The pod of a workload, or NULL. Either key may be NULL; @container_id finds it
 * where there is no UID, and decides where pods share one.
 */
const struct pod *pod_list_find(const struct pod_list *list, const char *uid,
				const char *container_id);

/*
 * To parse a list as it arrives: begin, splitter_feed() the result, and end. Names that
 * are as in @previous, which may be NULL, are shared with it and take no more memory.
 */
struct splitter *pod_list_begin(struct pod_list **list, const struct pod_list *previous);
/* Return: @list, or NULL and the cause in *@error, having freed it. */
struct pod_list *pod_list_end(struct pod_list *list, struct splitter *splitter, char **error);

/* Whether @s is 64 hex digits and no more. */
bool is_container_id(const char *s);

#endif /* KCG_PODS_H */
