# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=bash
# Talking to the node's kubelet and API server, and making pods. Cases get this through lib.sh.
# JSON is written by hand and matched with grep, since jq takes a second to start when emulated.

# LAYOUT, API (0 or 1) and PODS (0 or 1).
# shellcheck source=/dev/null
. /node/settings
# shellcheck source=tests/node/layouts.sh
. /node/layouts.sh
set_layout "$LAYOUT"
export KUBECONFIG=/pki/admin.conf

GUARANTEED='{"limits":{"cpu":"500m","memory":"64Mi"}}'
BURSTABLE='{"requests":{"cpu":"50m","memory":"16Mi"}}'

admin() { # CURL-ARGUMENT...
	curl -sS --cacert /pki/ca.crt --cert /pki/admin.crt --key /pki/admin.key "$@"
}

api() { # PATH [CURL-ARGUMENT...]
	admin --fail-with-body "https://127.0.0.1:6443$1" "${@:2}"
}

post() { # PATH <JSON
	api "$1" -H 'Content-Type: application/json' -d @-
}

kget() { # PATH: from the kubelet
	admin -f --cacert /var/lib/kubelet/pki/kubelet.crt "https://node1:10250$1"
}

# The same from the read-only port: much cheaper, for polling.
kpeek() { # PATH
	busybox wget -qO- "http://127.0.0.1:10255$1"
}

ctr_json() { # NAME SCRIPT [RESOURCES-JSON [MORE-JSON-MEMBERS]]
	local script=${2//\\/\\\\}

	printf '{"name":"%s","image":"localhost/busybox:1","imagePullPolicy":"Never",' "$1"
	printf '"command":["sh","-c","%s"],"resources":%s%s}' "${script//\"/\\\"}" "${3:-{\}}" "${4:+,$4}"
}

# The pod's labels are app=NAME and expect-qos=QOS. $POD_LABELS and $POD_METADATA add JSON members.
pod_json() { # NAMESPACE NAME QOS CONTAINERS [MORE-SPEC-MEMBERS]
	printf '{"apiVersion":"v1","kind":"Pod","metadata":{"namespace":"%s","name":"%s",' "$1" "$2"
	printf '"labels":{"app":"%s","expect-qos":"%s"%s}%s},' "$2" "$3" \
		"${POD_LABELS:+,$POD_LABELS}" "${POD_METADATA:+,$POD_METADATA}"
	# There is no network plugin.
	printf '"spec":{"hostNetwork":true,"automountServiceAccountToken":false,'
	printf '"enableServiceLinks":false,"terminationGracePeriodSeconds":1,'
	printf '"containers":[%s]%s}}\n' "$4" "${5:+,$5}"
}

# The kubelet names a static pod NAME-node1.
static_pod() { # as pod_json
	pod_json "$@" >"/etc/kubernetes/$2.json"
	mv "/etc/kubernetes/$2.json" /etc/kubernetes/manifests
}

# Through the API server when there is one, else as a static pod.
add_pod() { # as pod_json
	if [ "$API" = 1 ]; then
		pod_json "${@:1:4}" "\"nodeName\":\"node1\"${5:+,$5}" |
			post "/api/v1/namespaces/$1/pods" >/run/reply || ! cat /run/reply >&2
	else
		static_pod "$@"
	fi
}

del_pod() { # NAMESPACE NAME
	if [ -e "/etc/kubernetes/manifests/$2.json" ]; then
		rm "/etc/kubernetes/manifests/$2.json"
	else
		api "/api/v1/namespaces/$1/pods/$2" -X DELETE >/dev/null
	fi
}

# A container's script: sleeps, and runs short-lived processes named COMM between load and unload.
idle() { # COMM
	echo -n "burn $1 1; while true; do if test -e /dev/shm/go; then"
	echo " burn $1 30 >/dev/null; sleep 0.6; else sleep 3; fi; done"
}

# Six pods, whose seven containers stay running.
add_default_pods() {
	local crash_once='test -e /dev/shm/ran || { touch /dev/shm/ran; burn w.restarter 100; exit 1; }'

	add_pod batch restarter BestEffort "$(ctr_json app "$crash_once; $(idle w.restarter)")"
	add_pod shop multi Burstable \
		"$(ctr_json web "$(idle w.multi-web)" "$BURSTABLE"),$(ctr_json sidecar "$(idle w.multi-side)")" \
		"\"initContainers\":[$(ctr_json init 'burn w.multi-init 200')]"
	add_pod shop guaranteed Guaranteed "$(ctr_json app "$(idle w.guaranteed)" "$GUARANTEED")"
	add_pod shop burstable Burstable "$(ctr_json app "$(idle w.burstable)" "$BURSTABLE")"
	add_pod batch besteffort BestEffort "$(ctr_json app "$(idle w.besteffort)")"
	static_pod kube-system static Burstable "$(ctr_json app "$(idle w.static)" "$BURSTABLE")"
}

default_pods_running() {
	local pods

	pods=$(kpeek /pods) || return
	[ "$(grep -o '"state":{"running"' <<<"$pods" | wc -l)" -ge 7 ] &&
		[[ $pods == *'"restartCount":'[1-9]* ]]
}
