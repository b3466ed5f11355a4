// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/ring.h"
#include "shared/util.h"
#include "top/sampler.h"

/* 8,192 samples, and within what the kernel lets any user lock for each CPU. */
#define RING_BYTES (256 * 1024)

struct cpu {
	struct ring ring; /* not open while the CPU isn't sampled */
	uint64_t running_ns; /* at the last rescan */
};

/* A sample, a rename (to @sample.comm), a fork (by @parent) or an exit. */
struct record {
	uint32_t type;
	pid_t parent;
	struct cpu_sample sample;
};

struct sampler {
	struct perf_event_attr attr;
	int cgroup_fd; /* -1 for the whole machine */
	int epoll_fd;
	struct dict comms;
	struct record *records; /* of one drain */
	size_t nr_records;
	size_t capacity;
	int nr_cpus;
	struct cpu cpus[];
};

static int open_cpu(struct sampler *sampler, int number)
{
	struct epoll_event event = { .events = EPOLLIN };
	struct cpu *cpu = &sampler->cpus[number];
	int err = sampler->cgroup_fd < 0 ?
			  ring_open(&cpu->ring, &sampler->attr, -1, number, RING_BYTES) :
			  ring_open_cgroup(&cpu->ring, &sampler->attr, sampler->cgroup_fd, number,
					   RING_BYTES);

	cpu->running_ns = 0;
	if (err)
		return err;
	return epoll_ctl(sampler->epoll_fd, EPOLL_CTL_ADD, cpu->ring.fd, &event) ? -errno : 0;
}

static void explain(int err)
{
	if (err == -EACCES && perf_events_need_admin())
		log_msg("no permission to sample all CPUs: " PARANOID_ADVICE);
	else if (err == -EACCES || err == -EPERM)
		log_msg("no permission to sample all CPUs; run as root or with CAP_PERFMON, and in a container allow perf_event_open");
	else if (err == -ENOMEM)
		log_msg("cannot lock memory for the sample buffers; raise kernel.perf_event_mlock_kb or 'ulimit -l'");
	else if (err == -EMFILE)
		log_msg("sampling takes a descriptor for each CPU; raise 'ulimit -n'");
	else
		log_msg("cannot sample with perf_event_open: %s; the kernel needs CONFIG_PERF_EVENTS and CONFIG_CGROUP_PERF",
			strerror(-err));
}

struct sampler *sampler_open(uint64_t period_ns, bool with_comms, const char *cgroup)
{
	int nr_cpus = sysconf(_SC_NPROCESSORS_CONF), err;
	struct sampler *sampler = xcalloc(1, sizeof(*sampler) + nr_cpus * sizeof(struct cpu));

