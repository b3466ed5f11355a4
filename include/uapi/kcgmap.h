/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR MIT */
/*
 * The binary interface of the kcgmap module, and its manual.
 *
 * A workload is one container of one pod, or the pod itself for what runs in
 * the pod's cgroup outside any container. Every question is answered with a
 * signed 64-bit number:
 *
 *   > 0       a workload id: opaque, unique within one boot
 *   0         in no pod
 *   -ESRCH    never seen
 *   -EAGAIN   not classified yet; see also KCGMAP_CMD_SET_NODE
 *   -ENODATA  its cgroup is below kubepods or is a pod's container, but shows no pod
 *   -ENOSPC   past one of the module's limits
 *   -ESTALE   the answer changed after the sample, or its workload was recycled
 *   -ENODEV   the module was unloaded
 *
 * Numbers are in the host's byte order. Times are CLOCK_MONOTONIC of the
 * initial time namespace. Structures have one layout for 32-bit and 64-bit
 * readers, and only ever grow at the end.
 *
 * Opening
 * =======
 *
 * Open KCGMAP_PATH read-only. The opener's rights and pid namespace stay with
 * the descriptor, whoever uses it later:
 *
 *   CAP_PERFMON or CAP_SYS_ADMIN in the initial user namespace: everything
 *   the group in parameter "gid", in the initial pid namespace: everything
 *   otherwise host uid 0 or that group: text; ioctl and mmap fail with EPERM
 *   anyone else: open fails with EACCES
 *
 * Descriptors and mappings don't keep the module loaded. Once it is gone, read
 * and mmap fail with EIO and ioctl with ENOTTY, while a mapping stays readable
 * and answers -ENODEV.
 */
#ifndef _UAPI_KCGMAP_H
#define _UAPI_KCGMAP_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define KCGMAP_PATH "/proc/kcgmap"

/*
 * The text
 * ========
 *
 * This header line, then a tab-separated row for each live process of the
 * opener's pid namespace whose leader is in a pod, by rising pid. Columns are
 * only ever appended. "-" is unknown, and a process that couldn't be classified
 * has "-" in every column after its pid. Space, backslash and control bytes in
 * a value, and a value that is just "-", are written as \ooo in octal.
 *
 * One thread's row is at KCGMAP_ROW_OFFSET(tid), for pread() or lseek(), as a
 * page's entry is in /proc/PID/pagemap. A read there ends with the row. The id is
 * of the opener's pid namespace; in the initial one, ended threads have rows too.
 * A thread in no pod has workload 0 and "-" elsewhere. An id that was never seen,
 * or whose workload was recycled, gives end of file. Each read makes the row
 * anew, so take it in one: none is longer than KCGMAP_ROW_SIZE.
 */
#define KCGMAP_ROW_SIZE 65536
#define KCGMAP_ROW_OFFSET(tid) ((1LL << 40) + (long long)KCGMAP_ROW_SIZE * (tid))
#define KCGMAP_TEXT_HEADER \
	"pid\tpod_uid\tqos\tcontainer_id\tnamespace\tpod\tcontainer\tverified\tworkload\tcgroup\n"

