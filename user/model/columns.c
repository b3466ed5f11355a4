// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <errno.h>
#include <inttypes.h>

#include "base/alloc.h"
#include "base/str.h"
#include "base/text.h"
#include "model/columns.h"
#include "model/missing.h"
#include "model/owner.h"

#define LABEL_PREFIX "label:"

/* A name means little without those that it is unique within, so they come along. */
static const struct {
	const char *name;
	const char *within;
} keys[] = {
	{ "namespace", NULL },	      { "pod", "namespace" }, { "container", "pod" },
	{ "owner", "namespace" },     { "qos", NULL },	      { "node", NULL },
	{ "top-owner", "namespace" }, { "comm", NULL },
};

static const char *label_key(const char *name)
{
	return starts_with(name, LABEL_PREFIX) ? name + strlen(LABEL_PREFIX) : NULL;
}

bool columns_have(const struct columns *columns, const char *name)
{
	for (size_t i = 0; i < columns->count; i++)
		if (!strcmp(columns->name[i], name))
			return true;
	return false;
}

static int add_column(struct columns *columns, const char *name, char **error)
{
	bool known = label_key(name) && *label_key(name);

	if (columns_have(columns, name))
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(keys) && !known; i++) {
		known = !strcmp(keys[i].name, name);
		if (known && keys[i].within && add_column(columns, keys[i].within, error))
			return -EINVAL;
	}
	if (!known)
		return set_error(error, -EINVAL, "'%s' is not " COLUMN_KEYS, name);
	if (columns->count == MAX_COLUMNS)
		return set_error(error, -EINVAL, "it takes at most %d columns", MAX_COLUMNS);
	columns->name[columns->count++] = xstrdup(name);
	return 0;
}

int columns_parse(struct columns *columns, const char *list, char **error)
{
	char *copy = xstrdup(list), *rest = copy;
	int err = 0;

	while (rest && !err)
		err = add_column(columns, strsep(&rest, ","), error);
	free(copy);
	return err;
}

void columns_free(struct columns *columns)
{
	while (columns->count)
		free(columns->name[--columns->count]);
}

char *column_value(const struct columns *columns, size_t column, const struct subject *subject)
{
	const struct kcgmap_workload *origin = subject->origin;
	const char *name = columns->name[column];

	if (label_key(name))
		return xstrdup(kcgmap_get_label(origin, label_key(name)));
	if (!strcmp(name, "owner"))
		return owner_text(owner_of(origin));
	if (!strcmp(name, "top-owner"))
		return owner_text(top_owner_of(origin));
	if (!strcmp(name, "node"))
		return xstrdup(subject->node);
	if (!strcmp(name, "comm"))
		return subject->comm && *subject->comm ? xstrdup(subject->comm) : NULL;
	for (int i = 0; i < NR_FIELDS; i++)
		if (!strcmp(name, kcg_fields[i].key))
			return xstrdup(kcg_field(origin, i));
	return NULL;
}

bool column_is_unknown(const struct columns *columns, size_t column,
		       const struct kcgmap_workload *origin)
{
	const char *name = columns->name[column];

	if (origin_kind(origin) != ORIGIN_POD)
		return false;
	if (label_key(name))
		return !has_all_labels(origin) && !kcgmap_get_label(origin, label_key(name));
	if (!strcmp(name, "owner"))
		return !owner_is_known(origin);
	return !strcmp(name, "top-owner") && !top_owner_is_known(origin);
}

char *cell_text(const struct columns *columns, size_t column, const struct cell *cell)
{
	const char *name = columns->name[column];
	char *text = xstrdup(cell->value), *marked;

	if (!text && !strcmp(name, "pod"))
		text = xstrdup(cell->pod_uid);
	if (!text && !strcmp(name, "container") && cell->container_id)
		text = xstrndup(cell->container_id, SHORT_ID_LEN);
	/* These pods get a row of their own, apart from those that are known to have no value. */
	if (!text && cell->unknown)
		text = xstrdup("?");
	if (column || cell->kind == ORIGIN_POD)
		return text;
	marked = xasprintf("[%s]%s", origin_kind_names[cell->kind], text ?: "");
	free(text);
	return marked;
}

char *column_text(const struct columns *columns, size_t column, const struct subject *subject)
{
	const struct kcgmap_workload *origin = subject->origin;
	char *value = column_value(columns, column, subject), *text;

	text = cell_text(columns, column,
			 &(struct cell){ origin_kind(origin), value,
					 column_is_unknown(columns, column, origin),
					 origin->pod_uid, origin->container_id });
	free(value);
	return text;
}

/* NULL where "-" is the plain truth, or where the row's mark, such as [unnamed], explains it. */
static const char *why_no_value(const char *name, const struct kcgmap_workload *origin)
{
	if (!strcmp(name, "node"))
		return "only a label file names it";
	if (!strcmp(name, "comm") && origin != &origin_idle)
		return "their thread ended too soon, or is outside this pid namespace";
	if (origin_kind(origin) != ORIGIN_POD)
		return NULL;
	if (!strcmp(name, "qos"))
		return "their cgroups don't show it, and it hasn't come from the kubelet's API; 'kcgmap doctor' shows whether the daemon reaches that";
	return !label_key(name) && ends_with(name, "owner") ? "their pods have no controller" :
							      NULL;
}

/* What to say of the samples of @subject, or NULL. The caller frees it. */
static char *describe_gap(const struct columns *columns, size_t column,
			  const struct subject *subject)
{
	const char *name = columns->name[column], *why = why_no_value(name, subject->origin);
	char *value;

	if (column_is_unknown(columns, column, subject->origin))
		return xasprintf("have no %s: it isn't known, for lack of %s", name,
				 missing_text(missing_for_labels(subject->origin)));
	if (!why)
		return NULL;
	value = column_value(columns, column, subject);
	if (!value)
		return xasprintf("have no %s: %s", name, why);
	free(value);
	return NULL;
}

void column_gaps_add(struct dict *gaps, const struct columns *columns,
		     const struct subject *subject, uint64_t samples)
{
	for (size_t i = 0; i < columns->count; i++) {
		char *text = describe_gap(columns, i, subject);

		if (text)
			*(uint64_t *)dict_get_text(gaps, text, sizeof(samples)) += samples;
		free(text);
	}
}

void column_gaps_print(const struct dict *gaps, const char *prefix, FILE *out)
{
	for (size_t i = 0; i < gaps->count; i++) {
		char *text = text_escape(gaps->entries[i]->key, "");

		fprintf(out, "%s%" PRIu64 " samples %s\n", prefix, *(uint64_t *)dict_at(gaps, i),
			text);
		free(text);
	}
}
