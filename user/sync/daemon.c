// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Sources fill the catalog, the roster matches it with workloads, and the
 * publisher writes what differs. The daemon keeps nothing that a restart can't
 * get back, so it may be killed at any point.
 */
#include <errno.h>
#include <malloc.h>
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
/* How often to look at every source and the names file, whatever the events said. */
#define REVIEW_MS 5000
/* The first pause between looks for a stray that is likely. The pauses double from there. */
#define STRAYS_MS 50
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
	bool node_changed; /* so the shelved workloads must be judged again too */
	bool has_seen_kubelet, must_seek_kubelet; /* its process */
	int64_t review_due, detect_due, sweep_due, strays_due, strays_pause;
	/* What was last logged. */
	char *said;
	bool said_strays, said_unread;
};

static void detect(struct daemon *daemon)
{
	struct settings before = { 0 };
	uid_t owner = daemon->node.owner;
	int spare[2];

	/* Without descriptors no file could be read, and every setting would fall to its default. */
	if (pipe(spare))
		return;
	close(spare[0]);
	close(spare[1]);
	settings_copy(&before, &daemon->node.settings);
	node_detect(&daemon->node, daemon->given, &daemon->catalog.evidence);
	daemon->has_seen_kubelet |= daemon->node.has_kubelet_process;
	daemon->node_changed |= daemon->node.owner != owner;
	for (int i = 0; i < NR_SETTINGS; i++)
		daemon->node_changed |= !same_text(before.value[i], daemon->node.settings.value[i]);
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
	roster_recall(&daemon->roster, &daemon->catalog);
	dict_clear(&daemon->catalog.changed_keys, NULL);
	daemon->catalog.names_changed = false;
	roster_judge(&daemon->roster, &daemon->node, &daemon->catalog);
	problem = node_problem(&daemon->node);
	result = problem ? set_error(error, -ENOENT, "%s", problem) :
			   publish(&daemon->publisher, &daemon->roster, daemon->table.keeper,
				   &daemon->node, error);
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
	roster_close(&daemon->roster);
	table_outlet_close(&daemon->table, &daemon->node.settings);
	sources_close(&daemon->sources);
	publisher_free(&daemon->publisher);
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

	err = err ?: roster_open(&daemon->roster, NULL, 0, error);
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

		wanted |= member->is_new && member->verdict != VERDICT_ELSEWHERE &&
			  (member->trust != TRUST_API || !member->names.container_id);
		member->is_new = false;
	}
	for (size_t i = 0; wanted && i < daemon->sources.count; i++)
		if (daemon->sources.all[i]->ops->hurry)
			daemon->sources.all[i]->ops->hurry(daemon->sources.all[i]);
}

