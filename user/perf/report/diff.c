// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <errno.h>
#include <inttypes.h>
#include <math.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/str.h"
#include "base/text.h"
#include "model/owner.h"
#include "perf/report/diff.h"
#include "shared/clock.h"
#include "shared/util.h"

/* Standard deviations. With hundreds of functions, three would often mark one by chance. */
#define NOISE_DEVIATIONS 4
/* Pods that were there before kcgmap are seen when it starts, which on two nodes may be this far apart. */
#define SIGHTING_MARGIN_NS (300 * NS_PER_SEC)

void change_add(struct change *sum, const struct change *change)
{
	for (int i = 0; i < NR_SIDES; i++) {
		weight_add(&sum->weight[i], &change->weight[i]);
		sum->rate[i] += change->rate[i];
	}
	sum->variance += change->variance;
	sum->third_moment += change->third_moment;
}

/*
 * On a side that ran for much less time than the other, each sample weighs much more, and chance
 * reaches further in its favour than a normal distribution would. The second term of the
 * Cornish-Fisher expansion allows for that.
 */
double change_noise(const struct change *change)
{
	double lean = change->variance ? change->third_moment / change->variance : 0;

	return NOISE_DEVIATIONS * sqrt(change->variance) +
	       (NOISE_DEVIATIONS * NOISE_DEVIATIONS - 1) / 6.0 *
		       fmax(change_size(change) < 0 ? -lean : lean, 0);
}

bool change_is_noise(const struct change *change)
{
	return fabs(change_size(change)) <= change_noise(change);
}

static bool is_of(const struct kcgmap_workload *origin, const char *owner)
{
	return owner_is(owner_of(origin), owner) || owner_is(top_owner_of(origin), owner);
}

/* The idle task would only mirror every other change. */
static bool is_on(const struct side *side, const struct kcgmap_workload *origin)
{
	return side->is_owner ? is_of(origin, side->name) : origin != &origin_idle;
}

/* For how long a group's containers ran on each side, and for how long their pods and the replicas of those did. */
struct seconds {
	double own[NR_SIDES];
	double pods[NR_SIDES];
};

static struct seconds *seconds_of(struct diff *diff, const struct subject *subject,
				  const struct row **group)
{
	*group = tally_add(&diff->groups, subject, &(struct weight){ 0 });
	return dict_get(&diff->seconds, group, sizeof(*group), sizeof(struct seconds));
}

/*
 * In a rollout only the new pods run their init containers. By its own time, one that is busy for a
 * second would outrank every lasting change. So a container that only one side has goes by its pods'.
 */
static double divisor_of(const struct seconds *seconds, int side)
{
	return seconds->own[!side] ? seconds->own[side] :
				     fmax(seconds->own[side], seconds->pods[side]);
}

/*
 * Samples come by chance, as in a Poisson process. If both sides had the same rate, a side's number
 * of samples would be that rate times its exposure: its seconds divided by its mean period.
 */
static struct change change_of(const struct diff *diff, int index, const struct weight *weight,
			       const struct seconds *seconds)
{
	struct change change = { .variance = 0 };
	double exposure = 0, inverse[NR_SIDES];

	change.weight[index] = *weight;
	if (!seconds->own[index] || !weight->period)
		return change;
	for (int i = 0; i < NR_SIDES; i++) {
		const struct weight *total = diff->sides[i].total.period ?
						     &diff->sides[i].total :
						     &diff->sides[index].total;
		double own = divisor_of(seconds, i) * total->samples / total->period;

		exposure += own;
		inverse[i] = own ? 1 / own : 0;
	}
	change.rate[index] = weight->period / divisor_of(seconds, index);
	change.variance = weight->samples / exposure * (inverse[AFTER] + inverse[BEFORE]);
	change.third_moment = change.variance * (inverse[AFTER] - inverse[BEFORE]);
	return change;
}

void diff_each(struct diff *diff, change_visitor *visit, void *data)
{
	for (int i = 0; i < NR_SIDES; i++) {
		const struct side *side = &diff->sides[i];

		for (size_t j = 0; j < side->event->stacks.count; j++) {
			const struct stack *stack = dict_at(&side->event->stacks, j);
			const struct row *group;
			struct change change;

			if (!is_on(side, stack->subject.origin))
				continue;
			change = change_of(diff, i, &stack->weight,
					   seconds_of(diff, &stack->subject, &group));
			visit(data, stack, group, &change);
		}
	}
}

