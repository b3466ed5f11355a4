// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Names, labels and owners from the kubelet's API, or from a saved reply. In the
 * daemon a thread makes the requests, so that a slow kubelet holds up nothing else.
 */
#include <curl/curl.h>
#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/str.h"
#include "kube/client.h"
#include "kube/splitter.h"
#include "node/kubelet_config.h"
#include "shared/clock.h"
#include "sync/arrivals.h"
#include "sync/source.h"

/* However many workloads appear, they cause no more than one request in this time. */
#define HURRY_MS 1000
/* A new pod is asked about at once, after this pause or twice the last request's time. */
#define ARRIVAL_MS 50
#define BACKOFF_MAX_MS 15000
/* Without credentials, a refusal or a failure of TLS is the usual state, and will last. */
#define ANONYMOUS_BACKOFF_MAX_MS 300000
#define CONFIGZ_INTERVAL_MS 60000
#define CONFIGZ_MAX (1 << 20)

struct result {
	struct pod_list *pods; /* only whoever makes the requests replaces them */
	bool pods_are_new;
	json_t *configz;
	char *summary;
	char *error;
	struct fault fault;
	bool partial; /* the fault is only of /configz */
	int64_t last_success;
	uint64_t nr_errors;
};

struct kubelet {
	struct source source;
	struct settings given;
	bool threaded;
	pthread_t thread;
	atomic_bool stop;
	int hurry_fd; /* an eventfd that wakes the thread */

	/* Only for whoever makes the requests. */
	struct client *client;
	struct node node;
	struct arrivals arrivals;
	bool has_arrival; /* the next request is for a new pod */
	bool was_in_vain; /* such a request brought no new pod, nor has any since */
	int64_t configz_due;
	char *configz_error;
	struct fault configz_fault;

	pthread_mutex_t lock; /* for the rest */
	struct result result;
};

/* Hand over @pods, if there are any, and the @fault of /pods, or else that of /configz. */
static void report(struct kubelet *kubelet, struct pod_list *pods, struct fault fault,
		   const char *error)
{
	const char *saved = kubelet->given.value[SET_PODS_FILE];
	struct result *result = &kubelet->result;

	pthread_mutex_lock(&kubelet->lock);
	result->partial = !fault.kind && kubelet->configz_fault.kind;
	result->fault = result->partial ? kubelet->configz_fault : fault;
	result->nr_errors += !!result->fault.kind;
	free(result->error);
	result->error = xstrdup(result->partial ? kubelet->configz_error :
				fault.kind	? error :
						  NULL);
	if (pods) {
		pod_list_free(result->pods);
		result->pods = pods;
		result->pods_are_new = true;
		result->last_success = now_ms();
		set_string(&result->summary, "%zu pod%s from %s", pods->nr_pods,
			   plural(pods->nr_pods),
			   saved ?: client_url(kubelet->client, &kubelet->node));
		if (pods->nr_skipped)
			set_string(&result->summary, "%s, and %zu without a readable name or UID",
				   result->summary, pods->nr_skipped);
	}
	pthread_mutex_unlock(&kubelet->lock);
}

static struct fault bad_reply(const struct kubelet *kubelet, const char *path, char **error)
{
	set_error(error, 0,
		  "can't use the reply from %s%s: %s; check that --kubelet is the kubelet's URL",
		  client_url(kubelet->client, &kubelet->node), path, *error);
	return (struct fault){ FAULT_REPLY, 0 };
}

static bool chose_open_port(const struct kubelet *kubelet)
{
	return !kubelet->given.value[SET_KUBELET] &&
	       starts_with(kubelet->node.settings.value[SET_KUBELET], "http:");
}

static struct fault fetch_pods(struct kubelet *kubelet, struct pod_list **pods, char **error)
{
	struct splitter *splitter = pod_list_begin(pods, kubelet->result.pods);
	struct fault fault = client_get(kubelet->client, &kubelet->node, "/pods", splitter_feed,
					splitter, error);
	char *cause = NULL;

	*pods = pod_list_end(*pods, splitter, &cause);
	if (fault.kind && fault.kind != FAULT_REPLY) {
		pod_list_free(*pods);
		*pods = NULL;
	} else if (!*pods) {
		set_error(error, 0, "%s", cause);
		fault = bad_reply(kubelet, "/pods", error);
	} else {
		(*pods)->from_open_port = chose_open_port(kubelet);
	}
	free(cause);
	return fault;
}

static int append_configz(void *stream, const char *text, size_t len)
{
	return ftell(stream) > CONFIGZ_MAX || fwrite(text, 1, len, stream) != len ? -EFBIG : 0;
}

static struct fault fetch_configz(struct kubelet *kubelet, char **error)
{
	char *text = NULL;
	size_t len;
	FILE *stream = open_memstream(&text, &len);
	json_t *configz = NULL;
	struct fault fault;

