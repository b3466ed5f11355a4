// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The kubelet reads its config file, lays its drop-ins over that, and its flags
 * over those. The first offer of a setting stands, so we go the other way round.
 */
#include <dirent.h>
#include <errno.h>
#include <libgen.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/str.h"
#include "node/host.h"
#include "node/kubelet_config.h"
#include "node/kubelet_flags.h"
#include "node/yaml.h"

static const struct kubelet_option {
	enum setting_id id;
	const char *flag;
	const char *key;
	const char *if_empty; /* a null or empty value brings back the kubelet's default */
	bool is_path;
} options[] = {
	{ SET_CGROUP_DRIVER, "--cgroup-driver", "cgroupDriver", "cgroupfs", false },
	{ SET_CGROUP_ROOT, "--cgroup-root", "cgroupRoot", "/", false },
	{ SET_CGROUPS_PER_QOS, "--cgroups-per-qos", "cgroupsPerQOS", "true", false },
	{ SET_POD_LOGS_DIR, NULL, "podLogsDir", "/var/log/pods", true },
	{ SET_NODE_NAME, "--hostname-override", NULL, NULL, false },
	{ SET_NODE_IP, "--node-ip", NULL, NULL, false },
	{ SET_KUBELET_CONFIG, "--config", NULL, NULL, true },
	{ KUBELET_CONFIG_DIR, "--config-dir", NULL, NULL, true },
	{ KUBELET_ADDRESS, "--address", "address", "0.0.0.0", false },
	{ KUBELET_PORT, "--port", "port", "10250", false },
	{ KUBELET_READ_ONLY_PORT, "--read-only-port", "readOnlyPort", "0", false },
	{ KUBELET_CERT_FILE, "--tls-cert-file", "tlsCertFile", NULL, true },
	{ KUBELET_CERT_DIR, "--cert-dir", NULL, NULL, true },
	{ KUBELET_CLIENT_CA, "--client-ca-file", "clientCAFile", NULL, true },
};

/* These two lists are for when the kubelet's process can't be seen. */
static const char *const flag_files[] = {
	"/etc/default/kubelet",
	"/etc/sysconfig/kubelet",
	"/etc/kubernetes/kubelet.env", /* Kubespray */
	"/var/lib/kubelet/kubeadm-flags.env",
	MICROK8S_DATA "/args/kubelet",
};

#define K3S_DROP_INS "/var/lib/rancher/k3s/agent/etc/kubelet.conf.d"
#define RKE2_DROP_INS "/var/lib/rancher/rke2/agent/etc/kubelet.conf.d"

static const struct {
	const char *file;
	const char *drop_ins;
} usual_places[] = {
	{ "/var/lib/kubelet/config.yaml", NULL }, /* kubeadm, kind */
	{ "/home/kubernetes/kubelet-config.yaml", NULL }, /* GKE */
	{ "/etc/kubernetes/kubelet/config.json",
	  "/etc/kubernetes/kubelet/config.json.d" }, /* EKS */
	{ "/etc/kubernetes/kubelet/kubelet-config.json", NULL },
	{ "/etc/kubernetes/kubelet.yaml", NULL }, /* Talos */
	{ "/etc/kubernetes/kubelet.conf", NULL }, /* OpenShift; elsewhere it is a kubeconfig */
	{ K3S_DROP_INS "/00-k3s-defaults.conf", K3S_DROP_INS },
	{ RKE2_DROP_INS "/00-rke2-defaults.conf", RKE2_DROP_INS },
};

static bool is_kubelet_config(const json_t *document)
{
	const char *kind = member_text(document, "kind");

	if (kind)
		return !strcmp(kind, "KubeletConfiguration");
	for (size_t i = 0; i < ARRAY_SIZE(options); i++)
		if (options[i].key && json_object_get(document, options[i].key))
			return true;
	return false;
}

/* Takes @documents, which may be NULL. A kubeadm file has several. */
static json_t *pick_config(json_t *documents, char **error)
{
	json_t *document, *config = NULL;
	size_t i;

	json_array_foreach(documents, i, document) {
		json_t *wrapped = json_object_get(document, "kubeletconfig");

		if (json_is_object(wrapped) || is_kubelet_config(document)) {
			config = json_incref(json_is_object(wrapped) ? wrapped : document);
			break;
		}
	}
	if (documents && !config)
		set_error(error, 0, "it is not a KubeletConfiguration");
	json_decref(documents);
	return config;
}

json_t *kubelet_config_parse(const char *text, char **error)
{
	return pick_config(yaml_parse(text, strlen(text), error), error);
}

json_t *kubelet_config_load(const char *path, char **error)
{
	return pick_config(yaml_load(path, error), error);
}

/* A relative path is taken from @dir. A NULL @dir is "/", where systemd starts a service. */
static void offer(struct settings *settings, const struct kubelet_option *option, const char *value,
		  const char *origin, const char *dir)
{
	char *path = NULL;

	if (!*value || (option->id == KUBELET_PORT && !strcmp(value, "0")))
		value = option->if_empty;
	else if (option->is_path && *value != '/')
		value = path = xasprintf("%s/%s", dir && strcmp(dir, "/") ? dir : "", value);
	settings_offer(settings, option->id, value, origin);
	free(path);
}

static void offer_config(struct settings *settings, const json_t *config, const char *origin,
			 const char *dir)
{
	const json_t *x509 = json_object_get(json_object_get(config, "authentication"), "x509");

	for (size_t i = 0; i < ARRAY_SIZE(options); i++) {
		const json_t *parent = options[i].id == KUBELET_CLIENT_CA ? x509 : config;
		const json_t *value = json_object_get(parent, options[i].key);

		if (value)
			offer(settings, &options[i], json_string_value(value) ?: "", origin, dir);
	}
}

