/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The samples of a recording in the order of time, and as perf's own tools count them. */
#ifndef KCG_DATA_REPLAY_H
#define KCG_DATA_REPLAY_H

#include "perf/data/decode.h"
#include "perf/data/file.h"

typedef void sample_visitor(void *data, const struct raw_sample *sample);

/*
 * A sample that has read a group's counters is visited for each one that has moved. One whose user
 * stack was deferred is visited when that has come. Return: as data_walk().
 */
int data_replay(const struct data_file *file, sample_visitor *visit, void *data);

#endif /* KCG_DATA_REPLAY_H */
