// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <errno.h>
#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>
#include <string.h>

#include "base/alloc.h"
#include "base/str.h"
#include "classify.h"
#include "node/netlink.h"
#include "shared/workload.h"

/* Holds the longest cgroup path, or every name at its longest: no nla_put() can fail. */
#define MESSAGE_MAX 8192

struct reply {
	bool done;
	int err;
	char *reason;
	char *cgroup;
};

void netlink_close(struct netlink *netlink)
{
	nl_socket_free(netlink->socket);
	netlink->socket = NULL;
}

static int connect_family(struct netlink *netlink, char **error)
{
	const int on = 1;
	int err;

	netlink->socket = nl_socket_alloc();
	err = netlink->socket ? genl_connect(netlink->socket) : -NLE_NOMEM;
	if (err) {
		netlink_close(netlink);
		return set_error(error, -EIO, "can't open a netlink socket: %s; allow AF_NETLINK",
				 nl_geterror(err));
	}
	netlink->family = genl_ctrl_resolve(netlink->socket, KCGMAP_GENL_NAME);
	if (netlink->family < 0) {
		netlink_close(netlink);
		return set_error(error, -ENODEV, "the module is not loaded; run 'modprobe kcgmap'");
	}
	/* Ask for the reason of a refusal, straight after the header of the request. */
	setsockopt(nl_socket_get_fd(netlink->socket), SOL_NETLINK, NETLINK_EXT_ACK, &on,
		   sizeof(on));
	setsockopt(nl_socket_get_fd(netlink->socket), SOL_NETLINK, NETLINK_CAP_ACK, &on,
		   sizeof(on));
	return 0;
}

static int on_refusal(struct sockaddr_nl *peer, struct nlmsgerr *refusal, void *context)
{
	struct nlmsghdr *header = (struct nlmsghdr *)((char *)refusal - NLMSG_HDRLEN);
	struct reply *reply = context;

	(void)peer;
	if ((header->nlmsg_flags & NLM_F_ACK_TLVS) && (header->nlmsg_flags & NLM_F_CAPPED)) {
		struct nlattr *text = nlmsg_find_attr(header, sizeof(*refusal), NLMSGERR_ATTR_MSG);

		if (text)
			reply->reason = xstrndup(nla_data(text), nla_len(text));
	}
	reply->err = refusal->error;
	reply->done = true;
	return NL_STOP;
}

static int on_ack(struct nl_msg *message, void *context)
{
	(void)message;
	((struct reply *)context)->done = true;
	return NL_STOP;
}

static int on_answer(struct nl_msg *message, void *context)
{
	struct nlattr *path = nlmsg_find_attr(nlmsg_hdr(message), GENL_HDRLEN, KCGMAP_A_CGROUP);
	struct reply *reply = context;

	if (path && !reply->cgroup)
		reply->cgroup = xstrndup(nla_data(path), nla_len(path));
	return NL_OK;
}

static int begin(struct netlink *netlink, int command, struct nl_msg **message, char **error)
{
	int err = netlink->socket ? 0 : connect_family(netlink, error);

	if (err)
		return err;
	*message = nlmsg_alloc_size(MESSAGE_MAX);
	if (!*message)
		return set_error(error, -ENOMEM, "out of memory");
	genlmsg_put(*message, NL_AUTO_PORT, NL_AUTO_SEQ, netlink->family, 0, 0, command,
		    KCGMAP_GENL_VERSION);
	return 0;
}

