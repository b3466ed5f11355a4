// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/log.h"
#include "model/snapshot.h"
#include "node/mounts.h"
#include "perf/record/narrow.h"
#include "shared/util.h"

#define MAX_EVENTS 4096

/* Add the pods that were alive after @since_ns and of which @filter says @verdict. */
static void find_pods(const struct filter *filter, enum filter_verdict verdict, struct kcgmap *map,
		      struct dict *pods, uint64_t since_ns)
{
	struct snapshot snapshot;

	snapshot_take(&snapshot, map);
	for (size_t i = 0; i < snapshot.count; i++) {
		const struct kcgmap_workload *workload = snapshot.workloads[i];

		if (!workload->cgroup || (has_ended(workload) && workload->ended_ns <= since_ns))
			continue;
		if (filter_judge(filter, workload) == verdict)
			names_update(dict_get(pods, workload->cgroup,
					      origin_pod_cgroup_len(workload), sizeof(workload)),
				     workload, NAMES_OF_POD, 0);
	}
	snapshot_free(&snapshot);
}

/* perf pairs its --cgroup options with its events, in order. */
static void add_cgroup(struct words *words, const char *path, int nr_events)
{
	while (nr_events--) {
		words_add(words, "--cgroup");
		words_add(words, path);
	}
}

/*
 * Only perf knows how many events a pattern or a name on a hybrid CPU stands
 * for. It refuses more cgroups than events, which tells. Return: 1, 0 or -errno.
 */
static int has_events(const struct words *events, int count)
{
	posix_spawn_file_actions_t actions;
	struct words line = { 0 };
	int status = 0, err;
	pid_t pid;

	words_add(&line, perf_program());
	words_add(&line, "record");
	words_add(&line, "--dry-run");
	words_add(&line, "--all-cpus");
	words_append(&line, events);
	add_cgroup(&line, "/", count);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
	posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
	err = posix_spawnp(&pid, line.word[0], &actions, NULL, line.word, environ);
	if (err)
		perf_explain_exec(line.word[0], err);
	else
		waitpid(pid, &status, 0);
	posix_spawn_file_actions_destroy(&actions);
	words_free(&line);
	return err ? -err : !status;
}

/* If perf refuses the events outright this says 1, and the real run will say why. */
static int count_events(const struct words *events)
{
	int enough = 1, too_many = 0, answer = 0;

	while (answer >= 0 && too_many != enough + 1 && enough < MAX_EVENTS) {
		int guess = too_many ? (enough + too_many) / 2 : 2 * enough;

		answer = has_events(events, guess);
		if (answer)
			enough = guess;
		else
			too_many = guess;
	}
	return answer < 0 ? answer : enough;
}

char *perf_mount_root(void)
{
	const struct cgroup_mount *mount;
	struct cgroup_mounts mounts;
	char *root;

	cgroup_mounts_read(&mounts, NULL);
	mount = cgroup_mount_of(&mounts, "perf_event");
	root = xstrdup(mount && mount->host_path ? mount->host_path : "/");
	cgroup_mounts_free(&mounts);
	return root;
}

static int confine(struct words *events, int nr_events, const struct dict *pods)
{
	struct words copies = { 0 }, cgroups = { 0 };
	char *root = perf_mount_root();
	int err = 0;

	for (size_t i = 0; i < pods->count && !err; i++) {
		const char *path = pods->entries[i]->key;
		const char *below = kcg_path_below(path, root);

		if (below) {
			words_append(&copies, events);
			add_cgroup(&cgroups, *below ? below : "/", nr_events);
		} else {
			log_msg("%s is outside the cgroup mount here; record on the node itself",
				path);
			err = -ENOENT;
		}
	}
	free(root);
	words_append(&copies, &cgroups);
	words_free(&cgroups);
	words_free(events);
	*events = copies;
	return err;
}

/* Whether an entry of find_pods() is one container, for lack of a cgroup around its pod. */
static bool is_lone_container(const struct dict *pods, size_t index)
{
	return !pod_cgroup_len(pods->entries[index]->key);
}

static void warn_of_gaps(const struct filter *filter, struct kcgmap *map, const struct dict *pods)
{
	struct dict unsure = { 0 };
	struct left_out left_out = { 0 };
	bool lone = false;

	find_pods(filter, FILTER_UNSURE, map, &unsure, UINT64_MAX);
	for (size_t i = 0; i < unsure.count; i++) {
		const struct kcgmap_workload **pod = dict_at(&unsure, i);

		if (!dict_find(pods, unsure.entries[i]->key, unsure.entries[i]->len))
			left_out.count[filter_misses(filter, *pod)]++;
	}
	dict_clear(&unsure, names_release);
	left_out_print(&left_out, "pods or containers", "kcgmap: ", stderr);
	for (size_t i = 0; i < pods->count; i++)
		lone |= is_lone_container(pods, i);
	if (lone)
		log_msg("on this node containers don't share a pod's cgroup, so one that starts or restarts from now on won't be recorded");
}

int narrow(struct record_args *args, struct kcgmap *map, struct dict *pods)
{
	int nr_events;

	find_pods(&args->filter, FILTER_KEEP, map, pods, UINT64_MAX);
	warn_of_gaps(&args->filter, map, pods);
	if (!pods->count) {
		log_msg("no running pod matches; 'kcgmap pods' lists them, and their names need 'kcgmap sync'");
		return -ENOENT;
	}
	/* perf falls back from this to cpu-clock, as it does from its default. */
	if (!args->events.count)
		words_add(&args->events, "--event=cycles");
	nr_events = count_events(&args->events);
	if (nr_events < 0)
		return nr_events;
	words_add(&args->options, "--all-cpus");
	return confine(&args->events, nr_events, pods);
}

void narrow_report_missed(const struct filter *filter, struct kcgmap *map, struct dict *pods,
			  uint64_t since_ns)
{
	size_t recorded = pods->count;

	find_pods(filter, FILTER_KEEP, map, pods, since_ns);
	for (size_t i = recorded; i < pods->count; i++) {
		const struct kcgmap_workload **pod = dict_at(pods, i);

		log_msg("%s%s/%s matches but started or was named too late to be recorded; to catch those, record everything and narrow the report",
			is_lone_container(pods, i) ? "a container of " : "",
			(*pod)->pod_namespace ?: "-", (*pod)->pod ?: "-");
	}
}
