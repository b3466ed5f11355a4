#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# usage: perf.sh [all]
# kcgmap perf and kcgmap top on hand-made pods, in a fresh guest that has perf and script.
# shellcheck disable=SC2317,SC2119,SC2120  # functions are called through check and perf
# shellcheck source=tests/lib.sh
. "${0%/*}/../lib.sh"
# shellcheck source=tests/perf-lib.sh
. "$TESTS/perf-lib.sh"

export CG=/sys/fs/cgroup ROOTS=/sys/fs/cgroup PODS=$TESTS/fixtures/perf/pods.json
export WEB SIDE JOB STRAY
WEB=kubepods/burstable/podaaaa-1/$(printf 'a%.0s' {1..64})
SIDE=kubepods/burstable/podaaaa-1/$(printf 'b%.0s' {1..64})
JOB=kubepods/besteffort/podbbbb-2/$(printf 'c%.0s' {1..64})
STRAY=kubepods/podcccc-3/$(printf 'd%.0s' {1..64})
NAMED=('shop;web;app;w.web' 'shop;web;sidecar;w.side' 'batch;job;work;w.job')
ALL=$(lines "${NAMED[@]}" '[unnamed];cccc-3;ddddddddddddd;w.stray' '[host];-;-;h.host')

# Runs COMMAND in CGROUP of each hierarchy in ROOTS.
enter() { # CGROUP COMMAND...
	local root

	for root in $ROOTS; do
		[ -d "$root/$1" ] || mkdir -p "$root/$1"
		echo "$BASHPID" >"$root/$1/cgroup.procs"
	done
	exec "${@:2}" >/dev/null
}

name_pods() {
	kcgmap sync --once --pods-file "$PODS" 2>>sync.log
}

remove_job() {
	local root

	for root in $ROOTS; do
		rmdir "$root/$JOB" "$root/${JOB%/*}"
	done
}

# The job starts, runs short processes and is removed within the recording.
scenario() { # [COMMAND to run before the removal]
	(enter "$WEB" burn w.web 200)
	(enter "$SIDE/below" burn w.side 100)
	(enter "$STRAY" burn w.stray 100)
	for _ in 1 2 3 4 5; do
		(enter "$JOB" burn w.job 30)
	done
	burn h.host 100 >/dev/null
	"${1:-:}"
	remove_job
	name_pods
}

reloading_scenario() {
	(enter "$WEB" burn w.web 100)
	rmmod kcgmap && insmod /kcgmap/kcgmap.ko
	scenario
}

late_scenario() {
	(enter "$WEB" burn w.web 100)
	(enter "$SIDE/below" burn w.side 100)
	(enter "$JOB" burn w.job 100)
	(enter "$STRAY" burn w.stray 100)
	burn h.host 100 >/dev/null
	name_pods
}
export -f enter name_pods remove_job scenario reloading_scenario late_scenario

record() { # NAME SCRIPT [OPTION...]
	kcgmap perf record -N -B --no-bpf-event -a -F 199 -o "$1.data" "${@:3}" -- bash -c "$2" \
		2>"$1.log" && kcgmap perf report -i "$1.data" -o folded >"$1.folded" 2>>"$1.log" && return
	cat "$1.log"
	return 1
}

check_scenario() { # NAME SCRIPT [OPTION...]
	check "$1: records and reports" record "$@"
	check_eq "$1: every sample has its owner, and no other" "$ALL" "$(owners <"$1.folded")"
	check_eq "$1: the total is perf's" "$(perf_samples "$1.data")" "$(samples <"$1.folded")"
	note "$1: $(samples <"$1.folded") samples, $(samples ';w\.job;' <"$1.folded") of the removed job," \
		"$(samples '^\[unknown' <"$1.folded") unknown, $(samples '^[^[].*;do_exit' <"$1.folded") in pods' exits"
}

