#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck disable=SC2317  # functions are called through check and await
# The daemon's life on a node made by hand: sources, look-alikes, reloads, and no module.
# shellcheck source=tests/guest/lib/node.sh
. /kcgmap/tests/guest/lib/node.sh

lookup_has() { # PID TEXT...
	local row text

	row=$(kcgmap lookup -o json "$1") && echo "$row" || return
	for text in "${@:2}"; do
		[[ ${row// /} == *"$text"* ]] || return
	done
}

page() { # PATH
	wget -qO- "http://127.0.0.1:9464$1"
}

has_metric() { # LINE
	page /metrics | grep -x "$1"
}

container() { # N [C]
	pick "$@"
	spawn "/kubepods/burstable/pod$POD_UID/$ID"
}

sources() {
	container 1 && first=$PID
	log_link
	pods_file '{"tier": "front"}'
	start_daemon --pods-file "$WORK/pods.json" --poll-interval 1 --listen 127.0.0.1:9464 --group 65534
	check_named 'a container that ran before the daemon is named' "$first" team/pod-1/app-1
	check 'it gets labels and owner' await 20 lookup_has "$first" '"tier":"front"' '"owner_name":"boss"'
	pods_file '{"tier": "back"}'
	check 'a label edit arrives' await 20 lookup_has "$first" '"labels":{"tier":"back"}'
	pods_file '{}'
	check 'the last label can be removed' await 20 lookup_has "$first" '"labels":{}'
	pods_file '{"tier": "back"}'
	await 20 lookup_has "$first" '"tier":"back"'

	pick 2 && containerd_bundle sandbox && container 2
	check_named 'a bundle names a sandbox' "$PID" team/pod-2/POD
	container 2 2
	check_named 'an id that nobody lists gets its pod and no more' "$PID" team/pod-2/-
	log_link
	check_named 'a log link that comes later adds the container' "$PID" team/pod-2/app-2

	pick 3 && containerd_bundle
	pick 4 && containerd_bundle && container 4
	await 20 is_named "$PID" team/pod-4/app-1
	pick 3 && rm -r "${ROOT:?}/$TASKS/$ID" && container 3
	check_named 'what a bundle said outlasts it' "$PID" team/pod-3/app-1

	container 5
	kill "$PID" && wait "$PID" 2>/dev/null
	unset 'SLEEPERS[-1]'
	rmdir "/sys/fs/cgroup/kubepods/burstable/pod$POD_UID"{"/$ID",}
	log_link
	check 'an ended workload is named' await 20 lookup_has "$PID" '"pod":"pod-5"' '"ended":true'
}

look_alikes() {
	local prefix pids=() prefixes=(/system.slice/evil.service /user.slice/user-1000.slice /lxc/box
		"/docker/$ID" /kubepods/burstable/evil)

	pick 1
	for prefix in "${prefixes[@]}"; do
		spawn "$prefix/kubepods/burstable/pod$POD_UID/$ID"
		pids+=("$PID")
	done
	pick 6 && log_link
	mkdir -p "/sys/fs/cgroup/delegated/kubepods/pod$POD_UID/$ID"
	chown -R 1000 /sys/fs/cgroup/delegated
	spawn "/delegated/kubepods/pod$POD_UID/$ID"
	pids+=("$PID") prefixes+=("a user's own cgroup")
	spawn "/elsewhere/kubepods/pod$POD_UID"
	pids+=("$PID") prefixes+=('another prefix, with only the UID of a pod that has no cgroup')
	container 7 && log_link
	await 20 is_named "$PID" team/pod-7/app-1
	for prefix in "${!pids[@]}"; do
		check_unnamed "a look-alike is not named under ${prefixes[prefix]:0:70}" "${pids[prefix]}"
	done
}

failures() {
	local writes

	check_eq '/healthz says ok' ok "$(page /healthz)"
	check '/metrics counts no look-alike as unnamed' \
		await 20 has_metric 'kcgmap_unnamed_workloads 0'
	check "and has the module's version" \
		has_metric "kcgmap_module_info{version=\"$(</sys/module/kcgmap/version)\"} 1"
	writes=$(has_metric 'kcgmap_writes_total.*')
	echo '{"items": [{"meta' >"$WORK/pods.json"
	check 'a broken list is counted' \
		await 20 has_metric 'kcgmap_source_errors_total{source="kubelet"} \([2-9]\|...*\)'
	check_eq 'and logged once' 1 "$(grep -c 'malformed JSON' "$LOG")"
	echo '{"items": null}' >"$WORK/pods.json"
	check 'an empty list is no error' await 20 has_metric 'kcgmap_source_up{source="kubelet"} 1'
	check 'neither takes a name or a label away' lookup_has "$first" '"app-1"' '"tier":"back"'
	check_eq 'nothing was written meanwhile' "${writes:-unknown}" "$(has_metric 'kcgmap_writes_total.*')"
}

reloads() {
	rmmod kcgmap
	check 'without the module, names go to the file' await 20 grep -q pod-1 /run/kcgmap/names
	check_eq 'only root and the group may read it' '640 0 65534' "$(stat -c '%a %u %g' /run/kcgmap/names)"
	container 8 && log_link
	check 'a new container is named there' await 20 lookup_has "$PID" '"pod":"pod-8"'
	check_eq 'the daemon is still well' ok "$(page /healthz)"
	insmod /kcgmap/kcgmap.ko
	check_named 'a module that appears is told everything' "$PID" team/pod-8/app-1
	check 'labels too, though no source has them now' await 20 lookup_has "$first" '"tier":"back"'
	check 'SIGTERM ends the daemon with status 0' stop_daemon
	note "$(<"$LOG")"
}

one_line() { # TEST-NAME REGEX COMMAND...
	check_match "$1" "^kcgmap: [^|]*$2[^|]*\|1\|$" "$({ "${@:3}" 2>&1; echo $?; } | tr '\n' '|')"
}

once() {
	strace -f -o "$WORK/trace" -e trace=socket,exit_group kcgmap sync --once --sources files
	check_eq 'with nothing new, --once opens no netlink socket' '0 1' \
		"$(grep -c NETLINK_GENERIC "$WORK/trace") $(grep -c 'exit_group(0' "$WORK/trace")"
	container 9 && log_link
	one_line 'a user is told of the rights' 'run as root' \
		setpriv --reuid 65534 --clear-groups --regid 65534 kcgmap sync --once
	one_line 'so is root without CAP_SYS_ADMIN' CAP_SYS_ADMIN \
		setpriv --bounding-set -sys_admin kcgmap sync --once
	check_match "doctor still counts the node's workloads, by /proc" 'workloads +[1-9]' \
		"$(setpriv --bounding-set -sys_admin kcgmap doctor --sources files 2>&1)"
	check 'with no flags and no kubelet, --once succeeds from the files' kcgmap sync --once
	check_named 'and has named' "$PID" team/pod-9/app-1
	one_line 'with no files either, it fails' '127.0.0.1:10250.*--kubelet' \
		env -u KCGMAP_HOST_ROOT kcgmap sync --once
}

untrusted_files() {
	container 10 && containerd_bundle && chown 1000 "$ROOT/$TASKS/$ID/config.json" && owned=$PID
	container 11 && containerd_bundle && chmod o+w "$ROOT/$TASKS/$ID/config.json" && open=$PID
	container 12 && log_link && chown -h 1000 "$ROOT"/var/log/*/*pod-12_*
	sync_files
	check_unnamed "a user's bundle is no source" "$owned"
	check_unnamed 'nor is one that anybody can write' "$open"
	check_unnamed "nor are a user's logs" "$PID"
}

requests() {
	grep -c url:/pods "$WORK/httpd.log"
}

has_requests() { # COUNT
	[ "$(requests)" -ge "$1" ]
}

# busybox serves $WORK as the read-only port would.
requests_to_a_kubelet() {
	local server before start n sign

	httpd -f -vv -p 127.0.0.1:10255 -h "$WORK" 2>"$WORK/httpd.log" &
	server=$!
	container 13 && pods_file && cp "$WORK"/pods{.json,}
	await 10 wget -qO- http://127.0.0.1:10255/pods
	start_daemon --kubelet http://127.0.0.1:10255 --poll-interval 600
	await 20 is_named "$PID" team/pod-13/app-1
	before=$(requests) start=$SECONDS
	for ((n = 100; n < 140; n++)); do
		container "$n"
	done
	pods_file && cp "$WORK"/pods{.json,} && container $((n - 1))
	check_named 'new workloads prompt a request long before the next poll' "$PID" team/pod-139/app-1
	check '40 that are not listed cause at most a request a second' \
		test $(($(requests) - before)) -le $((SECONDS - start + 2))
	stop_daemon

	# The pauses double from a second, so after the fourth request the next is 8 s away.
	before=$(requests)
	start_daemon --kubelet http://127.0.0.1:10255 --poll-interval 600
	await 30 has_requests $((before + 4))
	for sign in cgroup 'log folder'; do
		pick $((++n)) && pods_file && cp "$WORK"/pods{.json,}
		before=$(requests)
		case $sign in
		cgroup) mkdir "/sys/fs/cgroup/kubepods/burstable/pod$POD_UID" ;;
		*) mkdir "$ROOT/var/log/pods/team_${POD}_$POD_UID" ;;
		esac
		check "a new pod's $sign prompts a request before any container runs" \
			await 4 has_requests $((before + 1))
	done
	stop_daemon

	kill -STOP "$server"
	start_daemon --kubelet http://127.0.0.1:10255 --request-timeout 600
	await 20 eval 'netstat -tn | grep -q ":10255 .*ESTABLISHED"'
	container 14 && containerd_bundle
	check_named 'a kubelet that hangs does not hold up names from files' "$PID" team/pod-14/app-1
	kill -9 "$server"
	wait "$server" 2>/dev/null
}

# The daemon takes a few hundred workloads at a time. The copy comes in its first batch, and the
# original in its last.
many_at_once() {
	local n copy original cgroups=() logs=()

	stop_daemon
	pick 2000 && containerd_bundle && spawn "/evil/kubepods/pod$POD_UID/$ID" && copy=$PID
	spawn /
	for ((n = 1000; n < 1600; n++)); do
		pick "$n"
		cgroups+=("/sys/fs/cgroup/kubepods/pod$POD_UID") logs+=("$ROOT/var/log/pods/team_many-${n}_$POD_UID")
	done
	mkdir -p "${cgroups[@]}" "${logs[@]}"
	for n in "${cgroups[@]}"; do
		echo "$PID" >"$n/cgroup.procs"
	done
	container 2000 && original=$PID
	start_daemon --sources files
	check_named 'among 600 new workloads, the last is named' "$original" team/pod-2000/app-1
	check 'so are all before it' await 20 has_many 600
	check_unnamed 'but not a copy of it that came first' "$copy"
}

has_many() { # COUNT
	[ "$(kcgmap pods --no-headers | grep -c ' many-')" = "$1" ]
}

new_node /sys/fs/cgroup
sources
look_alikes
failures
reloads
once
untrusted_files
requests_to_a_kubelet
many_at_once
remove_node
finish
