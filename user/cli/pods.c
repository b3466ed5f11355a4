// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <string.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "model/group.h"
#include "model/open.h"
#include "model/owner.h"
#include "node/limits.h"

static const char usage[] =
	"Usage: kcgmap pods [OPTION...]\n"
	"List the pods on this node. With -o wide, show each one's limits, or those of\n"
	"the cgroups above it where they are lower.\n";

struct pods_report {
	struct listing listing;
	struct table *table;
	struct cgroup_mounts mounts;
	struct kcgmap_process *processes; /* by workload */
	size_t nr_processes;
	bool may_be_hidden;
};

static int by_workload(const void *a, const void *b)
{
	const struct kcgmap_process *x = a, *y = b;

	return (x->workload > y->workload) - (x->workload < y->workload);
}

static size_t first_process_after(const struct pods_report *report, int64_t id)
{
	size_t low = 0, high = report->nr_processes;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (report->processes[middle].workload <= id)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static size_t processes_in(const struct pods_report *report, const struct kcgmap_workload *w)
{
	return first_process_after(report, w->id) - first_process_after(report, w->id - 1);
}

static size_t processes_in_pod(const struct pods_report *report, const struct pod_group *pod)
{
	size_t count = 0;

	for (size_t i = 0; i < pod->nr_members; i++)
		count += processes_in(report, pod->members[i]);
	return count;
}

/* A live pod has a process, its sandbox's at least. Where we see none, we can't count. */
static bool is_hidden(const struct pods_report *report, const struct pod_group *pod)
{
	return report->may_be_hidden && !pod->ended && !processes_in_pod(report, pod);
}

static json_t *processes_json(const struct pods_report *report, size_t count, bool ended)
{
	return report->may_be_hidden && !ended && !count ? json_null() : json_integer(count);
}

static bool is_listed_container(const struct pods_report *report, const struct kcgmap_workload *w)
{
	return w->container_id && (report->listing.ended || !has_ended(w));
}

/* As kubectl counts them: without the sandbox. */
static size_t containers_in_pod(const struct pods_report *report, const struct pod_group *pod)
{
	size_t count = 0;

	for (size_t i = 0; i < pod->nr_members; i++)
		count += is_listed_container(report, pod->members[i]) &&
			 strcmp(pod->members[i]->container ?: "", "POD");
	return count;
}

static struct limits limits_of(const struct pods_report *report, const char *cgroup)
{
	if (cgroup)
		return limits_of_cgroup(&report->mounts, cgroup);
	return (struct limits){ LIMIT_NOT_AVAILABLE, LIMIT_NOT_AVAILABLE, LIMIT_NOT_AVAILABLE,
				LIMIT_NOT_AVAILABLE };
}

static void add_limit_json(json_t *object, const char *key, int64_t limit)
{
	if (limit != LIMIT_NOT_AVAILABLE)
		json_object_set_new(object, key,
				    limit == LIMIT_NONE ? json_null() : json_integer(limit));
}

/* Null is no limit, and one that can't be read is left out. */
static json_t *limits_json(const struct pods_report *report, const char *cgroup)
{
	struct limits limits = limits_of(report, cgroup);
	json_t *object = json_object();

	add_limit_json(object, "memory_bytes", limits.memory);
	add_limit_json(object, "millicpus", limits.millicpus);
	return object;
}

static json_t *container_json(const struct pods_report *report, const struct kcgmap_workload *w)
{
	json_t *object = json_pack("{so so}", "processes",
				   processes_json(report, processes_in(report, w), has_ended(w)),
				   "limits", limits_json(report, has_ended(w) ? NULL : w->cgroup));

	return workload_json(object, w->id, w, NAMES_OF_CONTAINER);
}

static void print_pod_json(const struct pods_report *report, const struct pod_group *pod)
{
	json_t *object = names_to_json(json_object(), pod->named, NAMES_OF_POD);
	json_t *containers = json_array();

	top_owner_to_json(object, pod->named);
	json_object_set_new(object, "cgroup", text_json(pod->cgroup));
	json_object_set_new(object, "ended", json_boolean(pod->ended));
	json_object_set_new(object, "processes",
			    processes_json(report, processes_in_pod(report, pod), pod->ended));
	json_object_set_new(object, "limits", limits_json(report, pod->cgroup));
	for (size_t i = 0; i < pod->nr_members; i++)
		if (is_listed_container(report, pod->members[i]))
			json_array_append_new(containers, container_json(report, pod->members[i]));
	json_object_set_new(object, "containers", containers);
	print_json(object);
}

static struct table *start_table(const struct listing *listing)
{
	static const char *const headings[] = { "NAMESPACE", "POD", "QOS", ">CONTAINERS",
						">PROCESSES" };
	static const char *const wide[] = { ">CPU_LIMIT", ">MEMORY_LIMIT", "OWNER", "POD_UID" };
	struct table *table = table_new();

	for (size_t i = 0; i < ARRAY_SIZE(headings); i++)
		table_column(table, headings[i]);
	if (listing->ended)
		table_column(table, "STATE");
	for (size_t i = 0; listing->output == OUTPUT_WIDE && i < ARRAY_SIZE(wide); i++)
		table_column(table, wide[i]);
	return table;
}

/* Above a pod without a limit is what the node has for all pods, which would pass for the pod's. */
static void add_limit_cell(struct table *table, int64_t own, int64_t lowest,
			   char *(*format)(int64_t))
{
	int64_t limit = own == LIMIT_NONE ? own : lowest;

	table_cell_owned(table, limit == LIMIT_NOT_AVAILABLE ? NULL : format(limit));
}

static void add_pod_row(const struct pods_report *report, const struct pod_group *pod)
{
	const struct kcgmap_workload *w = pod->named;
	struct table *table = report->table;
	struct limits limits, own;

	table_cell(table, w->pod_namespace);
	table_cell_owned(table, pod_title(w) ?: container_title(w));
	table_cell(table, w->qos);
	table_cellf(table, "%zu", containers_in_pod(report, pod));
	table_cell_owned(table, is_hidden(report, pod) ?
					NULL :
					xasprintf("%zu", processes_in_pod(report, pod)));
	if (report->listing.ended)
		table_cell(table, pod->ended ? "ended" : "live");
	if (report->listing.output != OUTPUT_WIDE)
		return;
	limits = limits_of(report, pod->cgroup);
	own = pod->cgroup ? limits_set_on(&report->mounts, pod->cgroup) : limits;
	add_limit_cell(table, own.millicpus, limits.millicpus, limit_format_millicpus);
	add_limit_cell(table, own.memory, limits.memory, limit_format_bytes);
	table_cell_owned(table, owner_text(owner_of(w)));
	table_cell(table, w->pod_uid);
}

static void print_pods(struct pods_report *report, const struct kcgmap *map,
		       const struct snapshot *snapshot)
{
	struct listing *listing = &report->listing;
	struct pod_group *pods;
	size_t count = group_by_pod(snapshot, &pods);
	bool unnamed = false, hidden = false;

	report->may_be_hidden = processes_may_be_hidden();
	report->table = start_table(listing);
	if (listing->output != OUTPUT_TABLE)
		cgroup_mounts_read(&report->mounts, NULL);
	for (size_t i = 0; i < count; i++) {
		if ((pods[i].ended && !listing->ended) || !listing_selects(listing, pods[i].named))
			continue;
		hidden |= is_hidden(report, &pods[i]);
		unnamed |= !pods[i].named->pod;
		if (listing->output == OUTPUT_JSON)
			print_pod_json(report, &pods[i]);
		else
			add_pod_row(report, &pods[i]);
	}
	print_listing(report->table, listing, "pods");
	note_unnamed(map, listing, unnamed);
	if (hidden)
		note_hidden_processes();
	cgroup_mounts_free(&report->mounts);
	free_pod_groups(pods, count);
}

static int list_pods(struct pods_report *report, struct kcgmap *map)
{
	ssize_t count = kcgmap_list_processes(map, &report->processes);
	struct snapshot snapshot;
	int err = count < 0 ? count : snapshot_take(&snapshot, map);

	if (err)
		return listing_failed("pods", err);
	report->nr_processes = count;
	if (count)
		qsort(report->processes, count, sizeof(*report->processes), by_workload);
	/* Errors sort first. An empty list would pass for a node without pods. */
	if (!snapshot.count && count && report->processes[0].workload < 0) {
		log_msg("no answer for any process: %s",
			explain_failure(map, report->processes[0].workload));
		err = -1;
	} else {
		print_pods(report, map, &snapshot);
	}
	snapshot_free(&snapshot);
	return err ? EXIT_FAILURE : EXIT_SUCCESS;
}

int cmd_pods(int argc, char **argv)
{
	struct pods_report report = {};
	const struct flag flags[] = {
		FILTER_FLAGS(&report.listing.filter),
		{ 0, "ended", NULL, "also show pods and containers that have ended", take_switch,
		  &report.listing.ended },
		LISTING_FLAGS(&report.listing),
		{},
	};
	const struct syntax syntax = { .usage = usage, .flags = flags };
	int status = flags_parse(&syntax, argc, argv);

	if (status == KEEP_GOING) {
		struct kcgmap *map = open_noting_fallback();

		status = map ? list_pods(&report, map) : EXIT_FAILURE;
		kcgmap_close(map);
	}
	free(report.processes);
	filter_free(&report.listing.filter);
	return status;
}
