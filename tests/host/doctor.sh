#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# Settings, detection and doctor's advice, on a tree of files that stands for a node.
# shellcheck source=tests/lib.sh
. "${0%/*}/../lib.sh"

WORK=$(mktemp -d)
trap 'rm -rf "$WORK"' EXIT
cd "$WORK" || exit
RELEASE=$(uname -r)
EFI=sys/firmware/efi
# No kubelet is asked.
export KCGMAP_HOST_ROOT=$WORK/root KCGMAP_SOURCES=files KCGMAP_CONFIG=/dev/null
unset NODE_NAME

put() { # FILE [PRINTF-TEXT]
	mkdir -p "$(dirname "root/$1")"
	printf '%b' "${2-}" >"root/$1"
}

setting() { # NAME FLAG...
	kcgmap doctor -o json "${@:2}" | jq -r ".settings[\"$1\"] | \"\(.value) \(.from)\"" |
		sed "s|$WORK/root||"
}

advises() { # TEST-NAME REGEX
	check_match "$1" "$2" "$(kcgmap doctor)"
}

# How many lines of doctor's report match. Nothing, not 0, if there is no report.
mentions() { # REGEX
	local report

	report=$(kcgmap doctor)
	[ -z "$report" ] || grep -c "$1" <<<"$report"
}

refuses() { # TEST-NAME REGEX STATUS FLAG...
	check_match "$1" "^kcgmap: [^|]*$2[^|]*\|$3\|$" "$({ kcgmap doctor "${@:4}" 2>&1; echo $?; } | tr '\n' '|')"
}

precedence() {
	check_eq 'a default' '/ default' "$(setting cgroup-root)"
	put var/lib/kubelet/config.yaml 'kind: KubeletConfiguration\ncgroupRoot: /file/\nport: 10260.0\n'
	check_eq "the kubelet's config file" '/file /var/lib/kubelet/config.yaml' "$(setting cgroup-root)"
	check_match 'gives its port too' '^https://127.0.0.1:10260 ' "$(setting kubelet)"
	put var/lib/kubelet/kubeadm-flags.env \
		'# --cgroup-root=/old\nKUBELET_KUBEADM_ARGS="--cgroup-root=/flags --hostname-override Node-7"\n'
	check_eq "the kubelet's flags" '/flags /var/lib/kubelet/kubeadm-flags.env' "$(setting cgroup-root)"
	check_match "give the node's name too" '^node-7 ' "$(setting node-name)"
	echo '{"kubeletconfig": {"cgroupRoot": "/saved"}}' >configz
	export KCGMAP_CONFIGZ_FILE=configz
	check_eq 'a saved /configz' '/saved configz' "$(setting cgroup-root)"
	iconv -t UTF-16 configz >configz16
	check_eq 'one that PowerShell saved' '/saved configz16' "$(setting cgroup-root --configz-file configz16)"
	printf 'cgroup-root: /config\nsources: [files]\ngroup:\n' >config.yaml
	check_eq 'the config file' '/config config.yaml' "$(setting cgroup-root --config config.yaml)"
	export KCGMAP_CGROUP_ROOT=/env
	check_eq 'the environment' "/env \$KCGMAP_CGROUP_ROOT" "$(setting cgroup-root --config config.yaml)"
	check_eq 'a flag' '/flag flag' "$(setting cgroup-root --cgroup-root flag)"
	unset KCGMAP_CONFIGZ_FILE KCGMAP_CGROUP_ROOT
	check_eq 'a bare IPv6 address' 'https://[::1]:10250 flag' "$(setting kubelet --kubelet ::1)"
}

process() { # PID UID NSPID CGROUP FLAGS
	put "proc/$1/comm" 'kubelet\n'
	put "proc/$1/status" "Name:\tkubelet\nUid:\t$2\t$2\t$2\t$2\nNSpid:\t$3\nNSpgid:\t1\n"
	put "proc/$1/cgroup" "0::$4\n"
	put "proc/$1/cmdline" "kubelet\x00$5\x00"
}

processes() {
	process 11 1000 11 /user.slice --cgroup-root=/user
	process 12 0 '12\t7' /docker/node --cgroup-root=/kind
	process 13 0 13 /kubepods/pod1 --cgroup-root=/pod
	check_match "a user's, a kind node's or a pod's \"kubelet\" is not ours" '^/flags ' "$(setting cgroup-root)"
	process 14 0 14 /system.slice/kubelet.service '--config\x00/opt/k.json\x00--config-dir=/opt/d'
	put opt/k.json '{\n\t"kind": "KubeletConfiguration",\n\t"cgroupRoot": "/json",\n\t"cgroupsPerQOS": true\n}'
	put opt/d/1.conf 'cgroupsPerQOS: true'
	put opt/d/2.conf 'cgroupsPerQOS: false'
	check_eq "the running kubelet's config file" '/json /opt/k.json' "$(setting cgroup-root)"
	check_eq 'and its last drop-in' 'false /opt/d/2.conf' "$(setting cgroups-per-qos)"
	rm -r root/proc
}

