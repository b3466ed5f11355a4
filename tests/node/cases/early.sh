#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck disable=SC2317  # functions are called through check and await
# With no credentials and no kubelet's API: are names there before a container's entry point runs?
# Each entry point is "cat /proc/kcgmap", so its log shows its own row as it was then.
# shellcheck source=tests/node/lib.sh
. /kcgmap/tests/node/lib.sh

NR_PODS=4 PER_POD=5

reader() { # NAME
	printf '{"name":"%s","image":"localhost/busybox:1","command":["cat","/proc/kcgmap"]}' "$1"
}

own_rows() {
	grep -hP ' stdout F 1\t' /var/log/pods/batch_early*/*/0.log
}

all_ran() {
	[ "$(own_rows | wc -l)" = $((NR_PODS * PER_POD)) ]
}

job_pid() {
	grep -hoP 'stdout F \K[0-9]+$' /var/log/pods/batch_brief*/job/0.log
}

load_module
kcgmap sync --sources files 2>>"$DAEMON_LOG" &
DAEMON_PID=$!
await 20 grep -q naming "$DAEMON_LOG"
for ((pod = 0; pod < NR_PODS; pod++)); do
	containers=''
	for ((n = 0; n < PER_POD; n++)); do
		containers+=,$(reader "c$n")
	done
	add_pod batch "early$pod" BestEffort "${containers#,}" '"restartPolicy":"Never"'
done
check 'the containers run' await 180 all_ran
named=0
for log in /var/log/pods/batch_early*/*/0.log; do
	IFS=/_ read -r _ _ _ _ namespace pod _ container _ <<<"$log"
	if grep -qP " stdout F 1\t.*\t$namespace\t$pod\t$container\t1\t" "$log"; then
		named=$((named + 1))
	fi
done
# Nothing holds a container back for the daemon, so all of them is an aim and not a promise.
check "$named of $((NR_PODS * PER_POD)) containers had their names before their entry point ran" \
	test "$named" -gt $((NR_PODS * PER_POD / 2))

add_pod batch brief BestEffort "$(ctr_json job 'echo $$$$; exec burn job 100')" \
	'"restartPolicy":"Never","hostPID":true'
await 60 job_pid
pid=$(job_pid)
del_pod batch brief
await 60 pod_gone brief
check_match 'a job of 100 ms keeps its names after its pod is deleted' "batch.*brief.*job" \
	"$(kcgmap lookup "$pid" 2>&1)"
stop_daemon
unload_module
finish
