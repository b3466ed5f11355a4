// SPDX-License-Identifier: GPL-2.0 OR MIT
/* A filter for "perf script" that keeps chosen pods' samples. */
#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/log.h"
#include "model/filter.h"
#include "perf/dlfilter/abi.h"
#include "perf/whose.h"

/* perf looks these up by name. */
#pragma GCC visibility push(default)
struct dl_services perf_dlfilter_fns;
int start(void **data, void *ctx);
int stop(void *data, void *ctx);
int filter_event_early(void *data, const struct dl_sample *sample, void *ctx);
const char *filter_description(const char **long_description);
#pragma GCC visibility pop

enum {
	KEEP,
	DROP
};

struct state {
	struct filter filter;
	struct recording recording;
	char *input;
	struct left_out left_out;
};

static const char *after(const char *s, const char *prefix)
{
	return strncmp(s, prefix, strlen(prefix)) ? NULL : s + strlen(prefix);
}

/* perf doesn't tell a filter which file it reads, but its command line does. */
static void read_command_line(struct state *state)
{
	FILE *file = fopen("/proc/self/cmdline", "re");
	bool is_input = false;
	char *word = NULL;
	size_t size = 0;

	while (file && getdelim(&word, &size, '\0', file) > 0) {
		const char *input = is_input ? word : after(word, "--input=") ?: after(word, "-i");

		is_input = !is_input && (!strcmp(word, "-i") || !strcmp(word, "--input"));
		if (input && !is_input) {
			free(state->input);
			state->input = xstrdup(input);
		}
	}
	free(word);
	if (file)
		fclose(file);
}

/* The command line can mislead: perf also takes -fi FILE, --inp FILE and a pipe. */
static bool perf_has_open(const char *input)
{
	char *inside = xasprintf("%s/data", input); /* a recording may be a folder */
	DIR *fds = opendir("/proc/self/fd");
	struct stat wanted, st;
	bool exists = !stat(inside, &wanted) || !stat(input, &wanted), found = false;
	struct dirent *fd;

	while (exists && fds && !found && (fd = readdir(fds)))
		found = !fstatat(dirfd(fds), fd->d_name, &st, 0) && st.st_dev == wanted.st_dev &&
			st.st_ino == wanted.st_ino;
	if (fds)
		closedir(fds);
	free(inside);
	return found;
}

static int take_argument(struct state *state, const char *argument)
{
	const char *equals = strchr(argument, '=');
	char *key, *cause = NULL;

	if (!equals) {
		log_msg("--dlarg %s: give KEY=VALUE, such as namespace=shop", argument);
		return -EINVAL;
	}
	key = xstrndup(argument, equals - argument);
	if (!strcmp(argument, "labels=none"))
		state->recording.no_labels = true;
	else if (!strcmp(key, "labels"))
		state->recording.labels_path = equals + 1;
	else
		filter_add(&state->filter, key, equals + 1, &cause);
	free(key);
	if (!cause)
		return 0;
	log_msg("--dlarg %s: %s", argument, cause);
	free(cause);
	return -EINVAL;
}

/* A filter isn't shown cgroup records or the header, so we read those first. */
static int open_recording(struct state *state)
{
	if (!filter_is_active(&state->filter)) {
		log_msg("say which samples to keep, as in --dlarg namespace=shop");
		return -EINVAL;
	}
	read_command_line(state);
	state->recording.path = state->input ?: "perf.data";
	/* The perf that loaded us has judged the file's owner already. */
	state->recording.force = true;
	if (!perf_has_open(state->recording.path)) {
		log_msg("cannot tell which recording perf reads: give -i FILE, as two words of their own");
		return -EINVAL;
	}
	return recording_open(&state->recording);
}

int start(void **data, void *ctx)
{
	struct state *state = xcalloc(1, sizeof(*state));
	int count = 0, err = 0;
	char **arguments = perf_dlfilter_fns.args(ctx, &count);

	*data = state;
	for (int i = 0; i < count && !err; i++)
		err = take_argument(state, arguments[i]);
	return err ?: open_recording(state);
}

int stop(void *data, void *ctx)
{
	struct state *state = data;

	(void)ctx;
	if (!state)
		return 0;
	left_out_print(&state->left_out, "samples", "kcgmap: ", stderr);
	recording_close(&state->recording);
	filter_free(&state->filter);
	free(state->input);
	free(state);
	return 0;
}

int filter_event_early(void *data, const struct dl_sample *sample, void *ctx)
{
	struct state *state = data;
	const struct perf_event_attr *attr = perf_dlfilter_fns.attr(ctx);
	const struct data_file *file = &state->recording.file;
	struct raw_sample ours = { .event = file->events,
				   .tid = sample->tid,
				   .cgroup = sample->cgroup,
				   .time_ns = sample->time,
				   .fields = sample->raw_data,
				   .fields_size = sample->raw_size };

	for (size_t i = 0; attr && i < file->nr_events; i++)
		if (file->events[i].attr.type == attr->type &&
		    file->events[i].attr.config == attr->config)
			ours.event = &file->events[i];
	return filter_keeps(&state->filter, share_of(&state->recording, &ours).origin, 1,
			    &state->left_out) ?
		       KEEP :
		       DROP;
}

const char *filter_description(const char **long_description)
{
	*long_description =
		"Give --dlarg KEY=VALUE for each of namespace, pod, pod_uid, container,\n"
		"qos and selector that must match. labels=FILE names the label file,\n"
		"and labels=none does without.";
	return "Keep the samples of chosen Kubernetes pods";
}
