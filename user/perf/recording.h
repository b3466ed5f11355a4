/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A recording and its label file: which origin each sample has. */
#ifndef KCG_RECORDING_H
#define KCG_RECORDING_H

#include "perf/events.h"
#include "perf/labels.h"

/**
 * struct recording - the caller sets the first four members and zeroes the rest
 * @path: of the data
 * @force: read it even if another user owns it
 * @labels_path: the label file; NULL for the one beside the data, if there is one
 * @no_labels: use no label file
 * @file: the data
 * @meanings: those of its events
 * @samples: how many it has
 * @first_sample_ns: the time of the earliest
 * @from_ns: when perf is first known to have been recording
 * @to_ns: and last
 * @command: the pid of the command that perf ran, or 0
 * @lost: the records that perf lost
 * @is_damaged: some sample can't be what the kernel wrote
 * @has_labels: a label file was read
 * @labels: its contents
 * @has_pod_cgroups: one of @paths is a pod's
 * @has_containers: or even a container's in a pod
 * @has_left_root: some sample is outside the root cgroup
 * @is_blind: pods may run in cgroups that look like the host's
 * @paths: from a cgroup id in the data's cgroup records to the path
 * @found: from a workload's cgroup to a description that starts with what its path says
 * @cgroups: from each cgroup id that was sampled to its origin
 * @is_nested: perf ran in a pid namespace, so its thread ids differ from those in tracepoints
 * @sightings: from a tracepoint's thread id to where that thread ran
 * @writebacks: from that id to the cgroup whose pages the thread is writing back
 * @requests: from a device and a sector to who submitted a request there; the recent ones first
 */
struct recording {
	const char *path;
	bool force;
	const char *labels_path;
	bool no_labels;

	struct data_file file;
	struct meaning *meanings;
	uint64_t samples;
	uint64_t first_sample_ns;
	uint64_t from_ns;
	uint64_t to_ns;
	int32_t command;
	uint64_t lost;
	bool is_damaged;
	bool has_labels;
	struct labels labels;
	bool has_pod_cgroups;
	bool has_containers;
	bool has_left_root;
	bool is_blind;
	struct dict paths;
	struct dict found;
	struct dict cgroups;
	bool is_nested;
	struct dict sightings;
	struct dict writebacks;
	struct dict requests[2];
};

/* Read both files, and take missing names from this node. Says why it fails. */
int recording_open(struct recording *recording);
void recording_close(struct recording *recording);

/* Call @visit on each description, for it to use names_update(). */
typedef void namer(const struct kcgmap_workload **names, void *data);
void recording_name(struct recording *recording, namer *visit, void *data);

static inline const struct meaning *recording_meaning(const struct recording *recording,
						      const struct raw_sample *sample)
{
	return &recording->meanings[sample->event - recording->file.events];
}

#endif /* KCG_RECORDING_H */
