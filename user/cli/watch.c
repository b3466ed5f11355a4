// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <time.h>

#include "base/alloc.h"
#include "base/dict.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "model/changes.h"
#include "model/open.h"
#include "model/snapshot.h"

static const char usage[] =
	"Usage: kcgmap watch [OPTION...]\n"
	"Print the live workloads, then each change to them, until interrupted. Events:\n"
	"\n"
	"  added    it exists, or has come to match the filters\n"
	"  updated  its names or labels changed\n"
	"  ended    its cgroup was removed\n"
	"  reset    the module came or went: ids are new, and all that lives is added again\n";

struct watch {
	struct listing listing;
	struct kcgmap *map;
	struct changes changes;
	struct dict known; /* by id, the last description; NULL once it is recycled */
	size_t nr_since_sweep; /* changes */
	bool said[NR_MISSING];
	bool started; /* what had ended before that is no news */
};

/* Rows come one at a time, so the widths are fixed: enough for most names. */
static void print_row(const struct listing *listing, const char *const cells[static 8])
{
	static const int widths[] = { 8, 7, 16, 40, 20, 10, 19, 0 };
	size_t count = listing->output == OUTPUT_WIDE ? ARRAY_SIZE(widths) : 6;

	for (size_t i = 0; i < count; i++) {
		char *text = text_column(cells[i]);

		if (i + 1 < count)
			printf("%-*s  ", widths[i], text);
		else
			puts(text);
		free(text);
	}
}

static void print_event(const struct listing *listing, const char *event,
			const struct kcgmap_workload *w)
{
	char stamp[32], id[24], *pod, *container;
	time_t now = time(NULL);

	if (listing->output == OUTPUT_JSON) {
		json_t *object;

		strftime(stamp, sizeof(stamp), "%Y-%m-%dT%H:%M:%SZ", gmtime(&now));
		object = json_pack("{ss ss}", "event", event, "time", stamp);
		print_json(workload_json(object, w->id ?: -1, w, NAMES_ALL));
		return;
	}
	strftime(stamp, sizeof(stamp), "%H:%M:%S", localtime(&now));
	snprintf(id, sizeof(id), "%" PRId64, w->id);
	pod = pod_title(w);
	container = container_title(w);
	print_row(listing, (const char *[]){ stamp, event, w->pod_namespace, pod, container, w->qos,
					     w->id ? id : NULL, w->cgroup });
	free(container);
	free(pod);
}

/* Either may be NULL: a workload can come, or end and be recycled, between two looks. */
static void report_change(struct watch *watch, const struct kcgmap_workload *before,
			  const struct kcgmap_workload *after)
{
	struct listing *listing = &watch->listing;
	bool was_shown = before && listing_selects(listing, before);
	bool was_live = was_shown && !has_ended(before);
	bool is_live = after && !has_ended(after);
	bool added;

	if (!after) {
		if (was_live)
			print_event(listing, "ended", before);
		return;
	}
	if (!is_live && !watch->started)
		return;
	added = (is_live ? !was_live : !was_shown) && listing_selects(listing, after);
	if (added)
		print_event(listing, "added", after);
	else if (was_shown && !names_equal(before, after))
		print_event(listing, "updated", after);
	if (!is_live && (added || was_live))
		print_event(listing, "ended", after);
}

static int look_at(struct watch *watch, int64_t id)
{
	const struct kcgmap_workload **known, *now;
	int err = kcgmap_describe(watch->map, id, &now);

	if (err && err != -ESTALE)
		return err;
	known = dict_get(&watch->known, &id, sizeof(id), sizeof(*known));
	if (*known != now)
		report_change(watch, *known, now);
	kcgmap_release(*known);
	*known = now;
	return 0;
}

static bool is_known(void *known)
{
	return *(const struct kcgmap_workload **)known;
}

/* Nothing says which workloads were recycled. Looking this seldom adds little to each change. */
static int sweep(struct watch *watch)
{
	int err = 0;

	watch->nr_since_sweep += watch->changes.count;
	if (2 * watch->nr_since_sweep < watch->known.count)
		return 0;
	watch->nr_since_sweep = 0;
	for (size_t i = 0; i < watch->known.count && !err; i++) {
		const struct kcgmap_workload *const *known = dict_at(&watch->known, i);

		if (*known)
			err = look_at(watch, (*known)->id);
	}
	dict_retain(&watch->known, is_known);
	return err;
}

/* Each cause is given once. Every new pod lacks its name for a moment, which isn't worth a word. */
static void explain_left_out(struct watch *watch)
{
	for (int what = 0; what < NR_MISSING; what++) {
		if (watch->said[what] || (what == MISSING_NAMES && watch->started))
			continue;
		note_left_out(&watch->listing, what);
		watch->said[what] = watch->listing.left_out.count[what];
	}
}

static int report_changes(struct watch *watch)
{
	struct changes *changes = &watch->changes;
	int err = changes_take(changes, watch->map);

	if (!err && changes->moved) {
		note_fallback(watch->map);
		print_event(&watch->listing, "reset", &(struct kcgmap_workload){});
		dict_clear(&watch->known, names_release);
		watch->started = false;
	}
	for (size_t i = 0; !err && i < changes->count; i++)
		err = look_at(watch, changes->ids[i]);
	explain_left_out(watch);
	watch->started = true;
	return err ?: sweep(watch);
}

/* Return: the negative errno that ends it. */
static int follow(struct watch *watch)
{
	for (;;) {
		int err = report_changes(watch);

		if (fflush(stdout) || ferror(stdout))
			return -EIO;
		/* The handle has yet to find a back end to move to, and will say so. */
		if (!err || err == -ENODEV)
			err = kcgmap_wait(watch->map, -1);
		if (err < 0 && err != -EINTR)
			return err;
	}
}

int cmd_watch(int argc, char **argv)
{
	static const char *const headings[] = { "TIME",	     "EVENT", "NAMESPACE", "POD",
						"CONTAINER", "QOS",   "WORKLOAD",  "CGROUP" };
	struct watch watch = {};
	const struct flag flags[] = {
		FILTER_FLAGS(&watch.listing.filter),
		LISTING_FLAGS(&watch.listing),
		{},
	};
	const struct syntax syntax = { .usage = usage, .flags = flags };
	int err = flags_parse(&syntax, argc, argv);

	if (err != KEEP_GOING)
		return err;
	watch.map = open_map(KCGMAP_FOLLOW);
	if (watch.map) {
		note_fallback(watch.map);
		if (watch.listing.output != OUTPUT_JSON && !watch.listing.no_headers)
			print_row(&watch.listing, headings);
		err = follow(&watch);
		/* main() reports a failed write. */
		if (!ferror(stdout))
			listing_failed("workloads", err);
	}
	kcgmap_close(watch.map);
	dict_clear(&watch.known, names_release);
	changes_free(&watch.changes);
	filter_free(&watch.listing.filter);
	return EXIT_FAILURE;
}
