#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# Our reader against perf's own, on each way of laying a recording out, and on damaged files.
# tests/node/cases/perf-events.sh does the same for tracepoints and cgroups.
# shellcheck source=tests/lib.sh
. "${0%/*}/../lib.sh"
# shellcheck source=tests/perf-lib.sh
. "$TESTS/perf-lib.sh"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work" || exit
export HOME=$work
fixtures=$TESTS/fixtures/perf

# The sums are those of the releases that made these recordings, which had perf decode them.
for sum in format-1:2719850404 node-a:1633509049 node-b:1258824263; do
	check_eq "${sum%:*}.data has the rows and stacks that it always had, without perf" "${sum#*:}" "$(
		for format in folded csv; do
			PERF=/nonesuch kcgmap perf report -i "$fixtures/${sum%:*}.data" -o $format --by container -f 2>/dev/null
		done | cksum | cut -d' ' -f1)"
done

# Replaces bytes of a copy of a kept recording. The offset may use "data", where its records start.
damaged() { # OFFSET BYTES
	local data

	# shellcheck disable=SC2034  # for the offset
	data=$(od -An -tu8 -j40 -N8 "$fixtures/format-1.data")
	cp "$fixtures/format-1.data" damaged
	printf %b "$2" | dd of=damaged bs=1 seek=$(($1)) conv=notrunc status=none
	kcgmap perf report -i damaged
}

says 'the other byte order is refused by name' 1 'other byte order' damaged 0 2ELIFREP
says 'so is an AUX trace' 1 'AUX trace.*perf inject' damaged data '\x46'
says 'a record of no known type' 1 'it is damaged' damaged data '\xff\xff'
says 'a record without a size' 1 'it is damaged' damaged data+6 '\0\0'
says 'zeroes among the records' 1 'it is damaged' damaged data '\0\0\0\0\0\0\0\0'
attrs=$(od -An -tu8 -j24 -N8 "$fixtures/format-1.data")
says 'samples that are shorter than their event says' 1 'it is damaged' damaged attrs+26 '\xff'
says 'samples with members from the future' 1 'upgrade kcgmap' damaged "$attrs+31" '\x01'
LC_ALL=C sed 's/cpu-clock:ppp/cpu-clock\x00\x00\x00\x00/' "$fixtures/format-1.data" >imprecise
check_eq 'events that differ only in precision add up' "cpu-clock $((2 * $(perf_samples imprecise)))" \
	"$(kcgmap perf report -f -i imprecise -i "$fixtures/format-1.data" -o json 2>log | jq -r '.events[] | "\(.event) \(.samples)"')"
says 'a missing --symfs is an error' 2 "symfs: 'nonesuch': No such file" kcgmap perf report --symfs nonesuch

if ! perf record -NB -e cpu-clock:u -o probe true &>/dev/null; then
	skip 'recordings of this perf' 'perf may not record here'
	finish
fi
cc -O0 -fno-omit-frame-pointer -o burn "$TESTS/node/images/burn.c"
# Processes that fork, run other programs and rename themselves.
load=(sh -c './burn w.one 60 & ./burn "w.two words" 40; (./burn w.three 30); wait')
record=(perf record -N --no-bpf-event --all-cgroups -F 999)
kinds=(-g '-g -z' '-g --threads' '--threads -z' '--call-graph dwarf' '-g -m 1' '-d -W -I --phys-data'
	'-e page-faults:u' '-e {page-faults,minor-faults}:uS' '--no-timestamp --per-thread')
for kind in "${kinds[@]}"; do
	rm -rf perf.data
	[[ $kind != *--per-thread ]] && command=("${load[@]}") || command=(./burn w.one 60)
	# shellcheck disable=SC2086  # several words
	"${record[@]}" -e cpu-clock:u $kind -- "${command[@]}" &>log || note "$(<log)"
	check_totals "$kind" perf.data
done

# Only new kernels and perfs defer a stack's user's side, and only for a sample in the kernel.
if "${record[@]}" -e cpu-clock:k --call-graph fp,defer -o deferred -- dd if=/dev/zero of=/dev/null bs=1M count=3000 &>log &&
	perf evlist -v -i deferred | grep -q defer_callchain; then
	check_totals '--call-graph fp,defer' deferred
	check_match 'and its stacks have both sides' ';dd;[^ ]*read;entry_SYSCALL' "$(kcgmap perf report -i deferred -o folded 2>log)"
fi

# What a full disk leaves of a label file: the functions, but not where they were mapped.
cp burn gone
kcgmap perf record -NB --no-bpf-event -e cpu-clock:u -o full ./gone w.full 100 &>log
sed -i '/"type":"mapping"/,$d' full.kcgmap
says 'symbols that were cut short come from the files that ran' 0 'disk was full.*;w\.full;insert ' \
	kcgmap perf report -i full -o folded
