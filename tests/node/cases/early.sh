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

# Each container's id, then its names by the kubelet's logs.
logged_names() {
	local link

	for link in /var/log/containers/early*; do
		[[ $link =~ /([^/_]+)_([^_]+)_(.+)-([0-9a-f]{64})\.log$ ]] &&
			echo "${BASH_REMATCH[4]} ${BASH_REMATCH[2]}/${BASH_REMATCH[1]}/${BASH_REMATCH[3]}"
	done | sort
}

all_named() {
	local want

	want=$(logged_names)
	[ "$(wc -l <<<"$want")" = $((NR_PODS * PER_POD)) ] &&
		cut -d' ' -f1 <<<"$want" | kcgmap lookup -o json - |
		jq -r '"\(.container_id) \(.namespace)/\(.pod)/\(.container)"' | diff - <(echo "$want")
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
named=0 right=0
for log in /var/log/pods/batch_early*/*/0.log; do
	IFS=/_ read -r _ _ _ _ namespace pod uid container _ <<<"$log"
	if grep -qP " stdout F 1\t.*\t$namespace\t$pod\t$container\t1\t" "$log"; then
		named=$((named + 1))
	fi
	if grep -qP " stdout F 1\t$uid\tBestEffort\t\w{64}\t($namespace|-)\t($pod|-)\t($container|-)\t" "$log"; then
		right=$((right + 1))
	fi
done
check_eq "every container knew its pod from the start, and none had another's name" \
	$((NR_PODS * PER_POD)) "$right"
# Nothing holds a container back for the daemon, so all of them is an aim and not a promise.
check "$named of $((NR_PODS * PER_POD)) containers had their names before their entry point ran" \
	test "$named" -ge $((NR_PODS * PER_POD * 9 / 10))
check 'and all of them get their names' await 60 all_named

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
