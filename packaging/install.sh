#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# install.sh install|uninstall: run by make, which passes the variables of install.mk.
# shellcheck disable=SC2153
set -euo pipefail
umask 022
PATH+=:/usr/sbin:/sbin

# The system looks for units and libraries only under these prefixes. Any other, like DESTDIR,
# is a staging area: everything goes beneath it and the running system is left alone.
case ${PREFIX%/} in
/usr | /usr/local) srcdir=/usr/src etcdir=/etc staged=$DESTDIR ;;
*) srcdir=$PREFIX/src etcdir=$PREFIX/etc staged=yes ;;
esac
module_source=$srcdir/kcgmap-$VERSION

say()
{
	echo "kcgmap: $*" >&2
}

die()
{
	say "$@"
	exit 1
}

# user_files ACTION: call ACTION KIND SOURCE DESTINATION for each file. One list serves both ways.
user_files()
{
	local page

	$1 program "$OUT/kcgmap" "$BINDIR/kcgmap"
	$1 program "$OUT/$SONAME" "$LIBDIR/$SONAME"
	$1 link "$SONAME" "$LIBDIR/libkcgmap.so"
	$1 data "$OUT/libkcgmap.a" "$LIBDIR/libkcgmap.a"
	$1 data "$OUT/kcgmap-dlfilter.so" "$LIBDIR/kcgmap/kcgmap-dlfilter.so"
	$1 template packaging/libkcgmap.pc.in "$LIBDIR/pkgconfig/libkcgmap.pc"
	$1 link libkcgmap.pc "$LIBDIR/pkgconfig/kcgmap.pc"
	$1 data include/kcgmap.h "$INCLUDEDIR/kcgmap.h"
	$1 data include/kcgmap_bpf.h "$INCLUDEDIR/kcgmap_bpf.h"
	$1 data include/uapi/kcgmap.h "$INCLUDEDIR/linux/kcgmap.h"
	$1 template packaging/kcgmap.service.in "$PREFIX/lib/systemd/system/kcgmap.service"
	$1 data packaging/token.yaml "$DATADIR/kcgmap/token.yaml"
	$1 data packaging/kcgmap.bash "$DATADIR/bash-completion/completions/kcgmap"
	for page in packaging/man/*.[1-8]; do
		[[ $page == */kubectl* ]] || $1 template "$page" "$DATADIR/man/man${page##*.}/${page##*/}"
	done
}

# Under its second name, it completes its own command line.
plugin_files()
{
	$1 program "$OUT/kubectl-kcgmap" "$BINDIR/kubectl-kcgmap"
	$1 link kubectl-kcgmap "$BINDIR/kubectl_complete-kcgmap"
	$1 template packaging/man/kubectl-kcgmap.1 "$DATADIR/man/man1/kubectl-kcgmap.1"
	$1 link kubectl-kcgmap.1 "$DATADIR/man/man1/kubectl_complete-kcgmap.1"
}

module_files()
{
	$1 module . "$module_source"
	$1 data packaging/dkms/modules-load.conf "$PREFIX/lib/modules-load.d/kcgmap.conf"
	$1 program packaging/dkms/kernel-hook "$etcdir/kernel/postinst.d/kcgmap"
	$1 program packaging/dkms/kernel-hook "$etcdir/kernel/header_postinst.d/kcgmap"
}

fill_template()
{
	local text name

	text=$(<"$1")
	for name in VERSION PREFIX BINDIR LIBDIR INCLUDEDIR; do
		text=${text//"@$name@"/"${!name}"}
	done
	printf '%s\n' "$text"
}

# Sources only: a module built in this tree has left objects for some other kernel among them.
copy_module_source()
{
	local file

	rm -rf "$1"
	find Kbuild dkms.conf kmod include -type f ! -name '.*' ! -name '*.o' ! -name '*.stamp' \
		! -name probed.h |
		while read -r file; do
			install -D -m "$([[ -x $file ]] && echo 755 || echo 644)" "$file" "$1/$file"
		done
}

put()
{
	local to=$DESTDIR$3

	mkdir -p "${to%/*}"
	case $1 in
	program) install -m 755 "$2" "$to" ;;
	data) install -m 644 "$2" "$to" ;;
	link) ln -sfn "$2" "$to" ;;
	template) fill_template "$2" >"$to" ;;
	module) copy_module_source "$to" ;;
	esac
}

