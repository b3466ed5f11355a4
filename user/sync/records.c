// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <limits.h>
#include <string.h>

#include "base/alloc.h"
#include "base/str.h"
#include "classify.h"
#include "kube/splitter.h"
#include "sync/records.h"

#define CONTAINERD "io.kubernetes.cri."
#define CRIO "io.kubernetes.cri-o."
#define KUBELET "io.kubernetes."

struct keys {
	const char *type;
	const char *image;
	const char *uid;
	const char *pod_namespace;
	const char *pod;
	const char *container;
	const char *sandbox_image; /* NULL where a pod can set it */
};

/*
 * A pod's own annotations may be copied in beside these, so a bundle is read only
 * by the keys that its runtime sets itself. In a CRI-O sandbox they even replace
 * CRI-O's keys; only the kubelet's labels are written after them.
 */
static const struct keys keys_of[] = {
	[RUNTIME_CONTAINERD] = {
		.type = CONTAINERD "container-type",
		.image = CONTAINERD "image-name",
		.uid = CONTAINERD "sandbox-uid",
		.pod_namespace = CONTAINERD "sandbox-namespace",
		.pod = CONTAINERD "sandbox-name",
		.container = CONTAINERD "container-name",
		.sandbox_image = CONTAINERD "podsandbox.image-name",
	},
	[RUNTIME_CRIO] = {
		.type = CRIO "ContainerType",
		.image = CRIO "ImageName",
		.uid = KUBELET "pod.uid",
		.pod_namespace = KUBELET "pod.namespace",
		.pod = KUBELET "pod.name",
		.container = KUBELET "container.name",
	},
};

static const char *const wanted_keys[] = { "linux", "cgroupsPath", NULL };
static const struct splitter_rules bundle_rules = { wanted_keys, "annotations", NULL };

/* The UID of the pod in a cgroupsPath: a path, or systemd's "slice:prefix:name". */
static char *uid_in(const char *cgroups_path)
{
	struct kcg_identity id;
	char *uid;

	if (!cgroups_path || !kcg_classify(cgroups_path, strcspn(cgroups_path, ":"), &id))
		return NULL;
	uid = xmalloc(id.uid_len + 1);
	kcg_copy_uid(uid, cgroups_path, &id);
	return uid;
}

static void note_layout(struct catalog *catalog, bool bare)
{
	bool *seen = bare ? &catalog->evidence.bare_containers : &catalog->evidence.pod_cgroups;

	if (*seen)
		return;
	*seen = true;
	catalog->evidence_changed = true;
}

/* containerd 2 has a key of its own for a sandbox's. */
static const char *image_in(const json_t *annotations, const struct keys *keys, bool sandbox)
{
	const char *image = member_text(annotations, keys->image);

	if (!sandbox)
		return image;
	return keys->sandbox_image ? member_text(annotations, keys->sandbox_image) ?: image : NULL;
}

static bool add_bundle(struct catalog *catalog, const struct keys *keys, const char *id,
		       const json_t *bundle)
{
	const json_t *annotations = json_object_get(bundle, "annotations");
	const char *cgroup = member_text(json_object_get(bundle, "linux"), "cgroupsPath");
	const char *container = member_text(annotations, keys->container);
	bool sandbox = same_text(member_text(annotations, keys->type), "sandbox") ||
		       same_text(container, "POD");
	char *cgroup_uid = uid_in(cgroup);
	const struct kcgmap_workload names = {
		/* Early versions of containerd leave the UID out. */
		.pod_uid = member_text(annotations, keys->uid) ?: cgroup_uid,
		.container_id = id,
		.cgroup = cgroup_uid ? NULL : cgroup,
		.pod_namespace = member_text(annotations, keys->pod_namespace),
		.pod = member_text(annotations, keys->pod),
		.container = sandbox ? "POD" : container,
		.image = image_in(annotations, keys, sandbox),
	};
	bool found = names.pod_uid && (names.pod || names.container) &&
		     (!cgroup_uid || !strcmp(cgroup_uid, names.pod_uid));

	if (found)
		catalog_add(catalog, TRUST_BUNDLE, &names);
	if (found && cgroup)
		note_layout(catalog, !cgroup_uid);
	free(cgroup_uid);
	return found;
}

bool record_bundle(struct catalog *catalog, enum runtime runtime, const char *id, FILE *file)
{
	struct splitter *splitter = splitter_new(&bundle_rules, NULL);
	char *error = NULL, text[4096];
	json_t *bundle;
	size_t len;
	bool found;

	while ((len = fread(text, 1, sizeof(text), file)) && !splitter_feed(splitter, text, len))
		;
	bundle = splitter_finish(splitter, &error);
	found = add_bundle(catalog, &keys_of[runtime], id, bundle);
	json_decref(bundle);
	free(error);
	return found;
}

/* Neither a namespace nor a pod's name has an underscore. */
static bool split_log_dir(char *name, struct kcgmap_workload *names)
{
	names->pod_namespace = strsep(&name, "_");
	names->pod = strsep(&name, "_");
	names->pod_uid = name;
	return name && *name && *names->pod && *names->pod_namespace;
}

bool record_log_dir(struct catalog *catalog, const char *name)
{
	struct kcgmap_workload names = { 0 };
	char *copy = xstrdup(name);
	bool found = split_log_dir(copy, &names);

	if (found)
		catalog_add(catalog, TRUST_LOG, &names);
	free(copy);
	return found;
}

bool log_link_id(const char *name, char id[static 65])
{
	const char *dash = strrchr(name, '-');
	size_t len = dash ? strspn(dash + 1, "0123456789abcdef") : 0;
	size_t shortest = strlen(name) == NAME_MAX ? CUT_ID_MIN : KCG_CONTAINER_ID_LEN;

	if (len < shortest || len > KCG_CONTAINER_ID_LEN || strcmp(dash + 1 + len, ".log"))
		return false;
	*(char *)mempcpy(id, dash + 1, len) = '\0';
	return true;
}

/* Cut the last segment off @path, and return it. */
static char *pop_segment(char *path)
{
	char *slash = strrchr(path, '/');

	if (!slash)
		return path + strlen(path);
	*slash = '\0';
	return slash + 1;
}

bool record_log_link(struct catalog *catalog, const char *name, const char *target)
{
	char id[KCG_CONTAINER_ID_LEN + 1], *path = xstrdup(target), *expected = NULL;
	struct kcgmap_workload names = { .container_id = id };
	bool found;

	pop_segment(path);
	names.container = pop_segment(path);
	if (log_link_id(name, id) && split_log_dir(pop_segment(path), &names))
		expected = xasprintf("%s_%s_%s-%s.log", names.pod, names.pod_namespace,
				     names.container, id);
	found = same_text(name, expected);
	if (found)
		catalog_add(catalog, TRUST_LOG, &names);
	free(expected);
	free(path);
	return found;
}
