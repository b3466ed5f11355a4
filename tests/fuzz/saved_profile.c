// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The reader of saved profiles. Whatever it accepts must be safe to show and to save again. */
#include <stdlib.h>

#include "perf/report/saved.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool load(struct profile *profile, const void *data, size_t size)
{
	FILE *file = fmemopen((void *)data, size, "r");
	char *identity, *cause = NULL;
	bool accepted = !saved_load(profile, file, &(struct filter){ 0 }, NULL, &identity, &cause);

	fclose(file);
	free(identity);
	free(cause);
	return accepted;
}

static void show(const struct profile *profile, int (*print)(const struct report *, FILE *))
{
	struct report report = { .profile = profile };
	struct profile again = { 0 };
	size_t size;
	char *text;
	FILE *out = open_memstream(&text, &size);

	columns_parse(&report.columns, "container,top-owner,node,comm", NULL);
	print(&report, out);
	fclose(out);
	if (print == report_saved)
		load(&again, text, size);
	profile_free(&again);
	columns_free(&report.columns);
	free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct profile profile = { .frames.by_address = size & 1 };

	if (size && load(&profile, data, size)) {
		show(&profile, report_json);
		show(&profile, report_folded);
		show(&profile, report_pprof);
		show(&profile, report_saved);
	}
	profile_free(&profile);
	return 0;
}
