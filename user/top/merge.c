// SPDX-License-Identifier: GPL-2.0 OR MIT
/* One table for many nodes, from an update of "kcgmap top -o json" on each. */
#include <errno.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/log.h"
#include "base/str.h"
#include "shared/clock.h"
#include "top/top.h"
#include "top/view.h"

#define UPDATE_MAX (64 << 20)
#define MOST_SECONDS 1e6
#define MOST_CPUS 65536

/* The members of an update, other than its rows and notes. */
struct heading {
	const char *node;
	json_int_t samples, idle, unknown, lost, throttles, left_out, cpus;
	double seconds;
};

static int read_heading(json_t *update, struct heading *heading, char **error)
{
	json_error_t cause;

	if (json_unpack_ex(update, &cause, 0, "{ss sF sI sI sI sI sI sI sI s[] s{}}", "node",
			   &heading->node, "seconds", &heading->seconds, "cpus", &heading->cpus,
			   "samples", &heading->samples, "idle_samples", &heading->idle,
			   "unknown_samples", &heading->unknown, "lost", &heading->lost,
			   "throttles", &heading->throttles, "left_out", &heading->left_out, "rows",
			   "notes"))
		return set_error(error, -EINVAL, "%s", cause.text);
	if (heading->seconds < 0.01 || heading->seconds > MOST_SECONDS || heading->cpus < 0 ||
	    heading->cpus > MOST_CPUS || heading->idle < 0 || heading->unknown < 0 ||
	    heading->lost < 0 || heading->throttles < 0 || heading->left_out < 0 ||
	    heading->samples < heading->idle || heading->samples - heading->idle < heading->unknown)
		return set_error(error, -EINVAL, "its numbers are impossible");
	return 0;
}

static json_t *load_update(const char *path)
{
	char *error = NULL;
	struct heading heading;
	json_error_t cause;
	json_t *update;
	size_t len, mark;
	char *text = file_load(path, UPDATE_MAX, &len);

	if (!text) {
		log_msg("cannot read %s: %m", path);
		return NULL;
	}
	mark = utf8_mark_len(text);
	update = json_loadb(text + mark, len - mark, 0, &cause);
	if (!update || read_heading(update, &heading, &error)) {
		log_msg("%s isn't one update of 'kcgmap top -c 1 -o json', in UTF-8: %s", path,
			error ?: cause.text);
		json_decref(update);
		update = NULL;
	}
	free(error);
	free(text);
	return update;
}

static int add_row(struct interval *interval, const char *node, const json_t *json, char **error)
{
	double percent = json_number_value(json_object_get(json, "cpu_percent"));
	struct row *row;

	if (percent < 0 || percent > 100.0 * MOST_CPUS)
		return set_error(error, -EINVAL, "a row's cpu_percent is impossible");
	/* The nodes' intervals differ a little, so it is their percentages that add up. */
	row = tally_add_json(&interval->tally, json, percent / 100 * interval->elapsed_ns, error);
	if (!row)
		return -EINVAL;
	if (dict_find_text(strains_parts(&interval->strains, row), node))
		return set_error(error, -EINVAL, "its rows have more keys; give the same --by");
	*strains_part(&interval->strains, row, node) = strain_from_json(json);
	return 0;
}

static int add_update(struct interval *interval, json_t *update, char **error)
{
	struct heading heading;
	const char *text;
	json_t *value;
	size_t i;

	if (read_heading(update, &heading, error))
		return -EINVAL;
	if (dict_find_text(&interval->nodes, heading.node))
		return set_error(error, -EINVAL, "the node %s has been given before", heading.node);
	dict_get_text(&interval->nodes, heading.node, 0);
	interval->nr_cpus += heading.cpus;
	interval->samples += heading.samples;
	interval->idle += heading.idle;
	interval->unknown += heading.unknown;
	interval->losses.lost += heading.lost;
	interval->losses.throttles += heading.throttles;
	interval->left_out += heading.left_out;
	json_object_foreach(json_object_get(update, "notes"), text, value)
		interval_note(interval, text, json_integer_value(value));
	json_array_foreach(json_object_get(update, "rows"), i, value)
		if (add_row(interval, heading.node, value, error))
			return -EINVAL;
	return 0;
}

static int merge(struct interval *interval, json_t *updates, const struct top_request *request)
{
	char *error = NULL;
	json_t *update;
	size_t i;

	for (i = 0; i < request->nr_inputs; i++) {
		double seconds;

		update = load_update(request->inputs[i]);
		if (!update)
			return EXIT_FAILURE;
		seconds = json_number_value(json_object_get(update, "seconds"));
		interval->elapsed_ns = MAX(interval->elapsed_ns, (uint64_t)(seconds * NS_PER_SEC));
		json_array_append_new(updates, update);
	}
	json_array_foreach(updates, i, update) {
		if (add_update(interval, update, &error)) {
			log_msg("cannot add %s: %s", request->inputs[i], error);
			free(error);
			return EXIT_FAILURE;
		}
	}
	(request->json ? view_json : view_text)(interval, stdout);
	return EXIT_SUCCESS;
}

int top_merge(const struct top_request *request)
{
	struct interval interval = { .tally.columns = &request->columns };
	json_t *updates = json_array();
	int status = merge(&interval, updates, request);

	json_decref(updates);
	interval_free(&interval);
	return status;
}
