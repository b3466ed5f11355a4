// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <string.h>

#include "base/alloc.h"
#include "base/lines.h"
#include "base/log.h"
#include "classify.h"
#include "cli/commands.h"
#include "cli/key_flags.h"
#include "cli/output.h"
#include "model/open.h"

#define NOT_A_KEY "is not a pid, cgroup:ID, cgroup path, pod UID or 12 digits of a container id"

static const char usage[] =
	"Usage: kcgmap lookup [OPTION...] KEY...\n"
	"Show the pod and container of each key, live or ended. A key is one of:\n"
	"\n"
	"  4711                       a process or thread\n"
	"  cgroup:5210                a cgroup's id, as BPF and perf give it\n"
	"  /kubepods.slice/...        a cgroup's path\n"
	"  containerd://3f9a1c07be52  a container's id, from 12 digits; the prefix is optional\n"
	"  0f1e2d3c-4b5a-...          a pod's UID\n"
	"  -                          a key on each line of standard input\n";
static const char notes[] =
	"Pids are used again, so give --at for one from a log, or look up its cgroup instead.\n"
	"\"In no pod\" is an answer: its row is empty and its workload is 0. A key without\n"
	"an answer gets no row, the reason on standard error, and exit status 1.\n";

struct lookup {
	struct key_options options;
	struct resolver *resolver;
	struct process_rows rows;
	int status;
};

static enum key_kind kind_of(const char *text)
{
	char *copy = xstrdup(text);
	struct key key;

	if (!key_parse(copy, &key))
		key.kind = KEY_NONE;
	free(copy);
	return key.kind;
}

static void look_up(struct lookup *lookup, const char *text)
{
	char *copy = xstrdup(text);
	const char *failure, *noun;
	struct match match;
	struct key key;

	key_parse(copy, &key);
	noun = key.kind == KEY_PID ? "pid " : "";
	failure = resolve(lookup->resolver, &key, lookup->options.ns, &match);
	if (!failure && !match.workload)
		failure = resolver_doubt(lookup->resolver, &key);
	if (failure) {
		log_msg("%s%s: %s", noun, text, failure);
		lookup->status = EXIT_FAILURE;
	} else {
		if (!match.workload && lookup->rows.listing->output != OUTPUT_JSON)
			log_msg("%s%s: %s", noun, text, kcgmap_explain(0));
		lookup->rows.key = text;
		process_rows_add(&lookup->rows, key.kind == KEY_PID ? key.number : 0,
				 match.workload ? match.workload->id : 0, match.workload);
	}
	free(copy);
}

static void look_up_input(struct lookup *lookup)
{
	struct lines lines = {};

	while (lines_next_item(&lines)) {
		/* ps and others pad their columns. */
		char *text = lines.text + strspn(lines.text, " \t");

		for (size_t len = strlen(text); len && strchr(" \t", text[len - 1]);)
			text[--len] = '\0';
		if (kind_of(text) != KEY_NONE) {
			look_up(lookup, text);
		} else if (*text) {
			log_msg("line %zu: '%s' " NOT_A_KEY, lines.number, text);
			lookup->status = EXIT_FAILURE;
		}
	}
	if (lines_finish(&lines))
		lookup->status = EXIT_FAILURE;
}

/* A few ids start with 12 decimal digits. Any other such number was meant to be a pid. */
static const char *find_long_number(struct resolver *resolver, char **keys)
{
	for (; *keys; keys++) {
		struct key key = { .kind = KEY_HEX_ID, .text = *keys, .len = strlen(*keys) };
		struct match match;

		if (key.len < KCG_CONTAINER_ID_LEN && strspn(*keys, "0123456789") == key.len &&
		    kind_of(*keys) == KEY_HEX_ID && resolve(resolver, &key, RESOLVE_LATEST, &match))
			return *keys;
	}
	return NULL;
}

static int look_up_all(struct lookup *lookup, struct kcgmap *map, const struct listing *listing,
		       bool only_pids, char **keys)
{
	const char *number = find_long_number(lookup->resolver, keys);

	if (number)
		return log_usage("lookup", "'%s' is not a pid, nor a known container's id", number);
	note_fallback(map);
	/* No command: an ended process has none, and its pid may be another's by now. */
	process_rows_start(&lookup->rows, listing, only_pids ? 0 : ROWS_BY_KEY);
	for (; *keys; keys++) {
		if (strcmp(*keys, "-"))
			look_up(lookup, *keys);
		else
			look_up_input(lookup);
	}
	print_listing(lookup->rows.table, listing, NULL);
	note_unnamed(map, listing, lookup->rows.unnamed);
	return lookup->status;
}

int cmd_lookup(int argc, char **argv)
{
	struct lookup lookup = { .options = KEY_OPTIONS_INIT };
	struct listing listing = {};
	const struct flag flags[] = {
		KEY_FLAGS(&lookup.options),
		LISTING_FLAGS(&listing),
		{},
	};
	const struct syntax syntax = {
		.usage = usage, .flags = flags, .notes = notes, .max_operands = INT_MAX
	};
	int status = flags_parse(&syntax, argc, argv);
	bool only_pids = true, reads_input = false;
	struct kcgmap *map;

	if (status != KEEP_GOING)
		return status;
	if (optind == argc)
		return log_usage(argv[0], "no pid or other key given");
	for (int i = optind; i < argc; i++) {
		enum key_kind kind = kind_of(argv[i]);

		if (!strcmp(argv[i], "-"))
			reads_input = true;
		else if (kind == KEY_NONE)
			return log_usage(argv[0], "'%s' " NOT_A_KEY, argv[i]);
		only_pids &= kind == KEY_PID;
	}
	map = open_map(reads_input ? KCGMAP_FOLLOW : 0);
	if (!map)
		return EXIT_FAILURE;
	lookup.resolver = resolver_new(map, lookup.options.hierarchy);
	status = look_up_all(&lookup, map, &listing, only_pids, argv + optind);
	resolver_free(lookup.resolver);
	kcgmap_close(map);
	return status;
}
