// SPDX-License-Identifier: GPL-2.0 OR MIT
/* A reply as /pods, saved and in pieces, and as /configz. How it is cut up must not matter. */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/alloc.h"
#include "classify.h"
#include "kube/splitter.h"
#include "node/kubelet_config.h"
#include "sync/catalog.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_pod(const struct pod_list *list, const struct pod *pod)
{
	size_t bytes = 0;

	for (size_t i = 0; i < pod->names->nr_labels; i++) {
		if (!*pod->names->labels[i].key)
			abort();
		bytes += strlen(pod->names->labels[i].key) + strlen(pod->names->labels[i].value) +
			 2;
	}
	if (bytes > KCGMAP_LABELS_MAX ||
	    (!pod->uid_shared && pod_list_find(list, pod->names->pod_uid, NULL) != pod))
		abort();
	for (size_t i = 0; i < pod->nr_containers; i++)
		if (!pod_list_container(list, pod->containers[i].names->container_id))
			abort();
}

/* Return: the number of pods, or -1. */
static long finish(struct pod_list *list, struct splitter *splitter)
{
	struct catalog catalog = { 0 };
	char *error = NULL;
	long count = -1;

	list = pod_list_end(list, splitter, &error);
	if (!list == !error)
		abort();
	if (list) {
		count = list->nr_pods;
		for (size_t i = 0; i < list->nr_pods; i++)
			check_pod(list, &list->pods[i]);
		catalog_add_list(&catalog, list, "node1");
	}
	catalog_free(&catalog);
	pod_list_free(list);
	free(error);
	return count;
}

static long parse_in_pieces(const char *text, size_t size, size_t piece)
{
	struct pod_list *list;
	struct splitter *splitter = pod_list_begin(&list, NULL);

	for (size_t at = 0; at < size; at += piece)
		splitter_feed(splitter, text + at, size - at < piece ? size - at : piece);
	return finish(list, splitter);
}

static void parse_saved(const char *text, size_t size)
{
	int fd = memfd_create("saved", 0);
	char *path = xasprintf("/proc/self/fd/%d", fd), *error = NULL;

	if (write(fd, text, size) != (ssize_t)size)
		abort();
	pod_list_free(pod_list_load(path, &error));
	close(fd);
	free(error);
	free(path);
}

static void parse_configz(const char *bytes, size_t size)
{
	char *text = xstrndup(bytes, size), *error = NULL;
	json_t *config = kubelet_config_parse(text, &error);
	struct settings settings = { 0 };

	kubelet_config_offer(&settings, config, "fuzz");
	settings_free(&settings);
	json_decref(config);
	free(error);
	free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const char *text = (const char *)data;

	if (!size)
		return 0;
	if (parse_in_pieces(text, size, size) != parse_in_pieces(text, size, 7))
		abort();
	parse_saved(text, size);
	parse_configz(text, size);
	return 0;
}