static int open_library(struct daemon *daemon, char **error)
{
	const char *names_file = daemon->node.settings.value[SET_NAMES_FILE];
	int err = daemon->roster.map ?
			  0 :
			  roster_open(&daemon->roster, names_file, KCGMAP_FOLLOW, error);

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

/* Our own writes show as changes. Take those in first, or they would bring each member back. */
static int shelve_workloads(struct daemon *daemon, char **error)
{
	int result = list_workloads(daemon, error);

	if (result >= 0)
		roster_shelve(&daemon->roster);
	return result;
}

static bool backend_has_gone(const struct roster *roster)
{
	if (!roster->map)
		return false;
	kcgmap_wait(roster->map, 0);
	return kcgmap_get_moves(roster->map) != roster->changes.moves;
}

static void keep_up(struct daemon *daemon, bool review)
{
	struct node_evidence *evidence = &daemon->catalog.evidence;
	int64_t now = now_ms();

	if (now >= daemon->sweep_due) {
		daemon->must_seek_kubelet = true;
		catalog_sweep(&daemon->catalog);
		roster_keep_fresh(&daemon->roster, &daemon->catalog);
		daemon->sweep_due = now + SWEEP_MS;
	}
	if (now >= daemon->detect_due || (review && daemon->problem)) {
		/* Where the kubelet is part of another program, the search reads every process in vain. */
		evidence->lacks_kubelet_process = !daemon->has_seen_kubelet &&
						  !daemon->must_seek_kubelet;
		detect(daemon);
		evidence->lacks_kubelet_process = daemon->must_seek_kubelet = false;
	}
	if (review)
		daemon->review_due = now + REVIEW_MS;
}

/* Until it is marked, a stray is "in no pod". Return: whether this has found any. */
static bool look_for_strays(struct daemon *daemon, bool review)
{
	bool is_due = daemon->strays_pause && now_ms() >= daemon->strays_due;

	/* The workload that shows a cgroup to be only a helper's may be in a later batch. */
	if (!daemon->roster.is_current) {
		daemon->strays_pause = STRAYS_MS;
		return false;
	}
	if (daemon->node.layout != KCG_LAYOUT_BARE &&
	    strays_are_likely(&daemon->roster, &daemon->catalog)) {
		daemon->strays_pause = STRAYS_MS / 2;
		is_due = true;
	}
	if (is_due) {
		daemon->strays_pause = daemon->strays_pause < REVIEW_MS / 2 ?
					       2 * daemon->strays_pause :
					       0;
		daemon->strays_due = now_ms() + daemon->strays_pause;
	}
	if (is_due || review)
		count_strays(daemon);
	return is_due && daemon->nr_strays;
}

/* @ready has a bit for each source whose descriptor is readable. */
static void step(struct daemon *daemon, unsigned int ready)
{
	bool review = now_ms() >= daemon->review_due, look;
	char *error = NULL;
	int result;

	keep_up(daemon, review);
	table_outlet_update(&daemon->table, &daemon->node);
	result = open_library(daemon, &error) ?: list_workloads(daemon, &error);
	look = review || has_new_member(&daemon->roster);
	for (size_t i = 0; i < daemon->sources.count; i++)
		if (look || (ready & 1U << i))
			collect(daemon, daemon->sources.all[i]);
	look |= daemon->catalog.names_changed || daemon->roster.changed;
	if (result >= 0)
		look |= look_for_strays(daemon, review);
	if (result >= 0 && look) {
		result = name_workloads(daemon, &error);
		hurry_sources(daemon);
		result = result ?: shelve_workloads(daemon, &error);
		if (result >= 0)
			result = roster_check_module(&daemon->roster, &error);
	}
	/* Being unloaded is no failure: the next step takes what there is then. */
	if (result < 0 && backend_has_gone(&daemon->roster)) {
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

/* After a failure, the rest waits for news or for the next review. */
static bool has_more_to_do(const struct daemon *daemon)
{
	return !daemon->problem && (roster_is_behind(&daemon->roster) || daemon->roster.changed);
}

/* Return: the sources that have news, as for step(), or -1 when it is time to stop. */
static int wait_for_news(struct daemon *daemon, int signals)
{
	struct kcgmap *map = daemon->roster.map;
	struct pollfd fds[3 + NR_SOURCES] = {
		{ .fd = signals, .events = POLLIN },
		{ .fd = map ? kcgmap_get_event_fd(map) : -1, .events = POLLIN },
		{ .fd = daemon->table.keeper ? table_keeper_fd(daemon->table.keeper) : -1,
		  .events = POLLIN },
	};
	int64_t timeout = daemon->review_due - now_ms();
	int ready = 0;

	if (daemon->strays_pause && !daemon->problem && daemon->strays_due < daemon->review_due)
		timeout = daemon->strays_due - now_ms();
	if (fds[1].fd < 0 && timeout > RETRY_MS)
		timeout = RETRY_MS;
	if (has_more_to_do(daemon))
		timeout = 0;
	for (size_t i = 0; i < daemon->sources.count; i++)
		fds[3 + i] = (struct pollfd){ .fd = daemon->sources.all[i]->fd, .events = POLLIN };
	poll(fds, 3 + daemon->sources.count, timeout > 0 ? timeout : 0);
	for (size_t i = 0; i < daemon->sources.count; i++)
		ready |= !!fds[3 + i].revents << i;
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
		if (announced || has_more_to_do(daemon))
			continue;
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

/*
 * Left to itself, glibc gives each thread a heap that the others can't reuse, and after one large
 * file has been read it stops returning large blocks to the kernel.
 */
static void keep_heap_small(void)
{
#ifdef __GLIBC__
	mallopt(M_ARENA_MAX, 1);
	mallopt(M_MMAP_THRESHOLD, 128 << 10);
#endif
}

int sync_forever(const struct settings *given)
{
	struct daemon daemon = { .given = given, .detect_due = now_ms() + DETECT_MS };
	int err = sources_prepare(given, &daemon.catalog, &daemon.node, &daemon.problem);
	int signals = catch_signals();

	keep_heap_small();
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
		names_writer_take_over(&daemon.publisher.writer,
				       daemon.node.settings.value[SET_NAMES_FILE]);
		sources_open(&daemon.sources, given, true);
		run(&daemon, signals);
	}
	free_daemon(&daemon);
	close(signals);
	return err ? EXIT_FAILURE : EXIT_SUCCESS;
}
