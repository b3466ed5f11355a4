// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Sources fill the catalog, the roster matches it with workloads, and the
 * publisher writes what differs. The daemon keeps nothing that a restart can't
 * get back, so it may be killed at any point.
 */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/str.h"
#include "shared/clock.h"
#include "sync/bpf/outlet.h"
#include "sync/daemon.h"
#include "sync/monitor.h"
#include "sync/publish.h"
#include "sync/strays.h"

/* How often to try again while the library can't be opened. */
#define RETRY_MS 500
/* How often to look at every source and live workload, whatever the events said. */
#define REVIEW_MS 5000
#define DETECT_MS 60000
#define SWEEP_MS 300000

struct daemon {
	const struct settings *given;
	struct node node;
	struct catalog catalog;
	struct sources sources;
	struct roster roster;
	struct publisher publisher;
	struct table_outlet table;
	struct monitor *monitor;
	char *problem; /* why names can't be published, or NULL */
	uint64_t nr_errors;
	size_t nr_strays;
	bool node_changed; /* so the retired workloads must be judged again too */
	int64_t review_due, detect_due, sweep_due;
	/* What was last logged. */
	char *said;
	bool said_strays, said_unread;
};

static void detect(struct daemon *daemon)
{
	struct settings before = { 0 };
	uid_t owner = daemon->node.owner;

	settings_copy(&before, &daemon->node.settings);
	node_detect(&daemon->node, daemon->given, &daemon->catalog.evidence);
	daemon->node_changed |= daemon->node.owner != owner;
	for (int i = 0; i < NR_SETTINGS; i++)
		daemon->node_changed |= !same_text(before.value[i], daemon->node.settings.value[i]);
	daemon->table.node_changed |= daemon->node_changed;
	settings_free(&before);
	daemon->catalog.evidence_changed = false;
	daemon->catalog.names_changed = true;
	daemon->detect_due = now_ms() + DETECT_MS;
}

static void collect(struct daemon *daemon, struct source *source)
{
	bool had_pods = daemon->catalog.pods.count;

	source->ops->collect(source, &daemon->node, &daemon->catalog);
	/* The first pod shows that a kubelet has started since we looked for one. */
	if (daemon->catalog.evidence_changed ||
	    (!daemon->node.kubelet_found && !had_pods && daemon->catalog.pods.count))
		detect(daemon);
}

static void meet_backend(struct daemon *daemon)
{
	publisher_reset(&daemon->publisher);
	/* In a cgroup namespace, only the module can tell where the node is. */
	if (!daemon->node.settings.value[SET_NODE_CGROUP])
		detect(daemon);
}

/* Return: how many are new, or a negative errno. */
static int list_workloads(struct daemon *daemon, char **error)
{
	struct roster *roster = &daemon->roster;
	uint32_t moves = roster->changes.moves;
	int result = roster_update(roster, daemon->node_changed);

	daemon->node_changed = false;
	if (roster->changes.moves != moves)
		meet_backend(daemon);
	if (result < 0)
		return set_error(error, result, "can't list workloads: %s; see 'kcgmap doctor'",
				 strerror(-result));
	return result;
}

static int name_workloads(struct daemon *daemon, char **error)
{
	int result = daemon->node_changed ? list_workloads(daemon, error) : 0;
	char *problem;

	if (result < 0)
		return result;
	table_outlet_name(&daemon->table, &daemon->node, &daemon->catalog,
			  &daemon->publisher.strays);
	roster_recall(&daemon->roster, &daemon->catalog);
	dict_clear(&daemon->catalog.changed_keys, NULL);
	daemon->catalog.names_changed = false;
	roster_judge(&daemon->roster, &daemon->node, &daemon->catalog);
	problem = node_problem(&daemon->node);
	result = problem ? set_error(error, -ENOENT, "%s", problem) :
			   publish(&daemon->publisher, &daemon->roster, &daemon->node, error);
	free(problem);
	if (result <= 0)
		return result;
	result = list_workloads(daemon, error);
	return result > 0 ? name_workloads(daemon, error) : result;
}

static void count_strays(struct daemon *daemon)
{
	char *message = NULL;

	daemon->nr_strays = strays_find(&daemon->roster, &daemon->node, &daemon->catalog,
					&daemon->publisher.strays, &message);
	if (message && !daemon->said_strays)
		log_msg("%s", message);
	daemon->said_strays |= !!message;
	free(message);
}

static void free_daemon(struct daemon *daemon)
{
	monitor_stop(daemon->monitor);
	table_outlet_close(&daemon->table, &daemon->node.settings);
	sources_close(&daemon->sources);
	publisher_free(&daemon->publisher);
	roster_close(&daemon->roster);
	catalog_free(&daemon->catalog);
	node_free(&daemon->node);
	free(daemon->problem);
	free(daemon->said);
}

