#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# Two nodes on one kernel, as with kind, each with one busy pod. The module knows both pods, but the
# kubectl plugin's recorder must count only its own node's.
# shellcheck source=tests/lib.sh
. "${0%/*}/../lib.sh"
# shellcheck source=tests/guest/lib/two-pods.sh
. "$TESTS/guest/lib/two-pods.sh"

WORK=/tmp/shared-kernel

sample() { # FILE ARGUMENT...
	kcgmap-tools v2 sample "${@:2}" >/dev/null && mv result "$1"
}

# This is the first process of the node's namespaces.
be_node() { # POD-CGROUP
	local perf=(--freq=99 --event=cpu-clock:I '--call-graph=dwarf,16384' -- --no-host)

	umount $CG && mount -t cgroup2 none $CG && mount -t tmpfs none /run && mkdir -p "$CG$1" || return
	burn w.busy 600000 >/dev/null &
	echo $! >"$CG$1/cgroup.procs"
	name_pods "$PODS" && touch named && await 60 test -e ../a/named -a -e ../b/named || return
	sample profile profile 2 "${perf[@]}" && sample top top 1 --frequency=99 -- --no-host &&
		NODE_CGROUP=/ sample whole top 1 --frequency=99 -- --no-host && touch sampled &&
		await 120 test -e ../a/sampled -a -e ../b/sampled
}

run_node() { # NAME POD-CGROUP
	mkdir -p "$CG/$1" "$WORK/$1" && cd "$WORK/$1" && echo "$BASHPID" >"$CG/$1/cgroup.procs" &&
		NODE_NAME=$1 exec unshare --cgroup --mount --pid --fork --mount-proc bash "$0" "$2" 2>log
}

if [ $# = 1 ]; then
	be_node "$1"
	exit
fi

insmod /kcgmap/kcgmap.ko
mount -t cgroup2 none $CG
echo +pids >$CG/cgroup.subtree_control
(run_node a "$WEB") &
first=$!
(run_node b "$JOB") &
check "the second node samples" wait $! || note "$(<$WORK/b/log)"
check "and so does the first" wait "$first" || note "$(<$WORK/a/log)"

cd $WORK || exit
check_eq "on the whole kernel, a node would see both pods" "job-x web-0" "$(jq -r '.rows[].pod' a/whole | sort | xargs)"
check_eq "in a profile, each counts on its own node only" "a web-0 b job-x" "$(
	kcgmap perf report -i a/profile -i b/profile --by node,pod -o json 2>/dev/null |
		jq -r '.events[].rows[] | "\(.node) \(.pod)"' | sort | xargs)"
check_eq "with its functions" 2 "$(kcgmap perf report -i a/profile -i b/profile -o folded 2>/dev/null |
	grep ';main;work;sort;insert ' | cut -d';' -f2 | sort -u | wc -l)"
check_eq "so it does in top" "job-x 1 web-0 1" \
	"$(kcgmap top -i a/top -i b/top -o json | jq -r '.rows[] | "\(.pod) \(.nodes)"' | sort | xargs)"
check_match "top refuses a folder that is no cgroup" '/tmp is no cgroup' "$(kcgmap top -c 1 --cgroup /tmp 2>&1)"

await 20 remove_cgroup /a
await 20 remove_cgroup /b
echo -pids >$CG/cgroup.subtree_control
umount $CG
rmmod kcgmap
finish
