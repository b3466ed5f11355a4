// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * pprof's gzipped profile.proto. It needs only varints and length-prefixed
 * fields, and the fields of a message may come in any order.
 */
#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/str.h"
#include "base/text.h"
#include "model/owner.h"
#include "perf/report/profile.h"

/* Field numbers. */
enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE = 2,
	PROFILE_MAPPING = 3,
	PROFILE_LOCATION = 4,
	PROFILE_FUNCTION = 5,
	PROFILE_STRING_TABLE = 6,
	PROFILE_TIME_NANOS = 9,
	PROFILE_DURATION_NANOS = 10,
	PROFILE_PERIOD_TYPE = 11,
	PROFILE_PERIOD = 12,
	PROFILE_COMMENT = 13,
	PROFILE_DEFAULT_SAMPLE_TYPE = 14,
};
enum {
	VALUE_TYPE_TYPE = 1,
	VALUE_TYPE_UNIT = 2
};
enum {
	SAMPLE_LOCATION_ID = 1,
	SAMPLE_VALUE = 2,
	SAMPLE_LABEL = 3
};
enum {
	LABEL_KEY = 1,
	LABEL_STR = 2
};
enum {
	MAPPING_ID = 1,
	MAPPING_MEMORY_START = 2,
	MAPPING_MEMORY_LIMIT = 3,
	MAPPING_FILE_OFFSET = 4,
	MAPPING_FILENAME = 5,
	MAPPING_BUILD_ID = 6,
	MAPPING_HAS_FUNCTIONS = 7
};
enum {
	LOCATION_ID = 1,
	LOCATION_MAPPING_ID = 2,
	LOCATION_ADDRESS = 3,
	LOCATION_LINE = 4
};
enum {
	LINE_FUNCTION_ID = 1
};
enum {
	FUNCTION_ID = 1,
	FUNCTION_NAME = 2
};

enum {
	WIRE_VARINT = 0,
	WIRE_BYTES = 2
};

/* OpenTelemetry's semantic conventions. */
static const char *const label_names[NR_FIELDS] = {
	[FIELD_NAMESPACE] = "k8s.namespace.name", [FIELD_POD] = "k8s.pod.name",
	[FIELD_POD_UID] = "k8s.pod.uid",	  [FIELD_CONTAINER] = "k8s.container.name",
	[FIELD_CONTAINER_ID] = "container.id",
};

struct message {
	unsigned char *bytes;
	size_t len;
	size_t capacity;
};

struct encoder {
	struct message profile;
	struct dict strings;
	struct dict functions;
};

static void put_raw(struct message *message, const void *bytes, size_t len)
{
	if (message->len + len >= message->capacity) {
		message->capacity = 2 * (message->len + len) + 32;
		message->bytes = xreallocarray(message->bytes, message->capacity, 1);
	}
	memcpy(message->bytes + message->len, bytes, len);
	message->len += len;
}

static void put_varint(struct message *message, uint64_t value)
{
	do {
		unsigned char byte = (value & 0x7f) | (value > 0x7f ? 0x80 : 0);

		put_raw(message, &byte, 1);
	} while (value >>= 7);
}

static void put_number(struct message *message, unsigned int field, uint64_t value)
{
	put_varint(message, (field << 3) + WIRE_VARINT);
	put_varint(message, value);
}

static void put_bytes(struct message *message, unsigned int field, const void *bytes, size_t len)
{
	put_varint(message, (field << 3) + WIRE_BYTES);
	put_varint(message, len);
	put_raw(message, bytes, len);
}

/* This frees @inner. */
static void put_message(struct message *message, unsigned int field, struct message *inner)
{
	put_bytes(message, field, inner->bytes, inner->len);
	free(inner->bytes);
}

/* Strings go by their place in a table. They must be UTF-8, and pprof prints them as they are. */
static void put_string(struct encoder *encoder, struct message *message, unsigned int field,
		       const char *s)
{
	char *text = text_escape(s, "");

	put_number(message, field, dict_intern(&encoder->strings, text, strlen(text), 0)->index);
	free(text);
}

static void put_value_type(struct encoder *encoder, unsigned int field, const char *type,
			   const char *unit)
{
	struct message message = { 0 };

	put_string(encoder, &message, VALUE_TYPE_TYPE, type);
	put_string(encoder, &message, VALUE_TYPE_UNIT, unit);
	put_message(&encoder->profile, field, &message);
}

