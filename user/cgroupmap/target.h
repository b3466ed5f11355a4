/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Where tools find the map: at a pin, or in a map of bpftrace's own. */
#ifndef KCG_CGROUPMAP_TARGET_H
#define KCG_CGROUPMAP_TARGET_H

#include <stdint.h>

/* Starts as { .path = PATH, .dir = -1 }. */
struct pin {
	const char *path;
	int dir; /* its directory, on which a running command holds a lock */
	uint32_t map_id; /* 0 until it is made */
};

/* These three return 0, or a negative errno and *@error. */

/* Check that the pin can be made, and remove one that a killed command has left. */
int pin_prepare(struct pin *pin, char **error);
int pin_make(struct pin *pin, int map, char **error);
/* Store in *@map a descriptor of bpftrace's map @name, or -1. Ids up to @after don't count. */
int bpftrace_find_map(const char *name, uint32_t after, int *map, char **error);

void pin_remove(struct pin *pin);
/* Maps that are made from now on have higher ids than this. */
uint32_t newest_map_id(void);

#endif /* KCG_CGROUPMAP_TARGET_H */
