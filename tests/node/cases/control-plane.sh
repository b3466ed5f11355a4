#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# usage: control-plane.sh PERF-OPTION...
# The node's half of tests/symbols/control-plane.sh. It records while the API server, etcd and the
# kubelet answer requests, and while a module is loaded and used.
# shellcheck disable=SC2317  # check calls the function
# shellcheck source=tests/node/lib.sh
. /kcgmap/tests/node/lib.sh

record() {
	local recorder end

	kcgmap perf record -a "$@" -F 199 -- sh -c 'touch started; exec sleep 1000' &
	recorder=$!
	await 90 test -e started && load_module || return
	for ((end = SECONDS + 20; SECONDS < end; )); do
		post /api/v1/namespaces/default/configmaps <<<'{"metadata":{"generateName":"load-"}}'
		kpeek /pods
		kpeek /metrics/cadvisor
		cat /proc/kcgmap /proc/kcgmap /proc/kcgmap
	done >/dev/null
	kill -INT "$recorder"
	wait "$recorder"
	grep -q '"type":"end"' perf.data.kcgmap
}

cd /tmp || exit
check 'the node is recorded' record "$@"
cp perf.data perf.data.kcgmap "$(type -P etcd)" /share
finish
