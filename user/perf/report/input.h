/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* One recording as a report needs it, with symbols. */
#ifndef KCG_REPORT_INPUT_H
#define KCG_REPORT_INPUT_H

#include "perf/recording.h"
#include "perf/symbols/lookup.h"

/* The caller sets up @recording for recording_open(), sets the sources of @symbols, and zeroes the rest. */
struct input {
	struct recording recording;
	struct symbols symbols;
};

/* Symbols that weren't kept are looked for only if @shows_functions. Says why it fails. Close it either way. */
int input_open(struct input *input, bool shows_functions);
void input_close(struct input *input);

/* The folder in which perf keeps files by their build ids, for the caller to free. */
char *perf_cache_folder(void);

#endif /* KCG_REPORT_INPUT_H */
