#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# usage: tests/install/plugin.sh [GROUP...]
#
# The kubectl plugin with several nodes and their faults. The chart, kubectl, the API server, the
# controllers, kcgmap-tools and the merge are real, and the user has only the chart's roles. The
# kubelets and the recordings are stand-ins: cluster.sh runs it on a real node.
set -uo pipefail
# shellcheck source=tests/lib.sh
. "${0%/*}/../lib.sh"
# shellcheck source=tests/vm/host.sh
. "$TESTS/vm/host.sh"
export STAND_INS=$TESTS/install/plugin
# shellcheck source=tests/install/plugin/api.sh
. "$STAND_INS/api.sh"
# shellcheck source=tests/install/plugin/control-plane.sh
. "$STAND_INS/control-plane.sh"

PLUGIN=$TOP/kubectl-kcgmap
WEB=(profile deployment/web -n shop -d 1)

admin() { # PROGRAM ARGUMENT...
	KUBECONFIG=$WORK/admin.conf "$@"
}

add_pod() { # NAMESPACE NAME NODE LABELS [MORE-METADATA]
	post "/api/v1/namespaces/$1/pods" <<-END
		{"metadata": {"name": "$2", "labels": {$4} ${5:+,$5}}, "spec": {"nodeName": "$3",
		"terminationGracePeriodSeconds": 0, "containers": [{"name": "app", "image": "x"}]}}
	END
}

add_node() { # NAME [READY]
	post /api/v1/nodes <<<"{\"metadata\":{\"name\":\"$1\"}}" || return
	[ $# = 1 ] || {
		add_pod kube-system "kcgmap-$1" "$1" '"app.kubernetes.io/name":"kcgmap","app.kubernetes.io/instance":"kcgmap"' &&
			set_status kube-system "kcgmap-$1" "{\"conditions\":[{\"type\":\"Ready\",\"status\":\"$2\"}]}"
	}
}