	if (!stream)
		out_of_memory();
	fault = client_get(kubelet->client, &kubelet->node, "/configz", append_configz, stream,
			   error);
	fclose(stream);
	if (fault.kind == FAULT_REPLY)
		set_error(error, 0, "it is larger than 1 MiB");
	else if (!fault.kind)
		configz = kubelet_config_parse(text, error);
	if (!configz && (!fault.kind || fault.kind == FAULT_REPLY))
		fault = bad_reply(kubelet, "/configz", error);
	free(text);

	pthread_mutex_lock(&kubelet->lock);
	json_decref(kubelet->result.configz);
	kubelet->result.configz = configz;
	pthread_mutex_unlock(&kubelet->lock);
	/* The read-only port has none, nor has a kubelet without its debugging handlers. */
	if (fault.kind == FAULT_STATUS && fault.code == 404)
		return (struct fault){ 0 };
	return fault;
}

static void announce(const struct kubelet *kubelet)
{
	if (kubelet->source.fd >= 0)
		eventfd_write(kubelet->source.fd, 1);
}

static bool wants_configz(const struct kubelet *kubelet)
{
	const struct settings *given = &kubelet->given;

	return !given->value[SET_CONFIGZ_FILE] && !given->value[SET_PODS_FILE] &&
	       !chose_open_port(kubelet) && now_ms() >= kubelet->configz_due;
}

/* Return: the fault of /pods. A failure of /configz alone is no reason to back off. */
static struct fault ask(struct kubelet *kubelet)
{
	const char *saved = kubelet->given.value[SET_PODS_FILE];
	struct pod_list *pods = NULL;
	char *error = NULL;
	struct fault fault;

	if (saved) {
		pods = pod_list_load_until(saved, &kubelet->stop, &error);
		fault = (struct fault){ pods ? FAULT_NONE : FAULT_REPLY, 0 };
	} else {
		fault = fetch_pods(kubelet, &pods, &error);
	}
	/* After a failure it may be a new kubelet, with a new configuration. */
	if (fault.kind)
		kubelet->configz_due = kubelet->arrivals.walk_due = 0;
	if (pods && kubelet->threaded)
		kubelet->was_in_vain = !arrivals_know(&kubelet->arrivals, pods) &&
				       (kubelet->has_arrival || kubelet->was_in_vain);
	kubelet->has_arrival = false;
	report(kubelet, pods, fault, error);
	free(error);
	if (!fault.kind && wants_configz(kubelet)) {
		struct fault before = kubelet->configz_fault;

		/* A kubelet's first pods wait for its cgroupRoot, which tells look-alikes apart. */
		if (kubelet->configz_due)
			announce(kubelet);
		kubelet->configz_due = now_ms() + CONFIGZ_INTERVAL_MS;
		kubelet->configz_fault = fetch_configz(kubelet, &kubelet->configz_error);
		if (!same_fault(kubelet->configz_fault, before))
			report(kubelet, NULL, fault, NULL);
	}
	announce(kubelet);
	return fault;
}

static int64_t longest_gap(const struct kubelet *kubelet, struct fault fault)
{
	int64_t interval = setting_ms(&kubelet->given, SET_POLL_INTERVAL);
	bool refused = fault.kind == FAULT_STATUS && (fault.code == 401 || fault.code == 403);

	if (!fault.kind)
		return interval;
	if ((refused || fault.kind == FAULT_TLS) && !node_has_credentials(&kubelet->node))
		return MAX(interval, ANONYMOUS_BACKOFF_MAX_MS);
	return MAX(interval, MIN(3 * interval, BACKOFF_MAX_MS));
}

/*
 * Sleep for @gap ms. hurry() makes that @hurried, for this gap and as the start of the
 * next ones. A new pod ends the sleep after @soonest. Return: the gap that it came to.
 */
static int64_t pause_for(struct kubelet *kubelet, int64_t gap, int64_t hurried, int64_t soonest)
{
	struct pollfd fds[] = { { kubelet->hurry_fd, POLLIN, 0 },
				{ kubelet->arrivals.fd, POLLIN, 0 } };
	int64_t start = now_ms(), end = start + gap, left;
	eventfd_t count;

	while (!kubelet->stop && (left = end - now_ms()) > 0) {
		poll(fds, ARRAY_SIZE(fds), MIN(left, INT_MAX));
		if (fds[0].revents && !eventfd_read(kubelet->hurry_fd, &count)) {
			gap = hurried;
			end = MIN(end, start + hurried);
		}
		if (fds[1].revents && arrivals_take(&kubelet->arrivals)) {
			kubelet->has_arrival = true;
			end = MIN(end, start + soonest);
		}
	}
	return gap;
}

static void detect(struct kubelet *kubelet)
{
	node_detect(&kubelet->node, &kubelet->given, &(struct node_evidence){ 0 });
}

