#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# kcgmap perf on this test's own children: arguments, signals, and names that try to be more.
# shellcheck disable=SC2016  # the recorded shells expand these
# shellcheck source=tests/lib.sh
. "${0%/*}/../lib.sh"
# shellcheck source=tests/perf-lib.sh
. "$TESTS/perf-lib.sh"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work" || exit
export HOME=$work
record=(kcgmap perf record -NB --no-bpf-event -e cpu-clock:u)

PERF=/nonesuch says 'a missing perf is named' 1 'cannot run /nonesuch.*linux-perf' "${record[@]}" true
says 'data must go to a file' 2 'must be a file' "${record[@]}" -o - true
says 'another clock is refused' 2 'monotonic clock' "${record[@]}" -k raw true
says 'an option without its value' 2 "'--namespace' needs a value" "${record[@]}" --namespace
says 'a filter and a pid' 2 "don't go with -p" "${record[@]}" --pod web -p 1
says 'a bad selector' 2 '--selector: ' "${record[@]}" --selector 'a in (' true
says 'top refuses a bad interval' 2 "--interval: '1s' is not a number" kcgmap top -d 1s
check_eq 'refusals leave no file' '' "$(ls)"
printf '#!/bin/sh\nprintf "%%s|" "$@"\n' >echo-perf
chmod +x echo-perf
check_eq "perf gets its options, and the command gets its own" \
	'record|--clockid=monotonic|--timestamp|--all-cgroups|--output|x|--event=a|-g|--namespaces|-z3|--call-graph=fp|--|ls|-o|--pod|' \
	"$(PERF=./echo-perf kcgmap perf record -gox --namespaces -z3 --call fp -ea ls -o --pod 2>/dev/null)"
check_match 'a cgroup stays with the events before it' '\|--event=a\|--cgroup=x\|--event=b\|' \
	"$(PERF=./echo-perf kcgmap perf record -e a -G x -e b 2>/dev/null)"

if ! perf record -NB -e cpu-clock:u -o probe true &>/dev/null; then
	skip 'recording' 'perf may not record here'
	finish
fi

says "the command's status passes through" 7 '' "${record[@]}" -- sh -c 'exit 7'
check_match 'the label file has the reference time' '"reference_ns":"[0-9]+"' "$(tail -n 1 perf.data.kcgmap)"
check_match "it knows that only a command was recorded" '"whole_node":false' "$(head -n 1 perf.data.kcgmap)"
check_eq 'the label file is private' 600 "$(stat -c %a perf.data.kcgmap)"
first=$(<perf.data.kcgmap)
says "perf's refusal passes through" 129 'unknown option' "${record[@]}" --nonesuch true
check_eq 'and leaves the previous labels' "$first" "$(<perf.data.kcgmap)"
check_eq "the command keeps its input and output" hello "$("${record[@]}" cat <<<hello 2>/dev/null)"
check_eq 'the previous labels follow their data to .old' "$first" "$(<perf.data.old.kcgmap)"
check 'and still belong to it' kcgmap perf report -i perf.data.old
says 'and to no other' 1 'belongs to another recording' kcgmap perf report --labels perf.data.old.kcgmap

for signal in TERM KILL; do
	"${record[@]}" -o "$signal" sh -c 'while :; do :; done' 2>/dev/null &
	await 20 test -s "$signal.kcgmap"
	await 20 pgrep -x -P "$(pgrep -n -P $!)" sh
	kill "-$signal" $!
	wait $! 2>/dev/null
	check_eq "SIG$signal ends the recording" "$signal" "$(kill -l $?)"
	check "and it can be reported" await 20 kcgmap perf report -i "$signal"
done
says 'labels that end early are pointed out' 0 'KILL.kcgmap ends early' kcgmap perf report -i KILL

cc -O0 -fno-omit-frame-pointer -o burn "$TESTS/node/images/burn.c"
mkfifo control
./burn w.options 600000 >/dev/null &
busy=$!
# Each option that the wrapper rewrites, moves or must tell from the command.
# --affinity is missing because perf 6.1 itself often crashes with it.
for options in '-k mono' '-k 1' -kCLOCK_MONOTONIC '--clock monotonic' --clockid=CLOCK_mono -T --all-cgroups \
	'-c 1000000' '--freq 499' '-m 16' '-D 1' '-gF499' '--call-graph fp' -z -z3 --aio -Iax --threads \
	'--control fifo:control' '--max-size 10M' '--mmap-flush 16' '--synth all' \
	'--num-thread-synthesize 1' '--proc-map-timeout 900' '--switch-max-files 2' '--vmlinux burn' \
	'--output options' "-p $busy" "-t $busy"; do
	[[ $options != -Iax || $HOSTTYPE = x86_64 ]] || continue
	rm -rf options*
	# shellcheck disable=SC2086  # several words
	"${record[@]}" -o options $options ./burn w.options 60 &>log
	check_match "records with ${options/$busy/PID}" '^0 .*;w\.options;[^ ]*(hash|insert) ' \
		"$? $(kcgmap perf report -i options -o folded 2>&1; cat log)"
done
kill "$busy"
check_eq '--dry-run writes nothing' '0 dry*' "$("${record[@]}" --dry-run -o dry true 2>/dev/null; echo $? dry*)"
for option in --no-all-cgroups --no-clockid --no-timestamp; do
	says "$option is refused" 2 "can't be matched to pods" "${record[@]}" "$option" true
