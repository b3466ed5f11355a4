// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <errno.h>
#include <event-parse.h>
#include <inttypes.h>
#include <regex.h>
#include <time.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/str.h"
#include "base/text.h"
#include "perf/data/decode.h"
#include "perf/data/header.h"
#include "shared/util.h"

#define MAX_EVENTS 65536
#define MAX_SECTION_BYTES (256 << 20)
#define MAX_FORMAT_BYTES 65536
#define PIPE_HEADER_BYTES 16
#define MISC_BUILD_ID_SIZE (1 << 15)
/* The last member of a sample that we know the place of is PERF_SAMPLE_WEIGHT_STRUCT. */
#define SAMPLE_TYPE_BITS 25

/* perf writes this when it starts, and fills in the data's size and the features when it ends. */
struct header {
	char magic[8];
	uint64_t size;
	uint64_t attr_size;
	struct section attrs, data, event_types;
	uint64_t features[4];
};

static struct bytes take(struct bytes *bytes, uint64_t len)
{
	struct bytes part = { bytes->next, len };

	if (!bytes->next || len > bytes->left)
		return *bytes = (struct bytes){ 0 };
	*bytes = (struct bytes){ part.next + len, bytes->left - len };
	return part;
}

bool bytes_copy(struct bytes *bytes, void *to, size_t len)
{
	const char *from = take(bytes, len).next;

	return from && memcpy(to, from, len);
}

static uint32_t take_u32(struct bytes *bytes)
{
	uint32_t value;

	return bytes_copy(bytes, &value, sizeof(value)) ? value : 0;
}

static uint64_t take_u64(struct bytes *bytes)
{
	uint64_t value;

	return bytes_copy(bytes, &value, sizeof(value)) ? value : 0;
}

/* A string up to its NUL, or "" if it has none. */
static const char *take_text(struct bytes *bytes)
{
	return take(bytes, bytes->next ? strnlen(bytes->next, bytes->left) + 1 : 0).next ?: "";
}

/* The same after its padded length. */
static const char *take_string(struct bytes *bytes)
{
	struct bytes padded = take(bytes, take_u32(bytes));

	return take_text(&padded);
}

/* The caller frees @bytes->next, also after a failure. */
static int load(const struct data_file *file, int fd, struct section where, struct bytes *bytes)
{
	char *copy;

	*bytes = (struct bytes){ 0 };
	if (where.offset > (uint64_t)file->st.st_size ||
	    where.size > file->st.st_size - where.offset)
		return -ERANGE;
	if (where.size > MAX_SECTION_BYTES)
		return -EBADMSG;
	copy = xmalloc(where.size + 1);
	*bytes = (struct bytes){ copy, where.size };
	return pread(fd, copy, where.size, where.offset) == (ssize_t)where.size ? 0 : -EIO;
}

/* perf writes the names of events last, so an unfinished recording has only their numbers. */
static char *name_by_number(const struct perf_event_attr *attr)
{
	static const char *const names[][9] = {
		[PERF_TYPE_HARDWARE] = { "cycles", "instructions", "cache-references",
					 "cache-misses", "branches", "branch-misses" },
		[PERF_TYPE_SOFTWARE] = { "cpu-clock", "task-clock", "page-faults",
					 "context-switches", "cpu-migrations", "minor-faults",
					 "major-faults" },
	};
	const char *side = attr->exclude_kernel ? ":u" : attr->exclude_user ? ":k" : "";

	if (attr->type < ARRAY_SIZE(names) && attr->config < ARRAY_SIZE(*names) &&
	    names[attr->type][attr->config])
		return xasprintf("%s%s", names[attr->type][attr->config], side);
	return xasprintf("type=%u,config=%" PRIu64 "%s", attr->type, (uint64_t)attr->config, side);
}

/* @attr has the size that its perf knew. */
static int add_event(struct data_file *file, struct bytes attr, struct bytes ids)
{
	struct data_event event = { 0 };
	uint64_t id;

	if (attr.left < PERF_ATTR_SIZE_VER0 || file->nr_events == MAX_EVENTS)
		return -EBADMSG;
	memcpy(&event.attr, attr.next,
	       attr.left < sizeof(event.attr) ? attr.left : sizeof(event.attr));
	if (event.attr.sample_type >> SAMPLE_TYPE_BITS)
		return -EPROTO;
	while (bytes_copy(&ids, &id, sizeof(id)))
		*(size_t *)dict_get(&file->ids, &id, sizeof(id), sizeof(size_t)) = file->nr_events;
	event.name = name_by_number(&event.attr);
	if (!kcg_grow(&file->events, file->nr_events, sizeof(event)))
		out_of_memory();
	file->events[file->nr_events++] = event;
	return 0;
}

