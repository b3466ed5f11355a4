// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <errno.h>
#include <string.h>

#include "base/alloc.h"
#include "base/str.h"
#include "classify.h"
#include "model/filter.h"
#include "model/owner.h"
#include "model/selector.h"

static void want(struct filter *filter, enum kcg_field field, const char *value, size_t len)
{
	free(filter->wanted[field]);
	filter->wanted[field] = len ? xstrndup(value, len) : NULL;
}

static int require(struct filter *filter, enum kcg_field field, const char *value, size_t len,
		   char **error)
{
	want(filter, field, value, len);
	return len ? 0 : set_error(error, -EINVAL, "the %s is empty", kcg_fields[field].key);
}

static int require_pod(struct filter *filter, const char *value, char **error)
{
	const char *slash = strchr(value, '/'), *name = slash ? slash + 1 : value;

	filter->pod_has_namespace |= !!slash;
	if (slash && require(filter, FIELD_NAMESPACE, value, slash - value, error))
		return -EINVAL;
	return require(filter, FIELD_POD, name, strlen(name), error);
}

static int require_qos(struct filter *filter, const char *value, char **error)
{
	const char *name;

	for (unsigned int qos = KCGMAP_QOS_GUARANTEED; (name = kcg_qos_name(qos)); qos++)
		if (!strcasecmp(name, value))
			return require(filter, FIELD_QOS, name, strlen(name), error);
	return set_error(error, -EINVAL, "qos '%s' is not Guaranteed, Burstable or BestEffort",
			 value);
}

static int require_owner(struct filter *filter, const char *value, char **error)
{
	const char *slash = strchr(value, '/');

	if (!slash || slash == value || !slash[1])
		return set_error(error, -EINVAL, "'%s' is not KIND/NAME, such as deployment/web",
				 value);
	set_string(&filter->owner, "%s", value);
	return 0;
}

static int require_labels(struct filter *filter, const char *value, char **error)
{
	if (filter->selector)
		return set_error(error, -EINVAL,
				 "give one selector, with commas between its requirements");
	filter->selector = selector_parse(value, error);
	return filter->selector ? 0 : -EINVAL;
}

int filter_add(struct filter *filter, const char *key, const char *value, char **error)
{
	if (!strcmp(key, "namespace") || !strcmp(key, "all-namespaces")) {
		filter->all_namespaces |= !strcmp(key, "all-namespaces");
		if (!filter->pod_has_namespace)
			want(filter, FIELD_NAMESPACE, value,
			     filter->all_namespaces ? 0 : strlen(value));
		return 0;
	}
	if (!strcmp(key, "pod"))
		return require_pod(filter, value, error);
	if (!strcmp(key, "pod_uid"))
		return require(filter, FIELD_POD_UID, value, strlen(value), error);
	if (!strcmp(key, "container"))
		return require(filter, FIELD_CONTAINER, value, strlen(value), error);
	if (!strcmp(key, "qos"))
		return require_qos(filter, value, error);
	if (!strcmp(key, "owner"))
		return require_owner(filter, value, error);
	if (!strcmp(key, "selector"))
		return require_labels(filter, value, error);
	return set_error(error, -EINVAL,
			 "'%s' is not namespace, pod, pod_uid, container, qos, owner or selector",
			 key);
}

bool filter_is_active(const struct filter *filter)
{
	for (int i = 0; i < NR_FIELDS; i++)
		if (filter->wanted[i])
			return true;
	return filter->selector || filter->owner || filter->no_host;
}

static enum filter_verdict judge_labels(const struct selector *selector,
					const struct kcgmap_workload *origin)
{
	if (!selector)
		return FILTER_KEEP;
	if (!has_all_labels(origin) &&
	    selector_needs_more(selector, origin->labels, origin->nr_labels))
		return FILTER_UNSURE;
	return selector_matches(selector, origin->labels, origin->nr_labels) ? FILTER_KEEP :
									       FILTER_DROP;
}

static enum filter_verdict judge_owner(const char *wanted, const struct kcgmap_workload *origin)
{
	if (!wanted || owner_is(owner_of(origin), wanted) || owner_is(top_owner_of(origin), wanted))
		return FILTER_KEEP;
	return top_owner_is_known(origin) ? FILTER_DROP : FILTER_UNSURE;
}

enum filter_verdict filter_judge(const struct filter *filter, const struct kcgmap_workload *origin)
{
	enum filter_verdict verdict, by_owner;

	if (!filter_is_active(filter))
		return FILTER_KEEP;
	if (origin_kind(origin) > ORIGIN_UNNAMED)
		return origin == &origin_unknown ? FILTER_UNSURE : FILTER_DROP;
	verdict = judge_labels(filter->selector, origin);
	by_owner = judge_owner(filter->owner, origin);
	if (verdict != FILTER_DROP && by_owner != FILTER_KEEP)
		verdict = by_owner;
	for (int i = 0; i < NR_FIELDS && verdict != FILTER_DROP; i++) {
		if (!filter->wanted[i])
			continue;
		if (!kcg_field(origin, i))
			verdict = origin_lacks_names(origin) ? FILTER_UNSURE : FILTER_DROP;
		else if (strcmp(filter->wanted[i], kcg_field(origin, i)))
			verdict = FILTER_DROP;
	}
	return verdict;
}

enum missing filter_misses(const struct filter *filter, const struct kcgmap_workload *origin)
{
	if (origin == &origin_unknown)
		return MISSING_POD;
	if (judge_labels(filter->selector, origin) == FILTER_UNSURE ||
	    judge_owner(filter->owner, origin) == FILTER_UNSURE)
		return missing_for_labels(origin);
	return MISSING_NAMES;
}

bool filter_keeps(const struct filter *filter, const struct kcgmap_workload *origin, uint64_t count,
		  struct left_out *left_out)
{
	enum filter_verdict verdict = filter_judge(filter, origin);

	if (verdict == FILTER_UNSURE)
		left_out->count[filter_misses(filter, origin)] += count;
	return verdict == FILTER_KEEP;
}

void filter_free(struct filter *filter)
{
	for (int i = 0; i < NR_FIELDS; i++)
		free(filter->wanted[i]);
	free(filter->owner);
	selector_free(filter->selector);
}