sed -i 's/"boot_id":"/&other/' full.kcgmap
rm gone
says 'and elsewhere the report gives the true cause' 0 'disk was full.*gone \(not kept\)' kcgmap perf report -i full -o folded
printf '#!/bin/sh\nperf "$@" && truncate -s -100 spoilt\n' >spoiling-perf
chmod +x spoiling-perf
PERF=./spoiling-perf says "a recording whose threads can't be checked fails" 1 'cannot check the threads of spoilt: it is truncated' \
	kcgmap perf record -NB --no-bpf-event -e cpu-clock:u -o spoilt true

# With stacks that don't compress, more than half of all recordings end within a compressed block.
# One large buffer for each CPU would be more than a user who isn't root may lock.
cc -O1 -o noise "$TESTS/perf/noise.c"
for _ in {1..30}; do
	kcgmap perf record -NB --no-bpf-event -e cpu-clock:u -F 199 -z --per-thread -m 4M --call-graph dwarf,65528 -o noisy ./noise &>log || break
	kcgmap perf report -i noisy -o folded &>log || break
	! grep -q lacks log || break
done
check_match 'a recording whose end perf never wrote is read up to there' 'noisy lacks its last few records.*;noise;main' "$(<log)"
switching=(-NB --no-bpf-event -e cpu-clock:u --switch-output=1s -o switched sh -c './noise; sleep 1.5; ./noise')
perf record -z "${switching[@]}" &>log
files=(switched.2*)
says 'a file that needs the compressed stream of the one before says so' 1 'only the first file' kcgmap perf report -i "${files[1]}"
for option in -z3 --compression-level=3; do
	says "so record refuses $option with --switch-output" 2 'only the first file' kcgmap perf record $option "${switching[@]}"
done

for kind in -z -g; do
	"${record[@]}" -e cpu-clock:u,page-faults:u "$kind" -o - -- sh -c '"$@" >/dev/null' - "${load[@]}" >piped 2>log
	check_totals "a pipe with $kind" piped
done
check_match "a pipe's functions have names" ';w\.one;.*;main;work;' "$(kcgmap perf report -i piped -o folded -e cpu-clock 2>log)"
head -c -300 piped | head -c -3 >short
says 'a pipe that ends within a record is read up to there' 0 'short is unfinished.*samples of' kcgmap perf report -i short
cc -O0 -fno-omit-frame-pointer -Dwork=impostor -o other "$TESTS/node/images/burn.c"
mv other burn
check_eq 'and another file at their path gives them none' '0 some' "$(kcgmap perf report -i piped -o folded \
	-e cpu-clock 2>log | awk '/impostor/ { wrong++ } END { print wrong + 0, NR ? "some" : "none" }')"

objcopy --redefine-sym insert='step 12' burn numbered
"${record[@]}" -e cpu-clock:u,cpu-clock:up -e page-faults/freq=999/u -o uneven sh -c './numbered w.number 50; seq 99999 | sort -r' &>log
check_eq 'but not within one recording' 3 "$(kcgmap perf report -i uneven -o json 2>log | jq '.events | length')"
check_match "a name's number is no count" ';w\.number;step\\04012 [0-9]+' \
	"$(kcgmap perf report -i uneven -o folded -e cpu-clock:u 2>log)"
faults() { # FORMAT
	kcgmap perf report -i uneven -e page-faults --by comm -o "$1" 2>log
}
read -r _ comm _ period < <(perf_totals uneven | grep ^page-faults | sort -k4n | tail -n 1)
check_eq 'with uneven periods, a program has the same weight in every format' "$period $period $period" \
	"$(faults json | jq --arg comm "$comm" '.events[].rows[] | select(.comm == $comm).period') $(
		faults folded | samples "^[^;]*]$comm;") $(
		faults svg | sed -n "s/.*data-count=\"\([0-9]*\)\" data-depth=\"1\" data-name=\"[^\"]*]$comm\".*/\1/p")"

"${record[@]}" -e cpu-clock:u --call-graph dwarf --no-no-buildid-cache -o cached ./burn w.cached 100 &>log
mv .debug elsewhere
printf '[call-graph]\norder = caller\n[buildid]\n\tdir = %s/elsewhere\n' "$work" >.perfconfig
rm burn
check_match "a deleted program is unwound and named from perf's cache, in its buildid.dir" \
	';w\.cached;_start;.*;main;impostor;' "$(kcgmap perf report -i cached -o folded 2>log)"
finish
