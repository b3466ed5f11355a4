/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The flags that several commands share, spelled as kubectl spells them. */
#ifndef KCG_OPTIONS_H
#define KCG_OPTIONS_H

#include <getopt.h>
#include <limits.h>

#include "cli/flags.h"
#include "model/filter.h"
#include "node/settings.h"

enum output {
	OUTPUT_TABLE,
	OUTPUT_WIDE,
	OUTPUT_JSON,
	OUTPUT_TEXT,
	OUTPUT_PROC,
};

/* Where a command wants its format stored, and the set of those that it has. */
struct output_choice {
	enum output *output;
	unsigned int offered;
};

#define OFFER(format) (1U << OUTPUT_##format)

/* The target is a struct output_choice. */
int take_output(const struct flag *flag, const char *value, char **error);
/* The target is a struct filter, and the flag's name is the key for filter_add(). */
int take_filter(const struct flag *flag, const char *value, char **error);
/* The target is a struct columns. */
int take_columns(const struct flag *flag, const char *value, char **error);

/* clang-format off */
#define FILTER_FLAGS(filter) \
	{ 'n', "namespace", "NAME", "only pods in this namespace", take_filter, filter }, \
	{ 'A', "all-namespaces", NULL, "pods in every namespace, which is the default", \
	  take_filter, filter }, \
	{ 0, "pod", "[NS/]NAME", "only this pod", take_filter, filter }, \
	{ 0, "owner", "KIND/NAME", "only the pods of this controller, such as deployment/web", \
	  take_filter, filter }, \
	{ 'l', "selector", "SELECTOR", "only pods with these labels: app=web,tier in (a,b),!test", \
	  take_filter, filter }

/* For the commands that count samples. */
#define SAMPLE_FILTER_FLAGS(filter) \
	FILTER_FLAGS(filter), \
	{ 0, "no-host", NULL, "leave out the host and the idle task", take_switch, &(filter)->no_host }

/* For a struct listing. */
#define LISTING_FLAGS(listing) \
	{ 'o', "output", "FORMAT", "table (default), wide, or json: an object per line", \
	  take_output, \
	  &(struct output_choice){ &(listing)->output, OFFER(TABLE) | OFFER(WIDE) | OFFER(JSON) } }, \
	NO_HEADERS_FLAG(listing)
#define NO_HEADERS_FLAG(listing) \
	{ 0, "no-headers", NULL, "leave out a table's headings", take_switch, &(listing)->no_headers }
/* clang-format on */

/* flags_parse() with a flag for each of the daemon's settings; then settings_complete(). */
int settings_parse(struct settings *settings, struct syntax *syntax, int argc, char **argv);

/* Return: 0 if @text is not a pid. */
pid_t parse_pid(const char *text);

#endif /* KCG_OPTIONS_H */