bool diff_is_time(const struct diff *diff)
{
	return !strcmp(event_unit(diff->sides[AFTER].event), "nanoseconds");
}

char *diff_rate_text(const struct diff *diff, double rate, bool with_sign)
{
	return xasprintf(with_sign ? "%+.2f%s" : "%.2f%s",
			 diff_is_time(diff) ? 100 * rate / NS_PER_SEC : rate,
			 diff_is_time(diff) ? "%" : "/s");
}

char *diff_heading(const struct diff *diff)
{
	char *text = xasprintf("%s:", diff->sides[AFTER].event->name), *escaped;

	for (int i = 0; i < NR_SIDES; i++) {
		const struct side *side = &diff->sides[i];

		set_string(&text, "%s %s %s (%zu pod%s, %" PRIu64 " samples)", text,
			   i ? "to" : "from", side->name, side->pods.count,
			   plural(side->pods.count), side->total.samples);
	}
	escaped = text_escape(text, "");
	free(text);
	return escaped;
}

/* The pods of one ReplicaSet. */
struct generation {
	const struct kcgmap_workload *origin;
	uint64_t seen_ns; /* the time of day at which its first was seen */
	struct dict cgroups; /* from a node to the lowest id of its cgroups there */
};

/*
 * The first sightings decide, unless they are too close to tell. Then the cgroups on common nodes do,
 * which are numbered as they are made. They can't go first: an old ReplicaSet may add a late pod there.
 */
static int compare_ages(const struct generation *a, const struct generation *b)
{
	bool is_close = a->seen_ns < b->seen_ns + SIGHTING_MARGIN_NS &&
			b->seen_ns < a->seen_ns + SIGHTING_MARGIN_NS;
	int order = 0;

	for (size_t i = 0; is_close && i < a->cgroups.count; i++) {
		const uint64_t *other = dict_find_text(&b->cgroups, a->cgroups.entries[i]->key);

		if (other)
			order += KCG_COMPARE(*(uint64_t *)dict_at(&a->cgroups, i), *other);
	}
	return order ?: KCG_COMPARE(a->seen_ns, b->seen_ns);
}

static void release_generation(void *generation)
{
	dict_clear(&((struct generation *)generation)->cgroups, NULL);
}

static void add_to_generation(struct dict *generations, const struct lifetime *life)
{
	const struct kcgmap_workload *origin = life->subject.origin;
	struct generation *generation = dict_get_text(generations, origin->owner_name,
						      sizeof(*generation));
	uint64_t *lowest;

	if (!generation->origin || origin->seen_unix_ns < generation->seen_ns)
		generation->seen_ns = origin->seen_unix_ns;
	generation->origin = origin;
	if (!life->cgroup)
		return;
	lowest = dict_get_text(&generation->cgroups, life->subject.node ?: "", sizeof(*lowest));
	*lowest = *lowest && *lowest < life->cgroup ? *lowest : life->cgroup;
}

/* Name the sides after the two ReplicaSets of @top whose pods began last. */
static int choose_newest(struct diff *diff, const struct profile *profile, const char *top)
{
	const struct generation *newest[NR_SIDES] = { NULL };
	struct dict generations = { 0 };

	for (size_t i = 0; i < profile->lifetimes.count; i++) {
		const struct lifetime *life = dict_at(&profile->lifetimes, i);

		if (owner_is(top_owner_of(life->subject.origin), top))
			add_to_generation(&generations, life);
	}
	for (size_t i = 0; i < generations.count; i++) {
		const struct generation *next = dict_at(&generations, i);

		if (!newest[AFTER] || compare_ages(next, newest[AFTER]) > 0) {
			newest[BEFORE] = newest[AFTER];
			newest[AFTER] = next;
		} else if (!newest[BEFORE] || compare_ages(next, newest[BEFORE]) > 0) {
			newest[BEFORE] = next;
		}
	}
	for (int i = 0; i < NR_SIDES && newest[BEFORE]; i++)
		diff->sides[i].name = owner_text(owner_of(newest[i]->origin));
	if (!newest[BEFORE])
		log_msg("%zu ReplicaSet%s of %s ran during the recording, and it takes two; record during a rollout, or compare two recordings",
			generations.count, plural(generations.count), top);
	dict_clear(&generations, release_generation);
	return newest[BEFORE] ? 0 : -ENOENT;
}

