// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bpf.h"
#include "shared/bpf_files.h"
#include "shared/names_file.h"

#define NODE "/tmp/bpf-node"

static pid_t daemon_pid;
static bool mounted;
/* The daemon has names or settings that the next test must not find. */
static bool spoiled;

bool bpf_settle(void)
{
	int table = kcg_receive_table(KCG_NAMES_DIR);

	return table >= 0 && !close(table);
}

static void settle(void)
{
	bool serves = eventually(bpf_settle());

	must(serves || !system("cat " NODE "/log"));
	must(serves);
}

pid_t bpf_daemon_pid(void)
{
	return daemon_pid;
}

void bpf_mount(void)
{
	must(mounted || !mount("bpf", "/sys/fs/bpf", "bpf", 0, NULL));
	mounted = true;
}

void bpf_daemon_start(const char *first, const char *second)
{
	const char *program = getenv("KCGMAP_PROGRAM") ?: "kcgmap";

	bpf_daemon_stop(SIGTERM);
	bpf_mount();
	spoiled = first;
	must(!system("mkdir -p " NODE "/var/log/pods " NODE "/var/log/containers"));
	daemon_pid = fork();
	must(daemon_pid >= 0);
	if (!daemon_pid) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		must(freopen(NODE "/log", "a", stderr));
		execlp(program, program, "sync", "--sources=files", "--host-root=" NODE,
		       "--listen=127.0.0.1:" BPF_METRICS_PORT, first, second, NULL);
		_exit(1);
	}
	settle();
	cg_changed = settle;
}

void bpf_daemon_stop(int signal)
{
	cg_changed = NULL;
	if (daemon_pid)
		must(!kill(daemon_pid, signal) &&
		     child_wait(daemon_pid) == (signal == SIGKILL ? 128 + SIGKILL : 0));
	daemon_pid = 0;
}

void bpf_name(int64_t workload, const char *pod)
{
	const struct kcgmap_workload *w = described(workload);

	must(!symlink(fmt("/var/log/pods/shop_%s_%s/app/0.log", pod, w->pod_uid),
		      fmt(NODE "/var/log/containers/%s_shop_app-%s.log", pod, w->container_id)));
	spoiled = true;
	must(eventually(described(workload)->pod));
	settle();
}

int fresh_bpf(void **state)
{
	(void)state;
	module_unload();
	if (!daemon_pid)
		bpf_daemon_start(NULL, NULL);
	map = kcgmap_open(0);
	return !map || kcgmap_get_backend(map) != KCGMAP_BACKEND_BPF;
}

int fresh_bpf_table(void **state)
{
	bpf_remove();
	return fresh_bpf(state);
}

int clean_up_bpf(void **state)
{
	if (spoiled) {
		bpf_daemon_stop(SIGTERM);
		must(!system("rm -rf " NODE " " KCG_NAMES_PATH));
	}
	return clean_up(state);
}

void bpf_remove(void)
{
	bpf_daemon_stop(SIGTERM);
	must(!system("kcgmap sync --remove-bpf && rm -rf " NODE " " KCG_NAMES_DIR));
	must(access(BPF_PINS, F_OK) && !umount("/sys/fs/bpf"));
	mounted = false;
}
