// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <errno.h>
#include <event-parse.h>
#include <fcntl.h>
#include <sys/param.h>
#include <unistd.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "base/alloc.h"
#include "base/file.h"
#include "perf/data/header.h"

#define BUFFER_BYTES (256 << 10)
/* Between two blocks, zstd asks for the header of the next. Within one, it asks for more. */
#define ZSTD_BLOCK_HEADER_BYTES 3

/* Records of perf's own making. */
enum {
	RECORD_ATTR = 64,
	RECORD_TRACING_DATA = 66, /* its first member is the size of the data that follow it */
	RECORD_BUILD_ID = 67,
	RECORD_AUXTRACE_INFO = 70,
	RECORD_AUXTRACE = 71,
	RECORD_FEATURE = 80,
	RECORD_COMPRESSED = 81,
	RECORD_COMPRESSED_PADDED = 83, /* its first member is the size without the padding */
	RECORD_LIMIT = 128, /* far above any type that perf has */
};

/* The bytes from @start to before @end are yet to be visited. */
struct buffer {
	char *bytes;
	size_t start;
	size_t end;
};

struct walker {
	record_visitor *visit;
	void *data;
	struct section tracing; /* where a pipe had its tracing data */
	/* One file's compressed records make one stream, which they cut at any byte. */
	ZSTD_DStream *stream;
	struct buffer plain;
	size_t wanted; /* the bytes that zstd last asked for */
};

const char *data_explain(int err)
{
	switch (-err) {
	case EACCES:
		return "permission denied; only the user who recorded it may read it, so use sudo or chown";
	case ENOENT:
		return "no such file; make one with 'kcgmap perf record', or name it with -i";
	case ESPIPE:
		return "it is read twice, so it must be a file";
	case ENODATA:
		return "it is empty; perf didn't get as far as recording";
	case ENOEXEC:
		return "it is not a finished recording of 'perf record'";
	case ERANGE:
		return "it is truncated; copy it again";
	case EBADMSG:
		return "it is damaged; copy it again";
	case ENOSTR:
		return "its compressed records lack their start; with -z, only the first file of --switch-output can be read";
	case EILSEQ:
		return "it was recorded in the other byte order; report on a machine like the one that recorded it";
	case EMEDIUMTYPE:
		return "it holds an AUX trace, such as Intel PT or Arm SPE; 'perf inject --itrace --strip' turns that into samples";
	case EPROTO:
		return "its samples have members that this version doesn't know; upgrade kcgmap";
	default:
		return strerror(-err);
	}
}

/* Move what is left of @buffer to its front, to make room for more. */
static void compact(struct buffer *buffer)
{
	buffer->bytes = buffer->bytes ?: xmalloc(BUFFER_BYTES);
	buffer->end -= buffer->start;
	memmove(buffer->bytes, buffer->bytes + buffer->start, buffer->end);
	buffer->start = 0;
}

/* Return: 1 and the next whole *@record, 0 if there is none yet, or a negative errno. */
static int next_record(struct buffer *buffer, const struct perf_event_header **record)
{
	char *next = buffer->bytes + buffer->start;
	size_t skew = buffer->start % sizeof(uint64_t);
	struct perf_event_header header;

	if (buffer->end - buffer->start < sizeof(header))
		return 0;
	memcpy(&header, next, sizeof(header));
	/* After a crash, a file may end in blocks that were never written. */
	if (!header.type && !header.size)
		return -ERANGE;
	if (!header.type || header.type >= RECORD_LIMIT || header.size < sizeof(header))
		return -EBADMSG;
	if (header.type == RECORD_AUXTRACE_INFO || header.type == RECORD_AUXTRACE)
		return -EMEDIUMTYPE;
	if (header.size > buffer->end - buffer->start)
		return 0;
	/* Some of perf's own records have odd sizes, which puts those after them out of line. */
	*record = skew ? memmove(next - skew, next, header.size) : next;
	buffer->start += header.size;
	return 1;
}

