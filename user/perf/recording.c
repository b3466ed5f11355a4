// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/str.h"
#include "classify.h"
#include "model/snapshot.h"
#include "perf/whose.h"
#include "shared/clock.h"

/* The longest that perf may take to start. */
#define STARTUP_NS (60 * NS_PER_SEC)

static char *default_labels_path(const char *input)
{
	char *path = xasprintf("%s" LABELS_SUFFIX, input);
	const char *dot = strrchr(input, '.');

	if (!access(path, F_OK) || !dot || strlen(dot + 1) != TIMESTAMP_LEN ||
	    strspn(dot + 1, "0123456789") != TIMESTAMP_LEN)
		return path;
	free(path);
	return xasprintf("%.*s" LABELS_SUFFIX, (int)(dot - input), input);
}

static int load_labels(struct recording *recording, const char *path)
{
	FILE *file = fopen(path, "re");
	char *cause = NULL;

	if (!file && errno == ENOENT && !recording->labels_path)
		return 0;
	recording->has_labels = file && !labels_read(&recording->labels, file, &cause);
	if (!recording->has_labels)
		log_msg("cannot read label file %s: %s", path, cause ?: strerror(errno));
	if (file)
		fclose(file);
	free(cause);
	return recording->has_labels ? 0 : -EINVAL;
}

static bool soon_after(uint64_t time_ns, uint64_t start_ns)
{
	return time_ns - start_ns < STARTUP_NS;
}

/* Cgroup ids start again at each boot, so another recording's labels would name the wrong pods. */
static bool labels_match(const struct recording *recording)
{
	const struct labels *labels = &recording->labels;
	const struct data_file *file = &recording->file;

	if (labels->reference_ns && file->reference_ns)
		return labels->reference_ns == file->reference_ns;
	if (file->reference_ns)
		return soon_after(file->reference_ns, labels->start_ns) &&
		       soon_after(file->reference_realtime_ns + 1000, labels->start_realtime_ns);
	/* If perf was killed or filled the disk, only the samples have a time. */
	return file->is_unfinished &&
	       (!recording->samples || soon_after(recording->first_sample_ns, labels->start_ns));
}

static int check_labels(const struct recording *recording, const char *path)
{
	if (!labels_match(recording)) {
		log_msg("%s belongs to another recording than %s; restore the right one, or do without it (--no-labels, or labels=none for the dlfilter)",
			path, recording->path);
		return -EINVAL;
	}
	if (!recording->labels.complete)
		log_msg("%s ends early, so the last workloads of the recording may lack names",
			path);
	return 0;
}

static void note_time(struct recording *recording, uint64_t time_ns)
{
	if (!is_real_time(time_ns))
		return;
	if (!recording->from_ns || time_ns < recording->from_ns)
		recording->from_ns = time_ns;
	if (time_ns > recording->to_ns)
		recording->to_ns = time_ns;
}

/*
 * perf's command starts and ends with the recording, however rare the samples are. Its process waits
 * under this name until then. Other tasks' records come earlier, while perf is still preparing.
 */
static void survey_task(struct recording *recording, const struct perf_event_header *record)
{
	static const char waiting[] = "perf-exec";
	const struct data_event *event = data_event_of(&recording->file, record);
	const int32_t *ids = (const void *)(record + 1);
	struct raw_sample stamp;

	if (!event || record->size < sizeof(*record) + 2 * sizeof(*ids) + sizeof(waiting))
		return;
	if (record->type == PERF_RECORD_COMM && !memcmp(ids + 2, waiting, sizeof(waiting))) {
		recording->command = *ids;
	} else if (*ids == recording->command) {
		decode_stamp(&event->attr, record, &stamp);
		note_time(recording, stamp.time_ns);
	}
}

static void survey_sample(struct recording *recording, const struct perf_event_header *record)
{
	const struct data_event *event = data_event_of(&recording->file, record);
	const struct meaning *meaning;
	struct raw_sample sample;
	uint64_t owner;

	if (!event || !decode_sample(event, record, &sample)) {
		recording->is_damaged = true;
		return;
	}
	if (!recording->samples++ || sample.time_ns < recording->first_sample_ns)
		recording->first_sample_ns = sample.time_ns;
	note_time(recording, sample.time_ns);
	dict_intern(&recording->cgroups, &sample.cgroup, sizeof(sample.cgroup), sizeof(void *));
	meaning = recording_meaning(recording, &sample);
	owner = field_number(meaning->owner, &sample);
	if (meaning->rule->whose == WHOSE_CGROUP)
		dict_intern(&recording->cgroups, &owner, sizeof(owner), sizeof(void *));
	recording->has_left_root |= sample.cgroup > 1;
	if (meaning->running && sample.fields)
		note_sighting(recording, &sample);
}

