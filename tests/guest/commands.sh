#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# usage: commands.sh module|procfs
# ps, pods, lookup, watch and cgroup, on one back end.
# shellcheck disable=SC2317  # functions that check and await call
# shellcheck source=tests/lib.sh
. "${0%/*}/../lib.sh"
# shellcheck source=tests/guest/lib/two-pods.sh
. "$TESTS/guest/lib/two-pods.sh"

backend=$1
fallback_note='kcgmap: the module is not loaded*'

# Sets out, with one space between columns and | after lines, err and status.
run() { # ARGUMENT...
	local line

	out=$(kcgmap "$@" 2>/tmp/err) && status=0 || status=$?
	while [[ $out == *'  '* ]]; do out=${out//  / }; done
	out=${out# } out=${out//$'\n '/$'\n'} out=${out//$'\n'/|} err=''
	while read -r line; do
		# shellcheck disable=SC2053  # a pattern
		[[ $backend$line == procfs$fallback_note ]] || err+=${line#kcgmap: }
	done </tmp/err
}

gives() { # NAME STATUS OUTPUT ERROR-REGEX ARGUMENT...
	run "${@:5}"
	[[ $err =~ ^$4$ ]] && err=''
	check_eq "$backend: $1" "$2 $3" "$status $out$err"
}

gives_json() { # NAME WANT FILTER ARGUMENT...
	check_eq "$backend: $1" "$2" "$(kcgmap "${@:4}" -o json 2>/dev/null | jq -cs "$3")"
}

watched() { # EVENT TEXT
	grep "\"event\":\"$1\"" /tmp/watch | grep -q "$2"
}

before_names() {
	gives 'unnamed pods go by their ids' 0 \
		"$web - uid:$WEB_UID id:${WEB_ID:0:13} Burstable" '(some pods have no names.*)?' \
		lookup --no-headers "$web"
	check_match "$backend: the fix for missing names is given" "'kcgmap sync'" "$(</tmp/err)"
	gives 'a selector vouches for no unnamed pod' 0 '' 'no pods match.*' pods -l 'app!=db'
	gives 'cgroup needs names' 1 '' "shop/web-0: no pod has a name yet.*" cgroup shop/web-0
}

listings() {
	local heading='PID NAMESPACE POD CONTAINER QOS'

	gives ps 0 "$heading COMMAND|$web shop web-0 nginx Burstable sleep|$job batch job-x main Guaranteed sleep" \
		'' ps -A
	gives 'ps -n' 0 "$job batch job-x main Guaranteed sleep" '' ps -n batch --no-headers
	gives_json 'the last -n counts' "[$job]" 'map(.pid)' ps -n shop -n batch
	gives_json 'an empty -n is all' "[$web,$job]" 'map(.pid)' ps -n shop -n ''
	gives_json 'pods --pod' '["web-0"]' 'map(.pod)' pods --pod shop/web-0
	gives_json 'ps -l' "[$web]" 'map(.pid)' ps -l 'app in (web,db),tier'
	gives 'an empty list is no failure' 0 '' 'no processes in pods match' ps -n none
	gives 'pods, by name' 0 \
		'NAMESPACE POD QOS CONTAINERS PROCESSES|batch job-x Guaranteed 1 1|shop web-0 Burstable 1 1' \
		'' pods
	echo '+cpu +memory' | tee $CG/{.,kubepods,kubepods/burstable}/cgroup.subtree_control >/dev/null
	echo 268435456 >$CG/kubepods/memory.max
	echo 536870912 >"$CG${WEB%/*}/memory.max"
	echo '50000 100000' >"$CG${WEB%/*}/cpu.max"
	gives 'pods -o wide has effective limits' 0 \
		"shop web-0 Burstable 1 1 500m 256Mi StatefulSet/web $WEB_UID" '' \
		pods -owide -nshop --no-headers
	gives_json 'pods -o json' '["front",500,"nginx:1",1]' \
		'.[0] | [.labels.tier, .limits.millicpus, (.containers[] | .image, .processes)]' \
		pods -n shop
	gives_json 'lookup has every column' \
		"[$web,\"$WEB_UID\",\"Burstable\",\"$WEB_ID\",\"shop\",\"web-0\",\"nginx\",true,\"string\",\"$WEB\"]" \
		'.[] | [.pid, .pod_uid, .qos, .container_id, .namespace, .pod, .container, .verified,
			(.workload | type), .cgroup]' lookup "$web"
	gives 'in no pod is an answer' 0 "$heading|1 - - - -" 'pid 1: in no pod' lookup 1
	gives 'one unknown pid fails, and the rest are answered' 1 "$web shop web-0 nginx Burstable" \
		'pid 4000000: (never seen|not running).*' lookup --no-headers 4000000 "$web"
	gives cgroup 0 "${WEB%/*}|$JOB" '' cgroup shop/web-0 batch/job-x/main
	gives 'cgroup says what is missing' 1 '' '.*no such container.*no such pod.*' \
		cgroup shop/web-0/db shop/db
	check_match "$backend: watch stops at a full disk" 'cannot write to standard output.*1$' \
		"$(kcgmap watch 2>&1 >/dev/full; echo $?)"
}

cut_labels() {
	jq '.items[0].metadata.labels += ([range(100) | {key: "x\(.)", value: ("v" * 60)}] |
		from_entries)' "$PODS" >/tmp/pods.json
	name_pods /tmp/pods.json 2>/dev/null
	gives 'a selector warns of cut labels' 0 '' \
		'no pods match.*lack of some labels: .*more labels than kcgmap keeps.*' pods -l x99
}

after_the_end() {
	kill "$job"
	wait "$job" 2>/dev/null
	await 20 remove_cgroup "${JOB%/*}"
	check "$backend: watch sees the end" await 20 watched ended '"container":"main"'
	gives_json 'an ended pod leaves the list' '["web-0"]' 'map(.pod)' pods
	gives 'pods --ended' 0 'batch job-x Guaranteed 1 0 ended' '' pods --ended -n batch --no-headers
	gives 'an ended pod has no cgroup' 1 '' '.*it has ended' cgroup batch/job-x
	if [ "$backend" = module ]; then
		gives 'lookup of an ended process' 0 "$job batch job-x main Guaranteed" '' \
			lookup --no-headers "$job"
		check_match 'module: a user without rights is told so' \
			'^kcgmap: no permission.*CAP_PERFMON.*1$' \
			"$(setpriv --reuid 65534 --regid 65534 --clear-groups kcgmap ps 2>&1; echo $?)"
	else
		gives 'an ended process needs the module' 1 '' '.*modprobe kcgmap.*' lookup "$job"
		check_eq 'procfs: the fallback is noted once' 1 "$(grep -c 'is not loaded' /tmp/err)"
	fi
}

added_after_reset() {
	sed -n '/"event":"reset"/,$p' /tmp/watch | grep '"event":"added"' | grep -q "$WEB_ID"
}

[ "$backend" = procfs ] || insmod /kcgmap/kcgmap.ko
start_pods sleep 1000
kcgmap watch -o json >/tmp/watch 2>/dev/null &
watcher=$!
check "$backend: watch starts with what lives" await 20 watched added "$WEB_ID"
before_names
check "$backend: the pods are named" name_pods
check "$backend: watch sees the names" await 20 watched updated '"container":"nginx"'
listings
cut_labels
after_the_end
[ "$backend" = procfs ] || rmmod kcgmap
insmod /kcgmap/kcgmap.ko
check "$backend: watch takes up a newly loaded module" await 20 added_after_reset
kill "$watcher"
wait "$watcher" 2>/dev/null
echo '-cpu -memory' | tee $CG/{kubepods/burstable,kubepods,.}/cgroup.subtree_control >/dev/null
stop_pods
finish
