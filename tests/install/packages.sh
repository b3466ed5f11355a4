#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# Builds the Debian and RPM packages and looks inside. Runs on the host and installs nothing.
set -uo pipefail
# shellcheck source=tests/lib.sh
. "${0%/*}/../lib.sh"

TOP=${TESTS%/*}
VERSION=$(sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' "$TOP/dkms.conf")
WORK=$(mktemp -d)
trap 'rm -rf "$WORK"' EXIT
unset MAKEFLAGS

deb_files() { # FILE
	dpkg-deb --fsys-tarfile "$1" | tar -t | cut -c2-
}

rpm_query() { # ARGUMENT...
	rpm --dbpath "$WORK/rpmdb" -qp "$@"
}

holds() { # PACKAGE-FILE PATH-ENDING...
	local files ending

	case $1 in
	*.deb) files=$(deb_files "$1") ;;
	*.rpm) files=$(rpm_query -l "$1") ;;
	esac
	for ending in "${@:2}"; do
		grep -q "/$ending\$" <<<"$files" || ! echo "no $ending" || return
	done
}

check_contents() { # PROGRAM MODULE LIBRARY DEVELOPMENT
	check "${1##*/} has the program and its service" holds "$1" usr/bin/kcgmap \
		system/kcgmap.service kcgmap/kcgmap-dlfilter.so 'man1/kcgmap.1.*' completions/kcgmap \
		share/kcgmap/token.yaml
	check "${2##*/} has the module's source" holds "$2" "usr/src/kcgmap-$VERSION/dkms.conf" \
		Kbuild kmod/shared/classify.c include/uapi/kcgmap.h modules-load.d/kcgmap.conf
	check "${3##*/} has the library" holds "$3" libkcgmap.so.1
	check "${4##*/} has what a profiler builds with" holds "$4" include/kcgmap.h \
		include/linux/kcgmap.h libkcgmap.so libkcgmap.a pkgconfig/libkcgmap.pc
}

cd "$WORK" || exit
check "make deb succeeds" make -C "$TOP" deb B="$WORK/build" DIST="$WORK"
check_contents {kcgmap,kcgmap-dkms,libkcgmap1,libkcgmap-dev}_"$VERSION"_*.deb
check_match "the library needs only libc" '^libc6 \([^,]*$' "$(dpkg-deb -f libkcgmap1_*.deb Depends)"
check "lintian finds no error and no warning" lintian --allow-root --fail-on error,warning ./*.changes

check "make rpm succeeds" make -C "$TOP" rpm B="$WORK/build" DIST="$WORK"
check_contents {kcgmap,kcgmap-dkms,libkcgmap,libkcgmap-devel}-"$VERSION"-1.*[^c].rpm
check_match "the RPM registers this version with DKMS" "dkms add -m kcgmap -v $VERSION " \
	"$(rpm_query --scripts kcgmap-dkms-*.rpm)"
finish
