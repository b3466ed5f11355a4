#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck disable=SC2317  # functions are called through check and await
# usage: layouts.sh [FUNCTION...]
# Node layouts made by hand, and the replies captured from real ones.
# shellcheck source=tests/guest/lib/node.sh
. /kcgmap/tests/guest/lib/node.sh

says() { # TEST-NAME REGEX COMMAND...
	check_match "$1" "$2" "$("${@:3}" 2>&1)"
}

doctor() {
	kcgmap doctor --sources files "$@"
}

# A sandbox is in neither /pods nor the logs, so it gets its pod's names if it has a pod cgroup.
capture() { # DIR FLAG...
	local cgroup uid namespace pod qos container id want='' got=''

	while IFS=$'\t' read -r cgroup uid namespace pod qos container id; do
		[[ $container != POD && $KNOWN == *$id* ]] || container=-
		[[ $cgroup == *kubepods* || $container != - ]] || uid=- namespace=- pod=- qos=-
		[[ $cgroup == *kubepods* || $* == *--pods-file* ]] || qos=-
		spawn "$cgroup"
		want+="$uid $qos $id $namespace/$pod/$container"$'\n'
	done <"$1/truth.tsv"
	kcgmap sync --once --configz-file "$1/configz.json" "${@:2}"
	for PID in "${SLEEPERS[@]}"; do
		row_of "$PID"
		got+="${ROW[*]:1:3} $NAMES"$'\n'
	done
	check_eq "the capture ${1##*/} with $2" "$want" "$got"
}

