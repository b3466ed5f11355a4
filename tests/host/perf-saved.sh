#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# Saved profiles give the reports that their recordings give.
# shellcheck source=tests/lib.sh
. "${0%/*}/../lib.sh"
# shellcheck source=tests/perf-lib.sh
. "$TESTS/perf-lib.sh"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work" || exit
cp "$TESTS"/fixtures/perf/node-[ab].data* .
sed -i '1s/"node1"/"node2"/' node-b.data.kcgmap
RECORDINGS=(-i node-a.data -i node-b.data)

# The report, then its messages and its status.
report() {
	kcgmap perf report "$@" 2>&1
	echo "status $?"
}

check_same() { # NAME WANT GOT
	check_eq "$1" "${2%status 0}status 0" "$3"
}

traces() { # OPTION...
	kcgmap perf report "$@" -o pprof >profile.gz 2>/dev/null &&
		go tool pprof -symbolize=none -addresses -top -nodefraction 0 profile.gz 2>&1 | grep -E '^Dur|%' |
		awk '{ $3 = ""; print }' | sort | grep .
	echo "status $?"
}

for node in a b; do
	kcgmap perf report -i node-$node.data -o profile >$node.profile
done
kcgmap perf report -i a.profile -i b.profile -o profile >both.profile
for options in '--by container,qos,top-owner,node,comm,label:app --symbols' '-o json --symbols=3' '-o csv -n shop' \
	'-o folded --by node,pod' '-o svg -l app' '-o folded -e cpu-clock --pod shop/checkout'; do
	read -ra words <<<"$options"
	want=$(report "${RECORDINGS[@]}" "${words[@]}")
	check_same "$options: two saved profiles are as their recordings" "$want" "$(report -i a.profile -i b.profile "${words[@]}")"
	check_same "and so is their merged one" "$want" "$(report -i both.profile "${words[@]}")"
done
check_same "one merges with a recording" "$(report "${RECORDINGS[@]}" -o folded)" \
	"$(report -i a.profile -i node-b.data -o folded)"
kcgmap perf report "${RECORDINGS[@]}" -o profile --addresses >addresses.profile
check_same "--addresses keeps what pprof shows" "$(traces "${RECORDINGS[@]}")" "$(traces -i addresses.profile)"
check_same "and changes no other report" "$(report -i both.profile -o svg)" "$(report -i addresses.profile -o svg)"
check_same "the kept profile of format 1 still opens, whole" "$(<"$TESTS/fixtures/perf/format-1.folded")"$'\nstatus 0' \
	"$(kcgmap perf report -i "$TESTS/fixtures/perf/format-1.profile" -o folded --by node,container 2>/dev/null; echo "status $?")"

check_same "two of them compare as their recordings do" "$(kcgmap perf diff node-a.data node-b.data -o csv 2>&1)status 0" \
	"$(kcgmap perf diff a.profile b.profile -o csv 2>&1)status $?"

xz -dc "$TESTS/fixtures/perf/waiting.data.xz" >waiting.data
cp "$TESTS/fixtures/perf/waiting.data.kcgmap" .
kcgmap perf report -i waiting.data --waiting -o profile >waiting.profile
for format in json folded; do
	check_same "waits are the same in $format" "$(report --waiting -i waiting.data -o $format)" \
		"$(report --waiting -i waiting.profile -o $format)"
done
says "they aren't taken for samples" 1 'saved with --waiting' kcgmap perf report -i waiting.profile
says "nor samples for waits" 1 'saved without --waiting' kcgmap perf report --waiting -i a.profile

old=$TESTS/fixtures/perf/format-1.data
check_match "without a filter it has the host and other namespaces" '"batch".*"host"|"host".*"batch"' \
	"$(kcgmap perf report -i "$old" -o profile)"
check_no_match "with one it has nothing of them" 'batch|job|"host"|h\.host' "$(kcgmap perf report -i "$old" -n shop -o profile 2>&1)"
check "a node may have no sample that matches" eval 'kcgmap perf report -i node-a.data -n none -o profile >empty.profile'
says "a report on that alone says so" 1 'none of the [0-9]+ samples match' kcgmap perf report -i empty.profile
jq -c 'if .pod then . + {owner_kind: null, labels: {}} else . end' node-a.data.kcgmap >unlabelled
kcgmap perf report -i node-a.data --labels unlabelled -l app -o profile >unsure.profile
says "what the filter couldn't judge is still counted" 1 "samples were left out for lack of their pods' labels" \
	kcgmap perf report -i unsure.profile

{ printf '\xef\xbb\xbf' && jq -cS . a.profile | sed 's/$/\r/' && echo; } >edited
check_same "an editor's mark, line ends and order change nothing" "$(report -i a.profile -o svg)" "$(report -i edited -o svg)"
says "a copy is noticed" 0 'edited is the same recording as a.profile' kcgmap perf report -i a.profile -i edited
kcgmap perf report -i node-a.data --pod checkout -o profile >one.profile
kcgmap perf report -i node-a.data --pod guaranteed -o profile >other.profile
check_no_match "other pods of one recording are no copy" 'same recording' \
	"$(kcgmap perf report -i one.profile -i other.profile 2>&1)"
jq -c 'if type == "object" and .type == "frame" then .name += "\u001b[2J\n" else . end' a.profile >odd
check_no_match "names stay text" $'\e' "$(report -i odd -o folded)"

refused() { # NAME REGEX <PROFILE
	cat >bad
	says "$1" 1 "cannot read bad: .*$2" kcgmap perf report -i bad
}
refused "one that was cut is refused" 'cut short' < <(head -c 5000 a.profile)
refused "also between lines" 'cut short' < <(head -n -1 a.profile)
refused "or with a line missing" 'damaged' < <(sed "$(grep -n '^\[' a.profile | tail -n 1 | cut -d: -f1)d" a.profile)
refused "two in one file" 'follows its end' < <(cat a.profile b.profile)
refused "a frame that isn't there" 'line [0-9]+ is damaged.*frames' < <(sed '/^\[/s/\]$/,999999]/' a.profile)
refused "a period that can't be" 'line [0-9]+ is damaged.*weight' < <(sed -E '/^\[/s/"[0-9]+"/"18446744073709551615"/' a.profile)
refused "a later format" 'format 2.*upgrade' < <(sed '1s/"kcgmap_profile":1/"kcgmap_profile":2/' a.profile)
refused "a label file" 'it is a label file' <node-a.data.kcgmap
refused "one that jq has spread over lines" 'first line is one JSON object' < <(jq . a.profile)
finish
