/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The node that we run on: the user's settings, and the rest detected. */
#ifndef KCG_NODE_H
#define KCG_NODE_H

#include <jansson.h>
#include <sys/types.h>

#include "node/mounts.h"
#include "node/settings.h"
#include "nodes.h"

#define SERVICE_ACCOUNT_DIR "/var/run/secrets/kubernetes.io/serviceaccount"
#define NODE_TOKEN_FILE "/etc/kcgmap/token"

/* What the name sources have learned of the node. Either may be missing or wrong. */
struct node_evidence {
	bool lacks_kubelet_process; /* so it is not worth reading the name of every process */
	json_t *configz; /* the kubelet's configuration, fetched or saved */
	bool bare_containers; /* a bundle has put a pod's container outside any pod cgroup */
	bool pod_cgroups; /* a bundle has put one inside */
};

struct node {
	struct settings settings; /* SET_NODE_CGROUP is unset if it can't be told */
	struct cgroup_mounts mounts;
	uid_t owner; /* of its root cgroup */
	enum kcg_layout layout; /* as far as there is evidence; the setting has a default */
	bool kubelet_found; /* its process or its configuration */
	bool has_kubelet_process;
	char *kubelet_at_ip; /* a second URL to try, where the kubelet's address is unknown */
	char *unread; /* a message about a file of the kubelet's that can't be read, or NULL */
};

/* Replace @node, which starts zeroed. */
void node_detect(struct node *node, const struct settings *given,
		 const struct node_evidence *evidence);
void node_free(struct node *node);

/* Why no workload can be this node's, with the fix, or NULL. The caller frees it. */
char *node_problem(const struct node *node);

/* Whether there is a token, a certificate or a kubeconfig to show to the kubelet. */
bool node_has_credentials(const struct node *node);

#endif /* KCG_NODE_H */