done

"${record[@]}" -o stamped --timestamp-filename false 2>/dev/null
"${record[@]}" -o stamped --switch-output sh -c 'touch started; while :; do :; done' 2>/dev/null &
await 20 test -s stamped.kcgmap -a -e started
perf=$(pgrep -n -P $!)
kill -KILL $!
wait $! 2>/dev/null
await 20 test ! -e stamped -a ! -e "/proc/$perf/fd/0"
"${record[@]}" -o stamped --timestamp-filename true 2>/dev/null
rm stamped.kcgmap
check_eq 'timestamped files keep their labels, of a failed and of a killed run too' 'ok ok ok' "$(
	for file in stamped.*[0-9]; do
		if kcgmap perf report -i "$file" --labels "$file.kcgmap" &>log; then echo ok; else cat log; fi
	done | paste -sd' '
)"
"${record[@]}" -o threads --per-thread true 2>/dev/null
check_match 'samples have a time with --per-thread' 'sample_type: [A-Z|]*TIME' "$(perf evlist -v -i threads)"

# A comm, a symbol and a file name that would each break out of some format.
symbol='=f;<script>x("]]>&")</script> (a)'
program=$'./x\n@0 1 1 1 1\tfake\tfake\nPERF_RECORD_CGROUP cgroup: 1 '
objcopy --redefine-sym "insert=$symbol" burn "$program"
"${record[@]}" -e page-faults:u -g -F 999 "$program" $'w.\e[2J;\n\xff\xef\xbf\xbf' 300 &>/dev/null
for format in table json csv; do
	kcgmap perf report -o "$format" --symbols=50 >"out.$format"
done
kcgmap perf report -o svg >out.svg
kcgmap perf report -o folded -e cpu-clock >out.folded
check_eq 'events are reported apart, and add up to what perf counts' \
	"cpu-clock:u page-faults:u $(perf_samples perf.data)" \
	"$(jq -r '[(.events | map(.event) | sort[]), ([.events[].rows[].samples] | add)] | join(" ")' out.json)"
says 'folded stacks take one event' 1 'choose one, as in --event' kcgmap perf report -o folded
check 'a comm stays one name in folded stacks' grep -qF ';w.\033[2J\073\012\377' out.folded
check 'so does a symbol' grep -qF ";sort;${symbol/;/\\073} " out.folded
check_eq 'JSON has the symbol as it is' "$symbol" "$(jq -r '..|.symbol? // empty' out.json | grep script)"
check 'in CSV it is no formula' grep -qF ",\"'${symbol//\"/\"\"}\"," out.csv
check_eq 'no output holds a control character' '' "$(LC_ALL=C grep -l '[[:cntrl:]]' out.*)"
check_eq 'the SVG is XML with one script and a graph for each event' '1 2' \
	"$(xmllint --xpath 'concat(count(//*[local-name()="script"]), " ", count(//*[@class="graph"]))' out.svg)"

mkdir configured
printf '[call-graph]\norder = caller\n' >configured/.perfconfig
check_match "the user's call-graph.order doesn't turn stacks over" ';main;work;generate;hash ' \
	"$(HOME=$work/configured kcgmap perf report -o folded -e cpu-clock --no-labels)"

for stacks in -g '-g --kernel-callchains' '--call-graph dwarf'; do
	# shellcheck disable=SC2086  # several words
	"${record[@]}" -o leaf $stacks -F 499 ./burn w.leaf 100 &>/dev/null
	check_eq "with $stacks, a symbol has the samples that perf gives it" \
		"$(perf script -i leaf -G -F ip,sym | grep -c ' insert$') 0" \
		"$(kcgmap perf report -i leaf -o json --symbols=50 | jq '[..|select(.symbol? == "insert").samples] | add'
		) $(kcgmap perf report -i leaf -o folded | grep -c ';insert;insert ')"
done

"${record[@]}" -o alike -e page-faults/name=faults/u -e "page-faults/name='faults:more'/u" true 2>/dev/null
check_eq "an event's exact name means no other" faults \
	"$(kcgmap perf report -i alike -e faults -o json | jq -r '.events[].event')"
# Few test machines have a PMU, and perf takes no slash in a name, so those are put in afterwards.
for name in cycles:P cpuXcyclesXP cpu_coreXcyclesXP cpuXcycles,period=9X cpuXref-cyclesX cpuXcycles-tX; do
	events+=(-e "page-faults/name='$name'/u")
done
kcgmap perf record -NB --no-bpf-event -o pmus "${events[@]}" true 2>/dev/null
LC_ALL=C sed -Ei 's,(cpu|core)X([a-z=9\,-]+)X,\1/\2/,g' pmus
check_eq "an event's name matches under any PMU" 'cpu/cycles,period=9/ cpu/cycles/P cpu_core/cycles/P cycles:P' \
	"$(kcgmap perf report -i pmus -e cycles -o json | jq -r '[.events[].event] | sort | join(" ")')"

perf record -NB -e cpu-clock:u -o plain ./burn w.plain 50 &>/dev/null
says 'without cgroups every sample is unknown, and it says why' 0 \
	'without --all-cgroups.*\[unknown\] +- +100.00%' kcgmap perf report -i plain
finish