/* Names are published after each source, so that a slow one doesn't hold up a quick one. */
static int run_once(struct daemon *daemon, char **error)
{
	struct sources *sources = &daemon->sources;
	int err = sources_prepare(daemon->given, &daemon->catalog, &daemon->node, error);

	err = err ?: roster_open(&daemon->roster, error);
	if (err)
		return err;
	sources_open(sources, daemon->given, false);
	for (size_t i = 0; i < sources->count && err >= 0; i++) {
		collect(daemon, sources->all[i]);
		if (!sources->all[i]->last_success)
			continue;
		err = list_workloads(daemon, error);
		if (err >= 0)
			err = name_workloads(daemon, error);
	}
	if (err >= 0)
		count_strays(daemon);
	if (err >= 0 && daemon->nr_strays)
		err = name_workloads(daemon, error);
	if (err >= 0 && sources_failure(sources))
		err = set_error(error, -EIO, "%s", sources_failure(sources)->error);
	return err;
}

static char *describe_outlet(const struct daemon *daemon)
{
	const struct settings *settings = &daemon->node.settings;

	if (roster_has_module(&daemon->roster))
		return xasprintf("naming the workloads beneath %s",
				 settings->value[SET_NODE_CGROUP]);
	return xasprintf("the module is not loaded, so names go to %s; 'modprobe kcgmap' loads it",
			 settings->value[SET_NAMES_FILE]);
}

int sync_once(const struct settings *given)
{
	struct daemon daemon = { .given = given };
	int err = run_once(&daemon, &daemon.problem);

	if (err) {
		log_msg("%s", daemon.problem);
	} else if (!roster_has_module(&daemon.roster)) {
		daemon.said = describe_outlet(&daemon);
		log_msg("%s", daemon.said);
	}
	/* A source that isn't there at all goes unmentioned where another stood in. */
	for (size_t i = 0; !err && i < daemon.sources.count; i++)
		if (daemon.sources.all[i]->nr_errors)
			log_msg("%s", daemon.sources.all[i]->error);
	free_daemon(&daemon);
	return err ? EXIT_FAILURE : EXIT_SUCCESS;
}

static void log_changes(struct daemon *daemon)
{
	const char *problem = daemon->table.trouble ?: daemon->problem;
	char *state = problem ? xstrdup(problem) : describe_outlet(daemon);

	if (!same_text(state, daemon->said))
		log_msg("%s", state);
	free(daemon->said);
	daemon->said = state;
	if (daemon->node.unread && !daemon->said_unread)
		log_msg("%s", daemon->node.unread);
	daemon->said_unread = daemon->node.unread;
	sources_log_changes(&daemon->sources);
}

/* Ask the slow sources early about new workloads of ours that they haven't told of. */
static void hurry_sources(struct daemon *daemon)
{
	bool wanted = false;

	for (size_t i = 0; i < daemon->roster.count; i++) {
		struct member *member = &daemon->roster.members[i];

		wanted |= member->is_new && member->verdict != VERDICT_FOREIGN &&
			  (member->rank != RANK_API || !member->names.container_id);
		member->is_new = false;
	}
	for (size_t i = 0; wanted && i < daemon->sources.count; i++)
		if (daemon->sources.all[i]->ops->hurry)
			daemon->sources.all[i]->ops->hurry(daemon->sources.all[i]);
}

static int open_library(struct daemon *daemon, char **error)
{
	int err = daemon->roster.map ? 0 : roster_follow(&daemon->roster, error);

	/* Without a roster, nobody else would clear these. */
	if (err) {
		dict_clear(&daemon->catalog.changed_keys, NULL);
		return err;
	}
	/* Only to empty the descriptor: the roster asks what has changed. */
	kcgmap_wait(daemon->roster.map, 0);
	return 0;
}

static bool has_new_member(const struct roster *roster)
{
	for (size_t i = 0; i < roster->count; i++)
		if (roster->members[i].is_new)
			return true;
	return false;
}

/* Our own writes are changes too, which would call back what has just been retired. */
static int retire_workloads(struct daemon *daemon, char **error)
{
	int result = list_workloads(daemon, error);

	if (result >= 0)
		roster_retire(&daemon->roster);
	return result;
}

static bool module_has_gone(const struct roster *roster)
{
	if (!roster_has_module(roster))
		return false;
	kcgmap_wait(roster->map, 0);
	return kcgmap_get_moves(roster->map) != roster->changes.moves;
}

