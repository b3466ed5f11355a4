// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The generic netlink family, through which a daemon says what only the kubelet knows. */
#include <linux/module.h>
#include <net/genetlink.h>

#include "netlink.h"
#include "resolve.h"
#include "task.h"
#include "view.h"

#define STRING_POLICY(max)                           \
	{                                            \
		.type = NLA_NUL_STRING, .len = (max) \
	}

static const struct nla_policy names_policy[] = {
	[KCGMAP_A_WORKLOAD] = { .type = NLA_U64 },
	[KCGMAP_A_NAMESPACE] = STRING_POLICY(KCGMAP_LABEL_NAME_MAX),
	[KCGMAP_A_POD] = STRING_POLICY(KCGMAP_OBJECT_NAME_MAX),
	[KCGMAP_A_CONTAINER] = STRING_POLICY(KCGMAP_LABEL_NAME_MAX),
	[KCGMAP_A_IMAGE] = STRING_POLICY(KCGMAP_IMAGE_MAX),
	[KCGMAP_A_OWNER_KIND] = STRING_POLICY(KCGMAP_LABEL_NAME_MAX),
	[KCGMAP_A_OWNER_NAME] = STRING_POLICY(KCGMAP_OBJECT_NAME_MAX),
	[KCGMAP_A_LABELS] = { .type = NLA_BINARY, .len = KCGMAP_LABELS_MAX },
	[KCGMAP_A_LABELS_CUT] = { .type = NLA_FLAG },
	[KCGMAP_A_POD_UID] = STRING_POLICY(KCGMAP_OBJECT_NAME_MAX),
	[KCGMAP_A_QOS] = NLA_POLICY_RANGE(NLA_U32, KCGMAP_QOS_GUARANTEED, KCGMAP_QOS_BESTEFFORT),
};

static const struct nla_policy node_policy[] = {
	[KCGMAP_A_CGROUP] = STRING_POLICY(KCG_NODE_ROOT_MAX),
	[KCGMAP_A_CGROUPS_PER_QOS] = NLA_POLICY_MAX(NLA_U8, 1),
};

static const struct nla_policy cgroup_policy[] = {
	[KCGMAP_A_HIERARCHY] = { .type = NLA_U32 },
	[KCGMAP_A_CGROUP_ID] = { .type = NLA_U64 },
};

static const u8 string_attrs[__KCGMAP_STR_COUNT] = {
	[KCGMAP_STR_POD_UID] = KCGMAP_A_POD_UID,
	[KCGMAP_STR_NAMESPACE] = KCGMAP_A_NAMESPACE,
	[KCGMAP_STR_POD] = KCGMAP_A_POD,
	[KCGMAP_STR_CONTAINER] = KCGMAP_A_CONTAINER,
	[KCGMAP_STR_IMAGE] = KCGMAP_A_IMAGE,
	[KCGMAP_STR_OWNER_KIND] = KCGMAP_A_OWNER_KIND,
	[KCGMAP_STR_OWNER_NAME] = KCGMAP_A_OWNER_NAME,
};

static struct genl_family family;

#define REFUSE(info, err, message)               \
	({                                       \
		GENL_SET_ERR_MSG(info, message); \
		err;                             \
	})

/* GENL_ADMIN_PERM asks for CAP_NET_ADMIN, which ordinary pods hold. */
static int check_rights(const struct sk_buff *skb, struct genl_info *info)
{
	if (!netlink_capable(skb, CAP_SYS_ADMIN))
		return REFUSE(info, -EPERM, "needs CAP_SYS_ADMIN in the initial user namespace");
	return 0;
}

static int get_string(struct genl_info *info, unsigned int type, const char **string)
{
	const struct nlattr *attr = info->attrs[type];

	if (!attr)
		return 0;
	*string = nla_data(attr);
	if (!**string || strlen(*string) + 1 != nla_len(attr)) {
		NL_SET_ERR_MSG_ATTR(info->extack, attr, "string is empty or has a NUL inside");
		return -EINVAL;
	}
	return 0;
}

static int get_labels(struct genl_info *info, struct kcg_fields *update)
{
	const struct nlattr *attr = info->attrs[KCGMAP_A_LABELS];
	int count;

	update->labels_cut = nla_get_flag(info->attrs[KCGMAP_A_LABELS_CUT]);
	if (!attr)
		return update->labels_cut ? REFUSE(info, -EINVAL, "cut mark without labels") : 0;
	update->labels = nla_data(attr);
	update->labels_len = nla_len(attr);
	count = kcg_labels_count(update->labels, update->labels_len);
	if (count < 0)
		return REFUSE(info, count, "labels aren't pairs of NUL-terminated key and value");
	update->nr_labels = count;
	return 0;
}

static int set_names(struct sk_buff *skb, struct genl_info *info)
{
	struct kcg_fields update = {};
	int err = check_rights(skb, info) ?: get_labels(info, &update);
	unsigned int i;

	for (i = 0; !err && i < __KCGMAP_STR_COUNT; i++)
		if (string_attrs[i])
			err = get_string(info, string_attrs[i], &update.strings[i]);
	if (err)
		return err;
	if (!info->attrs[KCGMAP_A_WORKLOAD])
		return REFUSE(info, -EINVAL, "workload is missing");
	if (info->attrs[KCGMAP_A_QOS])
		update.qos = nla_get_u32(info->attrs[KCGMAP_A_QOS]);

	err = kcg_workload_name(nla_get_u64(info->attrs[KCGMAP_A_WORKLOAD]), &update);
	if (err == -ESTALE)
		return REFUSE(info, err, "no such workload: it may have been recycled");
	if (err == -EINVAL)
		return REFUSE(info, err, "pod UID or QoS class contradicts the workload's cgroup");
	return err;
}

