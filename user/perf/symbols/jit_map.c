// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <search.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/alloc.h"
#include "perf/symbols/contents.h"
#include "perf/symbols/jit_map.h"
#include "perf/symbols/reach.h"
#include "shared/clock.h"
#include "shared/util.h"

#define COMPARED_BYTES 4096
/* The size of every usual buffer is a multiple of this. */
#define BUFFER_BYTES 1024

/* Whether the file still has the latest version's bytes from @offset on. */
static bool still_has(const struct jit_log *log, int fd, size_t offset)
{
	char bytes[COMPARED_BYTES];

	for (size_t size; (size = log->len - log->version - offset); offset += size) {
		if (size > sizeof(bytes))
			size = sizeof(bytes);
		if (pread(fd, bytes, size, offset) != (ssize_t)size ||
		    memcmp(bytes, log->text + log->version + offset, size))
			return false;
	}
	return true;
}

/* A file that has grown is taken to be the same one if our last bytes are where they were. */
static bool was_written_anew(const struct jit_log *log, int fd, size_t size)
{
	size_t known = log->len - log->version;

	return !still_has(log, fd,
			  size > known && known > COMPARED_BYTES ? known - COMPARED_BYTES : 0);
}

static bool ends_within_line(const struct jit_log *log)
{
	return log->len && log->text[log->len - 1] != '\n';
}

void jit_log_expire(struct jit_log *log, uint64_t time_ns)
{
	for (size_t i = log->nr_batches; i-- && log->batches[i].until_ns == UINT64_MAX;)
		if (log->batches[i].to_ns <= time_ns)
			log->batches[i].until_ns = time_ns;
}

static void start_version(struct jit_log *log)
{
	char *line = (char *)memrchr(log->text, '\n', log->len) ?: log->text;

	/* An unfinished line must not run into the next version's first. */
	memset(line, '\n', log->text + log->len - line);
	log->version = log->len;
	log->version_ns = log->batches[log->nr_batches - 1].to_ns;
	jit_log_expire(log, log->version_ns);
}

/* The earliest time at which the code of the lines that are new in this look can have appeared. */
static uint64_t earliest_time(const struct jit_log *log)
{
	/* A whole new version says nothing of when things changed since the one before. */
	if (log->version_ns)
		return log->version_ns;
	/* A runtime that stops within a line has a buffer, in which lines have been waiting. */
	if (ends_within_line(log))
		return log->batches[log->nr_batches - 1].from_ns;
	return log->looked_ns;
}

static void read_batch(struct jit_log *log, int fd, const struct stat *st, size_t *saved)
{
	size_t known = log->len - log->version, size = st->st_size - known;
	struct jit_batch batch = { .from_ns = earliest_time(log), .until_ns = UINT64_MAX };
	int64_t written_ns = file_time_ns(&st->st_mtim) + FILE_TICK_NS;
	ssize_t len;

	if (log->len + size > MAX_TABLE_BYTES || *saved + size > MAX_SAVED_BYTES) {
		jit_log_clear(log, saved);
		log->is_too_big = true;
		return;
	}
	log->text = xreallocarray(log->text, log->len + size, 1);
	len = pread(fd, log->text + log->len, size, known);
	if (len <= 0)
		return;
	*saved += len;
	batch.end = log->len += len;
	batch.to_ns = clock_ns(CLOCK_MONOTONIC);
	if (written_ns > (int64_t)batch.from_ns && written_ns < (int64_t)batch.to_ns)
		batch.to_ns = written_ns;
	/*
	 * The first lines may be about code of any age. Between two versions, code may have come and
	 * gone at any address without being in either.
	 */
	if (log->version_ns)
		batch.since_ns = batch.to_ns;
	else if (log->nr_batches && batch.from_ns != log->batches->from_ns)
		batch.since_ns = batch.from_ns;
	if (!kcg_grow(&log->batches, log->nr_batches, sizeof(batch)))
		out_of_memory();
	log->batches[log->nr_batches++] = batch;
}