	sampler->attr = (struct perf_event_attr){
		.size = sizeof(sampler->attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = period_ns,
		.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CGROUP,
		.comm = with_comms,
		.task = with_comms,
		.sample_id_all = with_comms,
		.use_clockid = true,
		.clockid = CLOCK_MONOTONIC,
		.watermark = true,
		.wakeup_watermark = RING_BYTES / 4,
	};
	sampler->nr_cpus = nr_cpus;
	sampler->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	err = sampler->epoll_fd < 0 ? -errno : 0;
	sampler->cgroup_fd = cgroup ? open(cgroup, O_DIRECTORY | O_CLOEXEC) : -1;
	if (cgroup && sampler->cgroup_fd < 0) {
		log_msg("cannot open the cgroup %s: %m", cgroup);
		sampler_close(sampler);
		return NULL;
	}
	for (int cpu = 0; cpu < nr_cpus && (!err || err == -ENODEV); cpu++)
		err = open_cpu(sampler, cpu);
	/* That is an offline CPU. */
	if (!err || err == -ENODEV)
		return sampler;
	if (cgroup && (err == -EBADF || err == -ENOENT))
		log_msg("%s is no cgroup of the hierarchy that has perf_event", cgroup);
	else
		explain(err);
	sampler_close(sampler);
	return NULL;
}

void sampler_close(struct sampler *sampler)
{
	if (!sampler)
		return;
	for (int cpu = 0; cpu < sampler->nr_cpus; cpu++)
		ring_close(&sampler->cpus[cpu].ring);
	if (sampler->epoll_fd >= 0)
		close(sampler->epoll_fd);
	if (sampler->cgroup_fd >= 0)
		close(sampler->cgroup_fd);
	dict_clear(&sampler->comms, NULL);
	free(sampler->records);
	free(sampler);
}

/* An event stops for good when its CPU goes offline, and only its count shows that. */
static bool is_running(struct cpu *cpu)
{
	uint64_t before = cpu->running_ns;

	return read(cpu->ring.fd, &cpu->running_ns, sizeof(before)) > 0 &&
	       cpu->running_ns != before;
}

int sampler_rescan(struct sampler *sampler)
{
	int count = 0;

	comms_sweep(&sampler->comms);
	for (int cpu = 0; cpu < sampler->nr_cpus; cpu++) {
		struct ring *ring = &sampler->cpus[cpu].ring;

		if (ring->page && !is_running(&sampler->cpus[cpu]))
			ring_close(ring);
		count += ring->page || !open_cpu(sampler, cpu);
	}
	return count;
}

int sampler_fd(const struct sampler *sampler)
{
	return sampler->epoll_fd;
}

/* The records that are read, after their header. All but a sample end with their time. */
union body {
	struct cpu_sample sample;
	struct {
		int32_t pid, tid;
		char comm[COMM_SIZE];
	} rename;
	struct {
		int32_t pid, parent_pid, tid, parent_tid;
	} task;
	struct {
		uint64_t id, count;
	} lost;
	uint64_t words[8];
};

static void add_record(struct sampler *sampler, uint32_t type, const union body *body, size_t size)
{
	struct record record = { .type = type, .sample.time_ns = body->words[size / 8 - 1] };

	if (type == PERF_RECORD_SAMPLE) {
		record.sample = body->sample;
	} else if (type == PERF_RECORD_COMM) {
		record.sample.tid = body->rename.tid;
		memcpy(record.sample.comm, body->rename.comm, COMM_SIZE - 1);
	} else {
		record.sample.tid = body->task.tid;
		record.parent = body->task.parent_tid;
	}
	if (sampler->nr_records == sampler->capacity) {
		sampler->capacity = 2 * sampler->capacity + 1024;
		sampler->records = xreallocarray(sampler->records, sampler->capacity,
						 sizeof(record));
	}
	sampler->records[sampler->nr_records++] = record;
}

struct drain {
	struct sampler *sampler;
	struct sampler_losses *losses;
};

static void take_record(void *data, const struct perf_event_header *header)
{
	size_t size = MIN(header->size - sizeof(*header), sizeof(union body));
	union body body = { .words = { 0 } };
	const struct drain *drain = data;

	memcpy(&body, header + 1, size);
	if (header->type == PERF_RECORD_LOST)
		drain->losses->lost += body.lost.count;
	else if (header->type == PERF_RECORD_THROTTLE)
		drain->losses->throttles++;
	else if (header->type == PERF_RECORD_SAMPLE || header->type == PERF_RECORD_COMM ||
		 header->type == PERF_RECORD_FORK || header->type == PERF_RECORD_EXIT)
		add_record(drain->sampler, header->type, &body, size);
}

static int by_time(const void *left, const void *right)
{
	const struct record *a = left, *b = right;

	return KCG_COMPARE(a->sample.time_ns, b->sample.time_ns);
}

void sampler_drain(struct sampler *sampler, struct sampler_losses *losses,
		   void (*visit)(void *data, const struct cpu_sample *sample), void *data)
{
	sampler->nr_records = 0;
	for (int cpu = 0; cpu < sampler->nr_cpus; cpu++)
		ring_drain(&sampler->cpus[cpu].ring, take_record,
			   &(struct drain){ sampler, losses });
	/* A thread may be renamed on one CPU and sampled on another. */
	if (sampler->attr.comm && sampler->nr_records)
		qsort(sampler->records, sampler->nr_records, sizeof(*sampler->records), by_time);
	for (size_t i = 0; i < sampler->nr_records; i++) {
		struct record *record = &sampler->records[i];
		struct cpu_sample *sample = &record->sample;

		if (record->type == PERF_RECORD_COMM) {
			comms_rename(&sampler->comms, sample->tid, sample->comm);
		} else if (record->type == PERF_RECORD_FORK) {
			comms_fork(&sampler->comms, sample->tid, record->parent);
		} else if (record->type == PERF_RECORD_EXIT) {
			comms_exit(&sampler->comms, sample->tid);
		} else {
			if (sampler->attr.comm)
				strcpy(sample->comm, comms_find(&sampler->comms, sample->tid));
			visit(data, sample);
		}
	}
}
