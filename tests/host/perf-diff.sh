#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# kcgmap perf diff, on two kept recordings of a real node. One ran a program with price_v1() and
# rank_v1(), the other their second versions. Their labels are edited to stand for a rollout.
# shellcheck source=tests/lib.sh
. "${0%/*}/../lib.sh"
# shellcheck source=tests/perf-lib.sh
. "$TESTS/perf-lib.sh"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work" || exit

replica() { # NAME FIXTURE HASH SECONDS-LATER [NAMESPACE [NODE]]
	cp "$TESTS/fixtures/perf/$2.data" "$1"
	jq -c --arg name "$1" --arg hash "$3" --arg later "$4" --arg namespace "${5:-shop}" \
		--arg node "${6:-$1}" 'if .version then
		.node = $node | .start_realtime_ns = "179000\($later)000000000"
		elif (.pod // "" | startswith("checkout")) then . + {pod: $name, pod_uid: $name, $namespace, owner_kind: "ReplicaSet",
			owner_name: "web-\($hash)", labels: {"pod-template-hash": $hash}} else . end' \
		"$TESTS/fixtures/perf/$2.data.kcgmap" >"$1.kcgmap"
}

diff() {
	kcgmap perf diff "$@" 2>log
}

replica ancient node-b 4c4c4 1000
replica old1 node-a 7f8c6 2000
replica old2 node-a 7f8c6 2000
replica old3 node-a 7f8c6 2000
replica new node-b 5b4d9 3000
replica other node-a 7f8c6 2000 elsewhere
all=(-i new -i old1 -i ancient -i old2 -i old3)
sizes='[.rows[] | select(.symbol | test("_v[12]$|^main$")) | [.symbol, .before, .after]] | sort'

check_eq 'rises come first, then falls' 'rank_v2 price_v2 rank_v1 price_v1' \
	"$(diff old1 new | awk '$7 == "beyond" && $8 ~ /_v/ { print $8 }' | paste -sd' ')"
check_match 'the table has percentages of a CPU' 'shop +Deployment/web +app +0.00% +58.43% +\+58.43% +beyond +rank_v2' \
	"$(diff old1 new)"
check_eq 'a recording is like itself' '[[0,true]]' \
	"$(diff old1 old2 -o json | jq -c '[.rows[] | [(.change | fabs | round), .within_noise]] | unique')"
one=$(diff old1 new -n shop -o json | jq -c "$sizes")
check_match "a caller's time includes its callees'" '\["main",95[0-9]{7},99[0-9]{7}\]' "$one"
check_eq 'three old replicas compare as one does' "$one" \
	"$(diff "${all[@]}" rs/web-7f8c6 rs/web-5b4d9 -o json | jq -c "$sizes")"
check_eq 'a Deployment stands for its two newest ReplicaSets' '["ReplicaSet/web-7f8c6",3,"ReplicaSet/web-5b4d9",1]' \
	"$(diff "${all[@]}" deploy/web -o json | jq -c '[.before, .after | .name, .pods]')"

# The cgroups of node-b have the lower numbers.
replica first node-b 5b4d9 3010 shop shared
replica second node-a 7f8c6 3000 shop shared
check_eq 'pods that were first seen at about one time go by the order of their cgroups' ReplicaSet/web-7f8c6 \
	"$(diff -i first -i second deploy/web -o json | jq -r .after.name)"
check_eq "but a late pod doesn't make an old ReplicaSet new" ReplicaSet/web-5b4d9 \
	"$(diff -i first -i second -i old1 deploy/web -o json | jq -r .after.name)"

xz -dc "$TESTS/fixtures/perf/waiting.data.xz" >rare
cp "$TESTS/fixtures/perf/waiting.data.kcgmap" rare.kcgmap
check_eq "two rare events are divided by all the 9.5 s that were recorded" 0.21 \
	"$(diff -e sched:sched_wakeup_new rare rare -o json | jq '[.rows[].after] | max * 100 | round / 100')"

cp new late
jq -c --arg now "$(jq -r 'select(.type == "mapping" and .pid > 0).from_ns' new.kcgmap | sort -n | head -n 1)" \
	'if .pod == "new" then .ended_ns = "\($now | tonumber + 1e9)" else . end' new.kcgmap >late.kcgmap
check_eq 'a pod that ran for half the time is measured by that half' 2 \
	"$(diff new late -o json | jq 'first(.rows[] | select(.symbol == "main")) | .after / .before | round')"

# Two more replicas, of which perf took no sample.
with_siblings() { # NAME WHOLE-NODE
	cp old1 "$1"
	jq -c --argjson whole "$2" 'if .version then .whole_node = $whole elif .pod == "old1" then
		., (("1", "2") as $n | .id += $n | .cgroup += $n | .pod += $n | .pod_uid += $n) else . end' \
		old1.kcgmap >"$1.kcgmap"
	diff "$1" old1 -n shop -o json | jq 'first(.rows[] | select(.symbol == "main")) | .after / .before | round'
}
check_eq 'idle replicas count, but not those that were left out of the recording' '3 1' \
	"$(with_siblings whole true) $(with_siblings narrow false)"
