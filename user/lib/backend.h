/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What a handle asks of a back end. choose.c lists the back ends. */
#ifndef KCG_BACKEND_H
#define KCG_BACKEND_H

#include <stdbool.h>

#include "kcgmap.h"
#include "lib/table.h"

/* The kernel's PID_MAX_LIMIT. */
#define KCG_NR_TIDS (4 * 1024 * 1024)
/* The sample time that asks for the latest answer. */
#define KCG_LATEST UINT64_MAX
/* The generation that asks list_changes() for every workload. */
#define KCG_SEEN_NOTHING UINT64_MAX

/* Whether pods show in a hierarchy. A runtime may leave one unused. */
enum kcg_sight {
	KCG_SIGHT_UNKNOWN, /* as an answer: there is no workload in any hierarchy */
	KCG_SIGHT_BLIND,
	KCG_SIGHT_LIKELY, /* the back end knows a pod's cgroup there */
	KCG_SIGHT_CERTAIN, /* a sample has had one */
};

/* A lookup, with arguments that have been checked. */
struct kcg_question {
	enum {
		KCG_ABOUT_THREAD, /* @tid at @ns */
		KCG_ABOUT_CGROUP, /* @cgroup of @hierarchy */
		KCG_ABOUT_SIGHT, /* the enum kcg_sight of @hierarchy */
	} about;
	pid_t tid;
	int hierarchy;
	uint64_t cgroup;
	uint64_t ns;
};

struct kcg_backend;
typedef void kcg_visit_fn(const struct kcgmap_workload *workload, void *context);

/*
 * All but ask_unlocked() run under the handle's lock, so a back end needs none.
 * The entry points check ids, sort the lists and restore errno. An operation
 * without a comment is as its namesake in kcgmap.h. Once a back end is of no
 * more use, its operations fail with -ENODEV.
 */
struct kcg_backend_ops {
	/* Release all but the table and the structure itself, which lookups may still read. */
	void (*close)(struct kcg_backend *b);
	/* Optional: in the child of a fork, let go of what can't be shared with the parent. */
	void (*forked)(struct kcg_backend *b);

	/*
	 * What the table can't answer goes to one of these two, or without either
	 * gets -EOPNOTSUPP. The first must be safe in a signal handler.
	 */
	int64_t (*ask_unlocked)(struct kcg_backend *b, const struct kcg_question *q);
	int64_t (*ask)(struct kcg_backend *b, const struct kcg_question *q);
	/* Optional: ask() for a signal handler. Return false if it would have to allocate. */
	bool (*recall)(struct kcg_backend *b, const struct kcg_question *q, int64_t *answer);

	int (*describe)(struct kcg_backend *b, int64_t id, const struct kcgmap_workload **workload);
	/* For kcg_table_describe(): describe() without the cache. */
	int (*fetch)(struct kcg_backend *b, int64_t id, const struct kcgmap_workload **workload);
	/* Visit the last description of each workload that has had one. It works after -ENODEV. */
	void (*each_described)(struct kcg_backend *b, kcg_visit_fn *visit, void *context);

	/* The workloads that changed after generation *@seen, which it advances. Ids may repeat. */
	ssize_t (*list_changes)(struct kcg_backend *b, uint64_t *seen, int64_t **ids);
	ssize_t (*list_processes)(struct kcg_backend *b, struct kcgmap_process **processes);
	ssize_t (*list_cgroups)(struct kcg_backend *b, int hierarchy,
				struct kcgmap_cgroup **cgroups);

	/* The handle watches this descriptor edge-triggered, so it needn't be emptied. */
	int (*get_event_fd)(struct kcg_backend *b);
	/* Return 1 if there was a change since the last call, 0, or a negative errno. */
	int (*take_change)(struct kcg_backend *b);
	int (*get_stats)(struct kcg_backend *b, struct kcgmap_stats *stats);
};

#define KCG_NR_SIGHTS 32

/* The first member of each back end's own structure, which comes from calloc(). */
struct kcg_backend {
	struct kcg_table table;
	enum kcgmap_backend kind;
	const struct kcg_backend_ops *ops;

	/* The rest is the handle's. */
	unsigned int rank; /* its place in the order of preference, from 0 */
	unsigned int askers; /* calls of ask_unlocked() in progress */
	uint32_t sights[KCG_NR_SIGHTS]; /* see sample.c */
	bool remembered; /* its descriptions have gone to the handle's memory */
	bool closed;
	struct kcg_backend *previous; /* the one that the handle moved from */
};

void kcg_backend_init(struct kcg_backend *b, enum kcgmap_backend kind,
		      const struct kcg_backend_ops *ops);
/* Close @b, whose table may still be read afterwards. Closing again does nothing. */
void kcg_backend_close(struct kcg_backend *b);
/* Close, unmap and free. */
void kcg_backend_free(struct kcg_backend *b);

/* A handle's dealings with the daemon that may keep a BPF table. */
struct kcg_daemon {
	char *dir; /* where its files are */
	int socket; /* a request that it hasn't answered yet, or -1 */
	int refusal; /* as kcgmap_get_table_error(), of the last request */
	int trouble; /* the errno that kept it from updating the table when it answered, or 0 */
};

/* With the flags of kcgmap_open(): the handle comes from another back end, so nothing may wait. */
#define KCG_OPEN_MOVING (1U << 31)
/* With KCGMAP_NO_TID_TABLE: the caller looks up no thread, so the BPF table will do. */
#define KCG_OPEN_NO_THREADS (1U << 30)
#define KCG_ANY_RANK (~0U)
/*
 * Open the best back end that @flags allow and whose rank is below @limit. With
 * @lenient, go on to the next after any failure, not only after absence.
 * Return: 0 or a negative errno.
 */
int kcg_backend_open(unsigned int flags, unsigned int limit, bool lenient,
		     struct kcg_daemon *daemon, struct kcg_backend **backend);
/* Whether @flags allow one that is preferred to @b. */
bool kcg_backend_has_better(const struct kcg_backend *b, unsigned int flags);

/* Each returns 0 or a negative errno: -ENOENT if that back end is absent. */
int kcg_module_open(unsigned int flags, struct kcg_backend **backend);
int kcg_bpf_open(unsigned int flags, struct kcg_daemon *daemon, struct kcg_backend **backend);
int kcg_procfs_open(unsigned int flags, struct kcg_backend **backend);
/* Withdraw the request for a table, if there is one. */
void kcg_daemon_hang_up(struct kcg_daemon *daemon);

#endif /* KCG_BACKEND_H */
