# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=bash
# What the bench's scripts share on the host: paths, the cache and Debian's packages.

TOP=$(cd "${BASH_SOURCE[0]%/*}/../.." && pwd)
BUILD=$TOP/.build
CACHE=${KCGMAP_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/kcgmap}
PATH=$PATH:/usr/sbin:/sbin
mkdir -p "$BUILD" "$CACHE"
CACHE=$(cd "$CACHE" && pwd)
# The variables of a calling make would reach the kernel's build.
unset MAKEFLAGS MAKELEVEL MFLAGS KDIR
shopt -s inherit_errexit

# The bench itself failed, as opposed to the command that it ran.
BENCH_FAILED=125

say() {
	echo "# $*" >&2
}

die() {
	echo "${0##*/}: $*" >&2
	exit "$BENCH_FAILED"
}

usage() {
	sed -n '3,/^[^#]/s/^# \{0,1\}//p' "$0"
	exit "$1"
}

digest() {
	sha256sum | cut -c1-16
}

locked() { # FILE COMMAND...
	(
		flock 9
		"${@:2}" 9>&-
	) 9>"$1"
}

# Runs COMMAND to fill an empty DIR, unless DIR was last filled, to the end, under the same KEY.
cached() { # DIR KEY COMMAND...
	mkdir -p "${1%/*}"
	locked "$1.lock" refill "$@"
}

refill() {
	[ "$(cat "$1/stamp" 2>/dev/null)" != "$2" ] || return 0
	rm -rf "$1"
	mkdir "$1"
	"${@:3}" >&2
	echo "$2" >"$1/stamp"
}

apt_sources() { # SUITE
	local mirror=${KCGMAP_MIRROR:-http://deb.debian.org/debian} release=${1%-backports}
	local deb='deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]'

	echo "$deb $mirror $release main"
	case $1 in
	*-backports) echo "$deb $mirror $1 main" ;;
	bookworm) echo "$deb $mirror-security $1-security main" ;;
	esac
}

# Points apt at a state of its own, in which nothing is installed. It needs no root, and works
# whatever the host's release is. Call it in a subshell.
use_debian() { # SUITE ARCH
	APT=$CACHE/apt/$1-$2
	cached "$APT" "$(date +%F) $(apt_sources "$1" | digest)" update_apt "$@"
	export APT_CONFIG=$APT/apt.conf
}

update_apt() {
	mkdir -p "$APT"/{lists/partial,archives/partial,none}
	: >"$APT/status"
	apt_sources "$1" >"$APT/sources.list"
	cat >"$APT/apt.conf" <<-END
		Dir::State "$APT";
		Dir::State::status "$APT/status";
		Dir::Cache "$APT";
		Dir::Etc::sourcelist "$APT/sources.list";
		Dir::Etc::sourceparts "$APT/none";
		Dir::Etc::preferences "$APT/preferences";
		Dir::Etc::preferencesparts "$APT/none";
		Dir::Etc::parts "$APT/none";
		APT::Architecture "$2";
		APT::Architectures { "$2"; };
		APT::Install-Recommends "false";
		APT::Sandbox::User "$(id -un)";
		Acquire::Languages "none";
		Acquire::Retries "3";
	END
	# Of the host's settings only proxies carry over: its hooks would act on the host.
	env -u APT_CONFIG apt-config dump | grep -i '^Acquire::.*proxy' >>"$APT/apt.conf" || true
	printf 'Package: linux-*\nPin: release n=%s*\nPin-Priority: 500\n' "$1" >"$APT/preferences"
	APT_CONFIG=$APT/apt.conf apt-get -qq --error-on=any update ||
		die "can't read Debian's $1 package lists; KCGMAP_MIRROR names another mirror"
}

# Unpacks packages without running any of their scripts. With -d, their dependencies too.
unpack_debs() { # [-d] DIR PACKAGE...
	local debs deb

	debs=$(mktemp -d "$CACHE/debs.XXXXXX")
	if [ "$1" = -d ]; then
		shift
		mkdir "$debs/partial"
		apt-get -qq -y -d -o Debug::NoLocking=1 -o Dir::Cache::archives="$debs" install "${@:2}"
	else
		(cd "$debs" && apt-get -qq download "${@:2}")
	fi
	mkdir -p "$1"/usr/{bin,sbin,lib,lib64}
	for deb in bin sbin lib lib64; do
		ln -sfn "usr/$deb" "$1/$deb"
	done
	for deb in "$debs"/*.deb; do
		dpkg-deb --fsys-tarfile "$deb" | tar -x -C "$1" --keep-directory-symlink \
			--no-same-owner --exclude=./usr/share/{doc,man,locale,info}
	done
	rm -rf "$debs"
}

# Whether the host's libraries are newer than those of Debian 12, which the node runs.
host_is_newer() {
	dpkg --compare-versions "$(getconf GNU_LIBC_VERSION | cut -d' ' -f2)" gt 2.36
}
