/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef KCG_PERF_REPORT_H
#define KCG_PERF_REPORT_H

#include "perf/report/profile.h"

/* What "kcgmap perf report" is asked for. */
struct report_request {
	const char **inputs;
	size_t nr_inputs;
	struct recording recording; /* how to open each input */
	struct symbol_sources sources;
	struct report report;
	struct filter filter;
	int (*print)(const struct report *report, FILE *out);
	bool has_rows; /* and so shows no callers */
	bool shows_functions;
	bool keeps_addresses; /* for pprof, now or from a saved profile */
	bool waiting;
	bool only_blocked; /* of all the waiting, for the formats that draw stacks */
	const char *event;
	const char *pods_file;
};

/* Fill the empty @profile from the inputs, and say what it lacks or why that fails. */
int report_load(struct profile *profile, const struct report_request *request);

/* Return: the exit status. */
int report_run(const struct report_request *request);

#endif /* KCG_PERF_REPORT_H */