# Short-lived processes in one container, a steady one in another, and one on the host.
start_load() {
	(enter "$WEB" burn w.web 600000) &
	LOAD=($!)
	(enter "$SIDE/below" bash -c 'while :; do burn w.side 30; done') &
	LOAD+=($!)
	burn h.host 600000 >/dev/null &
	LOAD+=($!)
	await 30 grep -q w.web "/proc/${LOAD[0]}/comm"
	name_pods
}

stop_load() {
	kill "${LOAD[@]}"
	wait
}

check_top() { # NAME
	kcgmap top --by container -d 1.5 -c 1 -F 499 -o json >top.json 2>top.log
	check_eq "$1: top finds steady and short-lived processes, and the host" \
		'["host","shop/web/app","shop/web/sidecar"]' \
		"$(jq -c '[.rows[] | select(.cpu_percent > 10 and .kind != "idle")
			| if .pod then "\(.namespace)/\(.pod)/\(.container)" else .kind end] | sort' top.json)"
	check "$1: top's rows add up, to at most the CPUs there are" jq -e \
		'([.rows[].samples] | add) == .samples and .lost == 0 and .unattributed_percent < 1
		and ([.rows[].cpu_percent] | add) < 105 * .cpus' top.json
}

check_filters() {
	check_eq 'the dlfilter keeps exactly the samples of a namespace' \
		"$(samples '^shop;' <v2.folded)" \
		"$(perf script -i v2.data -G -F comm --dlfilter /kcgmap/bin/kcgmap-dlfilter.so \
			--dlarg namespace=shop | wc -l)"
	check 'records one namespace' record narrowed late_scenario --namespace shop
	check 'and counts the pod that it cannot judge' grep -q ': 1 pods or containers were left out' narrowed.log
	check_eq 'only that namespace is recorded' "$(lines "${NAMED[@]:0:2}")" "$(owners <narrowed.folded)"
	check_eq 'nothing else is in its data' "$(perf_samples narrowed.data)" \
		"$(samples '^shop;' <narrowed.folded)"
}

check_unjudged_in_top() {
	(enter "$STRAY" burn w.stray 600000) &
	await 30 grep -q w.stray "/proc/$!/comm"
	kcgmap top -n=shop -d 0.5 -c 1 -F 199 -o=json >unjudged.json
	check 'top counts the samples that its filter cannot judge' jq -en 'input.left_out > 0' unjudged.json
	kill $!
	wait
}

# As where the kubelet's and the runtime's cgroup drivers disagree.
check_lone_containers() {
	local prefix=kubepods-burstable-podaaaa_1.slice:cri-containerd: out

	(enter "$prefix${WEB##*/}" true)
	name_pods
	out=$(kcgmap perf record -N -B --no-bpf-event -o lone.data --pod shop/web -- \
		bash -c "(enter $prefix${SIDE##*/} true); name_pods" 2>&1)
	check_match 'without a pod cgroup, record warns, and blames the container that it missed' \
		"don't share a pod's cgroup.*a container of shop/web matches" "$out"
	rmdir "$CG/$prefix"*
}

check_user_callchains() {
	local want

	check 'records with --user-callchains' kcgmap perf record -N -B --no-bpf-event -g --user-callchains \
		-e cpu-clock:k -o user.data -- ls /
	want=$(perf script -i user.data -G -F ip,sym | awk '{ sub(/unknown/, "kernel.kallsyms", $2); print $2 }' | sort -u)
	check_match 'perf finds kernel functions in it' '(^|[[:space:]])[a-z_]+' "$want"
	check_eq 'with --user-callchains, kernel samples keep their symbols' "$want" \
		"$(kcgmap perf report -i user.data -o json --symbols=9999 | jq -r '..|.symbol? // empty' | sort -u)"
}

