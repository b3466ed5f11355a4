// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "row.h"

/* @view is NULL for a process that couldn't be classified. */
void kcg_row_write(struct seq_file *m, const struct kcg_view *view)
{
	const char *const *strings;

	if (!view) {
		seq_puts(m, "\t-\t-\t-\t-\t-\t-\t-\t-\t-\n");
		return;
	}
	strings = view->fields.strings;
	kcg_format_value(m, strings[KCGMAP_STR_POD_UID]);
	kcg_format_value(m, kcg_qos_name(view->fields.qos));
	kcg_format_value(m, strings[KCGMAP_STR_CONTAINER_ID]);
	kcg_format_value(m, strings[KCGMAP_STR_NAMESPACE]);
	kcg_format_value(m, strings[KCGMAP_STR_POD]);
	kcg_format_value(m, strings[KCGMAP_STR_CONTAINER]);
	seq_put_decimal_ull(m, "\t", view->verified);
	seq_put_decimal_ull(m, "\t", view->id);
	kcg_format_value(m, strings[KCGMAP_STR_CGROUP]);
	seq_putc(m, '\n');
}

#define NO_NAMES "\t-\t-\t-\t0"

/* Namespace, pod and container lie one after another in a set of names, each with its NUL. */
static size_t name_columns_len(const struct kcg_name_set *names)
{
	if (!names)
		return strlen(NO_NAMES);
	return names->offsets[KCGMAP_STR_CONTAINER + 1] - names->offsets[KCGMAP_STR_NAMESPACE] + 2;
}

/* The columns namespace, pod, container and verified, each after a tab. */
static char *append_name_columns(char *end, const struct kcg_name_set *names)
{
	size_t start, len;

	if (!names)
		return kcg_append(end, NO_NAMES, strlen(NO_NAMES));
	start = names->offsets[KCGMAP_STR_NAMESPACE];
	len = name_columns_len(names);
	memcpy(end + 1, names->data + start, len - 2);
	end[0] = '\t';
	end[names->offsets[KCGMAP_STR_POD] - start] = '\t';
	end[names->offsets[KCGMAP_STR_CONTAINER] - start] = '\t';
	end[len - 2] = '\t';
	end[len - 1] = '1';
	return end + len;
}

/*
 * The quick way, for a workload with ready columns and no name that needs work.
 * Under RCU. Return: false, having written nothing, if kcg_row_write() must do it.
 */
bool kcg_row_write_ready(struct seq_file *m, s64 id)
{
	const struct kcg_workload *w = kcg_workload_find(id);
	const struct kcg_name_set *names;
	struct kcg_ready_columns ready;
	size_t path_len, len;
	const char *path;
	char *end;

	if (!w)
		return false;
	names = rcu_dereference(w->names);
	ready = w->ready;
	path_len = w->identity.len;
	if (!kcg_workload_is_current(id) || !ready.id_len || (names && !names->plain))
		return false;

	len = ready.identity_len + name_columns_len(names) + ready.id_len + path_len + 1;
	if (seq_get_buf(m, &end) <= len) {
		seq_commit(m, -1);
		return true;
	}
	path = kcg_workload_path(w);
	end = kcg_append(end, path + path_len, ready.identity_len);
	end = append_name_columns(end, names);
	end = kcg_append(end, path + path_len + ready.identity_len, ready.id_len);
	end = kcg_append(end, path, path_len);
	*end = '\n';
	if (!kcg_workload_is_current(id))
		return false;
	seq_commit(m, len);
	return true;
}
