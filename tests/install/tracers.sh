#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# usage: tests/install/tracers.sh [PODS]
#
# Runs tests/node/cases/cgroupmap.sh on a node, and brings BCC along. That is Debian 13's, since the
# compiler in Debian 12's is older than the node's kernel.
set -euo pipefail
# shellcheck source=tests/vm/host.sh
. "${0%/*}/../vm/host.sh"

DIR=$CACHE/bcc
KERNEL=$("$TOP/tests/vm/kernel.sh" 6.12)

# BCC compiles its programs when it starts, and wants the kernel's headers in one folder.
unpack_bcc() {
	local headers

	use_debian trixie-backports amd64
	unpack_debs -d "$DIR" bpfcc-tools
	mkdir -p "$DIR"/{dev,headers,proc,sys,tmp}
	for headers in "$KERNEL"/headers/usr/src/linux-headers-*; do
		cp -r "$headers"/{arch,include} "$DIR/headers"
	done
}

cached "$DIR" "$(stat -c %Y "$KERNEL/stamp")" unpack_bcc
"$TOP/tests/node/run.sh" v2-systemd -k 6.12 -a -t "${KCGMAP_LIMIT:-1200}" -s "$DIR" \
	-x "$TOP/user/examples/execs.bt" -x "$TOP/user/examples/execs-bcc.sh" \
	-- bash /kcgmap/tests/node/cases/cgroupmap.sh "$@"
