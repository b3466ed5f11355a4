// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench.h"

#define SWAP(array, i, j)                              \
	do {                                           \
		typeof(*(array)) swapped = (array)[i]; \
		(array)[i] = (array)[j];               \
		(array)[j] = swapped;                  \
	} while (0)

void result(const char *name, size_t threads, double value)
{
	printf("%s %zu %.3f\n", name, threads, value);
	fflush(stdout);
}

void samples_init(struct samples *s, size_t count)
{
	s->count = count;
	s->tids = calloc(count, sizeof(*s->tids));
	s->times = calloc(count, sizeof(*s->times));
	s->cgroups = calloc(count, sizeof(*s->cgroups));
	s->whole = calloc(count, sizeof(*s->whole));
	s->hierarchy = KCGMAP_HIERARCHY_V2;
	s->want = calloc(count, sizeof(*s->want));
	s->got = calloc(count, sizeof(*s->got));
	must(s->tids && s->times && s->cgroups && s->whole && s->want && s->got);
}

void samples_shuffle(struct samples *s)
{
	uint64_t now = now_ns();

	for (size_t i = 0; i < s->count; i++) {
		size_t j = random() % (i + 1);

		s->times[i] = now;
		SWAP(s->tids, i, j);
		SWAP(s->cgroups, i, j);
		SWAP(s->want, i, j);
	}
	for (size_t i = 0; i < s->count; i++)
		s->whole[i] = (struct kcgmap_sample){ now, s->cgroups[i], s->tids[i], 0 };
}

void samples_free(struct samples *s)
{
	free(s->tids);
	free(s->times);
	free(s->cgroups);
	free(s->whole);
	free(s->want);
	free(s->got);
}

double measure(method_fn *method, const struct samples *s, size_t count, int rounds,
	       void (*before)(void))
{
	uint64_t best = UINT64_MAX;

	while (rounds--) {
		uint64_t time;

		memset(s->got, 0x55, count * sizeof(*s->got));
		if (before)
			before();
		time = now_ns();
		method(s, count);
		time = now_ns() - time;
		must(!memcmp(s->got, s->want, count * sizeof(*s->got)));
		best = time < best ? time : best;
	}
	return (double)best / count;
}
