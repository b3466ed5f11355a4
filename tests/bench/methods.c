// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The ways of looking up that are measured both in a guest and natively. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "bench.h"

struct bucket {
	pid_t tid;
	int64_t workload;
};

/* What a profiler might keep for itself: open addressing, at most half full. */
static struct {
	struct bucket *buckets;
	unsigned int shift;
	uint32_t mask;
} table;

void by_lookup(const struct samples *s, size_t count)
{
	for (size_t i = 0; i < count; i++)
		s->got[i] = kcgmap_lookup(map, s->tids[i]);
}

void by_lookup_at(const struct samples *s, size_t count)
{
	for (size_t i = 0; i < count; i++)
		s->got[i] = kcgmap_lookup_at(map, s->tids[i], s->times[i]);
}

void by_batch(const struct samples *s, size_t count)
{
	kcgmap_lookup_batch(map, s->tids, NULL, s->got, count);
}

void by_batch_at(const struct samples *s, size_t count)
{
	kcgmap_lookup_batch(map, s->tids, s->times, s->got, count);
}

void by_sample(const struct samples *s, size_t count)
{
	for (size_t i = 0; i < count; i++)
		s->got[i] = kcgmap_lookup_sample(map, s->whole[i].tid, s->hierarchy,
						 s->whole[i].cgroup_id, s->whole[i].monotonic_ns);
}

void by_samples(const struct samples *s, size_t count)
{
	kcgmap_lookup_samples(map, s->hierarchy, s->whole, s->got, count);
}

static inline struct bucket *bucket_for(pid_t tid)
{
	uint32_t i = (uint32_t)tid * 0x9e3779b9U >> table.shift;

	while (table.buckets[i].tid != tid && table.buckets[i].tid)
		i = (i + 1) & table.mask;
	return &table.buckets[i];
}

void hash_table_fill(const struct samples *s)
{
	table.shift = __builtin_clz(2 * s->count);
	table.mask = UINT32_MAX >> table.shift;
	free(table.buckets);
	table.buckets = calloc(table.mask + 1, sizeof(*table.buckets));
	must(table.buckets);
	for (size_t i = 0; i < s->count; i++)
		*bucket_for(s->tids[i]) = (struct bucket){ s->tids[i], s->want[i] };
}

void by_hash_table(const struct samples *s, size_t count)
{
	for (size_t i = 0; i < count; i++)
		s->got[i] = bucket_for(s->tids[i])->workload;
}

size_t read_proc_cgroup(pid_t tid, char *text, size_t size)
{
	char path[32];
	ssize_t len;
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/cgroup", tid);
	fd = open(path, O_RDONLY);
	len = read(fd, text, size);
	must(len > 0);
	close(fd);
	return len;
}
