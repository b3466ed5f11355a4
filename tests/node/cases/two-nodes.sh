#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# "kubectl kcgmap" on two real kubelets that share a kernel, as with kind. The second is from before
# Kubernetes 1.33 until it is upgraded. The guest's own node only runs the control plane.
# Run by tests/install/cluster.sh.
# shellcheck disable=SC2317  # functions are called through check and await
# shellcheck source=tests/install/plugin/rollout.sh
. /kcgmap/tests/install/plugin/rollout.sh

NODES=(node2 node3) KUBELETS='/nodes/*/var/lib/kubelet'

retire_own_node() {
	systemctl stop kubelet containerd && echo 1 >/sys/fs/cgroup/kubepods.slice/cgroup.kill &&
		api /api/v1/nodes/node1 -X DELETE
}

start_node() { # NUMBER KUBELET
	local name=node$1 net=10.0.$1

	echo "$net.2 $name" >>/etc/hosts
	ip netns add "$name" && ip link add "$name" up type veth peer name eth0 netns "$name" &&
		ip addr add "$net.1/24" dev "$name" || return
	ip -n "$name" -batch - <<-END || return
		link set lo up
		link set eth0 up
		addr add $net.2/24 dev eth0
		route add default via $net.1
	END
	systemd-run -q -u "$name" -p Delegate=yes -p TasksMax=infinity nsenter --net="/run/netns/$name" \
		/kcgmap/tests/install/plugin/nested-node.sh "$name" "$net.2" "$2"
}

have_registered() {
	{ api /api/v1/nodes/node2 && api /api/v1/nodes/node3; } || ! sleep 3
}

daemons_are_ready() {
	[ "$(api "$OUR_PODS&pretty=false" | grep -o '"ready":true,[^}]*"started":true' | wc -l)" = 2 ] || ! sleep 5
}

# The module's text has no labels, so this asks as a user would.
have_owners() {
	[ "$(kcgmap pods --no-headers --owner deployment/checkout 2>/dev/null | wc -l)" = 2 ] || ! sleep 3
}

upgrade_old_kubelet() {
	local pid

	pid=$(pgrep -x old-kubelet) && kill "$pid" && await 120 admin -kf https://node3:10250/healthz
}

explain() {
	api "$OUR_PODS" | jq -c '.items[].status'
	journalctl -q -n 15 -o cat -u node2 -u node3 | cut -c1-300
	tail -n 8 /nodes/*/var/log/pods/kube-system_*/*/*.log
}

load_module
check "the guest's own node stops" retire_own_node
check "two nodes start" eval 'insmod /share/veth.ko && start_node 2 kubelet && start_node 3 /kcgmap/bin/old-kubelet'
start_control_plane deployment,replicaset,job
check "helm installs the chart" install_chart \
	--set image.repository=localhost/kcgmap-tools,plugin.repository=localhost/kcgmap-tools
check "both register" await 300 have_registered || { note "$(explain)" && finish; }
check "the Deployment is made" deploy
check "each has a daemon" await 300 daemons_are_ready || { note "$(explain)" && finish; }
check "and a replica" await 200 runs checkout-$OLD || finish
note "set up after $SECONDS s"

kubectl kcgmap doctor "${PATIENT[@]}" >/logs/doctor.txt 2>&1
check_match "doctor names the value that the old kubelet needs, and only for that" \
	'==> node2 <==.*No problems.*==> node3 <==.*rbac.nodesProxy=true' "$(</logs/doctor.txt)"
check "that value is set" helm upgrade kcgmap /share/chart -n kube-system --disable-openapi-validation \
	--reset-then-reuse-values --set rbac.nodesProxy=true
check "then both replicas have their owner" await 150 have_owners
check "the old kubelet is upgraded" upgrade_old_kubelet
check "and the chart is back at its defaults" helm rollback kcgmap 1 -n kube-system

profile_rollout two-nodes
check_eq "each of the four pods counts on one node only" "4 4 node2 node3" "$(
	kcgmap perf report -i /logs/two-nodes.profile --by node,pod -o json 2>/dev/null |
		jq -r '.events[0].rows | "\(length) \(map(.pod) | unique | length) \(map(.node) | unique | join(" "))"')"
check "nothing is left, in the cluster or on the nodes" await 60 nothing_is_left
note "done after $SECONDS s"
finish
