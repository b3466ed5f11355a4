// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <inttypes.h>

#include "model/missing.h"
#include "shared/workload.h"

static const char *const texts[NR_MISSING] = {
	[MISSING_POD] = "an answer to whose they are",
	[MISSING_NAMES] = "their pods' names; 'kcgmap sync' gives those",
	[MISSING_LABELS] =
		"their pods' labels and owners, which haven't come from the kubelet's API; the daemon needs a token for it, and 'kcgmap doctor' shows how to give it one",
	[MISSING_CUT_LABELS] =
		"some labels: their pods have more labels than kcgmap keeps; check with kubectl",
};

enum missing missing_for_labels(const struct kcgmap_workload *w)
{
	if (kcg_labels_known(w))
		return MISSING_CUT_LABELS;
	return w->pod ? MISSING_LABELS : MISSING_NAMES;
}

const char *missing_text(enum missing what)
{
	return texts[what];
}

uint64_t left_out_total(const struct left_out *left_out)
{
	uint64_t total = 0;

	for (int what = 0; what < NR_MISSING; what++)
		total += left_out->count[what];
	return total;
}

void left_out_print(const struct left_out *left_out, const char *things, const char *prefix,
		    FILE *out)
{
	for (int what = 0; what < NR_MISSING; what++)
		if (left_out->count[what])
			fprintf(out, "%s%" PRIu64 " %s were left out for lack of %s\n", prefix,
				left_out->count[what], things, texts[what]);
}
