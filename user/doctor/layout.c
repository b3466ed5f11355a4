// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Where the pods' cgroups are, beside where the configuration says that they should be. */
#include <inttypes.h>
#include <string.h>

#include "base/alloc.h"
#include "base/str.h"
#include "base/text.h"
#include "doctor/checks.h"
#include "node/limits.h"
#include "sync/strays.h"

/* Of the live workloads. */
struct census {
	size_t nr_ours, nr_named, nr_nameable, nr_unknown, nr_elsewhere, nr_look_alikes, nr_strays;
	size_t by_form[FORM_BARE + 1];
	bool drivers_differ;
	const struct member *sample; /* the one that best shows where pods are */
};

static const char *const form_names[] = {
	[FORM_CGROUPFS] = "cgroupfs",
	[FORM_SYSTEMD] = "systemd",
	[FORM_COLON] = "colon",
	[FORM_BARE] = "bare",
};

static int worth_as_sample(const struct member *member)
{
	return 2 * (member->verdict == VERDICT_KNOWN) + (member->site.kind == SITE_EXPECTED);
}

static void count_member(struct census *census, const struct member *member)
{
	census->nr_elsewhere += member->verdict == VERDICT_ELSEWHERE;
	census->nr_look_alikes += member->verdict == VERDICT_LOOK_ALIKE;
	if (!member_is_ours(member))
		return;
	census->nr_ours++;
	census->by_form[member->site.form]++;
	/* With another runtime's word, the colon form is Kata's way and no fault. */
	census->drivers_differ |= member->site.form == FORM_COLON &&
				  strstr(member->workload->cgroup, ":cri-containerd:");
	if (member->workload->pod)
		census->nr_named++;
	else if (member->verdict == VERDICT_KNOWN)
		census->nr_nameable++;
	else
		census->nr_unknown++;
	if (!census->sample || worth_as_sample(member) > worth_as_sample(census->sample))
		census->sample = member;
}

static void add_cgroups(struct diagnosis *diagnosis, const struct node *node,
			const struct member *sample)
{
	const char *mode = cgroup_mode(&node->mounts);
	const char *form = sample ? form_names[sample->site.form] : NULL;
	char *root = NULL;
	json_t *details;

	if (sample)
		root = sample->site.prefix_len ?
			       xstrndup(sample->site.prefix, sample->site.prefix_len) :
			       xstrdup("/");
	details = json_pack("{ss so so}", "mode", mode, "pod_form", text_json(form), "pod_root",
			    text_json(root));
	if (!sample)
		add_fact(diagnosis, "cgroups", details, "%s, with no pods yet", mode);
	else if (sample->site.form == FORM_BARE)
		add_fact(diagnosis, "cgroups", details, "%s, with containers but no pod cgroups",
			 mode);
	else
		add_fact(diagnosis, "cgroups", details, "%s, with pods under %s in the %s form",
			 mode, root, form);
	free(root);
}

static void compare_with_settings(struct diagnosis *diagnosis, const struct settings *settings,
				  const struct census *census)
{
	const char *driver = settings->value[SET_CGROUP_DRIVER];
	const struct site *site = &census->sample->site;
	enum site_form configured = same_text(driver, "systemd") ? FORM_SYSTEMD : FORM_CGROUPFS;

	if (census->drivers_differ) {
		add_finding(
			diagnosis, LEVEL_PROBLEM,
			"set SystemdCgroup = true in the runc options of /etc/containerd/config.toml, and restart containerd",
			"cgroup driver mismatch: the kubelet uses systemd and containerd uses cgroupfs, so containers escape their pods' limits and may restart without end");
		return;
	}
	if (site->form == FORM_BARE || site->form == FORM_COLON)
		return;
	if (driver && !census->by_form[configured])
		add_finding(
			diagnosis, LEVEL_NOTE,
			site->form == FORM_SYSTEMD ?
				"nothing is needed, or set cgroupDriver: systemd" :
				"nothing is needed, or set cgroupDriver: cgroupfs",
			"%s says %s, but pods are in the %s form, as when the runtime chooses the driver",
			settings->origin[SET_CGROUP_DRIVER], driver, form_names[site->form]);
	if (site->kind != SITE_EXPECTED)
		add_finding(diagnosis, LEVEL_NOTE,
			    "to be surest against look-alikes, give --cgroup-root",
			    "the cgroup root is taken to be %s, but pods are under %.*s",
			    settings->value[SET_CGROUP_ROOT], (int)site->prefix_len ?: 1,
			    site->prefix);
}