captures() {
	local dir path target

	for dir in "$TESTS"/fixtures/kubelet/*/; do
		dir=${dir%/}
		new_node /sys/fs/cgroup
		KNOWN=$(<"$dir/pods.json") capture "$dir" --pods-file "$dir/pods.json"
		remove_node
		new_node /sys/fs/cgroup
		while read -r path target; do
			[ -z "$target" ] || ln -s "$target" "$ROOT$path"
			[[ $path == /var/log/*/*/* || -n $target ]] || mkdir "$ROOT$path"
		done <"$dir/log-files.txt"
		KNOWN=$(<"$dir/log-files.txt") capture "$dir" --sources files
		remove_node
	done
}

wrong_config() {
	local slice=/kubepods.slice/kubepods-besteffort.slice/kubepods-besteffort-pod

	new_node /host-cgroup
	kubelet_config 'cgroupDriver: cgroupfs'
	start_daemon --sources files
	await 20 grep -q naming "$LOG"
	pick 1 && crio_bundle && spawn "$slice$SLICE_UID.slice/crio-$ID.scope/container"
	check_named "CRI-O, under /host-cgroup, in a kubepods.slice that came later" "$PID" team/pod-1/app-1
	spawn "$slice$SLICE_UID.slice/crio-conmon-$ID.scope"
	check_named 'conmon belongs to the pod' "$PID" team/pod-1/-
	pick 1 2 && crio_bundle sandbox && spawn "$slice$SLICE_UID.slice/crio-$ID"
	check_named "CRI-O's sandbox" "$PID" team/pod-1/POD
	says 'doctor shows the mount, and that the configured driver is not in use' \
		'cgroup-mount +/host-cgroup .*says cgroupfs.*systemd' doctor
	remove_node
}

mismatch() {
	new_node /sys/fs/cgroup
	kubelet_config 'cgroupDriver: systemd'
	pick 1 && containerd_bundle
	spawn "/evil/kubepods-pod$SLICE_UID.slice:cri-containerd:$ID" && copy=$PID
	spawn "/system.slice/containerd.service/kubepods-pod$SLICE_UID.slice:cri-containerd:$ID"
	sync_files
	check_named 'the colon form under containerd.service' "$PID" team/pod-1/app-1
	check_unnamed 'but not a copy of it' "$copy"
	says 'doctor reports the mismatch and its fix' 'SystemdCgroup = true' doctor
	says 'doctor PID explains the copy' 'look-alike' doctor "$copy"
	says 'doctor PID explains a process in no pod' 'in no pod' doctor $$
	remove_node
}

late_mismatch() {
	local slice copy unknown runtime=/system.slice/containerd.service

	new_node /sys/fs/cgroup
	kubelet_config 'cgroupDriver: systemd'
	pick 1 && containerd_bundle && slice=kubepods-pod$SLICE_UID.slice
	spawn "/kubepods.slice/$slice/cri-containerd-$ID.scope"
	spawn "$runtime/$slice:cri-containerd:$ID" && copy=$PID
	pick 1 3 && spawn "$runtime/$slice:cri-containerd:$ID" && unknown=$PID
	pick 1 2 && containerd_bundle && spawn "$runtime/$slice:cri-containerd:$ID"
	sync_files
	check_named 'a container that restarts in the colon form, apart from its pod' "$PID" team/pod-1/app-2
	check_unnamed "but not a copy there of the pod's older container" "$copy"
	check_unnamed 'nor a container that no source knows' "$unknown"
	says 'doctor reports that mismatch too' 'SystemdCgroup = true' doctor
	remove_node
}

roots() {
	local root n=0

	new_node /sys/fs/cgroup
	for root in /docker /site/node-1 /tenant-a; do
		pick $((++n)) && log_link && spawn "$root/kubepods/besteffort/pod$POD_UID/$ID"
		sync_files
		check_named "cgroupRoot $root, with no configuration" "$PID" "team/$POD/app-1"
	done
	kubelet_config 'cgroupRoot: /my-root/k8s'
	root=/my_root.slice/my_root-k8s.slice/my_root-k8s-kubepods.slice
	pick 4 && log_link
	spawn "/kubepods/pod$POD_UID/$ID" && copy=$PID
	spawn "$root/my_root-k8s-kubepods-pod$SLICE_UID.slice/cri-containerd-$ID.scope"
	sync_files
	check_named 'a nested cgroupRoot with a dash, under systemd' "$PID" team/pod-4/app-1
	check_unnamed 'and not a copy where the default would be' "$copy"
	remove_node
}

other_forms() {
	local tier=kubepods-batch

	new_node /sys/fs/cgroup
	kubelet_config 'cgroupDriver: systemd'
	pick 1 && crio_bundle && spawn "/kubepods-pod$SLICE_UID.slice:crio:$ID" && sync_files
	check_named "Kata's colon form under CRI-O" "$PID" team/pod-1/app-1
	says 'is no mismatch to doctor' 'No problems found' doctor
	pick 2 && log_link && spawn "/kubepods/batch/besteffort/pod$POD_UID" && sync_files
	check_named "a pod below an agent's own level is where pods belong" "$PID" team/pod-2/-
	pick 3 && log_link && spawn "/kubepods.slice/$tier.slice/$tier-pod$SLICE_UID.slice" && sync_files
	check_named 'and so under systemd' "$PID" team/pod-3/-
	remove_node
}

strays() {
	local first odd=/agent/low/7

	new_node /sys/fs/cgroup
	pick 1 && log_link && spawn "/kubepods/pod$POD_UID/$ID" && first=$PID
	spawn "/system.slice/crio-conmon-$ID.scope"
	spawn "/kata_overhead/$ID"
	pick 2 && log_link && mkdir -p "/sys/fs/cgroup$odd/exited-$ID"
	spawn "/user.slice/copy/$ID" && chown 1000 /sys/fs/cgroup/user.slice/copy
	sync_files
	says "helpers, an exited container and a user's copy are no strays" 'No problems found' doctor
	pick 3 && log_link && spawn "$odd/task-$ID"
	says 'doctor shows the path of a running container that gives no pod' \
		"problem: .* 1 running container, such as team/pod-3/app-1 in $odd/task-$ID.*status 1" \
		eval 'doctor; echo status $?'
	says 'so does --once' "$odd/task-$ID" sync_files
	start_daemon --sources files --listen 127.0.0.1:9464
	check 'the daemon counts it' await 20 counts_strays 1
	pick 4 && containerd_bundle container /agent/no-id && spawn /agent/no-id
	check "and one whose path is only in its bundle" await 30 counts_strays 2
	pick 1 && mkdir -p "/sys/fs/cgroup$odd/$ID" && echo "$first" >"/sys/fs/cgroup$odd/$ID/cgroup.procs"
	check "and one whose processes were moved out of its pod" await 30 counts_strays 3
	check_eq 'and says so once' 1 "$(grep -c 'no pod is found' "$LOG")"
	remove_node
}

counts_strays() { # COUNT
	wget -qO- http://127.0.0.1:9464/metrics | grep -x "kcgmap_stray_containers $1"
}

no_qos() {
	new_node /sys/fs/cgroup
	pick 1 && containerd_bundle container "/k8s.io/$ID" && pods_file && spawn "/k8s.io/$ID"
	kcgmap sync --once --pods-file "$WORK/pods.json"
	row_of "$PID"
	check_eq 'no pod cgroups, known from the bundles alone' "$POD_UID Burstable team/pod-1/app-1" \
		"${ROW[*]:1:2} $NAMES"
	sync_files --cgroups-per-qos=true
	says 'the setting can be overridden, which makes the container a stray' 'shows no pod' \
		kcgmap lookup -o json "$PID"
	rmmod kcgmap
	sync_files
	says 'no pod cgroups and no module' "$POD_UID.*pod-1" kcgmap lookup -o json "$PID"
	remove_node
}

# Runs COMMAND as a kind node would: in namespaces of its own, with its own cgroup mount.
in_node() { # CGROUP COMMAND...
	(
		echo 0 >"/sys/fs/cgroup$1/init.scope/cgroup.procs"
		exec nsenter --cgroup="$WORK/${1##*/}.ns" unshare --pid --net --mount-proc --kill-child bash -c \
			'umount /sys/fs/cgroup && mount -t cgroup2 none /sys/fs/cgroup && exec "$@"' - "${@:2}"
	)
}