/* The entry in @replicas for the pods that have @origin's owner, or for its pod if that has none. */
static double *replicas_of(struct dict *replicas, const struct kcgmap_workload *origin)
{
	char *key = xasprintf("%s/%s", origin->pod_namespace ?: "",
			      origin->owner_name      ?:
				      origin->pod_uid ?:
							"");
	double *seconds = dict_get_text(replicas, key, sizeof(*seconds));

	free(key);
	return seconds;
}

/* A pod ran for as long as the longest-lived of its containers. */
static void time_pods(struct side *side, struct dict *replicas)
{
	for (size_t i = 0; i < side->profile->lifetimes.count; i++) {
		const struct lifetime *life = dict_at(&side->profile->lifetimes, i);
		const struct kcgmap_workload *origin = life->subject.origin;
		double *longest, more;

		if (!is_on(side, origin) || !origin->pod_uid)
			continue;
		longest = dict_get_text(&side->pods, origin->pod_uid, sizeof(*longest));
		more = fmax((double)life->ns / NS_PER_SEC - *longest, 0);
		*longest += more;
		*replicas_of(replicas, origin) += more;
	}
}

static void time_groups(struct diff *diff, int index)
{
	struct side *side = &diff->sides[index];
	struct dict replicas = { 0 }, counted = { 0 }; /* each group has those of an owner once */

	time_pods(side, &replicas);
	for (size_t i = 0; i < side->profile->lifetimes.count; i++) {
		const struct lifetime *life = dict_at(&side->profile->lifetimes, i);
		const double *pods = replicas_of(&replicas, life->subject.origin);
		const struct row *group;
		struct seconds *seconds;
		bool *is_counted;

		if (!is_on(side, life->subject.origin))
			continue;
		seconds = seconds_of(diff, &life->subject, &group);
		seconds->own[index] += (double)life->ns / NS_PER_SEC;
		is_counted = dict_get(&counted, ((const void *[]){ group, pods }), 2 * sizeof(pods),
				      sizeof(*is_counted));
		if (!*is_counted)
			seconds->pods[index] += *pods;
		*is_counted = true;
	}
	dict_clear(&counted, NULL);
	dict_clear(&replicas, NULL);
}

/* Add up how long the side's containers ran, and what was sampled in them. */
static int measure(struct diff *diff, int index)
{
	struct side *side = &diff->sides[index];
	const struct profile *profile = side->profile;

	time_groups(diff, index);
	if (side->is_owner && !side->pods.count) {
		log_msg("no pod of %s ran during the recording; 'kcgmap perf report --by owner' lists the owners",
			side->name);
		return -ENOENT;
	}
	if (profile->events.count != 1) {
		log_msg("%s has samples of %zu events, and a diff takes one%s", side->name,
			profile->events.count,
			profile->events.count ? "; choose it with --event" : "");
		return -EINVAL;
	}
	side->event = dict_at(&profile->events, 0);
	for (size_t i = 0; i < side->event->stacks.count; i++) {
		const struct stack *stack = dict_at(&side->event->stacks, i);

		if (is_on(side, stack->subject.origin))
			weight_add(&side->total, &stack->weight);
	}
	return 0;
}

static int check_events(const struct diff *diff)
{
	char *before = event_plain_name(diff->sides[BEFORE].event->name);
	char *after = event_plain_name(diff->sides[AFTER].event->name);
	int err = strcmp(before, after) ? -EINVAL : 0;

	if (err)
		log_msg("%s counts %s and %s counts %s; record both with the same event",
			diff->sides[BEFORE].name, before, diff->sides[AFTER].name, after);
	free(before);
	free(after);
	return err;
}

static int check_namespace(const struct profile *profile, const char *owner)
{
	const char *namespace = NULL;

	for (size_t i = 0; i < profile->lifetimes.count; i++) {
		const struct lifetime *life = dict_at(&profile->lifetimes, i);
		const struct kcgmap_workload *origin = life->subject.origin;

		if (!is_of(origin, owner))
			continue;
		if (namespace && !same_text(namespace, origin->pod_namespace)) {
			log_msg("several namespaces have a %s; choose one with -n", owner);
			return -EINVAL;
		}
		namespace = origin->pod_namespace;
	}
	return 0;
}