static void add_workloads(struct diagnosis *diagnosis, const struct census *census,
			  const struct kcgmap_stats *stats)
{
	add_fact(diagnosis, "workloads",
		 json_pack("{sI sI sI sI sI sI sI}", "live", (json_int_t)census->nr_ours, "named",
			   (json_int_t)census->nr_named, "foreign",
			   (json_int_t)census->nr_elsewhere, "look_alikes",
			   (json_int_t)census->nr_look_alikes, "strays",
			   (json_int_t)census->nr_strays, "ended", (json_int_t)stats->ended,
			   "overflows", (json_int_t)stats->overflows),
		 "%zu live, %zu of them named, %" PRIu64 " ended, %zu not this node's",
		 census->nr_ours, census->nr_named, stats->ended,
		 census->nr_elsewhere + census->nr_look_alikes);
	if (census->nr_nameable)
		add_finding(diagnosis, LEVEL_WARNING, FIX_DAEMON,
			    "the names of %zu workload%s are known but not published",
			    census->nr_nameable, plural(census->nr_nameable));
	if (census->nr_unknown)
		add_finding(diagnosis, LEVEL_WARNING,
			    "run 'kcgmap doctor PID' with a pid from 'kcgmap ps'",
			    "no source knows the pod of %zu workload%s", census->nr_unknown,
			    plural(census->nr_unknown));
	if (stats->overflows)
		add_finding(diagnosis, LEVEL_WARNING, "look for a flood of them with 'kcgmap pods'",
			    "%" PRIu64
			    " cgroups came past one of kcgmap's limits, and are not known",
			    stats->overflows);
}

void check_layout(struct diagnosis *diagnosis, const struct node *node, const struct roster *roster,
		  struct catalog *catalog)
{
	struct kcgmap_stats stats = { 0 };
	char *strays = NULL;
	struct dict paths = { 0 };
	struct census census = { .nr_strays = strays_find(roster, node, catalog, &paths, &strays) };

	dict_clear(&paths, NULL);
	for (size_t i = 0; i < roster->count; i++)
		if (!has_ended(roster->members[i].workload))
			count_member(&census, &roster->members[i]);
	if (roster->map)
		kcgmap_get_stats(roster->map, &stats, sizeof(stats));
	add_cgroups(diagnosis, node, census.sample);
	add_workloads(diagnosis, &census, &stats);
	if (strays)
		add_error(diagnosis, LEVEL_PROBLEM, strays);
	free(strays);
	if (census.sample)
		compare_with_settings(diagnosis, &node->settings, &census);
	else if (catalog->containers.count && !census.nr_strays &&
		 !setting_is_true(&node->settings, SET_CGROUPS_PER_QOS))
		add_finding(
			diagnosis, LEVEL_WARNING, FIX_DAEMON,
			"without pod cgroups, containers are found only once the daemon has run");
	else if (catalog->containers.count && census.nr_elsewhere)
		add_finding(diagnosis, LEVEL_WARNING, "check --node-cgroup",
			    "there are pods, but none that are this node's");
}

/* As in "kcgmap pods": null for no limit, and absent where it is not available. */
static void set_limit(json_t *object, const char *key, int64_t limit)
{
	if (limit != LIMIT_NOT_AVAILABLE)
		json_object_set_new(object, key,
				    limit == LIMIT_NONE ? json_null() : json_integer(limit));
}

static json_t *limits_json(const struct limits *limits)
{
	json_t *object = json_object();

	set_limit(object, "memory_bytes", limits->memory);
	set_limit(object, "swap_bytes", limits->swap);
	set_limit(object, "millicpus", limits->millicpus);
	set_limit(object, "cpus", limits->cpus);
	return object;
}

void check_resources(struct diagnosis *diagnosis, const struct node *node)
{
	struct limits machine = limits_of_machine();
	struct limits own = limits_of_cgroup(&node->mounts, node->settings.value[SET_NODE_CGROUP]);
	char *texts[] = {
		limit_format_bytes(machine.memory),
		limit_format_bytes(own.memory),
		limit_format_bytes(own.swap),
		limit_format_millicpus(own.millicpus),
		limit_format_millicpus(own.cpus > 0 ? own.cpus * 1000 : own.cpus),
	};

	add_fact(diagnosis, "machine", limits_json(&machine), "%s of memory, %" PRId64 " CPU%s",
		 texts[0], machine.cpus, plural(machine.cpus));
	add_fact(diagnosis, "limits", limits_json(&own), "memory %s, swap %s, cpu %s, cpuset %s",
		 texts[1], texts[2], texts[3], texts[4]);
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		free(texts[i]);
}
