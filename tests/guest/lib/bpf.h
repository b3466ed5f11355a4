/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* For tests of the BPF table: the real daemon, with a made-up node's files. */
#ifndef TESTS_BPF_H
#define TESTS_BPF_H

#include "guest.h"

#define BPF_PINS "/sys/fs/bpf/kcgmap"
#define BPF_METRICS_PORT "9847"

/*
 * Start $KCGMAP_PROGRAM, by default kcgmap, with up to two more arguments, and wait until
 * it serves the table. From then on the cg_* functions wait for it to classify what they did.
 */
void bpf_daemon_start(const char *first, const char *second);
pid_t bpf_daemon_pid(void);
/* Mount the file system for its pins, unless that is done. bpf_remove() unmounts it. */
void bpf_mount(void);
/* Send it @signal, and wait until it is gone. Does nothing if none runs. */
void bpf_daemon_stop(int signal);
/* Wait until a daemon has classified all that has happened. Return: false if none runs. */
bool bpf_settle(void);
/* Give the daemon the name of @workload's pod, in namespace "shop", and wait for it to show. */
void bpf_name(int64_t workload, const char *pod);

/* Fixtures like fresh_module() and clean_up(). Only the second makes a new table. */
int fresh_bpf(void **state);
int fresh_bpf_table(void **state);
int clean_up_bpf(void **state);
#define bpf_test(function)                                                 \
	{                                                                  \
		"bpf: " #function, function, fresh_bpf, clean_up_bpf, NULL \
	}
/* After the last of them: remove the daemon, the table and their files. */
void bpf_remove(void);

#endif /* TESTS_BPF_H */
