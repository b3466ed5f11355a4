// SPDX-License-Identifier: GPL-2.0 OR MIT
/* A recording, as a report reads it. Whatever opens must have each of its samples in one row. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "perf/report/load.h"
#include "perf/report/waiting.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A sample that has read counters counts for each that has moved, which may be none. */
static void check_total(const struct profile *profile, const struct recording *recording)
{
	uint64_t samples = 0;

	for (size_t i = 0; i < recording->file.nr_events; i++)
		if (recording->file.events[i].attr.sample_type & PERF_SAMPLE_READ)
			return;
	for (size_t i = 0; i < profile->events.count; i++)
		samples += ((const struct event *)dict_at(&profile->events, i))->total.samples;
	if (samples != recording->samples)
		abort();
}

static void report(struct input *input, FILE *out)
{
	struct profile samples = { 0 }, waits = { 0 };
	struct report shown = { .columns = { { "comm" }, 1 } };
	const struct filter all = { 0 };

	shown.profile = &samples;
	if (!profile_load(&samples, input, &all, NULL)) {
		check_total(&samples, &input->recording);
		report_json(&shown, out);
		report_svg(&shown, out);
	}
	shown.profile = &waits;
	input->recording.labels.watches_limits = true;
	if (!profile_load_waiting(&waits, input, &all))
		waiting_table(&shown, out);
	profile_free(&samples);
	profile_free(&waits);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct symbol_sources no_sources;
	struct input input = { .recording.no_labels = true, .symbols.sources = &no_sources };
	FILE *out = fopen("/dev/null", "we"), *messages = stderr;
	int fd = memfd_create("input", 0);
	char path[32];

	if (write(fd, data, size) != (ssize_t)size)
		abort();
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	input.recording.path = path;
	stderr = out;
	if (!input_open(&input, false))
		report(&input, out);
	input_close(&input);
	stderr = messages;
	fclose(out);
	close(fd);
	return 0;
}
