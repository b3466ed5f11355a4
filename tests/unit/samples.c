// SPDX-License-Identifier: GPL-2.0 OR MIT
/* kcgmap_lookup_sample() and its batch, on the cases that the Go package runs too. */
#include <inttypes.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#include "base/alloc.h"
#include "image.h"
#include "shared/clock.h"

#define FIXTURE "tests/fixtures/samples.txt"
/* Long enough for each loop of a batch. */
#define BATCH 300

/* Each is in the slot of its index. A workload's id is the number of its slot. */
static const struct {
	const char *name;
	int64_t answer;
} answers[] = {
	{ "ESRCH", -ESRCH },   { "host", 0 },
	{ "web", 2 },	       { "job", 3 },
	{ "EAGAIN", -EAGAIN }, { "ENOSPC", -ENOSPC },
	{ "ESTALE", -ESTALE }, { "EOPNOTSUPP", -EOPNOTSUPP },
	{ "EINVAL", -EINVAL }, { "ENODATA", -ENODATA },
};

static size_t slot_of(const char *name)
{
	size_t slot = 0;

	while (strcmp(answers[slot].name, name))
		assert_true(++slot < ARRAY_SIZE(answers));
	return slot;
}

static uint64_t time_of(const char *text)
{
	if (!strcmp(text, "latest"))
		return UINT64_MAX;
	return (strcmp(text, "unix") ? atoi(text) : 1800000000) * NS_PER_SEC;
}

static int64_t word_for(struct image *image, size_t slot, uint64_t ns)
{
	image->slots[slot] = answers[slot].answer;
	image->header.nr_live += answers[slot].answer > 0;
	return ns >> KCGMAP_TICK_SHIFT << KCGMAP_SLOT_BITS | slot;
}

static void check_sample(struct image *image, bool batched, int hierarchy, struct kcgmap_sample s,
			 const char *name, const char *line)
{
	int64_t want = answers[slot_of(name)].answer, got[BATCH];
	struct kcgmap_sample samples[BATCH];

	for (size_t i = 0; i < BATCH; i++)
		samples[i] = s;
	if (batched)
		kcgmap_lookup_samples(&image->handle, hierarchy, samples, got, BATCH);
	for (size_t i = 0; i < BATCH; i++) {
		if (!batched)
			got[i] = kcgmap_lookup_sample(&image->handle, s.tid, hierarchy, s.cgroup_id,
						      s.monotonic_ns);
		if (got[i] != want)
			fail_msg("got %" PRId64 " in call %zu for %s", got[i], i, line);
	}
}

static void run_fixture(bool batched)
{
	struct image *image = image_new(MADV_NORMAL);
	FILE *file = fopen(FIXTURE, "re");
	char line[200], name[16], when[16];
	struct kcgmap_sample s = {};
	int hierarchy, count = 0;

	assert_non_null(file);
	while (fgets(line, sizeof(line), file)) {
		if (!strcmp(line, "node\n")) {
			image_free(image);
			image = image_new(MADV_NORMAL);
		} else if (sscanf(line, "thread %d %15s %15s", &s.tid, name, when) == 3) {
			image->words[s.tid] = word_for(image, slot_of(name), time_of(when));
		} else if (sscanf(line, "cgroup %d %" SCNu64 " %15s", &hierarchy, &s.cgroup_id,
				  name) == 3) {
			image_put_cgroup(image, hierarchy, s.cgroup_id,
					 word_for(image, slot_of(name), NS_PER_SEC));
		} else if (sscanf(line, "renamed %15s", when) == 1) {
			image->header.cgroups_since_ns = time_of(when);
		} else if (sscanf(line, "sample %d %d %" SCNu64 " %15s %15s", &s.tid, &hierarchy,
				  &s.cgroup_id, when, name) == 5) {
			s.monotonic_ns = time_of(when);
			check_sample(image, batched, hierarchy, s, name, line);
			count++;
		} else {
			assert_true(line[0] == '#' || line[0] == '\n');
		}
	}
	assert_true(count > 0);
	fclose(file);
	image_free(image);
}

static void each_sample_goes_by_its_thread_or_its_cgroup(void **state __always_unused)
{
	run_fixture(false);
}

static void so_does_each_of_a_batch(void **state __always_unused)
{
	run_fixture(true);
}

