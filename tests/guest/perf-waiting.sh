#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# The scheduler's events with /proc alone, and --waiting when records are lost or perf is killed.
# Two hand-made pods share one CPU.
# shellcheck disable=SC2016  # jq and the recorded shells expand these
# shellcheck source=tests/lib.sh
. "${0%/*}/../lib.sh"

CG=/sys/fs/cgroup
WEB=$CG/kubepods/burstable/podaaaa-1/$(printf 'a%.0s' {1..64})
JOB=$CG/kubepods/besteffort/podbbbb-2/$(printf 'c%.0s' {1..64})

start() { # CGROUP COMM
	mkdir -p "$1"
	sh -c "echo \$\$ >$1/cgroup.procs; exec taskset 2 burn $2 600000" >/dev/null &
	await 30 grep -q "$2" "/proc/$!/comm"
}

record() {
	rm -f perf.data*
	kcgmap perf record -N --no-bpf-event --no-symbols -B "$@" 2>log || note "$(<log)"
}

job() { # JQ-FILTER
	kcgmap perf report --waiting -o json 2>log | jq -c ".duration_ns as \$all | .rows[] | select(.pod == \"job\") | $1"
}

mkdir -p /tmp/waiting && cd /tmp/waiting || exit
mount -t cgroup2 none "$CG"
echo +pids >"$CG/cgroup.subtree_control"
echo 1 >/proc/sys/kernel/sched_schedstats
start "$WEB" w.web
web=$!
start "$JOB" w.job
job=$!
kcgmap sync --once --pods-file "$TESTS/fixtures/perf/pods.json" 2>log

kill -STOP "$job"
sleep 0.2
before=$(cut -d' ' -f2 "/proc/$job/schedstat")
record -a -e sched:sched_stat_wait -- sh -c "kill -CONT $job; sleep 1; kill -STOP $job; sleep 0.2"
check_eq "a pod's waits are those of its schedstat" "$(($(cut -d' ' -f2 "/proc/$job/schedstat") - before))" \
	"$(kcgmap perf report -o json 2>log | jq '.events[].rows[] | select(.pod == "job").period')"
kill -CONT "$job"

record --waiting -m 2 -- sh -c 'sleep 1; kill -STOP $PPID; serve chat 2000 2; kill -CONT $PPID; sleep 1'
note "$(kcgmap perf report --waiting 2>&1)"
check_eq 'lost records make a gap unknown, and no wait' '[true,true,"web"]' \
	"$(job '[.unknown_ns > 1e9, .running_ns + .runnable_ns < $all - 1e9, .behind[0].pod]')"
record --waiting -m 4 -- sh -c 'sleep 2; kill -KILL $PPID'
check_eq 'a recording whose perf was killed still has its waits' '"web"' "$(job '.behind[0].pod')"

kill "$web" "$job"
wait
echo 0 >/proc/sys/kernel/sched_schedstats
rm -r /run/kcgmap
find "$CG/kubepods" -depth -type d -exec rmdir {} +
echo -pids >"$CG/cgroup.subtree_control"
umount "$CG"
finish
