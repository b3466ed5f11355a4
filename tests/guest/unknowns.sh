#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# usage: unknowns.sh module|bpf|procfs
# What can't be told yet is "not known", and gets its answer once the node shows more.
# shellcheck disable=SC2317  # functions are called through check and await
# shellcheck source=tests/guest/lib/node.sh
. /kcgmap/tests/guest/lib/node.sh

backend=$1
CG=/sys/fs/cgroup
export KCGMAP_SOURCES=files

# Only the BPF table needs a daemon before it answers.
start_node() {
	new_node $CG
	[ "$backend" = module ] || rmmod kcgmap
	[ "$backend" = bpf ] || return 0
	export KCGMAP_BPF=true
	mount -t bpf bpf /sys/fs/bpf
	run_daemon
}

end_node() {
	stop_daemon
	[ "$backend" != bpf ] || { kcgmap sync --remove-bpf && umount /sys/fs/bpf; }
	remove_node
}

run_daemon() { # FLAG...
	stop_daemon
	: >"$LOG"
	start_daemon "$@"
	await 60 grep -q 'naming the\|names go to' "$LOG" || fail "$backend: the daemon starts"
}

# The pod's name, "unnamed", "no pod", or "not known: " and the cause.
answer() { # LOOKUP-ARGUMENT...
	local row

	if ! row=$(kcgmap lookup -o json "$@" 2>"$WORK/why"); then
		echo "not known: $(tail -n 1 "$WORK/why")"
	elif [[ $row == *'"workload":"0"'* ]]; then
		echo 'no pod'
	elif [[ $row =~ \"pod\":\"([^\"]*) ]]; then
		echo "${BASH_REMATCH[1]}"
	else
		echo unnamed
	fi
}

gives() { # REGEX LOOKUP-ARGUMENT...
	local got

	got=$(answer "${@:2}")
	echo "it gave: $got"
	[[ $got =~ ^$1 ]]
}

is() { # NAME REGEX LOOKUP-ARGUMENT...
	check "$backend: $1" gives "${@:2}"
}

becomes() { # NAME REGEX LOOKUP-ARGUMENT...
	check "$backend: $1" await 30 gives "${@:2}"
}

# Sets NOW to a time after all that has happened, though the kernel shows it only in hundredths.
note_time() {
	sleep 0.05
	read -r NOW _ </proc/uptime
}

end_process() {
	kill -9 "$PID" && wait "$PID" 2>/dev/null
	unset 'SLEEPERS[-1]'
}

UNDECIDED='not known: .*not classified yet'
NOT_UNDERSTOOD='not known: .*shows no pod'

node_without_pod_cgroups() {
	local live ended at

	start_node
	pick 1 && spawn "/k8s.io/$ID" && live=$PID
	pick 2 && spawn "/k8s.io/$ID" && ended=$PID && note_time && at=$NOW
	end_process && rmdir "$CG/k8s.io/$ID"
	is 'a container outside any pod is not known at first' "$UNDECIDED" "$live"
	pick 1
	is 'nor by its cgroup' "$UNDECIDED" "cgroup:$(stat -c %i "$CG/k8s.io/$ID")"
	is 'nor by its path' "$UNDECIDED" "$CG/k8s.io/$ID"
	is 'while the host is in no pod' 'no pod' 1
	pick 2 && containerd_bundle container "/k8s.io/$ID"
	pick 1 && containerd_bundle container "/k8s.io/$ID"
	[ "$backend" = bpf ] || run_daemon
	becomes 'the bundles place it' pod-1 "$live"
	[ "$backend" = procfs ] || becomes 'and a thread that ended before that' pod-2 --at "$at" "$ended"

	stop_daemon
	rm -rf "${ROOT:?}/$TASKS"/*
	pick 4 && log_link && spawn "/k8s.io/$ID" && ended=$PID && note_time && at=$NOW
	end_process
	pick 3 && log_link && spawn "/k8s.io/$ID"
	run_daemon
	becomes 'the setting outlives a daemon, and its evidence' pod-3 "$PID"
	[ "$backend" = procfs ] || becomes 'also for a thread that came and went between two daemons' pod-4 --at "$at" "$ended"
	end_node
}

ordinary_node() {
	local docker ended at

	start_node
	pick 1 && spawn "/system.slice/docker-$ID.scope" && docker=$PID
	[ "$backend" = bpf ] || is "Docker's container may be a pod's at first" "$UNDECIDED" "$docker"
	pick 2 && spawn "/k8s.io/$ID" && ended=$PID && note_time && at=$NOW
	end_process
	pick 3 && spawn "/delegated" && chown 1000 $CG/delegated
	mkdir -p "$CG/delegated/kubepods/pod$POD_UID" && chown -R 1000 $CG/delegated
	spawn "/delegated/kubepods/pod$POD_UID"
	pick 2
	is "a user's look-alike decides nothing" "$UNDECIDED" "cgroup:$(stat -c %i "$CG/k8s.io/$ID")"
	pick 4 && spawn "/kubepods/pod$POD_UID/$ID"
	becomes "a pod's cgroup puts Docker's container in no pod" 'no pod' --at "$at" "$docker"
	[ "$backend" = procfs ] || becomes 'and a thread that ended before that' 'no pod' --at "$at" "$ended"
	pick 5 && spawn "/docker/$ID"
	is 'and any later container at once' 'no pod' "$PID"
	end_node
}

host_without_a_kubelet() {
	local docker

	start_node
	pick 1 && spawn "/docker/$ID" && docker=$PID
	pick 2 && spawn "/k8s.io/$ID"
	[ "$backend" = bpf ] || run_daemon
	becomes "a daemon that finds no kubelet clears Docker's containers" 'no pod' "$docker"
	is "but not a CRI runtime's" "$UNDECIDED" "$PID"
	end_node
}

field_is() { # KEY JSON PID
	kcgmap lookup -o json "$3" 2>/dev/null | tee /dev/stderr | grep -qF "\"$1\":$2"
}

odd_layouts() {
	local tier stray

	start_node
	pick 1 && log_link && spawn "/kubepods/tenant/offline/besteffort/pod$POD_UID/$ID"
	check "$backend: a pod below several levels has its class" field_is qos '"BestEffort"' "$PID"
	spawn "/kubepods/tenant/$ID"
	is "what shows no pod below kubepods is not known" "$NOT_UNDERSTOOD" "$PID"
	is 'nor by its path' "$NOT_UNDERSTOOD" "/kubepods/tenant/$ID"
	spawn /kubepods/burstable
	is "a class's own cgroup is in no pod" 'no pod' "$PID"
	pick 2 && log_link && spawn "/kubepods/offline/pod$POD_UID/$ID" && tier=$PID
	check "$backend: a tier without a class shows none" field_is qos null "$tier"

	pick 3 && log_link && spawn "/agent/$ID" && stray=$PID
	pick 2 && pods_file
	KCGMAP_SOURCES=files,kubelet run_daemon --pods-file "$WORK/pods.json"
	check "$backend: until the kubelet gives it" await 30 field_is qos '"Burstable"' "$tier"
	pick 3
	becomes 'a stray is not known' "$NOT_UNDERSTOOD" "$stray"
	is 'nor by its cgroup' "$NOT_UNDERSTOOD" "cgroup:$(stat -c %i "$CG/agent/$ID")"
	is 'nor by its path' "$NOT_UNDERSTOOD" "/agent/$ID"
	spawn "/agent/$ID/below"
	is 'nor what starts below it' "$NOT_UNDERSTOOD" "$PID"
	spawn /agent/host.service
	is 'while what is beside it is in no pod' 'no pod' "$PID"

	check "$backend: labels that haven't come are null" field_is labels null "${SLEEPERS[0]}"
	check "$backend: and none are {}" field_is labels '{}' "$tier"
	check_match "$backend: a selector judges only the pod whose labels have come" $'^team +pod-2 [^\n]*$' \
		"$(kcgmap pods --no-headers -l 'app!=x' 2>"$WORK/why")"
	check_match "$backend: and says what the others lack" "lack of their pods' labels.*token" "$(<"$WORK/why")"
	end_node
}

a_move() {
	start_node
	pick 1 && spawn "/kubepods/pod$POD_UID/$ID" && note_time
	sleep 0.1
	pick 2 && mkdir -p "$CG/kubepods/pod$POD_UID/$ID"
	echo "$PID" >"$CG/kubepods/pod$POD_UID/$ID/cgroup.procs"
	is 'a sample from before a move to a new cgroup is refused' 'not known: .*moved' --at "$NOW" "$PID"
	note_time
	is 'and a later one is not' unnamed --at "$NOW" "$PID"
	end_node
}

node_without_pod_cgroups
ordinary_node
host_without_a_kubelet
odd_layouts
a_move
finish
