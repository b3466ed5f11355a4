#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# kcgmap perf report and the dlfilter on a kept recording with a label file of format 1, which
# must open for good. tests/guest/perf.sh made it; its comms say whose each sample is.
# shellcheck source=tests/lib.sh
. "${0%/*}/../lib.sh"
# shellcheck source=tests/perf-lib.sh
. "$TESTS/perf-lib.sh"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work" || exit
cp "$TESTS/fixtures/perf/format-1.data" perf.data
cp "$TESTS/fixtures/perf/format-1.data.kcgmap" perf.data.kcgmap
pods=$TESTS/fixtures/perf/pods.json
dlfilter=$(dirname "$(type -P kcgmap)")/kcgmap-dlfilter.so

report() {
	kcgmap perf report "$@" 2>/dev/null
}

# Newer perfs forget a thread's comm when it starts to exit, and show its id instead.
by_comm() { # COMM
	perf script -G -F comm,tid 2>/dev/null |
		awk -v want="$1" '$1 !~ /^:/ { comm[$2] = $1 } comm[$2] == want { n++ } END { print n + 0 }'
}

# Each row's cells but the two numbers.
rows() { # OPTION...
	report "$@" | awk 'NR > 1 { NF -= 2; print }' | LC_ALL=C sort | paste -sd'|'
}

with_labels() { # JQ-FILTER COMMAND...
	jq -c "$1" perf.data.kcgmap >changed
	"${@:2}" --labels changed
}

kept() { # DLARG...
	perf script -G -F comm --dlfilter "$dlfilter" "${@/#/--dlarg=}" 2>/dev/null |
		awk '$1 ~ /^[wh]\./ { print $1 }' | sort -u | paste -sd' '
}

named=('shop;web;app;w.web' 'shop;web;sidecar;w.side' 'batch;job;work;w.job')
others=('[unnamed];cccc-3;ddddddddddddd;w.stray' '[host];-;-;h.host')
all=$(lines "${named[@]}" "${others[@]}")
total=$(perf_samples perf.data)
report -o folded >stacks

check_eq 'format 1 gives every comm its owner' "$all" "$(owners <stacks)"
check_eq 'the removed job has all its samples' "$(by_comm w.job)" "$(samples '^batch;job;work;w\.job;' <stacks)"
check_eq "and no function from this machine's kernel or files" 0 "$(samples ';[^][;]* [0-9]+$' <stacks)"
check_eq 'the idle row is the idle task' "$(by_comm swapper)" "$(samples '^\[idle\];' <stacks)"
check_eq "every format's total is perf's" "$total $total $total $total $total" "$({
	samples <stacks
	report --by container | awk 'NR > 2 { sum += $NF } END { print sum }'
	report -o json | jq '[.events[].rows[].samples] | add'
	report -o csv --symbols=1 | awk -F, '{ sum += $(NF - 2) } END { print sum }'
	report -o svg | sed -n 's/.*data-count="\([0-9]*\)" data-depth="0".*/\1/p'
} | paste -sd' ')"

by_pod='NAMESPACE POD|[host] -|[idle] -|[unnamed] cccc-3|batch job|shop web'
check_eq 'by pod' "$by_pod" "$(rows)"
check_eq 'by QoS class' 'BestEffort|Burstable|QOS|[host]|[idle]|[unnamed]Guaranteed' "$(rows --by qos)"
check_eq 'by owner and label' \
	'NAMESPACE OWNER LABEL:tier|batch Job/nightly -|shop ReplicaSet/web-5d9 front' \
	"$(rows --by owner,label:tier -l app)"
check_eq 'by container, in one pod' 'NAMESPACE POD CONTAINER|shop web app|shop web sidecar' \
	"$(rows --by container --pod shop/web)"
check_match "kubectl's spelling of options" $'^event,[^\n]*\n[^,]*,pod,shop,web,[^\n]*$' "$(report -n=shop -l=app -o=csv)"
check_eq 'JSON has ids only where the whole row shares them' \
	'[["job","bbbb-2","c"],["web","aaaa-1",null]]' \
	"$(report -o json -l app | jq -c '[.events[0].rows[] | [.pod, .pod_uid, .container_id[:1]]] | sort')"
check_eq 'the columns of CSV' event,kind,namespace,pod,pod_uid,container_id,samples,period,percent \
	"$(report -o csv | head -n 1)"
says "a selector can't vouch for an unnamed pod" 0 'left out for lack of' kcgmap perf report -l '!tier'
check_eq 'nor for one whose labels were cut' 'NAMESPACE POD|shop web' \
	"$(with_labels 'if .pod == "job" then .labels_cut = true else . end' rows -l 'tier!=back')"

