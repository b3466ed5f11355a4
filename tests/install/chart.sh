#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# What the chart renders and refuses. Runs on the host; cluster.sh tries it on a node.
set -uo pipefail
# shellcheck source=tests/lib.sh
. "${0%/*}/../lib.sh"

TOP=${TESTS%/*}
VERSION=$(sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' "$TOP/dkms.conf")
HELM=$("$TESTS/node/tool.sh" helm) || exit
WORK=$(mktemp -d)
trap 'rm -rf "$WORK"' EXIT
export KUBECONFIG=$WORK/none

render() { # SETTING...
	"$HELM" template kcgmap "$TOP/packaging/chart" "${@/#/--set=}" 2>&1
}

part() { # TEMPLATE [HELM-OPTION...]
	"$HELM" template kcgmap "$TOP/packaging/chart" -s "templates/$1.yaml" "${@:2}" 2>&1
}

check "helm lint passes" "$HELM" lint --strict "$TOP/packaging/chart"
make -s -C "$TOP" manifest HELM="$HELM" MANIFEST="$WORK/manifest"
check "the plain manifest is current (make manifest)" diff -B "$TOP/packaging/kcgmap.yaml" "$WORK/manifest"

check_eq "readiness asks /healthz, and liveness /livez" "readinessProbe /healthz livenessProbe /livez" \
	"$(render | grep -oE '[a-z]+Probe|/(health|live)z' | xargs)"
check_eq "the role is two subresources" "resources: [nodes/pods, nodes/configz]" \
	"$(part rbac | grep -o 'resources: \[.*')"
check_match "nodes/proxy is an opt-in" 'nodes/configz, nodes/proxy\]' "$(render rbac.nodesProxy=true)"
check_eq "so is loading the module" "0 1" \
	"$(render | grep -c SYS_MODULE) $(render module.enabled=true | grep -c SYS_MODULE)"
check_match "a group reaches the daemon and the module" 'group: "1234567".*gid=1234567' \
	"$(render module.enabled=true group=1234567)"
check_match "settings reach the config file" 'poll-interval: 10' "$(render settings.poll-interval=10)"
check_match "a misspelt value is refused" "Error.*enable" "$(render module.enable=true)"
check_match "so is a setting that would break the probes" "Error.*listen" "$(render settings.listen=:1)"

check_match "the daemon is told the node's address" 'name: NODE_IP.*status.hostIP' "$(render)"
check_eq "no folder is made outside /run and /var/log" "/run/kcgmap /var/log/pods /run/k3s/x" \
	"$(part daemonset --set 'hostPaths={/var/log/pods,/run/k3s/x,/srv/logs,/run/../etc,/runner}' |
		grep -oP 'path: "?\K[^",]*(?=.*OrCreate)' | xargs)"
check_eq "nor by default, for any pod" "/run /var/log" \
	"$(render module.enabled=true | grep -F 'hostPath:' | grep -vF 'type: Directory}' |
		grep -oP 'path: "?\K(/var/log|/\w*)' | sort -u | xargs)"
check_eq "the kubelet's folder is only in a container that ends first" "initContainers: kubelet containers:" \
	"$(part daemonset | grep -oP '\w*ontainers:|^ {12}- name: \Kkubelet' | xargs)"
check_match "on OpenShift, whose certificates rotate, it stays" ' containers:.*/certificate, "60"' \
	"$(part daemonset --api-versions security.openshift.io/v1)"
check_no_match "an empty folder's name leaves it out" 'initContainers|kubelet/|name: certificate' \
	"$(render kubeletCertificate.hostPath=)"
check_eq "so does mounting the kubelet's own folder" 1 \
	"$(render 'hostPaths={/var/lib/kubelet/pki}' | grep -c /host/var/lib/kubelet/pki)"
check_eq "only the bundles and the BPF file system have propagation" "2 0" \
	"$(render | grep -c HostToContainer) $(render mountPropagation=None | grep -c HostToContainer)"
check_match "the daemon avoids virtual nodes, and has no SELinux categories" \
	'compute-type.*NotIn.*fargate.*NotIn.*virtual-kubelet.*level: s0' "$(part daemonset)"
check_match "a recorder fits on a full node" 'requests:\s+cpu: "0"\s+memory: "0"' "$(part plugin)"
check_match "on OpenShift its account may use the privileged constraint" 'resourceNames: \[privileged\]' \
	"$(part rbac --api-versions security.openshift.io/v1)"
check_match "the BPF table is on by default" 'keep-bpf: false.*SYS_RESOURCE.*path: /sys/fs/bpf' "$(render)"
check_eq "turning it off takes its rights away" "bpf: false" \
	"$(render bpf.enabled=false | grep -E 'bpf|SYS_RESOURCE' | xargs)"
check_match "a group adds CHOWN" '- SYS_ADMIN.*- CHOWN' "$(render group=5)"
check_match "the security contexts can be changed" 'runAsGroup: 7.*runAsUser: 0.*privileged: true' \
	"$(part daemonset --set podSecurityContext.runAsGroup=7,securityContext.privileged=true)"
check_eq "a pod label can't replace the selector's" "$(part daemonset)" \
	"$(part daemonset --set 'podLabels.app\.kubernetes\.io/name=other')"
check_match "a PodMonitor opens the port that it names" 'listen: :9847.*name: metrics.*kind: PodMonitor.*port: metrics' \
	"$(render metrics.podMonitor.enabled=true)"
check_match "by default the port is local" 'listen: 127.0.0.1:9847' "$(render)"
check_match "the operator's modules reach the init container" 'mountPath: /prebuilt.*name: prebuilt.*secretName: ko' \
	"$(render module.enabled=true module.prebuilt.secret.secretName=ko)"
check_eq "the plugin gives the daemon nothing more" "$(part daemonset -s templates/rbac.yaml | grep .)" \
	"$(part daemonset -s templates/rbac.yaml --set plugin.enabled=false | grep .)"
check_eq "and nobody its roles, unless told to" "0 2" "$(part plugin | grep -c '^kind: .*Binding') $(
	part plugin --set 'plugin.subjects[0].kind=Group,plugin.subjects[0].name=sre' | grep -c '^kind: .*Binding')"

# A key may stand before a certificate, after it, or after one that was cut short.
mkdir -p "$WORK"/{kubelet/pki,copy}
openssl req -x509 -newkey ed25519 -nodes -subj /CN=node -keyout "$WORK/key" -out "$WORK/cert" 2>/dev/null
cat "$WORK"/{key,cert,key} <(head -n 2 "$WORK/cert") "$WORK"/{key,cert} >"$WORK/kubelet/pki/dated.pem"
ln -s "$WORK/kubelet/pki/dated.pem" "$WORK/kubelet/pki/kubelet-server-current.pem"
check "the certificate is copied" sh "$TOP/packaging/chart/files/copy-certificate" "$WORK"/{kubelet,copy}
check "with nothing else" cmp <(cat "$WORK"/{cert,cert}) <(cat "$WORK"/copy/*)
check "a node without one is no failure" sh "$TOP/packaging/chart/files/copy-certificate" "$WORK"/{none,copy}

check "make chart packs it" make -C "$TOP" chart HELM="$HELM" DIST="$WORK"
check_match "with this version as the image's tag" "localhost/kcgmap:$VERSION\"" \
	"$("$HELM" template kcgmap "$WORK/kcgmap-$VERSION.tgz")"
finish
