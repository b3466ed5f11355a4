#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# The chart's pod names the node's pods, with and without the module. Run by tests/install/cluster.sh.
# shellcheck source=tests/install/node-lib.sh
. /kcgmap/tests/install/node-lib.sh

may() { # VERB RESOURCE [SUBRESOURCE]
	post /apis/authorization.k8s.io/v1/subjectaccessreviews <<-END | grep -oP '"allowed": ?\K\w+'
		{"spec": {"user": "system:serviceaccount:kube-system:kcgmap", "resourceAttributes":
			{"verb": "$1", "resource": "$2", "subresource": "${3-}"}}}
	END
}

has_label() { # POD
	[ "$(kcgmap pods --no-headers -l "app=$1" | awk '{ print $2 }')" = "$1" ]
}

check "containerd takes the image" import_image /share/daemon.tar
start_control_plane
check "helm installs the chart" install_chart -f - <<-END
	podLabels: {team: perf}
	extraEnv: [{name: KCGMAP_POLL_INTERVAL, value: "4"}]
	extraVolumes: [{name: extra, emptyDir: {}}]
	extraVolumeMounts: [{name: extra, mountPath: /extra}]
END
check "without a module, its pod becomes ready" await_pod 300 || finish
check "with the extra label, variable and volume" await_pod 10 '"team":"perf".*KCGMAP_POLL_INTERVAL.*"/extra"'
check_labelled "without a module"
check_eq "of the kubelet's files, it sees only the certificate" "lib/kubelet/pki/kubelet.crt" \
	"$(find "/proc/$(pgrep -xf 'kcgmap sync')/root/host/var" -name log -prune -o -type f -printf '%P\n')"
check_eq "no folder of another distribution was made" "" "$(ls -d /var/snap /etc/kubernetes/certs 2>/dev/null)"
check_eq "its account may get nodes/pods and nodes/configz" "true true" \
	"$(may get nodes pods) $(may get nodes configz)"
check_eq "but not nodes/proxy, pods or secrets" "false false false" \
	"$(may get nodes proxy) $(may list pods) $(may get secrets)"

load_module
check_labelled "once the module is loaded"
check "the names are in /proc/kcgmap" grep -P '\tshop\tmulti\tsidecar\t1\t' /proc/kcgmap
add_pod shop late BestEffort "$(ctr_json app 'sleep 600')"
check "a later pod is named too" await 90 grep -P '\tshop\tlate\tapp\t1\t' /proc/kcgmap
check_match "the metrics say that the kubelet answers" 'kcgmap_source_up\{source="kubelet"\} 1' \
	"$(busybox wget -qO- http://127.0.0.1:9847/metrics)"
check_match "and the module's version" "kcgmap_module_info.version=\"$(</sys/module/kcgmap/version)\". 1" \
	"$(busybox wget -qO- http://127.0.0.1:9847/metrics)"
check "the pod never restarted" await_pod 10 '"restartCount":0'

# As Kubespray's, which has the node's address only.
echo 'address: 192.0.2.10' >>/var/lib/kubelet/config.yaml
systemctl restart kubelet
add_pod shop moved BestEffort "$(ctr_json app 'sleep 600')"
check "labels still arrive from a kubelet that listens only on the node's address" await 120 has_label moved
cp /var/log/pods/kube-system_kcgmap-*/kcgmap/0.log "$DAEMON_LOG"
finish
