#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# usage: release.sh VERSION URL FOLDER BUILD-COMMAND...
# Run by "make krew". Leaves an archive of the plugin for each system in FOLDER, and beside them
# krew's manifest, which says that they are published below URL.
set -euo pipefail

VERSION=$1 URL=${2%/} DIST=$3
WORK=$(mktemp -d)
trap 'rm -rf "$WORK"' EXIT
cp LICENSE COPYING "$WORK"

cat >"$WORK/manifest" <<END
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: kcgmap
spec:
  version: v$VERSION
  homepage: $URL
  shortDescription: Profile workloads across a cluster
  description: |
    Records a workload with perf on all its nodes and prints one flame graph,
    and shows which workloads use the CPUs and which wait.
  caveats: The cluster needs kcgmap's Helm chart, of the same version.
  platforms:
END
for platform in {linux,darwin}/{amd64,arm64} windows/amd64; do
	os=${platform%/*} arch=${platform#*/} program=kubectl-kcgmap
	archive=kubectl-kcgmap-$VERSION-$os-$arch.tar.gz
	[ "$os" != windows ] || program+=.exe
	GOOS=$os GOARCH=$arch env -C packaging/kubectl "${@:4}" -o "$WORK/$program"
	tar -czf "$DIST/$archive" -C "$WORK" --owner=0 --group=0 "$program" LICENSE COPYING
	cat >>"$WORK/manifest" <<-END
		  - selector:
		      matchLabels: {os: $os, arch: $arch}
		    uri: $URL/$archive
		    sha256: "$(sha256sum <"$DIST/$archive" | cut -c1-64)"
		    bin: $program
	END
done
cp "$WORK/manifest" "$DIST/kcgmap.yaml"
