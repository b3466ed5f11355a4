// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "model/owner.h"
#include "shared/clock.h"
#include "shared/workload.h"

/* How far from the time that its Job was due a CronJob's pod may first be seen. */
#define CRON_SPAN_MINUTES (24 * 60)

/* These controllers name each ReplicaSet after themselves and a label of its pods. */
static const struct {
	const char *kind;
	const char *label;
} above_replica_sets[] = {
	{ "Rollout", "rollouts-pod-template-hash" },
	{ "Deployment", "pod-template-hash" },
};

struct owner owner_of(const struct kcgmap_workload *w)
{
	if (!w->owner_kind || !w->owner_name)
		return (struct owner){ 0 };
	return (struct owner){ w->owner_kind, w->owner_name, strlen(w->owner_name) };
}

/*
 * A CronJob names each Job after the time that it is due, in minutes since 1970.
 * A number that a person chose, such as the date 28122026, is far from the time
 * when the pod ran.
 */
static bool is_due_time(const char *digits, const struct kcgmap_workload *w)
{
	long long seen = w->seen_unix_ns / NS_PER_SEC / 60;

	return strlen(digits) == 8 && strspn(digits, "0123456789") == 8 &&
	       llabs(strtoll(digits, NULL, 10) - seen) <= CRON_SPAN_MINUTES;
}

struct owner top_owner_of(const struct kcgmap_workload *w)
{
	struct owner owner = owner_of(w);
	const char *dash = owner.kind ? strrchr(owner.name, '-') : NULL;

	if (!dash || dash == owner.name || !dash[1])
		return owner;
	if (!strcmp(owner.kind, "Job") && is_due_time(dash + 1, w))
		return (struct owner){ "CronJob", owner.name, dash - owner.name };
	if (strcmp(owner.kind, "ReplicaSet"))
		return owner;
	for (size_t i = 0; i < ARRAY_SIZE(above_replica_sets); i++)
		if (!strcmp(dash + 1, kcgmap_get_label(w, above_replica_sets[i].label) ?: ""))
			return (struct owner){ above_replica_sets[i].kind, owner.name,
					       dash - owner.name };
	/* The label may be among those that were cut off. */
	if (w->flags & KCGMAP_WORKLOAD_LABELS_CUT)
		return (struct owner){ 0 };
	return owner;
}

bool owner_is_known(const struct kcgmap_workload *w)
{
	return owner_of(w).kind || kcg_labels_known(w);
}

bool top_owner_is_known(const struct kcgmap_workload *w)
{
	return owner_of(w).kind ? !!top_owner_of(w).kind : kcg_labels_known(w);
}

char *owner_text(struct owner owner)
{
	return owner.kind ? xasprintf("%s/%.*s", owner.kind, owner.len, owner.name) : NULL;
}

static bool names_kind(const char *word, size_t len, const char *kind)
{
	static const char *const short_names[][2] = {
		{ "cj", "CronJob" },	{ "deploy", "Deployment" },	   { "ds", "DaemonSet" },
		{ "rs", "ReplicaSet" }, { "rc", "ReplicationController" }, { "sts", "StatefulSet" },
		{ "ro", "Rollout" },
	};
	bool plural = len == strlen(kind) + 1 && word[len - 1] == 's';

	for (size_t i = 0; i < ARRAY_SIZE(short_names); i++)
		if (len == strlen(short_names[i][0]) && !strncmp(word, short_names[i][0], len))
			return !strcmp(kind, short_names[i][1]);
	return (len == strlen(kind) || plural) && !strncasecmp(word, kind, strlen(kind));
}

bool owner_is(struct owner owner, const char *text)
{
	const char *slash = strchr(text, '/');

	return owner.kind && slash && names_kind(text, strcspn(text, "./"), owner.kind) &&
	       !strncmp(slash + 1, owner.name, owner.len) && !slash[1 + owner.len];
}

json_t *top_owner_to_json(json_t *object, const struct kcgmap_workload *w)
{
	struct owner owner = top_owner_of(w);
	char *name = owner.kind ? xstrndup(owner.name, owner.len) : NULL;

	json_object_set_new(object, "top_owner_kind", text_json(owner.kind));
	json_object_set_new(object, "top_owner_name", text_json(name));
	free(name);
	return object;
}
