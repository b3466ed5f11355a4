#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# Events that aren't the running thread's, against the kernel's own counters. The node has a starved
# pod beside a hog, a pod that writes through the page cache, and one that writes directly.
# shellcheck disable=SC2016,SC2317  # awk and the pods expand these; check calls the functions
# shellcheck source=tests/node/lib.sh
. /kcgmap/tests/node/lib.sh
# shellcheck source=tests/perf-lib.sh
. "$TESTS/perf-lib.sh"

declare -A PID
when_loaded() { # SCRIPT
	echo "while true; do if test -e /dev/shm/go; then $1; else sleep 0.3; fi; done"
}

has_named_pods() {
	[ "$(kcgmap ps -n shop | grep -c ' app ')" -ge 4 ] && ! kcgmap ps | grep -q 'id:'
}

cgroup_of() { # POD
	echo "/sys/fs/cgroup$(cut -d: -f3- "/proc/${PID[$1]}/cgroup")"
}

freeze() { # 0|1 POD...
	local pod

	for pod in "${@:2}"; do
		echo "$1" >"$(cgroup_of "$pod")/cgroup.freeze"
	done
}

# The PODS run only while SCRIPT does. The files of COUNTERS are read before and after.
record_pods() { # FILE PODS SCRIPT OPTION...
	cat "${COUNTERS[@]}" >before
	record "$1" "${@:4}" -- bash -c "$(declare -p PID; declare -f cgroup_of freeze load unload)
		freeze 0 $2; $3; freeze 1 $2; sleep 0.3; sync"
	cat "${COUNTERS[@]}" >after
}

# How much the numbers grew that the awk PROGRAM finds in the counters.
growth() { # PROGRAM
	echo $(($(awk "$1"' END { printf "%.0f", n }' after) - $(awk "$1"' END { printf "%.0f", n }' before)))
}

period() { # FILE EVENT POD-OR-KIND
	kcgmap perf report -i "$1" -e "$2" -o json 2>/dev/null |
		jq --arg who "$3" '[.events[].rows[] | select(.pod == $who + "-node1" or .kind == $who).period] | add // 0'
}

check_close() { # NAME TRUTH GOT PERCENT
	set -- "$1" "${2:-0}" "${3:-0}" "$4"
	note "$1: the kernel counted $2, and the report has $3"
	check "$1" test "$2" -gt 0 -a $((($2 - $3) * 100)) -le $(($2 * $4)) -a $((($3 - $2) * 100)) -le $(($2 * $4))
}

record() { # FILE OPTION...
	kcgmap perf record -N -B --no-bpf-event -a -o "$@" 2>record.log || cat record.log
}

check_waits() {
	COUNTERS=("/proc/${PID[starved]}/schedstat" "/proc/${PID[hog]}/schedstat")
	record_pods sched.data 'starved hog' "echo 900 >/proc/${PID[hog]}/oom_score_adj; sleep 3" \
		-e sched:sched_stat_wait,sched:sched_wakeup,oom:oom_score_adj_update
	check_close "the starved pod's waiting is its schedstat" "$(growth 'NR == 1 { n = $2 }')" \
		"$(period sched.data sched:sched_stat_wait starved)" 10
	check_close "and so is its neighbour's" "$(growth 'NR == 2 { n = $2 }')" \
		"$(period sched.data sched:sched_stat_wait hog)" 10
	check_eq "what the host does to a pod's thread counts for the pod" 1 \
		"$(period sched.data oom:oom_score_adj_update hog)"
}

