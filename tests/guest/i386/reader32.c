// SPDX-License-Identifier: GPL-2.0 OR MIT
/* reader32 PID: prints the process's workload and pod UID, by mapping and by ioctl. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "kcgmap.h"

_Static_assert(sizeof(void *) == 4, "this is the 32-bit reader");

static int show(unsigned int flags, pid_t pid)
{
	struct kcgmap *map = kcgmap_open(KCGMAP_REQUIRE_MODULE | flags);
	const struct kcgmap_workload *workload;

	if (!map || kcgmap_describe(map, kcgmap_lookup(map, pid), &workload) ||
	    kcgmap_get_event_fd(map) < 0)
		return 1;
	printf("%d %" PRId64 " %s\n", kcgmap_get_backend(map), workload->id, workload->pod_uid);
	kcgmap_release(workload);
	kcgmap_close(map);
	return 0;
}

int main(int argc, char **argv)
{
	return argc != 2 || show(0, atoi(argv[1])) || show(KCGMAP_NO_TID_TABLE, atoi(argv[1]));
}