static bool is_cpu_time(const struct event *event)
{
	return strstr(event->name, "cpu-clock") || strstr(event->name, "task-clock");
}

/*
 * Profile stores join types with ':' and make metric names of them, so a type has only letters,
 * digits and '_'. They know processor time as "cpu". The types so far are the keys of @taken.
 */
static const char *event_type(const struct event *event, struct dict *taken)
{
	char *type = xstrdup(is_cpu_time(event) ? "cpu" : event->name);
	const char *kept;

	for (char *c = type; *c; c++)
		if (!isalnum((unsigned char)*c))
			*c = '_';
	while (dict_find_text(taken, type) || !strcmp(type, "samples"))
		set_string(&type, "%s_%zu", type, taken->count + 1);
	kept = dict_intern(taken, type, strlen(type), 0)->key;
	free(type);
	return kept;
}

/* The period is that of the first event. perf varies it to hold a frequency, so it is the mean. */
static void put_period(struct encoder *encoder, const struct event *event, const char *type,
		       const char *unit)
{
	put_string(encoder, &encoder->profile, PROFILE_DEFAULT_SAMPLE_TYPE, type);
	put_value_type(encoder, PROFILE_PERIOD_TYPE, type, unit);
	put_number(&encoder->profile, PROFILE_PERIOD, event->total.period / event->total.samples);
}

/* Each event has two values in every sample: how many samples, and their period. */
static void put_sample_types(struct encoder *encoder, const struct dict *events)
{
	struct dict types = { 0 };

	if (!events->count)
		put_value_type(encoder, PROFILE_SAMPLE_TYPE, "samples", "count");
	for (size_t i = 0; i < events->count; i++) {
		const struct event *event = dict_at(events, i);
		const char *type = event_type(event, &types);
		const char *unit = strcmp(event_unit(event), "events") ? event_unit(event) :
									 "count";
		char *text = xasprintf("%s_samples", type);

		put_value_type(encoder, PROFILE_SAMPLE_TYPE, events->count > 1 ? text : "samples",
			       "count");
		put_value_type(encoder, PROFILE_SAMPLE_TYPE, type, unit);
		set_string(&text, "%s is perf's event %s", type, event->name);
		put_string(encoder, &encoder->profile, PROFILE_COMMENT, text);
		free(text);
		if (!i)
			put_period(encoder, event, type, unit);
	}
	dict_clear(&types, NULL);
}

static void put_label(struct encoder *encoder, struct message *sample, const char *key,
		      const char *value)
{
	struct message label = { 0 };

	if (!key || !value || !*value)
		return;
	put_string(encoder, &label, LABEL_KEY, key);
	put_string(encoder, &label, LABEL_STR, value);
	put_message(sample, SAMPLE_LABEL, &label);
}

/* OpenTelemetry has a name for each of Kubernetes' own controllers: k8s.deployment.name and so on. */
static void put_owner(struct encoder *encoder, struct message *sample, struct owner owner)
{
	static const char known[] =
		"CronJob,DaemonSet,Deployment,Job,ReplicaSet,ReplicationController,StatefulSet";
	char *key, *name;

	if (!owner.kind || !list_has(known, owner.kind))
		return;
	key = xasprintf("k8s.%s.name", owner.kind);
	for (char *c = key; *c; c++)
		*c = tolower(*c);
	name = xstrndup(owner.name, owner.len);
	put_label(encoder, sample, key, name);
	free(name);
	free(key);
}

static void put_sample(struct encoder *encoder, const struct stack *stack, size_t event,
		       size_t nr_events)
{
	const struct kcgmap_workload *origin = stack->subject.origin;
	struct message sample = { 0 };

	for (size_t i = 0; i < stack->depth; i++)
		put_number(&sample, SAMPLE_LOCATION_ID, stack->frames[i]->id + 1);
	for (size_t i = 0; i < nr_events; i++) {
		put_number(&sample, SAMPLE_VALUE, i == event ? stack->weight.samples : 0);
		put_number(&sample, SAMPLE_VALUE, i == event ? stack->weight.period : 0);
	}
	for (int i = 0; i < NR_FIELDS; i++)
		put_label(encoder, &sample, label_names[i], kcg_field(origin, i));
	put_owner(encoder, &sample, owner_of(origin));
	if (top_owner_of(origin).kind != owner_of(origin).kind)
		put_owner(encoder, &sample, top_owner_of(origin));
	put_label(encoder, &sample, "k8s.node.name", stack->subject.node);
	put_label(encoder, &sample, "thread.name", stack->subject.comm);
	put_label(encoder, &sample, "kcgmap.kind", origin_kind_names[origin_kind(origin)]);
	put_label(encoder, &sample, "kcgmap.qos", origin->qos);
	put_message(&encoder->profile, PROFILE_SAMPLE, &sample);
}