int header_add_piped_event(struct data_file *file, struct bytes bytes)
{
	struct bytes start = bytes, attr;

	take_u32(&start); /* its type, which its size follows */
	attr = take(&bytes, take_u32(&start));
	return add_event(file, attr, bytes);
}

static int read_events(struct data_file *file, int fd, const struct header *header)
{
	struct bytes all, ids;
	int err = load(file, fd, header->attrs, &all);

	for (struct bytes rest = all; !err && (rest.left || !file->nr_events);) {
		struct bytes attr = take(&rest, header->attr_size - sizeof(struct section));
		struct section where = { 0 };

		bytes_copy(&rest, &where, sizeof(where));
		err = load(file, fd, where, &ids) ?: add_event(file, attr, ids);
		free((char *)ids.next);
	}
	free((char *)all.next);
	return err;
}

/* For each event: its attributes again, the number of its ids, its name, and the ids. */
static void read_names(struct data_file *file, struct bytes *bytes)
{
	uint32_t count = take_u32(bytes), attr_size = take_u32(bytes), nr_ids;

	for (size_t i = 0; i < count && i < file->nr_events; i++) {
		take(bytes, attr_size);
		nr_ids = take_u32(bytes);
		free(file->events[i].name);
		file->events[i].name = text_escape(take_string(bytes), "");
		take(bytes, nr_ids * sizeof(uint64_t));
	}
}

/* Each is a record's header, a pid, 20 bytes for the id, its size, three more bytes, and a path. */
static void read_build_ids(struct data_file *file, struct bytes *bytes)
{
	struct perf_event_header header;

	while (bytes->left && bytes_copy(bytes, &header, sizeof(header))) {
		struct bytes entry = take(bytes, header.size - sizeof(header));
		uint8_t id[4 + 24] = { 0 }, len = MAPPING_ID_DIGITS / 2;

		bytes_copy(&entry, id, sizeof(id));
		if ((header.misc & MISC_BUILD_ID_SIZE) && id[4 + len] < len)
			len = id[4 + len];
		format_build_id(dict_get_text(&file->build_ids, take_text(&entry),
					      MAPPING_ID_DIGITS + 1),
				id + 4, len);
	}
}

/*
 * libtraceevent's parser doesn't survive damaged text. So it gets only the name, the id and the plain
 * fields, which are all that we read. Return: that text for the caller to free, or NULL.
 */
static char *plain_format(const char *format, size_t len)
{
	static const char field[] =
		"^\tfield:(__data_loc char\\[\\] |([a-z][a-z0-9_]* |__[su][0-9]+ )+)[a-z][a-z0-9_]*"
		"(\\[([0-9]{1,3}|TASK_COMM_LEN)\\])?;\toffset:[0-9]{1,5};\tsize:[0-9]{1,5};\tsigned:[01];$";
	char *copy = xstrndup(format, len < MAX_FORMAT_BYTES ? len : MAX_FORMAT_BYTES),
	     *rest = copy;
	char name[128], id[10], *text = NULL;
	regex_t pattern;

	if (regcomp(&pattern, field, REG_EXTENDED | REG_NOSUB))
		out_of_memory();
	if (sscanf(copy, "name: %127[A-Za-z0-9_]\nID: %9[0-9]", name, id) == 2)
		text = xasprintf("name: %s\nID: %s\nformat:\n", name, id);
	for (const char *line; text && (line = strsep(&rest, "\n"));)
		if (!regexec(&pattern, line, 0, NULL, 0))
			set_string(&text, "%s%s\n", text, line);
	if (text)
		set_string(&text, "%s\n\nprint fmt: \"\"\n", text);
	regfree(&pattern);
	free(copy);
	return text;
}

