// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <errno.h>
#include <inttypes.h>
#include <microhttpd.h>
#include <netdb.h>
#include <pthread.h>
#include <string.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/str.h"
#include "base/text.h"
#include "shared/clock.h"
#include "sync/monitor.h"

/* The main loop reports every few seconds. */
#define STUCK_MS 60000
#define CONNECTIONS_MAX 128
#define CONNECTION_SECONDS 10

struct source_figures {
	const char *name;
	bool up;
	int64_t last_success;
	uint64_t nr_errors;
};

struct figures {
	int64_t updated; /* 0 before the first pass */
	bool module, has_table;
	struct table_keeper_counts table;
	struct kcgmap_stats stats;
	uint64_t nr_unnamed;
	uint64_t nr_strays;
	uint64_t nr_writes;
	uint64_t nr_errors;
	struct source_figures sources[NR_SOURCES];
	size_t nr_sources;
};

struct monitor {
	struct MHD_Daemon *server;
	int64_t started;
	/* The sockets of the newest connections, or 0. Only the server's thread uses them. */
	int sockets[CONNECTIONS_MAX];
	size_t nr_connections; /* ever made */
	pthread_mutex_t lock; /* for the rest */
	struct figures figures;
	char *problem;
	char *no_table; /* why, as a label's value */
};

static void describe(FILE *out, const char *name, const char *help)
{
	fprintf(out, "# HELP kcgmap_%s %s\n# TYPE kcgmap_%s %s\n", name, help, name,
		ends_with(name, "_total") ? "counter" : "gauge");
}

static void print_one(FILE *out, const char *name, const char *help, uint64_t value)
{
	describe(out, name, help);
	fprintf(out, "kcgmap_%s %" PRIu64 "\n", name, value);
}

static void print_sources(FILE *out, const struct monitor *monitor)
{
	const struct source_figures *first = monitor->figures.sources, *source;
	const struct source_figures *end = first + monitor->figures.nr_sources;

	describe(out, "source_up", "Whether a source of names works.");
	for (source = first; source < end; source++)
		fprintf(out, "kcgmap_source_up{source=\"%s\"} %d\n", source->name, source->up);
	describe(out, "last_sync_age_seconds",
		 "Time since a source last answered, or since the start if it never has.");
	for (source = first; source < end; source++)
		fprintf(out, "kcgmap_last_sync_age_seconds{source=\"%s\"} %.3f\n", source->name,
			(now_ms() - (source->last_success ?: monitor->started)) / 1000.0);
	describe(out, "source_errors_total", "Failed attempts to read a source.");
	for (source = first; source < end; source++)
		fprintf(out, "kcgmap_source_errors_total{source=\"%s\"} %" PRIu64 "\n",
			source->name, source->nr_errors);
}

/* The module can be replaced at any time, so its version is read for each request. */
static void print_versions(FILE *out)
{
	char *version = file_read("/sys/module/kcgmap/version");

	describe(out, "build_info", "The daemon's version.");
	fputs("kcgmap_build_info{version=\"" KCGMAP_VERSION "\"} 1\n", out);
	describe(out, "module_info", "The version of the module, if it is loaded.");
	if (version)
		fprintf(out, "kcgmap_module_info{version=\"%.*s\"} 1\n",
			(int)strcspn(version, "\"\\\n"), version);
	free(version);
}

static void print_backend(FILE *out, const struct monitor *monitor)
{
	const struct figures *figures = &monitor->figures;
	const struct table_keeper_counts *counts = &figures->table;
	const struct {
		const char *cause;
		uint64_t count;
	} losses[] = {
		{ "ring_full", counts->ring_full },
		{ "no_slot", counts->no_slot },
		{ "gap", counts->gaps },
		{ "race", counts->races },
		{ "skipped_run", counts->skipped },
	};

	describe(out, "backend", "Which back end serves lookups.");
	fprintf(out, "kcgmap_backend{name=\"module\"} %d\n", figures->module);
	fprintf(out, "kcgmap_backend{name=\"bpf\"} %d\n", figures->has_table);
	fprintf(out, "kcgmap_backend{name=\"proc\"} %d\n",
		figures->updated && !figures->module && !figures->has_table);
	describe(out, "backend_passed_over", "Why a better back end doesn't serve.");
	if (figures->updated && !figures->module)
		fputs("kcgmap_backend_passed_over{name=\"module\",reason=\"it is not loaded; 'kcgmap doctor' says what keeps it out\"} 1\n",
		      out);
	if (monitor->no_table)
		fprintf(out, "kcgmap_backend_passed_over{name=\"bpf\",reason=\"%s\"} 1\n",
			monitor->no_table);
	describe(out, "bpf_lost_events_total", "Events that the BPF table missed at first.");
	for (size_t i = 0; i < ARRAY_SIZE(losses); i++)
		fprintf(out, "kcgmap_bpf_lost_events_total{cause=\"%s\"} %" PRIu64 "\n",
			losses[i].cause, losses[i].count);
	print_one(out, "bpf_mendings_total", "Times that the BPF table was mended after a loss.",
		  counts->mendings);
}

