// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/file.h"
#include "base/str.h"
#include "perf/labels.h"
#include "shared/util.h"

#define UNKNOWN_WORKLOAD (-1)

struct spans {
	struct label_span *span;
	size_t count;
};

json_t *json_u64(uint64_t value)
{
	return json_sprintf("%" PRIu64, value);
}

bool labels_u64(const json_t *json, uint64_t *value)
{
	return kcg_parse_u64(json_string_value(json), value);
}

char *this_boot_id(void)
{
	return file_read("/proc/sys/kernel/random/boot_id");
}

static bool get_u64(const json_t *record, const char *key, uint64_t *value)
{
	return labels_u64(json_object_get(record, key), value);
}

static bool get_workload(const json_t *record, const char *key, int64_t *id)
{
	return get_u64(record, key, (uint64_t *)id) && *id >= 0;
}

/* Each of these returns the name of a member that is missing or wrong, or NULL. */
static const char *read_workload(struct labels *labels, const json_t *record)
{
	struct kcgmap_workload names = { 0 };
	const struct kcgmap_workload **kept;
	struct label_span *life;
	uint64_t created_ns;
	const char *wrong;

	if (!get_workload(record, "id", &names.id) || !names.id)
		return "id";
	wrong = names_from_json(&names, record);
	if (!names.pod || (labels->empty_may_be_unknown && !names.owner_kind &&
			   !(names.flags & KCGMAP_WORKLOAD_LABELS_CUT)))
		names.flags &= ~KCGMAP_WORKLOAD_LABELS_KNOWN;
	if (!get_u64(record, "created_ns", &created_ns))
		created_ns = labels->start_ns;
	life = dict_get(&labels->lives, &names.id, sizeof(names.id), sizeof(*life));
	life->from_ns = created_ns;
	if (!get_u64(record, "ended_ns", &life->to_ns))
		life->to_ns = life->to_ns ?: UINT64_MAX;
	names.seen_unix_ns = labels->start_realtime_ns + (created_ns - labels->start_ns);
	kept = dict_get(&labels->workloads, &names.id, sizeof(names.id), sizeof(*kept));
	/* An update leaves the id as it was. */
	*kept = *kept ?: names_keep(&names);
	names_update(kept, &names, NAMES_ALL, NAMES_ALL);
	free((void *)names.labels);
	return wrong;
}

static const char *read_cgroup(struct labels *labels, const json_t *record, bool is_placed)
{
	int64_t workload = UNKNOWN_WORKLOAD, *known;
	uint64_t id;

	if (!get_u64(record, "id", &id))
		return "id";
	if (is_placed && !get_workload(record, "workload", &workload))
		return "workload";
	known = dict_get(&labels->cgroups, &id, sizeof(id), sizeof(*known));
	if (workload > 0 || *known <= 0)
		*known = workload;
	labels->has_pod_cgroups |= workload > 0;
	return NULL;
}

static const char *add_span(struct spans *spans, struct label_span span, const json_t *record)
{
	if (!get_u64(record, "from_ns", &span.from_ns) ||
	    (spans->count && span.from_ns <= spans->span[spans->count - 1].to_ns))
		return "from_ns";
	if (!get_u64(record, "to_ns", &span.to_ns) || span.to_ns < span.from_ns)
		return "to_ns";
	spans->span = xreallocarray(spans->span, spans->count + 1, sizeof(span));
	spans->span[spans->count++] = span;
	return NULL;
}

static const char *read_thread(struct labels *labels, const json_t *record)
{
	json_int_t number = json_integer_value(json_object_get(record, "tid"));
	struct label_span span = { .workload = UNKNOWN_WORKLOAD };
	int32_t tid = number;

	if (!number || number < INT32_MIN || number > INT32_MAX)
		return "tid";
	if (!json_is_null(json_object_get(record, "workload")) &&
	    !get_workload(record, "workload", &span.workload))
		return "workload";
	return add_span(dict_get(&labels->threads, &tid, sizeof(tid), sizeof(struct spans)), span,
			record);
}

