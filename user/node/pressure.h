/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* How long a cgroup's threads have had to wait, and how much they have read and written. */
#ifndef KCG_PRESSURE_H
#define KCG_PRESSURE_H

#include "node/limits.h"

enum resource {
	RESOURCE_CPU,
	RESOURCE_IO,
	RESOURCE_MEMORY,
	NR_RESOURCES
};

/*
 * For how many microseconds, since @cgroup was made, some of its threads were waiting
 * for @resource. LIMIT_NOT_AVAILABLE without cgroup v2 or pressure accounting.
 */
int64_t pressure_of_cgroup(const struct cgroup_mounts *mounts, const char *cgroup,
			   enum resource resource);

enum direction {
	IO_READ,
	IO_WRITE,
	NR_DIRECTIONS
};

/*
 * The bytes that @cgroup has moved from and to block devices, or LIMIT_NOT_AVAILABLE.
 * @devices is sysfs' folder of those.
 */
void io_of_cgroup(const struct cgroup_mounts *mounts, const char *devices, const char *cgroup,
		  int64_t bytes[NR_DIRECTIONS]);

#endif /* KCG_PRESSURE_H */
