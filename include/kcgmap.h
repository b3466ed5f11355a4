/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * libkcgmap: which Kubernetes pod and container does this thread belong to?
 *
 * A workload is one container of one pod, or the pod itself for what runs in
 * the pod's cgroup outside any container. Look a thread up when you take the
 * sample, keep the workload id, and describe it when you report: names that
 * arrive later attach to the same id.
 *
 * Functions return a negative errno on failure and leave errno alone, except
 * kcgmap_open(). Threads may share a handle, and after fork() parent and child
 * may both go on using it.
 */
#ifndef KCGMAP_H
#define KCGMAP_H

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

struct kcgmap;

/* A call that skips the PLT, where the compiler can do that, is one jump shorter. */
#ifdef __has_attribute
#if __has_attribute(__noplt__)
#define KCGMAP_HOT __attribute__((__noplt__))
#endif
#endif
#ifndef KCGMAP_HOT
#define KCGMAP_HOT
#endif

/* Thread ids are the host's, as BPF reports them, whatever the caller's pid namespace. */
#define KCGMAP_HOST_TIDS (1U << 0)
/* Fail with ENOENT rather than fall back to the BPF table or /proc/PID/cgroup. */
#define KCGMAP_REQUIRE_MODULE (1U << 1)
/* Use /proc/PID/cgroup even where the module is loaded or there is a BPF table. */
#define KCGMAP_NO_MODULE (1U << 2)
/*
 * For callers that seldom look threads up: do it by ioctl, and leave the table
 * of threads unmapped. Without the module this means /proc, not the BPF table.
 * Not with KCGMAP_HOST_TIDS.
 */
#define KCGMAP_NO_TID_TABLE (1U << 3)
/*
 * For long-running programs: when the module is loaded, reloaded or unloaded,
 * move to the best back end that the other flags allow, within about a second.
 *
 * - Ids from before a move can still be described. The same container gets
 *   another id after it, so join on the description, not on the id.
 * - Lookups are safe in a signal handler on every back end. Where they would
 *   have said -ENODEV they say -EAGAIN until the handle has moved. With
 *   KCGMAP_REQUIRE_MODULE there is nowhere to move, so -ENODEV stays until the
 *   module is back.
 * - The handle has a thread, which blocks all signals. In the child of a fork()
 *   the first call on the handle starts another: make that one call outside a
 *   signal handler.
 */
#define KCGMAP_FOLLOW (1U << 4)

/**
 * kcgmap_open() - open the best back end that @flags allow
 *
 * Return: a handle, or NULL with errno set: ENOENT if the module is required
 * and not loaded, EACCES without the rights to use it, EPROTO if its interface
 * isn't one that this library knows, EOPNOTSUPP if KCGMAP_HOST_TIDS can't be
 * served without it and KCGMAP_FOLLOW isn't set, EINVAL for unknown or
 * contradictory flags.
 */
struct kcgmap *kcgmap_open(unsigned int flags);

/* Free @map, which may be NULL. Descriptions stay valid until they are released. */
void kcgmap_close(struct kcgmap *map);

enum kcgmap_backend {
	/* The module's mapped table: no lock, no system call, safe in a signal handler. */
	KCGMAP_BACKEND_MAPPED = 1,
	/* The module, by an ioctl per lookup. In another pid namespace, live threads only. */
	KCGMAP_BACKEND_IOCTL = 2,
	/*
	 * No module: reads /proc/PID/cgroup. Live threads only, and not for signal
	 * handlers without KCGMAP_FOLLOW.
	 */
	KCGMAP_BACKEND_PROCFS = 3,
	/*
	 * No module: the table that the daemon keeps with BPF. Lookups are as on the
	 * module's, but give -EAGAIN in a new cgroup until the daemon has seen it.
	 */
	KCGMAP_BACKEND_BPF = 4,
};

enum kcgmap_backend kcgmap_get_backend(const struct kcgmap *map);