# The Deployment web runs on a, b and c, and the CronJob nightly on d.
populate() {
	local node job

	admin "$HELM" install kcgmap "$TOP/packaging/chart" -n kube-system \
		--set-json 'plugin.subjects=[{"kind":"User","name":"dev"}]' || return
	admin "$KUBECTL" create -f - <<-END || return
		{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop"}}
		{"apiVersion": "v1", "kind": "Service", "metadata": {"namespace": "shop", "name": "front"},
		"spec": {"selector": {"app": "web"}, "ports": [{"port": 80}]}}
		{"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"namespace": "shop", "name": "web"},
		"spec": {"selector": {"matchLabels": {"app": "web"}, "matchExpressions": [
			{"key": "tier", "operator": "NotIn", "values": ["x", "y"]},
			{"key": "app", "operator": "In", "values": ["web"]},
			{"key": "app", "operator": "Exists"}, {"key": "canary", "operator": "DoesNotExist"}]},
		"template": {"metadata": {"labels": {"app": "web"}},
			"spec": {"containers": [{"name": "app", "image": "x"}]}}}}
	END
	admin "$KUBECTL" create cronjob nightly -n shop --image=x --schedule=@yearly || return
	job=$(admin "$KUBECTL" create job nightly-29000000 -n shop --image=x --dry-run=client -o json |
		jq '.spec.suspend = true' | admin "$KUBECTL" create -f - -o jsonpath='{.metadata.uid}') || return
	await 60 api /api/v1/namespaces/shop/serviceaccounts/default || return
	for node in a b c d; do
		add_node "$node" True || return
	done
	add_pod shop web a '"app":"web"' && add_pod shop web-2 b '"app":"web"' &&
		add_pod shop web-3 c '"app":"web"' && add_pod shop web-4 c '"app":"web"' &&
		add_pod shop canary d '"app":"web","canary":"yes"' &&
		add_pod shop nightly d '' "\"ownerReferences\": [{\"apiVersion\": \"batch/v1\", \"kind\": \"Job\",
			\"name\": \"nightly-29000000\", \"uid\": \"$job\"}]"
}

# The plugin has nothing on its PATH but kubectl.
make_laptop() {
	mkdir -p "$WORK"/{laptop,tmp,pods,faults}
	ln -s "$STAND_INS/kubectl" "$WORK/laptop"
}

# As a terminal would: in a process group of its own, with SIGINT not ignored.
start() { # ARGUMENT...
	: | tee "$WORK"/{err,calls,recordings,recorder-counts,sent}
	set -m
	env PATH="$WORK/laptop" TMPDIR="$WORK/tmp" "$PLUGIN" "$@" </dev/null >"$WORK/out" 2>"$WORK/err" &
	PID=$!
	set +m
}

# Sets STATUS, OUT and ERR.
end() {
	wait "$PID" 2>/dev/null
	STATUS=$? OUT=$(tr -d '\0' <"$WORK/out") ERR=$(<"$WORK/err")
	rm -f "$WORK"/faults/*
}

plugin() { # ARGUMENT...
	start "$@"
	end
}

faults() { # FAULT...
	touch "${@/#/$WORK/faults/}"
}

recorded() { # COUNT
	[ "$(wc -l <"$WORK/recordings")" -ge "$1" ]
}

recorded_nodes() {
	cut -d ' ' -f 1 "$WORK/recordings" | sort | xargs
}

cluster_is_clean() {
	local path left

	for path in api/v1/pods apis/batch/v1/jobs; do
		left=$(api "/$path?labelSelector=kcgmap-run" | jq -c '[.items[].metadata.name]')
		[ "$left" = '[]' ] || ! echo "$left" || return
	done
}

laptop_is_clean() {
	! pgrep -a -g "$PID" -r R,S,D && ! find "$WORK/tmp" -mindepth 1 | grep .
}

check_clean() { # WHEN
	check "$1, nothing is left in the cluster" cluster_is_clean
	check "nor a process or a file on the user's machine" await 10 laptop_is_clean
}

check_refusal() { # STATUS MESSAGE ARGUMENT...
	plugin "${@:3}"
	check_match "${*:3}: $2" "^$1:.*$2" "$STATUS:$OUT$ERR"
}

test_profile() {
	local one

	one=$(kcgmap perf report -i "$TESTS/fixtures/perf/format-1.data" --pod shop/web -o json 2>/dev/null |
		jq '.events[0].rows[0].samples')
	plugin "${WEB[@]}" -o json
	check_eq "three nodes' samples are one Deployment's" "0 Deployment/web $((3 * one))" \
		"$STATUS $(jq -r '.events[].rows[] | "\(."top-owner") \(.samples)"' <<<"$OUT")" || note "$ERR"
	check_eq "each node of its selector recorded once" "a b c" "$(recorded_nodes)"
	check_match "it shows progress" '3 starting.*3 of 3 nodes done.*merging' "$ERR"
	check_eq "and what the nodes said, once" "kcgmap: node a and 2 more: the module isn't loaded" "$(grep loaded <<<"$ERR")"
	check_clean "after success"
	check_match "by default it takes whole stacks" 'event=cpu-clock:I --call-graph=dwarf' "$(<"$WORK/calls")"
	check_match "what left the nodes has the Deployment's pods" '"pod":"web"' "$(zcat "$WORK/sent")"
	check_eq "and no other namespace" shop "$(zcat "$WORK/sent" | jq -r 'objects | .namespace | values' | sort -u)"

	plugin profile deploy web --context "the shop's" -d=1s --parallel=2 --by node,pod -o=csv
	check_eq "the context gives the namespace, and --by the rows" "0 a b c" \
		"$STATUS $(grep -oP ',\K[abc](?=,)' <<<"$OUT" | xargs)" || note "$OUT" "$ERR"
	check_eq "--parallel bounds the recorders" 2 "$(sort -n "$WORK/recorder-counts" | tail -n 1)"
	check_eq "every call has the context" 0 "$(grep -cvF -e "--context=the shop's" "$WORK/calls")"
}

# These recordings come from two real nodes: Linux 6.12 with cgroup v2, and 6.1 with a hybrid layout.
# Each ran another build at /app/checkout, with no build id.
test_different_nodes() {
	local node apart

	apart=$(for node in a b; do
		kcgmap perf report -i "$TESTS/fixtures/perf/node-$node.data" --by node,container -o folded 2>/dev/null |
			sed "s/node1;/$node;/"
	done | sort)
	faults {a,b}-own-recording
	plugin profile node/a node/b -d 1 --by node,container -o folded
	check_eq "two different nodes' stacks are merged, and none is changed" "0 $apart" "$STATUS $(sort <<<"$OUT")"
	check_eq "each node has the functions of its own build" "a price_v1 a rank_v1 b price_v2 b rank_v2" \
		"$(sed -nE 's/^([ab]);shop;checkout.*;((price|rank)_v[12])[; ].*/\1 \2/p' <<<"$OUT" | sort -u | xargs)"
}

test_targets() {
	KUBECONFIG=/dev/null plugin profile web -nshop -d1 --kubeconfig "$WORK/dev.conf"
	check_match "a pod's table has its containers" "^0 a .*web +app .*web +sidecar" "$STATUS $(recorded_nodes) $OUT"
	plugin profile node/b nodes/d -d 1 -o folded
	check_match "nodes come with their own processes" '^0 b d .*\[host\]' "$STATUS $(recorded_nodes) $OUT"
	plugin profile -A -l 'app in (web), !canary' -d 1 -o svg
	check_match "a selector gives a flame graph" '^0 a b c .*Deployment/web.*</svg>$' "$STATUS $(recorded_nodes) $OUT"
	plugin profile svc/front -n shop -d 1 -o pprof
	check "a Service gives a whole pprof file" gzip -t "$WORK/out"
	check_eq "from the nodes of its pods" "0 a b c d" "$STATUS $(recorded_nodes)"
	plugin profile cronjob/nightly -n shop -d 1
	check_match "a CronJob is found by its Jobs, and a report's failure is passed on" \
		"^1 d .*none of the [0-9]+ samples match" "$STATUS $(recorded_nodes) $OUT$ERR"
	check_clean "after a failed report"
}

has_passed() { # TIME
	[ "$EPOCHSECONDS" -gt "$1" ]
}

test_rollout() {
	local ends

	faults a-busy
	start "${WEB[@]}" -d 10m --by node -o csv
	await 120 recorded 3
	add_pod shop web-new d '"app":"web"'
	await 120 recorded 4
	rm "$WORK/faults/a-busy"
	end
	api /api/v1/namespaces/shop/pods/web-new -X DELETE >/dev/null
	check_eq "a node that gets a pod meanwhile joins" "0 a b c d" "$STATUS $(grep -oP ',\K[a-d](?=,)' <<<"$OUT" | xargs)"
	check_match "for the time that is left" $'a 600\nb 600\nc 600\nd (5[0-9][0-9]|600)$' "$(sort "$WORK/recordings")"

	faults a-busy d-silent
	start "${WEB[@]}" -d 30s
	await 120 recorded 3
	ends=$((EPOCHSECONDS + 30))
	add_pod shop web-new d '"app":"web"'
	await 60 grep -q 'of 4 nodes done' "$WORK/err"
	await 60 has_passed "$ends"
	set_status kube-system "$(api '/api/v1/pods?labelSelector=kcgmap-run&fieldSelector=spec.nodeName=d' |
		jq -r '.items[0].metadata.name')" '{"phase":"Running"}'
	rm "$WORK/faults/a-busy"
	end
	api /api/v1/namespaces/shop/pods/web-new -X DELETE >/dev/null
	check_match "one whose recorder starts after the end is named, and is no failure" \
		'^0 a b c .*node d: its first pod came too late' "$STATUS $(recorded_nodes) $ERR"
}

