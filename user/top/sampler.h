/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Sampling what runs on every CPU, with the kernel's cpu-clock event. */
#ifndef KCG_SAMPLER_H
#define KCG_SAMPLER_H

#include "top/comms.h"

/* Up to @comm, this is the body of a PERF_RECORD_SAMPLE as the sampler asks for it. */
struct cpu_sample {
	int32_t pid;
	int32_t tid;
	uint64_t time_ns;
	uint64_t cgroup;
	char comm[COMM_SIZE]; /* empty if unknown or not asked for */
};

struct sampler;

/* Sample only below the folder @cgroup, unless that is NULL. Return NULL after a message. */
struct sampler *sampler_open(uint64_t period_ns, bool with_comms, const char *cgroup);
void sampler_close(struct sampler *sampler);

/* Start on CPUs that have come online. Return: how many CPUs are sampled. */
int sampler_rescan(struct sampler *sampler);

/* Readable when a buffer is filling up. */
int sampler_fd(const struct sampler *sampler);

/* What the kernel left out. */
struct sampler_losses {
	uint64_t lost;
	uint64_t throttles;
};

/* Pass each waiting sample to @visit, and add to @losses. */
void sampler_drain(struct sampler *sampler, struct sampler_losses *losses,
		   void (*visit)(void *data, const struct cpu_sample *sample), void *data);

#endif /* KCG_SAMPLER_H */