static unsigned int print_metrics(FILE *out, const struct monitor *monitor)
{
	const struct figures *figures = &monitor->figures;

	print_versions(out);
	print_one(out, "module_loaded", "Whether names go to the module.", figures->module);
	print_one(out, "workloads", "Workloads whose cgroup exists.", figures->stats.live);
	print_one(out, "ended_workloads", "Workloads kept after their cgroup was removed.",
		  figures->stats.ended);
	print_one(out, "unnamed_workloads", "This node's live workloads without a pod name.",
		  figures->nr_unnamed);
	print_one(out, "stray_containers", "Running containers whose cgroup's path gives no pod.",
		  figures->nr_strays);
	print_one(out, "overflows_total", "Cgroups that came past one of the module's limits.",
		  figures->stats.overflows);
	print_one(out, "writes_total", "Requests to the module, and rewrites of the names file.",
		  figures->nr_writes);
	print_one(out, "publish_errors_total", "Failed attempts to publish names.",
		  figures->nr_errors);
	print_backend(out, monitor);
	print_sources(out, monitor);
	return MHD_HTTP_OK;
}

/* The only trouble that a restart can mend. */
static const char *liveness_problem(const struct monitor *monitor)
{
	int64_t last_seen = monitor->figures.updated ?: monitor->started;

	return now_ms() - last_seen > STUCK_MS ? "stuck" : NULL;
}

/* A kubelet that is down doesn't count: names still come from the node's files. */
static const char *health_problem(const struct monitor *monitor)
{
	if (!monitor->figures.updated)
		return "starting";
	return liveness_problem(monitor) ?: monitor->problem;
}

static unsigned int print_verdict(FILE *out, const char *problem)
{
	fprintf(out, "%s\n", problem ?: "ok");
	return problem ? MHD_HTTP_SERVICE_UNAVAILABLE : MHD_HTTP_OK;
}

static unsigned int print_page(FILE *out, struct monitor *monitor, const char *method,
			       const char *url)
{
	unsigned int status = MHD_HTTP_NOT_FOUND;

	pthread_mutex_lock(&monitor->lock);
	if (!list_has("GET,HEAD", method))
		status = MHD_HTTP_METHOD_NOT_ALLOWED;
	else if (!strcmp(url, "/metrics"))
		status = print_metrics(out, monitor);
	else if (!strcmp(url, "/healthz"))
		status = print_verdict(out, health_problem(monitor));
	else if (!strcmp(url, "/livez"))
		status = print_verdict(out, liveness_problem(monitor));
	else
		fputs("There are /healthz, /livez and /metrics.\n", out);
	pthread_mutex_unlock(&monitor->lock);
	return status;
}

static enum MHD_Result on_request(void *monitor, struct MHD_Connection *connection, const char *url,
				  const char *method, const char *version, const char *upload,
				  size_t *upload_size, void **state)
{
	struct MHD_Response *response;
	enum MHD_Result result;
	unsigned int status;
	char *body;
	size_t len;
	FILE *out = open_memstream(&body, &len);

	(void)version, (void)upload, (void)upload_size, (void)state;
	if (!out)
		return MHD_NO;
	status = print_page(out, monitor, method, url);
	fclose(out);
	response = MHD_create_response_from_buffer(len, body, MHD_RESPMEM_MUST_COPY);
	free(body);
	if (!response)
		return MHD_NO;
	MHD_add_response_header(response, "Content-Type",
				"text/plain; version=0.0.4; charset=utf-8");
	result = MHD_queue_response(connection, status, response);
	MHD_destroy_response(response);
	return result;
}

/*
 * Any local user can hold connections open. A new one pushes out the oldest, so a
 * probe, which is done in a moment, always gets its answer.
 */
static void on_connection(void *context, struct MHD_Connection *connection, void **state,
			  enum MHD_ConnectionNotificationCode event)
{
	int fd = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
	struct monitor *monitor = context;
	int *slot = *state;

	if (event == MHD_CONNECTION_NOTIFY_STARTED) {
		*state = slot = &monitor->sockets[monitor->nr_connections++ % CONNECTIONS_MAX];
		if (*slot)
			shutdown(*slot, SHUT_RDWR);
		*slot = fd;
	} else if (slot && *slot == fd) {
		*slot = 0;
	}
}

