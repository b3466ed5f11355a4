#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# Limits, throttling, pressure and comms in top, and what the listings can't know.
# shellcheck disable=SC2317  # functions that check and await call
# shellcheck source=tests/lib.sh
. "${0%/*}/../lib.sh"
# shellcheck source=tests/guest/lib/two-pods.sh
. "$TESTS/guest/lib/two-pods.sh"

WAITS=' *[0-9]+% +0% +[0-9]+% +0 +0'

controllers() { # CHANGE CGROUP...
	local cgroup

	for cgroup in "${@:2}"; do
		echo "$1" >"$CG$cgroup/cgroup.subtree_control"
	done
}

# One update, as [limit, most periods were throttled] for the row that CONDITION picks.
limit_of() { # CONDITION OPTION...
	kcgmap top -d 1 -c 1 -F 199 -o json "${@:2}" | jq -c ".rows[] | select($1) |
		[.cpu_limit_millicpus, .periods > 0 and .throttled_periods > .periods / 2]"
}

starved_without_sample() {
	kcgmap top -d 1 -c 1 -F 1 -o json -n shop >/tmp/top.json && jq -e '.rows[0].samples == 0' /tmp/top.json
}

# As in the chart's pod: a pid namespace of its own.
apart() { # ARGUMENT...
	unshare --pid --fork --mount-proc kcgmap "$@" 2>&1 | tr -s ' '
}

insmod /kcgmap/kcgmap.ko
start_pods bash -c 'while :; do /bin/true; done'
controllers '+cpu +memory +io' / /kubepods /kubepods/burstable "${WEB%/*}" "${JOB%/*}"
name_pods "$PODS"
echo '10000 100000' >"$CG$WEB/cpu.max"
echo '50000 100000' >"$CG${WEB%/*}/cpu.max"
echo 536870912 >$CG/kubepods/memory.max

check_eq "a container's row has its limit, and is throttled" '[100,true]' \
	"$(limit_of '.container == "nginx"' --by container)"
check_eq "a pod's row has the pod's limit and its container's throttling" '[500,true]' \
	"$(limit_of '.pod == "web-0"')"
check_match 'the table has both, and a pod without a limit has none' \
	"LIMIT +THROTTLED +CPU-WAIT +IO-WAIT +MEM-WAIT +READ/S +WRITE/S
batch +job-x +[0-9.% ]+ none +- $WAITS
shop +web-0 +[0-9.% ]+ 500m +[0-9]{2,3}% $WAITS\$" \
	"$(kcgmap top -d 1 -c 1 -F 199 --no-host)"
# It gets a thousandth of a CPU, and one sample a second will hardly ever meet it.
echo '1000 1000000' >"$CG$WEB/cpu.max"
check_eq 'a starved pod has a row without a sample, and its pressure' '[0,true]' \
	"$(await 20 starved_without_sample && jq -c '.rows[] | [.samples, .cpu_pressure_percent > 70]' /tmp/top.json)"
echo max >"$CG$WEB/cpu.max"
echo max >"$CG${WEB%/*}/cpu.max"
echo '900000 100000' >"$CG$WEB/cpu.max"
check_eq 'throttling before the interval is left out' '[9000,false]' \
	"$(limit_of '.container == "nginx"' --by container)"
kill -STOP "$web"
check_eq "so is waiting, and a pod that sleeps has no row" '[]' \
	"$(sleep 0.5 && kcgmap top -d 0.5 -c 1 -o json -n shop | jq -c .rows)"
kill -CONT "$web"
kcgmap top -d 0.5 -c 1 -o json --by container >/tmp/top.json
check_eq "an update keeps its rows and figures when it is merged" \
	"$(jq -c 'del(.time, .node) | select(.rows[0].cpu_pressure_percent)' /tmp/top.json | grep . || echo none)" \
	"$(kcgmap top -i /tmp/top.json -o json --by container | jq -c 'del(.time, .nodes, .rows[].nodes)')"
check_eq "--cgroup samples nothing else" '["batch"]' \
	"$(kcgmap top -d 0.5 -c 1 -o json --cgroup "$CG${JOB%/*}" | jq -c '[.rows[].namespace]')"
check_eq 'short-lived processes have their comm, and rows their node' '["n1",["n1"],["bash","true"]]' \
	"$(NODE_NAME=n1 kcgmap top -d 1.5 -c 1 -F 499 --by node,comm -n batch -o json |
		jq -c '[.node, ([.rows[].node] | unique), ([.rows[].comm | values] | sort)]')"

check_match "a pod without a memory limit doesn't show the node's" '^batch job-x Guaranteed 1 [0-9] none none ' \
	"$(kcgmap pods -n batch -o wide --no-headers | tr -s ' ')"
check_eq 'the listings have the top owner' '["StatefulSet","web"]' \
	"$(kcgmap pods --owner sts/web -o json | jq -c '[.top_owner_kind, .top_owner_name]')"
out=$(apart pods -n shop --no-headers)
check_match "in another pid namespace, pods can't count processes" 'shop web-0 Burstable 1 -' "$out"
check_match 'and says what that takes' hostPID "$out"
check_match 'so does ps' hostPID "$(apart ps)"

controllers '-cpu -memory -io' "${JOB%/*}" "${WEB%/*}" /kubepods/burstable /kubepods /
stop_pods
finish
