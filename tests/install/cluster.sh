#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# usage: tests/install/cluster.sh chart|chart-bpf|chart-module|plugin|service|two-nodes [ARGUMENT...]
#
# Runs that case of tests/node/cases on a node with an API server, and brings along what it needs.
# The images come from image.sh, or from the folder $KCGMAP_IMAGES if that is set.
set -euo pipefail
# shellcheck source=tests/vm/host.sh
. "${0%/*}/../vm/host.sh"

bring_chart() { # IMAGE...
	local image

	cp -r "$TOP/packaging/chart" "$SHARE"
	for image; do
		if [ -n "${KCGMAP_IMAGES:-}" ]; then
			cp "$KCGMAP_IMAGES/$image.tar" "$SHARE"
		else
			"$TOP/tests/install/image.sh" "$image" "$SHARE/$image.tar"
		fi
	done
	OPTIONS+=(-x "$("$TOP/tests/node/tool.sh" helm)")
}

# Two programs at one path, as such programs ship: C without frame pointers, and stripped Go.
bring_checkout() {
	local version

	mkdir "$SHARE"/v{1,2}
	cc -O1 -fno-inline -fomit-frame-pointer -static -Dhash=price_v1 -Dinsert=rank_v1 \
		-o "$SHARE/v1/checkout" "$TOP/tests/node/images/burn.c"
	CGO_ENABLED=0 go build -ldflags='-s -w' -o "$SHARE/v2/checkout" "$TOP/tests/install/plugin/checkout.go"
	for version in v1 v2; do
		"$TOP/tests/install/image.sh" "$SHARE/$version" "$SHARE/checkout-$version.tar" "checkout:$version"
	done
}

# As an operator would: the module for this kernel, signed, beside one for another.
bring_prebuilt() {
	local sign

	mkdir "$SHARE/prebuilt"
	cp "$("$TOP/tests/vm/module.sh" 6.1)/kcgmap.ko" "$SHARE/prebuilt/a.ko"
	cp "$("$TOP/tests/vm/module.sh" 6.12)/kcgmap.ko" "$SHARE/prebuilt/b.ko"
	openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=operator -keyout "$SHARE/key" -out "$SHARE/cert" 2>/dev/null
	sign=$(echo "$("$TOP/tests/vm/kernel.sh" 6.12)"/headers/usr/lib/linux-kbuild-*/scripts/sign-file)
	"$sign" sha256 "$SHARE"/{key,cert,prebuilt/b.ko}
}

# As their packages would install them. The cache's copy has been pointed at the cache.
bring_headers() {
	local headers

	headers=$("$TOP/tests/vm/kernel.sh" 6.12)/headers
	tar -cf "$SHARE/headers.tar" -C "$headers" --owner=0 --group=0 usr
	echo "$headers" >"$SHARE/headers.prefix"
}

fetch_veth() { # RELEASE
	use_debian bookworm amd64
	unpack_debs "$CACHE/veth/image" "linux-image-$1"
	xz -dcf "$CACHE/veth/image/lib/modules/$1"/kernel/drivers/net/veth.ko* >"$CACHE/veth/veth.ko"
	rm -rf "$CACHE/veth/image"
}

# Two nodes in one guest need a network between them, and one gets a kubelet from before 1.33.
bring_two_nodes() {
	local release

	release=$(readlink "$("$TOP/tests/vm/kernel.sh" 6.12)/build")
	release=${release##*/linux-headers-}
	cached "$CACHE/veth" "$release" fetch_veth "$release"
	cp "$CACHE/veth/veth.ko" "$SHARE"
	OPTIONS+=(-x "$("$TOP/tests/node/tool.sh" kubelet 1.32.3):/kcgmap/bin/old-kubelet" -t 2400)
}

SHARE=$(mktemp -d)
trap 'rm -rf "$SHARE"' EXIT
NODE=(v2-systemd -k 6.12)
OPTIONS=(-a -t "${KCGMAP_LIMIT:-1200}" -s "$SHARE")
case ${1-} in
chart) bring_chart daemon ;;
chart-bpf)
	bring_chart daemon
	NODE=(hybrid-cgroupfs)
	;;
chart-module)
	bring_chart daemon module
	bring_headers
	bring_prebuilt
	;;
plugin | two-nodes)
	[ "$1" = plugin ] || bring_two_nodes
	bring_chart tools
	bring_checkout
	make -s -C "$TOP" plugin >&2
	OPTIONS+=(-x "$TOP/kubectl-kcgmap")
	;;
service) make -s -C "$TOP" install DESTDIR="$SHARE/stage" DKMS=no >&2 ;;
*) usage 2 >&2 ;;
esac
"$TOP/tests/node/run.sh" "${NODE[@]}" "${OPTIONS[@]}" -- bash "/kcgmap/tests/node/cases/$1.sh" "${@:2}"
