// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <errno.h>
#include <string.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/str.h"
#include "sync/publish.h"

void publisher_reset(struct publisher *publisher)
{
	netlink_close(&publisher->netlink);
	publisher->told_node = false;
}

void publisher_free(struct publisher *publisher)
{
	publisher_reset(publisher);
	names_writer_free(&publisher->writer);
}

static int send_member(struct publisher *publisher, struct roster *roster, struct member *member,
		       char **error)
{
	struct kcgmap_workload merged;
	int err;

	if (member->refused || !member_merge(member, &merged))
		return 0;
	if (member->place.form != FORM_BARE)
		merged.pod_uid = merged.qos = NULL;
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

static bool has_live_bare_workload(const struct roster *roster)
{
	for (size_t i = 0; i < roster->count; i++)
		if (place_is_ours(&roster->members[i].place) &&
		    roster->members[i].place.form == FORM_BARE &&
		    !has_ended(roster->members[i].workload))
			return true;
	return false;
}

/* The module's setting can't be read, but bare workloads show that it is off. */
static bool must_tell_node(const struct publisher *publisher, const struct roster *roster,
			   const struct settings *settings)
{
	bool per_qos = setting_is_true(settings, SET_CGROUPS_PER_QOS);

	if (!settings->value[SET_NODE_CGROUP])
		return false;
	if (publisher->told_node)
		return per_qos != publisher->per_qos;
	return !per_qos || (strcmp(settings->origin[SET_CGROUPS_PER_QOS], ORIGIN_DEFAULT) &&
			    has_live_bare_workload(roster));
}

static int publish_to_module(struct publisher *publisher, struct roster *roster,
			     const struct settings *settings, char **error)
{
	int err = 0;

	for (size_t i = 0; i < roster->count && !err; i++)
		err = send_member(publisher, roster, &roster->members[i], error);
	if (err || !must_tell_node(publisher, roster, settings))
		return err;
	publisher->per_qos = setting_is_true(settings, SET_CGROUPS_PER_QOS);
	publisher->nr_writes++;
	err = netlink_set_node(&publisher->netlink, settings->value[SET_NODE_CGROUP],
			       publisher->per_qos, error);
	publisher->told_node = !err;
	return err ?: 1;
}

/* Return: as names_writer_end(). */
static int write_file(struct publisher *publisher, const struct roster *roster,
		      const struct settings *settings)
{
	const char *group = settings->value[SET_GROUP];
	bool per_qos = setting_is_true(settings, SET_CGROUPS_PER_QOS);
	const struct names_target target = {
		.path = settings->value[SET_NAMES_FILE],
		.group = group ? strtoul(group, NULL, 10) : NO_GROUP,
		.bare_node = per_qos ? NULL : settings->value[SET_NODE_CGROUP],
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
			   const struct settings *settings, char **error)
{
	int written = write_file(publisher, roster, settings);

	if (written < 0)
		return set_error(
			error, written,
			"the module is not loaded and %s can't be written: %s; run 'modprobe kcgmap', or run as root",
			settings->value[SET_NAMES_FILE], strerror(-written));
	publisher->nr_writes += written;
	for (size_t i = 0; written && i < roster->count; i++)
		roster_refresh(roster, &roster->members[i]);
	return written && !setting_is_true(settings, SET_CGROUPS_PER_QOS);
}

/* A program that opened the library before the module was loaded still reads the file. */
static void copy_to_file(struct publisher *publisher, const struct roster *roster,
			 const struct settings *settings)
{
	int written = write_file(publisher, roster, settings);

	if (written < 0 && written != publisher->file_error)
		log_msg("can't write %s: %s; only programs that don't use the module will lack names",
			settings->value[SET_NAMES_FILE], strerror(-written));
	publisher->file_error = written;
}

int publish(struct publisher *publisher, struct roster *roster, const struct node *node,
	    char **error)
{
	int result;

	if (!roster_has_module(roster))
		return publish_to_file(publisher, roster, &node->settings, error);
	result = publish_to_module(publisher, roster, &node->settings, error);
	if (result >= 0)
		copy_to_file(publisher, roster, &node->settings);
	return result;
}
