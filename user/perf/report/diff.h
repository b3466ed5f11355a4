/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Comparing two recordings, or two owners' pods. Each side's samples are divided by how long its
 * containers ran, so the numbers are those of one replica in one second.
 */
#ifndef KCG_REPORT_DIFF_H
#define KCG_REPORT_DIFF_H

#include "perf/report/report.h"

enum {
	BEFORE,
	AFTER,
	NR_SIDES
};

/* Some samples of both sides. Changes add up. */
struct change {
	struct weight weight[NR_SIDES];
	double rate[NR_SIDES]; /* periods a second, for each replica */
	/* What chance alone would give the difference of the rates, if nothing had changed. */
	double variance, third_moment;
};

struct side {
	char *name;
	bool is_owner; /* it has only the pods of the owner @name */
	const struct profile *profile;
	const struct event *event;
	struct weight total;
	struct dict pods; /* from their UIDs to the seconds that they ran */
};

/**
 * struct diff - what a format is given besides a report, whose columns pair the sides' containers
 * @sides: their frames are all in the profile of the second
 * @columns: the report's
 * @groups: the containers that are replicas of each other
 * @seconds: from the address of a row of @groups to its struct seconds
 */
struct diff {
	struct side sides[NR_SIDES];
	struct columns columns;
	struct tally groups;
	struct dict seconds;
};

/* Return: the exit status. @operands are two recordings, or one or two owners. */
int diff_run(const struct report_request *request, char *const *operands, int nr_operands);

/* Visit each stack of each side, with the group of its container. */
typedef void change_visitor(void *data, const struct stack *stack, const struct row *group,
			    const struct change *change);
void diff_each(struct diff *diff, change_visitor *visit, void *data);

void change_add(struct change *sum, const struct change *change);

static inline double change_size(const struct change *change)
{
	return change->rate[AFTER] - change->rate[BEFORE];
}

/* How large a change in this direction may be by the chance of sampling alone. */
double change_noise(const struct change *change);
bool change_is_noise(const struct change *change);

bool diff_is_time(const struct diff *diff);

/* A rate as people read it: a percentage of one CPU for time, else a number a second. Free it. */
char *diff_rate_text(const struct diff *diff, double rate, bool with_sign);

/* One line that says what is compared. The caller frees it. */
char *diff_heading(const struct diff *diff);

/* These are as the other formats. report_folded() and report_svg() serve a diff too. */
int diff_table(const struct report *report, FILE *out);
int diff_json(const struct report *report, FILE *out);
int diff_csv(const struct report *report, FILE *out);
int diff_pprof(const struct report *report, FILE *out);

#endif /* KCG_REPORT_DIFF_H */