check_more_filters() {
	local out

	out=$(kcgmap perf record --pod nonesuch true 2>&1)
	check_match 'a filter that matches no pod is an error' '^1 .*no running pod matches' "$? $out"
	kcgmap perf record -N -B -o two.data -e cpu-clock,page-faults --selector 'app in (web,job)' -- \
		bash -c late_scenario 2>two.log
	check_eq 'two events of two pods are each confined and reported apart' \
		'{"cpu-clock":["job","web"],"page-faults":["job","web"]}' \
		"$(kcgmap perf report -i two.data -o json | jq -Sc '[.events[] | {(.event): [.rows[].pod] | sort}] | add')"
	remove_job
	out=$(kcgmap perf record -N -B -o late.data --selector app -- bash -c late_scenario 2>&1)
	check_match 'a pod that starts too late for a narrowed recording is named' 'batch/job matches' "$out"
}

check_plain_recording() {
	perf record -N -B -a -F 199 --all-cgroups -o plain.data -- bash -c scenario 2>plain.log
	check_eq 'a plain recording gets its names from the live module' "$ALL" \
		"$(kcgmap perf report -i plain.data -o folded 2>>plain.log | owners)"
}

# On a node whose pods don't show in perf's hierarchy. Return: the kinds of rows that pods' comms have.
kinds_of_pods() { # FILE...
	kcgmap perf report "${@/#/--input=}" --by comm -o json 2>blind.log |
		jq -r '[.events[].rows[] | select(.comm // "" | startswith("w.")).kind] | unique | join(" ")'
}

check_blind() { # NAME
	local record=(record -N -B --no-bpf-event -a -F 199 -m 1) short

	short="(enter $WEB burn w.web 200)"
	perf "${record[@]}" --all-cgroups -o blind.data -- bash -c "$short" 2>blind.log
	check_eq "$1: a plain recording can't place pods" unknown "$(kinds_of_pods blind.data)"
	check 'and says why' grep -q "no pod shows in perf's cgroup hierarchy" blind.log
	kcgmap perf "${record[@]}" -o parts --switch-output -- bash -c "$short; kill -USR2 \$PPID; $short" 2>blind.log
	check_eq "$1: each file of --switch-output has them" 'pod pod' \
		"$(for file in parts.*[0-9]; do kinds_of_pods "$file"; done | paste -sd' ')"
	kcgmap perf "${record[@]}" -o killed.data -- bash -c "until [ -s killed.data.kcgmap ]; do sleep 0.1; done
		$short; $short; kill -KILL \$(cut -d' ' -f4 /proc/\$PPID/stat) \$PPID" 2>blind.log &
	wait $! 2>/dev/null
	check_eq "$1: a killed recorder leaves them unknown" unknown "$(kinds_of_pods killed.data)"
	rm blind.data parts* killed.data*
}

# With /proc alone, only threads that outlive the recording can be placed.
check_blind_without_module() {
	(enter "$SIDE/below" burn w.side 600000) &
	await 30 grep -q w.side "/proc/$!/comm"
	record no-table "(enter $WEB burn w.web 200); name_pods"
	check_eq "without the module, a pod's thread is its pod's or unknown" \
		"$(lines 'shop;web;sidecar;w.side' '[unknown];-;-;w.web')" "$(owners <no-table.folded)"
	kill $!
	wait
}

# The disk is so small that the symbols don't fit either.
check_tiny_disk() {
	mount -t tmpfs -o size=200k small small
	kcgmap perf record -N -B -a -g -F 2000 -m 8 -o small/perf.data -- bash -c "(enter $WEB burn w.web 20000)" &>full.log
	check_match 'on a tiny disk the pod and its functions have names all the same' 'shop +web .*(hash|insert)' \
		"$(kcgmap perf report -i small/perf.data --symbols 2>&1)"
	umount small
}

