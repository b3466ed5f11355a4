// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <errno.h>
#include <string.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/str.h"
#include "sync/publish.h"
#include "sync/strays.h"

void publisher_reset(struct publisher *publisher)
{
	netlink_close(&publisher->netlink);
	publisher->told = KCG_LAYOUT_UNKNOWN;
}

void publisher_free(struct publisher *publisher)
{
	publisher_reset(publisher);
	names_writer_free(&publisher->writer);
	dict_clear(&publisher->strays, NULL);
}

static int send_member(struct publisher *publisher, struct roster *roster, struct member *member,
		       char **error)
{
	struct kcgmap_workload merged;
	int err;

	if (member->refused || !member_merge(member, &merged))
		return 0;
	if (member->place.form != FORM_BARE)
		merged.pod_uid = NULL;
	publisher->nr_writes++;
	err = netlink_set_names(&publisher->netlink, &merged, error);
	if (!err)
		roster_refresh(roster, member);
	/* One workload that the module won't name is no reason to leave out the rest. */
	if (err == -EINVAL || err == -ERANGE) {
		log_msg("can't name %s: %s", merged.cgroup, *error);
		member->refused = true;
	}
	return member->refused || err == -ESTALE ? 0 : err;
}

/* Return: as publish(). */
static int tell_layout(struct publisher *publisher, const struct roster *roster,
		       const struct node *node, char **error)
{
	bool is_default = !strcmp(node->settings.origin[SET_CGROUPS_PER_QOS], ORIGIN_DEFAULT);
	int err;

	/* The default tells the module nothing that a pod's cgroup hasn't shown it. */
	if (!node->layout || node->layout == publisher->told ||
	    (is_default && roster->root_is_right))
		return 0;
	publisher->nr_writes++;
	err = netlink_set_node(&publisher->netlink, node->settings.value[SET_NODE_CGROUP],
			       node->layout, error);
	/* The module needs to hear only of a node without pod cgroups. The rest is a help. */
	if (err && node->layout == KCG_LAYOUT_BARE)
		return err;
	publisher->told = node->layout;
	return node->layout == KCG_LAYOUT_BARE;
}

struct marking {
	struct publisher *publisher;
	char **error;
};

/* A stray that has just ended is refused, and one that is missed now is marked next time. */
static void mark_stray(uint32_t hierarchy, uint64_t id, void *context)
{
	const struct marking *marking = context;

	netlink_set_stray(&marking->publisher->netlink, hierarchy, id, marking->error);
}

static int publish_to_module(struct publisher *publisher, struct roster *roster,
			     const struct node *node, char **error)
{
	int result = 0;

	for (size_t i = 0; i < roster->count && !result; i++)
		result = send_member(publisher, roster, &roster->members[i], error);
	result = result ?: tell_layout(publisher, roster, node, error);
	if (!result)
		strays_mark(&publisher->strays, roster->map, mark_stray,
			    &(struct marking){ publisher, error });
	return result;
}

/* Return: as names_writer_end(). */
static int write_file(struct publisher *publisher, const struct roster *roster,
		      const struct node *node)
{
	const char *group = node->settings.value[SET_GROUP];
	const struct names_target target = {
		.path = node->settings.value[SET_NAMES_FILE],
		.group = group ? strtoul(group, NULL, 10) : NO_GROUP,
		.node_root = node->settings.value[SET_NODE_CGROUP],
		.layout = node->layout,
		.strays = &publisher->strays,
		.beside_module = roster_has_module(roster),
	};

	names_writer_begin(&publisher->writer, &target);
	for (size_t i = 0; i < roster->count; i++) {
		const struct member *member = &roster->members[i];
		struct kcgmap_workload merged;

		member_merge(member, &merged);
		if (merged.flags & KCGMAP_WORKLOAD_VERIFIED)
			names_writer_put(&publisher->writer, &merged);
	}
	return names_writer_end(&publisher->writer);
}

static int publish_to_file(struct publisher *publisher, struct roster *roster,
			   const struct node *node, char **error)
{
	int written = write_file(publisher, roster, node);

	if (written < 0)
		return set_error(
			error, written,
			"the module is not loaded and %s can't be written: %s; run 'modprobe kcgmap', or run as root",
			node->settings.value[SET_NAMES_FILE], strerror(-written));
	publisher->nr_writes += written;
	for (size_t i = 0; written && i < roster->count; i++)
		roster_refresh(roster, &roster->members[i]);
	return written && node->layout == KCG_LAYOUT_BARE;
}

/* A program that opened the library before the module was loaded still reads the file. */
static void copy_to_file(struct publisher *publisher, const struct roster *roster,
			 const struct node *node)
{
	int written = write_file(publisher, roster, node);

	if (written < 0 && written != publisher->file_error)
		log_msg("can't write %s: %s; only programs that don't use the module will lack names",
			node->settings.value[SET_NAMES_FILE], strerror(-written));
	publisher->file_error = written;
}

int publish(struct publisher *publisher, struct roster *roster, const struct node *node,
	    char **error)
{
	int result;

	if (!roster_has_module(roster))
		return publish_to_file(publisher, roster, node, error);
	result = publish_to_module(publisher, roster, node, error);
	if (result >= 0)
		copy_to_file(publisher, roster, node);
	return result;
}