static bool is_cgroup_path(const char *path)
{
	return path[0] == '/' && !strstr(path, "//") && (!path[1] || path[strlen(path) - 1] != '/');
}

static int set_node(struct sk_buff *skb, struct genl_info *info)
{
	const struct nlattr *per_qos = info->attrs[KCGMAP_A_CGROUPS_PER_QOS];
	const char *root = NULL;
	int err = check_rights(skb, info) ?: get_string(info, KCGMAP_A_CGROUP, &root);
	enum kcg_layout layout = KCG_LAYOUT_NO_KUBELET;
	int due;

	if (err)
		return err;
	if (!root || !is_cgroup_path(root))
		return REFUSE(info, -EINVAL,
			      "cgroup is missing, or isn't a path such as / or /a/b");
	if (per_qos)
		layout = nla_get_u8(per_qos) ? KCG_LAYOUT_POD_CGROUPS : KCG_LAYOUT_BARE;
	due = kcg_set_layout(root, layout);
	if (due < 0)
		return REFUSE(info, due, "too many nodes without pod cgroups");
	if (due)
		kcg_sweep();
	return 0;
}

#define NO_SUCH_CGROUP "no such cgroup in v2 or a hierarchy with a controller"

static int get_cgroup_id(struct genl_info *info, u32 *hierarchy, u64 *id)
{
	if (!info->attrs[KCGMAP_A_HIERARCHY] || !info->attrs[KCGMAP_A_CGROUP_ID])
		return REFUSE(info, -EINVAL, "hierarchy or cgroup id is missing");
	*hierarchy = nla_get_u32(info->attrs[KCGMAP_A_HIERARCHY]);
	*id = nla_get_u64(info->attrs[KCGMAP_A_CGROUP_ID]);
	return 0;
}

static int set_stray(struct sk_buff *skb, struct genl_info *info)
{
	u32 hierarchy;
	u64 id;
	int result = check_rights(skb, info) ?: get_cgroup_id(info, &hierarchy, &id);

	if (result)
		return result;
	result = kcg_set_stray(hierarchy, id);
	if (result == -ENOENT)
		return REFUSE(info, result, NO_SUCH_CGROUP);
	if (result == -EINVAL)
		return REFUSE(info, result, "the cgroup is a root, or a workload's");
	if (result < 0)
		return REFUSE(info, result, "no room in the table of cgroups");
	if (result)
		kcg_sweep();
	return 0;
}

static int reply_with_path(struct genl_info *info, const char *path)
{
	struct sk_buff *reply = genlmsg_new(nla_total_size(strlen(path) + 1), GFP_KERNEL);
	void *header;

	if (!reply)
		return -ENOMEM;
	header = genlmsg_put_reply(reply, info, &family, 0, KCGMAP_CMD_GET_CGROUP);
	if (!header || nla_put_string(reply, KCGMAP_A_CGROUP, path)) {
		nlmsg_free(reply);
		return -EMSGSIZE;
	}
	genlmsg_end(reply, header);
	return genlmsg_reply(reply, info);
}

static int get_cgroup(struct sk_buff *skb, struct genl_info *info)
{
	u32 hierarchy;
	u64 id;
	int err = check_rights(skb, info) ?: get_cgroup_id(info, &hierarchy, &id);
	char *path;

	if (err)
		return err;
	path = kmalloc(KCG_PATH_BUFFER_SIZE, GFP_KERNEL);
	if (!path)
		return -ENOMEM;
	err = kcg_cgroup_path_by_id(hierarchy, id, path);
	if (err == -ENOENT)
		GENL_SET_ERR_MSG(info, NO_SUCH_CGROUP);
	else if (err)
		GENL_SET_ERR_MSG(info, "the cgroup's path is too long");
	else
		err = reply_with_path(info, path);
	kfree(path);
	return err;
}

#define COMMAND(number, handler, attrs)                                \
	{                                                              \
		.cmd = (number), .doit = (handler), .policy = (attrs), \
		.maxattr = ARRAY_SIZE(attrs) - 1                       \
	}

static const struct genl_ops commands[] = {
	COMMAND(KCGMAP_CMD_SET_NAMES, set_names, names_policy),
	COMMAND(KCGMAP_CMD_SET_NODE, set_node, node_policy),
	COMMAND(KCGMAP_CMD_GET_CGROUP, get_cgroup, cgroup_policy),
	COMMAND(KCGMAP_CMD_SET_STRAY, set_stray, cgroup_policy),
};

static struct genl_family family __ro_after_init = {
	.name = KCGMAP_GENL_NAME,
	.version = KCGMAP_GENL_VERSION,
	.netnsok = true,
	/* A sweep shouldn't hold up every other family. */
	.parallel_ops = true,
	.module = THIS_MODULE,
	.ops = commands,
	.n_ops = ARRAY_SIZE(commands),
};

int kcg_netlink_init(void)
{
	return genl_register_family(&family);
}

void kcg_netlink_exit(void)
{
	genl_unregister_family(&family);
}
