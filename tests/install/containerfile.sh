#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# A real engine builds the three images from the Containerfile, on a base made with mmdebstrap.
# It only uses chroot, so it changes no cgroup and no network of this host. The chart then runs the
# daemon's image on the node.
# shellcheck disable=SC2317  # functions that check calls
set -uo pipefail
# shellcheck source=tests/lib.sh
. "${0%/*}/../lib.sh"
# shellcheck source=tests/vm/host.sh
. "$TESTS/vm/host.sh"

VERSION=$(sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' "$TOP/dkms.conf")
WORK=$(mktemp -d)
trap 'engine rm --all >/dev/null; engine rmi --all --force >/dev/null; rm -rf "$WORK"' EXIT
export BUILDAH_ISOLATION=chroot

engine() { # ARGUMENT...
	buildah --root "$WORK/storage" --runroot "$WORK/run" --storage-driver vfs "$@"
}

# As Debian's slim image, with this host's mirror and proxy.
bootstrap() {
	env -u APT_CONFIG apt-config dump | grep -i '^Acquire::.*proxy' >"$CACHE/base/proxy" || true
	apt_sources bookworm | env -u APT_CONFIG mmdebstrap --quiet --variant=minbase --aptopt="$CACHE/base/proxy" \
		--dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt=force-unsafe-io bookworm "$CACHE/base/root.tar" -
}

make_base() {
	local container

	cached "$CACHE/base" "$(date +%Y-%m)" bootstrap && container=$(engine from scratch) &&
		engine add "$container" "$CACHE/base/root.tar" / && engine commit --rm "$container" localhost/base
}

# The layers are kept, so the program is compiled once.
build() { # TARGET
	engine build --layers --pull-never --build-arg BASE=localhost/base -f "$TOP/packaging/container/Containerfile" \
		--target "$1" -t "localhost/$1" "$TOP"
}

inside() { # IMAGE SCRIPT
	engine run -v "$TOP:/checkout:ro" "$(engine from --pull-never "localhost/$1")" -- bash -ec "$2" 2>&1
}

check "the base is made" make_base || finish
for target in daemon tools module; do
	check "the image $target builds" build $target || finish
done
check_match "the daemon's program runs" "^kcgmap $VERSION" "$(inside daemon 'kcgmap --version')"
openssl req -x509 -newkey ed25519 -nodes -subj /CN=node -keyout /dev/null -out "$WORK/cert" 2>/dev/null
check_eq "its image can copy a certificate" "$(<"$WORK/cert")" "$(inside daemon "mkdir /from /to
	echo '$(<"$WORK/cert")' >/from/kubelet.crt
	sh /checkout/packaging/chart/files/copy-certificate /from /to >/dev/null && cat /to/kubelet.crt")"
check_match "the tools image has perf, and merges a result" 'perf version.*received.*shop +checkout' "$(inside tools '
	cd /tmp && perf --version && numfmt --from=auto 4Gi
	cp /checkout/tests/fixtures/perf/format-1.profile result
	kcgmap-tools v2 send | kcgmap-tools v2 receive a
	echo a | kcgmap-tools v2 merge profile 1')"
check_match "the module's has the source and a compiler" "/opt/kcgmap-$VERSION/Kbuild.*/gcc" \
	"$(inside module 'ls /opt/*/Kbuild && type -p gcc make insmod kcgmap-load-module')"

check "the daemon's image is saved" engine push localhost/daemon "docker-archive:$WORK/daemon.tar:localhost/kcgmap" || finish
KCGMAP_IMAGES=$WORK "$TESTS/install/cluster.sh" chart || fail "the chart runs that image"
finish
