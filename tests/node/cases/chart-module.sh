#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# The chart's init container builds the module from the node's headers. Run by tests/install/cluster.sh.
# shellcheck source=tests/install/node-lib.sh
. /kcgmap/tests/install/node-lib.sh

install_headers() {
	tar -xf /share/headers.tar -C / --keep-directory-symlink &&
		sed -i "s|$(</share/headers.prefix)||" "/usr/src/linux-headers-$(uname -r)/Makefile"
}

start_control_plane
check "containerd takes the daemon's image" import_image /share/daemon.tar
check "and the init container's" import_image /share/module.tar
check "helm installs the chart" \
	helm install kcgmap /share/chart -n kube-system --set module.enabled=true,group=2000
check "without headers, the pod says so and becomes ready" \
	await_pod 120 'the node has no headers for Linux' || finish
check_eq "the group may read the names file" 640:2000 "$(stat -c %a:%g /run/kcgmap/names)"

check "the node gets headers" install_headers
api "$OUR_PODS" -X DELETE >/dev/null
check "the next pod's init container tries again" await_pod 600 'built and loaded|refused|didn.t build'
check "it builds and loads the module" await_pod 1 'built and loaded module' || finish
check_eq "with the group as its parameter" 2000 "$(</sys/module/kcgmap/parameters/gid)"
check_labelled "with that module"
finish
