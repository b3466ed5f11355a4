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

# BCC compiles its programs when it starts, and wants the kernel's headers in one folder. Opening
# them all through the share would take many minutes, so the node gets an archive.
pack_bcc() {
	local root=$DIR/root lib=$DIR/root/usr/lib/x86_64-linux-gnu headers

	use_debian trixie-backports amd64
	unpack_debs -d "$root" bpfcc-tools
	mkdir -p "$root"/{dev,headers/arch,proc,sys,tmp}
	for headers in "$KERNEL"/headers/usr/src/linux-headers-*; do
		cp -r "$headers/include" "$root/headers"
		cp -r "$headers/arch/x86" "$root/headers/arch"
	done
	# Starting the tool once, to print its program, leaves Python's compiled modules behind.
	env -i PYTHONHOME="$root/usr" PYTHONPATH="$root/usr/lib/python3/dist-packages" "$lib/ld-linux-x86-64.so.2" \
		--library-path "$lib" "$root/usr/bin/python3" "$root/usr/sbin/execsnoop-bpfcc" --ebpf >/dev/null
	tar -cf "$DIR/bcc.tar" -C "$root" --owner=0 --group=0 --exclude=./usr/share .
	rm -rf "$root"
}

cached "$DIR" "$({ cat "$0" && stat -c %Y "$KERNEL/stamp"; } | digest)" pack_bcc
"$TOP/tests/node/run.sh" v2-systemd -k 6.12 -a -t "${KCGMAP_LIMIT:-1200}" -s "$DIR" \
	-x "$TOP/user/examples/execs.bt" -x "$TOP/user/examples/execs-bcc.sh" \
	-- bash /kcgmap/tests/node/cases/cgroupmap.sh "$@"
