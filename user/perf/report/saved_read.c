// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/str.h"
#include "base/text.h"
#include "perf/labels.h"
#include "perf/report/broken.h"
#include "perf/report/saved.h"

#define BLANKS " \t\r\n"

/* The records of one type, by their number. */
struct list {
	void *items;
	size_t count;
};

struct saved_event {
	const json_t *record;
	bool is_wanted;
	struct event *event; /* NULL until it has a stack */
};

struct reader {
	struct profile *profile;
	const struct filter *filter;
	json_t *header;
	size_t nr_lines; /* that aren't blank */
	uint64_t period; /* of all its stacks */
	bool complete;
	struct list events; /* of struct saved_event */
	struct list code; /* of struct code, which own their strings */
	struct list frames; /* of pointers into the profile */
	struct list workloads; /* of descriptions */
	struct list subjects; /* of struct stack, with only the two subjects set */
	/* The last stack. It ends where the array does, so that its callers stay in place. */
	const struct frame *stack[MAX_DEPTH];
	size_t depth;
};

/* Return: room for one more item of @size, zeroed. */
static void *list_add(struct list *list, size_t size)
{
	if (!(list->count & (list->count - 1)))
		list->items = xreallocarray(list->items, 2 * list->count ?: 1, size);
	return memset((char *)list->items + size * list->count++, 0, size);
}

/* Return: the item whose number is @index, or NULL. */
static void *list_at(const struct list *list, const json_t *index, size_t size)
{
	if (!json_is_integer(index) || (uint64_t)json_integer_value(index) >= list->count)
		return NULL;
	return (char *)list->items + size * json_integer_value(index);
}

static bool add_count(uint64_t *sum, const json_t *count)
{
	*sum += json_integer_value(count);
	return json_is_integer(count) && json_integer_value(count) >= 0;
}

/* An absent member is 0. */
static bool get_u64(const json_t *record, const char *key, uint64_t *value)
{
	return !json_object_get(record, key) || labels_u64(json_object_get(record, key), value);
}

/* The file may come from anywhere, so its text is escaped again. That changes none of ours. */
static const char *keep_text(struct dict *strings, const json_t *value)
{
	char *text = value_text(value) ? text_escape(value_text(value), "") : NULL;
	const char *kept = text ? dict_intern(strings, text, strlen(text), 0)->key : NULL;

	free(text);
	return kept;
}

/* Each of these returns the name of what is missing or wrong, or NULL. */
static const char *read_code(struct reader *reader, const json_t *record)
{
	struct code *code = list_add(&reader->code, sizeof(*code));

	code->file = xstrdup(member_text(record, "file") ?: "");
	code->build_id = text_escape(member_text(record, "build_id") ?: "", "");
	if (!get_u64(record, "start", &code->start) || !get_u64(record, "end", &code->end) ||
	    !get_u64(record, "offset", &code->offset))
		return "addresses";
	return NULL;
}

static const char *read_frame(struct reader *reader, const json_t *record)
{
	const char *lack = member_text(record, "lack");
	struct frame frame = {
		.name = (char *)member_text(record, "name"),
		.code = list_at(&reader->code, json_object_get(record, "code"),
				sizeof(struct code)),
		.in_kernel = json_is_true(json_object_get(record, "kernel")),
		.is_nameless = lack,
	};

	if (!frame.name || !frame.code)
		return "name or code";
	if (!get_u64(record, "address", &frame.address))
		return "address";
	for (int i = 0; lack && i < NR_LACKS; i++)
		if (same_text(lack, lack_names[i]))
			frame.lack = i;
	*(const struct frame **)list_add(&reader->frames, sizeof(void *)) =
		frame_from_saved(&reader->profile->frames, &frame);
	return NULL;
}

static const char *read_workload(struct reader *reader, const json_t *record)
{
	struct kcgmap_workload names = { 0 };
	const char *wrong = names_from_json(&names, record);

	if (!wrong && !get_u64(record, "seen_unix_ns", &names.seen_unix_ns))
		wrong = "seen_unix_ns";
	if (!wrong)
		*(const struct kcgmap_workload **)list_add(&reader->workloads,
							   sizeof(void *)) = names_keep(&names);
	free((void *)names.labels);
	return wrong;
}

