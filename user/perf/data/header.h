/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* For file.c: what a recording says of itself. Each function returns as data_open() does. */
#ifndef KCG_DATA_HEADER_H
#define KCG_DATA_HEADER_H

#include "perf/data/file.h"

/* After the records comes a table with a section for each feature, in the order of these bits. */
enum {
	FEATURE_TRACING_DATA = 1,
	FEATURE_BUILD_IDS = 2,
	FEATURE_HOSTNAME = 3,
	FEATURE_EVENT_NAMES = 12,
	FEATURE_PARTS = 24,
	FEATURE_CLOCK = 29,
};

/* What is yet to be read of some data. @next becomes NULL at a read past their end. */
struct bytes {
	const char *next;
	size_t left;
};

bool bytes_copy(struct bytes *bytes, void *to, size_t len);

int header_read(struct data_file *file, int fd);
int header_read_feature(struct data_file *file, int fd, uint64_t feature, struct section where);

/* These take the records that a pipe has in place of a header. */
int header_add_piped_event(struct data_file *file, struct bytes bytes);
int header_add_feature(struct data_file *file, uint64_t feature, struct bytes bytes);

#endif /* KCG_DATA_HEADER_H */
