#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# usage: nested-node.sh NAME ADDRESS KUBELET
# One more node in a guest, in namespaces of its own as kind's nodes are. Start it in a delegated
# cgroup and a network namespace. Its files are below /nodes/NAME, and its images in /share.
# If KUBELET ends, the guest's own version takes its place, as in an upgrade.
set -e
NAME=$1 ADDRESS=$2 KUBELET=$3

enter_namespaces() {
	local dir

	echo "$NAME" >/proc/sys/kernel/hostname
	umount -l /sys/fs/cgroup
	mount -t cgroup2 none /sys/fs/cgroup
	# A cgroup that hands out controllers may have no process of its own.
	mkdir /sys/fs/cgroup/init
	echo $$ >/sys/fs/cgroup/init/cgroup.procs
	sed 's/\</+/g' /sys/fs/cgroup/cgroup.controllers >/sys/fs/cgroup/cgroup.subtree_control
	mkdir -p "/nodes/$NAME"
	sed 's/^cgroupDriver: .*/cgroupDriver: cgroupfs/; /^staticPodPath\|^readOnlyPort/d' \
		/var/lib/kubelet/config.yaml >"/nodes/$NAME/kubelet.yaml"
	sed 's/SystemdCgroup = true/SystemdCgroup = false/' /etc/containerd/config.toml >"/nodes/$NAME/containerd.toml"
	mount -t tmpfs none /run
	for dir in /var/lib/kubelet /var/lib/containerd /var/log; do
		mkdir -p "/nodes/$NAME$dir"
		mount --bind "/nodes/$NAME$dir" "$dir"
	done
	STAGE=init exec unshare --pid --fork --kill-child --mount-proc --propagation unchanged "$0" "$@"
}

make_credentials() {
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj "/O=system:nodes/CN=system:node:$NAME" \
		-CA /pki/ca.crt -CAkey /pki/ca.key -out "/pki/$NAME.crt" -keyout "/pki/$NAME.key" 2>/dev/null
	sed "s/127.0.0.1/192.0.2.10/; s,/pki/node\.,/pki/$NAME.,g" /pki/node.conf >"/pki/$NAME.conf"
}

run_node() {
	local image kubelet

	mount --make-rshared /
	make_credentials
	containerd --config "/nodes/$NAME/containerd.toml" &
	until [ -S /run/containerd/containerd.sock ]; do
		sleep 1
	done
	for image in /images/pause.tar /share/*.tar; do
		ctr -n k8s.io images import "$image"
	done
	for kubelet in "$KUBELET" kubelet; do
		"$kubelet" --config="/nodes/$NAME/kubelet.yaml" --node-ip="$ADDRESS" --kubeconfig="/pki/$NAME.conf" || true
	done
}

case ${STAGE-} in
'') STAGE=namespaces exec unshare --cgroup --mount --uts --ipc "$0" "$@" ;;
namespaces) enter_namespaces "$@" ;;
init) run_node ;;
esac
