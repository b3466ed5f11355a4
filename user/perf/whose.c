// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <stdio.h>

#include "base/str.h"
#include "perf/whose.h"

/* Far more block requests than are ever in flight. */
#define MAX_REQUESTS 65536

/* The thread that last ran under some tid. Before @since_ns it was elsewhere, or another one. */
struct sighting {
	uint64_t cgroup;
	int32_t tid; /* as perf has it */
	uint64_t since_ns;
	uint64_t last_ns;
};

static struct sighting *sighting_of(struct recording *recording, int32_t tid)
{
	return dict_get(&recording->sightings, &tid, sizeof(tid), sizeof(struct sighting));
}

void note_sighting(struct recording *recording, const struct raw_sample *sample)
{
	int32_t tid = field_number(recording_meaning(recording, sample)->running, sample);
	struct sighting *seen = sighting_of(recording, tid);

	/* A thread that has all but ended has the id -1 for perf. */
	if (sample->tid < 0)
		return;
	recording->is_nested |= tid != sample->tid;
	if (seen->last_ns && seen->cgroup != sample->cgroup && seen->since_ns < sample->time_ns)
		seen->since_ns = sample->time_ns + (sample->time_ns < seen->last_ns);
	if (sample->time_ns > seen->last_ns)
		*seen = (struct sighting){ sample->cgroup, sample->tid, seen->since_ns,
					   sample->time_ns };
}

void note_birth(struct recording *recording, int32_t tid, uint64_t time_ns)
{
	struct sighting *seen = sighting_of(recording, tid);

	if (seen->since_ns < time_ns)
		seen->since_ns = time_ns;
}

static struct share unknown(const char *doubt)
{
	return (struct share){ .origin = &origin_unknown, .doubt = doubt };
}

static struct share share_of_cgroup(const struct recording *recording, uint64_t cgroup, int32_t tid,
				    uint64_t time_ns)
{
	const struct kcgmap_workload *const *known = dict_find(&recording->cgroups, &cgroup,
							       sizeof(cgroup));
	const struct kcgmap_workload *origin = known && *known ? *known : &origin_unknown, *thread;

	if (origin_kind(origin) <= ORIGIN_UNNAMED)
		return (struct share){ .origin = origin };
	if (is_idle_task(tid, cgroup))
		return (struct share){ .origin = &origin_idle };
	thread = labels_thread(&recording->labels, tid, time_ns);
	if (thread ? thread != &origin_unknown : origin == &origin_host && !recording->is_blind)
		return (struct share){ .origin = thread ?: origin };
	if (!cgroup)
		return unknown(
			"they were recorded without --all-cgroups, and a pid alone proves nothing");
	if (origin == &origin_host)
		return unknown(
			"no pod shows in perf's cgroup hierarchy, and nothing recorded says whose their thread was; a whole run of 'kcgmap perf record' with the module or the BPF table does");
	if (known && *known == &origin_unknown)
		return unknown(
			"their cgroup may be a pod's, but not in a layout that kcgmap knows; 'kcgmap doctor' on the node says more");
	return unknown("nothing recorded says whose their cgroup or thread was");
}

struct share share_of_thread(const struct recording *recording, int32_t tid, uint64_t time_ns)
{
	const struct sighting *seen = dict_find(&recording->sightings, &tid, sizeof(tid));
	const struct kcgmap_workload *origin = tid ? NULL : &origin_idle;

	if (tid && !recording->is_nested)
		origin = labels_thread(&recording->labels, tid, time_ns);
	if (origin && origin != &origin_unknown)
		return (struct share){ .origin = origin };
	if (seen && seen->last_ns && seen->last_ns >= seen->since_ns && time_ns >= seen->since_ns)
		return share_of_cgroup(recording, seen->cgroup, seen->tid ?: -1, time_ns);
	return unknown(
		"they are about a thread that wasn't seen running in its cgroup of that time");
}

/* The kernel names the root for every page where it doesn't keep track, as with cgroup v1. */
static struct share share_of_writeback(const struct recording *recording, uint64_t cgroup)
{
	if (cgroup > 1)
		return share_of_cgroup(recording, cgroup, -1, 0);
	return unknown(
		"the kernel doesn't say whose pages it wrote back; that takes cgroup v2 and its io controller");
}

