#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# usage: tests/install/cluster.sh chart|chart-module|service
#
# Runs that case of tests/node/cases on a node with an API server, and brings along what it needs.
set -euo pipefail
# shellcheck source=tests/vm/host.sh
. "${0%/*}/../vm/host.sh"

bring_chart() {
	local tool

	cp -r "$TOP"/packaging/{chart,kcgmap.yaml} "$SHARE"
	"$TOP/tests/install/image.sh" daemon "$SHARE/daemon.tar"
	for tool in helm kube-controller-manager kube-scheduler; do
		OPTIONS+=(-x "$("$TOP/tests/node/tool.sh" $tool)")
	done
}

# As their packages would install them. The cache's copy has been pointed at the cache.
bring_headers() {
	local headers

	headers=$("$TOP/tests/vm/kernel.sh" 6.12)/headers
	tar -cf "$SHARE/headers.tar" -C "$headers" --owner=0 --group=0 usr
	echo "$headers" >"$SHARE/headers.prefix"
}

SHARE=$(mktemp -d)
trap 'rm -rf "$SHARE"' EXIT
OPTIONS=(-a -k 6.12 -t "${KCGMAP_LIMIT:-900}" -s "$SHARE")
case $* in
chart) bring_chart ;;
chart-module)
	bring_chart
	bring_headers
	"$TOP/tests/install/image.sh" module "$SHARE/module.tar"
	;;
service) make -s -C "$TOP" install DESTDIR="$SHARE/stage" DKMS=no >&2 ;;
*) usage 2 >&2 ;;
esac
"$TOP/tests/node/run.sh" v2-systemd "${OPTIONS[@]}" -- bash "/kcgmap/tests/node/cases/$1.sh"
