#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# usage: symbols.sh module|no-module|build-ids...
# The node's half of tests/symbols/node.sh, which brings the images and judges the recordings.
# shellcheck disable=SC2317,SC2016  # check and await call the functions; the pods' shells expand
# shellcheck source=tests/node/lib.sh
. /kcgmap/tests/node/lib.sh

VOLUME='"volumes":[{"name":"v","emptyDir":{"medium":"Memory"}}]'

start() { # NAME IMAGE SCRIPT
	local container

	container=$(ctr_json app "$3" '' '"volumeMounts":[{"name":"v","mountPath":"/volume"}]')
	add_pod shop "$1" BestEffort "${container/busybox:1/server:$2}" "$VOLUME,\"restartPolicy\":\"Never\""
}

has_said() { # WORD POD...
	local pod

	for pod in "${@:2}"; do
		grep -qs "$1" /var/log/pods/shop_"$pod"[-_]*/app/0.log || return
	done
}

# Each pod has a volume, and the roots of its sandbox and its container.
have_left() { # PODS
	[ "$(grep -c '/kubernetes.io~empty-dir/v ' /proc/mounts)" = "$1" ] &&
		[ "$(grep -c ' overlay ' /proc/mounts)" = $((2 * $1)) ]
}

# Lasts for the whole recording, and works only when told to.
waiting() { # SCRIPT
	echo "echo READY; while sleep 1; do test -e /dev/shm/go || continue; rm /dev/shm/go; $1; echo END; done"
}

record() { # NAME
	local recorder pod brief=("job-$1" "jit-$1" "volume-$1") options=()

	# From perf 6.17 this is the default.
	[ "$1" != build-ids ] || options=(--buildid-mmap)
	kcgmap perf record "${options[@]}" -a -g -F 199 -o "$1.data" -- sh -c "touch $1.started; exec sleep 1000" 2>"$1.log" &
	recorder=$!
	check "$1: the recording starts" await 90 test -e "$1.started"
	start "job-$1" d 'echo END; exec /app/server w.d-job 500'
	start "jit-$1" b 'echo END; exec /app/server w.b-jit 500 jit'
	start "volume-$1" a 'cp /other/* /volume; /volume/server w.e-volume 500; echo END'
	load
	/app/server w.node 500
	check "$1: the brief pods run" await 180 has_said END "${brief[@]}"
	for pod in "${brief[@]}"; do
		await 60 has_ended "$pod"
		del_pod shop "$pod"
	done
	check "$1: they are deleted and unmounted while the recording goes on" await 120 have_left 4
	kill -INT "$recorder"
	wait "$recorder"
	note "$(<"$1.log")"
	cp -r "$1".data* /share
}

has_ended() { # POD
	! container_pid "$1" app
}

cd /tmp || exit
for image in /kcgmap/images/*.tar; do
	ctr -n k8s.io images import "$image" >/dev/null &
done
wait
start_daemon
# A rollout: three builds at one path, which run from before the recording until after it.
for build in a b c; do
	start "steady-$build" "$build" "/app/server w.$build-steady 99999999 & sleep 1; kill -STOP \$!; $(
		waiting 'kill -CONT $!; sleep 4; kill -STOP $!')"
done
# This one's shell then spins for a second, so that the stripped busybox is sure to have samples.
spin='while :; do :; done & sleep 1; kill $!'
start copies d "$(waiting "for i in 1 2 3 4 5 6 7 8 9 0; do /app/server w.d-copies 30; done; $spin")"
check 'the lasting pods run' await 240 has_said READY steady-{a,b,c} copies
for mode; do
	if [ "$mode" = module ]; then load_module; else unload_module; fi
	record "$mode"
done
check_eq 'no unmount was refused' '' "$(journalctl -q | grep -i 'resource busy\|target is busy')"
stop_daemon
finish