void data_add_format(struct data_file *file, const char *system, const char *format, size_t len)
{
	char *text = plain_format(format, len);
	struct tep_event *parsed;

	if (!file->formats && !(file->formats = tep_alloc()))
		out_of_memory();
	tep_set_file_bigendian(file->formats, tep_is_bigendian());
	if (text && !tep_parse_format(file->formats, &parsed, text, strlen(text), system)) {
		set_string(&text, "%s:%s", system, parsed->name);
		for (size_t i = 0; i < file->nr_events && file->is_unfinished; i++) {
			struct data_event *event = &file->events[i];

			if (event->attr.type == PERF_TYPE_TRACEPOINT &&
			    event->attr.config == (uint64_t)parsed->id) {
				free(event->name);
				event->name = text_escape(text, "");
			}
		}
	}
	free(text);
}

static void read_system(struct data_file *file, struct bytes *bytes, const char *system)
{
	for (uint32_t count = take_u32(bytes); count-- && bytes->next;) {
		struct bytes format = take(bytes, take_u64(bytes));

		data_add_format(file, system, format.next ?: "", format.left);
	}
}

static void read_formats(struct data_file *file, struct bytes *bytes)
{
	take_text(bytes); /* a magic number and a version */
	take(bytes, 6); /* the byte order, and the sizes of a long and of a page */
	for (int i = 0; i < 2; i++) { /* the layouts of ftrace's own buffers */
		take_text(bytes);
		take(bytes, take_u64(bytes));
	}
	read_system(file, bytes, "ftrace");
	for (uint32_t count = take_u32(bytes); count-- && bytes->next;)
		read_system(file, bytes, take_text(bytes));
}

int header_add_feature(struct data_file *file, uint64_t feature, struct bytes bytes)
{
	if (feature == FEATURE_TRACING_DATA) {
		read_formats(file, &bytes);
	} else if (feature == FEATURE_BUILD_IDS) {
		read_build_ids(file, &bytes);
	} else if (feature == FEATURE_HOSTNAME) {
		set_string(&file->hostname, "%s", take_string(&bytes));
	} else if (feature == FEATURE_EVENT_NAMES) {
		read_names(file, &bytes);
	} else if (feature == FEATURE_CLOCK && take_u32(&bytes) == 1 && /* its version */
		   take_u32(&bytes) == CLOCK_MONOTONIC) {
		file->reference_realtime_ns = take_u64(&bytes);
		file->reference_ns = take_u64(&bytes);
	}
	file->has_parts |= feature == FEATURE_PARTS;
	return bytes.next ? 0 : -EBADMSG;
}

int header_read_feature(struct data_file *file, int fd, uint64_t feature, struct section where)
{
	struct bytes bytes;
	int err = load(file, fd, where, &bytes) ?: header_add_feature(file, feature, bytes);

	free((char *)bytes.next);
	return err;
}

int header_read(struct data_file *file, int fd)
{
	struct header header = { 0 };
	ssize_t len = read(fd, &header, sizeof(header));
	uint64_t size = file->st.st_size, table = header.data.offset + header.data.size;
	struct section where;
	int err;

	if (len <= 0)
		return len ? -errno : -ENODATA;
	if (memcmp(header.magic, "PERFILE2", sizeof(header.magic)))
		return memcmp(header.magic, "2ELIFREP", sizeof(header.magic)) ? -ENOEXEC : -EILSEQ;
	file->is_pipe = header.size == PIPE_HEADER_BYTES && len >= PIPE_HEADER_BYTES;
	file->records.offset = file->is_pipe ? header.size : header.data.offset;
	file->records.size = size - file->records.offset;
	if (file->is_pipe)
		return 0;
	if (len != sizeof(header) || header.data.offset > size ||
	    header.data.size > file->records.size)
		return -ERANGE;
	file->records.size = header.data.size ?: file->records.size;
	file->is_unfinished = !header.data.size || !(header.features[0] >> FEATURE_HOSTNAME & 1);
	err = read_events(file, fd, &header);
	for (size_t bit = 0; bit < 8 * sizeof(header.features) && !file->is_unfinished; bit++) {
		if (err || !(header.features[bit / 64] >> bit % 64 & 1))
			continue;
		err = pread(fd, &where, sizeof(where), table) == sizeof(where) ?
			      header_read_feature(file, fd, bit, where) :
			      -ERANGE;
		table += sizeof(where);
	}
	return err;
}
