// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <errno.h>
#include <inttypes.h>

#include "base/alloc.h"
#include "base/log.h"
#include "kube/pods.h"
#include "perf/report/broken.h"
#include "perf/report/load.h"
#include "perf/report/nameless.h"
#include "perf/report/report.h"
#include "perf/report/saved.h"
#include "perf/report/waiting.h"

static void name_from_list(const struct kcgmap_workload **origin, void *list)
{
	const struct pod *pod = pod_list_find(list, (*origin)->pod_uid, (*origin)->container_id);
	const struct pod_container *container = pod_list_container(list, (*origin)->container_id);

	if (pod)
		names_update(origin, pod->names, NAMES_ALL, 0);
	if (container && container->pod == pod)
		names_update(origin, container->names, NAMES_ALL, 0);
}

/* What holds across the recordings of one report. */
struct merge {
	const struct report_request *request;
	struct profile *profile;
	struct symbol_sources sources;
	struct pod_list *pods; /* from --pods-file */
	struct dict seen; /* from what identifies a recording to its file's name */
};

static void explain_columns(const struct profile *profile, const struct columns *columns)
{
	struct dict gaps = { 0 };

	for (size_t i = 0; i < profile->events.count; i++) {
		const struct event *event = dict_at(&profile->events, i);

		for (size_t j = 0; j < event->stacks.count; j++) {
			const struct stack *stack = dict_at(&event->stacks, j);

			column_gaps_add(&gaps, columns, &stack->subject, stack->weight.samples);
		}
	}
	column_gaps_print(&gaps, "kcgmap: ", stderr);
	dict_clear(&gaps, NULL);
}

static void explain_gaps(const struct merge *merge)
{
	const struct profile *profile = merge->profile;

	for (size_t i = 0; i < profile->doubts.count; i++)
		log_msg("%" PRIu64 " samples are unknown: %s",
			*(uint64_t *)dict_at(&profile->doubts, i), profile->doubts.entries[i]->key);
	if (profile->kinds[ORIGIN_UNNAMED])
		log_msg("%" PRIu64 " samples are from pods without a name; %s",
			profile->kinds[ORIGIN_UNNAMED],
			merge->pods ? "the pod list doesn't have them" :
				      "run 'kcgmap sync' while recording, or give --pods-file");
	if (profile->nameless_containers)
		log_msg("%" PRIu64 " samples have a pod's name, but only an id for the container",
			profile->nameless_containers);
	left_out_print(&profile->left_out, "samples", "kcgmap: ", stderr);
	if (profile->lost)
		log_msg("perf lost %" PRIu64 " records; record with %sa larger -m", profile->lost,
			merge->request->waiting ? "" : "a lower -F or ");
	explain_columns(profile, &merge->request->report.columns);
	explain_nameless(profile, merge->request->shows_functions);
	broken_explain(&profile->broken);
}

/* A pattern such as perf.data* can easily name a recording and its copy. */
static void warn_of_copy(struct merge *merge, const char *path, const void *identity, size_t len)
{
	const char **earlier = dict_get(&merge->seen, identity, len, sizeof(*earlier));

	if (*earlier)
		log_msg("%s is the same recording as %s, so its samples count twice", path,
			*earlier);
	*earlier = path;
}

static void note_recording(struct merge *merge, const struct recording *recording)
{
	const uint64_t key[] = { recording->file.reference_realtime_ns, recording->first_sample_ns,
				 recording->samples };

	if (recording->samples)
		warn_of_copy(merge, recording->path, key, sizeof(key));
	if (!recording->has_labels && !recording->no_labels)
		log_msg("%s has no label file, so pods come from its cgroup records alone; 'kcgmap perf record' makes one",
			recording->path);
	if (!recording->samples)
		log_msg("%s has no samples", recording->path);
}

static int add_saved(struct merge *merge, const char *path, FILE *file)
{
	const struct report_request *request = merge->request;
	char *identity, *cause = NULL;
	int err = saved_load(merge->profile, file, &request->filter, request->event, &identity,
			     &cause);

	if (err)
		log_msg("cannot read %s: %s", path, cause);
	else
		warn_of_copy(merge, path, identity, strlen(identity));
	free(identity);
	free(cause);
	fclose(file);
	return err;
}

/* One recording is open at a time, so memory follows the distinct stacks and not the inputs. */
static int add_recording(struct merge *merge, const char *path)
{
	const struct report_request *request = merge->request;
	struct input input = { request->recording, .symbols.sources = &merge->sources };
	struct recording *recording = &input.recording;
	FILE *saved = saved_open(path);
	int err;

	if (saved)
		return add_saved(merge, path, saved);
	recording->path = path;
	err = input_open(&input, request->shows_functions);
	if (!err && merge->pods)
		recording_name(recording, name_from_list, merge->pods);
	if (!err && request->waiting)
		err = profile_load_waiting(merge->profile, &input, &request->filter);
	else if (!err)
		err = profile_load(merge->profile, &input, &request->filter, request->event);
	if (!err)
		note_recording(merge, recording);
	input_close(&input);
	return err;
}

static int load_pods(struct merge *merge, const char *path)
{
	char *cause = NULL;

	merge->pods = pod_list_load(path, &cause);
	if (!merge->pods)
		log_msg("%s", cause);
	free(cause);
	return merge->pods ? 0 : -EINVAL;
}

/* Drop what the format doesn't show, and say what the rest lacks. */
static int finish_profile(const struct merge *merge)
{
	const struct report_request *request = merge->request;
	struct profile *profile = merge->profile;
	bool any_match;

	if (request->waiting)
		waiting_trim(profile, false);
	any_match = profile->events.count;
	if (request->waiting && request->only_blocked)
		waiting_trim(profile, true);
	explain_gaps(merge);
	if (any_match && !profile->events.count)
		log_msg("none of these threads slept, so there are no stacks; the table shows their other time");
	if (any_match || !profile->samples)
		return 0;
	log_msg("none of the %" PRIu64
		" samples match; report without --event and filters to see what there is",
		profile->samples);
	return -ENOENT;
}

int report_load(struct profile *profile, const struct report_request *request)
{
	struct merge merge = { request, profile, .sources = request->sources };
	char *cache = perf_cache_folder();
	int err = request->pods_file ? load_pods(&merge, request->pods_file) : 0;

	merge.sources.buildid_dir = cache;
	merge.sources.may_download = request->shows_functions;
	profile->leaves_only = request->has_rows;
	profile->is_waiting = request->waiting;
	profile->frames.by_address = request->keeps_addresses;
	for (size_t i = 0; i < request->nr_inputs && !err; i++)
		err = add_recording(&merge, request->inputs[i]);
	/* A saved profile keeps its gaps for the reports on it to explain, and may well be empty. */
	if (!err && request->print != report_saved)
		err = finish_profile(&merge);
	free(cache);
	pod_list_free(merge.pods);
	dict_clear(&merge.seen, NULL);
	return err;
}

int report_run(const struct report_request *request)
{
	struct report report = request->report;
	struct profile profile = { 0 };
	int err;

	report.profile = &profile;
	err = report_load(&profile, request) ?: request->print(&report, stdout);
	profile_free(&profile);
	return err ? EXIT_FAILURE : EXIT_SUCCESS;
}