static struct share find_owner(struct recording *recording, const struct meaning *meaning,
			       const struct raw_sample *sample, const uint64_t request[2])
{
	int32_t running = field_number(meaning->running, sample);
	uint64_t owner = field_number(meaning->owner, sample);
	enum whose whose = meaning->rule->whose;
	const struct share *submitter;
	const uint64_t *writeback;
	struct share share;

	if (sample->event->attr.type == PERF_TYPE_TRACEPOINT &&
	    !(meaning->format && sample->fields))
		return unknown(
			"the recording lacks their tracepoint's format, which says whose they are");
	if (sample->fields && starts_with(sample->event->name, "offcpu-time"))
		return unknown(
			"this perf writes --off-cpu in a form that only it reads; use --waiting");
	if (whose == WHOSE_THREAD && (int32_t)owner != running) {
		share = share_of_thread(recording, owner, sample->time_ns);
		field_comm(meaning->comm, sample, share.comm);
		if (!*share.comm)
			snprintf(share.comm, sizeof(share.comm), ":%d", (int32_t)owner);
		share.is_bystander = true;
		return share;
	}
	if (whose == WHOSE_REQUEST) {
		submitter = dict_find(&recording->requests[0], request, 2 * sizeof(*request)) ?:
				    dict_find(&recording->requests[1], request,
					      2 * sizeof(*request));
		share = submitter && field_number(meaning->amount, sample) ?
				*submitter :
				unknown("their block request has no data, or nothing shows who made it; 'kcgmap perf record' adds the events that do, unless it is given -F or -c");
		share.is_bystander = !submitter || strcmp(share.comm, sample->comm ?: "");
		return share;
	}
	if (whose == WHOSE_CGROUP)
		return share_of_writeback(recording, owner);
	if (whose != WHOSE_THREAD && is_in_interrupt(meaning, sample))
		return unknown(
			"they came in an interrupt, which borrows whatever thread is running");
	if (whose == WHOSE_NOBODY)
		return unknown(
			"their thread may be handling anybody's packets or interrupts; net:net_dev_queue is the sender's own");
	share = share_of_cgroup(recording, sample->cgroup, sample->tid, sample->time_ns);
	if (whose != WHOSE_SUBMITTER || share.origin != &origin_host || sample->cgroup > 1)
		return share;
	writeback = dict_find(&recording->writebacks, &running, sizeof(running));
	return writeback && *writeback ?
		       share_of_writeback(recording, *writeback) :
		       unknown("a kernel thread did their I/O, and nothing shows for whom");
}

struct share share_of(struct recording *recording, const struct raw_sample *sample)
{
	const struct meaning *meaning = recording_meaning(recording, sample);
	const uint64_t request[] = { field_number(meaning->dev, sample),
				     field_number(meaning->sector, sample) };
	struct share share = find_owner(recording, meaning, sample, request);
	int32_t running = field_number(meaning->running, sample);
	struct dict *requests = recording->requests;
	const struct rule *rule = meaning->rule;

	if (!*share.comm && sample->comm)
		strncpy(share.comm, sample->comm, sizeof(share.comm) - 1);
	share.weight = sample->period;
	if (rule->amount)
		share.weight *= field_number(meaning->amount, sample) * rule->scale;
	if (rule->clue == CLUE_REQUEST) {
		if (requests[0].count == MAX_REQUESTS) {
			dict_clear(&requests[1], NULL);
			requests[1] = requests[0];
			requests[0] = (struct dict){ 0 };
		}
		*(struct share *)dict_get(requests, request, sizeof(request),
					  sizeof(share)) = share;
	} else if (rule->clue != CLUE_NONE && is_unsampled(&sample->event->attr)) {
		*(uint64_t *)dict_get(&recording->writebacks, &running, sizeof(running),
				      sizeof(uint64_t)) =
			rule->clue == CLUE_WRITEBACK_START ? field_number(meaning->owner, sample) :
							     0;
	}
	return share;
}
