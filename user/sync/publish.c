// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <errno.h>
#include <string.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/str.h"
#include "sync/publish.h"
#include "sync/strays.h"
#include "uapi/kcgmap.h"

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
	if (member->site.form != FORM_BARE)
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

/* The table keeps the names that it can't write yet, so there is no failure here. */
static void publish_to_table(struct publisher *publisher, struct roster *roster,
			     struct table_keeper *table, struct dict *others)
{
	for (size_t i = 0; i < roster->count; i++) {
		struct kcgmap_workload merged;

		if (member_merge(&roster->members[i], &merged))
			table_keeper_name(table, &merged);
	}
	strays_mark(&publisher->strays, roster->map, table_keeper_mark_stray, table);
	table_keeper_flush(table, others);
}

/* @others is as from table_keeper_flush(). Return: as names_writer_end(). */
static int write_file(struct publisher *publisher, struct roster *roster, const struct node *node,
		      const struct dict *others)
{
	const char *group = node->settings.value[SET_GROUP];
	const struct names_target target = {
		.path = node->settings.value[SET_NAMES_FILE],
		.group = group ? strtoul(group, NULL, 10) : NO_GROUP,
		.node_root = node->settings.value[SET_NODE_CGROUP],
		.layout = node->layout,
		.strays = &publisher->strays,
		.beside_module = roster_has_module(roster),
		.beside_bpf = roster->changes.backend == KCGMAP_BACKEND_BPF,
	};

	if (!names_writer_begin(&publisher->writer, &target))
		roster_recall_live(roster);
	for (size_t i = 0; i < roster->count; i++) {
		struct kcgmap_workload merged;

		member_merge(&roster->members[i], &merged);
		if (merged.flags & KCGMAP_WORKLOAD_VERIFIED)
			names_writer_put(&publisher->writer, &merged);
	}
	for (size_t i = 0; i < others->count; i++) {
		uint64_t key;

		memcpy(&key, others->entries[i]->key, sizeof(key));
		names_writer_put_cgroup(&publisher->writer, key % (1U << KCGMAP_HIERARCHY_BITS),
					key >> KCGMAP_HIERARCHY_BITS, dict_at(others, i));
	}
	/* Each version is a copy of the whole file, so only the last batch gets one. */
	return roster_is_behind(roster) ? 0 : names_writer_end(&publisher->writer);
}

static int publish_without_module(struct publisher *publisher, struct roster *roster,
				  struct table_keeper *table, const struct node *node, char **error)
{
	struct dict others = {};
	int written;

	if (table)
		table_keeper_set_layout(table, node->settings.value[SET_NODE_CGROUP], node->layout);
	if (table && roster->changes.backend == KCGMAP_BACKEND_BPF)
		publish_to_table(publisher, roster, table, &others);
	written = write_file(publisher, roster, node, &others);
	dict_clear(&others, NULL);
	for (size_t i = 0; i < roster->count; i++)
		roster_refresh(roster, &roster->members[i]);
	if (written < 0)
		return set_error(error, written,
				 "the module is not loaded and %s can't be written: %s; %s",
				 node->settings.value[SET_NAMES_FILE], strerror(-written),
				 written == -EACCES ? "run 'modprobe kcgmap', or run as root" :
						      "the daemon keeps the names until it can");
	publisher->nr_writes += written;
	return written && node->layout == KCG_LAYOUT_BARE;
}

int publish(struct publisher *publisher, struct roster *roster, struct table_keeper *table,
	    const struct node *node, char **error)
{
	int result, written;

	if (!roster_has_module(roster))
		return publish_without_module(publisher, roster, table, node, error);
	result = publish_to_module(publisher, roster, node, error);
	if (result < 0)
		return result;
	/* A program that opened the library before the module was loaded still reads the file. */
	written = write_file(publisher, roster, node, &(struct dict){});
	if (written < 0 && written != publisher->file_error)
		log_msg("can't write %s: %s; only programs that don't use the module will lack names",
			node->settings.value[SET_NAMES_FILE], strerror(-written));
	publisher->file_error = written;
	return result;
}
