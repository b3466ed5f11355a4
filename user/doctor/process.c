// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Why one process has no pod, or no name. */
#include <errno.h>
#include <string.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"
#include "classify.h"
#include "doctor/checks.h"

/* The longest of the process's cgroups, as the one that says most; NULL if it has gone. */
static char *cgroup_of(pid_t pid)
{
	char *text = file_read("/proc/%d/cgroup", pid), *cgroup;
	const char *longest = NULL;

	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		const char *path = strchr(line, '/');

		if (path && (!longest || strlen(path) > strlen(longest)))
			longest = path;
	}
	cgroup = xstrdup(longest);
	free(text);
	return cgroup;
}

static void explain_no_pod(struct diagnosis *diagnosis, const struct node *node, const char *cgroup)
{
	struct kcg_identity id;

	if (!cgroup)
		add_finding(diagnosis, LEVEL_PROBLEM, NULL, "it has ended, and was in no pod");
	else if (!kcg_classify_bare(cgroup, strlen(cgroup), 0, &id))
		add_finding(diagnosis, LEVEL_PROBLEM, NULL,
			    "it is in no pod: its cgroup, %s, is not beneath a pod's", cgroup);
	else if (setting_is_true(&node->settings, SET_CGROUPS_PER_QOS))
		add_finding(diagnosis, LEVEL_PROBLEM,
			    "if the kubelet started it, give the daemon --cgroups-per-qos=false",
			    "it is in a container, %s, that has no pod cgroup", cgroup);
	else
		add_finding(
			diagnosis, LEVEL_PROBLEM, FIX_DAEMON,
			"without pod cgroups, its container is found only once the daemon has run");
}

static const char *fix_for(int64_t answer)
{
	switch (answer) {
	case -ESRCH:
		return "check the pid: it must be of this pid namespace, and have run since the module was loaded";
	case -ENOSPC:
		return "look for a flood of cgroups with 'kcgmap pods'";
	case -EAGAIN:
		return FIX_DAEMON;
	case -ENODATA:
		return "kcgmap doesn't know this layout, so please report the process's cgroup";
	case -ESTALE:
		return "ask sooner, since ended workloads give way to new ones";
	case -EOPNOTSUPP:
		return "run in the node's own namespaces, or load the module";
	default:
		return "try again";
	}
}

static void explain_site(struct diagnosis *diagnosis, const struct node *node,
			 const struct member *member)
{
	const struct site *site = &member->site;

	if (member->verdict == VERDICT_LOOK_ALIKE)
		add_finding(
			diagnosis, LEVEL_PROBLEM, "if they do belong there, give --cgroup-root",
			"its cgroup is a look-alike: it has a real pod's UID, but is under %.*s, where this node's pods are not",
			(int)site->prefix_len ?: 1, site->prefix);
	else if (site->kind == SITE_OUTSIDE)
		add_finding(diagnosis, LEVEL_PROBLEM,
			    "run the daemon on its node, or correct --node-cgroup",
			    "its cgroup is not beneath this node's, %s",
			    node->settings.value[SET_NODE_CGROUP] ?: "which is unknown");
	else if (site->kind == SITE_NESTED)
		add_finding(diagnosis, LEVEL_PROBLEM,
			    "run a daemon in there, or give --node-cgroup",
			    "its pod is inside a container or a user's slice, as on a kind node");
	else
		add_finding(
			diagnosis, LEVEL_PROBLEM, "if that user runs a node, give --node-cgroup",
			"its pod's cgroup was made by user %d, not by the node, so it may be a look-alike",
			(int)member->workload->creator_uid);
}

static void explain_names(struct diagnosis *diagnosis, const struct node *node,
			  const struct member *member)
{
	const struct kcgmap_workload *workload = member->workload;
	bool known = member->verdict == VERDICT_KNOWN;

	if (!workload->pod && !member_is_ours(member))
		explain_site(diagnosis, node, member);
	else if (!workload->pod && !known)
		add_finding(diagnosis, LEVEL_PROBLEM, "check the sources with 'kcgmap doctor'",
			    "no source knows its %s, which may be gone or not the kubelet's",
			    workload->pod_uid ? "pod" : "container");
	else if (!workload->pod || (!workload->container && known && member->names.container))
		add_finding(diagnosis, LEVEL_PROBLEM, FIX_DAEMON,
			    "its names are known but not published");
	else if (!workload->container_id)
		add_finding(diagnosis, LEVEL_NOTE, NULL,
			    "it is in the pod's cgroup, outside any container");
	else if (!workload->container)
		add_finding(
			diagnosis, LEVEL_NOTE,
			"let the daemon read the runtime's bundles, with --host-root or --bundle-dir",
			"no source lists its container, which may be the sandbox");
}

/*
 * The roster's own handle looks up no threads, and may be on another back end with other
 * ids. So its member is found by the cgroup: the one with the same id, or else the latest.
 */
static int64_t look_up(const struct roster *roster, pid_t pid, const struct member **member)
{
	struct kcgmap *map = kcgmap_open(0) ?: kcgmap_open(KCGMAP_NO_MODULE);
	int64_t answer = map ? kcgmap_lookup(map, pid) : -EOPNOTSUPP;
	const struct kcgmap_workload *w = NULL;

	*member = NULL;
	if (answer > 0)
		answer = kcgmap_describe(map, answer, &w) ?: answer;
	for (size_t i = 0;
	     w && i < roster->count && !(*member && (*member)->workload->id == answer); i++)
		if (!strcmp(roster->members[i].workload->cgroup, w->cgroup))
			*member = &roster->members[i];
	kcgmap_release(w);
	kcgmap_close(map);
	return answer;
}

void check_process(struct diagnosis *diagnosis, const struct node *node,
		   const struct roster *roster, pid_t pid)
{
	static const struct kcgmap_workload nothing;
	const struct member *member;
	int64_t answer = look_up(roster, pid, &member);
	const struct kcgmap_workload *workload = member ? member->workload : &nothing;
	char *cgroup = member ? xstrdup(workload->cgroup) : cgroup_of(pid);
	json_t *details = json_pack("{si so so so so so}", "pid", pid, "pod_uid",
				    text_json(workload->pod_uid), "namespace",
				    text_json(workload->pod_namespace), "pod",
				    text_json(workload->pod), "container",
				    text_json(workload->container), "cgroup", text_json(cgroup));

	if (answer > 0 && !member)
		answer = -EAGAIN;
	if (workload->pod)
		add_fact(diagnosis, "process", details, "%d is in pod %s/%s, container %s", pid,
			 workload->pod_namespace ?: "-", workload->pod, workload->container ?: "-");
	else
		add_fact(diagnosis, "process", details, "%d: %s", pid,
			 member ? cgroup : kcgmap_explain(answer));
	if (member)
		explain_names(diagnosis, node, member);
	else if (!answer)
		explain_no_pod(diagnosis, node, cgroup);
	else
		add_finding(diagnosis, LEVEL_PROBLEM, fix_for(answer), "its pod is not known (%s)",
			    kcgmap_explain(answer));
	free(cgroup);
}
