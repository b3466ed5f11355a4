#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# build.sh VERSION TARBALL WORK OUT: unpack TARBALL in WORK, build the packages and put them in OUT.
set -euo pipefail

version=$1 tarball=$2 work=$3 out=$(realpath "$4")

rm -rf "$work"
mkdir -p "$work"
tar -xzf "$tarball" -C "$work"
cd "$work/kcgmap-$version"
cp -a packaging/debian .

# Generated, so that the version is written only in dkms.conf.
cat >debian/changelog <<CHANGELOG
kcgmap ($version) unstable; urgency=medium

  * Release $version.

 -- $(sed -n 's/^Maintainer: //p' debian/control)  $(date -R -d "@${SOURCE_DATE_EPOCH:-$(date +%s)}")
CHANGELOG

# The variables of the make that called us, such as B and OUT, are not meant for this tree.
env -u MAKEFLAGS -u B -u OUT dpkg-buildpackage --build=binary --no-sign
mv ../*.deb ../*.buildinfo ../*.changes "$out"