/* Return: a listening socket, or a negative errno. */
static int listen_at(const struct addrinfo *address)
{
	int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), err;

	if (fd < 0)
		return -errno;
	setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int));
	if (address->ai_family == AF_INET6)
		setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){ 0 }, sizeof(int));
	if (!bind(fd, address->ai_addr, address->ai_addrlen) && !listen(fd, SOMAXCONN))
		return fd;
	err = errno;
	close(fd);
	return -err;
}

static int listen_on(const char *host, const char *port)
{
	const struct addrinfo hints = { .ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM };
	struct addrinfo *addresses;
	int fd = -EADDRNOTAVAIL;

	if (getaddrinfo(host, port, &hints, &addresses))
		return fd;
	for (const struct addrinfo *address = addresses; address && fd < 0;
	     address = address->ai_next)
		fd = listen_at(address);
	freeaddrinfo(addresses);
	return fd;
}

static int open_socket(const char *address)
{
	const char *port = strrchr(address, ':') + 1;
	bool brackets = *address == '[' && port[-2] == ']';
	char *host = xstrndup(address + brackets, port - 1 - address - 2 * brackets);
	int fd = listen_on(*host ? host : "::", port);

	if (!*host && fd < 0)
		fd = listen_on("0.0.0.0", port);
	free(host);
	return fd;
}

struct monitor *monitor_start(const char *address, char **error)
{
	struct monitor *monitor = xcalloc(1, sizeof(*monitor));
	int fd = open_socket(address);

	monitor->started = now_ms();
	pthread_mutex_init(&monitor->lock, NULL);
	if (fd >= 0)
		monitor->server = MHD_start_daemon(
			MHD_USE_AUTO_INTERNAL_THREAD, 0, NULL, NULL, on_request, monitor,
			MHD_OPTION_LISTEN_SOCKET, fd, MHD_OPTION_CONNECTION_LIMIT,
			2 * CONNECTIONS_MAX, MHD_OPTION_NOTIFY_CONNECTION, on_connection, monitor,
			MHD_OPTION_CONNECTION_TIMEOUT, CONNECTION_SECONDS, MHD_OPTION_END);
	if (monitor->server)
		return monitor;
	set_error(error, 0, "can't listen on %s: %s; give --listen another address", address,
		  strerror(fd < 0 ? -fd : errno));
	free(monitor);
	return NULL;
}

void monitor_stop(struct monitor *monitor)
{
	if (!monitor)
		return;
	MHD_stop_daemon(monitor->server);
	free(monitor->problem);
	free(monitor->no_table);
	free(monitor);
}

/* Prometheus takes no octal escapes, so the backslashes of those become slashes. */
static char *label_value(const char *text)
{
	char *value = text ? text_escape(text, "\"") : NULL;

	for (size_t i = 0; value && value[i]; i++)
		if (value[i] == '\\')
			value[i] = '/';
	return value;
}

void monitor_update(struct monitor *monitor, const struct roster *roster,
		    const struct sources *sources, const struct progress *progress)
{
	const char *problem = progress->table->trouble ?: progress->problem;
	struct figures figures = {
		.updated = now_ms(),
		.module = roster_has_module(roster),
		.has_table = progress->table->keeper,
		.table = progress->table->counts,
		.nr_unnamed = roster_count_unnamed(roster),
		.nr_writes = progress->nr_writes,
		.nr_errors = progress->nr_errors,
		.nr_strays = progress->nr_strays,
		.nr_sources = sources->count,
	};

	if (roster->map)
		kcgmap_get_stats(roster->map, &figures.stats, sizeof(figures.stats));
	for (size_t i = 0; i < sources->count; i++) {
		const struct source *source = sources->all[i];

		figures.sources[i] = (struct source_figures){
			.name = source->ops->name,
			.up = source->last_success && (!source->fault.kind || source->partial),
			.last_success = source->last_success,
			.nr_errors = source->nr_errors,
		};
	}
	pthread_mutex_lock(&monitor->lock);
	monitor->figures = figures;
	free(monitor->no_table);
	monitor->no_table = label_value(progress->table->reason);
	free(monitor->problem);
	monitor->problem = problem ? text_escape(problem, "") : NULL;
	pthread_mutex_unlock(&monitor->lock);
}

void notify_manager(const char *message)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	const char *path = getenv("NOTIFY_SOCKET");
	size_t len = path ? strlen(path) : 0;
	int fd;

	if (!len || len >= sizeof(address.sun_path))
		return;
	memcpy(address.sun_path, path, len);
	if (*path == '@')
		address.sun_path[0] = '\0';
	fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (fd < 0)
		return;
	sendto(fd, message, strlen(message), MSG_NOSIGNAL, (struct sockaddr *)&address,
	       offsetof(struct sockaddr_un, sun_path) + len);
	close(fd);
}