static int decompress(struct walker *walker, const struct perf_event_header *record)
{
	ZSTD_inBuffer packed = { record + 1, record->size - sizeof(*record), 0 };
	const uint64_t *size = packed.src;
	ZSTD_outBuffer out;
	int err;

	if (record->type == RECORD_COMPRESSED_PADDED) {
		if (packed.size < sizeof(*size) || *size > packed.size - sizeof(*size))
			return -EBADMSG;
		packed = (ZSTD_inBuffer){ size + 1, *size, 0 };
	}
	if (!walker->stream && !(walker->stream = ZSTD_createDStream()))
		out_of_memory();
	do {
		compact(&walker->plain);
		out = (ZSTD_outBuffer){ walker->plain.bytes, BUFFER_BYTES, walker->plain.end };
		walker->wanted = ZSTD_decompressStream(walker->stream, &out, &packed);
		if (ZSTD_getErrorCode(walker->wanted) == ZSTD_error_prefix_unknown)
			return -ENOSTR;
		if (ZSTD_isError(walker->wanted))
			return -EBADMSG;
		walker->plain.end = out.pos;
		while ((err = next_record(&walker->plain, &record)) > 0)
			walker->visit(walker->data, record);
	} while (!err && (out.pos == out.size || packed.pos < packed.size));
	return err;
}

/* Visit the whole records in @buffer, which was read up to *@offset. */
static int take_records(struct walker *walker, struct buffer *buffer, uint64_t *offset)
{
	const struct perf_event_header *record;
	int err;

	while ((err = next_record(buffer, &record)) > 0) {
		if (record->type == RECORD_COMPRESSED || record->type == RECORD_COMPRESSED_PADDED) {
			err = decompress(walker, record);
		} else if (record->type == RECORD_TRACING_DATA && record->size > sizeof(*record)) {
			walker->tracing = (struct section){ *offset - (buffer->end - buffer->start),
							    *(const uint32_t *)(record + 1) };
			*offset = walker->tracing.offset + walker->tracing.size;
			buffer->start = buffer->end;
		} else {
			walker->visit(walker->data, record);
		}
		if (err < 0)
			break;
	}
	return err;
}

static int walk_file(struct walker *walker, const char *path, struct section range)
{
	uint64_t offset = range.offset, end = offset + range.size;
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC), err = fd < 0 ? -errno : 0;
	struct buffer buffer = { 0 };

	walker->stream = NULL;
	walker->plain = buffer;
	walker->wanted = 0;
	while (!err && offset < end) {
		ssize_t len;

		compact(&buffer);
		len = BUFFER_BYTES - buffer.end;
		len = pread(fd, buffer.bytes + buffer.end,
			    end - offset < (size_t)len ? end - offset : (size_t)len, offset);
		if (len <= 0) {
			err = len ? -errno : -ERANGE;
			break;
		}
		buffer.end += len;
		offset += len;
		err = take_records(walker, &buffer, &offset);
	}
	if (!err && buffer.start < buffer.end)
		err = -ERANGE;
	/* perf keeps back what doesn't fit in a compressed record until it has more to write. */
	if (!err &&
	    (walker->plain.start < walker->plain.end || walker->wanted > ZSTD_BLOCK_HEADER_BYTES))
		err = DATA_UNFLUSHED;
	ZSTD_freeDStream(walker->stream);
	free(walker->plain.bytes);
	free(buffer.bytes);
	if (fd >= 0)
		close(fd);
	return err;
}

/* A finished file was as long as its header says, so a record that reaches past that is damaged. */
static int judge_end(const struct data_file *file, int err)
{
	if (err != -ERANGE)
		return err;
	return file->is_unfinished || file->is_pipe ? DATA_CUT : -EBADMSG;
}

