#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# Reports across owners and nodes, on the kept recording of format 1. Its labels are edited to
# stand for a second node in the middle of a rollout.
# shellcheck source=tests/lib.sh
. "${0%/*}/../lib.sh"
# shellcheck source=tests/perf-lib.sh
. "$TESTS/perf-lib.sh"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work" || exit

recording() { # NAME JQ-FILTER
	cp "$TESTS/fixtures/perf/format-1.data" "$1"
	jq -c "$2" "$TESTS/fixtures/perf/format-1.data.kcgmap" >"$1.kcgmap"
}

report() {
	kcgmap perf report "$@" 2>/dev/null
}

rows() { # OPTION...
	report "$@" | awk 'NR > 2 { $(NF - 1) = ""; $0 = $0; $1 = $1; print }' | LC_ALL=C sort | paste -sd'|'
}

recording old 'if .pod == "web" then .labels["pod-template-hash"] = "5d9" else . end'
# The recording was made in minute 29969662.
recording new 'if .version then .node = "<b>" elif .pod == "job" then .owner_name += "-29969660"
	elif .pod == "web" then . * {pod: "web2", owner_name: "web-7c4", labels: {"pod-template-hash": "7c4"}}
	else . end'
recording files-only 'if .pod then . + {owner_kind: null, owner_name: null, labels: {}} else . end'
recording by-hand 'if .pod == "job" then .owner_name = "backup-28122026" else . end'
recording mixed 'if .version then .version = "0.2.0" elif .pod == "job" then . + {owner_kind: null, labels: {}}
	elif .pod then . + {owner_kind: null, labels: null} else . end'
recording unlabelled 'if .pod == "job" then . + {owner_kind: null, labels: {}} else . end'
recording bare 'if .pod == "job" then .owner_kind = null else . end'
report -i old -o folded >stacks
web=$(samples '^shop;web;' <stacks) job=$(samples '^batch;job;' <stacks) total=$(perf_samples old)
both=(-i old -i new)

check_eq 'a rollout has two owners' "shop ReplicaSet/web-5d9 $web|shop ReplicaSet/web-7c4 $web" \
	"$(rows "${both[@]}" -n shop --by owner)"
check_eq 'and one top owner, while a bare Job stays itself' \
	"batch CronJob/nightly $job|batch Job/nightly $job|shop Deployment/web $((2 * web))" \
	"$(rows "${both[@]}" -l app --by top-owner)"
check_eq "a Job that was named by hand isn't a CronJob's" "batch Job/backup-28122026 $job" \
	"$(rows -i by-hand -n batch --by top-owner)"
check_eq "a selector judges a pod without labels, and not one whose labels haven't come" "batch job $job" \
	"$(rows -i mixed -l 'app!=web')"
says 'and says what it lacks' 0 "$web samples were left out for lack of their pods' labels.*token" \
	kcgmap perf report -i mixed -l 'app!=web'
check_eq 'the two get rows of their own' "- $job|? $web" "$(rows -i mixed --by label:app | grep -o '^[^[]*[0-9]')"
check_eq 'which JSON tells apart' '[null,["owner"]]' \
	"$(report -i mixed --by owner -o json | jq -c '[.events[0].rows[] | select(.kind == "pod") | .not_known] | sort')"
check_eq 'in a file of 0.1.0, {} is none beside pods that have labels' "batch job $job" \
	"$(rows -i unlabelled -l 'app!=web')"
says 'and not known where no pod has any' 1 "$((web + job)) samples were left out for lack of their pods' labels" \
	kcgmap perf report -i files-only -l 'app!=web'
check_eq 'by node, which is the host name in format 1' "<b> $web|guest $web" \
	"$(rows "${both[@]}" --owner deploy/web --by node)"
check_eq '--owner takes the direct owner too' "shop web2 $web" "$(rows "${both[@]}" --owner rs/web-7c4)"
check_eq 'by comm' "w.side $((2 * $(samples ';w\.side;' <stacks)))" \
	"$(rows "${both[@]}" -n shop --by comm | grep -o 'w\.side [0-9]*')"
