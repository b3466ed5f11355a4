#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# usage: tests/symbols/node.sh LAYOUT [OPTION...] -- module|no-module|build-ids...
#
# Records real pods whose programs exist only in their images, and reports on this machine, with
# an empty home folder. The node has yet another build at their path. The options are the node's.
# shellcheck source=tests/lib.sh
. "${0%/*}/../lib.sh"
# shellcheck source=tests/symbols/lib.sh
. "$TESTS/symbols/lib.sh"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
options=()
while [ "${1:---}" != -- ]; do
	options+=("$1")
	shift
done
shift

# In the format of "docker save". Only a and b have GNU build ids.
make_image() { # BUILD [CC-OPTION...]
	local root=$work/root-$1

	build_server "$1" "$root/app" "${@:2}"
	[ "$1" != a ] || build_server e "$root/other" -Wl,--build-id=none
	add_userland "$root" "$root/app/server"
	tar -cf "$work/layer.tar" -C "$root" --owner=0 --group=0 .
	jq -n --arg layer "sha256:$(sha256sum <"$work/layer.tar" | cut -c1-64)" '{architecture: "amd64",
		os: "linux", config: {Env: ["PATH=/bin"]}, rootfs: {type: "layers", diff_ids: [$layer]}}' >"$work/config.json"
	jq -n --arg name "localhost/server:$1" '[{Config: "config.json", RepoTags: [$name], Layers: ["layer.tar"]}]' \
		>"$work/manifest.json"
	tar -cf "$work/images/$1.tar" -C "$work" manifest.json config.json layer.tar
	rm -r "$root"
}

mkdir "$work"/{images,home}
make_image a
make_image b
make_image c -Wl,--build-id=none
make_image d -Wl,--build-id=none
build_server node "$work/app"
share=${KCGMAP_LOGS:-$work}/recordings
"$TESTS/node/run.sh" "${options[@]}" -n -s "$share" -x "$work/images:/kcgmap/images" -x "$work/app:/app" -- \
	bash /kcgmap/tests/node/cases/symbols.sh "$@"
check_eq "the node's half passes" 0 "$?"

for mode; do
	folded=$(HOME=$work/home kcgmap perf report -f -i "$share/$mode.data" -o folded 2>"$work/log")
	check_eq "$mode: each process has all its own functions, and none of another build" \
		"$(named w.{a,b,c}-steady w.d-{job,copies} w.b-jit w.e-volume w.node)" "$(functions <<<"$folded")"
	check_match "$mode: the node's kernel has names" ';w\.[^ ]*;do_syscall_64;' "$folded"
	check_match "$mode: a stripped program is pointed out" \
		'shop/copies(-node1)?: no function name for [0-9.]+% of .* in /bin/busybox \(stripped\)' "$(<"$work/log")"
	note "$(<"$work/log")" "$(wc -c "$share/$mode".data*)"
done
finish