static void survey_cgroup(struct recording *recording, uint64_t id, const char *path)
{
	char **known = dict_get(&recording->paths, &id, sizeof(id), sizeof(*known));
	struct kcg_identity identity;

	if (kcg_classify(path, strlen(path), &identity)) {
		recording->has_pod_cgroups = true;
		recording->has_containers |= identity.len > identity.pod_len;
	}
	free(*known);
	*known = xstrdup(path);
}

/* Records of cgroups and of losses start with an id. A fork has two pids, two tids and a time. */
static void survey_record(void *data, const struct perf_event_header *record)
{
	const uint64_t *word = (const void *)(record + 1);
	size_t len = record->size - sizeof(*record);
	struct recording *recording = data;

	if (record->type == PERF_RECORD_SAMPLE)
		survey_sample(recording, record);
	else if (record->type == PERF_RECORD_COMM || record->type == PERF_RECORD_EXIT)
		survey_task(recording, record);
	else if (record->type == PERF_RECORD_LOST && len >= 16)
		recording->lost += word[1];
	else if (record->type == PERF_RECORD_FORK && len >= 24 && recording->file.formats)
		note_birth(recording, *(const int32_t *)&word[1], word[2]);
	else if (record->type == PERF_RECORD_CGROUP && len > 8 && memchr(word + 1, '\0', len - 8))
		survey_cgroup(recording, word[0], (const char *)(word + 1));
}

static int explain(const struct recording *recording, int err)
{
	if (err)
		log_msg("cannot read %s: %s", recording->path, data_explain(err));
	return err;
}

static int open_data(struct recording *recording)
{
	int err = explain(recording, data_open(&recording->file, recording->path));
	uid_t owner = recording->file.st.st_uid;

	/* As perf does, since the file says which others to open. */
	if (err || recording->force || !owner || owner == geteuid())
		return err;
	log_msg("%s belongs to another user; --force reads it all the same", recording->path);
	return -EPERM;
}

static int survey(struct recording *recording)
{
	struct data_file *file = &recording->file;
	const json_t *record;
	int result;
	size_t i;

	json_array_foreach(file->is_unfinished ? recording->labels.tracepoints : NULL, i, record)
		data_add_format(file, member_text(record, "system"), member_text(record, "format"),
				strlen(member_text(record, "format")));
	recording->meanings = meanings_of(file);
	result = data_walk(file, survey_record, recording);
	if (result < 0 || recording->is_damaged)
		return explain(recording, result < 0 ? result : -EBADMSG);
	if (result == DATA_CUT || file->is_unfinished)
		log_msg("%s is unfinished: perf was killed, filled the disk or is still recording; this is as far as it goes",
			recording->path);
	else if (result == DATA_UNFLUSHED)
		log_msg("%s lacks its last few records, which perf compressed but never wrote",
			recording->path);
	return 0;
}

static const struct kcgmap_workload *classify(struct recording *recording, const char *path)
{
	const struct kcgmap_workload **origin;
	struct kcg_identity id;

	/* The kernel writes "//enomem" for a path that it couldn't get. */
	if (path[0] != '/' || path[1] == '/')
		return &origin_unknown;
	if (!kcg_classify(path, strlen(path), &id)) {
		if (id.not_understood)
			return &origin_unknown;
		/* Where pods have cgroups, a container outside them is not Kubernetes'. */
		if (recording->has_pod_cgroups || !kcg_classify_bare(path, strlen(path), 0, &id))
			return &origin_host;
	}
	origin = dict_get(&recording->found, path, id.len, sizeof(*origin));
	if (!*origin) {
		const struct kcgmap_workload *from_path = names_from_path(path, &id);
		struct kcgmap_workload seen = *from_path;

		seen.seen_unix_ns = recording->file.reference_realtime_ns;
		*origin = names_keep(&seen);
		kcgmap_release(from_path);
	}
	return *origin;
}

/* Naming replaces descriptions, so this is done again afterwards. */
static void resolve_cgroups(struct recording *recording)
{
	for (size_t i = 0; i < recording->cgroups.count; i++) {
		const struct kcgmap_workload **origin = dict_at(&recording->cgroups, i);
		char **path;
		uint64_t id;

		memcpy(&id, recording->cgroups.entries[i]->key, sizeof(id));
		path = dict_find(&recording->paths, &id, sizeof(id));
		*origin = labels_cgroup(&recording->labels, id);
		if (!*origin && path)
			*origin = classify(recording, *path);
	}
}

void recording_name(struct recording *recording, namer *visit, void *data)
{
	for (size_t i = 0; i < recording->labels.workloads.count; i++)
		visit(dict_at(&recording->labels.workloads, i), data);
	for (size_t i = 0; i < recording->found.count; i++)
		visit(dict_at(&recording->found, i), data);
	resolve_cgroups(recording);
}