int data_walk(const struct data_file *file, record_visitor *visit, void *data)
{
	struct walker walker = { .visit = visit, .data = data };
	int result = judge_end(file, walk_file(&walker, file->main_path, file->records));
	bool more = file->has_parts;

	for (unsigned int i = 0; more && result >= 0; i++) {
		char *path = xasprintf("%s.%u", file->main_path, i);
		struct stat st;

		more = !stat(path, &st);
		if (more)
			result =
				judge_end(file, walk_file(&walker, path, (struct section){ 0, st.st_size })) ?:
					result;
		else if (!i || file_exists("%s.%u", file->main_path, i + 1))
			result = -ERANGE;
		free(path);
	}
	return result;
}

struct pipe_reader {
	struct data_file *file;
	int err;
};

static void read_pipe_record(void *data, const struct perf_event_header *record)
{
	struct bytes body = { (const char *)(record + 1), record->size - sizeof(*record) };
	struct pipe_reader *reader = data;
	uint64_t feature;

	if (reader->err)
		return;
	if (record->type == RECORD_ATTR)
		reader->err = header_add_piped_event(reader->file, body);
	else if (record->type == RECORD_BUILD_ID)
		reader->err =
			header_add_feature(reader->file, FEATURE_BUILD_IDS,
					   (struct bytes){ (const char *)record, record->size });
	else if (record->type == RECORD_FEATURE && bytes_copy(&body, &feature, sizeof(feature)))
		reader->err = header_add_feature(reader->file, feature, body);
}

static int read_pipe(struct data_file *file, int fd)
{
	struct pipe_reader reader = { .file = file };
	struct walker walker = { .visit = read_pipe_record, .data = &reader };
	int err = walk_file(&walker, file->main_path, file->records);

	err = reader.err ?: err == -ERANGE && file->nr_events ? 0 : MIN(err, 0);
	if (!err && walker.tracing.size)
		err = header_read_feature(file, fd, FEATURE_TRACING_DATA, walker.tracing);
	return err ?: file->nr_events ? 0 : -ENODATA;
}

int data_open(struct data_file *file, const char *path)
{
	struct stat st;
	bool is_folder = !stat(path, &st) && S_ISDIR(st.st_mode);
	int fd, err;

	*file = (struct data_file){ .main_path = xasprintf("%s%s", path,
							   is_folder ? "/data" : "") };
	fd = open(file->main_path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0)
		return -errno;
	err = fstat(fd, &file->st) || !S_ISREG(file->st.st_mode) ? -ESPIPE : header_read(file, fd);
	if (!err && file->is_pipe)
		err = read_pipe(file, fd);
	file->has_parts |= is_folder && file_exists("%s.0", file->main_path);
	close(fd);
	return err;
}

void data_close(struct data_file *file)
{
	for (size_t i = 0; i < file->nr_events; i++)
		free(file->events[i].name);
	if (file->formats)
		tep_free(file->formats);
	dict_clear(&file->ids, NULL);
	dict_clear(&file->build_ids, NULL);
	free(file->events);
	free(file->hostname);
	free(file->main_path);
}

const struct data_event *data_event_by_id(const struct data_file *file, uint64_t id)
{
	const size_t *index = dict_find(&file->ids, &id, sizeof(id));

	return index ? &file->events[*index] : NULL;
}

/* perf sees to it that all events have their id in the same place. Those that it makes up have 0. */
const struct data_event *data_event_of(const struct data_file *file,
				       const struct perf_event_header *record)
{
	const uint64_t before = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
				PERF_SAMPLE_ADDR;
	const uint64_t after = PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
	const uint64_t *word = (const void *)(record + 1);
	size_t count = record->size / sizeof(*word) - 1, place;
	uint64_t type = file->events->attr.sample_type;
	uint64_t around = type & PERF_SAMPLE_IDENTIFIER ? 0 : type;

	if (file->nr_events == 1 || !(type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)))
		return file->events;
	if (record->type == PERF_RECORD_SAMPLE) {
		place = __builtin_popcountll(around & before);
		return place < count && word[place] ? data_event_by_id(file, word[place]) :
						      file->events;
	}
	place = count - 1 - __builtin_popcountll(around & after);
	return (place < count ? data_event_by_id(file, word[place]) : NULL) ?: file->events;
}
