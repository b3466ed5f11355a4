// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Root in any container may read the text in a loop, so a reader takes no lock
 * that a probe needs. It copies a workload and then checks that the slot wasn't
 * recycled meanwhile, as the reader of a seqcount does.
 */
#include <linux/cred.h>
#include <linux/mm.h>
#include <linux/mutex.h>
#include <linux/slab.h>

#include "view.h"

/* Makes reading, merging and replacing a workload's names one step. */
static DEFINE_MUTEX(naming_lock);

static bool try_copy_workload(s64 id, struct kcg_view *view, struct kcg_identity *identity)
{
	const struct kcg_workload *w = kcg_workload_find(id);
	const struct kcg_name_set *names;

	if (!w)
		return false;
	names = rcu_dereference(w->names);
	view->id = id;
	view->created_ns = w->created_ns;
	view->ended_ns = READ_ONCE(w->ended_ns);
	view->creator = w->creator;
	view->verified = names;
	*identity = w->identity;
	/* The length must be known to be good before it is used. */
	if (!kcg_workload_is_current(id))
		return false;
	memcpy(view->cgroup, kcg_workload_path(w), identity->len);
	memset(&view->fields, 0, sizeof(view->fields));
	if (names)
		kcg_name_set_read(names, view->names, &view->fields);
	return kcg_workload_is_current(id);
}

/* Fill @view, but for the fields that come from the path. */
static int copy_workload(s64 id, struct kcg_view *view, struct kcg_identity *identity)
{
	bool copied;

	rcu_read_lock();
	copied = try_copy_workload(id, view, identity);
	rcu_read_unlock();
	if (copied)
		return 0;
	return kcg_table_is_frozen() ? -ENODEV : -ESTALE;
}

/* Set the parts of @fields that the path in @view gives. */
static void read_identity(struct kcg_view *view, const struct kcg_identity *identity,
			  struct kcg_fields *fields)
{
	view->cgroup[identity->len] = '\0';
	fields->strings[KCGMAP_STR_CGROUP] = view->cgroup;
	fields->qos = identity->qos ?: fields->qos;
	if (identity->uid_len) {
		kcg_copy_uid(view->pod_uid, view->cgroup, identity);
		fields->strings[KCGMAP_STR_POD_UID] = view->pod_uid;
	}
	if (identity->container_id) {
		memcpy(view->container_id, view->cgroup + identity->container_id,
		       KCG_CONTAINER_ID_LEN);
		view->container_id[KCG_CONTAINER_ID_LEN] = '\0';
		fields->strings[KCGMAP_STR_CONTAINER_ID] = view->container_id;
	}
}

int kcg_workload_view(s64 id, struct kcg_view *view)
{
	struct kcg_identity identity;
	int err = copy_workload(id, view, &identity);

	if (!err)
		read_identity(view, &identity, &view->fields);
	return err;
}

/* Fill in the results of @out. Its buf_len becomes the size of @view's strings and labels. */
void kcg_view_describe(const struct kcg_view *view, struct kcgmap_ioc_describe *out)
{
	const struct kcg_fields *fields = &view->fields;
	unsigned int i;

	out->buf_len = fields->labels_len;
	for (i = 0; i < __KCGMAP_STR_COUNT; i++)
		out->buf_len += strlen(fields->strings[i] ?: "") + 1;
	out->nr_strings = __KCGMAP_STR_COUNT;
	out->nr_labels = fields->nr_labels;
	out->qos = fields->qos;
	out->state = (view->verified ? KCGMAP_STATE_VERIFIED : 0) |
		     (fields->labels ? KCGMAP_STATE_LABELS_KNOWN : 0) |
		     (fields->labels_cut ? KCGMAP_STATE_LABELS_CUT : 0);
	out->creator_uid = from_kuid(&init_user_ns, view->creator);
	out->created_ns = view->created_ns;
	out->ended_ns = view->ended_ns;
}

/* Does @update give a pod or a class other than the one in the path? */
static bool contradicts_path(const struct kcg_fields *path, const struct kcg_fields *update)
{
	const char *uid = path->strings[KCGMAP_STR_POD_UID];
	const char *claimed = update->strings[KCGMAP_STR_POD_UID];

	return (uid && claimed && strcmp(claimed, uid)) ||
	       (path->qos && update->qos && update->qos != path->qos);
}

static int merge_names(s64 id, const struct kcg_fields *update, struct kcg_view *view)
{
	struct kcg_fields path = {};
	struct kcg_identity identity;
	struct kcg_name_set *names;
	int err = copy_workload(id, view, &identity);

	lockdep_assert_held(&naming_lock);
	if (err)
		return err;
	read_identity(view, &identity, &path);
	if (contradicts_path(&path, update))
		return -EINVAL;
	if (!kcg_fields_merge(&view->fields, update) && view->verified)
		return 0;
	names = kcg_name_set_new(&view->fields);
	return names ? kcg_workload_set_names(id, names) : -ENOMEM;
}

/* Also fails with -ENOMEM, or with -EINVAL if @update contradicts the cgroup's path. */
int kcg_workload_name(s64 id, const struct kcg_fields *update)
{
	struct kcg_view *view = kvmalloc(sizeof(*view), GFP_KERNEL);
	int err;

	if (!view)
		return -ENOMEM;
	mutex_lock(&naming_lock);
	err = merge_names(id, update, view);
	mutex_unlock(&naming_lock);
	kvfree(view);
	return err;
}
