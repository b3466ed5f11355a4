// SPDX-License-Identifier: GPL-2.0 OR MIT
/* A filter for "perf script" that keeps chosen pods' samples. It also serves perf/wire.h. */
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/text.h"
#include "model/filter.h"
#include "perf/data/chain.h"
#include "perf/dlfilter/abi.h"
#include "perf/recording.h"
#include "perf/wire.h"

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
	const char *mark; /* if kcgmap is the one who runs perf */
	bool stacks;
	bool addresses;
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
	state->stacks |= !!after(argument, WIRE_STACKS);
	state->addresses |= !!after(argument, WIRE_ADDRESSES);
	if (after(argument, WIRE_STACKS) || after(argument, WIRE_ADDRESSES) ||
	    after(argument, WIRE_SAMPLES))
		state->mark = equals + 1;
	else if (!strcmp(argument, "labels=none"))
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

/* A filter isn't shown cgroup records or the header, so a second perf reads those first. */
static int open_recording(struct state *state)
{
	struct script *script = &state->recording.script;
	Dl_info self;

	if (!filter_is_active(&state->filter)) {
		log_msg("say which samples to keep, as in --dlarg namespace=shop");
		return -EINVAL;
	}
	if (!dladdr(&perf_dlfilter_fns, &self))
		return -ENOENT;
	read_command_line(state);
	/* The perf that loaded us has judged the file's owner already. */
	*script = (struct script){ .input = state->input ?: "perf.data",
				   .perf = "/proc/self/exe",
				   .dlfilter = self.dli_fname,
				   .force = true };
	if (!perf_has_open(script->input)) {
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
	return err || state->mark ? err : open_recording(state);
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

/* With --user-callchains or --kernel-callchains, the stack may be only the other side's. */
static bool stack_lacks_ip(const struct dl_sample *sample, void *ctx)
{
	const struct perf_event_attr *attr = perf_dlfilter_fns.attr(ctx);

	if (!attr || !(attr->sample_type & PERF_SAMPLE_CALLCHAIN))
		return false;
	if (sample->cpumode == PERF_RECORD_MISC_KERNEL)
		return attr->exclude_callchain_kernel;
	/* For --call-graph dwarf, perf excludes the user's side and unwinds that itself. */
	return attr->exclude_callchain_user && !(attr->sample_type & PERF_SAMPLE_STACK_USER);
}

static void print_address(void *data __always_unused, uint64_t address, bool kernel)
{
	printf(" %c%llx", kernel ? 'k' : 'u', (unsigned long long)address);
}

static int announce_addresses(const struct state *state, const struct dl_sample *sample, void *ctx)
{
	const struct perf_event_attr *attr = perf_dlfilter_fns.attr(ctx);
	const struct chain chain = { sample->cpumode, sample->ip, sample->raw_callchain,
				     sample->raw_callchain_nr, attr && needs_unwinding(attr) };

	printf("%s>", state->mark);
	chain_walk(&chain, print_address, NULL);
	putchar('\n');
	return DROP;
}

static int announce(const struct state *state, const struct dl_sample *sample, void *ctx)
{
	const struct dl_location *ip = state->stacks || state->addresses ?
					       perf_dlfilter_fns.resolve_ip(ctx) :
					       NULL;
	char *event = text_escape(sample->event ?: "", "");
	char *comm = text_escape(ip && ip->comm ? ip->comm : "", "");

	printf("%s%llu %d %d %llu %llu\t%s\t%s\n", state->mark, (unsigned long long)sample->cgroup,
	       sample->pid, sample->tid, (unsigned long long)sample->time,
	       (unsigned long long)sample->period, event, comm);
	if (state->stacks && ip && stack_lacks_ip(sample, ctx))
		printf("\t%llx %s (%s)\n", (unsigned long long)sample->ip, ip->sym ?: "[unknown]",
		       ip->dso ?: "[unknown]");
	free(comm);
	free(event);
	if (state->addresses)
		return announce_addresses(state, sample, ctx);
	return state->stacks ? KEEP : DROP;
}

int filter_event_early(void *data, const struct dl_sample *sample, void *ctx)
{
	struct state *state = data;
	const struct kcgmap_workload *origin;

	if (state->mark)
		return announce(state, sample, ctx);
	origin = recording_origin(&state->recording, sample->cgroup, sample->tid, sample->time);
	return filter_keeps(&state->filter, origin, 1, &state->left_out) ? KEEP : DROP;
}

const char *filter_description(const char **long_description)
{
	*long_description =
		"Give --dlarg KEY=VALUE for each of namespace, pod, pod_uid, container,\n"
		"qos and selector that must match. labels=FILE names the label file,\n"
		"and labels=none does without.";
	return "Keep the samples of chosen Kubernetes pods";
}
