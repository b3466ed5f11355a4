#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# The plugin builds for each system, and krew's manifest describes the archives.
set -uo pipefail
# shellcheck source=tests/lib.sh
. "${0%/*}/../lib.sh"

TOP=${TESTS%/*}
VERSION=$(sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' "$TOP/dkms.conf")
WORK=$(mktemp -d)
trap 'rm -rf "$WORK"' EXIT
unset MAKEFLAGS
cd "$WORK" || exit

check "make krew succeeds" make -C "$TOP" krew DIST="$WORK" KREW_URL=https://example.org/files/ || finish
built=''
while read -r os arch uri sum program; do
	archive=${uri#https://example.org/files/}
	mkdir "$os-$arch" && tar -xf "$archive" -C "$os-$arch"
	check_eq "$archive has its checksum and its system" "$sum $arch $os" "$(sha256sum <"$archive" | cut -c1-64) $(
		go version -m "$os-$arch/$program" | grep -oP 'GO(ARCH|OS)=\K.*' | xargs)"
	built+=" $os"
done < <(sed -nE 's/.*\{os: (.*), arch: (.*)\}/\1 \2/p; s/^ *(uri|sha256|bin): //p' kcgmap.yaml | xargs -n 5)
check_eq "there is one for each system" " linux linux darwin darwin windows" "$built"
check_eq "it knows its version" "kubectl-kcgmap $VERSION" "$(linux-amd64/kubectl-kcgmap --version)"
finish
