# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=bash
# shellcheck disable=SC2034  # variables here are for the scripts that source this
# The two pods of tests/fixtures/commands/pods.json, on cgroup v2.

CG=/sys/fs/cgroup
WEB_UID=11111111-aaaa-4bbb-8ccc-dddddddddddd
JOB_UID=22222222-aaaa-4bbb-8ccc-dddddddddddd
WEB_ID=$(printf 'a%.0s' {1..64})
WEB=/kubepods/burstable/pod$WEB_UID/$WEB_ID
JOB=/kubepods/pod$JOB_UID/${WEB_ID//a/b}
PODS=$TESTS/fixtures/commands/pods.json

# Sets web and job to the pids of a COMMAND in each.
start_pods() { # COMMAND...
	mount -t cgroup2 cgroup $CG
	mkdir -p "$CG$WEB" "$CG$JOB"
	"$@" &
	web=$!
	"$@" &
	job=$!
	echo "$web" >"$CG$WEB/cgroup.procs"
	echo "$job" >"$CG$JOB/cgroup.procs"
}

name_pods() { # [PODS-FILE]
	kcgmap sync --once --pods-file "${1:-$PODS}"
}

remove_cgroup() { # CGROUP
	find "$CG$1" -depth -type d -exec rmdir {} +
}

stop_pods() {
	kill "$web" "$job" 2>/dev/null
	wait "$web" "$job" 2>/dev/null
	await 20 remove_cgroup /kubepods
	umount $CG
	rm -rf /run/kcgmap
	[ ! -e /proc/kcgmap ] || rmmod kcgmap
}
