#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# In a guest: prints the JSON keys, the columns and the metrics of the commands that need a node,
# as tests/abi/describe.sh does for the rest.
set -eo pipefail
# shellcheck source=tests/lib.sh
. /kcgmap/tests/lib.sh
# shellcheck source=tests/guest/lib/two-pods.sh
. "$TESTS/guest/lib/two-pods.sh"
# shellcheck source=tests/abi/shapes.sh
. "$TESTS/abi/shapes.sh"

first_event() { # OPTION...
	local line

	coproc WATCH { exec kcgmap watch "$@"; }
	read -r -t 60 -u "${WATCH[0]}" line
	kill "$WATCH_PID"
	wait "$WATCH_PID" || true
	echo "$line"
}

# shellcheck disable=SC2317  # await calls it
serves() { # METRIC
	wget -qO /tmp/metrics http://127.0.0.1:9464/metrics && grep -qF "$1" /tmp/metrics
}

# Each metric with the names of its labels.
metrics() { # BACK-END
	await 60 serves "kcgmap_backend{name=\"$1\"} 1" >/dev/null
	sed -n '/^#/d; s/="[^"]*"//g; s/^\([^ ]*\) .*/metric \1/p' /tmp/metrics
}

insmod /kcgmap/kcgmap.ko
start_pods sh -c 'while true; do true; done'
echo +cpu +memory >$CG/cgroup.subtree_control
for dir in kubepods "${JOB%/*}"; do
	echo +cpu +memory >"$CG/$dir/cgroup.subtree_control"
done
name_pods "$PODS"

kcgmap lookup -o json "$web" | keys lookup
kcgmap lookup -o wide "$web" | columns lookup
for command in ps pods; do
	kcgmap $command -o json | keys $command
	kcgmap $command -o wide | columns $command
done
first_event -o json | keys watch
first_event -o wide | columns watch
kcgmap top -c 1 -d 0.5 -F 99 -o json | keys top
{ kcgmap doctor --pods-file "$PODS" -o json || true; } | keys doctor
kill "$web" "$job"

mount -t bpf bpf /sys/fs/bpf
kcgmap sync --pods-file "$PODS" --listen 127.0.0.1:9464 &
metrics module
rmmod kcgmap
metrics bpf
kill $!
