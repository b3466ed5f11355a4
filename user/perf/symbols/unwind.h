/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The callers of a sample of --call-graph dwarf or lbr. perf would work those out when reporting,
 * with whatever file it finds at a path. We do it while we have the files that ran.
 */
#ifndef KCG_SYMBOLS_UNWIND_H
#define KCG_SYMBOLS_UNWIND_H

#include "base/dict.h"
#include "perf/data/decode.h"
#include "perf/symbols/parser/parser.h"

#define MAX_CALLERS 512

/* Why a stack stops short of its thread's first function. */
enum cut {
	CUT_NONE,
	CUT_COPY, /* perf copied too little of it */
	CUT_RULE, /* it ran into code that has neither unwinding tables nor a frame pointer */
	CUT_POINTER, /* the kernel followed frame pointers, and a function kept none */
	CUT_DEPTH,
	NR_CUTS
};

/* As the label file spells them; NULL for the first. */
extern const char *const cut_names[NR_CUTS];

/**
 * struct rules - the unwinding rules of one file; the caller sets its descriptor and zeroes the rest
 * @file: where they come from
 * @known: from a linked address to the used bytes of its struct unwind_rule
 * @is_lost: the file can't be read
 */
struct rules {
	struct parsed_file file;
	struct dict known;
	bool is_lost;
};

/* The rule for the linked @address, which lasts until rules_clear(); or NULL. */
const struct unwind_rule *rules_at(struct rules *rules, uint64_t address);
void rules_clear(struct rules *rules);

/* Return: NULL if nothing is known of the code at @address, which ends the stack. */
typedef const struct unwind_rule *rule_finder(void *data, uint64_t address);

/*
 * Fill @callers with the user's side of the stack, innermost first and without the sample's own
 * address. Like chain_walk(), it gives a caller as the byte before its return address. Return: how many.
 */
size_t unwind(const struct raw_sample *sample, rule_finder *find, void *data,
	      uint64_t callers[MAX_CALLERS], enum cut *cut);

#endif /* KCG_SYMBOLS_UNWIND_H */
