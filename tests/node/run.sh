#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# usage: tests/node/run.sh LAYOUT [OPTION...] -- COMMAND...
#
# Runs COMMAND as root on a throwaway Kubernetes node: systemd, containerd, runc, the kubelet and
# six pods. LAYOUT is one of tests/node/layouts.sh, such as v2-systemd. The first run of a kind
# of node boots it and saves it in the cache; every run resumes a copy of that, in seconds.
# The module isn't loaded. The status and /kcgmap are as for tests/vm/run.sh.
#   -a              add etcd and kube-apiserver, with RBAC; otherwise all pods are static
#   -n              no pods yet: COMMAND may call add_default_pods from tests/node/lib.sh
#   -k KERNEL       a stock kernel of tests/vm/kernels (6.12, or 6.1 for v1 and hybrid)
#   -t SECONDS      time limit, not counting the first boot (300)
#   -c, -m, -s, -x, -p   as for tests/vm/run.sh
set -euo pipefail
# shellcheck source=tests/vm/guest.sh
. "${0%/*}/../vm/guest.sh"
# shellcheck source=tests/node/layouts.sh
. "$TOP/tests/node/layouts.sh"

BOOT_LIMIT=900
BOOT_FILES=("$TOP"/tests/node/{up,cluster,layouts}.sh)
RUNTIME=${KCGMAP_CONTAINERD_BIN:-}

make_initramfs() {
	local root=$WORK/boot

	mkdir -p "$root"/{bin,dev,root,overlay/node}
	cp "$TOP/tests/node/init" "$root"
	cp "$(type -P busybox)" "$root/bin"
	add_boot_modules "$root" node
	cp "${BOOT_FILES[@]}" "$root/overlay/node"
	echo "LAYOUT=$LAYOUT API=$API PODS=$PODS" >"$root/overlay/node/settings"
	[ -z "$RUNTIME" ] || install -D -t "$root/overlay/usr/bin" "$RUNTIME"/{containerd*,ctr}
	pack_initramfs "$root" "$SAVED/initramfs"
}

# Returns as run_qemu. The devices must be the same when saving and when resuming.
run_node() { # SECONDS DISK PAYLOAD ARGUMENT...
	truncate -s 2G "$3"
	run_qemu "$1" -initrd "$SAVED/initramfs" -append "$CMDLINE" \
		-drive "if=virtio,format=qcow2,cache=unsafe,file=$2" \
		-drive "if=virtio,format=raw,readonly=on,file=$3" "${@:4}"
}

tell_qemu() { # COMMAND...
	printf '%s\n' "$@" 1<>"$WORK/monitor.in"
}

# Fails once QEMU has ended.
pause() {
	sleep 0.5
	[ -p "$WORK/monitor.in" ]
}

save_when_ready() {
	until grep -qsa node-ready "$LOGS/console.log"; do
		pause || return 0
	done
	tell_qemu 'migrate_set_parameter max-bandwidth 100G' 'migrate_set_parameter downtime-limit 600000' \
		"migrate \"exec:zstd -q --fast=3 -T0 >'$SAVED/memory'\""
	# That command can return before the saving has ended.
	until grep -qaE 'status: (completed|failed)' "$WORK/monitor.out"; do
		tell_qemu 'info migrate'
		pause || return 0
	done
	tell_qemu quit
}

boot_and_save() {
	local status=0

	say "booting a $LAYOUT node, to be saved in $SAVED"
	make_initramfs
	qemu-img create -q -f qcow2 -F raw -b "$DISK/disk.img" "$SAVED/disk.qcow2"
	mkfifo "$WORK/monitor.in"
	: >"$WORK/monitor.out"
	take_turn
	save_when_ready 8>&- &
	run_node "$BOOT_LIMIT" "$SAVED/disk.qcow2" "$WORK/empty" -monitor "pipe:$WORK/monitor" || status=$?
	rm "$WORK/monitor.in"
	cp "$WORK/monitor.out" "$LOGS/monitor.log"
	if [ "$status" != 0 ] || ! grep -qa 'status: completed' "$WORK/monitor.out" ||
		grep -aqE "$KERNEL_FAULT" "$LOGS/console.log"; then
		guest_failed "the $LAYOUT node comes up"
		exit "$BENCH_FAILED"
	fi
	mv "$LOGS/console.log" "$SAVED"
}