test_node_faults() {
	add_node down False && add_node bare && add_node e True && add_node f True
	faults a-no-perf b-no-image c-full d-cut-send-once e-cut-send
	plugin profile node/{a,b,c,d,e,f,down,bare} -d 1 --by node -o csv
	check_eq "the other nodes are reported, one after a second try" "3 d f" \
		"$STATUS $(grep -oP ',\K[a-f](?=,)' <<<"$OUT" | sort -u | xargs)" || note "$ERR"
	check_match "perf's failure is named, as plain text" 'node a: perf_event_open: \[31mOperation not permitted' "$ERR"
	check_match "so is a missing image" "node b: its pod can't start: ErrImagePull manifest unknown" "$ERR"
	check_match "a full node" "node c: its pod can't start: OutOfcpu Node has too little cpu" "$ERR"
	check_match "a stream that keeps breaking" "node e: its recording couldn't be copied: gzip" "$ERR"
	check_match "a node that is down" "node down: it is down" "$ERR"
	check_match "a node without the daemon" "node bare: kcgmap has no pod there" "$ERR"
	check_match "and the last line has them all" 'lacks 6 of 8 nodes:( [a-z]+){6}$' "$ERR"
	check_clean "after failures"
	admin "$KUBECTL" delete pod -n kube-system kcgmap-{down,e,f} >/dev/null

	faults a-silent b-hang-sample c-hang-send d-slow-send
	plugin profile -A -d 1 --timeout 30s -o json
	check_eq "silent nodes are given up, but a slow copy and the lease outlast the timeout" "3 d" \
		"$STATUS $(jq -r '.nodes[]' <<<"$OUT")" || note "$ERR"
	check_eq "each is named with its step" "a starting b recording c copying" \
		"$(sed -n 's/^kcgmap: node \(.\): no answer for 30s while/\1/p' <<<"$ERR" | sort | xargs)"
	check_clean "after silence"

	faults merger-no-image
	check_refusal 1 "the pod that merges.*ErrImagePull" "${WEB[@]}"
	check_eq "nothing is recorded for it" "" "$(recorded_nodes)"
	faults a-no-perf
	check_refusal 1 "node a: .*no node succeeded" profile web -n shop -d 1
	faults merger-cut-merge
	plugin profile web -n shop -d 1 -o svg
	check_match "half a report isn't printed" "^1::.*before the whole report" "$STATUS:$OUT:$ERR"
	check_clean "after those"
}