/* Names by cgroup path. Unlike a UID alone, the whole path can't be a look-alike's. */
struct names {
	struct dict workloads;
	struct dict pods;
	bool wanted;
};

static void learn(struct names *names, const struct kcgmap_workload *origin, bool of_this_node)
{
	const char *path = origin->cgroup;

	if (!path || origin_kind(origin) != ORIGIN_POD)
		return;
	/* A static pod has the same path on other nodes; a container's id is unique. */
	if (of_this_node || origin->container_id)
		names_update(dict_get_text(&names->workloads, path, sizeof(origin)), origin,
			     NAMES_ALL, 0);
	if (of_this_node)
		names_update(dict_get(&names->pods, path, origin_pod_cgroup_len(origin),
				      sizeof(origin)),
			     origin, NAMES_OF_POD, 0);
}

static void apply(const struct kcgmap_workload **origin, void *data)
{
	const struct kcgmap_workload **known;
	struct names *names = data;

	if (!(*origin)->cgroup || !origin_lacks_names(*origin))
		return;
	known = dict_find_text(&names->workloads, (*origin)->cgroup);
	if (known)
		names_update(origin, *known, NAMES_ALL, 0);
	learn(names, *origin, true);
	known = dict_find(&names->pods, (*origin)->cgroup, origin_pod_cgroup_len(*origin));
	if (known)
		names_update(origin, *known, NAMES_OF_POD, 0);
	names->wanted |= origin_lacks_names(*origin);
}

static void learn_from_node(struct names *names)
{
	struct kcgmap *map = kcgmap_open(0);
	struct snapshot snapshot = { 0 };

	if (map)
		snapshot_take(&snapshot, map);
	for (size_t i = 0; i < snapshot.count; i++)
		learn(names, snapshot.workloads[i], false);
	snapshot_free(&snapshot);
	kcgmap_close(map);
}

/* A reload gives a container a second workload, and a pod's name holds for all that is in it. */
static void complete_names(struct recording *recording)
{
	struct names names = { 0 };

	for (size_t i = 0; i < recording->labels.workloads.count; i++)
		learn(&names,
		      *(const struct kcgmap_workload **)dict_at(&recording->labels.workloads, i),
		      true);
	recording_name(recording, apply, &names);
	if (names.wanted) {
		learn_from_node(&names);
		/* The second round takes a pod's name from containers that the first one named. */
		recording_name(recording, apply, &names);
		recording_name(recording, apply, &names);
	}
	dict_clear(&names.workloads, names_release);
	dict_clear(&names.pods, names_release);
}

/*
 * A cgroup that is no pod's proves nothing on a node whose runtime leaves perf's hierarchy alone,
 * nor on cgroup v2 while no controller is enabled, when every sample is in the root.
 */
static bool may_hide_pods(const struct recording *recording)
{
	const struct labels *labels = &recording->labels;
	bool has_containers = recording->has_containers || labels->has_pod_cgroups;

	for (size_t i = 0; i < recording->cgroups.count; i++) {
		const struct kcgmap_workload **origin = dict_at(&recording->cgroups, i);

		if (*origin && origin_kind(*origin) <= ORIGIN_UNNAMED && recording->has_left_root)
			return false;
	}
	if (has_containers && recording->has_left_root)
		return false;
	/* The recorder writes workloads before cgroups, so this node had none. */
	if (!labels->workloads.count && (labels->complete || labels->cgroups.count))
		return false;
	/* Release 0.1.0 checked the threads of a whole recording too, but listed only the pods'. */
	return labels->lists_host_threads || !labels->complete ||
	       !(labels->threads.count || (has_containers && labels->reference_ns));
}

int recording_open(struct recording *recording)
{
	char *path = xstrdup(recording->labels_path) ?: default_labels_path(recording->path);
	int err = open_data(recording);

	if (!err && !recording->no_labels)
		err = load_labels(recording, path);
	err = err ?: survey(recording);
	if (!err && recording->has_labels)
		err = check_labels(recording, path);
	free(path);
	if (err)
		return err;
	resolve_cgroups(recording);
	complete_names(recording);
	recording->is_blind = may_hide_pods(recording);
	return 0;
}

static void release_path(void *path)
{
	free(*(char **)path);
}

void recording_close(struct recording *recording)
{
	labels_free(&recording->labels);
	data_close(&recording->file);
	free(recording->meanings);
	dict_clear(&recording->sightings, NULL);
	dict_clear(&recording->writebacks, NULL);
	dict_clear(&recording->requests[0], NULL);
	dict_clear(&recording->requests[1], NULL);
	dict_clear(&recording->paths, release_path);
	dict_clear(&recording->found, names_release);
	dict_clear(&recording->cgroups, NULL);
}
