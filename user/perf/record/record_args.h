/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The command line of "kcgmap perf record", and the one for perf that follows from it. */
#ifndef KCG_RECORD_ARGS_H
#define KCG_RECORD_ARGS_H

#include "model/filter.h"

/* Owns its strings, and ends with a NULL once it has any. */
struct words {
	char **word;
	size_t count;
};

void words_add(struct words *words, const char *word);
void words_append(struct words *words, const struct words *more);
void words_free(struct words *words);

/**
 * struct record_args - the arguments, sorted out
 * @events: perf's options that choose events, with those that modify them
 * @options: its other options
 * @command: the command to record, if any
 * @output: where perf writes
 * @filter: our own options
 * @help: --help was given
 * @dry_run: perf is to record nothing
 * @no_symbols: --no-symbols was given
 * @waiting: --waiting was given
 * @has_stacks: so was -g or --call-graph
 * @switches_output: perf may finish one file and go on in another
 * @compresses: -z was given
 * @has_helpers: we add events that show who makes the block requests that it records
 * @has_outside_events: it records some that happen outside their owner's cgroup
 * @has_rate: it takes only samples of each event, for -F or -c
 * @has_cpus: it records all that runs on some CPUs
 * @has_cpu_list: those of -C
 * @has_target: one of perf's options chooses processes or cgroups
 * @leaves_some_out: one of them chooses less than the node. With kind, the cgroup "/" is the node
 */
struct record_args {
	struct words events;
	struct words options;
	struct words command;
	const char *output;
	struct filter filter;
	bool help;
	bool dry_run;
	bool no_symbols;
	bool waiting;
	bool has_stacks;
	bool switches_output;
	bool compresses;
	bool has_helpers;
	bool has_outside_events;
	bool has_rate;
	bool has_cpus;
	bool has_cpu_list;
	bool has_target;
	bool leaves_some_out;
};

/* $PERF, or "perf". */
const char *perf_program(void);

/* Say that @perf couldn't be run because of errno @err, and what to do. */
void perf_explain_exec(const char *perf, int err);

/* @argv ends with NULL. Return: 0, or EXIT_USAGE after a message; free @args either way. */
int record_args_parse(struct record_args *args, char **argv);
void record_args_free(struct record_args *args);

/* Whether every thread of the node can be sampled. */
bool record_args_take_all(const struct record_args *args);

/* The whole command line for perf. */
void record_args_build(const struct record_args *args, struct words *line);

/* The command, called as those in cli/commands.h are. */
int perf_record(int argc, char **argv);

#endif /* KCG_RECORD_ARGS_H */
