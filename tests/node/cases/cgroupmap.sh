#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# usage: cgroupmap.sh [PODS]
# Debian's execsnoop and bpftrace, each behind a filter by namespace and one by label, while the
# kubelet starts pods: first without the module, and then with it. /share has BCC.
# shellcheck disable=SC2317  # functions are called through check and await
# shellcheck source=tests/node/lib.sh
. /kcgmap/tests/node/lib.sh

NR_PODS=${1:-20}
TRACERS=({bcc,bpftrace}-{namespace,label})
declare -A KEEPERS

# The packaged program, in a root of its own.
install_bcc() {
	local dir

	mkdir /bcc
	mount -t tmpfs bcc /bcc
	dd if=/share/bcc.tar bs=1M status=none | tar -xf - -C /bcc
	for dir in dev proc sys; do
		mount --rbind --make-rslave "/$dir" "/bcc/$dir"
	done
	cat >/usr/bin/execsnoop-bpfcc <<-'END'
		#!/bin/sh
		export BCC_KERNEL_SOURCE=/headers PYTHONUNBUFFERED=1
		exec /usr/sbin/chroot /bcc /usr/bin/python3 /usr/sbin/execsnoop-bpfcc "$@"
	END
	chmod +x /usr/bin/execsnoop-bpfcc
}

has_attached() { # PID
	grep -qs link_type "/proc/$1"/fdinfo/*
}

start_tracers() {
	local by tracing
	local -A filters=([namespace]=--namespace=traced [label]=--selector=traced=yes)

	for by in namespace label; do
		execs-bcc.sh "${filters[$by]}" >"/logs/bcc-$by" 2>"/logs/bcc-$by.err" &
		KEEPERS[bcc-$by]=$!
	done
	# One bpftrace is started by kcgmap, and the other is running already.
	kcgmap cgroupmap "${filters[namespace]}" @pods -- bpftrace -B line /kcgmap/bin/execs.bt \
		>/logs/bpftrace-namespace 2>/logs/bpftrace-namespace.err &
	KEEPERS[bpftrace-namespace]=$!
	bpftrace -B line -e "$(sed 's/@pods/@labelled/g' /kcgmap/bin/execs.bt)" >/logs/bpftrace-label 2>&1 &
	LONE_BPFTRACE=$!
	await 240 grep -q COMM /logs/bcc-namespace && await 60 grep -q COMM /logs/bcc-label &&
		await 60 grep -q Attaching /logs/bpftrace-label
	tracing=$?
	kcgmap cgroupmap "${filters[label]}" @labelled 2>/logs/bpftrace-label.err &
	KEEPERS[bpftrace-label]=$!
	await 30 has_attached "$!" && return "$tracing"
}

# A container's first exec has its mark among the arguments. It logs its pid, and makes no other.
marked() { # POD CONTAINER
	ctr_json "$2" "echo \$\$\$\$ mark-$1-$2"
}

# Adds its marks to the file NAMESPACE and, if it has the label, to the file "yes".
start_pod() { # NAMESPACE NAME LABEL CONTAINER...
	local name containers=''

	for name in "${@:4}"; do
		containers+=,$(marked "$2" "$name")
		echo "mark-$2-$name" | tee -a /run/marks/all "/run/marks/$3" >>"/run/marks/$1"
	done
	POD_LABELS="\"traced\":\"$3\"" add_pod "$1" "$2" BestEffort "${containers#,}" \
		'"restartPolicy":"Never","hostPID":true'
}

all_ran() { # ROUND
	[ "$(kpeek /pods | grep -oP "\"name\":\"$1-[a-z0-9]+\",\"state\":\{\"terminated\"" | wc -l)" = "$(wc -l </run/marks/all)" ]
}

# execsnoop prints no arguments if a thread changed CPU during its exec, so its rows go by their pids.
rows_of() { # TRACER
	if [[ $1 == bcc* ]]; then
		grep -hoP 'stdout F \K[0-9]+ mark-\S+' /var/log/pods/*/*/0.log |
			awk 'NR == FNR { marks[$1] = $2; next } { print (($2 in marks) ? marks[$2] : $0) }' - "/logs/$1"
	else
		cat "/logs/$1"
	fi
}

marks_of() { # TRACER ROUND
	rows_of "$1" | grep -oP "mark-$2\S+" | sort
}

check_round() { # ROUND WHAT
	local n tracer want

	rm -rf /run/marks
	mkdir /run/marks
	for ((n = 0; n < NR_PODS; n++)); do
		if ((n % 10)); then
			start_pod traced "$1$n" yes "$1-app"
		else
			start_pod traced "$1$n" yes "$1-app" "$1-side"
			start_pod traced "$1$n-unlabelled" no "$1-app"
			start_pod batch "$1$n-elsewhere" yes "$1-app"
		fi
	done
	check "$2: the pods run" await 400 all_ran "$1"
	for tracer in "${TRACERS[@]}"; do
		want=/run/marks/yes
		[[ $tracer == *label ]] || want=/run/marks/traced
		check_eq "$2: $tracer sees the first exec of $(wc -l <$want) chosen containers, and of no other" \
			"$(sort $want)" "$(marks_of "$tracer" "$1")"
	done
}

has_backend() { # REGEX
	kcgmap lookup -o json "$(container_pid multi web)" | grep -q '"labels":{' && grep -qiE "$1" "$DAEMON_LOG"
}

post /api/v1/namespaces <<<'{"metadata":{"name":"traced"}}' >/dev/null
post /api/v1/namespaces/traced/serviceaccounts <<<'{"metadata":{"name":"default"}}' >/dev/null
install_bcc
start_daemon
check 'the daemon keeps a BPF table' await 90 has_backend BPF
check 'the tracers start' start_tracers
check_round b 'without the module'
load_module
check 'the daemon names pods in the module' await 90 grep -q multi /proc/kcgmap
check_round m 'with the module'

for tracer in "${TRACERS[@]}"; do
	# The default pods have been starting sleep all along.
	check_eq "$tracer saw nothing but the marks and the runtime's own" '' \
		"$(rows_of "$tracer" | grep -vE 'mark-|pause|runc|^COMM|^Attaching|^$')"
	kill "${KEEPERS[$tracer]}"
	check "$tracer ends with status 0" wait "${KEEPERS[$tracer]}"
	check_eq "$tracer had no pod late or unjudged" '' "$(<"/logs/$tracer.err")"
done
kill "$LONE_BPFTRACE"
check_eq 'no pin is left' '' "$(find /sys/fs/bpf -name 'execs-*')"
stop_daemon
unload_module
finish