# A library that the disk has already is replaced only by a newer one.
add_libraries() { # ROOT
	local path dir=$1/usr/lib/x86_64-linux-gnu

	mkdir -p "$dir"
	libraries "$1" | while read -r path; do
		if [[ $path == */lib32/* || $path == */ld-linux.so.* ]]; then
			install -D "$path" "$1/usr${path#/usr}"
		elif ! grep -qxF "${path##*/}" "$DISK/libraries"; then
			cp -L "$path" "$dir"
		elif host_is_newer && [[ ! ${path##*/} =~ ^(ld-linux|lib(c|m|resolv)\.so) ]]; then
			cp -L "$path" "$dir"
		fi
	done
	cp -P "$1"/kcgmap/lib/* "$dir"
}

LAYOUT=${1:--}
[ "$LAYOUT" != -h ] || usage 0
[[ $LAYOUT != -* ]] || usage 2 >&2
set_layout "$LAYOUT" || die "no layout '$LAYOUT' in tests/node/layouts.sh"
[[ $LAYOUT != v2-cri-driver || -n $RUNTIME ]] ||
	die "$LAYOUT needs containerd 2, which Debian 12 lacks: set KCGMAP_CONTAINERD_BIN to its bin folder"
shift
KERNEL=$LAYOUT_KERNEL CPUS=2 MEMORY=3072 LIMIT=300 FILES=node-files API=0 PODS=1
while getopts "an$GUEST_OPTIONS" option; do
	case $option in
	a) API=1 ;;
	n) PODS=0 ;;
	*) guest_option "$option" ;;
	esac
done
shift $((OPTIND - 1))
[ $# -gt 0 ] || usage 2 >&2

umask 022
prepare_guest
[ -d "$KERNEL_DIR/modules" ] || die "the kernel $KERNEL has no disk driver: a node needs a stock one"
[ -z "$SYSROOT" ] || die "the kernel $KERNEL is for arm64: a node is x86-64"
DISK=$("$TOP/tests/node/rootfs.sh")
add_payload "$WORK/root" "$@"
# It may have been built for the quick guest. On a node, the pods' program exists only in their image.
rm -f "$WORK/root/kcgmap/bin/burn"
add_libraries "$WORK/root"

choose_machine ''
CMDLINE+=" cryptomgr.notests systemd.show_status=0 systemd.unit=node.target $LAYOUT_CMDLINE"
mkdir "$WORK/share"
share_folder share "${SHARE:-$WORK/share}"
share_folder logs "$LOGS"
# The month is part of the key because the kubelet's certificate expires.
KEY=$({
	cat "${BOOT_FILES[@]}" "$TOP/tests/node/init"
	stat -c '%n %Y' "$DISK/stamp" "$KERNEL_DIR/stamp" "$QEMU_DIR/stamp" ${RUNTIME:+"$RUNTIME/containerd"}
	echo "$ACCEL $CPUS $MEMORY $CMDLINE $API $PODS $(date +%Y-%m)"
} | digest)
SAVED=$CACHE/node/$LAYOUT-$KEY
# Opened here, so that a turn taken for the first boot lasts for the run as well.
exec 8>"$CACHE/guest.lock"
cached "$SAVED" "$KEY" boot_and_save
touch "$SAVED"
find "$CACHE/node" -mindepth 1 -maxdepth 1 -type d -mtime +14 -exec rm -rf {} +

qemu-img create -q -f qcow2 -F qcow2 -b "$SAVED/disk.qcow2" "$WORK/disk.qcow2"
take_turn
date +%s >"$WORK/root/kcgmap/date"
tar -cf "$WORK/payload" -C "$WORK/root" --owner=0 --group=0 .
status=0
run_node "$LIMIT" "$WORK/disk.qcow2" "$WORK/payload" -incoming "exec:zstd -dc '$SAVED/memory'" || status=$?
verdict "$status"