report -o pprof >profile.gz
for label in 'k8s.namespace.name=shop ^shop;' 'k8s.pod.name=job ^batch;job;' 'k8s.pod.uid=cccc-3 ;cccc-3;' \
	'k8s.container.name=sidecar ;sidecar;' 'container.id=aaaaaaaa ^shop;web;app;'; do
	check_match "go tool pprof filters by ${label%%=*}" \
		"accounting for $(samples "${label#* }" <stacks), .* of $total total" \
		"$(go tool pprof -top -nodefraction 0 -sample_index samples -tagfocus "${label% *}" profile.gz 2>&1)"
done

check_eq 'without labels, identity comes from the cgroup records' \
	"$(lines '[unnamed];'{'aaaa-1;aaaaaaaaaaaaa;w.web','aaaa-1;bbbbbbbbbbbbb;w.side','bbbb-2;ccccccccccccc;w.job'} "${others[@]}")" \
	"$(report --no-labels -o folded | owners)"
check_eq 'and names from a pod list' "$all" "$(report --no-labels --pods-file "$pods" -o folded | owners)"
LC_ALL=C sed -E 's,/kubepods/podcccc-3/(d{64}),/docker/\1/below-below,' perf.data >docker.data
check_eq "beside pods' cgroups, a plain container is the host's" '[host];-;-;w.stray' \
	"$(report -i docker.data -o folded | owners | grep w.stray)"
LC_ALL=C sed 's,/kubepods/podcccc-3/,/kubepods/xyzcccc-3/,' perf.data >odd.data
says "a cgroup below kubepods that isn't understood is not the host's" 0 'not in a layout.*\[unknown\];-;-;w\.stray' \
	kcgmap perf report -i odd.data -o folded
check_eq "nor is one that the recorder couldn't place" '[unknown];-;-;h.host' "$(with_labels \
	'if .workload == "0" then ., {type: "unplaced", id} else . end' report -o folded | owners | grep h.host)"
LC_ALL=C sed 's/kubepods/anything/g' docker.data >bare.data
check_match 'without any, it may be a pod' '^\[unnamed\];.*;d+;w.stray$' \
	"$(report -i bare.data -o folded | owners | grep w.stray)"
check_eq 'a container that the labels missed gets its pod' 'NAMESPACE POD CONTAINER|shop web app|shop web bbbbbbbbbbbbb' \
	"$(with_labels 'select(.container_id // "" | startswith("b") | not)' rows --by container -n shop)"
check_eq 'what a later version may add is skipped' "$by_pod" \
	"$(with_labels 'if .type == "end" then {type: "new"}, . else .new = [1] end' rows)"
check_eq 'a name stays text' 'LABEL:app|[host]|[idle]|[unnamed]|a\033[2J\040b|job' "$(with_labels \
	'if .pod == "web" then .labels.app = "a\u001b[2J b" else . end' rows --by label:app)"
head -c -30 perf.data.kcgmap >short
check_eq 'a label file that was cut short still names' "$all" "$(report --labels short -o folded | owners)"
sed '1s/^/\xef\xbb\xbf/; s/$/\r/' perf.data.kcgmap >windows
check_eq 'so does one that Windows saved' "$all" "$(report --labels windows -o folded | owners)"

fails=(kcgmap perf report)
says 'a newer format' 1 'has format 2.*upgrade' with_labels 'if .version then .kcgmap_labels = 2 else . end' "${fails[@]}"
says 'labels of another recording' 1 'another recording' \
	with_labels 'if .reference_ns then .reference_ns = "5" else . end' "${fails[@]}"
says 'unfinished labels of another boot' 1 'another recording' \
	with_labels 'select(.type != "end") | if .version then .start_realtime_ns = "5" else . end' "${fails[@]}"
says 'an id that a tool made a number' 1 'line [0-9]+ is damaged: "id"' \
	with_labels 'if .type == "cgroup" then .id |= tonumber else . end' "${fails[@]}"
sed '3s/.$//' perf.data.kcgmap >damaged
says 'a damaged line' 1 'line 3 is damaged' "${fails[@]}" --labels damaged
says 'another kind of file' 1 'not a kcgmap label file' "${fails[@]}" --labels "$pods"
says 'missing labels' 1 'nonesuch: No such file' "${fails[@]}" --labels nonesuch
says 'a bad pod list' 1 'damaged' "${fails[@]}" --pods-file damaged
says 'missing data' 1 "no such file; make one with" "${fails[@]}" -i nonesuch
says 'labels in place of data' 1 'it is a label file' "${fails[@]}" -i perf.data.kcgmap
for size in 50 5000 -100; do
	head -c "$size" perf.data >short.data
	says "data cut at $size bytes" 1 'truncated' "${fails[@]}" -i short.data
done
PERF=nonesuch says 'a report needs no perf' 0 'shop +web' "${fails[@]}"
says 'a filter that matches nothing' 1 "none of the $total samples match" "${fails[@]}" -n nonesuch
says 'an unknown key' 2 "'zone' is not namespace" "${fails[@]}" --by pod,zone
says 'an unknown format' 2 "'yaml' is not table" "${fails[@]}" -o yaml
says 'a full disk' 1 'No space left' sh -c 'kcgmap perf report -o pprof >/dev/full'

check_eq 'the dlfilter keeps a namespace' 'w.side w.web' "$(kept namespace=shop)"
check_eq 'a container of a pod' w.side "$(kept pod=shop/web container=sidecar)"
check_eq 'a selector' w.job "$(kept 'selector=app,!tier')"
check_eq 'a QoS class, which needs no name' w.stray "$(kept qos=guaranteed)"
says 'without labels it has no names' 0 "$(samples '^([^[]|.unnamed)' <stacks) samples were left out for lack of their pods' names; [a-z' ]*$" \
	perf script -G -F comm --dlfilter "$dlfilter" --dlarg namespace=shop --dlarg labels=none
check_eq 'but still identities' w.job "$(kept pod_uid=bbbb-2 labels=none)"
cp perf.data copy.data
for input in -fi --inp; do
	says "it doesn't take perf.data for the file of $input" '[1-9][0-9]*' 'give -i FILE' \
		perf script "$input" copy.data --dlfilter "$dlfilter" --dlarg pod=web
done
says 'it refuses an unknown key' '[1-9][0-9]*' "'node' is not namespace" \
	perf script --dlfilter "$dlfilter" --dlarg node=a
says "and another recording's labels" '[1-9][0-9]*' 'another recording' sh -c \
	"sed 's/reference_ns\":\"/&1/' perf.data.kcgmap >other
	perf script --dlfilter '$dlfilter' --dlarg pod=web --dlarg labels=other"
finish
