// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <ctype.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/str.h"
#include "classify.h"
#include "node/host.h"
#include "node/kubelet_config.h"
#include "node/node.h"
#include "node/values.h"

static void detect_name(struct settings *settings)
{
	char *path = host_path(settings, "/etc/hostname");
	/* With --host-root we are in a pod, which may have a host name of its own. */
	char *name = strcmp(path, "/etc/hostname") ? file_read("%s", path) : NULL;
	struct utsname system;

	settings_offer(settings, SET_NODE_NAME, getenv("NODE_NAME"), "$NODE_NAME");
	settings_offer(settings, SET_NODE_IP, getenv("NODE_IP"), "$NODE_IP");
	settings_offer(settings, SET_NODE_NAME, name, path);
	if (!uname(&system))
		settings_offer(settings, SET_NODE_NAME, system.nodename, "host name");
	for (char *c = settings->value[SET_NODE_NAME]; c && *c; c++)
		*c = tolower((unsigned char)*c);
	free(name);
	free(path);
}

bool node_has_credentials(const struct node *node)
{
	char *const *value = node->settings.value;

	return value[SET_TOKEN_FILE] || value[SET_CLIENT_CERT] || value[SET_KUBECONFIG];
}

static char *kubelet_url(const struct settings *settings, const char *address, enum setting_id port)
{
	char *host = url_host(address);
	char *url = xasprintf("%s://%s:%s", port == KUBELET_PORT ? "https" : "http", host,
			      settings->value[port]);

	free(host);
	return url;
}

static void detect_kubelet(struct node *node)
{
	struct settings *settings = &node->settings;
	const char *address = settings->value[KUBELET_ADDRESS];
	const char *open_port = settings->value[KUBELET_READ_ONLY_PORT];
	enum setting_id port = KUBELET_PORT;
	char *url;

	if (!node_has_credentials(node) && file_exists(SERVICE_ACCOUNT_DIR "/token"))
		settings_offer(settings, SET_TOKEN_FILE, SERVICE_ACCOUNT_DIR "/token",
			       "service account");
	if (!node_has_credentials(node) && file_exists(NODE_TOKEN_FILE))
		settings_offer(settings, SET_TOKEN_FILE, NODE_TOKEN_FILE, "found there");
	/* Decided here and once: a failure of TLS never leads to the read-only port. */
	if (!node_has_credentials(node) && !settings_name_kubelet(settings) && open_port &&
	    strcmp(open_port, "0"))
		port = KUBELET_READ_ONLY_PORT;
	if (!address && !settings->given[SET_KUBELET] && settings->value[SET_NODE_IP])
		node->kubelet_at_ip = kubelet_url(settings, settings->value[SET_NODE_IP], port);
	if (!address || list_has("0.0.0.0,::", address))
		address = "127.0.0.1";
	url = kubelet_url(settings, address, port);
	settings_offer(settings, SET_KUBELET, url, settings->origin[port]);
	settings_offer(settings, SET_KUBELET, "127.0.0.1", ORIGIN_DEFAULT);
	free(url);
}

static void detect_cgroups(struct node *node)
{
	struct settings *settings = &node->settings;
	const struct cgroup_mount *mount;
	char *dir = NULL;
	struct stat st;

	cgroup_mounts_read(&node->mounts, settings->value[SET_CGROUP_MOUNT]);
	mount = cgroup_mount_main(&node->mounts);
	if (!mount) {
		if (!settings->given[SET_CGROUP_MOUNT] && in_initial_cgroup_namespace())
			settings_offer(settings, SET_NODE_CGROUP, "/", ORIGIN_DEFAULT);
		return;
	}
	dir = xstrdup(mount->dir);
	/* The v1 hierarchies are mounted side by side. */
	if (mount->controllers && node->mounts.count > 1)
		*strrchr(dir, '/') = '\0';
	settings_offer(settings, SET_CGROUP_MOUNT, dir, "/proc/self/mountinfo");
	settings_offer(settings, SET_NODE_CGROUP, mount->host_path, "root of the cgroup mount");
	free(dir);
	dir = settings->value[SET_NODE_CGROUP] && mount->host_path ?
		      cgroup_dir(mount, settings->value[SET_NODE_CGROUP]) :
		      xstrdup(mount->dir);
	if (dir && !stat(dir, &st))
		node->owner = st.st_uid;
	free(dir);
}

static enum kcg_layout find_layout(const struct node *node, const struct node_evidence *evidence)
{
	const struct settings *settings = &node->settings;

	if (!settings->value[SET_NODE_CGROUP])
		return KCG_LAYOUT_UNKNOWN;
	if (!setting_is_true(settings, SET_CGROUPS_PER_QOS))
		return KCG_LAYOUT_BARE;
	if (evidence->pod_cgroups || strcmp(settings->origin[SET_CGROUPS_PER_QOS], ORIGIN_DEFAULT))
		return KCG_LAYOUT_POD_CGROUPS;
	/* A kubelet may have the setting as a flag, which a daemon in a pod can't see. */
	return node->kubelet_found ? KCG_LAYOUT_UNKNOWN : KCG_LAYOUT_NO_KUBELET;
}

void node_detect(struct node *node, const struct settings *given,
		 const struct node_evidence *evidence)
{
	struct settings *settings = &node->settings;

	node_free(node);
	settings_copy(settings, given);
	kubelet_config_offer(settings, evidence->configz,
			     given->value[SET_CONFIGZ_FILE] ?: "/configz");
	node->has_kubelet_process = !evidence->lacks_kubelet_process;
	node->kubelet_found = kubelet_config_discover(settings, &node->has_kubelet_process,
						      &node->unread) ||
			      evidence->configz;
	/* "crictl runp" makes a pod without a pod cgroup on any node. */
	if (evidence->bare_containers && !evidence->pod_cgroups)
		settings_offer(settings, SET_CGROUPS_PER_QOS, "false", "the runtime's bundles");
	settings_offer_defaults(settings);
	detect_name(settings);
	detect_kubelet(node);
	detect_cgroups(node);
	node->layout = find_layout(node, evidence);
}

void node_free(struct node *node)
{
	settings_free(&node->settings);
	cgroup_mounts_free(&node->mounts);
	free(node->kubelet_at_ip);
	free(node->unread);
	*node = (struct node){ 0 };
}

char *node_problem(const struct node *node)
{
	const char *cgroup = node->settings.value[SET_NODE_CGROUP];
	struct kcg_identity identity;

	if (!cgroup && !node->mounts.count)
		return xasprintf(
			"no cgroups are mounted at %s; mount the node's, and give --cgroup-mount or --node-cgroup",
			node->settings.value[SET_CGROUP_MOUNT] ?: "all");
	if (!cgroup)
		return xstrdup(
			"can't tell where this cgroup namespace is; load the module and run as root, mount the node's /sys/fs/cgroup, or give --node-cgroup");
	if (kcg_classify(cgroup, strlen(cgroup), &identity))
		return xasprintf(
			"the node's cgroup would be %s, which is in a pod; mount the node's /sys/fs/cgroup, or give --node-cgroup",
			cgroup);
	return NULL;
}