/**
 * kcgmap_get_table_error() - why @map reads /proc and not the daemon's BPF table
 *
 * Return:
 *   0            it doesn't read /proc, or its flags rule the table out
 *   -ENOENT      no daemon serves a table
 *   -EACCES      the caller is neither root nor in the daemon's group
 *   -EPERM       the kernel withheld the descriptor, as SELinux may
 *   -ETIMEDOUT   the daemon hasn't answered; it may be stopped
 *   -EOPNOTSUPP  the caller is in another pid namespace, without KCGMAP_HOST_TIDS
 *   or the negative errno of a call that failed
 */
int kcgmap_get_table_error(const struct kcgmap *map);

/* How often KCGMAP_FOLLOW has moved @map. After each move, workloads have new ids. */
uint32_t kcgmap_get_moves(const struct kcgmap *map);

/**
 * kcgmap_lookup() - the workload of thread @tid, live or ended
 * @tid: in the pid namespace of whoever opened @map, unless KCGMAP_HOST_TIDS
 *
 * It has no time, so it answers for the latest thread with that id, where that is
 * now. A move or an exec takes effect by the time that its system call returns.
 *
 * Return:
 *   > 0          a workload id: opaque, unique within one boot
 *   0            in no pod
 *   -EINVAL      @tid is not positive, or out of range
 *   -ESRCH       never seen
 *   -EAGAIN      not classified yet
 *   -ENOSPC      past one of the module's limits
 *   -ESTALE      its workload was recycled
 *   -ENODATA     its cgroup is below kubepods or is a pod's container, but shows no pod
 *   -ENODEV      the module was unloaded: open a new handle, or use KCGMAP_FOLLOW
 *   -EOPNOTSUPP  this back end can't tell
 */
KCGMAP_HOT int64_t kcgmap_lookup(struct kcgmap *map, pid_t tid);

/**
 * kcgmap_lookup_at() - the workload that thread @tid had when it was sampled
 * @monotonic_ns: CLOCK_MONOTONIC of the initial time namespace, as given by
 *	bpf_ktime_get_ns() and "perf record -k mono"; UINT64_MAX for the latest
 *
 * No other clock will do. /proc keeps no history, so there a move counts only if
 * the thread's cgroup is younger than the sample, or @map has seen it elsewhere.
 *
 * Return: as kcgmap_lookup(), and -ESTALE if the thread has moved or its id was
 * used again since then, or if the module was loaded later. -EINVAL for any
 * other time from 2^58 on, as a Unix time is.
 */
KCGMAP_HOT int64_t kcgmap_lookup_at(struct kcgmap *map, pid_t tid, uint64_t monotonic_ns);

/**
 * kcgmap_lookup_batch() - look up @count threads at once
 * @monotonic_ns: a time for each, or NULL for the latest answers
 * @answers: receives what kcgmap_lookup_at() or kcgmap_lookup() would return
 */
void kcgmap_lookup_batch(struct kcgmap *map, const pid_t *tids, const uint64_t *monotonic_ns,
			 int64_t *answers, size_t count);

/* The hierarchy of bpf_get_current_cgroup_id(). v1 hierarchies go by their /proc/cgroups id. */
#define KCGMAP_HIERARCHY_V2 0
/* Whichever hierarchy has the perf_event controller: that of PERF_SAMPLE_CGROUP. */
#define KCGMAP_HIERARCHY_PERF (-1)

/**
 * kcgmap_lookup_cgroup() - the workload that a cgroup belongs to
 * @cgroup_id: the inode number of its directory
 *
 * Covers cgroups below a container, and removed ones. With the module it makes
 * no system call. It has no time, so it gives the cgroup's latest answer.
 *
 * Return: as kcgmap_lookup(); -ESRCH if no thread was seen in the cgroup, or if
 * it was removed so long ago that its entry has given way. -EOPNOTSUPP in place
 * of 0 if the node has pods and they don't show in @hierarchy, as on a hybrid
 * node whose runtime leaves cgroup v2 unused.
 */
KCGMAP_HOT int64_t kcgmap_lookup_cgroup(struct kcgmap *map, int hierarchy, uint64_t cgroup_id);

