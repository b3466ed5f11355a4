// SPDX-License-Identifier: GPL-2.0 OR MIT
/* lookups FLAGS TID CGROUP-ID: look them up in every way between two markers, for strace. */
#include <stdlib.h>
#include <unistd.h>

#include "lib/guest.h"

int main(int argc, char **argv)
{
	const struct kcgmap_workload *w;
	uint64_t cgroup, ns = now_ns();
	int64_t id, batched;
	pid_t tid;

	must(argc == 4);
	map = kcgmap_open(atoi(argv[1]));
	tid = atoi(argv[2]);
	cgroup = strtoull(argv[3], NULL, 10);
	must(map);
	id = kcgmap_lookup(map, tid);
	must(!kcgmap_describe(map, id, &w));
	kcgmap_release(w);

	must(access("begin", F_OK));
	for (int i = 0; i < 3; i++) {
		kcgmap_lookup_batch(map, &tid, &ns, &batched, 1);
		must(batched == id && kcgmap_lookup(map, tid) == id);
		must(kcgmap_lookup_at(map, tid, ns) == id);
		must(kcgmap_lookup_cgroup(map, KCGMAP_HIERARCHY_V2, cgroup) == id);
		must(kcgmap_lookup(map, 1) == 0 && kcgmap_lookup(map, -1) < 0);
		must(!kcgmap_describe(map, id, &w));
		kcgmap_release(w);
	}
	must(access("end", F_OK));
	return 0;
}