/*
 * The mapping
 * ===========
 *
 * Map one page with PROT_READ and MAP_SHARED at offset 0, check the header's
 * magic and version, then map header.size bytes. Read every 64-bit value below
 * with one atomic load that has acquire order. Children inherit the mapping. The
 * first touch of a page takes a minor fault, unless it is mapped MAP_POPULATE.
 *
 * A word says which slot holds the answer, and since when:
 *
 *   word = tick << KCGMAP_SLOT_BITS | slot
 *   tick = nanoseconds >> KCGMAP_TICK_SHIFT, rounded up
 *
 * A slot holds an answer as listed above, errors included. A slot that has been
 * given to another workload since the word was written compares greater than
 * the word. To look up host thread id @tid, with 0 < tid < nr_tids:
 *
 *   __s64 word = tids[tid];
 *   __s64 answer = slots[word & KCGMAP_SLOT_MASK];
 *
 *   if (answer > word)
 *           answer = -ESTALE;
 *
 * and for a sample taken at @ns, also:
 *
 *   if (answer != -ENODEV && word >> KCGMAP_SLOT_BITS > ns >> KCGMAP_TICK_SHIFT)
 *           answer = -ESTALE;
 *
 * Nothing clears a word on exit: an ended thread's answer stands until its id
 * is used again. Threads that were running at load carry the load time. A move
 * to another cgroup shows by the time the write that makes it returns.
 *
 * The slots with a value above 0 and below KCGMAP_SLOT_BUSY are all workloads,
 * live and ended.
 *
 * Which workloads changed
 * -----------------------
 *
 * A workload changes when it is made, when its names change and when it ends.
 * Each change raises header.generation by one and is recorded in two arrays of
 * 64-bit values. A table has both if header.nr_changes isn't 0. An older module
 * has neither, and its header is zero beyond header_size.
 *
 * stamps[slot] is the generation of the last change to the workload in that
 * slot. Load it before asking for a description. The description is current for
 * as long as the slot holds the workload's id and the stamp keeps that value.
 *
 * changes[] is a ring: the change that raised the generation to G has the id of
 * its workload at changes[G % nr_changes]. To catch up from generation @seen:
 *
 *   __u64 now = header->generation;
 *
 *   for (g = seen + 1; g <= now && g - seen < nr_changes; g++)
 *           remember(changes[g % nr_changes]);
 *   if (header->generation - seen >= nr_changes)
 *           the ring has wrapped: forget those, and take instead the workload
 *           of every slot whose stamp is above @seen;
 *   seen = now;
 *
 * An id may come more than once. A new id also means that the earlier workload
 * of its slot has been recycled. An entry of 0 stands for a change to no single
 * workload, such as the unload: go through all the slots.
 *
 * A writer makes the change, stores the stamp, then the ring's entry, then the
 * generation, each with release order, and only then starts on the next change.
 *
 * The farewell
 * ------------
 *
 * A workload may be made or named so shortly before an unload that no reader
 * has described it. So before any slot turns -ENODEV, the module leaves in the
 * mapping the descriptions of the workloads that changed last, newest first, as
 * many as fit in header.farewell_size bytes. Read them only after seeing -ENODEV.
 *
 * A record is a struct kcgmap_ioc_describe with its results filled in and buf 0,
 * then buf_len bytes of strings, which start at the structure's size and are
 * padded to a multiple of 8. A size of 0, or the end of the area, ends the list.
 */
#define KCGMAP_MAGIC 0x6d67636bU /* "kcgm" on a little-endian host */
#define KCGMAP_ABI_VERSION 1

#define KCGMAP_SLOT_BITS 15
#define KCGMAP_SLOT_MASK 0x7fff
#define KCGMAP_SLOT_BUSY 0x7fffffffffffffffLL /* being recycled */
#define KCGMAP_TICK_SHIFT 10

/**
 * struct kcgmap_header - the start of the mapping
 * @magic: KCGMAP_MAGIC
 * @version: KCGMAP_ABI_VERSION. Additions don't change it.
 * @header_size: bytes of this structure that the module fills
 * @perf_hierarchy: the hierarchy whose ids perf reports in PERF_SAMPLE_CGROUP
 * @size: bytes in the whole mapping
 * @tids_offset: where the __s64 words start, indexed by host thread id
 * @slots_offset: where the __s64 slots start
 * @cgroups_offset: where the struct kcgmap_cgroup_entry array starts
 * @nr_tids: number of words
 * @nr_slots: number of slots, KCGMAP_SLOT_MASK + 1
 * @cgroup_bits: the cgroup table has 1 << @cgroup_bits entries
 * @cgroup_probes: how many entries a search of it covers at most
 * @load_ns: when the module was loaded and had covered the running threads
 * @generation: rises after any change to workloads or names, and at unload.
 *	A description stays current while this has the value that it had before
 *	the description was asked for.
 * @nr_live: workloads whose cgroup exists
 * @nr_ended: workloads kept after their cgroup was removed
 * @nr_overflows: times that a cgroup was past one of the module's limits
 * @nr_recycled: ended workloads that gave way to new ones
 * @memory: bytes of kernel memory that tables, workloads and names take
 * @stamps_offset: where the nr_slots __u64 stamps start; below @tids_offset
 * @changes_offset: where the ring of __s64 ids starts; below @tids_offset
 * @nr_changes: entries in the ring, a power of two; 0 without stamps and ring
 * @farewell_offset: where the farewell starts; below @tids_offset
 * @farewell_size: its bytes; 0 if the table has none
 * @cgroups_since_ns: when a cgroup's entry last got another answer, as after a v1
 *	rename; 0 if none has. Load it after the entry. An earlier sample can't
 *	be placed by its cgroup.
 *
 * @perf_hierarchy, the fields from @generation to @memory, and @cgroups_since_ns
 * change while mapped.
 */