/**
 * kcgmap_lookup_sample() - the best answer from all that a sample has
 * @tid: as for kcgmap_lookup(), or 0 if the sample has none
 * @hierarchy: that of @cgroup_id, as for kcgmap_lookup_cgroup()
 * @cgroup_id: the sample's cgroup, or 0 if it has none
 * @monotonic_ns: as for kcgmap_lookup_at()
 *
 * This is the call for profilers, on cgroup v1, hybrid and v2 alike. The thread
 * answers where the runtime leaves @hierarchy unused, and the cgroup answers for
 * a thread that has moved, or whose id was used again, since the sample.
 *
 * Return: as kcgmap_lookup_at(). A cgroup in no pod gives 0 only if pods show in
 * @hierarchy; if they don't, the thread's error stands, or -EOPNOTSUPP without
 * a thread. -ESTALE for a sample that needs its cgroup, if a v1 rename or a change
 * of cgroupsPerQOS has since given cgroups other answers. -EINVAL if the sample
 * has neither thread nor cgroup.
 */
KCGMAP_HOT int64_t kcgmap_lookup_sample(struct kcgmap *map, pid_t tid, int hierarchy,
					uint64_t cgroup_id, uint64_t monotonic_ns);

/* The arguments of kcgmap_lookup_sample() that differ from one sample to the next. */
struct kcgmap_sample {
	uint64_t monotonic_ns;
	uint64_t cgroup_id;
	int32_t tid;
	uint32_t unused; /* the caller's */
};

/**
 * kcgmap_lookup_samples() - place @count samples at once, at half the cost of each alone
 * @hierarchy: that of all their cgroup ids
 * @answers: receives what kcgmap_lookup_sample() would return for each
 */
void kcgmap_lookup_samples(struct kcgmap *map, int hierarchy, const struct kcgmap_sample *samples,
			   int64_t *answers, size_t count);

#undef KCGMAP_HOT

/* A short phrase for a lookup's result, such as "in no pod" or "never seen". */
const char *kcgmap_explain(int64_t answer);

struct kcgmap_label {
	const char *key;
	const char *value;
};

#define KCGMAP_WORKLOAD_VERIFIED (1U << 0) /* a daemon has matched it to a real pod */
#define KCGMAP_WORKLOAD_LABELS_CUT (1U << 1) /* the pod has more labels than these */
#define KCGMAP_WORKLOAD_ENDED (1U << 2) /* its cgroup has been removed */
/* Labels and owner have come from the kubelet; there may be none. */
#define KCGMAP_WORKLOAD_LABELS_KNOWN (1U << 3)

/**
 * struct kcgmap_workload - an unchanging snapshot of what is known of a workload
 * @id: what lookups return
 * @flags: KCGMAP_WORKLOAD_*. Without KCGMAP_WORKLOAD_VERIFIED the identity is
 *	only what the cgroup's path says, and a user may have made that path.
 * @creator_uid: the host user who owned the pod's cgroup; UINT32_MAX if unknown
 * @created_ns: CLOCK_MONOTONIC when it was first seen, or 0 if unknown
 * @ended_ns: when it ended, or 0
 * @pod_uid: spelled as the kubelet spells it
 * @qos: "Guaranteed", "Burstable" or "BestEffort"
 * @container_id: 64 hex digits; NULL for the pod itself
 * @cgroup: the workload's own cgroup, from the host's root
 * @pod_namespace: the pod's namespace
 * @pod: the pod's name
 * @container: the container's name; "POD" for a sandbox
 * @image: the container's image
 * @owner_kind: the kind of the pod's controller, such as "ReplicaSet"
 * @owner_name: that controller's name
 * @labels: the pod's labels
 * @nr_labels: how many. Without KCGMAP_WORKLOAD_LABELS_KNOWN it is 0, and the
 *	pod may have any labels and any owner.
 * @seen_unix_ns: the time of day at @created_ns, in nanoseconds since 1970. If
 *	@created_ns is unknown, it is when the library described the workload.
 *
 * A string is NULL if unknown, else raw bytes: escape it before you print it.
 * Only the library allocates this structure, and later versions append to it.
 */
struct kcgmap_workload {
	int64_t id;
	uint32_t flags;
	uint32_t creator_uid;
	uint64_t created_ns;
	uint64_t ended_ns;
	const char *pod_uid;
	const char *qos;
	const char *container_id;
	const char *cgroup;
	const char *pod_namespace;
	const char *pod;
	const char *container;
	const char *image;
	const char *owner_kind;
	const char *owner_name;
	const struct kcgmap_label *labels;
	size_t nr_labels;
	uint64_t seen_unix_ns;
};