/* Send and free @message, and wait for its acknowledgement. */
static int transact(struct netlink *netlink, struct nl_msg *message, char **cgroup, char **error)
{
	struct nl_cb *callbacks = nl_socket_get_cb(netlink->socket);
	int status = nl_send_auto(netlink->socket, message);
	struct reply reply = { 0 };

	nl_cb_err(callbacks, NL_CB_CUSTOM, on_refusal, &reply);
	nl_cb_set(callbacks, NL_CB_ACK, NL_CB_CUSTOM, on_ack, &reply);
	nl_cb_set(callbacks, NL_CB_VALID, NL_CB_CUSTOM, on_answer, &reply);
	while (status >= 0 && !reply.done)
		status = nl_recvmsgs(netlink->socket, callbacks);
	nl_cb_put(callbacks);
	nlmsg_free(message);

	if (!reply.done) {
		netlink_close(netlink);
		reply.err = set_error(error, -EIO, "can't talk to the module: %s",
				      nl_geterror(status));
	} else if (reply.err == -EPERM) {
		set_error(
			error, 0,
			"the module takes names only with CAP_SYS_ADMIN; run as root, or add that capability");
	} else if (reply.err) {
		set_error(error, 0, "the module refused a request: %s",
			  reply.reason ?: strerror(-reply.err));
	}
	if (cgroup && !reply.err)
		*cgroup = reply.cgroup;
	else
		free(reply.cgroup);
	free(reply.reason);
	return reply.err;
}

static void put_labels(struct nl_msg *message, const struct kcgmap_workload *names)
{
	size_t size = 0;
	char *text;

	for (size_t i = 0; i < names->nr_labels; i++)
		size += strlen(names->labels[i].key) + strlen(names->labels[i].value) + 2;
	text = nla_data(nla_reserve(message, KCGMAP_A_LABELS, size));
	for (size_t i = 0; i < names->nr_labels; i++) {
		text = stpcpy(text, names->labels[i].key) + 1;
		text = stpcpy(text, names->labels[i].value) + 1;
	}
	if (names->flags & KCGMAP_WORKLOAD_LABELS_CUT)
		nla_put_flag(message, KCGMAP_A_LABELS_CUT);
}

int netlink_set_names(struct netlink *netlink, const struct kcgmap_workload *names, char **error)
{
	struct nl_msg *message;
	int err = begin(netlink, KCGMAP_CMD_SET_NAMES, &message, error);

	if (err)
		return err;
	nla_put_u64(message, KCGMAP_A_WORKLOAD, names->id);
	for (int i = 0; i < NR_FIELDS; i++)
		if (kcg_fields[i].attr && kcg_field(names, i))
			nla_put_string(message, kcg_fields[i].attr, kcg_field(names, i));
	for (unsigned int qos = KCGMAP_QOS_GUARANTEED; kcg_qos_name(qos); qos++)
		if (same_text(names->qos, kcg_qos_name(qos)))
			nla_put_u32(message, KCGMAP_A_QOS, qos);
	if (kcg_labels_known(names))
		put_labels(message, names);
	return transact(netlink, message, NULL, error);
}

int netlink_set_node(struct netlink *netlink, const char *cgroup, enum kcg_layout layout,
		     char **error)
{
	struct nl_msg *message;
	int err = begin(netlink, KCGMAP_CMD_SET_NODE, &message, error);

	if (err)
		return err;
	nla_put_string(message, KCGMAP_A_CGROUP, cgroup);
	if (layout >= KCG_LAYOUT_POD_CGROUPS)
		nla_put_u8(message, KCGMAP_A_CGROUPS_PER_QOS, layout != KCG_LAYOUT_BARE);
	return transact(netlink, message, NULL, error);
}

static int ask_of_cgroup(struct netlink *netlink, int command, unsigned int hierarchy, uint64_t id,
			 char **path, char **error)
{
	struct nl_msg *message;
	int err = begin(netlink, command, &message, error);

	if (err)
		return err;
	nla_put_u32(message, KCGMAP_A_HIERARCHY, hierarchy);
	nla_put_u64(message, KCGMAP_A_CGROUP_ID, id);
	return transact(netlink, message, path, error);
}

int netlink_set_stray(struct netlink *netlink, unsigned int hierarchy, uint64_t id, char **error)
{
	return ask_of_cgroup(netlink, KCGMAP_CMD_SET_STRAY, hierarchy, id, NULL, error);
}

int netlink_get_cgroup(struct netlink *netlink, unsigned int hierarchy, uint64_t id, char **path,
		       char **error)
{
	return ask_of_cgroup(netlink, KCGMAP_CMD_GET_CGROUP, hierarchy, id, path, error);
}
