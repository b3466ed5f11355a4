// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Takes the place of this folder in a build without clang or libbpf. */
#include "base/alloc.h"
#include "base/log.h"
#include "cgroupmap/cgroupmap.h"

int cgroupmap_run(const struct filter *filter __always_unused, const char *target __always_unused,
		  char *const *command __always_unused)
{
	log_msg("this kcgmap was built without BPF; build it with clang 12 and libbpf 0.5, or later ones");
	return EXIT_FAILURE;
}
