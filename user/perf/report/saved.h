/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A profile in a file, which a later report can merge with others. docs/profile-file.md has the format. */
#ifndef KCG_REPORT_SAVED_H
#define KCG_REPORT_SAVED_H

#include "perf/report/profile.h"

#define SAVED_FORMAT 1
/* The member of the first line that has the format. */
#define SAVED_MARK "kcgmap_profile"
/* What stands beside cut_names[] for stacks that weren't cut. */
#define SAVED_WHOLE "whole"

/* The numbers of a stack's line, which its frames follow. */
enum {
	SAVED_EVENT,
	SAVED_SUBJECT,
	SAVED_SAMPLES,
	SAVED_PERIOD,
	SAVED_SHARED,
	SAVED_FRAMES
};

extern const char *const saved_missing_names[NR_MISSING];

/* As the formats of profile.h. */
int report_saved(const struct report *report, FILE *out);

/* Return: @path, open for reading, if it is a file of JSON. Otherwise NULL, as for a recording. */
FILE *saved_open(const char *path);

/*
 * As profile_load(), for a saved profile. *@identity gets a text, for the caller to
 * free, that only a copy of it has too. Return: 0, or -EINVAL and *@error.
 */
int saved_load(struct profile *profile, FILE *file, const struct filter *filter, const char *event,
	       char **identity, char **error);

#endif /* KCG_REPORT_SAVED_H */
