#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck disable=SC2317  # functions are called through check and await
# The daemon against a real kubelet and API server, as an account with the least rights.
# shellcheck source=tests/node/lib.sh
. /kcgmap/tests/node/lib.sh

lookup_has() { # PID TEXT
	local row

	row=$(kcgmap lookup -o json "$1") && echo "$row" && [[ ${row// /} == *"$2"* ]]
}

patch_pod() { # PATH JSON
	api "/api/v1/namespaces/$1" -X PATCH -H 'Content-Type: application/strategic-merge-patch+json' \
		-d "$2" >/dev/null
}

outcome() { # FLAG...
	kcgmap sync --once "$@" 2>&1
	echo "status $?"
}

load_module
sync_flags
# The address, the CA and the certificate's name are left to detection.
kcgmap sync --token-file /run/bench.token 2>>"$DAEMON_LOG" &
DAEMON_PID=$!
check "every running container's row matches the runtime's record" await 30 rows_match 13

pid=$(container_pid burstable app)
check 'get on nodes/pods and nodes/configz is enough for labels' \
	await 20 lookup_has "$pid" '"app":"burstable"'
patch_pod shop/pods/burstable '{"metadata": {"labels": {"track": "canary"}}}'
start=${EPOCHREALTIME/./}
check 'a label edit arrives' await 60 lookup_has "$pid" '"track":"canary"'
note "the label edit took $(((${EPOCHREALTIME/./} - start) / 1000)) ms"

del_pod shop burstable
account_token powerless >/run/powerless.token
check_match 'an account without the rule is told which one to get' \
	'^kcgmap: [^|]* 403 .*kube-system:powerless .*nodes/pods, nodes/configz.*status 1$' \
	"$(outcome --token-file /run/powerless.token)"
check_match "the cluster's CA doesn't verify a self-signed kubelet" \
	'^kcgmap: .*self-signed.*--ca-file.*status 1$' \
	"$(outcome --token-file /run/bench.token --ca-file /pki/ca.crt)"
check_match 'doctor reads /configz with the token' 'cgroup-driver +systemd +/configz.*No problems' \
	"$(kcgmap doctor --token-file /run/bench.token 2>&1)"
check 'the pod goes' await 60 pod_gone burstable
check 'a deleted pod still resolves, with its names, from one of its pids' \
	lookup_has "$pid" '"namespace":"shop","pod":"burstable","container":"app"'

if [ "${1:-}" = long ]; then
	stop_daemon
	start_daemon --sources kubelet
	patch_pod shop/pods/multi/ephemeralcontainers '{"spec": {"ephemeralContainers":
		[{"name": "debug", "image": "localhost/busybox:1", "command": ["sleep", "1000"]}]}}'
	add_pod shop meshed BestEffort "$(ctr_json app 'sleep 1000')" \
		"\"initContainers\":[$(ctr_json proxy 'sleep 1000' '' '"restartPolicy":"Always"')]"
	for name in multi/debug meshed/proxy; do
		await 60 container_pid "${name%/*}" "${name#*/}"
		check "/pods alone names the ephemeral or sidecar container $name" \
			await 30 lookup_has "$(container_pid "${name%/*}" "${name#*/}")" "\"container\":\"${name#*/}\""
	done
	systemctl restart kubelet
	patch_pod shop/pods/guaranteed '{"metadata": {"labels": {"after": "restart"}}}'
	check 'labels arrive after a restart of the kubelet' \
		await 90 lookup_has "$(container_pid guaranteed app)" '"after":"restart"'
	check_eq 'a kubeconfig works' 'status 0' "$(outcome --kubeconfig /pki/admin.conf)"
	check_match "the node's own certificate is refused" '403.*system:node:node1' \
		"$(outcome --kubeconfig /pki/node.conf)"
fi
check 'the daemon stops with status 0' stop_daemon
note "$(<"$DAEMON_LOG")"
unload_module
finish
