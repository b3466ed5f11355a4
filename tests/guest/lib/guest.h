/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * For tests that run as root in a guest: the module, cgroups, child processes
 * and netlink. What fails here ends the program with a "not ok" line.
 */
#ifndef TESTS_GUEST_H
#define TESTS_GUEST_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include <cmocka.h>

#include "kcgmap.h"
#include "uapi/kcgmap.h"

#define ARRAY_SIZE(a) (sizeof(a) / sizeof((a)[0]))
#define NOBODY 65534

/* Evaluate @expr, which must be true. Unlike cmocka's assertions it works in any process. */
#define must(expr) ((expr) ? (void)0 : must_failed(__FILE__, __LINE__, #expr))
void must_failed(const char *file, int line, const char *expr) __attribute__((noreturn));

/* A formatted string that stays valid for the thread's next 15 calls. */
const char *fmt(const char *format, ...) __attribute__((format(printf, 1, 2)));
uint64_t now_ns(void);
/* Return: 0 or a negative errno. */
int write_file(const char *path, const char *text);
/* Everything left in @fd, read @chunk bytes at a time, for free(); NULL on an error. */
char *read_all(int fd, size_t chunk);
char *read_file(const char *path);
/* A number from the environment, such as KCGMAP_SEED. */
unsigned long env_number(const char *name, unsigned long fallback);

/* Poll until @cond holds. False after a minute. */
#define eventually(cond)                                    \
	({                                                  \
		uint64_t end_ = now_ns() + 60000000000;     \
		bool met_;                                  \
                                                            \
		while (!(met_ = (cond)) && now_ns() < end_) \
			usleep(10000);                      \
		met_;                                       \
	})

/* Load $KCGMAP_KO, by default /kcgmap/kcgmap.ko. The first returns 0 or a negative errno. */
int module_try_load(const char *parameters);
void module_load(const char *parameters);
/* Does nothing if it isn't loaded. */
void module_unload(void);

/*
 * Mount "v2", "hybrid" or "v1" at /sys/fs/cgroup. The v1 hierarchies are those
 * of pids, freezer and perf_event. In the functions below a path such as "/a/b"
 * means that cgroup in every mounted hierarchy.
 */
void cg_mount(const char *layout);
void cg_unmount(void);
/* The mount points, v2 first, and each one's number in /proc/PID/cgroup. */
extern const char *cg_roots[];
extern int cg_hierarchies[];
extern unsigned int cg_count;
extern bool cg_has_v2;

/* If set, this is called after each move, rename and removal below. */
extern void (*cg_changed)(void);

/* With its parents. These three take paths longer than PATH_MAX too. */
void cg_create(const char *path);
int cg_open(unsigned int root, const char *path);
void cg_move_in(unsigned int root, const char *path, pid_t pid);
void cg_move(const char *path, pid_t pid);
/* On v2 both cgroups must be of one threaded subtree; see cg_make_threaded(). */
void cg_move_thread(const char *path, pid_t tid);
void cg_make_threaded(const char *path);
void cg_rename(const char *from, const char *to);
/* With all below it. For "/", only what is below. */
void cg_remove(const char *path);
uint64_t cg_id(unsigned int root, const char *path);

/* Made-up identities, from fmt(): "/kubepods/burstable/pod<UID>" and its container. */
const char *pod_uid(unsigned int pod);
const char *container_id(unsigned int pod, unsigned int container);
const char *pod_path(unsigned int pod);
const char *container_path(unsigned int pod, unsigned int container);

/* A process that sleeps until child_stop(), in @path (made if missing) unless that is NULL. */
pid_t child_start(const char *path);
void child_stop(pid_t pid);
void child_stop_all(void);
/* Wait for @pid. Return: its exit status, or 128 and its signal. */
int child_wait(pid_t pid);
/* fork() by clone3() into the v2 cgroup @path. */
pid_t fork_into(const char *path);
void become_user(uid_t uid, gid_t gid);

/* A request to the module's family. request_send() frees it and returns 0 or a negative errno. */
struct nl_msg;
struct nl_msg *request_new(int cmd);
int request_send(struct nl_msg *request);
/* The refusal's explanation, or the path in the reply, of the last request. */
extern char request_text[];
int set_names(int64_t workload, const char *pod_namespace, const char *pod, const char *container);
int set_cgroups_per_qos(const char *root, bool per_qos);
int get_cgroup_path(int hierarchy, uint64_t id);

/*
 * cmocka fixtures for a test with a freshly loaded module and its handle in
 * @map. Afterwards the children, cgroups and module are gone.
 */
extern struct kcgmap *map;
int fresh_module(void **state);
int clean_up(void **state);
#define module_test(function) cmocka_unit_test_setup_teardown(function, fresh_module, clean_up)

/* The description of @workload, which must have one, valid until the next call. */
const struct kcgmap_workload *described(int64_t workload);

#endif /* TESTS_GUEST_H */
