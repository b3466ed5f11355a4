#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck disable=SC2317  # functions are called through check and await
# usage: sync_bench.sh [PODS]
# The daemon's memory, writes and time, for PODS pods (250) of 20 kB each in /pods, and for ten
# times as many. Each pod has two containers. Run it with -i, where time counts instructions.
# shellcheck source=tests/guest/lib/node.sh
. /kcgmap/tests/guest/lib/node.sh

PODS=${1:-250}
URL=http://127.0.0.1:10255

write_pods() { # COUNT
	local n env='' labels='' statuses separator=''

	for ((n = 0; n < 400; n++)); do
		env+="{\"name\":\"SETTING_$n\",\"value\":\"of some length\"},"
		((n >= 8)) || labels+="\"example.org/label-$n\":\"value-$n\","
	done
	echo '{"kind":"PodList","items":['
	for ((n = 1; n <= $1; n++)); do
		pick "$n" 1 && statuses="{\"name\":\"$CONTAINER\",\"containerID\":\"containerd://$ID\"}"
		pick "$n" 2 && statuses+=",{\"name\":\"$CONTAINER\",\"containerID\":\"containerd://$ID\"}"
		printf '%s{"metadata":{"namespace":"team","name":"%s","uid":"%s","labels":{%s"app":"a"}},' \
			"$separator" "$POD" "$POD_UID" "$labels"
		printf '"spec":{"containers":[{"name":"app-1","env":[%s{}]}]},' "$env"
		printf '"status":{"containerStatuses":[%s]}}' "$statuses"
		separator=,
	done
	echo ']}'
}

make_workloads() { # COUNT
	local n c dirs=()

	for ((n = 1; n <= $1; n++)); do
		for c in 1 2; do
			pick "$n" "$c" && dirs+=("/sys/fs/cgroup/kubepods/pod$POD_UID/$ID")
		done
	done
	mkdir -p "${dirs[@]}"
	(for c in "${dirs[@]}"; do echo 0 >"$c/cgroup.procs"; done)
}

metric() { # NAME
	wget -qO- http://127.0.0.1:9464/metrics | sed -n "s/^kcgmap_$1 //p"
}

has_written() { # COUNT
	[ "$(metric writes_total)" = "$1" ]
}

has_polled() { # COUNT
	[ "$(grep -c url:/pods "$WORK/httpd.log")" -ge "$1" ]
}

# Sets COST to the milliseconds of CPU time that --once takes.
time_once() {
	local TIMEFORMAT='%3U %3S' user system

	read -r user system < <({ time kcgmap sync --once --kubelet "$URL" >/dev/null 2>&1; } 2>&1)
	COST=$((10#${user/./} + 10#${system/./}))
}

# Sets COST, less that of starting, and PEAK in KiB.
measure() { # COUNT
	local start server

	new_node /sys/fs/cgroup
	httpd -f -vv -p 127.0.0.1:10255 -h "$WORK" 2>"$WORK/httpd.log" &
	server=$!
	write_pods 0 >"$WORK/pods"
	await 10 wget -qO- "$URL/pods"
	time_once && start=$COST
	write_pods "$1" >"$WORK/pods"
	make_workloads "$1"
	time_once && COST=$((COST - start))
	check_eq "--once names the $1 pods" "$1" "$(kcgmap pods --no-headers | grep -c '^team ')"

	rmmod kcgmap && insmod /kcgmap/kcgmap.ko && make_workloads "$1"
	: >"$WORK/httpd.log"
	start_daemon --kubelet "$URL" --poll-interval 1 --listen 127.0.0.1:9464
	await 100 has_polled 4
	check "the daemon writes once for each workload, and not at all for later replies" has_written $((2 * $1))
	PEAK=$(awk '/^VmHWM/ { print $2 }' "/proc/$DAEMON/status")
	note "$1 pods, $(stat -c %s "$WORK/pods") bytes: $PEAK KiB resident at most, $COST ms of CPU"
	kill "$server"
	remove_node
}

measure "$PODS"
check "$PEAK KiB is at most 32 MiB" test "$PEAK" -le 32768
small=$COST
measure $((10 * PODS))
note "ten times the size takes $((COST / small)).$((COST * 10 / small % 10)) times as long"
finish
