# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=bash
# For the cases that run the plugin in a guest: a Deployment that is rolled out during a recording.

# shellcheck source=tests/install/node-lib.sh
. /kcgmap/tests/install/node-lib.sh

# The nodes, each of which gets one replica, and a pattern for their kubelets' folders.
NODES=(node1) KUBELETS=/var/lib/kubelet
DEPLOYMENT=/apis/apps/v1/namespaces/shop/deployments
# The build that runs, and the one that the next rollout brings.
OLD=v1 NEW=v2
PATIENT=(--timeout 10m --request-timeout 2m)

# Each build takes its name as its comm, which tells the test whose sample it is.
template() { # BUILD
	cat <<-END
		{"metadata": {"labels": {"app": "checkout", "build": "$1"}}, "spec": {"hostNetwork": true,
		"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [
			{"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"build": "$1"}}}]}},
		"automountServiceAccountToken": false, "terminationGracePeriodSeconds": 1,
		"containers": [{"name": "app", "image": "localhost/checkout:$1", "imagePullPolicy": "Never",
			"command": ["/checkout", "checkout-$1", "3600000"], "resources": {"limits": {"cpu": "200m"}}}]}}
	END
}

# The nodes have no network plugin, so they call themselves not ready.
deploy() {
	local node

	for node in "${NODES[@]}"; do
		api "/api/v1/nodes/$node" -X PATCH -H 'Content-Type: application/merge-patch+json' \
			-d '{"spec": {"taints": null}}' >/dev/null || return
	done
	post "$DEPLOYMENT" <<-END
		{"metadata": {"name": "checkout"}, "spec": {"selector": {"matchLabels": {"app": "checkout"}},
		"replicas": ${#NODES[@]}, "strategy": {"rollingUpdate": {"maxSurge": "100%"}}, "template": $(template "$OLD")}}
	END
}

# These pause, since pgrep takes much of an emulated node's time.
runs() { # COMM
	[ "$(pgrep -cx "$1")" = ${#NODES[@]} ] || ! sleep 3
}

is_gone() { # COMM
	! pgrep -x "$1" || ! sleep 3
}

# Sets RECORDINGS to perf's files, and SLEEPERS to each "sleep 30" that times one.
is_recording() {
	mapfile -t RECORDINGS < <(compgen -G "$KUBELETS/pods/*/volumes/*/scratch/partial/perf.data")
	[ ${#RECORDINGS[@]} = ${#NODES[@]} ] && mapfile -t SLEEPERS < <(pgrep -xf 'sleep 30') &&
		[ ${#SLEEPERS[@]} = ${#NODES[@]} ]
}

# A kubectl that keeps all that "exec" brings out of a recorder.
tap_kubectl() {
	rm -rf /run/tap && mkdir /run/tap
	cat >/run/tap/kubectl <<-'END'
		#!/bin/bash
		set -o pipefail
		case $* in
		*' v2 send') /usr/bin/kubectl "$@" | tee /run/tap/$$.gz ;;
		*' v2 sample '*) exec /usr/bin/kubectl "$@" 2> >(tee /run/tap/$$.said >&2) ;;
		*) exec /usr/bin/kubectl "$@" ;;
		esac
	END
	chmod +x /run/tap/kubectl
}

# Prints the percentage of the samples in FUNCTION whose stack is the REGEX, up to that function.
whole_percent() { # FOLDED FUNCTION REGEX
	awk -v name="$2" -v whole="$3" 'index($0, name) { all += $NF; if ($0 ~ whole name) good += $NF }
		END { print all ? int(100 * good / all) : "no sample" }' "$1"
}

check_reduction() { # NAME
	local raw sent theirs folded=/logs/$1.folded

	raw=$(cat /var/raw/*/perf.data | wc -c) sent=$(cat /run/tap/*.gz | wc -c)
	note "perf wrote $raw bytes, and $sent left the nodes"
	check "$1: at most a tenth of the recordings left the nodes" test $((10 * sent)) -le "$raw"
	check_match "$1: the label files have other namespaces" kube-system "$(grep -oh kube-system /var/raw/*/*.kcgmap)"
	check_no_match "$1: what left has none" 'kube-system|"batch"|besteffort-|restarter|kubelet' \
		"$(zcat /run/tap/*.gz && cat /run/tap/*.said)"
	kcgmap perf report -i "/logs/$1.profile" -o folded >"$folded" 2>/dev/null
	theirs=$(printf '%s\n' /var/raw/*/perf.data | xargs -n 1 perf script -G -F comm -i 2>/dev/null | grep -c checkout-v)
	check_eq "$1: the saved profile has each of perf's samples once" "$theirs" \
		"$(awk '/;checkout-v[12];/ { sum += $NF } END { print sum }' "$folded")"
	check_eq "$1: the program without frame pointers has whole stacks" 100 \
		"$(whole_percent "$folded" price_v1 ';checkout-v1;_start;.*;main;work;generate;')"
	check_eq "$1: so has the stripped Go program" 100 \
		"$(whole_percent "$folded" main.price_v2 ';checkout-v2;runtime.goexit[^;]*;runtime.main;main.main;')"
}

# An emulated node can need more than the 30 s for a rollout, so the timer is held until it is done.
# It is frozen, since perf would take a stopped child for one that has ended.
roll_out() {
	local start=$SECONDS status=0 cgroup=/sys/fs/cgroup/held pid

	mkdir -p "$cgroup" && echo 1 >"$cgroup/cgroup.freeze" || return
	for pid in "${SLEEPERS[@]}"; do
		echo "$pid" >"$cgroup/cgroup.procs" || return
	done
	api "$DEPLOYMENT/checkout" -X PATCH -H 'Content-Type: application/merge-patch+json' \
		-d "{\"spec\": {\"template\": $(template "$NEW")}}" >/dev/null &&
		await 300 runs "checkout-$NEW" && await 300 is_gone "checkout-$OLD" || status=1
	echo 0 >"$cgroup/cgroup.freeze"
	ROLLOUT_SECONDS=$((SECONDS - start))
	return "$status"
}

nothing_is_left() {
	local path

	for path in api/v1/pods apis/batch/v1/jobs; do
		[[ $(api "/$path?labelSelector=kcgmap-run&pretty=false") == *'"items":[]'* ]] || return
	done
	! pgrep -af '^(perf|kubectl) |kubectl-kcgmap|^sleep 86400|kcgmap perf' &&
		! compgen -G "$KUBELETS/pods/*/volumes/kubernetes.io~empty-dir/scratch"
}

# The graph lists its frames depth first. Prints "COMM FUNCTION" for the two builds' own functions.
functions() { # SVG
	grep -oP '<title>(main\.)?\K(checkout-v[12]|(price|rank)_v[12])(?= )' "$1" |
		awk '/^checkout/ { comm = $0; next } { print comm, $0 }' | sort -u | xargs
}

profile_rollout() { # NAME
	local svg=/logs/$1.svg start=$SECONDS plugin i

	tap_kubectl
	PATH=/run/tap:$PATH kubectl kcgmap profile deployment/checkout -n shop --duration 30s -o svg \
		--save "/logs/$1.profile" "${PATIENT[@]}" >"$svg" 2>"/logs/$1.log" &
	plugin=$!
	check "$1: the recording starts" await 600 is_recording || { note "$(<"/logs/$1.log")" && finish; }
	rm -rf /var/raw
	for i in "${!RECORDINGS[@]}"; do
		await 10 test -e "${RECORDINGS[i]}.kcgmap"
		mkdir -p "/var/raw/$i" && ln "${RECORDINGS[i]}"{,.kcgmap} "/var/raw/$i"
	done
	check "$1: the Deployment is rolled out meanwhile" roll_out
	wait "$plugin"
	check_eq "$1: the plugin succeeds" 0 $?
	note "the rollout took $ROLLOUT_SECONDS s, and the command $((SECONDS - start)) s" "$(<"/logs/$1.log")"
	check_eq "$1: the graph has one Deployment, and no other workload" "Deployment/checkout" \
		"$(grep -oP 'data-depth="2" data-name="\K[^"]+' "$svg" | xargs)"
	check_match "$1: the program's functions have its colour" '^( [0-9][0-9]?)+$' \
		"$(sed -n 's/.*data-name="main".*fill="hsl(\([0-9]*\),.*/ \1/p' "$svg" | tr -d '\n')"
	check_eq "$1: every frame has a name" 0 "$(grep -cF 'data-name="[]"' "$svg")"
	check_eq "$1: each build has its own functions" \
		"checkout-v1 price_v1 checkout-v1 rank_v1 checkout-v2 price_v2 checkout-v2 rank_v2" "$(functions "$svg")"
	check_eq "$1: it names the nodes" "${NODES[*]}" "$(grep -o 'node[0-9]' "$svg" | sort -u | xargs)"
	check_reduction "$1"
	read -r OLD NEW <<<"$NEW $OLD"
}
