#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# The demo, as it runs on the node.
set -eo pipefail
# shellcheck source=tests/node/lib.sh
. /kcgmap/tests/node/lib.sh

step() { # TEXT
	printf '\n# %s\n' "$1"
}

show() { # COMMAND-LINE
	echo "\$ $1"
	eval "$1"
}

# A container that works for MS milliseconds between pauses, once the profile starts.
worker() { # NAME COMM MS [RESOURCES]
	ctr_json "$1" "until test -e /dev/shm/go; do sleep 1; done; while true; do burn $2 $3; sleep 0.5; done" "${4:-}"
}

all_running() {
	[ "$(kpeek /pods | grep -o '"state":{"running"' | wc -l)" = 4 ]
}

all_named() {
	awk -F'\t' 'NR > 1 && $7 != "-" && $7 != "POD" && !seen[$4]++ { n++ } END { exit n != 4 }' /proc/kcgmap
}

step "Load the module, and start the daemon with a service account's token."
show 'insmod /kcgmap/kcgmap.ko'
start_daemon
echo "\$ kcgmap sync ${SYNC_FLAGS[*]} &"

step 'Start a pod of each QoS class.'
add_pod shop checkout Guaranteed "$(worker api checkout 400 "$GUARANTEED")"
add_pod shop search Burstable "$(worker index indexer 200 "$BURSTABLE"),$(worker proxy proxy 50)"
add_pod batch report BestEffort "$(worker job report 100)"
await 180 all_running
await 60 all_named
show 'kubectl get pods -A'

step 'The kernel now knows the pod of every process.'
show 'head -n 4 /proc/kcgmap'
echo
show 'kcgmap ps'

step 'Profile the whole node. Most of the processes live for under a second.'
cd /tmp
load
show 'kcgmap perf record -a --call-graph dwarf,16384 -F 99 -- sleep 10'
unload
echo
show 'kcgmap perf report --by pod'
echo
show 'kcgmap perf report --format svg >flame.svg'
cp flame.svg /share

step 'Delete a pod. One of its pids still resolves.'
pid=$(container_pid report job)
show 'kubectl delete pod -n batch report'
show "kcgmap lookup $pid"
stop_daemon