static const char *read_throttled(struct labels *labels, const json_t *record)
{
	struct label_span span = { 0 };

	if (!get_workload(record, "workload", &span.workload))
		return "workload";
	return add_span(dict_get(&labels->throttles, &span.workload, sizeof(span.workload),
				 sizeof(struct spans)),
			span, record);
}

static const char *read_tracepoint(struct labels *labels, const json_t *record)
{
	if (!member_text(record, "system") || !member_text(record, "format"))
		return member_text(record, "system") ? "format" : "system";
	labels->tracepoints = labels->tracepoints ?: json_array();
	json_array_append(labels->tracepoints, (json_t *)record);
	return NULL;
}

static const char *read_end(struct labels *labels, const json_t *record)
{
	labels->complete = true;
	if (json_is_null(json_object_get(record, "reference_ns")))
		return NULL;
	return get_u64(record, "reference_ns", &labels->reference_ns) ? NULL : "reference_ns";
}

static const char *read_record(struct labels *labels, const json_t *record)
{
	const char *type = json_string_value(json_object_get(record, "type"));

	if (!type || labels->complete)
		return "type";
	if (!strcmp(type, "workload"))
		return read_workload(labels, record);
	if (!strcmp(type, "cgroup") || !strcmp(type, "unplaced"))
		return read_cgroup(labels, record, !strcmp(type, "cgroup"));
	if (!strcmp(type, "thread"))
		return read_thread(labels, record);
	if (!strcmp(type, "throttled"))
		return read_throttled(labels, record);
	if (!strcmp(type, "tracepoint"))
		return read_tracepoint(labels, record);
	labels->watches_limits |= !strcmp(type, "limits");
	if (!strcmp(type, "end"))
		return read_end(labels, record);
	/* Later versions may add types that are safe to skip without raising the format. */
	return labels->read_other ? labels->read_other(labels->other, record) : NULL;
}

static int read_header(struct labels *labels, const json_t *record, char **error)
{
	json_int_t format = json_integer_value(json_object_get(record, "kcgmap_labels"));

	if (format < 1)
		return set_error(
			error, -EINVAL,
			"it is not a kcgmap label file, whose first line is one JSON object with \"kcgmap_labels\"");
	if (format > LABELS_FORMAT)
		return set_error(
			error, -EINVAL,
			"it has format %lld, and this version reads up to %d: upgrade kcgmap",
			(long long)format, LABELS_FORMAT);
	if (!get_u64(record, "start_ns", &labels->start_ns) ||
	    !get_u64(record, "start_realtime_ns", &labels->start_realtime_ns))
		return set_error(
			error, -EINVAL,
			"its first line lacks a valid \"start_ns\" or \"start_realtime_ns\"");
	labels->empty_may_be_unknown = same_text(member_text(record, "version"), "0.1.0");
	labels->boot_id = xstrdup(member_text(record, "boot_id"));
	labels->keeps_symbols = json_is_true(json_object_get(record, "keeps_symbols"));
	labels->lists_host_threads = json_is_true(json_object_get(record, "lists_host_threads"));
	labels->has_helpers = json_is_true(json_object_get(record, "has_helpers"));
	labels->tells_scope = json_is_boolean(json_object_get(record, "whole_node"));
	labels->is_of_whole_node = json_is_true(json_object_get(record, "whole_node"));
	labels->node = xstrdup(member_text(record, "node") ?: member_text(record, "hostname"));
	return 0;
}

static int read_line(struct labels *labels, const char *line, size_t len, size_t number,
		     bool is_header, char **error)
{
	json_error_t syntax;
	json_t *record = json_loadb(line, len, JSON_REJECT_DUPLICATES, &syntax);
	const char *wrong = NULL;
	int err = 0;

	/* A last line without its newline is where the writer was interrupted. */
	if (is_header)
		err = read_header(labels, record, error);
	else if (record)
		wrong = read_record(labels, record);
	else if (line[len - 1] == '\n')
		err = set_error(error, -EINVAL, "line %zu is damaged: %s", number, syntax.text);
	if (wrong)
		err = set_error(error, -EINVAL,
				"line %zu is damaged: \"%s\" is missing or not valid there", number,
				wrong);
	json_decref(record);
	return err;
}