drop()
{
	rm -rf "$DESTDIR$3"
}

has_systemd()
{
	[[ -d /run/systemd/system ]]
}

check_node()
{
	local package

	((EUID == 0)) || die "this changes the running system: use sudo, or stage with DESTDIR or PREFIX"
	for package in kcgmap kcgmap-dkms; do
		if [[ $(dpkg-query -Wf '${db:Status-Status}' $package 2>/dev/null) == installed ]] ||
			rpm -q $package &>/dev/null; then
			die "the package $package is installed: use the package manager, or remove it first"
		fi
	done
}

check_module_tools()
{
	command -v dkms >/dev/null ||
		die "DKMS is missing: install the package dkms, or do without the module: DKMS=no"
	[[ -e /lib/modules/$(uname -r)/build/Makefile ]] ||
		die "no headers for Linux $(uname -r): install linux-headers-$(uname -r)" \
			"or kernel-devel-$(uname -r), or do without the module: DKMS=no"
}

# Every version, since the one installed may have come from an older checkout.
unregister_module()
{
	local version

	command -v dkms >/dev/null || return 0
	for version in $(dkms status -m kcgmap | sed -n 's|^kcgmap[/,] *\([^,:]*\).*|\1|p' | sort -u); do
		dkms remove -m kcgmap -v "$version" --all
		[[ $srcdir/kcgmap-$version -ef . ]] || rm -rf "$srcdir/kcgmap-$version"
	done
}

# Other kernels too: one of them may be waiting for the next boot.
register_module()
{
	local kernel

	dkms add -m kcgmap -v "$VERSION"
	for kernel in /lib/modules/*; do
		packaging/dkms/kernel-hook "${kernel##*/}"
	done
}

unload_module()
{
	[[ ! -d /sys/module/kcgmap ]] || rmmod kcgmap || {
		say "the loaded module stays until the next boot: a BPF program may be using it"
		return 1
	}
}

load_module()
{
	modinfo kcgmap &>/dev/null && unload_module && modprobe kcgmap
}

start_daemon()
{
	if has_systemd; then
		systemctl daemon-reload
		systemctl enable kcgmap.service
		systemctl restart kcgmap.service
	else
		say "no systemd here: have your init run \"modprobe kcgmap\" and \"kcgmap sync\""
	fi
}

put_files()
{
	user_files put
	[[ $PLUGIN == no ]] || plugin_files put
	[[ $DKMS == no ]] || module_files put
}

drop_files()
{
	local folder

	user_files drop
	plugin_files drop
	module_files drop
	for folder in "$DESTDIR$LIBDIR/kcgmap" "$DESTDIR$DATADIR/kcgmap"; do
		[[ ! -d $folder ]] || rmdir --ignore-fail-on-non-empty "$folder"
	done
}

install_on_node()
{
	local loaded=yes

	check_node
	if [[ $DKMS != no ]]; then
		check_module_tools
		unregister_module
	fi
	put_files
	ldconfig
	if [[ $DKMS != no ]]; then
		register_module
		load_module || loaded=no
	fi
	start_daemon
	[[ $loaded == yes ]] || die "installed, but this module isn't loaded; \"kcgmap doctor\" says why"
}

uninstall_from_node()
{
	check_node
	if has_systemd && [[ -e $PREFIX/lib/systemd/system/kcgmap.service ]]; then
		systemctl disable --now kcgmap.service
	fi
	[[ ! -x $BINDIR/kcgmap ]] || "$BINDIR/kcgmap" sync --remove-bpf || true
	unload_module || true
	unregister_module
	drop_files
	rm -rf /run/kcgmap
	ldconfig
	! has_systemd || systemctl daemon-reload
}

[[ $PREFIX == /* ]] || die "PREFIX must be an absolute path, not \"$PREFIX\""
[[ $DKMS == yes || $DKMS == no ]] || die "DKMS must be yes or no, not \"$DKMS\""
[[ $PLUGIN == yes || $PLUGIN == no ]] || die "PLUGIN must be yes or no, not \"$PLUGIN\""
[[ ! $DESTDIR$module_source -ef . ]] || die "$module_source is where DKMS's copy goes: move this tree"

case $1,${staged:+staged} in
install,staged) put_files ;;
uninstall,staged) drop_files ;;
install,) install_on_node ;;
uninstall,) uninstall_from_node ;;
esac
