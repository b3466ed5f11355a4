// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Any bytes as a path: the answer lies within them, and depends only on the workload's part. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "nodes.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool condition)
{
	if (!condition)
		abort();
}

static void check_bounds(const char *path, size_t size, const struct kcg_identity *id)
{
	char *uid = malloc(id->uid_len + 1);

	require(id->uid + id->uid_len <= id->pod_len && id->pod_len <= id->len && id->len <= size);
	require(id->len == size || path[id->len] == '/');
	require(!id->container_id || id->container_id + KCG_CONTAINER_ID_LEN <= id->len);
	kcg_copy_uid(uid, path, id);
	require(!memchr(uid, '/', id->uid_len));
	free(uid);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const char *path = (const char *)data;
	static const struct kcg_nodes nodes;
	struct kcg_identity id, again;

	if (kcg_classify(path, size, &id)) {
		check_bounds(path, size, &id);
		require(id.uid_len && (kcg_qos_name(id.qos) || id.depth > 1));
		require(kcg_classify(path, id.len, &again) && !memcmp(&id, &again, sizeof(id)));
	}
	if (kcg_nodes_judge(&nodes, path, size, true, &id) == KCG_FOUND_UNDECIDED) {
		check_bounds(path, size, &id);
		require(kcg_nodes_judge(&nodes, path, id.len, true, &again) != KCG_FOUND_NO_POD);
	}
	if (kcg_classify_bare(path, size, 0, &id)) {
		check_bounds(path, size, &id);
		require(id.container_id && !id.uid_len);
	}
	return 0;
}