start_busy() { # ARGUMENT...
	faults a-busy
	start profile web -n shop "$@"
	await 120 recorded 1
}

test_interruptions() {
	local signal

	for signal in INT:130 HUP:129; do
		start_busy
		check "while it records, the cluster has its pods" eval '! cluster_is_clean'
		kill -"${signal%:*}" -- -"$PID"
		end
		check_eq "SIG${signal%:*} from the terminal ends it" "${signal#*:}" "$STATUS"
		check_clean "after that"
	done

	faults merger-silent
	start "${WEB[@]}"
	await 120 grep -q '3 ready' "$WORK/err"
	kill -TERM "$PID"
	end
	check_eq "SIGTERM ends it before it records" 143 "$STATUS$(recorded_nodes)"
	check_clean "after that"

	start_busy
	kill -KILL "$PID"
	end
	check "after SIGKILL, what survives tidies up" await 100 cluster_is_clean
	check "and ends" await 120 laptop_is_clean
}

test_lost_connection() {
	start_busy --timeout 30s -d 10m
	faults offline
	end
	check_match "a lost connection ends it, and it says what becomes of the pods" \
		"^1:.*lost the cluster for 30s: .*no route to host.*the cluster does so within 30s" "$STATUS:$ERR"
	check "the cluster deletes them by itself" await 120 cluster_is_clean
	check "nothing is left on the user's machine" await 10 laptop_is_clean
}