bool jit_log_update(struct jit_log *log, int fd, size_t *saved)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	struct stat st;
	bool is_new;

	if (log->is_too_big || fstat(fd, &st))
		return false;
	is_new = (size_t)st.st_size != log->len - log->version ||
		 memcmp(&st.st_mtim, &log->mtime, sizeof(log->mtime));
	if (is_new && was_written_anew(log, fd, st.st_size))
		start_version(log);
	if ((size_t)st.st_size > log->len - log->version)
		read_batch(log, fd, &st, saved);
	log->mtime = st.st_mtim;
	log->looked_ns = now_ns;
	return is_new;
}

void jit_log_clear(struct jit_log *log, size_t *saved)
{
	*saved -= log->len;
	free(log->text);
	free(log->batches);
	*log = (struct jit_log){ 0 };
}

/* Addresses that some line has covered. @line is the one that holds now, or NULL if it has gone. */
struct patch {
	uint64_t start;
	uint64_t end;
	struct jit_line *line;
};

/* The patches of a tree never overlap, so this finds any one that overlaps a key. */
static int compare_patches(const void *left, const void *right)
{
	const struct patch *a = left, *b = right;

	return a->end <= b->start ? -1 : a->start >= b->end;
}

static void add_patch(void **tree, struct patch patch)
{
	if (patch.start < patch.end &&
	    !tsearch(memcpy(xmalloc(sizeof(patch)), &patch, sizeof(patch)), tree, compare_patches))
		out_of_memory();
}

static bool is_same_code(const struct jit_line *a, const struct jit_line *b)
{
	return a->start == b->start && a->end == b->end && !strcmp(a->name, b->name);
}

/* Add @line, whose code appeared during @batch. Any function that it touches has gone as a whole. */
static void add_line(struct jit_map *map, void **tree, struct jit_line line,
		     const struct jit_batch *batch)
{
	const struct patch own = { line.start, line.end, &map->lines[map->count] };
	struct patch **found;

	line.from_ns = batch->since_ns;
	line.to_ns = batch->until_ns;
	line.known_ns = batch->from_ns;
	while ((found = tfind(&own, tree, compare_patches))) {
		struct patch *old = *found;
		bool was_current = old->line && old->line->to_ns >= batch->from_ns;

		if (was_current && is_same_code(old->line, &line)) {
			old->line->to_ns = line.to_ns;
			return;
		}
		/* A line that came and went between two looks is certain at no time. */
		if (was_current)
			old->line->to_ns = old->line->known_ns < batch->from_ns ? batch->from_ns :
										  0;
		line.from_ns = batch->to_ns;
		tdelete(old, tree, compare_patches);
		add_patch(tree, (struct patch){ old->start, own.start, NULL });
		add_patch(tree, (struct patch){ own.end, old->end, NULL });
		free(old);
	}
	map->lines[map->count++] = line;
	add_patch(tree, own);
}

static void add_inherited(struct jit_map *map, void **tree, const struct jit_map *parent,
			  uint64_t fork_ns)
{
	for (size_t i = 0; i < parent->count; i++) {
		const struct jit_line *line = &parent->lines[i];

		if (line->known_ns <= fork_ns && line->from_ns <= fork_ns && fork_ns < line->to_ns)
			add_line(map, tree, *line, &(struct jit_batch){ .until_ns = UINT64_MAX });
	}
}

static void add_listed(struct jit_map *map, void **tree, const struct jit_log *log)
{
	const struct jit_batch *batch = log->batches;

	for (size_t i = 0; i < map->listed.count; i++) {
		const struct function *function = &map->listed.functions[i];

		while (batch + 1 < log->batches + log->nr_batches && function->rank > batch->end)
			batch++;
		add_line(map, tree,
			 (struct jit_line){ function->start, function->start + function->size,
					    .name = symtab_name(&map->listed, function) },
			 batch);
	}
}