check_full_disk() {
	local out

	mkdir small
	# With room to spare, so that the disk is full only once the job has its name.
	mount -t tmpfs -o size=16m small small
	kcgmap perf record -N -B -a -g -F 999 -m 8 -o small/perf.data -- bash -c \
		'until [ -s small/perf.data.kcgmap ]; do sleep 0.1; done
		scenario; cat /dev/zero >small/filler; burn h.host 200' >/dev/null 2>full.log
	check_match 'a full disk fails the recording' '^[1-9]' "$?"
	check_eq 'the label file is whole all the same' '["job","end"]' \
		"$(jq -sc '[(map(.pod | select(. == "job")) | first), last.type]' small/perf.data.kcgmap)"
	out=$(kcgmap perf report -i small/perf.data --symbols 2>&1)
	check_match 'what perf left is reported, with a warning and with names' \
		'^0 .*is unfinished.*shop +web .*(hash|insert)' "$? $out"
	note "$out"
	umount small
}

check_rights() {
	local nobody=(setpriv --reuid 65534 --regid 65534 --clear-groups) out
	local sysctl=/proc/sys/kernel/perf_event_paranoid paranoid

	mkdir -m 777 open
	paranoid=$(<$sysctl)
	echo 3 >$sysctl
	out=$("${nobody[@]}" --inh-caps +perfmon --ambient-caps +perfmon kcgmap top -c 1 2>&1)
	check_match 'top names perf_event_paranoid where CAP_PERFMON is not enough' \
		'^1 .*perf_event_paranoid is 3' "$? $out"
	echo 2 >$sysctl
	check 'and works with that capability below 3' \
		"${nobody[@]}" --inh-caps +perfmon --ambient-caps +perfmon kcgmap top -c 1 -d 0.2
	"${nobody[@]}" kcgmap perf record -o open/own.data -- sh -c \
		'cp /kcgmap/bin/burn open/mine; open/mine h.host 200; rm open/mine' &>own.log
	check_match "a user's own recording has the names of a deleted program" ';h\.host;(hash|insert) ' \
		"$(kcgmap perf report -f -i open/own.data -o folded 2>&1; cat own.log)"
	out=$("${nobody[@]}" kcgmap top -c 1 2>&1)
	check_match 'top without rights says which it needs' '^1 .*CAP_PERFMON' "$? $out"
	out=$("${nobody[@]}" kcgmap perf record -a -o open/perf.data true 2>&1)
	check_match 'so does record' '^[1-9].*kcgmap: .*CAP_PERFMON' "$? $out"
	out=$("${nobody[@]}" kcgmap perf report -i v2.data 2>&1)
	check_match "report on another's file says so" '^1 .*permission denied' "$? $out"
	cp v2.data v2.data.kcgmap open
	chown 65534 open/v2.*
	check_eq 'report needs neither root nor the module' "$ALL" \
		"$("${nobody[@]}" kcgmap perf report -i open/v2.data -o folded 2>/dev/null | owners)"
	echo "$paranoid" >$sysctl
}

# Stops top until its buffers overflow. An emulated timer may fire far less often than it was asked
# to, so each try is longer than the last.
overflow() { # PID
	local ms

	for ms in 3000 8000 24000; do
		kill -STOP "$1"
		burn h.host "$ms" >/dev/null
		kill -CONT "$1"
		await 5 grep -q '"lost":[1-9]' lost.json && return
	done
	cat lost.json
	return 1
}