static void put_code(struct encoder *encoder, const struct code *code)
{
	struct message mapping = { 0 };

	put_number(&mapping, MAPPING_ID, code->id + 1);
	put_number(&mapping, MAPPING_MEMORY_START, code->start);
	put_number(&mapping, MAPPING_MEMORY_LIMIT, code->end);
	put_number(&mapping, MAPPING_FILE_OFFSET, code->offset);
	put_string(encoder, &mapping, MAPPING_FILENAME, code->file);
	put_string(encoder, &mapping, MAPPING_BUILD_ID, code->build_id);
	/* Or pprof would look for the file by its path, to find symbols itself. */
	put_number(&mapping, MAPPING_HAS_FUNCTIONS, true);
	put_message(&encoder->profile, PROFILE_MAPPING, &mapping);
}

static uint64_t function_id(struct encoder *encoder, const char *name)
{
	size_t known = encoder->functions.count;
	size_t index = dict_intern(&encoder->functions, name, strlen(name), 0)->index;
	struct message function = { 0 };

	if (index == known) {
		put_number(&function, FUNCTION_ID, index + 1);
		put_string(encoder, &function, FUNCTION_NAME, name);
		put_message(&encoder->profile, PROFILE_FUNCTION, &function);
	}
	return index + 1;
}

static void put_frame(struct encoder *encoder, const struct frame *frame)
{
	struct message location = { 0 }, line = { 0 };

	put_number(&line, LINE_FUNCTION_ID, function_id(encoder, frame->name));
	put_number(&location, LOCATION_ID, frame->id + 1);
	put_number(&location, LOCATION_MAPPING_ID, frame->code->id + 1);
	put_number(&location, LOCATION_ADDRESS, frame->address);
	put_message(&location, LOCATION_LINE, &line);
	put_message(&encoder->profile, PROFILE_LOCATION, &location);
}

static void encode(struct encoder *encoder, const struct profile *profile)
{
	dict_intern(&encoder->strings, "", 0, 0);
	put_sample_types(encoder, &profile->events);
	for (size_t i = 0; i < profile->events.count; i++) {
		const struct event *event = dict_at(&profile->events, i);

		for (size_t j = 0; j < event->stacks.count; j++)
			put_sample(encoder, dict_at(&event->stacks, j), i, profile->events.count);
	}
	for (size_t i = 0; i < profile->frames.code.count; i++)
		put_code(encoder, dict_at(&profile->frames.code, i));
	for (size_t i = 0; i < profile->frames.all.count; i++)
		put_frame(encoder, dict_at(&profile->frames.all, i));
	put_number(&encoder->profile, PROFILE_TIME_NANOS, profile->start_ns);
	put_number(&encoder->profile, PROFILE_DURATION_NANOS, profile->duration_ns);
	for (size_t i = 0; i < encoder->strings.count; i++)
		put_bytes(&encoder->profile, PROFILE_STRING_TABLE, encoder->strings.entries[i]->key,
			  encoder->strings.entries[i]->len);
}

int report_pprof(const struct report *report, FILE *out)
{
	struct encoder encoder = { 0 };
	gzFile gzip = gzdopen(dup(fileno(out)), "wb");
	bool written;

	encode(&encoder, report->profile);
	written = gzip && gzfwrite(encoder.profile.bytes, encoder.profile.len, 1, gzip);
	written = gzclose(gzip) == Z_OK && written;
	if (!written)
		log_msg("cannot write the profile: %m");
	free(encoder.profile.bytes);
	dict_clear(&encoder.strings, NULL);
	dict_clear(&encoder.functions, NULL);
	return written ? 0 : -EIO;
}
