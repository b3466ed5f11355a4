// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <errno.h>
#include <string.h>

#include "base/alloc.h"
#include "base/str.h"
#include "classify.h"
#include "kube/pods.h"
#include "kube/saved.h"
#include "kube/splitter.h"

#define CONFIG_HASH "kubernetes.io/config.hash"
#define CONFIG_MIRROR "kubernetes.io/config.mirror"

/* In a pod's spec and in its status. */
static const char *const container_lists[][2] = {
	{ "containers", "containerStatuses" },
	{ "initContainers", "initContainerStatuses" },
	{ "ephemeralContainers", "ephemeralContainerStatuses" },
};

/* Every member that this file reads, but for the labels. */
/* clang-format off */
static const char *const wanted_keys[] = {
	"name", "image", "containerID", "state", "lastState", "terminated", "kind", "controller",
	"metadata", "namespace", "uid", "ownerReferences", "annotations", CONFIG_HASH, CONFIG_MIRROR,
	"spec", "nodeName", "containers", "initContainers", "ephemeralContainers",
	"status", "qosClass", "containerStatuses", "initContainerStatuses",
	"ephemeralContainerStatuses", NULL,
};
/* clang-format on */

bool is_container_id(const char *s)
{
	return strspn(s, "0123456789abcdef") == KCG_CONTAINER_ID_LEN && !s[KCG_CONTAINER_ID_LEN];
}

/* Make room for one more element. The capacity is @count rounded up to a power of two. */
static void *grow(void *array, size_t count, size_t size)
{
	return count & (count - 1) ? array : xreallocarray(array, 2 * count, size);
}

/* A description of @names. That of the previous list, @before, serves again if it says the same. */
static const struct kcgmap_workload *keep(const struct kcgmap_workload *names,
					  const struct kcgmap_workload *before)
{
	return before && names_equal(before, names) ? kcg_workload_get(before) : names_keep(names);
}

static void add_run(struct pod_list *list, struct pod *pod, const json_t *run, const char *name,
		    const char *image)
{
	const char *url = member_text(run, "containerID");
	const char *id = url && strrchr(url, '/') ? strrchr(url, '/') + 1 : url;
	const struct kcgmap_workload names = { .pod_uid = pod->names->pod_uid,
					       .container_id = id,
					       .container = name,
					       .image = image };
	size_t count = pod->nr_containers;
	const struct pod_container *before;

	if (!id || !name || !is_container_id(id) || list->size > POD_LIST_SIZE_MAX)
		return;
	/* A status may give the same id as its own, as its state's and as its last state's. */
	if (count && !strcmp(pod->containers[count - 1].names->container_id, id))
		return;
	pod->containers = grow(pod->containers, count, sizeof(*pod->containers));
	before = list->previous ? pod_list_container(list->previous, id) : NULL;
	pod->containers[pod->nr_containers++].names = keep(&names, before ? before->names : NULL);
	list->size += names_size(&names);
}

static void add_containers(struct pod_list *list, struct pod *pod, const json_t *specs,
			   const json_t *statuses)
{
	json_t *by_name = json_object(), *spec, *status;
	size_t i;

	json_array_foreach(specs, i, spec)
		json_object_set(by_name, member_text(spec, "name"), spec);
	json_array_foreach(statuses, i, status) {
		const char *name = member_text(status, "name");
		/* The status may give any name that the node has for the same digest. */
		const char *image = member_text(json_object_get(by_name, name), "image") ?:
					    member_text(status, "image");
		const json_t *now = json_object_get(status, "state");
		const json_t *before = json_object_get(status, "lastState");

		add_run(list, pod, status, name, image);
		add_run(list, pod, json_object_get(now, "terminated"), name, image);
		add_run(list, pod, json_object_get(before, "terminated"), name, NULL);
	}
	json_decref(by_name);
}

/* Return: the array that @names now points to, for the caller to free. */
static struct kcgmap_label *add_labels(struct kcgmap_workload *names, json_t *object)
{
	size_t count, bytes = 0;
	struct kcgmap_label *all = labels_from_json(object, &count);

