/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef TESTS_STRESS_H
#define TESTS_STRESS_H

#include <stdatomic.h>

#include "guest/lib/guest.h"

#define NR_WORKERS 2
#define NR_FACTS 4096
#define NODE_FILES "/tmp/stress"

/* A container, as PLACE(pod, container), or NO_POD. A rename changes only the pod. */
typedef int64_t place_t;
#define PLACE(pod, container) ((place_t)(pod) << 8 | (container))
#define NO_POD 0

/* At @ns, thread @tid was in @place. */
struct fact {
	pid_t tid;
	uint64_t ns;
	place_t place;
	uint64_t cgroup; /* its id in cgroup v2, if there is a sampler; else 0 */
};

struct tally {
	atomic_ulong checked, unknown, wrong;
};

/* Shared by all processes of the test. */
struct board {
	atomic_bool stop;
	bool has_sampler;
	bool on_bpf;
	/* On the BPF table: lookups that were repeated once a daemon had caught up. */
	atomic_ulong settled, unknown_when_settled;
	atomic_ulong renames_begun, renames_done;
	atomic_ulong tasks, pods, named_rows, events, reloads, daemon_kills;
	/* Lookups of threads that are there, timed lookups of past facts, and rows of the text. */
	struct tally live, timed, rows;
	struct tally single_rows; /* of threads that are there; only the module has them */
	/* The sampler's answers, the ids that it kept and lost, and its handle's moves. */
	struct tally sampled;
	atomic_ulong kept, lost, moves;
	atomic_ulong nr_facts;
	struct {
		atomic_ulong version; /* odd while it is written */
		struct fact fact;
	} facts[NR_FACTS];
};

extern struct board *board;

/* check.c. These use the process's own handle, and open another after an unload. */
bool reopen(void);
place_t place_of(const char *uid, const char *container);
void count(struct tally *tally, bool known, bool right, const char *what);
/* @tid is in @place and stays there during the call. It becomes a fact. */
void check_thread(pid_t tid, place_t place);
/* The same for a thread whose place only /proc can tell. */
void check_thread_by_proc(pid_t pid, pid_t tid, const place_t *place);
/* Return: false if the one that it picked is being written. */
bool pick_fact(struct fact *fact);
void check_random_fact(void);

/* pods.c: a worker's two pods of two containers each. A container's index is 2 * pod + n. */
#define NR_CONTAINERS 4
#define OUTSIDE NR_CONTAINERS
void pods_create(unsigned int worker);
void pods_renew(unsigned int pod);
void pods_rename(unsigned int pod);
place_t place_at(unsigned int index);
const char *path_at(unsigned int index);
/* Return: false if there is no such process. */
bool move_process(unsigned int index, pid_t pid);
void move_thread(unsigned int index, pid_t tid);

/* Each runs in a process of its own until the board says stop. */
void run_worker(unsigned int worker);
void run_replayer(unsigned int unused);
void run_sampler(unsigned int unused);
void run_text_reader(unsigned int unused);
void run_daemons(unsigned int unused);

/* bpf.c. Of present threads, and on v2 of rows, at most this share may be "not known". */
#define MAX_UNKNOWN_PERCENT 10
int64_t lookup_when_settled(pid_t tid);
void run_list_reader(unsigned int unused);

#endif /* TESTS_STRESS_H */
