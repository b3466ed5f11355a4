#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# usage: tests/vm/kernel.sh KERNEL
#
# Downloads or builds a kernel of tests/vm/kernels, once, and prints its folder in the cache:
#   vmlinuz    the image
#   build/     what KDIR names
#   modules/   the modules that guests need, with their load order in *.order
#   make-args  what else make needs to build a module for it, if anything
set -euo pipefail
# shellcheck source=tests/vm/host.sh
. "${0%/*}/host.sh"

SOURCE=$CACHE/linux-source

depends() { # PACKAGE REGEX
	apt-cache depends "$1" | awk -v want="$2" '$1 ~ /Depends:$/ && $2 ~ want { print $2 }'
}

list_modules() { # ROOT RELEASE MODULE...
	local path file

	modprobe -C /dev/null -d "$1" -S "$2" -a --show-depends "${@:3}" |
		awk '$1 == "insmod" && !seen[$2]++ { print $2 }' | while read -r path; do
		file=${path##*/}
		xz -dcf "$path" >"$DIR/modules/${file%.xz}"
		echo "${file%.xz}"
	done
}

unpack_image() {
	local root=$DIR/image image parts release

	image=$(depends "linux-image-$FROM" '^linux-image-')
	# Newer releases split the image from its modules.
	mapfile -t parts < <(depends "$image" '^linux-(binary|modules|base)-[0-9]')
	unpack_debs "$root" "$image" "${parts[@]}"
	release=$(ls "$root/lib/modules")
	cp "$(find "$root" -type f -name 'vmlinuz*' -print -quit)" "$DIR/vmlinuz"

	# Indexing all four thousand modules would take a minute.
	find "$root/lib/modules/" -name '*.ko*' |
		grep -vE '/(fs/(ext4|jbd2|9p|overlayfs|netfs|fscache)/|fs/mbcache|net/9p/|virtio/)' |
		grep -vE '/(virtio_blk|net/dummy|lib/(lib)?crc|crc32c)' | xargs rm
	depmod -b "$root" "$release" 2>/dev/null
	mkdir "$DIR/modules"
	list_modules "$root" "$release" virtio_pci 9pnet_virtio 9p >"$DIR/modules/share.order"
	list_modules "$root" "$release" virtio_pci 9pnet_virtio 9p virtio_blk crc32c ext4 overlay \
		dummy >"$DIR/modules/node.order"
	rm -rf "$root"
}

unpack_headers() {
	local root=$DIR/headers headers parts

	headers=$(depends "linux-headers-$FROM" '^linux-headers-')
	mapfile -t parts < <(depends "$headers" '^linux-(headers-.*-common|kbuild|base-[0-9])')
	unpack_debs "$root" "$headers" "${parts[@]}"
	ln -s "headers/usr/src/$headers" "$DIR/build"
	sed -i "s| /usr/src/| $root/usr/src/|" "$DIR/build/Makefile"
	echo CC=gcc-12 >"$DIR/make-args"
}

fetch_stock() {
	say "downloading Debian's kernel $NAME and its headers into $DIR"
	use_debian "$SUITE" "$ARCH"
	unpack_image
	unpack_headers
}

fetch_source() {
	say "downloading Debian's linux-source-6.12 into $SOURCE"
	use_debian "$SUITE" "$ARCH"
	unpack_debs "$SOURCE/deb" linux-source-6.12
	tar -xf "$SOURCE/deb/usr/src/linux-source-6.12.tar.xz" -C "$SOURCE" --strip-components=1
	rm -rf "$SOURCE/deb"
}

build_debug() {
	local out=$DIR/build

	cached "$SOURCE" 6.12 fetch_source
	say "building the kernel $NAME in $DIR: about 14 CPU-minutes, once"
	cd "$SOURCE"
	make -s O="$out" tinyconfig >/dev/null
	(cd "$out" && "$SOURCE/scripts/kconfig/merge_config.sh" -m .config "${FRAGMENTS[@]}" >/dev/null)
	make -s O="$out" olddefconfig
	make O="$out" -j"$(nproc)" bzImage modules |
		awk '$1 == "CC" && ++n % 100 == 0 { print "# " n " files compiled"; fflush() }'
	cp "$out/arch/x86/boot/bzImage" "$DIR/vmlinuz"
}

[ $# = 1 ] || usage 2 >&2
read -r NAME ARCH SUITE FROM < <(awk -v name="$1" '$1 == name ""' "$TOP/tests/vm/kernels") ||
	die "no kernel '$1' in tests/vm/kernels"
DIR=$CACHE/kernels/$NAME
if [[ $FROM == *.config ]]; then
	read -ra FRAGMENTS <<<"$FROM"
	FRAGMENTS=("${FRAGMENTS[@]/#/$TOP/tests/vm/}")
	cached "$DIR" "$(grep -h CONFIG_ "${FRAGMENTS[@]}" | digest)" build_debug
else
	cached "$DIR" "$SUITE $ARCH $FROM" fetch_stock
fi
echo "$DIR"
