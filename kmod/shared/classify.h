/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* From a cgroup's path to its pod. Built into the module, the library and the fuzzer. */
#ifndef KCG_CLASSIFY_H
#define KCG_CLASSIFY_H

#ifdef __KERNEL__
#include <linux/types.h>
#else
#include <stdbool.h>
#include <stddef.h>
#endif

#include "../../include/uapi/kcgmap.h"

#define KCG_CONTAINER_ID_LEN 64

/**
 * struct kcg_identity - what a path says, as offsets into it
 * @uid: where the pod's UID starts
 * @uid_len: its length; 0 for a container outside any pod cgroup
 * @container_id: where the KCG_CONTAINER_ID_LEN digits start; 0 for none
 * @pod_len: length of the prefix that is the pod's cgroup, or without one, the
 *	container's parent. Whoever owns that directory made the workload.
 * @len: length of the prefix that is the workload's own cgroup
 * @depth: how many levels of the kubelet's tree lie above the pod, kubepods included
 * @qos: enum kcgmap_qos_class; unknown where the path doesn't show it
 * @systemd: the pod is a slice, whose name has '_' for each '-' of the UID
 * @docker: the container is outside any pod cgroup, and is Docker's
 * @not_understood: no pod was found, but the path goes below kubepods in a way
 *	that the kubelet's own cgroups don't
 */
struct kcg_identity {
	unsigned int uid;
	unsigned int uid_len;
	unsigned int container_id;
	unsigned int pod_len;
	unsigned int len;
	unsigned int depth;
	unsigned char qos;
	bool systemd;
	bool docker;
	bool not_understood;
};

/* Find the first pod in the @len bytes at @path, which need no NUL. */
bool kcg_classify(const char *path, unsigned int len, struct kcg_identity *id);

/*
 * For a node with "cgroupsPerQOS: false" whose root cgroup is the first
 * @node_len bytes of @path: find a runtime's default container cgroup.
 */
bool kcg_classify_bare(const char *path, unsigned int len, unsigned int node_len,
		       struct kcg_identity *id);

/* Write the UID as the kubelet spells it, and a NUL: @id->uid_len + 1 bytes. */
void kcg_copy_uid(char *dst, const char *path, const struct kcg_identity *id);

/* "Guaranteed", "Burstable", "BestEffort", or NULL. */
const char *kcg_qos_name(unsigned int qos);

#endif /* KCG_CLASSIFY_H */