test_saving() {
	local graph

	plugin "${WEB[@]}" -o folded --by node --save "$WORK/my web.profile" -e cycles --call-graph fp
	graph=$OUT
	check_match "perf gets the event and the kind of stacks" '--event=cycles --call-graph=fp' "$(<"$WORK/calls")"
	check_match "--save also prints the report" $'^0 a;.*\nb;.*\nc;' "$STATUS $graph" || note "$ERR"
	check_eq "kcgmap reads the file" "$graph" "$(kcgmap perf report -i "$WORK/my web.profile" -o folded --by node 2>/dev/null)"
	plugin report "$WORK/my web.profile" -o folded --by node
	check_eq "so does the plugin, without recording" "0 $graph" "$STATUS $(recorded_nodes)$OUT"
	head -n 5 "$WORK/my web.profile" >"$WORK/cut"
	check_refusal 1 "cut.*cut short" report "$WORK/cut"
	check_refusal 1 "absent: no such file" report "$WORK/absent"
	check_refusal 1 "can't save the profile.*no such file" "${WEB[@]}" --save "$WORK/absent/file"
	check_eq "that is before anything is recorded" "" "$(recorded_nodes)"
	faults a-no-perf
	plugin profile web -n shop -d 1 --save "$WORK/cut"
	check_eq "a run that fails leaves an earlier file alone" "1 5" "$STATUS $(wc -l <"$WORK/cut")"
	check_clean "after those"
}

test_diff() {
	faults c-rolled-out
	plugin diff deploy/web -n shop -d 1 --save "$WORK/rollout"
	check_match "diff compares a Deployment's two ReplicaSets across the nodes" \
		'^0 a b c .*from ReplicaSet/web-5d9 .*to ReplicaSet/web-7c4 ' "$STATUS $(recorded_nodes) $OUT" || note "$ERR"
	check_eq "as kcgmap does with the saved profile" "$OUT" "$(kcgmap perf diff -i "$WORK/rollout" deploy/web 2>/dev/null)"
	cp "$WORK/rollout" "$WORK/-later"
	plugin diff "$WORK/rollout" "$WORK/-later" -o folded
	check_eq "two files compare too" "0 same" \
		"$STATUS $(awk '{ print $NF == $(NF - 1) && $NF ? "same" : $0 }' <<<"$OUT" | uniq)" || note "$ERR"
	check_refusal 1 "1 ReplicaSet of Deployment/web ran" diff deploy/web -n shop -d 1
	check_refusal 2 "svc/front is none" diff svc/front -n shop
	check_clean "after those"
}

test_waiting() {
	local one

	xz -dc "$TESTS/fixtures/perf/waiting.data.xz" >"$WORK/waiting.data"
	one=$(kcgmap perf report --waiting -i "$WORK/waiting.data" --labels "$TESTS/fixtures/perf/waiting.data.kcgmap" \
		--by namespace --no-host -o json 2>/dev/null | jq -c '[.rows[] | [2 * .runnable_ns, 2 * .behind[].ns]]')
	plugin profile node/a node/b -d 1 --waiting --by namespace --no-host -o json
	check_eq "two nodes' waits add up, with whom they were behind" "0 ${one:-some}" \
		"$STATUS $(jq -c '[.rows[] | [.runnable_ns, .behind[].ns]]' <<<"$OUT")" || note "$ERR"
}

test_top() {
	plugin top node/a node/b -d 1
	check_eq "top adds up the nodes' rows, limits and periods" "$(
		cat <<-'END'
			# 2 nodes, 4 CPUs, 400 samples in 1.0 s, 2 lost, 0.0% unattributed
			NAMESPACE  TOP-OWNER       NODES     CPU  SAMPLES  LIMIT  THROTTLED
			shop       Deployment/web      2   40.1%       40   500m        45%
			batch      Job/\033a           1   30.0%       30   none          -
			batch      Job/\033b           1   30.0%       30   none          -
			[host]     -                   2  300.0%      300      -          -
		END
	)" "$OUT" || note "$ERR"
	check_match "and their remarks" 'node a and 1 more: 14 samples have no top-owner' "$ERR"
	plugin top -o json
	check_eq "by default on every node" '0 [["a","b","c","d"],1000]' \
		"$STATUS $(jq -c '[.nodes, .rows[0].cpu_limit_millicpus]' <<<"$OUT")"
	plugin top -n shop -d 1
	check_match "a filter is for the nodes, and doesn't fail the merge" '^0 .*shop +Deployment/web' "$STATUS $OUT" ||
		note "$ERR"
	check_clean "after top"
}

