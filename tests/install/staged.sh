#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# "make install" with DESTDIR or PREFIX, and dkms.conf. Runs on the host.
set -uo pipefail
# shellcheck source=tests/lib.sh
. "${0%/*}/../lib.sh"

TOP=${TESTS%/*}
VERSION=$(sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' "$TOP/dkms.conf")
WORK=$(mktemp -d)
trap 'rm -rf "$WORK"' EXIT
unset MAKEFLAGS DESTDIR PREFIX

# Whatever would change the running system only leaves a mark.
mkdir "$WORK/bin"
for tool in dkms modprobe rmmod depmod systemctl ldconfig; do
	printf '#!/bin/sh\necho %s >>%s/touched\nexit 1\n' $tool "$WORK" >"$WORK/bin/$tool"
	chmod +x "$WORK/bin/$tool"
done

run_make() {
	PATH=$WORK/bin:$PATH make -s -C "$TOP" "$@"
}

files() { # DIR
	(cd "$1" && find . ! -type d | cut -c3- | sort)
}

has_files() { # DIR FILE...
	(cd "$1" && ls -L "${@:2}")
}

refuses() { # NAME MESSAGE MAKE-ARGUMENT...
	local output

	output=$(run_make "${@:3}" 2>&1) && output="succeeded"
	check_match "$1" "$2" "$output"
}

test_destdir() {
	local root="$WORK/a stage"

	umask 077
	check "DESTDIR stages" run_make install DESTDIR="$root"
	umask 022
	check "the program, the libraries and the rest are there" has_files "$root/usr/local" \
		bin/kcgmap lib/libkcgmap.{a,so,so.1} include/{,linux/}kcgmap.h include/kcgmap_bpf.h lib/pkgconfig/libkcgmap.pc \
		lib/kcgmap/kcgmap-dlfilter.so share/man/man1/kcgmap.1 lib/modules-load.d/kcgmap.conf \
		bin/kubectl{,_complete}-kcgmap share/kcgmap/token.yaml share/bash-completion/completions/kcgmap lib/systemd/system/kcgmap.service
	check "the module's source is where DKMS looks" \
		has_files "$root/usr/src/kcgmap-$VERSION" dkms.conf Kbuild kmod/shared/classify.c
	check_eq "everyone can read it all, whatever the umask" "" "$(find "$root" ! -perm -o+r)"
	check_eq "no file names the stage or has a blank left" "" \
		"$(grep -rlIE "$WORK|@(VERSION|PREFIX|[A-Z]+DIR)@" "$root")"
	check "make uninstall succeeds" run_make uninstall DESTDIR="$root"
	check_eq "and leaves nothing" "" "$(files "$root")$(find "$root" -name '*kcgmap*')"
	check "it needs no Go" run_make install DESTDIR="$root" DKMS=no GO=absent
	check_no_match "and then leaves the plugin out" kubectl "$(files "$root")"
	check_eq "DKMS=no leaves the module out" "" "$(files "$root" | grep -E '^(etc|usr/src)/|modules-load')"
}

links_and_runs() { # CC-OPTION PKG-CONFIG-OPTION
	# shellcheck disable=SC2046,SC2086
	cc $1 -Wall -Wextra -Werror -o "$WORK/version" -x c - -x none \
		$(pkg-config $2 --cflags --libs libkcgmap) <<-END || return
			#include <stdio.h>
			#include <kcgmap.h>
			#include <linux/kcgmap.h>
			int main(void) { return puts(kcgmap_version()) < 0 || !KCGMAP_ABI_VERSION; }
		END
	[ "$("$WORK/version")" = "$VERSION" ]
}

test_prefix() {
	local prefix=$WORK/prefix unit=$WORK/prefix/lib/systemd/system/kcgmap.service
	local -x PKG_CONFIG_PATH=$WORK/prefix/lib/pkgconfig LD_LIBRARY_PATH=$WORK/prefix/lib

	check "PREFIX alone stages too" run_make install PREFIX="$prefix"
	check "the module's source is beneath it" has_files "$prefix" "src/kcgmap-$VERSION/Kbuild"
	check_eq "pkg-config has the version, under both names" "$VERSION $VERSION" \
		"$(pkg-config --modversion libkcgmap) $(pkg-config --modversion kcgmap)"
	check "a program links the shared library through pkg-config" links_and_runs '' ''
	check "and the static one" links_and_runs -static --static
	check_eq "systemd finds no fault in the unit" "" \
		"$(MANPATH=$prefix/share/man systemd-analyze verify "$unit" 2>&1 | grep kcgmap)"
	check "and rates its exposure below 3.5 of 10" \
		systemd-analyze security --offline=true --threshold=35 "$unit"
}

dkms_accepts() { # RELEASE
	# shellcheck source=/dev/null
	(. "$TOP/dkms.conf" && [[ $1 =~ $BUILD_EXCLUSIVE_KERNEL ]])
}

test_kernel_versions() {
	local release accepted=()

	for release in 3.10.0-1160.el7 4.19.0-27-amd64 5.4.0-216-generic 5.9.16 5.10.0-35-amd64 \
		5.15.0-1 6.1.0-1 7.3.1+deb13 10.0.1; do
		! dkms_accepts $release || accepted+=("${release%%[-+]*}")
	done
	check_eq "dkms.conf accepts Linux 5.10 and later" "5.10.0 5.15.0 6.1.0 7.3.1 10.0.1" "${accepted[*]}"

	accepted=()
	for release in 4.18.0-{348.23.1.el8_5,372.9.1.el8,425.3.1.rt7.213.el8,553.el8_10}.x86_64 4.18.0-553-generic; do
		! dkms_accepts "$release" || accepted+=("${release:7:3}")
	done
	check_eq "and of 4.18, only that of RHEL 8.6 and later" "372 425 553" "${accepted[*]}"
	check_eq "it asks for the options that the build does" \
		"$(grep -oP '!defined\(\K\w+' "$TOP/kmod/compat/probe.c" | sort)" \
		"$(grep -oP '\bCONFIG_\w+' "$TOP/dkms.conf" | sort)"
}

# The Debian package's postinst, with its absolute paths moved into a tree of stand-ins.
test_postinst() {
	local root=$WORK/image

	mkdir -p "$root"/lib/modules/{6.1.0-1,6.1.0-2}
	printf '#!/bin/sh\necho "$@"\n' >"$WORK/hook"
	install -D "$WORK/hook" "$root/etc/kernel/postinst.d/kcgmap"
	install -D /bin/true "$root/usr/share/kcgmap-dkms/load-module"
	sed -E "s#([[:space:]])/(etc|lib|usr)/#\1$root/\2/#g" "$TOP/packaging/debian/kcgmap-dkms.postinst" \
		>"$WORK/postinst"
	check_eq "the Debian package builds for kernels that aren't running" "6.1.0-1 6.1.0-2" \
		"$(sh "$WORK/postinst" configure | xargs)"
}

# Each library that the program links must be in every list that a build starts from.
test_package_lists() {
	local library deb rpm libraries lacking=''
	local -A packages=(
		[jansson]='libjansson-dev jansson-devel'
		[libbpf]='libbpf-dev libbpf-devel'
		[libcrypto]='libssl-dev openssl-devel'
		[libcurl]='libcurl4-openssl-dev libcurl-devel'
		[libdw]='libdw-dev elfutils-devel'
		[libelf]='libelf-dev elfutils-libelf-devel'
		[liblzma]='liblzma-dev xz-devel'
		[libmicrohttpd]='libmicrohttpd-dev libmicrohttpd-devel'
		[libnl-genl-3.0]='libnl-genl-3-dev libnl3-devel'
		[libseccomp]='libseccomp-dev libseccomp-devel'
		[libtraceevent]='libtraceevent-dev libtraceevent-devel'
		[libzstd]='libzstd-dev libzstd-devel'
		[yaml-0.1]='libyaml-dev libyaml-devel'
		[zlib]='zlib1g-dev zlib-devel'
	)

	# shellcheck disable=SC2016 # make's variable
	libraries=$(run_make --eval='libraries: ; @echo $(PROGRAM_PKGS)' libraries)
	for library in ${libraries:-none}; do
		read -r deb rpm <<<"${packages[$library]:-unknown-$library unknown-$library}"
		lacking+=$(
			cd "$TOP" || exit
			grep -LwF "$deb" docs/install.md packaging/debian/control tests/packages tests/vm/kernel.sh |
				sed "s/$/ lacks $deb; /"
			grep -qwF "$rpm" docs/install.md || echo "docs/install.md lacks $rpm; "
			grep -qF "pkgconfig($library)" packaging/kcgmap.spec.in || echo "the spec lacks $library; "
		)
	done
	check_eq "the docs, the packages and the bench name every library" "" "$lacking"
}

test_package_lists
test_destdir
test_prefix
test_postinst
test_kernel_versions
refuses "a relative PREFIX is refused" "must be an absolute path" install DESTDIR="$WORK/x" PREFIX=usr
refuses "so is a DKMS that is neither yes nor no" "must be yes or no" install DESTDIR="$WORK/x" DKMS=0
check "staging never touched the running system" test ! -e "$WORK/touched"
check_eq "the version is written only in dkms.conf" "" \
	"$(cd "$TOP" && grep -rlFw "$VERSION" Makefile Kbuild packaging include user --exclude='*.o' --exclude='*.symbols')"
finish
