// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "model/open.h"
#include "model/snapshot.h"
#include "uapi/kcgmap.h"

static const char usage[] = "Usage: kcgmap ps [OPTION...]\n"
			    "List the processes that run in pods.\n";

/* As kmod/format.c writes a value: other bytes above ASCII stay, but for the C1 controls. */
static void print_value(const char *value)
{
	const unsigned char *s = (const void *)value;
	bool in_control = false;

	fputs(value ? "\t" : "\t-", stdout);
	for (; s && *s; s++) {
		bool starts_control = s[0] == 0xc2 && s[1] >= 0x80 && s[1] < 0xa0;

		if (*s <= ' ' || *s == '\\' || *s == 0x7f || starts_control || in_control ||
		    !strcmp(value, "-"))
			printf("\\%03o", *s);
		else
			putchar(*s);
		in_control = starts_control;
	}
}

/* A row of /proc/kcgmap. @w is NULL for a process whose workload isn't known. */
static void print_text_row(pid_t pid, const struct kcgmap_workload *w)
{
	printf("%d", pid);
	if (!w) {
		puts("\t-\t-\t-\t-\t-\t-\t-\t-\t-");
		return;
	}
	print_value(w->pod_uid);
	print_value(w->qos);
	print_value(w->container_id);
	print_value(w->pod_namespace);
	print_value(w->pod);
	print_value(w->container);
	printf("\t%d\t%" PRId64, !!(w->flags & KCGMAP_WORKLOAD_VERIFIED), w->id);
	print_value(w->cgroup);
	putchar('\n');
}

static int list_processes(struct kcgmap *map, struct listing *listing)
{
	struct kcgmap_process *processes;
	ssize_t count = kcgmap_list_processes(map, &processes);
	bool as_text = listing->output == OUTPUT_PROC;
	struct process_rows rows;
	size_t nr_unknown = 0;
	int64_t why = 0;

	if (count < 0)
		return listing_failed("processes", count);
	process_rows_start(&rows, listing, ROWS_WITH_COMMAND);
	if (as_text && !listing->no_headers)
		fputs(KCGMAP_TEXT_HEADER, stdout);
	for (ssize_t i = 0; i < count; i++) {
		const struct kcgmap_workload *w = NULL;
		int64_t answer = processes[i].workload;
		bool is_shown;

		if (answer > 0)
			answer = kcgmap_describe(map, answer, &w) ?: answer;
		if (answer < 0) {
			nr_unknown++;
			why = answer;
		}
		is_shown = w ? listing_selects(listing, w) : !filter_is_active(&listing->filter);
		if (is_shown && as_text)
			print_text_row(processes[i].pid, w);
		else if (is_shown)
			process_rows_add(&rows, processes[i].pid, answer, w);
		kcgmap_release(w);
	}
	free(processes);
	print_listing(rows.table, listing, as_text ? NULL : "processes in pods");
	note_unnamed(map, listing, rows.unnamed);
	if (processes_may_be_hidden())
		note_hidden_processes();
	if (!nr_unknown)
		return EXIT_SUCCESS;
	log_msg("no answer for %zu of the processes: %s", nr_unknown, explain_failure(map, why));
	return nr_unknown == (size_t)count ? EXIT_FAILURE : EXIT_SUCCESS;
}

int cmd_ps(int argc, char **argv)
{
	struct listing listing = {};
	const struct flag flags[] = {
		FILTER_FLAGS(&listing.filter),
		{ 'o', "output", "FORMAT",
		  "table (default), wide, json: an object per line, or proc: as /proc/kcgmap",
		  take_output,
		  &(struct output_choice){ &listing.output, OFFER(TABLE) | OFFER(WIDE) |
								    OFFER(JSON) | OFFER(PROC) } },
		NO_HEADERS_FLAG(&listing),
		{},
	};
	const struct syntax syntax = { .usage = usage, .flags = flags };
	int status = flags_parse(&syntax, argc, argv);

	if (status == KEEP_GOING) {
		struct kcgmap *map = open_noting_fallback();

		status = map ? list_processes(map, &listing) : EXIT_FAILURE;
		kcgmap_close(map);
	}
	filter_free(&listing.filter);
	return status;
}
