#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# usage: tests/install/image.sh daemon|module|tools FILE
#        tests/install/image.sh FOLDER FILE NAME:TAG
#
# Writes an OCI archive with what that stage of packaging/container/Containerfile has, under the
# name that the chart expects. It only unpacks Debian's packages, so it needs no engine or registry.
# The second form writes one that holds FOLDER, as localhost/NAME:TAG.
set -euo pipefail
# shellcheck source=tests/vm/host.sh
. "${0%/*}/../vm/host.sh"

CONTAINERFILE=$TOP/packaging/container/Containerfile
# What the images use of Debian's slim image.
BASE=(base-files bash coreutils dash diffutils findutils grep mawk sed)

make_base() { # SUITE PACKAGE...
	local root=$BASE_DIR/root

	use_debian "$1" amd64
	unpack_debs -d "$root" "${BASE[@]}" "${@:2}"
	ln -sf mawk "$root/usr/bin/awk"
	# Only a link-time optimiser and sanitizers, and a third of the compiler's size.
	rm -f "$root"/usr/lib{,exec}/gcc/*/*/{lto1,lib*san.a} "$root"/usr/bin/*lto-dump*
	rm -f "$root"/usr/lib/*/lib*san.so*
	# An emulated node takes minutes to import an image. Nothing here runs a script of Perl or Python.
	rm -rf "$root"/usr/{lib/python3*,bin/{python3*,perl*},share/perl*,lib/*/{perl,perl-base}}
	rm -rf "$root"/usr/lib/*/{gconv,security,lib{db-5,sqlite3,gio-2,gobject-2,mvec}[.-]*}
	tar -cf "$BASE_DIR/layer.tar" -C "$root" --owner=0 --group=0 .
	rm -rf "$root"
}

add_daemon() {
	install -D -t "$WORK/top/usr/bin" "$WORK/stage/usr/bin/kcgmap"
}

add_tools() {
	add_daemon
	install -D -t "$WORK/top/usr/lib/kcgmap" "$WORK"/stage/usr/lib/kcgmap/*
	cp "$TOP"/packaging/container/kcgmap-tools "$WORK/top/usr/bin"
}

add_module() {
	install -D "$TOP/packaging/container/load-module" "$WORK/top/usr/bin/kcgmap-load-module"
	cp -r "$WORK/stage/usr/src" "$WORK/top/opt"
}

# Stores FILE and prints its descriptor.
blob() { # MEDIA-TYPE FILE
	local sum

	sum=$(sha256sum <"$2" | cut -c1-64)
	cp "$2" "$WORK/oci/blobs/sha256/$sum"
	jq -nc --arg type "application/vnd.oci.image.$1" --arg digest "sha256:$sum" \
		--argjson size "$(stat -c %s "$2")" '{mediaType: $type, $digest, $size}'
}

# The JSON array that follows an instruction in our stage of the Containerfile, or null.
instruction() { # NAME
	sed -n "/^FROM .* AS $STAGE\$/,/^\$/s/^$1 //p" "$CONTAINERFILE" | grep . || echo null
}

argument() { # NAME
	sed -n "s/^ARG $1=//p" "$CONTAINERFILE" | tr -d '"'
}

pack() { # NAME:TAG LAYER...
	local layer

	mkdir -p "$WORK/oci/blobs/sha256"
	cd "$WORK"
	for layer in "${@:2}"; do
		blob layer.v1.tar "$layer"
	done | jq -s . >layers.json
	jq --argjson Entrypoint "$(instruction ENTRYPOINT)" --argjson Cmd "$(instruction CMD)" \
		'{architecture: "amd64", os: "linux", rootfs: {type: "layers", diff_ids: map(.digest)},
		config: {$Entrypoint, $Cmd, Env: ["PATH=/usr/sbin:/usr/bin"]}}' layers.json >config.json
	jq --argjson config "$(blob config.v1+json config.json)" '{schemaVersion: 2, $config, layers: .,
		mediaType: "application/vnd.oci.image.manifest.v1+json"}' layers.json >manifest.json
	blob manifest.v1+json manifest.json | jq --arg name "localhost/$1" '{schemaVersion: 2,
		manifests: [. + {annotations: {"io.containerd.image.name": $name}}]}' >oci/index.json
	echo '{"imageLayoutVersion":"1.0.0"}' >oci/oci-layout
	tar -cf "$OUTPUT" -C oci oci-layout index.json blobs
}

case $#,${1-} in
2,daemon) NAME=kcgmap FROM=DAEMON LISTS=(DAEMON) ;;
2,module) NAME=kcgmap-module FROM=MODULE LISTS=(MODULE) ;;
2,tools) NAME=kcgmap-tools FROM=DAEMON LISTS=(DAEMON TOOLS) ;;
3,*) ;;
*) usage 2 >&2 ;;
esac
OUTPUT=$(realpath "$2")
umask 022
WORK=$(mktemp -d)
trap 'rm -rf "$WORK"' EXIT

if [ $# = 3 ]; then
	STAGE=none
	tar -cf "$WORK/top.tar" -C "$1" --owner=0 --group=0 .
	pack "$3" "$WORK/top.tar"
	exit
fi

STAGE=$1 BASE_DIR=$CACHE/images/$1
SUITE=$(argument "${FROM}_BASE" | grep -oP 'debian:\K[a-z]+')
read -ra PACKAGES < <(for list in "${LISTS[@]}"; do argument "${list}_PACKAGES"; done | paste -sd ' ')
cached "$BASE_DIR" "$({ declare -f make_base && echo "$SUITE ${BASE[*]} ${PACKAGES[*]}"; } | digest)" \
	make_base "$SUITE" "${PACKAGES[@]}"
make -s -C "$TOP" install DESTDIR="$WORK/stage" PREFIX=/usr PLUGIN=no >&2
"add_$STAGE"
tar -cf "$WORK/top.tar" -C "$WORK/top" --owner=0 --group=0 .
pack "$NAME:latest" "$BASE_DIR/layer.tar" "$WORK/top.tar"
