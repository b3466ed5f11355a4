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

check "helm lint passes" "$HELM" lint --strict "$TOP/packaging/chart"
make -s -C "$TOP" manifest HELM="$HELM" MANIFEST="$WORK/manifest"
check "the plain manifest is current (make manifest)" diff -B "$TOP/packaging/kcgmap.yaml" "$WORK/manifest"

check_eq "readiness asks /healthz, and liveness /livez" "readinessProbe /healthz livenessProbe /livez" \
	"$(render | grep -oE '[a-z]+Probe|/(health|live)z' | xargs)"
check_eq "the role is two subresources" "resources: [nodes/pods, nodes/configz]" \
	"$(render | grep -o 'resources: \[.*')"
check_match "nodes/proxy is an opt-in" 'nodes/configz, nodes/proxy\]' "$(render rbac.nodesProxy=true)"
check_eq "so is loading the module" "0 1" \
	"$(render | grep -c SYS_MODULE) $(render module.enabled=true | grep -c SYS_MODULE)"
check_match "a group reaches the daemon and the module" 'group: "1234567".*gid=1234567' \
	"$(render module.enabled=true group=1234567)"
check_match "settings reach the config file" 'poll-interval: 10' "$(render settings.poll-interval=10)"
check_match "a misspelt value is refused" "Error.*enable" "$(render module.enable=true)"
check_match "so is a setting that would break the probes" "Error.*listen" "$(render settings.listen=:1)"

check "make chart packs it" make -C "$TOP" chart HELM="$HELM" DIST="$WORK"
check_match "with this version as the image's tag" "localhost/kcgmap:$VERSION\"" \
	"$("$HELM" template kcgmap "$WORK/kcgmap-$VERSION.tgz")"
finish