bundle() { # DIGIT CGROUP
	put "run/containerd/io.containerd.runtime.v2.task/k8s.io/$(printf %064d "$1")/config.json" \
		"{\"linux\": {\"cgroupsPath\": \"$2\"}, \"annotations\":
		{\"io.kubernetes.cri.sandbox-uid\": \"u$1\", \"io.kubernetes.cri.sandbox-name\": \"web\"}}"
}

stray_bundle() {
	bundle 1 /k8s.io/1
	check_eq 'bundles show that there are no pod cgroups' "false the runtime's bundles" "$(setting cgroups-per-qos)"
	echo '{"kubeletconfig": {"cgroupsPerQOS": true}}' >configz
	check_eq 'unless /configz says that there are' 'true configz' "$(setting cgroups-per-qos --configz-file configz)"
	check_eq "or the kubelet's config file" 'true /opt/k.json' "$(setting cgroups-per-qos --kubelet-config /opt/k.json)"
	bundle 2 /kubepods/podu2/2
	check_eq 'or another bundle' 'true default' "$(setting cgroups-per-qos)"
	rm -r root/run
}

bad_input() {
	refuses 'a value of the wrong kind' "cgroup-driver must be systemd or cgroupfs, not 'x'" 2 --cgroup-driver x
	refuses 'a URL of another scheme' 'kubelet must be like' 2 --kubelet file:///etc/passwd
	refuses 'an unknown source' 'sources must be' 2 --sources files,api
	refuses 'a flag without its value' '--node-name needs a value' 2 --node-name
	refuses 'a pid that is none' "'1x' is not a pid" 2 1x
	echo 'nodeName: a' >config.yaml
	refuses 'an unknown key' "config.yaml has the unknown key 'nodeName'" 2 --config config.yaml
	printf 'a: b\n c: [' >config.yaml
	refuses 'malformed YAML' 'malformed YAML at line 2' 1 --config config.yaml
	refuses 'a missing config file' 'absent: No such file' 1 --config absent
	refuses 'pods given for /configz' 'not a KubeletConfiguration' 1 \
		--configz-file "$TESTS/fixtures/kubelet/v2-noqos/pods.json"
	check_match 'a control character stays text' 'node-name +a\\033b' "$(kcgmap doctor --node-name $'a\eb')"
}

absent_module() {
	put "$EFI/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c" '\x06\0\0\0\x01'
	advises "a pod without the node's /lib/modules" "can't tell whether it is installed.*can't tell.*enrolled"
	check_eq 'claims nothing of what is there' 0 "$(mentions 'not installed\|headers\|no key')"
	rm -r "root/${EFI:?}"
	mkdir -p root/lib/modules
	advises 'missing headers' "headers are missing.*fix: install linux-headers-$RELEASE"
	put usr/src/headers/Makefile
	put "lib/modules/$RELEASE/modules.dep" 'kernel/a.ko:\n'
	ln -s /usr/src/headers "root/lib/modules/$RELEASE/build"
	check_eq 'headers behind an absolute link are found' 0 "$(mentions headers)"
	put "lib/modules/$RELEASE/modules.dep" 'kernel/a.ko:\nupdates/dkms/kcgmap.ko:\n'
	advises 'an installed module that is not loaded' "not loaded.*fix: run 'modprobe kcgmap'"
	put "$EFI/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c" '\x06\0\0\0\0'
	put sys/kernel/security/lockdown 'none [integrity] confidentiality\n'
	advises 'lockdown' 'in lockdown.*fix: sign it'
	put "$EFI/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c" '\x06\0\0\0\x01'
	put var/lib/dkms/mok.pub '\x30\x82\0our key'
	put "$EFI/mok-variables/MokListRT" 'list\0\x30\x82\0another key'
	advises 'a key that is not enrolled' "not enrolled.*fix: run 'mokutil --import /var/lib/dkms/mok.pub'"
	put "$EFI/mok-variables/MokListRT" 'list\0\x30\x82\0another key\x30\x82\0our key'
	check_eq 'one that is draws no warning' 0 "$(mentions 'Secure Boot\|lockdown')"
}

old_module() {
	put "lib/modules/$RELEASE/modules.dep" 'updates/dkms/kcgmap.ko:\n'
	put sys/module/kcgmap/version '0.1.0\n'
	advises 'the module of the first release' '0.1.0, is older than this program'
	put sys/module/kcgmap/version '90.9.0\n'
	put "lib/modules/$RELEASE/updates/dkms/kcgmap.ko" 'srcversion=1\0version=90.10.0\0'
	advises 'a loaded module older than the installed one' '90.9.0, is older than the installed one, 90.10.0'
	put "lib/modules/$RELEASE/modules.dep" 'updates/dkms/kcgmap.ko.xz:\n'
	mkdir -p root/var/lib/dkms/kcgmap
	ln -s "91.0.0/$RELEASE/$(uname -m)" "root/var/lib/dkms/kcgmap/kernel-$RELEASE-$(uname -m)"
	advises "or than DKMS's, if it is compressed" 'installed one, 91.0.0.*modprobe -r kcgmap'
}

mkdir -p root/var/log/pods
precedence
processes
stray_bundle
bad_input
if [ -e /sys/module/kcgmap ]; then
	skip 'advice for a module that is not loaded' 'it is loaded here'
else
	absent_module
fi
old_module
finish