check_eq 'folded stacks have the comm once' "$(sed -n 's/^batch;job;work;//p' stacks)" \
	"$(report -i old -n batch --by comm -o folded)"
check_eq 'JSON has the nodes, the keys and all samples' "[[\"guest\",\"<b>\"],$((2 * total)),[\"Deployment/web\"]]" \
	"$(report "${both[@]}" --by node,top-owner -o json | jq -c '[.nodes, .events[0].samples,
		([.events[0].rows[] | select(.namespace == "shop") | .["top-owner"]] | unique)]')"

report "${both[@]}" -o pprof >profile.gz
for label in "k8s.deployment.name=web $((2 * web))" "k8s.replicaset.name=web-7c4 $web" \
	"k8s.cronjob.name=nightly $job" "k8s.job.name=nightly $((2 * job))" "k8s.node.name=guest $total"; do
	check_match "pprof has ${label%%=*}" "accounting for ${label#* }, " \
		"$(go tool pprof -top -nodefraction 0 -sample_index samples -tagfocus "${label% *}" profile.gz 2>&1)"
done

says 'an unknown owner says why' 0 "$((web + job)) samples have no top-owner: .*kubelet's API" \
	kcgmap perf report -i files-only --by top-owner
says 'so does a label' 0 "have no label:app: .*kubelet's API" kcgmap perf report -i files-only --by label:app
says 'a pod without a controller' 0 "$job samples have no owner: their pods have no controller" \
	kcgmap perf report -i bare --by owner
says 'and a node' 0 "$total samples have no node: only a label file" kcgmap perf report -i old --no-labels --by node
says "--owner can't judge a pod that the API didn't describe" 1 'left out for lack of' \
	kcgmap perf report -i files-only --owner job/nightly
jq '(.items[] | select(.metadata.name == "job") | .metadata.ownerReferences) =
	[{kind: "Job", name: "listed", controller: true}]' "$TESTS/fixtures/perf/pods.json" >pods.json
check_eq 'a pod list adds the owner to a pod that has its name' "batch Job/listed $job" \
	"$(rows -i files-only --pods-file pods.json -n batch --by owner)"
says 'a copy is pointed out' 0 'new is the same recording as old' kcgmap perf report "${both[@]}"
says 'one bad input fails the report' 1 'nonesuch: no such file' kcgmap perf report -i old -i nonesuch
says '--labels is for one recording' 2 'for one recording' kcgmap perf report "${both[@]}" --labels old.kcgmap
says 'an owner needs its kind' 2 "'web' is not KIND/NAME" kcgmap perf report --owner web

report "${both[@]}" -o svg >flame.svg
text() { # XPATH
	xmllint --xpath "string($1)" flame.svg
}
check_match 'the flame graph says what it shows' \
	"^$((2 * total)) samples in [0-9.]+ s from 2026-12-25 [0-9:]{8} UTC on 2 nodes: guest, <b>$" \
	"$(text '//*[@id="summary"]/text()')"
check_eq 'pods come before the host' 'batch shop [unnamed] [host] [idle]' \
	"$(sed -n 's/.*data-depth="1" data-name="\([^"]*\)".*/\1/p' flame.svg | paste -sd' ')"
check_match "the kernel's frames have their own colour" '^hsl\(2[67][0-9],.* hsl\([0-9][0-9]?,' \
	"$(text '//*[@data-name="swapper"]/following-sibling::*[1]/*/@fill') $(
		text '//*[@data-name="w.web"]/following-sibling::*[1]/*/@fill')"
check_eq 'the host can be left out' 'batch shop [unnamed]' \
	"$(report -i old --no-host -o svg | sed -n 's/.*data-depth="1" data-name="\([^"]*\)".*/\1/p' | paste -sd' ')"
finish
