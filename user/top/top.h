/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef KCG_TOP_H
#define KCG_TOP_H

#include "model/filter.h"
#include "model/tally.h"

#define TOP_KEYS "by: p pod, c container, n namespace, o owner, t top owner, s QoS class;  q quits"

struct top_request {
	struct columns columns; /* keys change them */
	struct filter filter;
	const char *cgroup; /* the folder of the only cgroup to sample, or NULL */
	double seconds;
	double frequency;
	double count; /* 0 for no end */
	bool batch;
	bool json;
	const char **inputs; /* for top_merge() */
	size_t nr_inputs;
};

/* Show this node, or the sum of other nodes' saved updates. Both return the exit status. */
int top_run(struct top_request *request);
int top_merge(const struct top_request *request);

#endif /* KCG_TOP_H */
