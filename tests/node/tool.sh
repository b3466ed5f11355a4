#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# usage: tests/node/tool.sh PROGRAM
#        tests/node/tool.sh kubelet VERSION
#
# Prints the path of kubelet, kubectl, kube-apiserver, kube-controller-manager, kube-scheduler or
# helm. It is taken from the folder $KCGMAP_K8S_BIN, else from PATH, else from conda-forge if
# micromamba is installed, else from Kubernetes' own release (which has no helm).
# A kubelet of another VERSION comes only from the last two.
set -euo pipefail
# shellcheck source=tests/vm/host.sh
. "${0%/*}/../vm/host.sh"

VERSION=${2:-1.34.3}
CONDA=$CACHE/k8s-env${2:+-$2}
PACKAGES=("kubernetes-server=$VERSION" "kubernetes-client=$VERSION" kubernetes-helm)
[ $# = 1 ] || PACKAGES=("kubernetes-node=$VERSION")
RELEASE=$CACHE/k8s-$VERSION

from_conda() {
	[ ! -x "$CONDA/bin/$1" ] || return 0
	type -P micromamba >/dev/null || return 1
	say "installing ${PACKAGES[*]} from conda-forge into $CONDA"
	rm -rf "$CONDA"
	micromamba create -y -q -p "$CONDA" --override-channels -c conda-forge "${PACKAGES[@]}" >&2
}

from_release() {
	local url=${KCGMAP_K8S_RELEASES:-https://dl.k8s.io/release}/v$VERSION/bin/linux/amd64/$1 sum

	say "downloading $url"
	sum=$(curl -fsSL "$url.sha256") || die "can't download $url.sha256; set KCGMAP_K8S_BIN"
	curl -fL --progress-bar -o "$RELEASE/$1/$1" "$url" || die "can't download $url"
	sha256sum --quiet -c <<<"${sum%% *}  $RELEASE/$1/$1" || die "$url has the wrong checksum"
	chmod +x "$RELEASE/$1/$1"
}

[ $# = 1 ] || [ "$#,${1-}" = 2,kubelet ] || usage 2 >&2
if [ $# = 1 ] && [ -n "${KCGMAP_K8S_BIN:-}" ]; then
	[ -x "$KCGMAP_K8S_BIN/$1" ] || die "KCGMAP_K8S_BIN is $KCGMAP_K8S_BIN, which has no $1"
	realpath "$KCGMAP_K8S_BIN/$1"
# A wrapper or a snap would be useless inside a guest.
elif [ $# = 1 ] && path=$(type -P "$1") && path=$(realpath "$path") && [ "${path##*/}" = "$1" ] &&
	[ "$(head -c4 "$path")" = $'\177ELF' ]; then
	echo "$path"
elif locked "$CONDA.lock" from_conda "$1"; then
	echo "$CONDA/bin/$1"
else
	[ "$1" != helm ] || die "helm isn't installed: put it or micromamba on PATH"
	cached "$RELEASE/$1" "$VERSION" from_release "$1"
	echo "$RELEASE/$1/$1"
fi
