#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# usage: cgroupmap.sh module|bpf|procfs
# kcgmap cgroupmap on a node made by hand, seen through the libbpf example.
# shellcheck disable=SC2317  # functions that check and await call
# shellcheck source=tests/guest/lib/node.sh
. /kcgmap/tests/guest/lib/node.sh

CG=/sys/fs/cgroup PIN=/sys/fs/bpf/pods
EXECS=(/kcgmap/examples/execs /kcgmap/examples/execs.bpf.o "$PIN")

pod_cgroup() { # N
	pick "$1"
	echo "/kubepods/burstable/pod$POD_UID"
}

# The kubelet's list: pod N has the Nth value as its label "app".
list_pods() { # VALUE...
	local n items=''

	for ((n = 1; n <= $#; n++)); do
		pick "$n"
		items+=",{\"metadata\": {\"namespace\": \"team\", \"name\": \"$POD\", \"uid\": \"$POD_UID\","
		items+=" \"labels\": {\"app\": \"${!n}\"}}}"
	done
	echo "{\"items\": [${items#,}]}" >"$WORK/pods.new"
	mv "$WORK/pods.new" "$WORK/pods.json"
}

start_sandbox() { # N
	pick "$1" 0
	containerd_bundle sandbox
	spawn "$(pod_cgroup "$1")/$ID"
}

# Makes a container of pod N, or a cgroup below one, whose first exec is of a program called NAME.
run_in() { # N NAME [BELOW]
	local dir

	pick "$1" "$((++containers))"
	dir=$CG$(pod_cgroup "$1")/$ID${3-}
	mkdir -p "$dir"
	ln -s /bin/bash "$WORK/$2"
	(echo "$BASHPID" >"$dir/cgroup.procs" && exec "$WORK/$2" -c :)
}

# Whether an exec in the sandbox of pod N is seen by now.
is_traced() { # N
	local name=probe$RANDOM

	pick "$1" 0
	ln -s /bin/bash "$WORK/$name"
	(echo "$BASHPID" >"$CG$(pod_cgroup "$1")/$ID/cgroup.procs" && exec "$WORK/$name" -c :)
	sleep 0.2
	grep -q "$name" "$WORK/execs"
}

is_not_traced() { # N
	! is_traced "$1"
}

has_labels() { # COUNT
	[ "$(kcgmap pods --no-headers -l app 2>/dev/null | wc -l)" = "$1" ]
}

# The sandbox of pod 3 may be moved there before its own exec.
seen() {
	grep -v probe "$WORK/execs" | grep -vx "$(row 3 sleep)"
}

row() { # N NAME
	echo "$(stat -c %i "$CG$(pod_cgroup "$1")") $2"
}

outcome() { # ARGUMENT...
	kcgmap cgroupmap "$@" 2>&1
	echo "status $?"
}

has_ended() { # PID
	[ ! -e "/proc/$1" ] || grep -q zombie "/proc/$1/status"
}

follows_pods() {
	local keeper

	kcgmap cgroupmap -l app=web "$PIN" -- "${EXECS[@]}" >"$WORK/execs" 2>"$WORK/messages" &
	keeper=$!
	check 'the command starts' await 30 grep -q tracing "$WORK/messages" || return
	run_in 1 running
	run_in 2 other
	start_sandbox 3
	start_sandbox 4
	check 'a new pod is chosen by its sandbox' await 30 is_traced 3
	# From here on, the kernel alone must do it.
	kill -STOP "$keeper"
	run_in 3 new
	run_in 3 nested /a/b
	run_in 4 other-new
	is_traced 1
	kill -CONT "$keeper"
	check_eq "each chosen container's first exec is seen, with its pod's cgroup, and no other" \
		"$(row 1 running && row 3 new && row 3 nested)" "$(seen)"
	check_eq 'there is nothing to warn of' tracing "$(<"$WORK/messages")"

	run_in 2 early
	list_pods db web web db
	check 'a pod that loses the label leaves' await 30 is_not_traced 1
	check 'one that gains it comes in' await 30 is_traced 2
	check 'with a warning, since it had started' await 10 grep -q 'team/pod-2 had a container' "$WORK/messages"
	check_match 'a second command leaves the pin alone' 'another .* is keeping.*status 1$' "$(outcome "$PIN")"
	kill -INT "$keeper"
	check 'SIGINT ends it with status 0' wait "$keeper"
	check 'and removes the pin' test ! -e "$PIN"
}

outlives_a_kill() {
	local keeper

	kcgmap cgroupmap "$PIN" -- sh -c "echo \$\$ >$WORK/child; exec sleep 1000" &
	keeper=$!
	await 30 test -s "$WORK/child"
	kill -KILL "$keeper"
	wait "$keeper" 2>/dev/null
	check 'a killed command takes its child along' await 10 has_ended "$(<"$WORK/child")"
	check 'it leaves its pin' test -e "$PIN"
	check_eq "the next one takes that over, and has its child's status" 'status 7' \
		"$(outcome "$PIN" -- sh -c "test -e $PIN && exit 7")"
	check 'and removes it' test ! -e "$PIN"
}

refuses() {
	mkdir "$PIN"
	check_match "it leaves what isn't its own" 'no map of kcgmap.*status 1$' "$(outcome "$PIN")"
	rmdir "$PIN"
	check_match 'a pin needs a BPF file system' 'not in a BPF file system.*status 1$' "$(outcome /tmp/pods)"
	check_match 'a missing command is named' "can't run nothing.*status 127$" "$(outcome "$PIN" -- nothing)"
	check_match 'so is a missing map of bpftrace' 'no running bpftrace has a map @pods.*status 1$' "$(outcome @pods)"
	pick 9
	containerd_bundle
	spawn "$(pod_cgroup 9)/$ID"
	await 30 is_named "$PID" team/pod-9/app-1
	check_match "a pod whose labels haven't come isn't chosen, and that is said" \
		'1 containers were left out for lack of .*labels.*status 0$' "$(outcome -l 'app!=web' "$PIN" -- true)"
}

# The kernel ends a v1 hierarchy only at an unmount that finds no dying cgroup in it.
v1_has_gone() {
	! grep -q :pids: /proc/self/cgroup || ! { mount -t cgroup -o pids none "$CG" && umount "$CG"; true; }
}

needs_pods_in_v2() {
	new_node
	mount_cgroups $CG pids
	pick 1
	spawn "$(pod_cgroup 1)/$ID"
	check_match 'a node without cgroup v2 is refused' "isn't mounted here.*status 1$" "$(outcome "$PIN")"
	mount_cgroups /tmp/unified
	check_match "so is one whose pods don't show there" "pods don't show there.*status 1$" "$(outcome "$PIN")"
	check 'neither leaves a pin' test ! -e "$PIN"
	remove_node
	await 30 v1_has_gone
}

containers=0
mount -t bpf bpf /sys/fs/bpf
new_node $CG
[ "$1" = module ] || rmmod kcgmap
[ "$1" != bpf ] || KCGMAP_BPF=true
list_pods web db web db
start_sandbox 1
start_sandbox 2
start_daemon --pods-file "$WORK/pods.json"
await 60 has_labels 2
follows_pods
if [ "$1" = module ]; then
	outlives_a_kill
	refuses
fi
remove_node
[ "$1" != module ] || needs_pods_in_v2
rm -rf /sys/fs/bpf/kcgmap
umount /sys/fs/bpf
finish
