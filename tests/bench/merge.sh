#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# usage: tests/bench/merge.sh RECORDING...
#
# Measures `kcgmap perf report -o svg` on 1, 10 and 100 nodes' saved profiles, as the kubectl plugin
# merges them. They are made from the recordings in turn, each under the name of another node, so
# that no stack of one adds up with another's.
set -euo pipefail
# shellcheck source=tests/vm/host.sh
. "${0%/*}/../vm/host.sh"

[ $# -gt 0 ] || usage 2 >&2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
inputs=()
for ((i = 0; i < 100; i++)); do
	from=${*:i % $# + 1:1}
	sed "1s/\"node\":\"[^\"]*\",//; 1s/^{/{\"node\":\"node$i\",/" "$from.kcgmap" >"$work/labels"
	"$TOP/kcgmap" perf report -i "$from" --labels "$work/labels" -o profile >"$work/$i.profile"
	inputs+=("--input=$work/$i.profile")
done

echo '  profiles  samples  processor time, s  largest process, MiB'
for count in 1 10 100; do
	command time -o "$work/cost" -f '%U %S %M' "$TOP/kcgmap" perf report "${inputs[@]:0:count}" \
		-o svg >"$work/flame.svg" 2>"$work/log" || die "$(tail -n 1 "$work/log")"
	samples=$(sed -n "s/.*id=\"summary\"[^>]*>\([0-9]*\) samples .* on $count node.*/\1/p" "$work/flame.svg")
	[ -n "$samples" ] || die "the graph doesn't have $count nodes"
	awk -v count="$count" -v samples="$samples" \
		'{ printf "%10d  %7d  %17.2f  %20.1f\n", count, samples, $1 + $2, $3 / 1024 }' "$work/cost"
done