/* One handle gets each sample alone, and its twin gets them in batches of many lengths. */
static void a_batch_of_mixed_samples_keeps_their_order(void **state __always_unused)
{
	for (size_t count = 0; count <= BATCH; count += 1 + count / 8) {
		struct image *twins[] = { image_new(MADV_NORMAL), image_new(MADV_NORMAL) };
		struct kcgmap_sample *samples = xcalloc(count ?: 1, sizeof(*samples));
		int64_t got[BATCH + 1] = { [0 ... BATCH] = 99 };

		for (int n = 1; n < 12; n++) {
			size_t of_thread = random() % 6, of_cgroup = random() % 4;

			for (size_t i = 0; i < ARRAY_SIZE(twins); i++) {
				twins[i]->words[n] = word_for(twins[i], of_thread, n * NS_PER_SEC);
				image_put_cgroup(twins[i], 0, n,
						 word_for(twins[i], of_cgroup, NS_PER_SEC));
			}
		}
		for (size_t i = 0; i < count; i++)
			samples[i] = (struct kcgmap_sample){ random() % 20 * NS_PER_SEC,
							     random() % 13, random() % 13, i };
		kcgmap_lookup_samples(&twins[1]->handle, 0, samples, got, count);
		for (size_t i = 0; i < count; i++)
			assert_int_equal(got[i],
					 kcgmap_lookup_sample(&twins[0]->handle, samples[i].tid, 0,
							      samples[i].cgroup_id,
							      samples[i].monotonic_ns));
		assert_int_equal(got[count], 99);
		free(samples);
		image_free(twins[0]);
		image_free(twins[1]);
	}
}

#define STALLED_TID 7
/* Far from the slots that the table's header shares a page with. */
#define REUSED_SLOT 9000

static struct image *stalled;

static void *page_of_reused_slot(void)
{
	return (void *)((uintptr_t)&stalled->slots[REUSED_SLOT] & -(uintptr_t)getpagesize());
}

/* What the BPF table's daemon does, here between a lookup's loads of the word and of its slot. */
static void reuse_slot(int signal __always_unused)
{
	mprotect(page_of_reused_slot(), getpagesize(), PROT_READ | PROT_WRITE);
	stalled->words[STALLED_TID] = word_for(stalled, slot_of("ESTALE"), 9 * NS_PER_SEC);
	stalled->slots[REUSED_SLOT] = 0;
}

static int64_t look_up_in_way(int way)
{
	struct kcgmap_sample sample = { .tid = STALLED_TID, .monotonic_ns = 5 * NS_PER_SEC };
	struct kcgmap *map = &stalled->handle;
	int64_t answer;

	if (way == 0)
		return kcgmap_lookup(map, sample.tid);
	if (way == 1)
		return kcgmap_lookup_at(map, sample.tid, sample.monotonic_ns);
	if (way == 2)
		return kcgmap_lookup_sample(map, sample.tid, 0, 0, sample.monotonic_ns);
	if (way == 3)
		kcgmap_lookup_samples(map, 0, &sample, &answer, 1);
	else
		kcgmap_lookup_batch(map, &sample.tid, way == 4 ? NULL : &sample.monotonic_ns,
				    &answer, 1);
	return answer;
}

static void a_stopped_reader_gets_no_answer_of_a_slots_next_owner(void **state __always_unused)
{
	sighandler_t usual = signal(SIGSEGV, reuse_slot);

	for (int way = 0; way < 6; way++) {
		stalled = image_new(MADV_NORMAL);
		stalled->words[STALLED_TID] = (word_for(stalled, slot_of("web"), NS_PER_SEC) &
					       ~KCGMAP_SLOT_MASK) |
					      REUSED_SLOT;
		stalled->slots[REUSED_SLOT] = answers[slot_of("web")].answer;
		assert_true(look_up_in_way(way) > 0);
		assert_int_equal(mprotect(page_of_reused_slot(), getpagesize(), PROT_NONE), 0);
		assert_int_equal(look_up_in_way(way), -ESTALE);
		image_free(stalled);
	}
	signal(SIGSEGV, usual);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_sample_goes_by_its_thread_or_its_cgroup),
		cmocka_unit_test(so_does_each_of_a_batch),
		cmocka_unit_test(a_batch_of_mixed_samples_keeps_their_order),
		cmocka_unit_test(a_stopped_reader_gets_no_answer_of_a_slots_next_owner),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
