#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# usage: tests/vm/kernel.sh KERNEL
#
# Downloads or builds a kernel of tests/vm/kernels, once, and prints its folder in the cache:
#   vmlinuz    the image
#   build/     what KDIR names, unless Debian has no headers for it
#   modules/   the modules that guests need, with their load order in *.order
#   make-args  what else make needs to build a module for it, if anything
#   bin/       its own compiler, if the host's won't do
#   sysroot/   user space, if it is for another architecture
set -euo pipefail
# shellcheck source=tests/vm/host.sh
. "${0%/*}/host.sh"

SOURCE=$CACHE/linux-source
# What a guest of another architecture runs, and what the programs are built against for it.
SYSROOT_PACKAGES=(
	bash busybox-static jq strace util-linux libc6-dev libcmocka-dev libbpf-dev libcurl4-openssl-dev
	libdw-dev libelf-dev libiberty-dev libjansson-dev libmicrohttpd-dev libnl-genl-3-dev libssl-dev
	liblzma-dev libseccomp-dev libtraceevent-dev libyaml-dev libzstd-dev zlib1g-dev
)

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

	image=linux-image-$FROM
	[ "$COMPILER" = none ] || image=$(depends "$image" '^linux-image-')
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
	sed -i "s|\([ =]\)/usr/src/|\1$root/usr/src/|" "$DIR/build/Makefile"
}

# The tools that come with the headers have to run on the host.
unpack_host_kbuild() (
	kbuild=$(depends "$(basename "$(readlink "$DIR/build")")" '^linux-kbuild')
	use_debian "$SUITE" amd64
	unpack_debs "$DIR/headers" "$kbuild"
)

# A newer suite's tools need its C library. Pointing each at a private copy saves a chroot.
unpack_toolchain() {
	local root=$DIR/toolchain libs=$DIR/toolchain/usr/lib/x86_64-linux-gnu path

	type -P patchelf >/dev/null || die "the compiler of kernel $NAME needs patchelf: run tests/setup.sh test"
	unpack_debs -d "$root" gcc-14 binutils pahole libssl3t64
	mkdir "$DIR/bin"
	ln -s "$root"/usr/bin/{x86_64-linux-gnu-*,as,ld,pahole} "$DIR/bin"
	find "$root"/usr/{bin,libexec} "$DIR"/headers/usr/lib/linux-kbuild* -type f -perm -u+x |
		while read -r path; do
			patchelf --print-interpreter "$path" &>/dev/null || continue
			patchelf --force-rpath --set-rpath "$libs" "$path"
			patchelf --set-interpreter "$libs/ld-linux-x86-64.so.2" "$path"
		done
}

unpack_sysroot() {
	local link

	say "downloading Debian's $ARCH libraries into $DIR/sysroot"
	use_debian "$SUITE" "$ARCH"
	unpack_debs -d "$DIR/sysroot" "${SYSROOT_PACKAGES[@]}"
	unpack_debs "$DIR/sysroot" linux-perf
	find "$DIR/sysroot" -type l -lname '/*' | while read -r link; do
		ln -sfn "$DIR/sysroot$(readlink "$link")" "$link"
	done
}

# Debian configures its kernels for gcc. Drop what clang 14 lacks; none of it changes a struct.
configure_for_clang() {
	local options='CC_IS_GCC|GCC_VERSION|CC_IMPLICIT_FALLTHROUGH|CC_HAS_MIN_FUNCTION_ALIGNMENT'

	options+='|FTRACE_MCOUNT_USE_CC|INIT_STACK_ALL_ZERO|MITIGATION_(RETHUNK|SLS)|USE_X86_SEG_SUPPORT'
	options+='|CC_HAS_NAMED_AS|CC_(NO_)?STRINGOP_OVERFLOW|CC_NO_ARRAY_BOUNDS|HAVE_OBJTOOL_NOP_MCOUNT'
	sed -Ei "/CONFIG_($options)\b/d" "$DIR"/build/include/{config/auto.conf,generated/autoconf.h}
	printf 'CONFIG_%s=y\n' CC_IS_CLANG FTRACE_MCOUNT_USE_OBJTOOL >>"$DIR/build/include/config/auto.conf"
}

choose_compiler() {
	if [ "$ARCH" = arm64 ]; then
		unpack_host_kbuild
		echo CC=aarch64-linux-gnu-gcc-12
	elif [ "$COMPILER" = clang ]; then
		configure_for_clang
		echo CC=clang
	elif [ "$COMPILER" = gcc-14 ]; then
		unpack_toolchain >&2
	else
		echo "CC=$COMPILER"
	fi >"$DIR/make-args"
}

fetch_stock() {
	say "downloading Debian's kernel $NAME into $DIR"
	use_debian "$SUITE" "$ARCH"
	unpack_image
	[ "$COMPILER" != none ] || return 0
	unpack_headers
	choose_compiler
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
read -r NAME ARCH SUITE COMPILER FROM < <(awk -v name="$1" '$1 == name ""' "$TOP/tests/vm/kernels") ||
	die "no kernel '$1' in tests/vm/kernels"
DIR=$CACHE/kernels/$NAME
if [[ $FROM == *.config ]]; then
	read -ra FRAGMENTS <<<"$FROM"
	FRAGMENTS=("${FRAGMENTS[@]/#/$TOP/tests/vm/}")
	cached "$DIR" "$(grep -h CONFIG_ "${FRAGMENTS[@]}" | digest)" build_debug
else
	cached "$DIR" "$SUITE $ARCH $FROM" fetch_stock
fi
[ "$ARCH" = amd64 ] || cached "$DIR/sysroot" "$(digest <<<"${SYSROOT_PACKAGES[*]}")" unpack_sysroot
echo "$DIR"
