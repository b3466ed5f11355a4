#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# usage: keys.sh module|procfs
# lookup and annotate with each kind of key, on one back end. tests/unit/keys.c has the spellings.
# shellcheck disable=SC2317  # functions that check and await call
# shellcheck source=tests/lib.sh
. "${0%/*}/../lib.sh"
# shellcheck source=tests/guest/lib/two-pods.sh
. "$TESTS/guest/lib/two-pods.sh"

backend=$1

# The output with one space between columns and | after lines, then the status.
lookup() { # ARGUMENT...
	kcgmap lookup "$@" 2>/tmp/err | awk '{ $1 = $1; printf "%s|", $0 }'
	echo "${PIPESTATUS[0]}"
}

# One annotate runs through the whole test, as behind a tool that prints now and then.
streams() { # LINE WANT
	local got

	echo "$1" >&"${STREAM[1]}"
	read -r -t 60 -u "${STREAM[0]}" got
	echo "it gave: $got"
	[ "$got" = "$2" ]
}

[ "$backend" = procfs ] || insmod /kcgmap/kcgmap.ko
coproc STREAM { exec kcgmap annotate --cgroup-after '@\[' 2>/dev/null; }
streamer=$!
check "$backend: annotate answers before its input ends" streams "x $WEB_ID" "x $WEB_ID"

start_pods sleep 1000
job_cgroup=$(stat -c %i "$CG$JOB")
check "$backend: the pods are named" name_pods
check "$backend: annotate learns of new pods" await 20 streams "x $WEB_ID" 'x shop/web-0/nginx'

nginx='shop web-0 nginx Burstable'
check_eq "$backend: each kind of key" \
	"KEY NAMESPACE POD CONTAINER QOS|$web $nginx|$WEB $nginx|${WEB_ID:0:12} $nginx|$WEB_UID shop web-0 - Burstable|cgroup:1 - - - -|0" \
	"$(lookup "$web" "$WEB" "${WEB_ID:0:12}" "$WEB_UID" cgroup:1)"
check_eq "$backend: keys from input, where a bad line fails alone" "$web $nginx|${WEB_ID:0:12} $nginx|1" \
	"$(printf '\xef\xbb\xbf  %s \r\n\nweb\n%s' "$web" "${WEB_ID:0:12}" | lookup --no-headers -)"
check_match "$backend: and is named" "line 3: 'web' is not a pid" "$(</tmp/err)"

pod_cgroup=$(stat -c %i "$CG${WEB%/*}")
check_eq "$backend: a pod's own cgroup, where no thread has run" "cgroup:$pod_cgroup shop web-0 - Burstable|0" \
	"$(lookup --no-headers "cgroup:$pod_cgroup")"
check "$backend: in annotate too" streams "@[$pod_cgroup]" '@[shop/web-0]'

read -r uptime _ </proc/uptime
kill "$job"
wait "$job" 2>/dev/null
await 20 remove_cgroup "${JOB%/*}"
check_eq "$backend: an ended pod by id, path and cgroup id" \
	"[\"cgroup:$job_cgroup\",3,[[null,\"job-x\",\"main\",true]]]" \
	"$(kcgmap lookup -o json "cgroup:$job_cgroup" "$JOB (deleted)" "containerd://${JOB##*/}" 2>/dev/null |
		jq -cs '[.[0].key, length, (map([.pid, .pod, .container, .ended]) | unique)]')"
check "$backend: annotate knows it too" streams "@[$job_cgroup]: $job_cgroup $JOB_UID" \
	"@[batch/job-x/main]: $job_cgroup batch/job-x"

# The job's pid goes to a process of the other pod.
echo $((job - 1)) >/proc/sys/kernel/ns_last_pid
sleep 1000 &
heir=$!
echo "$heir" >"$CG$WEB/cgroup.procs"
check_eq "$backend: a reused pid is its new owner's now" "$job $nginx|0" "$(lookup --no-headers "$job")"
check_eq "$backend: and is refused for the time before" 1 "$(lookup --at "$uptime" "$job")"
check_match "$backend: with the reason" "pid $job: not known for that time" "$(</tmp/err)"

if [ "$backend" = module ]; then
	rmmod kcgmap
	insmod /kcgmap/kcgmap.ko
	name_pods "$PODS"
	check 'module: annotate goes on after a reload' await 20 streams \
		"@[$(stat -c %i "$CG$WEB")] $WEB_UID" '@[shop/web-0/nginx] shop/web-0'
fi
eval "exec ${STREAM[1]}>&-"
check "$backend: annotate ends with its input" wait "$streamer"
kill "$heir"
wait "$heir" 2>/dev/null
stop_pods
finish
