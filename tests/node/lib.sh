# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=bash
# Sourced by the cases on the node: tests/lib.sh, cluster.sh and the following.

# shellcheck source=tests/lib.sh
. /kcgmap/tests/lib.sh
# shellcheck source=tests/node/cluster.sh
. /node/cluster.sh

DAEMON_LOG=/logs/daemon.log

# What the kubelet calls a pod that add_pod made.
pod_name() { # NAME
	if [ -e "/etc/kubernetes/manifests/$1.json" ] || [ "$API" = 0 ]; then
		echo "$1-node1"
	else
		echo "$1"
	fi
}

# runc's records of the running containers, sandboxes (named POD) included, tab-separated:
#   cgroup, pod UID, namespace, pod, QoS, container, container id, pid
# The cgroup is perf_event's on v1. The runtime has no QoS, so that is the kubelet's.
truth() {
	local row

	{ kpeek /pods && cat /run/containerd/runc/k8s.io/*/state.json; } | jq -rs '
		([.[0].items[]? | {key: .metadata.uid, value: .status.qosClass}] | from_entries) as $qos
		| .[1:][]
		| (.config.labels | map(capture("^io.kubernetes.cri.(?<key>[^=]*)=(?<value>.*)"))
			| from_entries) as $cri
		| ($cri["sandbox-uid"] // "-") as $uid
		| [(.cgroup_paths | .perf_event // .[""] | sub("^/sys/fs/cgroup(/perf_event)?"; "")),
			$uid, $cri["sandbox-namespace"], $cri["sandbox-name"], $qos[$uid] // "-",
			$cri["container-name"] // "POD", .id, .init_process_pid]
		| @tsv' | sort -t$'\t' -k3,4 -k6,6 | while IFS= read -r row; do
		[ ! -e "/proc/${row##*$'\t'}" ] || echo "$row"
	done
}

# Fails unless the container runs, so await can wait for it. POD is as add_pod was given it.
container_pid() { # POD CONTAINER
	local state

	for state in $(grep -lE "cri.sandbox-name=$1(-node1)?\"" /run/containerd/runc/k8s.io/*/state.json |
		xargs -r grep -l "cri.container-name=$2\""); do
		# Until runc has started it, the process is runc's own.
		[ ! -e "${state%/*}/exec.fifo" ] || continue
		[[ $(<"$state") =~ \"init_process_pid\":([0-9]+) && -e /proc/${BASH_REMATCH[1]} ]] || continue
		echo "${BASH_REMATCH[1]}"
		return
	done
	return 1
}

# Whether both the runtime and the kubelet have forgotten the pod.
pod_gone() { # POD
	local pods

	! grep -qsE "cri.sandbox-name=$1(-node1)?\"" /run/containerd/runc/k8s.io/*/state.json &&
		pods=$(kpeek /pods) && ! grep -qE "\"metadata\":\{\"name\":\"$1(-node1)?\"" <<<"$pods"
}

# Start and stop the short-lived processes of containers that run idle.
load() {
	local dir

	for dir in /run/containerd/io.containerd.grpc.v1.cri/sandboxes/*/shm; do
		: >"$dir/go"
	done
}

unload() {
	rm -f /run/containerd/io.containerd.grpc.v1.cri/sandboxes/*/shm/go
}

# shellcheck disable=SC2120
load_module() { # [PARAMETER...]
	[ -d /sys/module/kcgmap ] || insmod /kcgmap/kcgmap.ko "$@"
}

unload_module() {
	[ ! -d /sys/module/kcgmap ] || rmmod kcgmap
}

# Makes an account in kube-system that may get the RESOURCEs, and prints a token for it.
account_token() { # NAME [RESOURCE...]
	local rbac=/apis/rbac.authorization.k8s.io/v1 accounts=/api/v1/namespaces/kube-system/serviceaccounts
	local name="\"metadata\":{\"name\":\"$1\"}" resources

	post "$accounts" <<<"{$name}" &>/dev/null
	if [ $# -gt 1 ]; then
		printf -v resources '"%s",' "${@:2}"
		post "$rbac/clusterroles" &>/dev/null <<-END
			{$name, "rules": [{"apiGroups": [""], "verbs": ["get"], "resources": [${resources%,}]}]}
		END
		post "$rbac/clusterrolebindings" &>/dev/null <<-END
			{$name, "roleRef": {"kind": "ClusterRole", "name": "$1"},
			"subjects": [{"kind": "ServiceAccount", "namespace": "kube-system", "name": "$1"}]}
		END
	fi
	post "$accounts/$1/token" <<<'{"spec":{"expirationSeconds":86400}}' |
		grep -oP '"token": ?"\K[^"]+'
}

# Sets SYNC_FLAGS to reach this kubelet: with a least-privilege token if there is an API server.
sync_flags() {
	SYNC_FLAGS=(--kubelet https://127.0.0.1:10250 --tls-server-name node1
		--ca-file /var/lib/kubelet/pki/kubelet.crt)
	if [ "$API" = 0 ]; then
		SYNC_FLAGS+=(--client-cert /pki/admin.crt --client-key /pki/admin.key)
		return
	fi
	SYNC_FLAGS+=(--token-file /run/bench.token)
	[ -s /run/bench.token ] || account_token bench nodes/pods nodes/configz >/run/bench.token
}

# shellcheck disable=SC2120
start_daemon() { # [FLAG...]
	sync_flags || return
	kcgmap sync "${SYNC_FLAGS[@]}" "$@" >>"$DAEMON_LOG" 2>&1 &
	DAEMON_PID=$!
}

# Returns the daemon's exit status.
stop_daemon() {
	local pid=${DAEMON_PID:-}

	DAEMON_PID=''
	[ -n "$pid" ] || return 0
	kill "$pid"
	wait "$pid"
}

# Whether /proc/kcgmap agrees with truth about every running container, and there are enough.
rows_match() { # COUNT
	local cgroup uid namespace pod qos container id pid rows want count=0 status=0 tab=$'\t'

	rows=$(</proc/kcgmap)$'\n'
	while IFS=$tab read -r cgroup uid namespace pod qos container id pid; do
		printf -v want '%s\t' "$pid" "$uid" "$qos" "$id" "$namespace" "$pod" "$container" 1
		count=$((count + 1))
		[[ ${rows#*$'\n'"$want"} =~ ^[0-9]+$tab"$cgroup"$'\n' ]] && continue
		echo "no row '$want... $cgroup' but '$(grep "^$pid$tab" <<<"$rows")'"
		status=1
	done < <(truth)
	echo "$count containers"
	[ "$status" = 0 ] && [ "$count" -ge "$1" ]
}
