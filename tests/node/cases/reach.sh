#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck disable=SC2317  # functions are called through check and await
# usage: reach.sh [FUNCTION...]
# Sets the real kubelet up as each kind of cluster does. The daemon must get labels from it with no
# setting, both as the package runs it and with only what the chart passes and mounts.
# shellcheck source=tests/node/lib.sh
. /kcgmap/tests/node/lib.sh

IP=192.0.2.10
PKI=/var/lib/kubelet/pki
BASE=$(grep -v readOnlyPort /var/lib/kubelet/config.yaml)
FLAGS="--node-ip=$IP --kubeconfig=/pki/node.conf"
mapfile -t MOUNTED < <(sed -n '/^hostPaths:/,/^$/s/^  - //p' /share/values.yaml)
# The chart's kubeletCertificate.hostPath.
COPIED=$(sed -n 's/^  hostPath: //p' /share/values.yaml)

certificate() { # FILE-STEM SUBJECT-ALT-NAME [ISSUER-STEM]
	mkdir -p "${1%/*}"
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 30 -subj "/CN=${1##*/}" \
		-addext "subjectAltName=$2" ${3:+-CA "$3.crt" -CAkey "$3.key"} -out "$1.crt" -keyout "$1.key" 2>/dev/null
}

# Leaves a certificate where the kubelet keeps those that the cluster has signed.
rotated() { # FILE-STEM
	cat "$1.crt" "$1.key" >"$PKI/kubelet-server-2026-01-01.pem"
	ln -s "$PKI/kubelet-server-2026-01-01.pem" "$PKI/kubelet-server-current.pem"
}

clear_node() {
	systemctl stop kubelet
	rm -rf "${PKI:?}"/* /var/lib/kubelet/config.yaml /etc/kubernetes/certs /var/snap /srv/k
}

start_kubelet() { # COMMAND [UNIT-SETTING...]
	printf '%s\n' '[Service]' "ExecStart=$1" "${@:2}" >/run/systemd/system/kubelet.service
	systemctl daemon-reload
	systemctl start kubelet
}

start_with() { # YAML-LINE...
	printf '%s\n' "$BASE" "$@" >/etc/kubernetes/real.yaml
	start_kubelet "kubelet --config=/etc/kubernetes/real.yaml $FLAGS"
}

# Only the kubelet knows labels. Without the module they go to a file.
gets_labels() { # COMMAND...
	rm -f /run/names
	"$@" sync --once --names-file /run/names && grep -q expect-qos /run/names
}

in_pod() { # ARGUMENT...
	rm -rf /run/copy && mkdir /run/copy || return
	[ -z "$COPIED" ] || sh /share/files/copy-certificate "$COPIED" /run/copy || return
	# shellcheck disable=SC2016
	NODE_NAME=node1 NODE_IP=$IP unshare --mount bash -ec '
		account=/var/run/secrets/kubernetes.io/serviceaccount
		mkdir -p /run/secrets /run/host
		mount -t tmpfs none /run/secrets && mount -t tmpfs none /run/host
		mkdir -p $account && cp /etc/kcgmap/token /pki/ca.crt $account
		mount -t tmpfs none /etc/kcgmap
		for path in $1; do
			mkdir -p "$path" "/run/host$path" && mount --bind "$path" "/run/host$path"
		done
		mkdir -p /run/host/var/lib/kubelet && cp -r /run/copy /run/host/var/lib/kubelet/pki
		mount -t tmpfs none /var/lib/kubelet
		exec kcgmap "${@:2}" --host-root /run/host' - "${MOUNTED[*]}" "$@"
}

# The kubelet must be unlike the usual one, or this would show nothing.
check_cluster() { # NAME REGEX-OF-CURL'S-FAILURE
	check "$1: the package gets labels" await 90 gets_labels kcgmap
	check "$1: so does the chart's pod" gets_labels in_pod
	check_no_match "$1: which is given no key" 'PRIVATE KEY' "$(cat /run/copy/*)"
	check_match "$1: where a plain request fails" "$2" "$(admin https://node1:10250/healthz \
		--connect-to ::127.0.0.1: "${@:3}" 2>&1)"
}

kubespray() {
	start_with "address: $IP"
	check_cluster Kubespray 'Failed to connect'
}

eks() {
	certificate /run/eks "IP:$IP,DNS:ip-192-0-2-10.ec2.internal" /pki/ca
	rotated /run/eks
	start_with 'serverTLSBootstrap: true'
	check_cluster EKS 'no alternative certificate subject name'
	COPIED='' check "EKS: even without the node's certificate" gets_labels in_pod
}

openshift() {
	certificate /run/signer DNS:signer
	certificate /run/openshift "DNS:node1,IP:$IP" /run/signer
	rotated /run/openshift
	start_with 'serverTLSBootstrap: true'
	check_cluster OpenShift 'unable to get local issuer'
}

aks() {
	local stem=/etc/kubernetes/certs/kubeletserver

	certificate "$stem" DNS:node1
	printf '%s\n' "$BASE" >/etc/kubernetes/real.yaml
	start_kubelet "kubelet --config=/etc/kubernetes/real.yaml $FLAGS --tls-cert-file=$stem.crt \
		--tls-private-key-file=$stem.key"
	COPIED=/etc/kubernetes/certs check_cluster AKS 'self-signed'
	check_match "AKS: without the value, the daemon names it" 'kubeletCertificate.hostPath.*/etc/kubernetes/certs' \
		"$(gets_labels in_pod 2>&1)"
}

