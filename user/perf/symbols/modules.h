/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The kernel modules that are loaded during a recording. perf lists only those that it finds at the start. */
#ifndef KCG_SYMBOLS_MODULES_H
#define KCG_SYMBOLS_MODULES_H

#include "base/dict.h"

/**
 * struct modules - what the kernel has announced
 * @socket: where it does that, or -1
 * @looked_ns: when we last emptied it
 * @loaded: from "[NAME]" to a uint64_t: the time from which no other code was in that module's place
 */
struct modules {
	int socket;
	uint64_t looked_ns;
	struct dict loaded;
};

/* Failure is silent, and leaves such modules without names. */
void modules_open(struct modules *modules);
void modules_close(struct modules *modules);

/* Call this a few times a second, and before looking at @modules->loaded. */
void modules_update(struct modules *modules);

#endif /* KCG_SYMBOLS_MODULES_H */