make_kind_node() { # CGROUP
	mkdir -p "/sys/fs/cgroup$1/init.scope"
	: >"$WORK/${1##*/}.ns"
	(echo 0 >"/sys/fs/cgroup$1/cgroup.procs" && exec unshare --cgroup="$WORK/${1##*/}.ns" true)
}

kind() {
	local n nodes=() pids=() tree=/kubelet.slice/kubelet-kubepods.slice

	new_node /sys/fs/cgroup
	for n in 0 1; do
		pick 100 "$n" && nodes[n]=/system.slice/docker-$ID.scope
		make_kind_node "${nodes[n]}"
		pick 1
		spawn "${nodes[n]}$tree/kubelet-kubepods-pod$SLICE_UID.slice/cri-containerd-$ID.scope"
		pids[n]=$PID
		ROOT=$WORK/node$n POD=static-node$n containerd_bundle
	done
	log_link && sync_files
	check_unnamed "the host's daemon names nothing in a kind node" "${pids[0]}"
	in_node "${nodes[0]}" kcgmap sync --once --sources files --host-root "$WORK/node0"
	check_named 'a node names its static pod' "${pids[0]}" team/static-node0/app-1
	check_unnamed "and not the other node's, which has the same UID" "${pids[1]}"
	for n in 0 1; do
		in_node "${nodes[n]}" kcgmap sync --host-root "$WORK/node$n" --sources files 2>>"$LOG" &
	done
	check_named "the other node's daemon gives it its own name" "${pids[1]}" team/static-node1/app-1
	await 20 daemons_started 2
	check_named 'and the first keeps its name' "${pids[0]}" team/static-node0/app-1
	kind_limits "${nodes[0]}"
	for n in 0 1; do
		echo 1 >"/sys/fs/cgroup${nodes[n]}/cgroup.kill"
	done
	wait 2>/dev/null
	SLEEPERS=()
	await 20 grep -q 'populated 0' /sys/fs/cgroup/system.slice/cgroup.events
	umount "$WORK"/*.ns
	remove_node
}

daemons_started() { # COUNT
	[ "$(grep -c 'beneath /system.slice/docker-' "$LOG")" = "$1" ]
}

kind_limits() { # CGROUP
	local dir

	for dir in '' /system.slice; do
		echo '+memory +cpu' >"/sys/fs/cgroup$dir/cgroup.subtree_control"
	done
	echo $((300 << 20)) >"/sys/fs/cgroup$1/memory.max"
	echo '150000 100000' >"/sys/fs/cgroup$1/cpu.max"
	says "doctor shows the machine's resources and, apart from them, the node's limits" \
		'machine +[0-9]{3}Mi.* 2 CPUs.*limits +memory 300Mi.*cpu 1500m' \
		in_node "$1" kcgmap doctor --sources files --host-root "$WORK/node0"
	says "pods -o wide shows them as a pod's effective limits" 'static-node0[^'$'\n'']*(300Mi.*1500m|1500m.*300Mi)' \
		in_node "$1" kcgmap pods -o wide
}

# A controller leaves cgroup v2 only once its cgroups there have been freed.
mount_v1() { # CONTROLLERS
	await 20 mount_cgroups "/host/cgroup/$1" "$1"
}

hybrid() {
	new_node
	mount_cgroups /host/cgroup/unified
	mount_cgroups /host/cgroup/systemd none,name=systemd
	# Neither has the pod tree, and the memory and cpu controllers aren't mounted.
	HIERARCHIES=()
	mount_v1 pids
	mount_v1 perf_event
	pick 1 && containerd_bundle && spawn "/kubepods/pod$POD_UID/$ID"
	sync_files
	row_of "$PID"
	check_eq 'hybrid, with a Guaranteed pod straight under kubepods' 'Guaranteed team/pod-1/app-1' \
		"${ROW[2]} $NAMES"
	says 'doctor sees that it is hybrid' 'cgroups +hybrid, with pods under / in the cgroupfs form' doctor
	umount "${MOUNTS[0]}"
	MOUNTS=("${MOUNTS[@]:1}")
	says 'a controller that is not mounted is no error' 'cgroups +v1.*memory not available.*status 0$' \
		eval 'doctor; echo status $?'
	remove_node
}

[ $# != 0 ] || set -- captures wrong_config mismatch late_mismatch roots other_forms strays no_qos kind hybrid
for layout; do
	"$layout"
done
finish
