// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <inttypes.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/text.h"
#include "doctor/checks.h"
#include "sync/bpf/outlet.h"
#include "uapi/kcgmap.h"

bool check_backend(struct diagnosis *diagnosis, const struct settings *settings)
{
	bool has_module = !access(KCGMAP_PATH, F_OK), has_table;
	const char *name = "module", *summary = "the module";
	struct kcgmap_stats stats = {};
	char *reason = NULL;

	has_table = !has_module && table_is_served(settings, &stats, &reason);
	if (has_table) {
		name = "bpf";
		summary = "the BPF table";
	} else if (!has_module) {
		name = "proc";
		summary = "/proc";
		reason = reason ?: xstrdup("no daemon serves one; " FIX_DAEMON);
	}
	add_fact(diagnosis, "backend",
		 json_pack("{ss so}", "name", name, "no_bpf_table",
			   text_json(has_table ? NULL : reason)),
		 "%s", summary);
	if (stats.overflows)
		add_finding(diagnosis, LEVEL_WARNING, "look for a user who makes cgroups in a loop",
			    "%" PRIu64 " times a cgroup was past one of the BPF table's limits",
			    stats.overflows);
	if (has_table && reason) {
		add_error(diagnosis, LEVEL_PROBLEM, reason);
	} else if (reason) {
		char *message = xasprintf("there is no BPF table: %s", reason);

		add_error(diagnosis, LEVEL_NOTE, message);
		free(message);
	}
	free(reason);
	return has_table;
}
