// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <unistd.h>

#include "base/alloc.h"
#include "base/text.h"
#include "doctor/checks.h"
#include "sync/bpf/outlet.h"
#include "uapi/kcgmap.h"

bool check_backend(struct diagnosis *diagnosis, const struct settings *settings,
		   const struct kcgmap *map)
{
	bool has_module = !access(KCGMAP_PATH, F_OK);
	bool has_table = map && kcgmap_get_backend(map) == KCGMAP_BACKEND_BPF;
	const char *name = "module", *summary = "the module";
	char *reason = map && !has_module ? table_diagnose(settings, map) : NULL;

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