test_doctor() {
	PATH=${PLUGIN%/*}:$WORK/laptop "$KUBECTL" kcgmap doctor node/a node/b >"$WORK/out" 2>"$WORK/err"
	check_eq "kubectl finds the plugin, and doctor shows each node" \
		$'0 ==> a <==\na is ok: true\n\n==> b <==\nb is ok: true' "$? $(<"$WORK/out")"
	faults b-problem
	plugin doctor -o json
	check_eq "its JSON has a line for each node" 'a true b false c true d true' \
		"$(jq -r '"\(.node) \(.doctor.ok)"' <<<"$OUT" | xargs)"
	check_match "and it fails, naming those with problems" '^1:.*problems on: b$' "$STATUS:$ERR"
	check_eq "the chart's roles let the user run it" yes \
		"$("$KUBECTL" auth can-i create pods --subresource exec -n kube-system)"
	check_eq "but not in other namespaces" no "$("$KUBECTL" auth can-i create pods --subresource exec -n shop)"
}

# With no kubeconfig, and a service account's files where a pod has them.
test_in_pod() {
	local account=/run/secrets/kubernetes.io/serviceaccount

	mkdir "$WORK/account"
	echo -n "dev-$SECRET" >"$WORK/account/token"
	echo -n shop >"$WORK/account/namespace"
	cp "$WORK/server.crt" "$WORK/account/ca.crt"
	check_match "it works in a pod, whose namespace is the default" 'shop +Deployment/web' "$(
		bwrap --dev-bind / / --tmpfs /run --ro-bind "$WORK/account" "$account" env -u KUBECONFIG HOME="$WORK/tmp" \
			KUBERNETES_SERVICE_HOST=127.0.0.1 KUBERNETES_SERVICE_PORT="${SERVER##*:}" PATH="$WORK/laptop" \
			"$PLUGIN" profile deploy/web -d 1 --request-timeout 1m 2>&1)"
}

test_refusals() {
	check_refusal 1 'deployments.apps "nope" not found' profile deploy/nope -n shop
	check_refusal 1 'no running pod matches in the namespace default' profile -l app=web
	check_refusal 2 'give one target' profile deploy/web pod/web -n shop
	check_refusal 2 "-A doesn't go with" profile deploy/web -n shop -A
	check_refusal 1 "has no release other of" top --release other
	check_refusal 1 "Forbidden.*can't look for" top --kubeconfig "$WORK/admin.conf" --as nobody
	check_refusal 2 "colour" "${WEB[@]}" --by colour
	check_eq "that is before anything is recorded" "" "$(recorded_nodes)"
	check_clean "after it"
	admin "$HELM" install second "$TOP/packaging/chart" -n shop >/dev/null
	check_refusal 1 "--release: kube-system/kcgmap shop/second" doctor
	plugin doctor --release kube-system/kcgmap
	check_eq "--release chooses" 0 "$STATUS"
	admin "$HELM" uninstall second -n shop >/dev/null
}

if [ -z "${KCGMAP_K8S_BIN:-}$(type -P helm micromamba)" ]; then
	skip 'the plugin' 'neither helm nor micromamba is installed'
	finish
fi
WORK=$(mktemp -d)
trap 'stop_control_plane; rm -rf "$WORK"' EXIT
KUBECTL=$("$TESTS/node/tool.sh" kubectl) && HELM=$("$TESTS/node/tool.sh" helm) || exit
export TOP WORK KUBECTL HOST_PATH=$PATH KUBECONFIG=$WORK/dev.conf KUBECACHEDIR=$WORK/cache
make_laptop
MAKEFLAGS='' make -s -C "$TOP" plugin || exit
check "the control plane starts" start_control_plane || { note "$(tail -n 5 "$WORK"/*.log)" && finish; }
check "the API server accepts the plain manifest" \
	admin "$KUBECTL" apply --dry-run=server --validate=strict -f "$TOP/packaging/kcgmap.yaml"
check "helm installs the chart, and the workloads are made" populate || finish
[ $# -gt 0 ] || set -- profile different_nodes targets rollout node_faults interruptions lost_connection \
	saving diff waiting top doctor in_pod refusals
for group; do
	"test_$group"
done
finish
