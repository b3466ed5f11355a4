#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# usage: plugin.sh [PART...]
# "kubectl kcgmap" during rollouts of a real Deployment, without and with the module. Run by
# tests/install/cluster.sh. The flame graphs stay with the logs.
# shellcheck source=tests/install/plugin/rollout.sh
. /kcgmap/tests/install/plugin/rollout.sh

part_without_module() {
	profile_rollout without-module
}

part_with_module() {
	load_module
	check "the daemon names the pods in the module" await 60 grep -P '\tshop\tcheckout-' /proc/kcgmap
	profile_rollout with-module
}

part_top() {
	local writer

	(echo "$BASHPID" >"/sys/fs/cgroup$(cut -d: -f3 "/proc/$(container_pid besteffort app)/cgroup")/cgroup.procs" &&
		while dd if=/dev/zero of=/var/written bs=1M count=1 oflag=direct status=none; do sleep 0.2; done) &
	writer=$!
	check_match "on the node, top has what a pod writes" '"io_read_bytes":[0-9]+,"io_write_bytes":[1-9][0-9]{6}' \
		"$(kcgmap top -d 3 -c 1 -F 19 --pod batch/besteffort -o json)"
	kill "$writer"
	kubectl kcgmap top -d 2s -F 199 "${PATIENT[@]}" >/logs/top.txt 2>&1
	check_match "top has the Deployment, with its limit, throttling and pressure" \
		'shop +Deployment/checkout +1 +[0-9.]+% +[0-9]+ +200m +[0-9]+% +[1-9][0-9]+% ' "$(</logs/top.txt)"
}

# The old version runs on until the new one has been ready for minReadySeconds.
part_diff() {
	api "$DEPLOYMENT/checkout" -X PATCH -H 'Content-Type: application/merge-patch+json' \
		-d "{\"spec\": {\"minReadySeconds\": 500, \"template\": $(template "$NEW")}}" >/dev/null
	check "a rollout is under way" await 300 runs "checkout-$NEW"
	kubectl kcgmap diff deployment/checkout -n shop -d 10s "${PATIENT[@]}" >/logs/diff.txt 2>&1
	check_match "diff has the new version's function as a rise, and the old one's as a fall" \
		"^0 .* \+[0-9.]+% +beyond +[a-z.]*_$NEW.* -[0-9.]+% +beyond +[a-z.]*_$OLD" "$? $(</logs/diff.txt)"
}

part_waiting() {
	kubectl kcgmap profile deployment/checkout -n shop -d 3s --waiting -o json "${PATIENT[@]}" \
		>/logs/waiting.json 2>/logs/waiting.log
	check_eq "--waiting shows that the Deployment waits for its own limit" '0 ["Deployment/checkout",true]' \
		"$? $(jq -c '.rows[] | [."top-owner" // "\(.top_owner_kind)/\(.top_owner_name)", .throttled_ns > .running_ns]' /logs/waiting.json)" ||
		note "$(cat /logs/waiting.{log,json})"
}

part_doctor() {
	kubectl kcgmap doctor "${PATIENT[@]}" >/logs/doctor.txt 2>&1
	check_match "doctor shows the node, and no problem" '^0 .*==> node1 <==.*kubelet.*no problem' "$? $(</logs/doctor.txt)"
}

part_interrupt() {
	local plugin

	set -m
	kubectl kcgmap profile node/node1 "${PATIENT[@]}" >/logs/interrupted.txt 2>&1 &
	plugin=$!
	set +m
	check "another recording starts" await 300 is_recording
	kill -INT -- -"$plugin"
	wait "$plugin"
	check_eq "Ctrl-C ends it" 130 $?
}

for image in tools checkout-v1 checkout-v2; do
	check "containerd takes the image $image" import_image /share/$image.tar
done
check "the Deployment is made" deploy
# The tools image has the daemon too, which saves importing that one.
start_control_plane deployment,replicaset,job
check "helm installs the chart" install_chart \
	--set image.repository=localhost/kcgmap-tools,plugin.repository=localhost/kcgmap-tools
check "its pod becomes ready" await_pod 300 || finish
check "and so does the Deployment's" await 200 runs checkout-$OLD || finish
note "set up after $SECONDS s"

[ $# -gt 0 ] || set -- without_module with_module top waiting diff doctor interrupt
for part; do
	"part_$part"
done
check "nothing is left, in the cluster or on the node" await 60 nothing_is_left
cp /var/log/pods/kube-system_kcgmap-?????_*/kcgmap/0.log "$DAEMON_LOG"
finish
