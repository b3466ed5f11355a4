#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# usage: tests/symbols/control-plane.sh
#
# The kubelet, the API server and etcd are stripped Go programs. This records them on the real node
# with the documented command, and holds their names to those that Go itself reads.
# shellcheck source=tests/lib.sh
. "${0%/*}/../lib.sh"
# shellcheck source=tests/perf-lib.sh
. "$TESTS/perf-lib.sh"
# shellcheck source=tests/symbols/lib.sh
. "$TESTS/symbols/lib.sh"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
share=${KCGMAP_LOGS:-$work}/recordings
read -ra options < <(documented_options)
"$TESTS/node/run.sh" v2-systemd -a -t 400 -s "$share" -- bash /kcgmap/tests/node/cases/control-plane.sh "${options[@]}"
check_eq "the node's half passes" 0 "$?"

mkdir "$work/empty"
kcgmap perf report -f -i "$share/perf.data" --symfs "$work/empty" -o folded >"$work/folded" 2>"$work/log"
note "$(<"$work/log")"
check_match 'a module that was loaded meanwhile has names' ';kcg_[a-z_]+[; ]' "$(grep -m1 -F ';kcg_' "$work/folded")"
# Debian's Go can't read the tables of later ones.
use_conda 'the names of debug/gosym' go-nocgo &&
	check "Go's reader builds" "$CONDA/env/bin/go" build -o "$work/gosym" "$TESTS/symbols/gosym.go"
for program in "$("$TESTS/node/tool.sh" kubelet)" "$("$TESTS/node/tool.sh" kube-apiserver)" "$share/etcd"; do
	name=${program##*/}
	check_share "$name: every frame has a name" 98 "$name" '^[^;]*(;[^[;][^;]*|;\[vdso\]|;\[plt\])+ [0-9]+$' <"$work/folded"
	[ -e "$work/gosym" ] || continue
	check_match "$name: the names are those of debug/gosym" '^[0-9]{3,} agree$' "$("$work/gosym" "$share/perf.data.kcgmap" "$program")"
done
finish