static void keep_up(struct daemon *daemon, bool review)
{
	int64_t now = now_ms();

	if (now >= daemon->sweep_due) {
		catalog_sweep(&daemon->catalog);
		daemon->catalog.names_changed = true;
		daemon->sweep_due = now + SWEEP_MS;
	}
	if (now >= daemon->detect_due || (review && daemon->problem))
		detect(daemon);
	if (review)
		daemon->review_due = now + REVIEW_MS;
}

/* @ready has a bit for each source whose descriptor is readable. */
static void step(struct daemon *daemon, unsigned int ready)
{
	bool review = now_ms() >= daemon->review_due, look;
	char *error = NULL;
	int result = open_library(daemon, &error);

	keep_up(daemon, review);
	result = result ?: list_workloads(daemon, &error);
	table_outlet_update(&daemon->table, &daemon->node);
	look = table_outlet_has_news(&daemon->table) || review || has_new_member(&daemon->roster);
	for (size_t i = 0; i < daemon->sources.count; i++)
		if (look || (ready & 1U << i))
			collect(daemon, daemon->sources.all[i]);
	look |= daemon->catalog.names_changed || daemon->roster.changed;
	if (result >= 0 && review)
		count_strays(daemon);
	if (result >= 0 && look) {
		result = name_workloads(daemon, &error);
		hurry_sources(daemon);
		result = result ?: retire_workloads(daemon, &error);
		if (result >= 0)
			result = roster_check_module(&daemon->roster, &error);
	}
	/* Being unloaded is no failure: the next step takes what there is then. */
	if (result < 0 && module_has_gone(&daemon->roster)) {
		daemon->review_due = 0;
		free(error);
		return;
	}
	if (result < 0 || look) {
		free(daemon->problem);
		daemon->problem = result < 0 ? xstrdup(error) : NULL;
		daemon->nr_errors += result < 0;
	}
	free(error);
	log_changes(daemon);
}

/* Return: the sources that have news, as for step(), or -1 when it is time to stop. */
static int wait_for_news(struct daemon *daemon, int signals)
{
	struct kcgmap *map = daemon->roster.map;
	struct pollfd fds[4 + NR_SOURCES] = {
		{ .fd = signals, .events = POLLIN },
		{ .fd = map ? kcgmap_get_event_fd(map) : -1, .events = POLLIN },
		{ .fd = table_outlet_fd(&daemon->table), .events = POLLIN },
		{ .fd = daemon->table.keeper ? table_keeper_fd(daemon->table.keeper) : -1,
		  .events = POLLIN },
	};
	int64_t timeout = daemon->review_due - now_ms();
	int ready = 0;

	if (fds[1].fd < 0 && timeout > RETRY_MS)
		timeout = RETRY_MS;
	for (size_t i = 0; i < daemon->sources.count; i++)
		fds[4 + i] = (struct pollfd){ .fd = daemon->sources.all[i]->fd, .events = POLLIN };
	poll(fds, 4 + daemon->sources.count, timeout > 0 ? timeout : 0);
	for (size_t i = 0; i < daemon->sources.count; i++)
		ready |= !!fds[4 + i].revents << i;
	return fds[0].revents ? -1 : ready;
}

static void run(struct daemon *daemon, int signals)
{
	bool announced = false;

	for (int ready = 0; ready >= 0; ready = wait_for_news(daemon, signals)) {
		step(daemon, ready);
		if (daemon->monitor)
			monitor_update(daemon->monitor, &daemon->roster, &daemon->sources,
				       &(struct progress){ daemon->problem,
							   daemon->publisher.nr_writes,
							   daemon->nr_errors, daemon->nr_strays,
							   &daemon->table });
		if (!announced)
			notify_manager("READY=1");
		announced = true;
	}
	notify_manager("STOPPING=1");
}

/* Before any thread starts, since threads inherit the mask. */
static int catch_signals(void)
{
	sigset_t signals;

	signal(SIGPIPE, SIG_IGN);
	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	return signalfd(-1, &signals, SFD_CLOEXEC);
}

int sync_forever(const struct settings *given)
{
	struct daemon daemon = { .given = given, .detect_due = now_ms() + DETECT_MS };
	int err = sources_prepare(given, &daemon.catalog, &daemon.node, &daemon.problem);
	int signals = catch_signals();

	if (!err && signals < 0)
		err = set_error(&daemon.problem, -errno, "can't catch signals: %s",
				strerror(errno));
	if (!err && given->value[SET_LISTEN]) {
		daemon.monitor = monitor_start(given->value[SET_LISTEN], &daemon.problem);
		err = daemon.monitor ? 0 : -EADDRNOTAVAIL;
	}
	if (err) {
		log_msg("%s", daemon.problem);
	} else {
		sources_open(&daemon.sources, given, true);
		run(&daemon, signals);
	}
	free_daemon(&daemon);
	close(signals);
	return err ? EXIT_FAILURE : EXIT_SUCCESS;
}