/*
 * Version 0.1.0 wrote {} for labels that hadn't come, too. If any pod of the file
 * has labels, the daemon did reach the kubelet, and the other named pods had none.
 */
static void settle_empty_labels(struct labels *labels)
{
	const struct kcgmap_workload none = { .flags = KCGMAP_WORKLOAD_LABELS_KNOWN };
	bool reached = false;

	for (size_t i = 0; i < labels->workloads.count; i++)
		reached |= kcg_labels_known(
			*(const struct kcgmap_workload **)dict_at(&labels->workloads, i));
	for (size_t i = 0; reached && i < labels->workloads.count; i++) {
		const struct kcgmap_workload **workload = dict_at(&labels->workloads, i);

		if ((*workload)->pod)
			names_update(workload, &none, NAMES_LABELS, 0);
	}
}

int labels_read(struct labels *labels, FILE *file, char **error)
{
	size_t size = 0, number = 0, records = 0;
	char *line = NULL;
	ssize_t len;
	int err = 0;

	while (!err && (len = getline(&line, &size, file)) > 0) {
		size_t skip = number++ ? 0 : utf8_mark_len(line);

		if (skip + strspn(line + skip, " \t\r\n") < (size_t)len)
			err = read_line(labels, line + skip, len - skip, number, !records++, error);
	}
	if (!err && (ferror(file) || !records))
		err = set_error(error, -EINVAL, "%s",
				ferror(file) ? strerror(errno) : "it is empty");
	if (labels->empty_may_be_unknown)
		settle_empty_labels(labels);
	free(line);
	return err;
}

static const struct kcgmap_workload *find_workload(const struct labels *labels, int64_t id)
{
	const struct kcgmap_workload **names = dict_find(&labels->workloads, &id, sizeof(id));

	if (!id)
		return &origin_host;
	return names ? *names : NULL;
}

const struct kcgmap_workload *labels_cgroup(const struct labels *labels, uint64_t cgroup)
{
	const int64_t *id = dict_find(&labels->cgroups, &cgroup, sizeof(cgroup));

	if (id && *id == UNKNOWN_WORKLOAD)
		return &origin_unknown;
	return id ? find_workload(labels, *id) : NULL;
}

static int compare_time(const void *key, const void *element)
{
	const struct label_span *span = element;
	const uint64_t *time_ns = key;

	return (*time_ns > span->to_ns) - (*time_ns < span->from_ns);
}

const struct kcgmap_workload *labels_thread(const struct labels *labels, int32_t tid,
					    uint64_t time_ns)
{
	const struct spans *spans = dict_find(&labels->threads, &tid, sizeof(tid));
	const struct label_span *span;

	if (!spans || !spans->count)
		return NULL;
	span = bsearch(&time_ns, spans->span, spans->count, sizeof(*span), compare_time);
	if (!span)
		return NULL;
	return find_workload(labels, span->workload) ?: &origin_unknown;
}

uint64_t labels_throttled_ns(const struct labels *labels, int64_t workload, uint64_t from_ns,
			     uint64_t to_ns)
{
	const struct spans *spans = dict_find(&labels->throttles, &workload, sizeof(workload));
	size_t first = 0, count = spans ? spans->count : 0;
	uint64_t sum = 0;

	for (size_t end = count; first < end;) {
		size_t middle = (first + end) / 2;

		if (spans->span[middle].to_ns < from_ns)
			first = middle + 1;
		else
			end = middle;
	}
	for (size_t i = first; i < count && spans->span[i].from_ns < to_ns; i++)
		sum += MIN(spans->span[i].to_ns, to_ns - 1) + 1 -
		       MAX(spans->span[i].from_ns, from_ns);
	return sum;
}

static void release_spans(void *spans)
{
	free(((struct spans *)spans)->span);
}

void labels_free(struct labels *labels)
{
	dict_clear(&labels->workloads, names_release);
	free(labels->boot_id);
	free(labels->node);
	dict_clear(&labels->cgroups, NULL);
	dict_clear(&labels->lives, NULL);
	dict_clear(&labels->throttles, release_spans);
	json_decref(labels->tracepoints);
	dict_clear(&labels->threads, release_spans);
	*labels = (struct labels){ 0 };
}
