#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# usage: tests/install/debian/disk.sh
#
# Makes a Debian 12 system that has never seen kcgmap, once, and prints its folder in the cache:
#   disk.img        systemd, Linux 6.1 with its headers, and what our packages depend on
#   kernel/*.deb    Linux 6.12 and its headers, not yet installed
#   vmlinuz-first   6.1 and 6.12, for QEMU to boot
#   vmlinuz-second
# The cloud kernels have NVMe and ext4 built in, so they need no initramfs. Their own modules
# are left out, since every depmod would read them all under emulation.
set -euo pipefail
# shellcheck source=tests/vm/host.sh
. "${0%/*}/../../vm/host.sh"

DIR=$CACHE/debian
PACKAGES=(systemd-sysv dbus dkms openssl pkgconf libc6-dev git libnl-genl-3-200 libcurl4
	libbpf1 libdw1 libelf1 libjansson4 liblzma5 libmicrohttpd12 libseccomp2 libssl3 libtraceevent1 libyaml-0-2 libzstd1 zlib1g)

depends() { # PACKAGE REGEX
	apt-cache depends "$1" | awk -v want="$2" '$1 ~ /Depends:/ && $2 ~ want { print $2 }'
}

# xz is slow under emulation.
uncompress_deb() { # FILE
	ar x "$1" data.tar.xz
	xz -d data.tar.xz
	ar d "$1" data.tar.xz
	ar q "$1" data.tar
	rm data.tar
}

fetch_second_kernel() ( # IMAGE-PACKAGE
	mkdir kernel
	cd kernel
	apt-get -qq download "$1" "${1/image/headers}"
	for deb in *.deb; do
		uncompress_deb "$deb"
	done
	dpkg-deb --fsys-tarfile linux-image-*.deb |
		tar -xO --wildcards './boot/vmlinuz-*' >../vmlinuz-second
)

# shellcheck disable=SC2016 # mmdebstrap gives its hooks the new root as $1
bootstrap() { # PACKAGE...
	apt_sources bookworm | INITRD=No env -u APT_CONFIG mmdebstrap --quiet --variant=apt \
		--include="$*" --dpkgopt='path-exclude=/lib/modules/*/kernel/*' \
		--dpkgopt=force-unsafe-io \
		--essential-hook='chroot "$1" dpkg-divert --quiet --no-rename /usr/sbin/update-initramfs' \
		--essential-hook='ln -s /bin/true "$1/usr/sbin/update-initramfs"' \
		--customize-hook="upload ${TOP@Q}/tests/install/debian/test.service /etc/systemd/system/test.service" \
		--customize-hook='systemctl --root="$1" --quiet mask getty.target timers.target' \
		--customize-hook='echo node1 >"$1/etc/hostname"' \
		bookworm root.tar -
}

make_disk() {
	local first second shared

	say "installing Debian in $DIR: about two minutes, once"
	cd "$DIR"
	use_debian bookworm amd64
	first=$(depends linux-image-cloud-amd64 '^linux-image')
	second=$(depends linux-image-6.12-cloud-amd64 '^linux-image')
	# These parts of the second kernel's headers run no hooks, and are ten thousand files.
	mapfile -t shared < <(depends "${second/image/headers}" 'common|kbuild')
	bootstrap "${PACKAGES[@]}" "$first" "${first/image/headers}" "${shared[@]}"
	fakeroot sh -ec 'mkdir root; tar -xf root.tar -C root; mke2fs -q -t ext4 -d root disk.img 4G'
	cp root/boot/vmlinuz-* vmlinuz-first
	rm -rf root root.tar
	fetch_second_kernel "$second"
}

cached "$DIR" "$(cat "$0" "${0%/*}/test.service" | digest)" make_disk
echo "$DIR"