/**
 * kcgmap_describe() - describe workload @id, live or ended
 * @workload: receives the description; give it to kcgmap_release()
 *
 * A description is cached until its workload changes, so asking again is cheap.
 * Not for signal handlers.
 *
 * Return: 0, -EINVAL if @id is not positive, -ESTALE if the workload was
 * recycled or never existed, -ENODEV or -ENOMEM.
 */
int kcgmap_describe(struct kcgmap *map, int64_t id, const struct kcgmap_workload **workload);

/* Let go of a description, which may be NULL. */
void kcgmap_release(const struct kcgmap_workload *workload);

/* The value of the pod's label @key, or NULL. */
const char *kcgmap_get_label(const struct kcgmap_workload *workload, const char *key);

struct kcgmap_process {
	int64_t pid; /* in the caller's pid namespace, even with KCGMAP_HOST_TIDS */
	int64_t workload; /* an id, or the negative errno that says why it isn't known */
};

struct kcgmap_cgroup {
	uint64_t id;
	int64_t workload; /* as kcgmap_lookup_cgroup() returns it */
};

/*
 * Each of these stores an array that the caller frees with free(), sorted by
 * its first member, and returns the number of elements or a negative errno:
 * the workloads, live and ended; the live processes whose leader is in a pod or
 * couldn't be classified; the known cgroups of one hierarchy.
 */
ssize_t kcgmap_list_workloads(struct kcgmap *map, int64_t **ids);
ssize_t kcgmap_list_processes(struct kcgmap *map, struct kcgmap_process **processes);
ssize_t kcgmap_list_cgroups(struct kcgmap *map, int hierarchy, struct kcgmap_cgroup **cgroups);

/**
 * kcgmap_list_changes() - the workloads that were made, named or ended since last time
 * @cursor: 0 at first; then as the previous call on @map left it
 * @ids: receives their ids, as from kcgmap_list_workloads()
 *
 * Call it after kcgmap_wait(). The list may hold more than what changed: it has
 * every workload if @cursor is 0, after a move, and where the back end keeps no
 * record of changes. An id in it may have been recycled since. Recycling itself
 * isn't listed, so whoever keeps ended workloads starts from 0 now and then.
 *
 * Return: the number of ids, or a negative errno that leaves @cursor as it was.
 */
ssize_t kcgmap_list_changes(struct kcgmap *map, uint64_t *cursor, int64_t **ids);

/**
 * kcgmap_wait() - wait for a change to workloads or names
 * @timeout_ms: at most this long; 0 to check only, negative for no limit
 *
 * A change counts if it came after the handle was opened and after the last
 * call that returned 1. So does a move. One thread at a time waits on a handle;
 * after fork(), parent and child each hear of every change.
 *
 * Return: 1 after a change, 0 at the timeout, -EINTR, or without KCGMAP_FOLLOW,
 * -ENODEV.
 */
int kcgmap_wait(struct kcgmap *map, int timeout_ms);

/*
 * A descriptor for poll(2), owned by @map, or a negative errno. When it is
 * readable, call kcgmap_wait() with a timeout of 0; that may still return 0.
 * It stays the same across moves. The child of a fork() calls this again before
 * it polls, and gets a descriptor of its own under the same number.
 */
int kcgmap_get_event_fd(struct kcgmap *map);

struct kcgmap_stats {
	uint64_t live; /* workloads whose cgroup exists */
	uint64_t ended; /* workloads kept after their cgroup was removed */
	uint64_t overflows; /* times that a cgroup was past one of the module's limits */
	uint64_t recycled; /* ended workloads that gave way to new ones */
	uint64_t memory; /* the module's, in bytes */
};

/* Fill the first @size bytes of @stats; pass sizeof(*stats). Return: 0 or -ENODEV. */
int kcgmap_get_stats(struct kcgmap *map, struct kcgmap_stats *stats, size_t size);

/* The library's version, such as "1.2.3". */
const char *kcgmap_version(void);

#ifdef __cplusplus
}
#endif

#endif /* KCGMAP_H */
