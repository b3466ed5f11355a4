/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A recording and its label file: which origin each sample has. */
#ifndef KCG_RECORDING_H
#define KCG_RECORDING_H

#include "perf/data/decode.h"
#include "perf/labels.h"

/**
 * struct recording - the caller sets the first four members and zeroes the rest
 * @path: of the data
 * @force: read it even if another user owns it
 * @labels_path: the label file; NULL for the one beside the data, if there is one
 * @no_labels: use no label file
 * @file: the data
 * @samples: how many it has
 * @first_sample_ns: the time of the earliest
 * @lost: the records that perf lost
 * @is_damaged: some sample can't be decoded
 * @has_labels: a label file was read
 * @labels: its contents
 * @has_pod_cgroups: one of @paths is a pod's
 * @paths: from a cgroup id in the data's cgroup records to the path
 * @found: from a workload's cgroup to a description that starts with what its path says
 * @cgroups: from each cgroup id that was sampled to its origin
 */
struct recording {
	const char *path;
	bool force;
	const char *labels_path;
	bool no_labels;

	struct data_file file;
	uint64_t samples;
	uint64_t first_sample_ns;
	uint64_t lost;
	bool is_damaged;
	bool has_labels;
	struct labels labels;
	bool has_pod_cgroups;
	struct dict paths;
	struct dict found;
	struct dict cgroups;
};

/* Read both files, and take missing names from this node. Says why it fails. */
int recording_open(struct recording *recording);
void recording_close(struct recording *recording);

/* Call @visit on each description, for it to use names_update(). */
typedef void namer(const struct kcgmap_workload **names, void *data);
void recording_name(struct recording *recording, namer *visit, void *data);

const struct kcgmap_workload *recording_origin(const struct recording *recording, uint64_t cgroup,
					       int32_t tid, uint64_t time_ns);

#endif /* KCG_RECORDING_H */