void jit_log_parse(const struct jit_log *log, struct symtab *listed)
{
	int fd;

	listed->lack = log->is_too_big ? LACK_TOO_BIG : LACK_NO_JIT_MAP;
	if (!log->len)
		return;
	listed->lack = LACK_UNREADABLE;
	fd = memfd_create("jit-map", MFD_CLOEXEC);
	if (fd < 0)
		return;
	if (write(fd, log->text, log->len) == (ssize_t)log->len)
		parse_jit_map(fd, listed);
	close(fd);
}

/* If the map ends where a buffer did, the lines that are still in that may replace any others. */
static uint64_t complete_until(const struct jit_log *log)
{
	if (ends_within_line(log) && !((log->len - log->version) % BUFFER_BYTES))
		return log->batches[log->nr_batches - 1].to_ns;
	return UINT64_MAX;
}

static int compare_lines(const void *left, const void *right)
{
	const struct jit_line *a = left, *b = right;

	return KCG_COMPARE(a->start, b->start) ?: KCG_COMPARE(a->from_ns, b->from_ns);
}

/* The sorted lines are searched as a tree, with the middle one as its root. Return: its reach. */
static uint64_t set_reach(struct jit_line *lines, size_t count)
{
	struct jit_line *root = &lines[count / 2];
	uint64_t low, high;

	if (!count)
		return 0;
	low = set_reach(lines, count / 2);
	high = set_reach(root + 1, count - count / 2 - 1);
	root->reach = low > high ? low : high;
	if (root->reach < root->end)
		root->reach = root->end;
	return root->reach;
}

void jit_map_build(struct jit_map *map, const struct jit_log *log, const struct jit_map *parent,
		   uint64_t fork_ns, size_t *saved)
{
	size_t room = map->listed.count + (parent ? parent->count : 0), kept = 0;
	uint64_t until_ns = complete_until(log);
	void *tree = NULL;

	map->saved_bytes = room * sizeof(*map->lines) + symtab_bytes(&map->listed);
	/* A map that is cut short might lack the very line that replaces one of the others. */
	if (map->listed.lack == LACK_TOO_BIG || *saved + map->saved_bytes > 2 * MAX_SAVED_BYTES) {
		symtab_clear(&map->listed, LACK_TOO_BIG);
		map->saved_bytes = 0;
		return;
	}
	*saved += map->saved_bytes;
	map->lines = xcalloc(room, sizeof(*map->lines));
	if (parent)
		add_inherited(map, &tree, parent, fork_ns);
	add_listed(map, &tree, log);
	tdestroy(tree, free);
	for (size_t i = 0; i < map->count; i++) {
		map->lines[i].to_ns = MIN(map->lines[i].to_ns, until_ns);
		if (map->lines[i].from_ns < map->lines[i].to_ns)
			map->lines[kept++] = map->lines[i];
	}
	map->count = kept;
	qsort(map->lines, map->count, sizeof(*map->lines), compare_lines);
	set_reach(map->lines, map->count);
}

void jit_map_clear(struct jit_map *map, size_t *saved)
{
	*saved -= map->saved_bytes;
	free(map->lines);
	symtab_clear(&map->listed, LACK_UNLISTED);
	*map = (struct jit_map){ 0 };
}

static const struct jit_line *search(const struct jit_line *lines, size_t count, uint64_t address,
				     uint64_t time_ns, bool *is_listed)
{
	const struct jit_line *root = count ? lines + count / 2 : NULL;

	if (!root || root->reach <= address)
		return NULL;
	if (address < root->start)
		return search(lines, count / 2, address, time_ns, is_listed);
	*is_listed |= address < root->end;
	if (address < root->end && time_ns >= root->from_ns && time_ns < root->to_ns)
		return root;
	return search(root + 1, count - count / 2 - 1, address, time_ns, is_listed) ?:
		       search(lines, count / 2, address, time_ns, is_listed);
}

const struct jit_line *jit_map_find(const struct jit_map *map, uint64_t address, uint64_t time_ns,
				    bool *is_listed)
{
	*is_listed = false;
	return search(map->lines, map->count, address, time_ns, is_listed);
}