	for (; names->nr_labels < count; names->nr_labels++) {
		bytes += strlen(all[names->nr_labels].key) + strlen(all[names->nr_labels].value) +
			 2;
		if (bytes > KCGMAP_LABELS_MAX)
			break;
	}
	if (names->nr_labels < json_object_size(object))
		names->flags |= KCGMAP_WORKLOAD_LABELS_CUT;
	names->flags |= KCGMAP_WORKLOAD_LABELS_KNOWN;
	names->labels = all;
	return all;
}

static void add_owner(struct kcgmap_workload *names, const json_t *owners)
{
	json_t *owner;
	size_t i;

	json_array_foreach(owners, i, owner) {
		if (json_is_true(json_object_get(owner, "controller"))) {
			names->owner_kind = member_text(owner, "kind");
			names->owner_name = member_text(owner, "name");
			return;
		}
	}
}

/* Anyone can annotate a pod with a hash, but one that is marked as a mirror is never run. */
static const char *cgroup_uid(const json_t *metadata)
{
	const json_t *annotations = json_object_get(metadata, "annotations");
	const char *hash = member_text(annotations, CONFIG_HASH);

	if (hash && member_text(annotations, CONFIG_MIRROR))
		return hash;
	return member_text(metadata, "uid");
}

static const char *known_qos(const char *name)
{
	for (unsigned int qos = KCGMAP_QOS_GUARANTEED; kcg_qos_name(qos); qos++)
		if (same_text(name, kcg_qos_name(qos)))
			return name;
	return NULL;
}

/* Return: NULL, or the limit that the list has passed. */
static const char *add_pod(void *context, const json_t *item)
{
	const json_t *metadata = json_object_get(item, "metadata");
	const json_t *spec = json_object_get(item, "spec");
	const json_t *status = json_object_get(item, "status");
	struct kcgmap_workload names = {
		.pod_uid = cgroup_uid(metadata),
		.pod_namespace = member_text(metadata, "namespace"),
		.pod = member_text(metadata, "name"),
		.qos = known_qos(member_text(status, "qosClass")),
	};
	struct pod_list *list = context;
	struct kcgmap_label *labels;
	const struct pod *before;
	struct pod *pod;

	if (list->nr_pods + list->nr_skipped == POD_LIST_PODS_MAX)
		return "it has more than 65,536 pods";
	if (!names.pod_uid || !names.pod || strlen(names.pod_uid) > KCGMAP_OBJECT_NAME_MAX) {
		list->nr_skipped++;
		return NULL;
	}
	list->pods = grow(list->pods, list->nr_pods, sizeof(*pod));
	pod = &list->pods[list->nr_pods++];
	labels = add_labels(&names, json_object_get(metadata, "labels"));
	add_owner(&names, json_object_get(metadata, "ownerReferences"));
	before = list->previous ? pod_list_find(list->previous, names.pod_uid, NULL) : NULL;
	*pod = (struct pod){ .names = keep(&names, before ? before->names : NULL),
			     .node = xstrdup(member_text(spec, "nodeName")) };
	list->size += names_size(&names) + strlen(pod->node ?: "");
	free(labels);
	for (size_t i = 0; i < ARRAY_SIZE(container_lists); i++)
		add_containers(list, pod, json_object_get(spec, container_lists[i][0]),
			       json_object_get(status, container_lists[i][1]));
	list->nr_containers += pod->nr_containers;
	return list->size > POD_LIST_SIZE_MAX ? "its names and labels take more than 32 MiB" : NULL;
}

static int compare_pods(const void *a, const void *b)
{
	return strcmp(((const struct pod *)a)->names->pod_uid,
		      ((const struct pod *)b)->names->pod_uid);
}

static int compare_containers(const void *a, const void *b)
{
	const struct pod_container *const *left = a, *const *right = b;

	return strcmp((*left)->names->container_id, (*right)->names->container_id);
}

