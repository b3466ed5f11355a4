// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The input as each of the node's files: a bundle, a log's name and link, and the kubelet's flags. */
#include <string.h>

#include "base/alloc.h"
#include "classify.h"
#include "node/kubelet_config.h"
#include "node/site.h"
#include "sync/records.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The module would refuse the whole request for one such name. */
static void check_name(const char *name, size_t max)
{
	if (name && (!*name || strlen(name) > max))
		abort();
}

static void check_catalog(struct catalog *catalog)
{
	const struct kcgmap_workload workload = { .container_id = ID };
	struct kcgmap_workload names = { 0 };

	catalog_find(catalog, &workload, &names);
	check_name(names.pod_uid, KCGMAP_OBJECT_NAME_MAX);
	check_name(names.pod_namespace, KCGMAP_LABEL_NAME_MAX);
	check_name(names.pod, KCGMAP_OBJECT_NAME_MAX);
	check_name(names.container, KCGMAP_LABEL_NAME_MAX);
	check_name(names.image, KCGMAP_IMAGE_MAX);
	catalog_free(catalog);
}

static void read_bundle(const uint8_t *data, size_t size, enum runtime runtime)
{
	FILE *file = fmemopen((void *)data, size, "r");
	struct catalog catalog = { 0 };

	record_bundle(&catalog, runtime, ID, file);
	check_catalog(&catalog);
	fclose(file);
}

static void read_flags(char *flags, const char *cgroup)
{
	const struct kcgmap_workload workload = { .cgroup = cgroup };
	struct node node = { 0 };
	struct site site;

	kubelet_flags_offer(&node.settings, flags, "fuzz");
	settings_offer(&node.settings, SET_NODE_CGROUP, "/", "fuzz");
	settings_offer_defaults(&node.settings);
	site = site_of(&node, &workload);
	if (site.prefix_len > strlen(cgroup))
		abort();
	node_free(&node);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *first = xstrndup((const char *)data, size), *rest = first;
	struct catalog catalog = { 0 };

	strsep(&rest, "\n");
	if (size) {
		read_bundle(data, size, RUNTIME_CONTAINERD);
		read_bundle(data, size, RUNTIME_CRIO);
	}
	record_log_dir(&catalog, first);
	record_log_link(&catalog, first, rest ?: "");
	check_catalog(&catalog);
	read_flags(first, rest ?: "");
	free(first);
	return 0;
}