static const struct kcgmap_workload *get_origin(const struct reader *reader, const json_t *object)
{
	static const struct kcgmap_workload *const others[] = { &origin_host, &origin_idle,
								&origin_unknown };
	const json_t *origin = json_object_get(object, "origin");
	const struct kcgmap_workload **w = list_at(&reader->workloads, origin, sizeof(*w));

	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		if (same_text(value_text(origin), origin_kind_names[origin_kind(others[i])]))
			return others[i];
	return w ? *w : NULL;
}

static bool get_subject(struct reader *reader, const json_t *object, struct subject *subject)
{
	subject->origin = get_origin(reader, object);
	subject->node = keep_text(&reader->profile->nodes, json_object_get(object, "node"));
	subject->comm = keep_text(&reader->profile->comms, json_object_get(object, "comm"));
	return subject->origin;
}

static const char *read_subject(struct reader *reader, const json_t *record)
{
	struct stack *stack = list_add(&reader->subjects, sizeof(*stack));
	const json_t *behind = json_object_get(record, "behind");

	if (!get_subject(reader, record, &stack->subject))
		return "origin";
	if (!stack->subject.comm)
		return "comm";
	return !behind || get_subject(reader, behind, &stack->behind) ? NULL : "behind";
}

static bool read_frames(struct reader *reader, const json_t *line)
{
	size_t depth = 0;

	if (!add_count(&depth, json_array_get(line, SAVED_SHARED)) || depth > reader->depth)
		return false;
	for (size_t i = SAVED_FRAMES; i < json_array_size(line); i++) {
		const struct frame **frame = list_at(&reader->frames, json_array_get(line, i),
						     sizeof(*frame));

		if (!frame || depth == MAX_DEPTH)
			return false;
		reader->stack[MAX_DEPTH - ++depth] = *frame;
	}
	reader->depth = depth;
	return depth;
}

static struct event *find_event(struct profile *profile, const json_t *record)
{
	struct event *event =
		profile_event(profile, keep_text(&profile->comms, json_object_get(record, "name")),
			      json_is_true(json_object_get(record, "exact")));

	event->unit = keep_text(&profile->comms, json_object_get(record, "unit"));
	return event;
}

static const char *read_stack(struct reader *reader, const json_t *line)
{
	struct saved_event *saved = list_at(&reader->events, json_array_get(line, SAVED_EVENT),
					    sizeof(*saved));
	const struct stack *whose = list_at(&reader->subjects, json_array_get(line, SAVED_SUBJECT),
					    sizeof(*whose));
	struct profile *profile = reader->profile;
	struct stack stack;

	if (!saved || !whose)
		return "event or subject";
	stack = *whose;
	if (!add_count(&stack.weight.samples, json_array_get(line, SAVED_SAMPLES)) ||
	    !labels_u64(json_array_get(line, SAVED_PERIOD), &stack.weight.period))
		return "weight";
	reader->period += stack.weight.period;
	if (!read_frames(reader, line))
		return "frames";
	if (!saved->is_wanted || !filter_keeps(reader->filter, stack.subject.origin,
					       stack.weight.samples, &profile->left_out))
		return NULL;
	stack.frames = &reader->stack[MAX_DEPTH - reader->depth];
	stack.depth = profile->leaves_only ? 1 : reader->depth;
	saved->event = saved->event ?: find_event(profile, saved->record);
	if (!event_has_room(saved->event, stack.weight.period))
		return "weight";
	profile_add(profile, saved->event, &stack);
	return NULL;
}

static const char *read_lifetime(struct reader *reader, const json_t *record)
{
	struct lifetime life = { .ns = 0 };

	if (!get_subject(reader, record, &life.subject))
		return "origin";
	if (!get_u64(record, "ns", &life.ns) || !get_u64(record, "cgroup", &life.cgroup))
		return "ns or cgroup";
	if (filter_judge(reader->filter, life.subject.origin) == FILTER_KEEP)
		profile_add_lifetime(reader->profile, &life);
	return NULL;
}

