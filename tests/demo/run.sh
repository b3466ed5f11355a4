#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# usage: tests/demo/run.sh
#
# Shows kcgmap on a throwaway Kubernetes node in QEMU. Nothing is loaded on this machine.
set -euo pipefail
# shellcheck source=tests/vm/host.sh
. "${0%/*}/../vm/host.sh"

[ $# = 0 ] || usage 2 >&2
results=$BUILD/demo
rm -rf "$results"
say "starting a Kubernetes node in QEMU; the first run takes a few minutes and fills $CACHE"
"$TOP/tests/node/run.sh" v2-systemd -a -n -t 600 -s "$results" -- bash /kcgmap/tests/demo/show.sh
echo
echo "The node is gone. Open the flame graph in a browser: $results/flame.svg"