static bool is_stream(const char *path)
{
	struct stat st;

	return path && (!strcmp(path, "-") || (!stat(path, &st) && !S_ISREG(st.st_mode)));
}

/* Gaps start short after a new workload or a change of state, and double from there. */
static void *poll_kubelet(void *context)
{
	struct kubelet *kubelet = context;
	int64_t shortest = MIN(HURRY_MS, setting_ms(&kubelet->given, SET_POLL_INTERVAL)), gap = 0;
	bool worked = false;

	while (!kubelet->stop) {
		struct fault fault;
		int64_t start, soonest;

		if (!worked)
			detect(kubelet);
		start = now_ms();
		fault = ask(kubelet);
		if (is_stream(kubelet->given.value[SET_PODS_FILE]))
			break;
		gap = worked != !fault.kind || !gap ? shortest :
						      MIN(2 * gap, longest_gap(kubelet, fault));
		worked = !fault.kind;
		soonest = MAX(kubelet->was_in_vain ? shortest : ARRIVAL_MS, 2 * (now_ms() - start));
		if (worked)
			arrivals_watch(&kubelet->arrivals, &kubelet->node);
		gap = worked ? pause_for(kubelet, gap, shortest, soonest) :
			       pause_for(kubelet, gap, gap, gap);
	}
	return NULL;
}

static void kubelet_collect(struct source *source, const struct node *node, struct catalog *catalog)
{
	struct kubelet *kubelet = (struct kubelet *)source;
	struct result *result = &kubelet->result;
	eventfd_t count;

	if (!kubelet->threaded) {
		detect(kubelet);
		ask(kubelet);
	} else if (eventfd_read(source->fd, &count)) {
		return;
	}
	pthread_mutex_lock(&kubelet->lock);
	if (result->pods_are_new)
		catalog_add_list(catalog, result->pods, node->settings.value[SET_NODE_NAME]);
	if (result->configz)
		catalog_set_configz(catalog, result->configz);
	result->pods_are_new = false;
	result->configz = NULL;
	free(source->summary);
	free(source->error);
	source->summary = xstrdup(result->summary);
	source->error = xstrdup(result->error);
	source->fault = result->fault;
	source->partial = result->partial;
	source->last_success = result->last_success;
	source->nr_errors = result->nr_errors;
	pthread_mutex_unlock(&kubelet->lock);

	/* The node's files stand in for a /configz that is withheld, but not for a broken one. */
	source->required = (settings_name_kubelet(&kubelet->given) ||
			    kubelet->given.value[SET_PODS_FILE]) &&
			   (!source->partial || source->fault.kind == FAULT_REPLY);
}

static void kubelet_hurry(struct source *source)
{
	struct kubelet *kubelet = (struct kubelet *)source;

	eventfd_write(kubelet->hurry_fd, 1);
}

static struct source *kubelet_open(const struct settings *given, bool watch)
{
	struct kubelet *kubelet = xcalloc(1, sizeof(*kubelet));

	/* Neither library may be first used by two threads at once. */
	curl_global_init(CURL_GLOBAL_DEFAULT);
	json_object_seed(0);
	settings_copy(&kubelet->given, given);
	kubelet->client = client_new(&kubelet->stop);
	pthread_mutex_init(&kubelet->lock, NULL);
	kubelet->threaded = watch;
	kubelet->source.fd = watch ? eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK) : -1;
	kubelet->hurry_fd = watch ? eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK) : -1;
	if (watch)
		arrivals_open(&kubelet->arrivals);
	if (watch && (kubelet->source.fd < 0 || kubelet->hurry_fd < 0 ||
		      (errno = pthread_create(&kubelet->thread, NULL, poll_kubelet, kubelet)))) {
		log_msg("can't start the kubelet's client: %s; raise the limits on files and tasks",
			strerror(errno));
		exit(EXIT_FAILURE);
	}
	return &kubelet->source;
}

static void kubelet_close(struct source *source)
{
	struct kubelet *kubelet = (struct kubelet *)source;

	kubelet->stop = true;
	if (kubelet->threaded) {
		kubelet_hurry(source);
		pthread_join(kubelet->thread, NULL);
		arrivals_close(&kubelet->arrivals);
		close(kubelet->hurry_fd);
		close(source->fd);
	}
	pod_list_free(kubelet->result.pods);
	json_decref(kubelet->result.configz);
	free(kubelet->result.summary);
	free(kubelet->result.error);
	free(kubelet->configz_error);
	client_free(kubelet->client);
	node_free(&kubelet->node);
	settings_free(&kubelet->given);
	free(kubelet);
	curl_global_cleanup();
}

const struct source_ops kubelet_source = {
	.name = "kubelet",
	.open = kubelet_open,
	.collect = kubelet_collect,
	.hurry = kubelet_hurry,
	.close = kubelet_close,
};
