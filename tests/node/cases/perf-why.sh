#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# kcgmap perf diff on a rollout, and --waiting on pods that are starved, throttled and asleep.
# shellcheck disable=SC2016,SC2317  # jq expands these; check calls the functions
# shellcheck source=tests/node/lib.sh
. /kcgmap/tests/node/lib.sh

declare -A PID

serve_pod() { # NAME SCRIPT [RESOURCES]
	static_pod shop "$1" Burstable \
		"$(ctr_json app "exec $2" "${3:-}" '"volumeMounts":[{"name":"app","mountPath":"/app"}]')" \
		'"volumes":[{"name":"app","hostPath":{"path":"/root/app"}}]'
}

# The node has no controllers, so this does a ReplicaSet's work.
replica() { # HASH SUFFIX VERSION
	POD_LABELS="\"pod-template-hash\":\"$1\"" POD_METADATA="\"ownerReferences\":[{\"apiVersion\":\"apps/v1\",
		\"kind\":\"ReplicaSet\",\"name\":\"web-$1\",\"uid\":\"$1\",\"controller\":true}]" \
		serve_pod "web-$1-$2" "/app/serve $3"
}

await_pods() { # NAME...
	local pod

	for pod; do
		PID[$pod]=$(await 180 container_pid "$pod" app >/dev/null && container_pid "$pod" app)
	done
	check "$* run and have names" await 60 have_names "$@"
}

have_names() { # NAME...
	local pod

	for pod; do
		kcgmap lookup -o json "${PID[$pod]}" | jq -e '.container == "app" and .labels.app' || return
	done
}

record() { # FILE OPTION...
	kcgmap perf record --no-bpf-event -o "$@" 2>record.log || cat record.log
}

check_diff() {
	replica 7f8c6 aaaaa old
	replica 7f8c6 bbbbb old
	replica 7f8c6 ccccc old
	await_pods web-7f8c6-{aaaaa,bbbbb,ccccc}
	# The kernel's side does change: a node that has just started pods interrupts them more often.
	record first.data -N -B -a -g -F 199 --all-user -- sleep 4
	record second.data -N -B -a -g -F 199 --all-user -- sleep 4
	check_eq 'two runs of one version show no change beyond the noise' '[true]' \
		"$(kcgmap perf diff --owner deploy/web first.data second.data -o json | jq -c '[.rows[].within_noise] | unique')"
	record one.data -N -B --pod web-7f8c6-aaaaa-node1 -g -F 199 --all-user -- sleep 4
	check_eq 'a recording of one replica is not divided among three' '[3,1]' \
		"$(kcgmap perf diff --owner deploy/web first.data one.data -o json | jq -c '[.before.pods, .after.pods]')"
	check_match 'and one of the node says so' '"whole_node":true' "$(head -n 1 first.data.kcgmap)"
	replica 5b4d9 ddddd new
	await_pods web-5b4d9-ddddd
	record perf.data -N -B -a -g -F 199 -- sleep 8
	note "$(kcgmap perf diff deployment/web 2>&1)"
	check_eq 'in a rollout, the new call comes first' '["ReplicaSet/web-7f8c6",3,"ReplicaSet/web-5b4d9",1,"check_stock",false]' \
		"$(kcgmap perf diff deployment/web -o json | jq -c '[(.before, .after | .name, .pods), (.rows[0] | .symbol, .within_noise)]')"
	kcgmap perf diff deployment/web -o svg >diff.svg
	kill -STOP "${PID[@]}"
}

schedstat() { # POD FIELD
	cut -d' ' -f"$2" "/proc/${PID[$1]}/schedstat"
}

row() { # POD JQ-FILTER
	jq -c --arg pod "$1" ".rows[] | select(.pod == \$pod + \"-node1\") | $2" waiting.json
}

check_close() { # NAME TRUTH GOT
	note "$1: the kernel counted $2, and the report has $3"
	check "$1" jq -en "$2 > 0 and ($3 - $2 | fabs) <= $2 / 10"
}

sleep_share() { # FILE
	kcgmap perf report -i "$1" --waiting --pod sleeper-node1 -o folded |
		awk '/;fetch_prices;/ { part += $NF } /;main;/ { sum += $NF } END { printf "%.0f", 100 * part / sum }'
}

check_waiting() {
	local busy ran waited

	serve_pod starved 'taskset 2 burn w.starved 9000000' '{"requests":{"cpu":"100m"}}'
	serve_pod hog 'taskset 2 burn w.hog 9000000' '{"requests":{"cpu":"600m"}}'
	# It shares the hog's CPU too, but would get no more of it without the hog.
	serve_pod limited 'taskset 2 burn w.limited 9000000' '{"requests":{"cpu":"10m"},"limits":{"cpu":"10m"}}'
	serve_pod sleeper '/app/serve nap'
	await_pods starved hog limited sleeper
	busy="${PID[starved]} ${PID[hog]}"
	echo 10000 >"/sys/fs/cgroup$(cut -d: -f3- "/proc/${PID[limited]}/cgroup")/../cpu.weight"
	kill -STOP "${PID[starved]}" "${PID[hog]}"
	sleep 1
	ran=$(schedstat starved 1) waited=$(schedstat starved 2)
	record waiting.data --waiting -- sh -c "kill -CONT $busy; sleep 8; kill -STOP $busy; sleep 1"
	kcgmap perf report -i waiting.data --waiting -o json >waiting.json
	note "$(kcgmap perf report -i waiting.data --waiting 2>&1)"
	check_close "a starved pod's runnable time is its schedstat" "$(($(schedstat starved 2) - waited))" "$(row starved .runnable_ns)"
	check_close 'so is its running time' "$(($(schedstat starved 1) - ran))" "$(row starved .running_ns)"
	check_eq 'its neighbour is named' '["hog-node1",true]' \
		"$(row starved '[.behind[0].pod, .behind[0].ns > 0.8 * .runnable_ns]')"
	check_eq 'a throttled pod names none' '[[],true]' "$(row limited '[.behind, .throttled_ns > 6e9]')"
	check_match 'the call that does 95% of the sleeping has that much of the blocked time' '^9[2-7]$' \
		"$(sleep_share waiting.data)"
	kcgmap perf report -i waiting.data --waiting --no-host -o svg >blocked.svg
	record dwarf.data --waiting --call-graph dwarf,2048 -- sleep 6
	check_match 'so it has with unwound stacks' '^9[2-7]$' "$(sleep_share dwarf.data)"
}

mkdir -p /root/app "${OUT:=/tmp/perf}" && cd "$OUT" || exit
cp /kcgmap/bin/serve /root/app
load_module
start_daemon
check_diff
check_waiting
finish