static void sort_list(struct pod_list *list)
{
	size_t count = 0;

	qsort(list->pods, list->nr_pods, sizeof(*list->pods), compare_pods);
	list->containers = xcalloc(list->nr_containers, sizeof(*list->containers));
	for (size_t i = 0; i < list->nr_pods; i++) {
		struct pod *pod = &list->pods[i];

		if (i && !compare_pods(pod - 1, pod))
			pod[-1].uid_shared = pod->uid_shared = true;
		for (size_t j = 0; j < pod->nr_containers; j++) {
			pod->containers[j].pod = pod;
			list->containers[count++] = &pod->containers[j];
		}
	}
	qsort(list->containers, count, sizeof(*list->containers), compare_containers);
}

struct splitter *pod_list_begin(struct pod_list **list, const struct pod_list *previous)
{
	static const struct splitter_rules rules = { wanted_keys, "labels", add_pod };

	*list = xcalloc(1, sizeof(**list));
	(*list)->pods = xmalloc(0);
	(*list)->previous = previous;
	return splitter_new(&rules, *list);
}

static bool is_pod_list(const json_t *document)
{
	const json_t *items = json_object_get(document, "items");
	const char *kind = member_text(document, "kind");

	if (kind && strcmp(kind, "PodList") && strcmp(kind, "List"))
		return false;
	return items ? json_is_array(items) || json_is_null(items) : !!kind;
}

struct pod_list *pod_list_end(struct pod_list *list, struct splitter *splitter, char **error)
{
	json_t *document = splitter_finish(splitter, error);
	const char *refusal = NULL;

	/* As from "kubectl get pod NAME". */
	if (same_text(member_text(document, "kind"), "Pod"))
		refusal = add_pod(list, document);
	else if (document && !is_pod_list(document))
		refusal = "it is not a list of pods";
	if (refusal)
		set_error(error, 0, "%s", refusal);
	if (refusal || !document) {
		pod_list_free(list);
		list = NULL;
	} else {
		sort_list(list);
	}
	json_decref(document);
	return list;
}

struct pod_list *pod_list_load_until(const char *path, const atomic_bool *stop, char **error)
{
	struct pod_list *list;
	struct splitter *splitter = pod_list_begin(&list, NULL);
	int err = saved_read(path, SPLITTER_BYTES_MAX, stop, splitter_feed, splitter);

	list = pod_list_end(list, splitter, error);
	if (list && !err)
		return list;
	pod_list_free(list);
	if (err == -EFBIG)
		set_error(error, 0, SPLITTER_TOO_LARGE);
	else if (err == -EILSEQ)
		set_error(error, 0, "it is damaged UTF-16, or iconv lacks its tables here");
	else if (err && err != -EBADMSG)
		set_error(error, 0, "%s", strerror(-err));
	set_error(
		error, 0,
		"can't read pods from %s: %s; save the kubelet's /pods or 'kubectl get pods -A -o json' there, in UTF-8",
		path, *error);
	return NULL;
}

static void free_pod(struct pod *pod)
{
	for (size_t i = 0; i < pod->nr_containers; i++)
		kcgmap_release(pod->containers[i].names);
	free(pod->containers);
	kcgmap_release(pod->names);
	free(pod->node);
}

void pod_list_free(struct pod_list *list)
{
	if (!list)
		return;
	for (size_t i = 0; i < list->nr_pods; i++)
		free_pod(&list->pods[i]);
	free(list->pods);
	free(list->containers);
	free(list);
}

const struct pod_container *pod_list_container(const struct pod_list *list, const char *id)
{
	const struct kcgmap_workload names = { .container_id = id };
	const struct pod_container wanted = { .names = &names }, *key = &wanted, **found;

	if (!id)
		return NULL;
	found = bsearch(&key, list->containers, list->nr_containers, sizeof(key),
			compare_containers);
	return found ? *found : NULL;
}

const struct pod *pod_list_find(const struct pod_list *list, const char *uid,
				const char *container_id)
{
	const struct pod_container *container = pod_list_container(list, container_id);
	const struct kcgmap_workload names = { .pod_uid = uid };
	const struct pod key = { .names = &names }, *pod;

	if (container && (!uid || !strcmp(uid, container->pod->names->pod_uid)))
		return container->pod;
	if (!uid)
		return NULL;
	pod = bsearch(&key, list->pods, list->nr_pods, sizeof(key), compare_pods);
	return pod && !pod->uid_shared ? pod : NULL;
}
