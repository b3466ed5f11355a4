#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck disable=SC2153  # PODS comes from the settings
# Run by systemd on the node: brings Kubernetes up, then waits for the host to save the machine
# and to resume it, later, with a payload on its second disk.
set -e
exec >/dev/ttyS1 2>&1
stty -opost clocal <&1
# shellcheck source=tests/node/cluster.sh
. /node/cluster.sh

progress() {
	echo "# node, after $(cut -d. -f1 /proc/uptime) s: $*"
}

wait_for() { # WHAT COMMAND...
	local end=$((SECONDS + 300))

	until "${@:2}" >/dev/null 2>&1; do
		[ "$SECONDS" -lt "$end" ] || ! echo "# node: gave up waiting for $1" || return
		sleep 1
	done
}

explain() {
	journalctl -q -n 40 -o cat -u containerd -u kubelet -u kube-apiserver | cut -c1-300 | sed 's/^/# /'
	stty -opost <&1
}

write_unit() { # NAME COMMAND [SETTING...]
	printf '%s\n' '[Service]' "ExecStart=$2" "${@:3}" >"/run/systemd/system/$1.service"
}

configure_containerd() {
	mkdir -p /etc/containerd
	cat >/etc/containerd/config.toml <<-END
		version = 2
		[plugins."io.containerd.grpc.v1.cri"]
		sandbox_image = "localhost/pause:1"
		disable_apparmor = true
		[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
		runtime_type = "io.containerd.runc.v2"
		[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc.options]
		SystemdCgroup = $SYSTEMD_CGROUP
	END
	write_unit containerd containerd Type=notify Delegate=yes KillMode=process TimeoutStartSec=300
}

configure_kubelet() {
	local flags='' webhook=false mode=AlwaysAllow

	[ "$API" = 0 ] || flags=--kubeconfig=/pki/node.conf webhook=true mode=Webhook
	mkdir -p /etc/kubernetes/manifests /var/lib/kubelet
	cat >/var/lib/kubelet/config.yaml <<-END
		apiVersion: kubelet.config.k8s.io/v1beta1
		kind: KubeletConfiguration
		cgroupDriver: $DRIVER
		failCgroupV1: false
		staticPodPath: /etc/kubernetes/manifests
		readOnlyPort: 10255
		makeIPTablesUtilChains: false
		authentication:
		  anonymous: {enabled: false}
		  webhook: {enabled: $webhook}
		  x509: {clientCAFile: /pki/ca.crt}
		authorization: {mode: $mode}
		$KUBELET_YAML
	END
	write_unit kubelet "kubelet --config=/var/lib/kubelet/config.yaml --node-ip=192.0.2.10 $flags"
}

configure_api_server() {
	local user etcd=http://127.0.0.1:2379
	local flags=(--etcd-servers="$etcd" --advertise-address=192.0.2.10 --client-ca-file=/pki/ca.crt
		--tls-cert-file=/pki/apiserver.crt --tls-private-key-file=/pki/apiserver.key
		--authorization-mode='Node,RBAC' --enable-admission-plugins=NodeRestriction
		--allow-privileged --enable-priority-and-fairness=false
		--service-cluster-ip-range=10.96.0.0/24 --service-account-key-file=/pki/sa.pub
		--service-account-issuer=https://kubernetes.default.svc
		--service-account-signing-key-file=/pki/sa.key
		--kubelet-client-certificate=/pki/admin.crt --kubelet-client-key=/pki/admin.key)

	for user in admin node; do
		cat >"/pki/$user.conf" <<-END
			apiVersion: v1
			kind: Config
			current-context: c
			contexts: [{name: c, context: {cluster: c, user: u}}]
			clusters:
			- {name: c, cluster: {server: 'https://127.0.0.1:6443', certificate-authority: /pki/ca.crt}}
			users: [{name: u, user: {client-certificate: /pki/$user.crt, client-key: /pki/$user.key}}]
		END
	done
	write_unit etcd "etcd --data-dir /run/etcd --listen-client-urls $etcd --advertise-client-urls $etcd"
	# On a very busy host its start-up hooks time out.
	write_unit kube-apiserver "kube-apiserver ${flags[*]}" Restart=on-failure
	rm -f /lib/systemd/system/etcd.service
}

# The kubelet doesn't make its own cgroupRoot.
make_root_cgroup() {
	local dir=/sys/fs/cgroup part

	[ "$DRIVER" != systemd ] ||
		systemd-run -q -u hold-root --slice="$ROOT_CGROUP" -p Delegate=yes sleep infinity
	for part in ${ROOT_CGROUP//\// }; do
		echo '+cpu +cpuset +memory +pids +hugetlb +io' >"$dir/cgroup.subtree_control"
		dir+=/$part
		mkdir -p "$dir"
	done
}

# There is no controller manager to make the default accounts.
make_namespaces() {
	local name

	for name in shop batch; do
		post /api/v1/namespaces <<<"{\"metadata\":{\"name\":\"$name\"}}"
	done
	for name in shop batch kube-system default; do
		post "/api/v1/namespaces/$name/serviceaccounts" <<<'{"metadata":{"name":"default"}}'
	done
}

has_payload() {
	dd if=/dev/vdb iflag=direct count=1 status=none | grep -qa ustar
}

trap explain EXIT
progress "systemd is up on Linux $(uname -r), layout $LAYOUT"
ip addr add 192.0.2.10/24 dev dummy0
ip link set dummy0 up
ip route add default dev dummy0
mkdir -p /run/systemd/system
configure_containerd
configure_kubelet
[ "$API" = 0 ] || configure_api_server
systemctl daemon-reload
[ "$API" = 0 ] || systemctl start etcd kube-apiserver
systemctl start containerd
for image in /images/*.tar; do
	ctr -n k8s.io images import "$image" >/dev/null
done
progress "containerd is up"
[ -z "$ROOT_CGROUP" ] || make_root_cgroup
if [ "$API" = 1 ]; then
	wait_for "the API server" api /readyz
	make_namespaces >/dev/null
	progress "the API server is up"
fi
[ "$PODS" = 0 ] || add_default_pods
systemctl start kubelet
wait_for "the kubelet" kpeek /healthz
progress "the kubelet is up"
if [ "$PODS" = 1 ]; then
	wait_for "the pods" default_pods_running
	progress "six pods are running"
fi

echo '<0>node-ready' >/dev/kmsg
until has_payload; do
	sleep 0.2
done
tar -xmf /dev/vdb -C / --keep-directory-symlink --no-overwrite-dir
trap - EXIT
exec bash /kcgmap/tests/node/resume.sh
