// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/output.h"
#include "model/owner.h"
#include "shared/names_file.h"
#include "shared/view.h"

bool listing_selects(struct listing *listing, const struct kcgmap_workload *w)
{
	return filter_keeps(&listing->filter, w, 1, &listing->left_out);
}

char *pod_title(const struct kcgmap_workload *w)
{
	return w->pod || !w->pod_uid ? xstrdup(w->pod) : xasprintf("uid:%s", w->pod_uid);
}

char *container_title(const struct kcgmap_workload *w)
{
	if (w->container || !w->container_id)
		return xstrdup(w->container);
	return xasprintf("id:%.*s", SHORT_ID_LEN, w->container_id);
}

void table_cell_owned(struct table *table, char *value)
{
	table_cell(table, value);
	free(value);
}

void print_listing(struct table *table, const struct listing *listing, const char *things)
{
	if (listing->output != OUTPUT_JSON) {
		if (listing->no_headers)
			table_print_rows(table, stdout);
		else if (table_rows(table))
			table_print(table, stdout);
		if (things && !table_rows(table))
			log_msg("no %s %s", things,
				filter_is_active(&listing->filter) ? "match" : "found");
	}
	table_free(table);
}

bool processes_may_be_hidden(void)
{
	uint64_t namespace = kcg_namespace("pid");

	return namespace && namespace != KCG_INITIAL_PID_NS;
}

void note_hidden_processes(void)
{
	log_msg("processes outside this pid namespace can't be seen; in a pod that takes hostPID (for the chart, --set hostPID=true), and on Talos also workloadIsolation: false");
}

void note_left_out(const struct listing *listing, enum missing what)
{
	if (listing->left_out.count[what])
		log_msg("some were left out for lack of %s", missing_text(what));
}

void note_unnamed(const struct kcgmap *map, const struct listing *listing, bool shown)
{
	for (int what = 0; what < NR_MISSING; what++)
		note_left_out(listing, what);
	/* note_fallback() has said why there are no names at all. */
	if (kcgmap_get_backend(map) == KCGMAP_BACKEND_PROCFS && access(KCG_NAMES_PATH, R_OK))
		return;
	if (shown && !listing->left_out.count[MISSING_NAMES] && listing->output != OUTPUT_JSON)
		log_msg("some pods have no names yet; 'kcgmap sync' names them");
}

json_t *workload_json(json_t *object, int64_t id, const struct kcgmap_workload *w,
		      unsigned int fields)
{
	names_to_json(object, w, fields);
	if (fields & NAMES_BIT(OWNER_KIND))
		top_owner_to_json(object, w);
	/* An id is a string, since JSON's numbers lose digits past 2^53. */
	json_object_set_new(object, "workload",
			    id < 0 ? json_null() : json_sprintf("%" PRId64, id));
	json_object_set_new(object, "ended", json_boolean(has_ended(w)));
	return object;
}

void print_json(json_t *object)
{
	json_dumpf(object, stdout, JSON_COMPACT | JSON_ENSURE_ASCII);
	putchar('\n');
	json_decref(object);
}

/* NULL once the process has gone. */
static char *command_of(pid_t pid)
{
	char *path = xasprintf("/proc/%d/comm", pid);
	size_t len;
	char *name = file_load(path, SMALL_FILE_MAX, &len);
	/* Only the newline goes: white space before it is part of the name. */
	char *command = len > 1 ? xstrndup(name, len - 1) : NULL;

	free(name);
	free(path);
	return command;
}

void process_rows_start(struct process_rows *rows, const struct listing *listing,
			unsigned int flags)
{
	static const char *const headings[] = { "NAMESPACE", "POD", "CONTAINER", "QOS" };
	static const char *const wide[] = { "POD_UID", "CONTAINER_ID", "IMAGE", "WORKLOAD" };

	*rows = (struct process_rows){ .listing = listing, .table = table_new(), .flags = flags };
	table_column(rows->table, flags & ROWS_BY_KEY ? "KEY" : ">PID");
	for (size_t i = 0; i < ARRAY_SIZE(headings); i++)
		table_column(rows->table, headings[i]);
	if (flags & ROWS_WITH_COMMAND)
		table_column(rows->table, "COMMAND");
	for (size_t i = 0; listing->output == OUTPUT_WIDE && i < ARRAY_SIZE(wide); i++)
		table_column(rows->table, wide[i]);
}

static void add_cells(const struct process_rows *rows, pid_t pid, const char *command,
		      int64_t answer, const struct kcgmap_workload *w)
{
	struct table *table = rows->table;

	if (rows->flags & ROWS_BY_KEY)
		table_cell(table, rows->key);
	else
		table_cellf(table, "%d", pid);
	table_cell(table, w->pod_namespace);
	table_cell_owned(table, pod_title(w));
	table_cell_owned(table, container_title(w));
	table_cell(table, w->qos);
	if (rows->flags & ROWS_WITH_COMMAND)
		table_cell(table, command);
	if (rows->listing->output != OUTPUT_WIDE)
		return;
	table_cell(table, w->pod_uid);
	table_cell(table, w->container_id);
	table_cell(table, w->image);
	table_cell_owned(table, answer < 0 ? NULL : xasprintf("%" PRId64, answer));
}

void process_rows_add(struct process_rows *rows, pid_t pid, int64_t answer,
		      const struct kcgmap_workload *w)
{
	char *command = rows->flags & ROWS_WITH_COMMAND ? command_of(pid) : NULL;

	rows->unnamed |= w && !w->pod;
	if (rows->listing->output == OUTPUT_JSON) {
		json_t *object = json_pack("{s:o}", "pid", pid ? json_integer(pid) : json_null());

		workload_json(object, answer, w ?: &origin_unknown, NAMES_ALL);
		if (rows->flags & ROWS_WITH_COMMAND)
			json_object_set_new(object, "command", text_json(command));
		if (rows->key)
			json_object_set_new(object, "key", text_json(rows->key));
		print_json(object);
	} else {
		add_cells(rows, pid, command, answer, w ?: &origin_unknown);
	}
	free(command);
}