# Its kubelet is part of a program with another name, and its flags are in a file.
microk8s() {
	local data=/var/snap/microk8s/current

	mkdir -p /var/snap/microk8s/7/args && ln -s 7 "$data"
	ln -s "$(type -P kubelet)" "$data"/kubelite
	certificate "$data"/certs/ca DNS:ca
	certificate "$data"/certs/kubelet "DNS:node1,IP:$IP" "$data"/certs/ca
	printf '%s\n' "$BASE" >/etc/kubernetes/real.yaml
	# shellcheck disable=SC2016
	echo '--cert-dir=${SNAP_DATA}/certs' >"$data"/args/kubelet
	start_kubelet "$data/kubelite --config=/etc/kubernetes/real.yaml $FLAGS --cert-dir=$data/certs"
	COPIED=/var/snap/microk8s check_cluster MicroK8s 'unable to get local issuer'
}

# Only the daemon sees FILE. If it replaced the kubelet's own, the kubelet would start to serve it.
with_certificate() { # FILE ARGUMENT...
	# shellcheck disable=SC2016
	unshare --mount bash -ec 'mount --bind "$1" "$2" && exec kcgmap "${@:3}"' - "$1" "$PKI"/kubelet.crt "${@:2}"
}

expired() {
	certificate "$PKI"/kubelet DNS:node1
	openssl x509 -in "$PKI"/kubelet.crt -signkey "$PKI"/kubelet.key -days -1 -out "$PKI"/kubelet.crt 2>/dev/null
	start_with
	check_cluster 'an old kubeadm node' 'has expired' --cacert "$PKI"/kubelet.crt
	certificate /run/other DNS:node1
	check_match 'but not with another key on the node' "can't get .*--ca-file" \
		"$(gets_labels with_certificate /run/other.crt 2>&1)"
}

# A relative --config-dir with subfolders, and no --config.
drop_ins() {
	mkdir -p /srv/k/d/{1,1-a}
	printf '%s\n' "$BASE" 'address: 127.0.0.2' >/srv/k/d/0.conf
	printf '%s\n' "$BASE" 'address: 127.0.0.3' >/srv/k/d/1/z.conf
	printf '%s\n' "$BASE" 'address: 127.0.0.4' >/srv/k/d/1-a/a.conf
	start_kubelet "kubelet --config_dir d $FLAGS" WorkingDirectory=/srv/k
	mv /etc/kcgmap/token /run
	check 'without a token, the read-only port is found where the drop-ins put it' await 90 gets_labels kcgmap
	check 'which is what the kubelet made of them' busybox wget -qO /dev/null http://127.0.0.4:10255/pods
	mv /run/token /etc/kcgmap
}

# The commands are run as doctor prints them, while a daemon runs.
gets_token() {
	local commands daemon

	clear_node
	start_with
	systemd-run -q -u controllers kube-controller-manager --kubeconfig=/pki/admin.conf --leader-elect=false \
		--secure-port=0 --controllers=serviceaccount-token --service-account-private-key-file=/pki/sa.key
	await 90 kget /healthz && await 90 journalctl -u controllers -g 'aches are synced' || return
	kcgmap sync --names-file /run/first-names --bpf=false &
	daemon=$!
	commands=$(kcgmap doctor | grep -o 'kubectl apply.*') && eval "${commands/sudo /}" &&
		await 100 grep -q expect-qos /run/first-names || return
	kill "$daemon"
	systemctl stop controllers
}

await 120 api /readyz
check "doctor's two commands give a running daemon labels" gets_token || finish
check_eq "only root may read the token" 600 "$(stat -c %a /etc/kcgmap/token)"
[ $# != 0 ] || set -- kubespray eks openshift aks microk8s expired drop_ins
for cluster; do
	clear_node
	"$cluster"
	note "$cluster was done after $SECONDS s"
done
finish