static const char *read_unwinding(struct reader *reader, const json_t *record)
{
	const struct kcgmap_workload *origin = get_origin(reader, record);
	struct profile *profile = reader->profile;
	struct cuts *cuts;

	if (!origin)
		return "origin";
	/* The profile keeps only the origins of the stacks that the filter has let through. */
	if (!dict_find(&profile->origins, &origin, sizeof(origin)))
		return NULL;
	cuts = dict_get(&profile->broken, &origin, sizeof(origin), sizeof(*cuts));
	cuts->origin = origin;
	for (int cut = 0; cut < NR_CUTS; cut++) {
		const json_t *count = json_object_get(record, cut_names[cut] ?: SAVED_WHOLE);

		if (count && !add_count(&cuts->stacks[cut], count))
			return "count";
	}
	return NULL;
}

static const char *read_end(struct reader *reader, const json_t *record)
{
	reader->complete = true;
	if ((size_t)json_integer_value(json_object_get(record, "lines")) != reader->nr_lines)
		return "count of lines";
	return NULL;
}

static const char *read_record(struct reader *reader, const json_t *record)
{
	static const struct {
		const char *type;
		const char *(*read)(struct reader *reader, const json_t *record);
	} types[] = { { "frame", read_frame },
		      { "code", read_code },
		      { "workload", read_workload },
		      { "subject", read_subject },
		      { "unwinding", read_unwinding },
		      { "lifetime", read_lifetime },
		      { "end", read_end } };
	const char *type = member_text(record, "type");

	if (json_is_array(record))
		return read_stack(reader, record);
	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if (same_text(type, types[i].type))
			return types[i].read(reader, record);
	/* Later versions may add types that are safe to skip without raising the format. */
	return type ? NULL : "type";
}

static bool read_events(struct reader *reader, const json_t *events, const char *wanted)
{
	bool is_exact = false;
	json_t *record;
	size_t i;

	json_array_foreach(events, i, record) {
		if (!member_text(record, "name"))
			return false;
		is_exact |= same_text(member_text(record, "name"), wanted);
	}
	json_array_foreach(events, i, record) {
		struct saved_event *saved = list_add(&reader->events, sizeof(*saved));

		saved->record = record;
		saved->is_wanted = event_matches(member_text(record, "name"), wanted, is_exact);
	}
	return json_is_array(events);
}

static bool read_counts(struct profile *profile, const json_t *header)
{
	const json_t *left_out = json_object_get(header, "left_out");
	bool valid = add_count(&profile->samples, json_object_get(header, "samples")) &&
		     add_count(&profile->lost, json_object_get(header, "lost")) &&
		     add_count(&profile->kinds[ORIGIN_UNNAMED],
			       json_object_get(header, "unnamed")) &&
		     add_count(&profile->nameless_containers,
			       json_object_get(header, "unnamed_containers"));
	const char *why;
	json_t *count;

	for (int what = 0; what < NR_MISSING; what++) {
		count = json_object_get(left_out, saved_missing_names[what]);
		valid &= !count || add_count(&profile->left_out.count[what], count);
	}
	json_object_foreach(json_object_get(header, "unknown"), why, count)
		valid &= add_count(dict_get_text(&profile->doubts, why, sizeof(uint64_t)), count);
	return valid;
}

