#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# usage: tests/install/debian.sh [STAGE...]
#
# Installs kcgmap on a clean Debian 12 in QEMU, one boot for each stage (default: all):
#   install  the packages
#   kernel   after "install": kernels that the module doesn't support, and one that it does
#   upgrade  after "kernel": boots that kernel, upgrades the packages and purges them
#   source   on a clean system again: "make install" from a clone of HEAD, and "make uninstall"
# The disks stay in .build/debian, so a later stage can be run again alone.
set -euo pipefail
# shellcheck source=tests/vm/guest.sh
. "${0%/*}/../vm/guest.sh"

CPUS=2 MEMORY=2048 LIMIT=${KCGMAP_LIMIT:-1200}
HERE=$TOP/tests/install
STATE=$BUILD/debian
VERSION=$(sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' "$TOP/dkms.conf")

quietly() { # WHAT COMMAND...
	say "$1"
	"${@:2}" >"$LOGS/host.log" 2>&1 || die "$1 failed: $(tail -n 20 "$LOGS/host.log")"
}

payload_install() {
	quietly "building the packages" make -C "$TOP" deb DIST="$WORK/dist"
	cp "$WORK"/dist/*.deb "$PAYLOAD"
}

payload_kernel() {
	cp "$DEBIAN"/kernel/*.deb "$PAYLOAD"
}

payload_upgrade() {
	local next=$WORK/kcgmap-$VERSION

	make -s -C "$TOP" dist libkcgmap.so DIST="$WORK"
	tar -xzf "$next.tar.gz" -C "$WORK"
	sed -i "s/^PACKAGE_VERSION=.*/PACKAGE_VERSION=\"$VERSION.1\"/" "$next/dkms.conf"
	quietly "building the packages as version $VERSION.1" make -C "$next" deb
	cp "$next"/.build/dist/*.deb "$PAYLOAD"
	cc -O2 -Wall -Wextra -I"$TOP/include" -o "$PAYLOAD/reader" "$HERE/debian/reader.c" \
		-L"$TOP" -lkcgmap
}

# The program is compiled here, since that would take a quarter of an hour under emulation.
payload_source() {
	git clone -q "file://$TOP" "$PAYLOAD/clone"
	quietly "building a clone" make -C "$PAYLOAD/clone" user
}

make_payload() { # STAGE
	PAYLOAD=$WORK/payload-$1
	mkdir -p "$PAYLOAD/tests"
	"payload_$1"
	cp -r "$TOP/tests/lib.sh" "$TOP/tests/vm" "$HERE" "$PAYLOAD/tests"
	echo "VERSION=$VERSION bash /kcgmap/tests/install/debian/stages/$1.sh" >"$PAYLOAD/command"
	printf '%s\n' '#!/bin/sh' 'ln -sfn /tmp /kcgmap && mkdir -p /share' \
		'exec bash /kcgmap/tests/vm/command.sh' >"$PAYLOAD/run"
	chmod +x "$PAYLOAD/run"
	tar -cf "$PAYLOAD.tar" --owner=0 --group=0 -C "$PAYLOAD" .
	truncate -s %1M "$PAYLOAD.tar"
}

boot() { # STAGE PARENT-DISK KERNEL
	local disk=$STATE/$1.qcow2 format=qcow2 status=0

	[ -e "$2" ] || die "stage $1 continues from $2: run the stage before it"
	LOGS=$ALL_LOGS/$1 KERNEL=$3
	mkdir -p "$LOGS"
	make_payload "$1"
	[[ $2 != *.img ]] || format=raw
	# One disk for both, since 6.12 numbers two in no fixed order.
	qemu-img create -q -f qcow2 -b "$2" -F $format "$disk" 5G
	qemu-io -c "write -q -s $PAYLOAD.tar 4G $(stat -c %s "$PAYLOAD.tar")" "$disk"
	ln -sf "$DEBIAN/vmlinuz-$3" "$KERNEL_DIR/vmlinuz"
	choose_machine ''
	take_turn
	run_qemu "$LIMIT" -drive "file=$disk,if=none,id=root,cache=unsafe" \
		-device nvme,serial=root,drive=root \
		-append "$CMDLINE root=/dev/nvme0n1 rootwait rw cryptomgr.notests systemd.show_status=0
			systemd.wants=test.service" || status=$?
	exec 8>&-
	verdict "$status"
}

[ $# != 0 ] || set -- install kernel upgrade source
for stage; do
	declare -F "payload_$stage" >/dev/null || usage 2 >&2
done

DEBIAN=$("$HERE/debian/disk.sh")
# Not under the checkout, which the clone must do without.
WORK=$(mktemp -d)
trap 'rm -rf "$WORK"' EXIT
KERNEL_DIR=$WORK SYSROOT=''
ALL_LOGS=${KCGMAP_LOGS:-$BUILD/logs/$(date +%Y%m%d-%H%M%S)-debian-$$}
mkdir -p "$STATE"

result=0
for stage; do
	case $stage in
	install | source) boot "$stage" "$DEBIAN/disk.img" first ;;
	kernel) boot kernel "$STATE/install.qcow2" first ;;
	upgrade) boot upgrade "$STATE/kernel.qcow2" second ;;
	esac || result=1
done
exit $result