struct kcgmap_header {
	__u32 magic;
	__u32 version;
	__u32 header_size;
	__u32 perf_hierarchy;
	__aligned_u64 size;
	__aligned_u64 tids_offset;
	__aligned_u64 slots_offset;
	__aligned_u64 cgroups_offset;
	__u32 nr_tids;
	__u32 nr_slots;
	__u32 cgroup_bits;
	__u32 cgroup_probes;
	__aligned_u64 load_ns;
	__aligned_u64 generation;
	__aligned_u64 nr_live;
	__aligned_u64 nr_ended;
	__aligned_u64 nr_overflows;
	__aligned_u64 nr_recycled;
	__aligned_u64 memory;
	__aligned_u64 stamps_offset;
	__aligned_u64 changes_offset;
	__aligned_u64 nr_changes;
	__aligned_u64 farewell_offset;
	__aligned_u64 farewell_size;
	__aligned_u64 cgroups_since_ns;
};

/**
 * struct kcgmap_cgroup_entry - a cgroup that has held a thread since load
 * @key: cgroup id << KCGMAP_HIERARCHY_BITS | hierarchy; 0 if never used
 * @word: as in the table of thread ids; 0 while the entry is being replaced
 *
 * A hierarchy is numbered as in /proc/PID/cgroup, 0 for cgroup v2. A cgroup's
 * id is the inode number of its directory. Entries cover the cgroups below a
 * container and those in no pod, and outlast their cgroup until room is needed.
 *
 * Start at entry (key * KCGMAP_CGROUP_HASH) >> (64 - cgroup_bits), multiplying
 * modulo 2^64, and go up, wrapping at the end. Stop with word 0 at key 0 or
 * after cgroup_probes entries. Where the key matches, load the word, the key
 * and the word again: if the key still matches and the words are equal, that
 * is the word, and if only the words differ, load all three again. The word
 * gives the answer as a thread's does, but its tick is no time: don't compare
 * it with a sample's.
 *
 * A runtime may leave a hierarchy unused, so that pods' threads are there in the
 * host's cgroups. Once the node has had a pod, the cgroups of a hierarchy that
 * hasn't shown one answer -EOPNOTSUPP, and not 0.
 */
struct kcgmap_cgroup_entry {
	__aligned_u64 key;
	__s64 word;
};

#define KCGMAP_HIERARCHY_BITS 16
#define KCGMAP_CGROUP_HASH 0x9e3779b97f4a7c15ULL

/*
 * Ioctls
 * ======
 *
 * Each takes a structure that starts with its size in bytes and flags. A size
 * below that of the structure's first version, or any flag, is EINVAL: none
 * are defined yet. A structure longer than the module knows must be zero
 * beyond that, or the call fails with E2BIG. A structure with results comes
 * back with its size set to the bytes that the module filled. A failed call
 * changes nothing.
 */
#define KCGMAP_IOC_INFO _IO(0xcb, 1) /* struct kcgmap_ioc_info */
#define KCGMAP_IOC_LOOKUP _IO(0xcb, 2) /* struct kcgmap_ioc_lookup */
#define KCGMAP_IOC_DESCRIBE _IO(0xcb, 3) /* struct kcgmap_ioc_describe */
#define KCGMAP_IOC_EVENTFD _IO(0xcb, 4) /* struct kcgmap_ioc_eventfd */

/* The opener is in the initial pid namespace: its thread ids index the mapping. */
#define KCGMAP_INFO_HOST_TIDS (1U << 0)
/* BPF programs can call bpf_kcgmap_lookup() and bpf_kcgmap_lookup_cgroup(). */
#define KCGMAP_INFO_KFUNCS (1U << 1)

/**
 * struct kcgmap_ioc_info - ask about the module and this descriptor
 * @size: in: sizeof this structure
 * @flags: in: 0
 * @features: out: KCGMAP_INFO_*
 * @version: out: the module's version, NUL-terminated
 */
