// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/log.h"
#include "base/str.h"
#include "model/open.h"
#include "node/host.h"
#include "shared/bpf_files.h"
#include "shared/clock.h"
#include "sync/bpf/outlet.h"
#include "sync/replace.h"
#include "uapi/kcgmap.h"

#define BPFFS "/sys/fs/bpf"
#define RETRY_MS 60000
/* The same after a shortage, or after a table was lost. */
#define SOON_MS 4000
/* Long enough for every reader that follows to have moved to the module. */
#define ERASE_MS 10000

/* @options points into the rest. */
struct whereabouts {
	struct table_keeper_options options;
	char bpffs[PATH_MAX], names_file[PATH_MAX], reason_file[PATH_MAX];
};

static void locate(struct whereabouts *where, const struct settings *settings)
{
	const char *group = settings->value[SET_GROUP];
	char *on_host = host_path(settings, BPFFS);

	memset(where, 0, sizeof(*where));
	snprintf(where->bpffs, PATH_MAX, "%s", file_exists("%s", on_host) ? on_host : BPFFS);
	snprintf(where->names_file, PATH_MAX, "%s", settings->value[SET_NAMES_FILE]);
	where->options = (struct table_keeper_options){
		.bpffs = where->bpffs,
		.dir = dirname(where->names_file),
		.group = group ? strtoul(group, NULL, 10) : NO_GROUP,
		.node_root = settings->value[SET_NODE_CGROUP],
	};
	snprintf(where->reason_file, PATH_MAX, "%s/" KCG_TABLE_REASON, where->options.dir);
	free(on_host);
}

/* Say it once in the log, and leave it for doctor. NULL withdraws it. */
static void set_reason(struct table_outlet *outlet, const struct whereabouts *where,
		       const char *reason, bool worth_logging)
{
	bool is_new = !same_text(reason, outlet->reason);

	if (is_new && reason && worth_logging)
		log_msg("lookups read /proc, as there is no BPF table: %s", reason);
	if (reason && (is_new || access(where->reason_file, F_OK)))
		replace_file(where->reason_file, where->options.group, reason);
	else if (!reason && is_new)
		unlink(where->reason_file);
	free(outlet->reason);
	outlet->reason = xstrdup(reason);
}

static void stop(struct table_outlet *outlet, bool remove)
{
	if (outlet->keeper)
		table_keeper_stop(outlet->keeper, remove);
	outlet->keeper = NULL;
}

static void start(struct table_outlet *outlet, const struct whereabouts *where)
{
	char *error = NULL;
	int err = table_keeper_start(&where->options, &outlet->keeper, &error);
	bool may_pass = err == -ENOSPC || err == -ENOMEM || err == -EMFILE || err == -ENFILE;

	outlet->retry_due = now_ms() + (err && !may_pass ? RETRY_MS : SOON_MS);
	if (outlet->keeper) {
		unlink(where->reason_file);
		log_msg("keeping the table with BPF until the module is loaded");
	}
	set_reason(outlet, where, error, true);
	free(error);
}

static char *describe_trouble(const char *dir, int err)
{
	return xasprintf(
		"the BPF table waits, as it can't write in %s: %s; until that is mended, new pods are not known",
		dir, strerror(err));
}

static void check(struct table_outlet *outlet, const struct whereabouts *where)
{
	char *error = NULL;
	int err = outlet->keeper ? table_keeper_check(outlet->keeper, &outlet->counts, &error) : 0;

	free(outlet->trouble);
	outlet->trouble = err && !error ? describe_trouble(where->options.dir, -err) : NULL;
	if (error) {
		set_reason(outlet, where, error, true);
		stop(outlet, true);
	}
	free(error);
}

void table_outlet_update(struct table_outlet *outlet, const struct node *node)
{
	const struct settings *settings = &node->settings;
	bool has_module = file_exists(KCGMAP_PATH);
	bool wanted = !has_module && setting_is_true(settings, SET_BPF);
	struct whereabouts where;
	char *error = NULL;

	locate(&where, settings);
	check(outlet, &where);
	if (!wanted && (outlet->retry_due || !outlet->looked_for_leftovers)) {
		stop(outlet, true);
		table_keeper_remove(&where.options, &error);
		outlet->erase_due = now_ms() + ERASE_MS;
	}
	outlet->looked_for_leftovers = true;
	if (!wanted) {
		set_reason(outlet, &where,
			   has_module ? NULL : "the setting bpf is false; set it to true", false);
		outlet->retry_due = 0;
	} else if (!outlet->keeper && now_ms() >= outlet->retry_due) {
		where.options.layout = node->layout;
		start(outlet, &where);
	}
	if (outlet->erase_due && now_ms() >= outlet->erase_due) {
		table_keeper_erase_files(&where.options);
		outlet->erase_due = 0;
	}
	free(error);
}

void table_outlet_close(struct table_outlet *outlet, const struct settings *settings)
{
	struct whereabouts where;
	char *error = NULL;

	if (!outlet->looked_for_leftovers)
		return;
	locate(&where, settings);
	stop(outlet, !setting_is_true(settings, SET_KEEP_BPF));
	/* An attempt that failed may have left a table too. */
	if (!setting_is_true(settings, SET_KEEP_BPF))
		table_keeper_remove(&where.options, &error);
	table_keeper_erase_files(&where.options);
	set_reason(outlet, &where, NULL, false);
	free(outlet->trouble);
	free(error);
}

int table_remove(const struct settings *settings, char **error)
{
	struct whereabouts where;
	int err;

	locate(&where, settings);
	err = table_keeper_remove(&where.options, error);
	table_keeper_erase_files(&where.options);
	return err;
}

char *table_diagnose(const struct settings *settings, const struct kcgmap *map)
{
	int err = kcgmap_get_table_error(map);
	struct whereabouts where;

	locate(&where, settings);
	if (kcgmap_get_backend(map) == KCGMAP_BACKEND_BPF)
		return kcg_table_trouble(map) ?
			       describe_trouble(where.options.dir, kcg_table_trouble(map)) :
			       NULL;
	return err && err != -ENOENT ? xstrdup(explain_table_error(err)) :
				       file_read("%s", where.reason_file);
}