static int load_owners(struct diff *diff, struct profile *profile,
		       const struct report_request *request, char *const *operands, int nr_operands)
{
	struct report_request pods = *request;
	int err;

	/* This spares the user notes on what isn't compared. */
	pods.filter.no_host = true;
	if (nr_operands == 1 && !pods.filter.owner)
		pods.filter.owner = operands[0];
	err = report_load(profile, &pods);
	for (int i = 0; i < NR_SIDES; i++) {
		diff->sides[i] = (struct side){ .is_owner = true, .profile = profile };
		diff->sides[i].name = nr_operands == NR_SIDES ? xstrdup(operands[i]) : NULL;
	}
	for (int i = 0; i < nr_operands && !err; i++)
		err = check_namespace(profile, operands[i]);
	diff->columns = (struct columns){ { "container" }, 1 };
	return err ?: nr_operands == 1 ? choose_newest(diff, profile, operands[0]) : 0;
}

/* A recording that was made without the kubelet's answers has pods, and no owner for any. */
static bool lacks_owners(const struct profile *profile)
{
	bool has_pods = false;

	for (size_t i = 0; i < profile->lifetimes.count; i++) {
		const struct lifetime *life = dict_at(&profile->lifetimes, i);

		if (!life->subject.origin->pod_uid)
			continue;
		if (top_owner_is_known(life->subject.origin))
			return false;
		has_pods = true;
	}
	return has_pods;
}

static int load_recordings(struct diff *diff, struct profile *profiles,
			   const struct report_request *request, char *const *operands)
{
	struct report_request one = *request;
	int err = 0;

	diff->columns = (struct columns){ { "namespace", "top-owner", "container" }, 3 };
	one.report.columns = diff->columns;
	for (int i = 0; i < NR_SIDES && !err; i++) {
		diff->sides[i] = (struct side){ xstrdup(operands[i]), .profile = &profiles[i] };
		one.inputs = (const char **)&operands[i];
		one.nr_inputs = 1;
		if (i == AFTER) {
			profiles[AFTER].frames = profiles[BEFORE].frames;
			profiles[BEFORE].frames = (struct frames){ 0 };
		}
		err = report_load(&profiles[i], &one);
	}
	if (!err && lacks_owners(&profiles[BEFORE]) != lacks_owners(&profiles[AFTER])) {
		log_msg("only one recording knows the pods' owners, so containers are paired by namespace and name alone");
		diff->columns = (struct columns){ { "namespace", "container" }, 2 };
	}
	return err;
}

int diff_run(const struct report_request *request, char *const *operands, int nr_operands)
{
	struct diff diff = { .groups.columns = &diff.columns };
	struct profile profiles[NR_SIDES] = { 0 };
	struct report report = request->report;
	int err = request->nr_inputs ?
			  load_owners(&diff, &profiles[AFTER], request, operands, nr_operands) :
			  load_recordings(&diff, profiles, request, operands);

	err = err ?: measure(&diff, BEFORE) ?: measure(&diff, AFTER) ?: check_events(&diff);
	report.profile = &profiles[AFTER];
	report.columns = diff.columns;
	report.diff = &diff;
	err = err ?: request->print(&report, stdout);
	for (int i = 0; i < NR_SIDES; i++) {
		free(diff.sides[i].name);
		dict_clear(&diff.sides[i].pods, NULL);
		profile_free(&profiles[i]);
	}
	dict_clear(&diff.seconds, NULL);
	tally_clear(&diff.groups);
	return err ? EXIT_FAILURE : EXIT_SUCCESS;
}

struct signed_profile {
	struct profile profile;
	struct event *event;
};

static void add_signed(void *data, const struct stack *stack,
		       const struct row *group __always_unused, const struct change *change)
{
	struct signed_profile *sum = data;
	struct stack copy = *stack;

	copy.weight.samples = change->weight[AFTER].samples - change->weight[BEFORE].samples;
	copy.weight.period = llround(change_size(change));
	profile_add(&sum->profile, sum->event, &copy);
}

/* As after pprof's own -base, the earlier side's samples are negative. */
int diff_pprof(const struct report *report, FILE *out)
{
	const struct event *event = report->diff->sides[AFTER].event;
	struct signed_profile sum = { .profile.duration_ns = NS_PER_SEC };
	int err;

	sum.event = profile_event(&sum.profile, event->name, true);
	diff_each(report->diff, add_signed, &sum);
	sum.event->unit = event->unit;
	sum.event->total = event->total;
	sum.profile.frames = report->profile->frames;
	err = report_pprof(&(struct report){ .profile = &sum.profile }, out);
	sum.profile.frames = (struct frames){ 0 };
	profile_free(&sum.profile);
	return err;
}
