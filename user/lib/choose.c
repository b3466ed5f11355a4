// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The back ends in order of preference, and what their lives have in common. */
#include <stdlib.h>

#include "lib/table_ops.h"

/* The daemon needs a description only while it names the workload, so it caches no more than these. */
#define RECENT_DESCRIPTIONS 512

enum {
	RANK_MODULE,
	RANK_BPF,
	RANK_PROCFS,
	NR_RANKS
};

static bool is_allowed(unsigned int rank, unsigned int flags)
{
	if (rank == RANK_BPF && (flags & KCGMAP_NO_TID_TABLE) && !(flags & KCG_OPEN_NO_THREADS))
		return false;
	return (rank == RANK_PROCFS || !(flags & KCGMAP_NO_MODULE)) &&
	       (rank == RANK_MODULE || !(flags & KCGMAP_REQUIRE_MODULE));
}

int kcg_backend_open(unsigned int flags, unsigned int limit, bool lenient,
		     struct kcg_daemon *daemon, struct kcg_backend **backend)
{
	int err = -ENOENT;

	for (unsigned int rank = 0; rank < limit && rank < NR_RANKS; rank++) {
		if (!is_allowed(rank, flags))
			continue;
		if (rank == RANK_MODULE)
			err = kcg_module_open(flags, backend);
		else if (rank == RANK_BPF)
			err = kcg_bpf_open(flags, daemon, backend);
		else
			err = kcg_procfs_open(flags, backend);
		if (!err) {
			(*backend)->rank = rank;
			(*backend)->table.cache_size = flags & KCG_OPEN_NO_THREADS ?
							       RECENT_DESCRIPTIONS :
							       KCG_NR_SLOTS;
		}
		if (!err && rank == RANK_MODULE)
			kcg_daemon_hang_up(daemon);
		if (!err || (err != -ENOENT && !lenient))
			break;
	}
	return err;
}

bool kcg_backend_has_better(const struct kcg_backend *b, unsigned int flags)
{
	for (unsigned int rank = 0; rank < b->rank; rank++)
		if (is_allowed(rank, flags))
			return true;
	return false;
}

void kcg_backend_init(struct kcg_backend *b, enum kcgmap_backend kind,
		      const struct kcg_backend_ops *ops)
{
	b->table = kcg_no_table;
	b->kind = kind;
	b->ops = ops;
}

void kcg_backend_close(struct kcg_backend *b)
{
	if (b->closed)
		return;
	b->ops->close(b);
	kcg_table_free_cache(&b->table);
	b->closed = true;
}

void kcg_backend_free(struct kcg_backend *b)
{
	kcg_backend_close(b);
	kcg_table_unmap(&b->table);
	free(b);
}