check_top_modes() {
	local out pid

	out=$(kcgmap top -d 0.3 -n shop --by qos | head -n 3; echo "${PIPESTATUS[0]}")
	check_match 'top in a pipe prints plain tables and ends with its reader' \
		$'^# [^\e]* 0 lost[^\e]*\nQOS +CPU +SAMPLES +CPU-WAIT +IO-WAIT +MEM-WAIT\nBurstable +[0-9.]+% +[0-9]+( +[0-9]+%){3}\n141$' "$out"
	kcgmap top -d 0.5 -F 5000 -o json >lost.json &
	pid=$!
	await 30 test -s lost.json
	check 'top shows lost samples' overflow "$pid"
	kill "$pid"
	check 'top ends cleanly on a signal' wait "$pid"
	kcgmap top -d 0.5 -F 199 -o json >reload.json &
	pid=$!
	await 30 test -s reload.json
	rmmod kcgmap && insmod /kcgmap/kcgmap.ko && name_pods
	echo 0 >/sys/devices/system/cpu/cpu1/online
	check 'top follows a CPU going offline' await 20 top_now '"cpus":1'
	echo 1 >/sys/devices/system/cpu/cpu1/online
	check 'top follows its return, and a reloaded module' await 20 top_now '"cpus":2.*"pod":"web"'
	kill "$pid"
	wait "$pid"
}

check_top_screen() {
	local status=0

	mkfifo keys
	TERM=xterm script -qefc 'stty -g; kcgmap top -d 0.5; echo status $?; stty -g' screen <keys >/dev/null &
	exec 7>keys
	check 'on a terminal, top draws a screen' await 30 grep -q $'\e\\[Kshop  *web ' screen
	printf c >&7
	check 'a key regroups it' await 30 grep -q 'shop  *web  *sidecar' screen
	printf q >&7
	wait $! || status=$?
	exec 7>&-
	check_eq 'q ends it, with the screen and the settings as they were' '0 1 2' \
		"$status $(grep -c $'\e\\[?1049lstatus 0' screen) $(grep -aE '^[0-9a-f:]{20}' screen | uniq -c | awk '{ print $1 }')"
}

top_now() { # REGEX
	tail -n 1 reload.json | grep -q "$1"
}

mkdir -p "${OUT:=/tmp/perf}" && cd "$OUT" || exit
mount -t cgroup2 none "$CG"
insmod /kcgmap/kcgmap.ko

# Until a controller is enabled, the kernel gives every sample the root cgroup.
check_scenario no-controller scenario
check_blind no-controller
echo +pids >"$CG/cgroup.subtree_control"
check_scenario v2 scenario -g
check "v2: a removed job's functions have names" grep -q ';w\.job;.*;main;work;sort;insert' v2.folded
check "v2: so have the kernel's" grep -q ';do_syscall_64;' v2.folded
check_eq 'v2: no sample is unknown' 0 "$(samples '^\[unknown' <v2.folded)"
start_load
check_top v2
if [ "${1-}" = all ]; then
	check_top_screen
	check_top_modes
fi
stop_load
check_unjudged_in_top
check_filters
check_lone_containers

if [ "${1-}" = all ]; then
	check_more_filters
	check_user_callchains
	check_plain_recording
	check_rights
	check_full_disk
	check_tiny_disk
	check_scenario reload reloading_scenario

	rmmod kcgmap
	check_scenario no-module 'scenario name_pods'
	start_load
	check_top no-module
	stop_load
	rm -r /run/kcgmap

	# Hybrid: only the v1 hierarchies know the pods, and then perf_event doesn't either.
	mkdir -p /run/perf_event /run/cpu
	mount -t cgroup -o perf_event none /run/perf_event
	mount -t cgroup -o cpu none /run/cpu
	insmod /kcgmap/kcgmap.ko
	ROOTS='/run/cpu /run/perf_event' check_scenario hybrid scenario
	ROOTS=/run/cpu check_scenario hybrid-without-perf_event scenario
	ROOTS=/run/cpu check_blind hybrid-without-perf_event
	rmmod kcgmap
	ROOTS=/run/cpu check_blind_without_module
	insmod /kcgmap/kcgmap.ko
	find /run/cpu/kubepods /run/perf_event/kubepods -depth -type d -exec rmdir {} +
	umount /run/cpu /run/perf_event
fi

rmmod kcgmap
find "$CG/kubepods" -depth -type d -exec rmdir {} +
echo -pids >"$CG/cgroup.subtree_control"
umount "$CG"
finish