check_writes() {
	local pod bytes event

	sync
	COUNTERS=(/proc/1/comm "$(cgroup_of buffered)/io.stat" /proc/1/comm "$(cgroup_of direct)/io.stat")
	record_pods block.data 'buffered direct' 'load; sleep 3; unload' \
		-g -e block:block_rq_issue,block:block_rq_complete,writeback:writeback_single_inode
	check_eq 'the events that the recorder adds stay out of the report' \
		'block:block_rq_complete block:block_rq_issue writeback:writeback_single_inode' \
		"$(kcgmap perf report -i block.data -o json 2>/dev/null | jq -r '[.events[].event] | sort | join(" ")')"
	for pod in 1:buffered 2:direct; do
		bytes=$(growth "NF == 1 { pod++ } pod == ${pod%:*} { n += substr(\$2, 8) + substr(\$3, 8) }")
		for event in issue complete; do
			check_close "block_rq_$event has the io.stat of the ${pod#*:} writer" "$bytes" \
				"$(period block.data "block:block_rq_$event" "${pod#*:}")" 5
		done
		[ "$pod" = 2:direct ] || check_close 'so has writeback_single_inode, in pages' "$((bytes / 4096))" \
			"$(period block.data writeback:writeback_single_inode buffered)" 5
	done
	check_match 'the heading says what was counted' '^# [0-9]+ samples of block:block_rq_issue; SHARE is of their [0-9]+ bytes' \
		"$(kcgmap perf report -i block.data -e block:block_rq_issue 2>&1 | tee /dev/stderr | grep '^#')"
	check_eq 'the dlfilter places requests as the report does' \
		"$(kcgmap perf report -i block.data -e block:block_rq_issue --pod buffered-node1 -o json 2>/dev/null | jq '.events[0].samples // "none"')" \
		"$(perf script -i block.data -G -F event --dlfilter /kcgmap/bin/kcgmap-dlfilter.so \
			--dlarg pod=buffered-node1 2>/dev/null | grep -c block_rq_issue)"
	perf record -N -B -a --all-cgroups -e block:block_rq_issue -o plain.data -- \
		dd if=/dev/zero of=/root/file bs=64k count=4 oflag=direct &>/dev/null
	says "without their submitters, requests are nobody's" 0 'nothing shows who made it.*\[unknown\] +- +100.00%' \
		kcgmap perf report -i plain.data
}

check_faults() {
	local table

	COUNTERS=("$(cgroup_of direct)/memory.stat")
	record_pods faults.data direct 'load; sleep 2; unload' -e page-faults/period=1/ -e minor-faults/freq=4999/
	check_close "a pod's page faults are its memory.stat" "$(growth '$1 == "pgfault" { n = $2 }')" \
		"$(period faults.data page-faults direct)" 10
	table=$(period faults.data minor-faults direct)
	check_eq 'with uneven periods, folded stacks have the weights of the table' "${table/#0/some}" \
		"$(kcgmap perf report -i faults.data -e minor-faults -o folded 2>/dev/null | samples '^shop;direct-')"
}

# perf's own reader, on tracepoints and cgroups.
check_against_perf() {
	local events=sched:sched_switch,syscalls:sys_enter_execve kind

	for kind in '-o perf.data' '-z -g -o perf.data' '--threads -o perf.data' '-o -'; do
		rm -rf perf.data
		# shellcheck disable=SC2086  # several words
		perf record -N -B --no-bpf-event -a --all-cgroups -e $events $kind -- bash -c 'sleep 0.5; /bin/true' >piped 2>>record.log
		[ "$kind" != '-o -' ] || mv piped perf.data
		check_totals "tracepoints with $kind" perf.data
	done
	check_eq "each container has the samples of its cgroup" "$(perf report -i perf.data -n --sort cgroup --stdio 2>/dev/null |
		awk 'match($3, /containerd-[0-9a-f]+\.scope/) { n[substr($3, RSTART + 11, 64)] += $2 }
			END { for (id in n) print id, n[id] }' | sort | grep . || echo some)" \
		"$(kcgmap perf report --by container -o json 2>/dev/null | jq -r '[.events[].rows[] | select(.container_id)] |
			group_by(.container_id)[] | "\(.[0].container_id) \(map(.samples) | add)"' | sort)"
}

mkdir -p "${OUT:=/tmp/perf}" && cd "$OUT" || exit
echo 1 >/proc/sys/kernel/sched_schedstats
load_module
start_daemon
static_pod shop buffered BestEffort "$(ctr_json app "$(when_loaded 'dd if=/dev/zero of=/file$((++n)) bs=1M count=4; sleep 1')")"
static_pod shop direct BestEffort "$(ctr_json app "$(when_loaded 'dd if=/dev/zero of=/file bs=4k count=20 oflag=direct conv=notrunc; sleep 0.2')")"
static_pod shop starved Burstable "$(ctr_json app 'exec taskset 2 burn w.starved 9000000' '{"requests":{"cpu":"100m"}}')"
static_pod shop hog Burstable "$(ctr_json app 'exec taskset 2 burn w.hog 9000000' '{"requests":{"cpu":"600m"}}')"
for pod in buffered direct starved hog; do
	PID[$pod]=$(await 180 container_pid $pod app >/dev/null && container_pid $pod app)
done
check 'the pods run and have names' await 60 has_named_pods

check_against_perf
freeze 1 "${!PID[@]}"
check_waits
record irq.data -e irq:softirq_entry,timer:hrtimer_expire_entry -- sleep 0.5
check_eq "what happens in an interrupt is nobody's" '["unknown"]' \
	"$(kcgmap perf report -i irq.data -o json 2>irq.log | jq -c '[.events[].rows[].kind] | unique')"
check 'and the report says why' grep -q 'unknown: they came in an interrupt' irq.log
says "such events can't be recorded for one pod" 2 'record all pods' \
	kcgmap perf record --namespace shop -e sched:sched_stat_wait true
check_writes
check_faults
finish
