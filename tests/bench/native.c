// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Instruction counts hide cache misses. This runs the library's lookups on the
 * machine itself, over a table image in ordinary memory: no module is involved.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* First, since its parameters have the name of the global that bench.h declares. */
#include "image.h"

#include "bench.h"
#include "classify.h"

#define NR_WORKLOADS 1000
#define FIRST_SLOT 16
#define EVICTION_BYTES (256 << 20)
#define PROC_READS 2000

struct kcgmap *map;
static volatile char *eviction;

static void evict_caches(void)
{
	for (size_t i = 0; i < EVICTION_BYTES; i += 64)
		eviction[i]++;
}

/* Ids come in runs of @run, as a process's threads do, from all that a kernel can give. */
static struct image *fill_image(struct samples *s, unsigned int run, int advice)
{
	struct image *image = image_new(advice);
	pid_t tid = 0;

	memset(image->words, 0, sizeof(image->words));
	for (size_t i = 0; i < s->count; i++) {
		int64_t slot = FIRST_SLOT + i / run % NR_WORKLOADS;

		if (!(i % run))
			tid = random() % KCG_NR_TIDS;
		do
			tid = tid % (KCG_NR_TIDS - 1) + 1;
		while (image->words[tid]);
		image->slots[slot] = 1 << KCGMAP_SLOT_BITS | slot;
		image->words[tid] = 2 << KCGMAP_SLOT_BITS | slot;
		image_put_cgroup(image, KCGMAP_HIERARCHY_V2, slot, image->slots[slot]);
		s->tids[i] = tid;
		s->cgroups[i] = slot;
		s->want[i] = image->slots[slot];
	}
	samples_shuffle(s);
	hash_table_fill(s);
	map = &image->handle;
	return image;
}

static void compare(const char *name, method_fn *method, const struct samples *s)
{
	result(fmt("native_%s", name), s->count, measure(method, s, s->count, 200, NULL));
	result(fmt("native_%s_cold", name), s->count,
	       measure(method, s, s->count, 7, evict_caches));
}

/* Always this process, which favours /proc: its directory entries stay cached. */
static void by_own_cgroup(const struct samples *s, size_t count)
{
	pid_t self = getpid();

	for (size_t i = 0; i < count; i++) {
		struct kcg_identity identity;
		char text[4096];

		s->got[i] = kcg_classify(text, read_proc_cgroup(self, text, sizeof(text)),
					 &identity);
	}
}

static void read_proc(size_t threads)
{
	struct samples s;

	samples_init(&s, PROC_READS);
	by_own_cgroup(&s, 1);
	for (size_t i = 0; i < s.count; i++)
		s.want[i] = s.got[0];
	result("native_proc", threads, measure(by_own_cgroup, &s, s.count, 20, NULL));
	samples_free(&s);
}

int main(void)
{
	eviction = calloc(EVICTION_BYTES, 1);
	must(eviction);
	for (size_t scale = 1; scale <= 10; scale *= 10) {
		struct image *image;
		struct samples s;

		samples_init(&s, scale * BASE_PODS * THREADS_PER_POD);
		image = fill_image(&s, THREADS_PER_PROCESS, MADV_NOHUGEPAGE);
		compare("runs_sample", by_sample, &s);
		compare("runs_samples", by_samples, &s);
		compare("runs_hash", by_hash_table, &s);
		image_free(image);

		image = fill_image(&s, 1, MADV_NOHUGEPAGE);
		compare("sample", by_sample, &s);
		compare("samples", by_samples, &s);
		compare("hash", by_hash_table, &s);
		image_free(image);

		/* The difference from "sample" is what the page tables cost. */
		image = fill_image(&s, 1, MADV_HUGEPAGE);
		compare("huge", by_sample, &s);
		image_free(image);
		read_proc(s.count);
		samples_free(&s);
	}
	return 0;
}
