#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# usage: tests/vm/module.sh [-p PATCH] [-n NAME] KERNEL [MAKE-ARGUMENT...]
#
# Builds the module for a kernel of tests/vm/kernels in a copy of its source, and prints the
# copy's folder. Kernels with KUnit get tests/kunit/kcgmap_kunit.ko too.
#   -p PATCH  apply PATCH (-p1) to the copy first
#   -n NAME   keep this build apart from the kernel's usual one
set -euo pipefail
# shellcheck source=tests/vm/host.sh
. "${0%/*}/host.sh"

# Only files whose content differs are touched, so that kbuild redoes no more than it must.
copy_source() {
	local fresh=$DIR.new path

	rm -rf "$fresh"
	mkdir -p "$fresh" "$DIR"
	(cd "$TOP" && find Kbuild dkms.conf kmod include tests/kunit -type f ! -name '.*' \
		! -name '*.o' ! -name '*.ko' -exec cp --parents -t "$fresh" {} +) 2>/dev/null || true
	[ -z "$PATCH" ] || patch -s -p1 -d "$fresh" <"$PATCH" || die "$PATCH no longer applies"
	(cd "$fresh" && find . -type f | sort) >"$DIR.files"
	if [ -e "$DIR/.files" ]; then
		comm -23 "$DIR/.files" "$DIR.files" | (cd "$DIR" && xargs -r rm -f)
	fi
	while read -r path; do
		cmp -s "$fresh/$path" "$DIR/$path" || (cd "$fresh" && cp --parents "$path" "$DIR")
	done <"$DIR.files"
	mv "$DIR.files" "$DIR/.files"
	rm -rf "$fresh"
}

build() {
	local args=() key

	copy_source
	[ ! -e "$KERNEL/make-args" ] || mapfile -t args <"$KERNEL/make-args"
	! grep -q '^CONFIG_KUNIT=y' "$KERNEL/build/.config" || args+=(KCGMAP_KUNIT=1)
	key=$(cd "$DIR" && {
		cat .files
		xargs cat <.files
		stat -c %Y "$KERNEL/stamp"
		echo "${args[*]} $*"
	} | digest)
	[ "$(cat "$DIR/.built" 2>/dev/null)" != "$key" ] || return 0
	say "building the module for ${DIR##*/}"
	rm -f "$DIR/.built"
	make -s -C "$(realpath "$KERNEL/build")" M="$DIR" "${args[@]}" "$@" modules >&2 ||
		die "the module doesn't build for ${DIR##*/}"
	echo "$key" >"$DIR/.built"
}

PATCH='' VARIANT=''
while getopts p:n:h option; do
	case $option in
	p) PATCH=$OPTARG VARIANT=-$(basename "$OPTARG" .patch) ;;
	n) VARIANT=-$OPTARG ;;
	h) usage 0 ;;
	*) usage 2 >&2 ;;
	esac
done
shift $((OPTIND - 1))
[ $# -ge 1 ] || usage 2 >&2

KERNEL=$("$TOP/tests/vm/kernel.sh" "$1")
PATH=$KERNEL/bin:$PATH
DIR=$BUILD/kernel/$1$VARIANT
mkdir -p "$BUILD/kernel"
locked "$DIR.lock" build "${@:2}"
echo "$DIR"