void kubelet_config_offer(struct settings *settings, const json_t *config, const char *origin)
{
	offer_config(settings, config, origin, NULL);
}

static void offer_flags(struct settings *settings, const struct command_line *line)
{
	for (size_t i = 0; i < ARRAY_SIZE(options); i++) {
		bool is_boolean = options[i].id == SET_CGROUPS_PER_QOS;
		const char *flag = options[i].flag;
		const char *value = flag ? command_line_value(line, flag, is_boolean) : NULL;

		if (value)
			offer(settings, &options[i], value, line->origin, line->dir);
	}
}

void kubelet_flags_offer(struct settings *settings, char *text, const char *origin)
{
	struct command_line line = { 0 };

	command_line_of_text(&line, text, origin);
	offer_flags(settings, &line);
	command_line_free(&line);
}

static void offer_flag_files(struct settings *settings)
{
	for (size_t i = 0; i < ARRAY_SIZE(flag_files); i++) {
		char *path = host_path(settings, flag_files[i]);
		char *text = file_read("%s", path);

		if (text)
			kubelet_flags_offer(settings, text, path);
		free(text);
		free(path);
	}
}

struct discovery {
	struct settings *settings;
	struct command_line kubelet; /* empty if its process can't be seen */
	char *unread;
};

static void note_unread(struct discovery *discovery, const char *path, const char *cause)
{
	if (!discovery->unread)
		discovery->unread = xasprintf(
			"can't read %s, which the kubelet's settings name: %s; make it readable there, or give --configz-file",
			path, cause);
}

/* Relative paths in the file are taken from @dir. Return: whether it could be read. */
static bool offer_file(struct discovery *discovery, const char *node_path, const char *dir)
{
	char *path = host_path(discovery->settings, node_path), *error = NULL;
	json_t *config = kubelet_config_load(path, &error);
	bool found = config;

	if (found)
		offer_config(discovery->settings, config, path, dir);
	else
		note_unread(discovery, path, error);
	json_decref(config);
	free(error);
	free(path);
	return found;
}

static int by_name(const struct dirent **a, const struct dirent **b)
{
	return strcmp((*a)->d_name, (*b)->d_name);
}

/*
 * The kubelet goes through each folder by name, and into subfolders as it meets
 * them, but not through links. Relative paths in a drop-in stay relative.
 */
static void offer_drop_ins(struct discovery *discovery, const char *node_path)
{
	char *link = host_read_link(discovery->settings, node_path);
	char *path = host_path(discovery->settings, node_path);
	struct dirent **entries = NULL;
	int count = link ? -1 : scandir(path, &entries, NULL, by_name);

	if (count < 0 && ends_with(node_path, ".conf"))
		offer_file(discovery, node_path, discovery->kubelet.dir);
	else if (count < 0 && !link && errno != ENOTDIR)
		note_unread(discovery, path, strerror(errno));
	while (count-- > 0) {
		set_string(&path, "%s/%s", node_path, entries[count]->d_name);
		if (!list_has(".,..", entries[count]->d_name))
			offer_drop_ins(discovery, path);
		free(entries[count]);
	}
	free(entries);
	free(path);
	free(link);
}

static bool offer_main_file(struct discovery *discovery, const char *node_path)
{
	char *dir = xstrdup(node_path);
	bool found = offer_file(discovery, node_path, dirname(dir));

	free(dir);
	return found;
}

static void look_in_usual_places(struct settings *settings)
{
	for (size_t i = 0; !settings->value[SET_KUBELET_CONFIG] && i < ARRAY_SIZE(usual_places);
	     i++) {
		char *path = host_path(settings, usual_places[i].file), *error = NULL;
		json_t *config = kubelet_config_load(path, &error);

		if (config)
			settings_offer(settings, SET_KUBELET_CONFIG, usual_places[i].file,
				       "found there");
		if (config && usual_places[i].drop_ins) {
			free(path);
			path = host_path(settings, usual_places[i].drop_ins);
			if (file_exists("%s", path))
				settings_offer(settings, KUBELET_CONFIG_DIR,
					       usual_places[i].drop_ins, "found there");
		}
		json_decref(config);
		free(error);
		free(path);
	}
}

/* /configz also names it, but a pod that gets that far has no need of the file. */
static void check_cert_file(struct discovery *discovery)
{
	char *path = host_path(discovery->settings, discovery->settings->value[KUBELET_CERT_FILE]);

	if (access(path, R_OK))
		note_unread(discovery, path, strerror(errno));
	free(path);
}

bool kubelet_config_discover(struct settings *settings, bool *has_process, char **unread)
{
	struct discovery discovery = { .settings = settings };
	bool running = *has_process && command_line_of_kubelet(&discovery.kubelet, settings),
	     found = false;
	bool had_cert_file = settings->value[KUBELET_CERT_FILE];
	char *const *value = settings->value;

	if (running) {
		offer_flags(settings, &discovery.kubelet);
	} else {
		offer_flag_files(settings);
		look_in_usual_places(settings);
	}
	if (value[KUBELET_CONFIG_DIR])
		offer_drop_ins(&discovery, value[KUBELET_CONFIG_DIR]);
	if (value[SET_KUBELET_CONFIG])
		found = offer_main_file(&discovery, value[SET_KUBELET_CONFIG]);
	else if (running)
		settings_offer(settings, KUBELET_READ_ONLY_PORT, "10255",
			       "default of a kubelet without --config");
	if (value[KUBELET_CERT_FILE] && !had_cert_file)
		check_cert_file(&discovery);
	command_line_free(&discovery.kubelet);
	*unread = discovery.unread;
	*has_process = running;
	return running || found;
}
