// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Takes the place of the keeper in a build without clang or libbpf. There is never a keeper. */
#include <errno.h>

#include "base/str.h"
#include "sync/bpf/keeper.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

int table_keeper_start(const struct table_keeper_options *options, struct table_keeper **started,
		       char **error)
{
	return set_error(
		error, -ENOSYS,
		"this kcgmap was built without BPF; build it with clang 12 and libbpf 0.5, or later ones");
}

void table_keeper_stop(struct table_keeper *keeper, bool remove)
{
}

int table_keeper_remove(const struct table_keeper_options *options, char **error)
{
	return 0;
}

void table_keeper_erase_files(const struct table_keeper_options *options)
{
}

int table_keeper_check(struct table_keeper *keeper, struct table_keeper_counts *counts,
		       char **error)
{
	return -ENOSYS;
}

void table_keeper_set_layout(struct table_keeper *keeper, const char *root, enum kcg_layout layout)
{
}

void table_keeper_mark_stray(uint32_t hierarchy, uint64_t id, void *context)
{
}

int table_keeper_fd(const struct table_keeper *keeper)
{
	return -1;
}

void table_keeper_name(struct table_keeper *keeper, const struct kcgmap_workload *description)
{
}

void table_keeper_flush(struct table_keeper *keeper, struct dict *others)
{
}
