/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Opening the very file that a process mapped. A path means nothing by itself: it is looked up
 * inside some process's root, and what is found there counts only if it proves to be that file.
 */
#ifndef KCG_SYMBOLS_REACH_H
#define KCG_SYMBOLS_REACH_H

#include <sys/stat.h>

#include "base/dict.h"
#include "base/ring.h"
#include "perf/data/decode.h"

/**
 * struct reach - the processes whose roots are worth a try; all zeroes is an empty one
 * @parents: from a pid to its parent's
 * @neighbours: from a device to the pid of a process that maps a file on it
 * @own: tells us of our own mappings as perf is told of others', once that is needed
 */
struct reach {
	struct dict parents;
	struct dict neighbours;
	struct ring own;
};

void reach_add_parent(struct reach *reach, int32_t pid, int32_t parent);
void reach_free(struct reach *reach);

/*
 * Open the file that @mapping had at @time_ns. *@through becomes the process in whose root it was
 * found. Return: a descriptor, -EACCES if it may not be read, or -ENOENT.
 */
int reach_file(struct reach *reach, const struct mapping *mapping, uint64_t time_ns,
	       int32_t *through);

/* Open @path as an O_PATH descriptor. No link leads out of the root of @pid. Return: or -errno. */
int open_in_root(int32_t pid, const char *path);

/*
 * Turn the O_PATH descriptor @path_fd, which this closes, into one for reading, unless it is a
 * FIFO, a device or the like. A negative @path_fd is returned as it is. Return: or -errno.
 */
int open_regular(int path_fd);

bool process_exists(int32_t pid);

/* A file's times may be a timer tick behind the clock. */
#define FILE_TICK_NS INT64_C(10000000)

/* A file's time @stamp by the monotonic clock, or INT64_MIN if it can't be believed. */
int64_t file_time_ns(const struct timespec *stamp);

/* Whether a file's time @stamp lies after the monotonic @time_ns. */
bool is_later(const struct timespec *stamp, int64_t time_ns);

#endif /* KCG_SYMBOLS_REACH_H */
