/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef KCG_THREADS_H
#define KCG_THREADS_H

#include "perf/data/file.h"
#include "perf/record/journal.h"

/*
 * Look up the threads of the finished recording @file that their samples' cgroups can't place, and
 * add them to @journal. Return: 0, or as data_open().
 */
int check_threads(struct journal *journal, struct kcgmap *map, const struct data_file *file);

#endif /* KCG_THREADS_H */