check_eq "where the label file doesn't say, samples of the host show that none was" 3 "$(with_siblings unsaid null)"

cp old1 ownerless
jq -c 'if .pod then . + {owner_kind: null, owner_name: null, labels: null} else . end' old1.kcgmap >ownerless.kcgmap
check_eq 'a recording that knows no owners is like itself too' '[true]' \
	"$(diff ownerless old1 -o json | jq -c '[.rows[].within_noise] | unique')"
check 'which the report explains' grep -q 'paired by namespace and name alone' log

# Writes a saved profile. Each argument is REPLICASET/POD/CONTAINER/SECONDS/FUNCTION=SAMPLES,...
rollout() { # CONTAINER...
	jq -nc '[$ARGS.positional[] | split("/") | .[4] |= [split(",")[] | split("=")]] as $all |
		([$all[][4][][0]] | unique) as $names | [
		{kcgmap_profile: 1, events: [{name: "cpu-clock"}], samples: 1, lost: 0, unnamed: 0, unnamed_containers: 0},
		{type: "code"}, {type: "frame", code: 0, name: $names[]},
		($all | keys[] as $i | .[$i] | {type: "workload", cgroup: "/\($i)", namespace: "shop", pod_uid: .[1],
			pod: .[1], container: .[2], container_id: "\($i)", owner_kind: "ReplicaSet", owner_name: .[0]},
			{type: "subject", origin: $i, comm: .[0]}, {type: "lifetime", origin: $i, ns: "\(.[3])000000000"},
			(.[4][] as [$name, $count] | [0, $i, ($count | tonumber), "\($count)0000000", 0, ($names | index([$name]))]))
		] | .[], {type: "end", lines: length}' --args "$@" >rollout
}

verdicts() {
	diff -i rollout rs/old rs/new -o json | jq -r '[.rows[] | "\(.symbol) \(.within_noise)"] | join(", ")'
}

rollout old/a/app/30/render=600 new/b/app/30/render=600,check_stock=300 new/c/init/1/migrate=90
check_eq "an init container that is busy for a second doesn't come first" \
	'check_stock false, migrate false, render true' "$(verdicts)"
check_eq "threads that have another name in the new version still pair up" 'app;render 600 600' \
	"$(diff -i rollout rs/old rs/new -o folded | grep render)"
rollout old/{a,b,c}/app/30/render=900 new/d/app/5/render=150,rare=2,common=8
check_eq 'two samples of a pod that has only just started are noise, and eight are not' \
	'common false, rare true, render true' "$(verdicts)"
check_eq '--symbols counts rises and falls apart in JSON too' '[true,false]' \
	"$(diff old1 new -n shop --symbols=1 -o json | jq -c '[.rows[].change > 0]')"

diff "${all[@]}" deployment/web -o folded >stacks
check_eq 'folded stacks have both sides on one line, with plain counts' \
	"$((3 * $(kcgmap perf report -i old1 --pod old1 -o folded 2>log | samples .))) $(
		kcgmap perf report -i new --pod new -o folded 2>log | samples .) 1" \
	"$(awk '{ before += $(NF - 1); after += $NF; both += /;generate [1-9][0-9]* [1-9]/ } END { print before, after, both }' stacks)"
check_match 'and leave out the pod and its ReplicaSet' '^app$' "$(cut -d';' -f1 stacks | sort -u)"
check_match 'CSV has the same rows' $'^kind,container,symbol,before,after,change,noise\npod,app,rank_v2,0.00,584' \
	"$(diff "${all[@]}" deploy/web -o csv)"
diff old1 new -o pprof >profile.gz
check_match 'in pprof, what has gone is negative' ' 584.[0-9]+ms [^-]* rank_v2.* -507ms [^-]* rank_v1' \
	"$(go tool pprof -top -nodecount 4 profile.gz 2>&1)"
diff old1 new -n shop -o svg >flame.svg
check_match 'the flame graph has rises in red, falls in blue and noise in grey' '^hsl\(4,.* hsl\(212,.* hsl\(0,0%' \
	"$(for name in rank_v2 rank_v1 __clock_gettime; do
		xmllint --xpath "string(//*[@data-name='$name']/*/@fill)" flame.svg
	done | paste -sd' ')"

fails=(kcgmap perf diff)
says 'one recording is not enough' 2 'give two recordings' "${fails[@]}" old1
says 'a missing recording is named' 1 'cannot read some/where: no such file' "${fails[@]}" some/where new
says 'so is an owner without pods' 1 'no pod of rs/web-0 ran' "${fails[@]}" -i old1 rs/web-7f8c6 rs/web-0
says 'a Deployment needs two ReplicaSets' 1 '1 ReplicaSet of deploy/web ran' "${fails[@]}" -i old1 deploy/web
says 'and one namespace' 1 'choose one with -n' "${fails[@]}" -i old1 -i other -i new deploy/web
LC_ALL=C sed 's/cpu-clock:ppp/faults:minors/' new >faults
cp new.kcgmap faults.kcgmap
says 'both sides need the same event' 1 'record both with the same event' "${fails[@]}" old1 faults
finish
