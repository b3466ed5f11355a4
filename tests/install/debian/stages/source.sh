#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# From a clone: "make install", the README's example, "make uninstall" and a bare "dkms add".
# shellcheck source=tests/install/debian/lib.sh
. /kcgmap/tests/install/debian/lib.sh

# Away from the clone, so that only installed files can serve it.
compile_example() (
	mkdir /tmp/example && cd /tmp/example || exit
	# shellcheck disable=SC2016 # a Markdown fence
	sed -n '/^```c$/,/^```$/ { /^```$/q; /^```/!p }' /kcgmap/clone/README.md >example.c
	# shellcheck disable=SC2046
	cc -Wall -Wextra -Werror -o example example.c $(pkg-config --cflags --libs libkcgmap)
)

example_finds_pod() {
	/tmp/example/example "$POD_PID" | tee /dev/stderr | grep -qE "shop.web|$POD_UID"
}

# The program was compiled on the host, whose headers have other dates.
find /kcgmap/clone/.build -name '*.d' -delete

remember_files
timed "make install succeeds" make -C /kcgmap/clone install
check_running "after make install" "$VERSION"
check_table_fills "after make install"
check_eq "the service is enabled" enabled "$(systemctl is-enabled kcgmap)"
rmmod kcgmap
systemctl restart systemd-modules-load
check "what loads modules at boot loads this one" test -e /proc/kcgmap
check_table_fills "after that"

check "the README's example compiles through pkg-config" compile_example
check_match "it uses the installed library" /usr/local/lib/libkcgmap.so.1 "$(ldd /tmp/example/example)"
check "it finds the pod" example_finds_pod

timed "make uninstall succeeds" make -C /kcgmap/clone uninstall
# Folders that other software shares stay.
check_nothing_left "after make uninstall" \
	'^/usr/local/(lib/(pkgconfig|modules-load.d|systemd(/system)?)|include/linux|share/(man/man.|bash-completion(/completions)?))$'

git clone -q /kcgmap/clone /tmp/plain
check "dkms add takes a plain clone" dkms add /tmp/plain
check_eq "and registers its version" "kcgmap/$VERSION: added" "$(dkms status)"
finish