struct kcgmap_ioc_info {
	__u32 size;
	__u32 flags;
	__aligned_u64 features;
	char version[32];
};

/**
 * struct kcgmap_ioc_lookup - look up a thread id of the opener's pid namespace
 * @size: in: sizeof this structure
 * @flags: in: 0
 * @tid: in: the thread; EINVAL if not positive or not below nr_tids
 * @answer: out: the answer, errors included
 * @since_ns: out: the answer holds for samples from this time on
 *
 * Outside the initial pid namespace only live threads are found.
 */
struct kcgmap_ioc_lookup {
	__u32 size;
	__u32 flags;
	__s64 tid;
	__s64 answer;
	__aligned_u64 since_ns;
};

enum kcgmap_qos_class {
	KCGMAP_QOS_UNKNOWN,
	KCGMAP_QOS_GUARANTEED,
	KCGMAP_QOS_BURSTABLE,
	KCGMAP_QOS_BESTEFFORT,
};

/* The strings of a description, in order. An empty one is unknown. */
enum kcgmap_string {
	KCGMAP_STR_POD_UID,
	KCGMAP_STR_CONTAINER_ID,
	KCGMAP_STR_CGROUP, /* the workload's own, from the host's root */
	KCGMAP_STR_NAMESPACE,
	KCGMAP_STR_POD,
	KCGMAP_STR_CONTAINER, /* "POD" for a sandbox */
	KCGMAP_STR_IMAGE,
	KCGMAP_STR_OWNER_KIND,
	KCGMAP_STR_OWNER_NAME,
	__KCGMAP_STR_COUNT /* grows */
};

#define KCGMAP_STATE_VERIFIED (1U << 0) /* a daemon has matched it to a real pod */
#define KCGMAP_STATE_LABELS_CUT (1U << 1) /* the pod has more labels than these */
#define KCGMAP_STATE_LABELS_KNOWN (1U << 2) /* a daemon has set the labels, perhaps to none */

/**
 * struct kcgmap_ioc_describe - fetch a workload's identity, names and labels
 * @size: in: sizeof this structure
 * @flags: in: 0
 * @workload: in: its id. EINVAL if not positive, ESTALE if recycled or unknown.
 * @buf: in: address of the buffer that receives the strings
 * @buf_len: in: its capacity. out: bytes used, or with ERANGE, bytes needed.
 * @nr_strings: out: the buffer starts with this many NUL-terminated strings,
 *	in the order of enum kcgmap_string. Skip those that you don't know.
 * @nr_labels: out: then come this many pairs of NUL-terminated key and value
 * @qos: out: enum kcgmap_qos_class
 * @state: out: KCGMAP_STATE_*
 * @creator_uid: out: the host user who owned the pod's cgroup directory when it
 *	was first seen. Any owner but the node's own user may have made a
 *	look-alike; only KCGMAP_STATE_VERIFIED says that the pod is real.
 * @created_ns: out: when its first thread was seen
 * @ended_ns: out: when its cgroup was removed, or 0
 *
 * Strings are raw bytes, not escaped and not always UTF-8.
 */
struct kcgmap_ioc_describe {
	__u32 size;
	__u32 flags;
	__s64 workload;
	__aligned_u64 buf;
	__u32 buf_len;
	__u32 nr_strings;
	__u32 nr_labels;
	__u32 qos;
	__u32 state;
	__u32 creator_uid;
	__aligned_u64 created_ns;
	__aligned_u64 ended_ns;
};

/**
 * struct kcgmap_ioc_eventfd - be told when the header's generation rises
 * @size: in: sizeof this structure
 * @flags: in: 0
 * @fd: in: an eventfd, which replaces this descriptor's earlier one; -1 for none
 *
 * It is signalled for as long as the descriptor is open. Changes that come close
 * together may share one signal.
 */
struct kcgmap_ioc_eventfd {
	__u32 size;
	__u32 flags;
	__s64 fd;
};

