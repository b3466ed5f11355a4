/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef KCG_RECORD_FORMATS_H
#define KCG_RECORD_FORMATS_H

#include "perf/data/file.h"
#include "perf/record/journal.h"

/* perf writes its tracepoints' formats last. Give an unfinished @file and @journal the kernel's. */
void keep_formats(struct journal *journal, struct data_file *file);

#endif /* KCG_RECORD_FORMATS_H */
