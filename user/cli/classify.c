// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/lines.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "model/key.h"
#include "nodes.h"
#include "shared/util.h"

static const char usage[] =
	"Usage: kcgmap classify [OPTION...] [PATH...]\n"
	"Print the pod UID, QoS class and container id of each cgroup path, separated by\n"
	"tabs, with - for none. Without a PATH, read one per line from standard input.\n"
	"Quotes, spaces and the kernel's \" (deleted)\" around a path are ignored.\n"
	"This needs neither the module nor the cgroups themselves.\n";

static void classify(char *text, const struct kcg_nodes *nodes)
{
	const char *path = key_unpaste(text);
	size_t len = strnlen(path, UINT_MAX);
	struct kcg_identity id;
	enum kcg_finding finding = kcg_nodes_judge(nodes, path, len, true, &id);
	char *uid, *column;

	if (key_path_ups(path, len))
		log_msg("%s: %s", path, key_namespace_advice);
	if (finding == KCG_FOUND_NOT_UNDERSTOOD)
		log_msg("%s: it is below kubepods, but shows no pod", path);
	if (finding != KCG_FOUND_WORKLOAD) {
		puts("-\t-\t-");
		return;
	}
	uid = xmalloc(id.uid_len + 1);
	kcg_copy_uid(uid, path, &id);
	column = text_column(id.uid_len ? uid : NULL);
	printf("%s\t%s\t%.*s\n", column, kcg_qos_name(id.qos) ?: "-", KCG_CONTAINER_ID_LEN,
	       id.container_id ? path + id.container_id : "-");
	free(column);
	free(uid);
}

static int classify_lines(const struct kcg_nodes *nodes)
{
	struct lines lines = {};

	while (lines_next_item(&lines))
		classify(lines.text, nodes);
	return lines_finish(&lines);
}

int cmd_classify(int argc, char **argv)
{
	const char *per_qos = "true", *node = "/";
	const struct flag flags[] = {
		{ 0, "cgroups-per-qos", "BOOL",
		  "false for a node whose kubelet makes no pod cgroups:\n"
		  "the runtimes' default container cgroups count too",
		  take_text, &per_qos },
		{ 0, "node-cgroup", "PATH", "that node's root cgroup (default /)", take_text,
		  &node },
		{},
	};
	const struct syntax syntax = { .usage = usage, .flags = flags, .max_operands = INT_MAX };
	int status = flags_parse(&syntax, argc, argv);
	bool bare = !strcmp(per_qos, "false");
	struct kcg_nodes nodes = { 0 };
	size_t len = strlen(node);

	if (status != KEEP_GOING)
		return status;
	if (!bare && strcmp(per_qos, "true"))
		return log_usage(argv[0], "--cgroups-per-qos is true or false");
	if (node[0] != '/')
		return log_usage(argv[0], "--node-cgroup must start with /");
	while (len > 1 && node[len - 1] == '/')
		len--;
	if (bare && kcg_nodes_tell(&nodes, strndupa(node, len), KCG_LAYOUT_BARE) < 0)
		return log_usage(argv[0], "--node-cgroup is longer than %d bytes",
				 KCG_NODE_ROOT_MAX);
	if (optind == argc)
		return classify_lines(&nodes);
	for (int i = optind; i < argc; i++)
		classify(argv[i], &nodes);
	return EXIT_SUCCESS;
}