/*
 * Generic netlink
 * ===============
 *
 * Request and reply only, from any network namespace. Every command needs
 * CAP_SYS_ADMIN in the initial user namespace. A refused request changes
 * nothing, and its extended acknowledgement says why.
 *
 * KCGMAP_CMD_SET_NAMES names KCGMAP_A_WORKLOAD, live or ended, and marks it
 * verified; ESTALE if it was recycled. Strings must not be empty, and what the
 * request leaves out keeps its value, so a name can't be taken away.
 * KCGMAP_A_LABELS replaces all labels, and with them the KCGMAP_A_LABELS_CUT
 * mark; an empty one says that the pod has none. KCGMAP_A_POD_UID and
 * KCGMAP_A_QOS must agree with the cgroup's path wherever that shows them.
 *
 * KCGMAP_CMD_SET_NODE gives the KCGMAP_A_CGROUPS_PER_QOS setting of the node
 * whose root cgroup is KCGMAP_A_CGROUP. While it is 0, the runtimes' default
 * container cgroups beneath that node are workloads too. Running threads are
 * classified again before the reply. The setting lasts until it is changed,
 * that cgroup is removed or the module is unloaded.
 *
 * Until the setting is given, or root makes a pod's cgroup on the host, those
 * containers answer -EAGAIN. Then all their threads get their answer, ended ones
 * too. A request without the setting says that no kubelet was found. It puts
 * Docker's containers in no pod, if nothing more is known.
 *
 * KCGMAP_CMD_SET_STRAY says that the cgroup of KCGMAP_A_HIERARCHY and
 * KCGMAP_A_CGROUP_ID holds a pod's container, although its path shows no pod. It
 * and the cgroups below it then answer -ENODATA, and not 0.
 *
 * KCGMAP_CMD_GET_CGROUP replies with the KCGMAP_A_CGROUP of KCGMAP_A_HIERARCHY
 * and KCGMAP_A_CGROUP_ID, or fails with ENOENT, or with ENAMETOOLONG past 4,095
 * bytes or 128 levels. It tells a daemon in a cgroup namespace where its node is.
 */
#define KCGMAP_GENL_NAME "kcgmap"
#define KCGMAP_GENL_VERSION 1

/* Longest values, in bytes without the NUL. */
#define KCGMAP_LABEL_NAME_MAX 63 /* what Kubernetes calls a DNS label */
#define KCGMAP_OBJECT_NAME_MAX 253
#define KCGMAP_IMAGE_MAX 511
#define KCGMAP_LABELS_MAX 2560 /* keys and values together, with their NULs */

enum kcgmap_cmd {
	KCGMAP_CMD_UNSPEC,
	KCGMAP_CMD_SET_NAMES,
	KCGMAP_CMD_SET_NODE,
	KCGMAP_CMD_GET_CGROUP,
	KCGMAP_CMD_SET_STRAY,
};

enum kcgmap_attr {
	KCGMAP_A_UNSPEC,
	KCGMAP_A_WORKLOAD, /* u64 */
	KCGMAP_A_NAMESPACE, /* string, KCGMAP_LABEL_NAME_MAX */
	KCGMAP_A_POD, /* string, KCGMAP_OBJECT_NAME_MAX */
	KCGMAP_A_CONTAINER, /* string, KCGMAP_LABEL_NAME_MAX */
	KCGMAP_A_IMAGE, /* string, KCGMAP_IMAGE_MAX */
	KCGMAP_A_OWNER_KIND, /* string, KCGMAP_LABEL_NAME_MAX */
	KCGMAP_A_OWNER_NAME, /* string, KCGMAP_OBJECT_NAME_MAX */
	KCGMAP_A_LABELS, /* "key\0value\0" repeated, KCGMAP_LABELS_MAX; no empty key */
	KCGMAP_A_LABELS_CUT, /* flag */
	KCGMAP_A_POD_UID, /* string, KCGMAP_OBJECT_NAME_MAX */
	KCGMAP_A_QOS, /* u32, enum kcgmap_qos_class but not unknown */
	KCGMAP_A_CGROUP, /* string: a path from the host's root, such as "/" or "/a/b" */
	KCGMAP_A_CGROUPS_PER_QOS, /* u8, 0 or 1 */
	KCGMAP_A_HIERARCHY, /* u32 */
	KCGMAP_A_CGROUP_ID, /* u64 */
	__KCGMAP_A_COUNT /* grows */
};

#define KCGMAP_A_MAX (__KCGMAP_A_COUNT - 1)

#endif /* _UAPI_KCGMAP_H */
