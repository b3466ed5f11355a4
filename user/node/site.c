// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <string.h>

#include "base/alloc.h"
#include "base/str.h"
#include "classify.h"
#include "node/site.h"
#include "shared/util.h"

/* Where the last segment of the first @len bytes of @path starts, with its slash. */
static size_t parent_len(const char *path, size_t len)
{
	const char *slash = memrchr(path, '/', len);

	return slash ? (size_t)(slash - path) : 0;
}

/* Whether the first @len bytes of @path end in a slice of the kubelet's above the slice @pod. */
static bool ends_in_slice_above(const char *path, size_t len, const char *pod)
{
	const char *segment = path + parent_len(path, len);
	const char *suffix = memmem(segment, path + len - segment, ".slice", strlen(".slice"));

	return suffix && memmem(segment, suffix - segment, "kubepods", strlen("kubepods")) &&
	       !strncmp(segment, pod, suffix - segment) && pod[suffix - segment] == '-';
}

/* The length of what comes before the kubelet's tree in @path. */
static size_t find_tree(const char *path, const struct kcg_identity *id, enum site_form form)
{
	unsigned int levels = id->depth;
	size_t len = parent_len(path, id->pod_len);
	const char *pod = path + len;

	/* A slice has all the levels in its name, so it needn't lie below them. */
	while (levels-- && (form == FORM_CGROUPFS || ends_in_slice_above(path, len, pod)))
		len = parent_len(path, len);
	return len;
}

/* The systemd driver spells the root /a-b/c as /a_b.slice/a_b-c.slice. */
static bool is_slice_of(const char *prefix, const char *root)
{
	char *name = xstrdup(root + 1);
	bool same = true;

	for (size_t i = 0; *name && same; i++) {
		char c = name[i];

		name[i] = c == '-' ? '_' : c == '/' ? '-' : c;
		if (c && c != '/')
			continue;
		same = *prefix == '/' && !strncmp(prefix + 1, name, i) &&
		       starts_with(prefix + 1 + i, ".slice");
		if (same)
			prefix += i + strlen("/.slice");
		if (!c)
			break;
	}
	free(name);
	return same && !*prefix;
}

const char *find_container_id(const char *path)
{
	while (*path) {
		size_t digits = strspn(path, "0123456789abcdef");

		if (digits >= KCG_CONTAINER_ID_LEN)
			return path;
		path += digits ?: 1;
	}
	return NULL;
}

bool is_delegated(const char *prefix)
{
	static const char *const starts[] = {
		"/user.slice",	  "/user@",	      "/lxc",
		"/machine.slice", "/machine-",	      "/machine/",
		"/libpod",	  "/systemd-nspawn@", "/capsule",
	};

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++)
		if (strstr(prefix, starts[i]))
			return true;
	return find_container_id(prefix);
}

static enum site_kind judge(const struct node *node, const struct site *site, uint32_t creator)
{
	const char *root = node->settings.value[SET_CGROUP_ROOT];
	char *prefix = xstrndup(site->prefix, site->prefix_len);
	enum site_kind kind = SITE_ELSEWHERE;

	if (!strcmp(prefix, root) || is_slice_of(prefix, root) || site->form == FORM_BARE)
		kind = SITE_EXPECTED;
	else if (is_delegated(prefix))
		kind = SITE_NESTED;
	free(prefix);
	/* Only the node can write where its pods belong, so there the creator needn't be known. */
	if (kind == SITE_NESTED || !creator || creator == node->owner ||
	    (creator == UINT32_MAX && kind == SITE_EXPECTED))
		return kind;
	return SITE_USER_MADE;
}

struct site site_of(const struct node *node, const struct kcgmap_workload *workload)
{
	const char *top = node->settings.value[SET_NODE_CGROUP], *cgroup = workload->cgroup;
	const char *path = top && cgroup ? kcg_path_below(cgroup, top) : NULL;
	struct site site = { .kind = SITE_OUTSIDE, .prefix = path };
	struct kcg_identity id;

	if (!path)
		return site;
	if (kcg_classify(path, strlen(path), &id)) {
		site.form = id.systemd ? FORM_SYSTEMD : FORM_CGROUPFS;
		if (id.systemd && path[id.uid + id.uid_len + strlen(".slice")] == ':')
			site.form = FORM_COLON;
		site.prefix_len = find_tree(path, &id, site.form);
	} else if (kcg_classify(cgroup, strlen(cgroup), &id)) {
		/* --node-cgroup points into the kubelet's tree, so nothing comes between. */
		site.form = id.systemd ? FORM_SYSTEMD : FORM_CGROUPFS;
	} else if (kcg_classify_bare(path, strlen(path), 0, &id)) {
		site.form = FORM_BARE;
	} else {
		site.kind = SITE_NESTED;
		return site;
	}
	site.kind = judge(node, &site, workload->creator_uid);
	return site;
}