static int read_header(struct reader *reader, const char *event, char **error)
{
	const json_t *header = reader->header;
	json_int_t format = json_integer_value(json_object_get(header, SAVED_MARK));
	uint64_t start_ns = 0, duration_ns = 0;
	json_t *node;
	size_t i;

	if (json_object_get(header, "kcgmap_labels"))
		return set_error(error, -EINVAL,
				 "it is a label file; give the recording beside it");
	if (format < 1)
		return set_error(
			error, -EINVAL,
			"it is neither a recording nor a saved profile, whose first line is one JSON object with \"" SAVED_MARK
			"\"");
	if (format > SAVED_FORMAT)
		return set_error(
			error, -EINVAL,
			"it has format %lld, and this version reads up to %d: upgrade kcgmap",
			(long long)format, SAVED_FORMAT);
	if (json_is_true(json_object_get(header, "waiting")) != reader->profile->is_waiting)
		return set_error(error, -EINVAL,
				 "it was saved %s --waiting, and must be read so too",
				 reader->profile->is_waiting ? "without" : "with");
	if (!read_events(reader, json_object_get(header, "events"), event) ||
	    !read_counts(reader->profile, header) || !get_u64(header, "start_ns", &start_ns) ||
	    !get_u64(header, "duration_ns", &duration_ns))
		return set_error(error, -EINVAL, "its first line is damaged");
	json_array_foreach(json_object_get(header, "nodes"), i, node)
		keep_text(&reader->profile->nodes, node);
	profile_add_time(reader->profile, start_ns, duration_ns);
	return 0;
}

static int read_line(struct reader *reader, const char *line, size_t len, size_t number,
		     const char *event, char **error)
{
	json_error_t syntax;
	json_t *record = json_loadb(line, len, 0, &syntax);
	const char *wrong;

	if (!reader->nr_lines) {
		reader->header = record;
		return read_header(reader, event, error);
	}
	if (!record && line[len - 1] != '\n')
		return 0; /* the caller finds that the end is missing */
	if (!record)
		return set_error(error, -EINVAL, "line %zu is damaged: %s", number, syntax.text);
	if (reader->complete) {
		json_decref(record);
		return set_error(
			error, -EINVAL,
			"line %zu follows its end; to merge profiles, give each its own -i",
			number);
	}
	wrong = read_record(reader, record);
	json_decref(record);
	if (wrong)
		return set_error(error, -EINVAL, "line %zu is damaged: it lacks a valid %s", number,
				 wrong);
	return 0;
}

static void reader_free(struct reader *reader)
{
	const struct kcgmap_workload **workloads = reader->workloads.items;
	struct code *code = reader->code.items;

	for (size_t i = 0; i < reader->workloads.count; i++)
		kcgmap_release(workloads[i]);
	for (size_t i = 0; i < reader->code.count; i++) {
		free(code[i].file);
		free(code[i].build_id);
	}
	free(workloads);
	free(code);
	free(reader->events.items);
	free(reader->frames.items);
	free(reader->subjects.items);
	json_decref(reader->header);
}

int saved_load(struct profile *profile, FILE *file, const struct filter *filter, const char *event,
	       char **identity, char **error)
{
	struct reader reader = { .profile = profile, .filter = filter };
	size_t size = 0, number = 0;
	char *line = NULL;
	ssize_t len;
	int err = 0;

	while (!err && (len = getline(&line, &size, file)) > 0) {
		size_t skip = number++ ? 0 : utf8_mark_len(line);

		if (skip + strspn(line + skip, BLANKS) == (size_t)len)
			continue;
		err = read_line(&reader, line + skip, len - skip, number, event, error);
		reader.nr_lines++;
	}
	if (!err && !reader.complete)
		err = set_error(error, -EINVAL, "%s",
				ferror(file) ? strerror(errno) : "it was cut short");
	/* Profiles of other pods in the same recording have the same first line. */
	json_object_set_new(reader.header, "body",
			    json_pack("[I I]", (json_int_t)reader.nr_lines,
				      (json_int_t)reader.period));
	*identity = err ? NULL : json_dumps(reader.header, JSON_COMPACT | JSON_SORT_KEYS);
	profile_sort(profile);
	reader_free(&reader);
	free(line);
	return err;
}

FILE *saved_open(const char *path)
{
	char start[64] = "", *text;
	struct stat st;
	FILE *file = !stat(path, &st) && S_ISREG(st.st_mode) ? fopen(path, "re") : NULL;

	if (!file)
		return NULL;
	if (fread(start, 1, sizeof(start) - 1, file)) {
		text = start + utf8_mark_len(start);
		rewind(file);
		if (text[strspn(text, BLANKS)] == '{')
			return file;
	}
	fclose(file);
	return NULL;
}
