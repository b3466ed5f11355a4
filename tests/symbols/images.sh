#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# usage: tests/symbols/images.sh bookworm|trixie|go-nocgo|nodejs
#
# Downloads real programs into the cache, once, and prints their folder:
#   bookworm   a root with Debian 12's redis-server, nginx, Python, Node and JDK
#   trixie     a root with Debian 13's Python, which has trampolines for perf
#   go-nocgo, nodejs   conda-forge's newest Go and Node, in the folder env; these need micromamba
set -euo pipefail
# shellcheck source=tests/vm/host.sh
. "${0%/*}/../vm/host.sh"

unpack_root() {
	use_debian "$NAME" amd64
	unpack_debs -d "$DIR" busybox-static "${PACKAGES[@]}"
	mkdir -p "$DIR"/{dev,proc,tmp}
	ln -sf busybox "$DIR/bin/sh"
	ln -sf busybox "$DIR/bin/sleep"
	printf '%s\n' root:x:0:0::/:/bin/sh >"$DIR/etc/passwd"
	printf '%s\n' root:x:0: >"$DIR/etc/group"
}

[ $# = 1 ] || usage 2 >&2
NAME=$1 DIR=$CACHE/programs/$1
case $NAME in
bookworm) PACKAGES=(redis-server nginx python3 nodejs openjdk-17-jdk-headless) ;;
trixie) PACKAGES=(python3) ;;
go-nocgo | nodejs) type -P micromamba >/dev/null || die "$NAME comes from conda-forge, and micromamba isn't installed" ;;
*) usage 2 >&2 ;;
esac
if [ -v PACKAGES ]; then
	cached "$DIR" "${PACKAGES[*]}" unpack_root
else
	cached "$DIR" "$(date +%Y-%m)" micromamba create -y -q -p "$DIR/env" --override-channels -c conda-forge "$NAME"
fi
echo "$DIR"
