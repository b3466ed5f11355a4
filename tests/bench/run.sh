#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# usage: tests/bench/run.sh [OPTION...]
#
# Runs the benchmark in a throwaway guest and natively, and prints the figures with their
# targets. It fails for a wrong answer, not for a missed target. docs/performance.md has the method.
#   -f FORMAT  table, json or svg (table)
#   -k KERNEL  one of tests/vm/kernels (6.12)
#   -c CLOCK   instructions, or wall for a guest that has KVM (instructions)
#   -s SCALE   the second size, from 1 (none) to 10 times the first; 10 takes 4 GiB (10)
#   -r         report on the last run again
set -euo pipefail
# shellcheck source=tests/vm/host.sh
. "${0%/*}/../vm/host.sh"

build() {
	local kernel timer timed args=()

	locked "$BUILD/lock" make -s -C "$TOP" .build/bench/{bench,overhead,changes,full_node,native,filter.bpf.o}
	kernel=$("$TOP/tests/vm/kernel.sh" "$KERNEL")
	[ ! -e "$kernel/make-args" ] || mapfile -t args <"$kernel/make-args"
	for timer in fork_timer irq_timer; do
		mkdir -p "$TIMERS/$timer"
		cp -u "$HERE/$timer"/* "$TIMERS/$timer"
		PATH=$kernel/bin:$PATH make -s -C "$(realpath "$kernel/build")" M="$TIMERS/$timer" \
			"${args[@]}" modules
	done
	timed=$("$TOP/tests/vm/module.sh" -n timed "$KERNEL" \
		KCFLAGS="-include $HERE/irq_timer/timed_locks.h" \
		KBUILD_EXTRA_SYMBOLS="$TIMERS/irq_timer/Module.symvers")
	cp "$timed/kcgmap.ko" "$TIMERS/timed.ko"
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=kubelet \
		-addext subjectAltName=IP:127.0.0.1 -keyout "$OUT/kubelet.key" \
		-out "$OUT/kubelet.crt" 2>/dev/null
}

progress() {
	local line

	while IFS= read -r line; do
		echo "$line"
		case $line in
		'not ok'* | '# '* | '[ '*) echo "$line" >&2 ;;
		'walk '*) line=${line#* } && say "measured with ${line% *} threads" ;;
		esac
	done
}

measure() {
	local options=(-k "$KERNEL" -m $((1024 + 320 * SCALE)) -t 1800) file

	[ "$CLOCK" = wall ] || options+=(-i)
	for file in "$OUT"/{kubelet.{key,crt},filter.bpf.o} "$TIMERS"/{*/*_timer,timed}.ko; do
		options+=(-x "$file:/kcgmap/${file##*/}")
	done
	echo "{\"kernel\": \"$KERNEL\", \"clock\": \"$CLOCK\"}"
	say "measuring on Linux $KERNEL, which takes a few minutes under emulation"
	"$TOP/tests/vm/run.sh" "${options[@]}" -x "$OUT/overhead" -x "$OUT/changes" -x "$OUT/bench" \
		-- bash -c "overhead && changes && bench $SCALE" | progress
	"$TOP/tests/vm/run.sh" "${options[@]}" -x "$OUT/full_node" -- full_node | progress
	"$HERE/late.sh" "$KERNEL" | progress
	LD_LIBRARY_PATH=$TOP "$OUT/native" | progress
}

FORMAT=table KERNEL=6.12 CLOCK=instructions SCALE=10 AGAIN=''
while getopts f:k:c:s:rh option; do
	case $option in
	f) FORMAT=$OPTARG ;;
	k) KERNEL=$OPTARG ;;
	c) CLOCK=$OPTARG ;;
	s) SCALE=$OPTARG ;;
	r) AGAIN=1 ;;
	h) usage 0 ;;
	*) usage 2 >&2 ;;
	esac
done
[[ "$FORMAT $CLOCK $SCALE" =~ ^(table|json|svg)\ (instructions|wall)\ ([1-9]|10)$ ]] || usage 2 >&2

HERE=$TOP/tests/bench OUT=$BUILD/bench TIMERS=$BUILD/bench/timers-$KERNEL
FIGURES=$OUT/figures-$KERNEL
if [ -z "$AGAIN" ]; then
	"$TOP/tests/setup.sh" test >&2
	build >&2
	measure >"$FIGURES.new"
	mv "$FIGURES.new" "$FIGURES"
fi
[ -e "$FIGURES" ] || die "there is no earlier run on $KERNEL"
jq -nR -f "$HERE/judge.jq" "$FIGURES" | case $FORMAT in
json) cat ;;
*) jq -r -f "$HERE/$FORMAT.jq" ;;
esac
