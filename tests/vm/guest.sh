# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=bash
# shellcheck disable=SC2034  # variables here are for the scripts that source this
# What the quick guest and the node share on the host: their common options, the files under
# /kcgmap, QEMU, and the verdict. A script sets KERNEL, CPUS, MEMORY, LIMIT and FILES, a target
# of tests/tests.mk, first.

# shellcheck source=tests/vm/host.sh
. "${BASH_SOURCE[0]%/*}/host.sh"

QEMU_DIR=$CACHE/qemu
GUEST_OPTIONS=k:c:m:t:s:x:p:h
SHARE='' EXTRAS=() PATCHES=()
KERNEL_FAULT='WARNING:|BUG:|BUG at|Oops|KASAN|UBSAN:|ODEBUG:|Kernel panic|general protection fault'
KERNEL_FAULT+='|INFO: (task .* blocked|rcu.*stall|trying to register)|new suspected memory leak'
KERNEL_FAULT+='| int3: 0000'

guest_option() { # OPTION
	case $1 in
	k) KERNEL=$OPTARG ;;
	c) CPUS=$OPTARG ;;
	m) MEMORY=$OPTARG ;;
	t) LIMIT=$OPTARG ;;
	s) mkdir -p "$OPTARG" && SHARE=$(realpath "$OPTARG") ;;
	x) EXTRAS+=("$OPTARG") ;;
	p) PATCHES+=("$OPTARG") ;;
	h) usage 0 ;;
	*) usage 2 >&2 ;;
	esac
}

clean_up() {
	[ -z "${QEMU_PID:-}" ] || kill "$QEMU_PID" 2>/dev/null || true
	[ "$BASHPID" != $$ ] || rm -rf "$WORK"
}

# Sets KERNEL_DIR, SYSROOT (for an arm64 guest), WORK (removed at exit) and LOGS (kept).
prepare_guest() {
	[[ $CPUS$MEMORY$LIMIT =~ ^[0-9]+$ ]] || die "-c, -m and -t take whole numbers"
	KERNEL_DIR=$("$TOP/tests/vm/kernel.sh" "$KERNEL")
	SYSROOT=''
	[ ! -d "$KERNEL_DIR/sysroot" ] || SYSROOT=$KERNEL_DIR/sysroot
	WORK=$(mktemp -d "$BUILD/run.XXXXXX")
	trap clean_up EXIT
	trap 'exit 130' INT
	trap 'exit 143' TERM
	LOGS=${KCGMAP_LOGS:-$BUILD/logs/$(date +%Y%m%d-%H%M%S)-$KERNEL-$$}
	mkdir -p "$LOGS"
}

add_extra() { # ROOT FILE[:DESTINATION]
	local from=${2%%:*} to

	[ -e "$from" ] || from=$(type -P "$from") || die "no file or program '${2%%:*}'"
	to=/kcgmap/bin/${from##*/}
	[[ $2 != *:* ]] || to=${2#*:}
	mkdir -p "$1/${to%/*}"
	cp -rLT --remove-destination "$from" "$1/$to"
}

add_programs() { # ROOT
	local build=$BUILD out=$TOP args=("$FILES") libs=$SYSROOT/usr/lib/aarch64-linux-gnu

	if [ -n "$SYSROOT" ]; then
		build=$BUILD/arm64 out=$BUILD/arm64
		args=(guest-tests B=.build/arm64 OUT=.build/arm64 AR=aarch64-linux-gnu-ar
			"CC=aarch64-linux-gnu-gcc-12 --sysroot=$SYSROOT -L$libs -Wl,-rpath-link=$libs"
			"PKG_CONFIG=PKG_CONFIG_SYSROOT_DIR=$SYSROOT PKG_CONFIG_LIBDIR=$libs/pkgconfig pkg-config")
	fi
	make -s -C "$TOP" "${args[@]}" >&2 || die "the programs don't build"
	[ ! -d "$build/guest" ] || cp -rL "$build/guest/." "$1/kcgmap"
	cp "$out/kcgmap" "$1/kcgmap/bin"
	find "$out" -maxdepth 1 -name '*kcgmap*.so*' -exec cp -P -t "$1/kcgmap/lib" {} +
}

add_modules() { # ROOT
	local dir patch

	[ -e "$KERNEL_DIR/build" ] || return 0
	dir=$("$TOP/tests/vm/module.sh" "$KERNEL")
	find "$dir" -name 'kcgmap*.ko' -exec cp -t "$1/kcgmap" {} +
	for patch in "${PATCHES[@]}"; do
		dir=$("$TOP/tests/vm/module.sh" -p "$patch" "$KERNEL")
		cp "$dir/kcgmap.ko" "$1/kcgmap/$(basename "$patch" .patch).ko"
	done
}

add_payload() { # ROOT COMMAND...
	local root=$1 extra

	mkdir -p "$root"/kcgmap/{bin,lib}
	locked "$BUILD/lock" add_programs "$root"
	add_modules "$root"
	cp -r "$TOP/tests" "$root/kcgmap"
	for extra in "${EXTRAS[@]}"; do
		add_extra "$root" "$extra"
	done
	shift
	echo "${*@Q}" >"$root/kcgmap/command"
}

# The shared libraries that the programs under DIR need, loaders included.
libraries() { # DIR...
	{ find "$@" -type f -perm -u+x ! -name '*.sh' -exec ldd {} + 2>/dev/null || true; } |
		awk -v top="$TOP/" '/^\t/ { path = $2 == "=>" ? $3 : $1 }
			path ~ /^\// && index(path, top) != 1 && !seen[path]++ { print path }'
}

add_boot_modules() { # ROOT LIST
	[ -e "$KERNEL_DIR/modules/$2.order" ] || return 0
	mkdir -p "$1/modules"
	cp "$KERNEL_DIR/modules/$2.order" "$1/modules/order"
	(cd "$KERNEL_DIR/modules" && xargs -r cp -t "$1/modules" <"$2.order")
}

pack_initramfs() { # ROOT FILE
	(cd "$1" && find . | cpio -o -H newc -R 0:0 --quiet) >"$2"
}

unpack_qemu() (
	say "downloading QEMU"
	use_debian trixie amd64
	unpack_debs -d "$QEMU_DIR" qemu-system-x86 qemu-system-arm
)

# Starts the array QEMU with Debian 13's program, which brings its own libraries and firmware.
# The host's may be older than 8.1. Those can keep running code that the guest's kernel has
# patched, as it does for each tracepoint, and the guest then dies or freezes.
use_qemu() { # ARCH
	local libs=$QEMU_DIR/usr/lib/x86_64-linux-gnu

	cached "$QEMU_DIR" "$(declare -f unpack_qemu | digest)" unpack_qemu
	QEMU=("$libs/ld-linux-x86-64.so.2" --library-path "$libs" "$QEMU_DIR/usr/bin/qemu-system-$1"
		-L "$QEMU_DIR/usr/share/qemu" -L "$QEMU_DIR/usr/share/seabios")
}

# /dev/kvm may open and still not work, as under some nested hypervisors, so boot something.
probe_accelerator() {
	local log=$WORK/probe.log

	if [ -w /dev/kvm ] && timeout 20 "${QEMU[@]}" -accel kvm -cpu host -smp 2 -m 512 \
		-nodefaults -display none -no-reboot -serial "file:$log" -kernel "$KERNEL_DIR/vmlinuz" \
		-append 'console=ttyS0 panic=-1' 2>/dev/null && grep -q 'Unable to mount root' "$log"; then
		echo kvm >"$CACHE/accel"
	else
		say "KVM doesn't work here, so guests are emulated (remembered in $CACHE/accel)"
		echo tcg >"$CACHE/accel"
	fi
}

# Sets ACCEL, the array QEMU and the start of CMDLINE.
choose_machine() { # [ACCELERATOR]
	local output=(-serial stdio)

	if [ -n "$SYSROOT" ]; then use_qemu aarch64; else use_qemu x86_64; fi
	ACCEL=${1:-${KCGMAP_ACCEL:-}}
	if [ -z "$ACCEL$SYSROOT" ]; then
		[ -s "$CACHE/accel" ] || locked "$CACHE/guest.lock" probe_accelerator
		ACCEL=$(<"$CACHE/accel")
	fi
	# A lockup fails the run anyway, so end the guest then, not at its time limit.
	CMDLINE='console=ttyS0 loglevel=5 panic=-1 softlockup_panic=1 mitigations=off'
	[ -z "$SYSROOT" ] || ACCEL=arm64
	case $ACCEL in
	kvm) QEMU+=(-accel kvm -cpu host) ;;
	tcg)
		QEMU+=(-accel 'tcg,tb-size=1024' -cpu qemu64)
		# A busy host must not make the guest give up its clock or its timer.
		CMDLINE+=' tsc=reliable no_timer_check'
		;;
	arm64)
		QEMU+=(-accel tcg -machine virt -cpu cortex-a72)
		CMDLINE="${CMDLINE/ttyS0/ttyAMA0} OUTPUT_PORT=ttyS0"
		output=(-chardev 'stdio,id=output' -device 'pci-serial,chardev=output')
		;;
	*) die "the accelerator is kvm or tcg, not '$ACCEL'" ;;
	esac
	# One serial port for the kernel's log and one for the command's output.
	QEMU+=(-nodefaults -display none -no-reboot -smp "$CPUS" -m "$MEMORY"
		-serial "file:$LOGS/console.log" "${output[@]}" -kernel "$KERNEL_DIR/vmlinuz")
}

share_folder() { # TAG DIR
	QEMU+=(-virtfs "local,path=${2//,/,,},mount_tag=$1,security_model=none,multidevs=remap")
}

# Guests take turns, since two at once would make each other time out. The kernel queues
# waiters in order, and the wait doesn't count against the limit.
take_turn() {
	[ /dev/fd/8 -ef "$CACHE/guest.lock" ] || exec 8>"$CACHE/guest.lock"
	flock -n 8 && return
	say "waiting for another guest to finish"
	flock 8
}

# Returns QEMU's status, or 124 after SECONDS.
run_qemu() { # SECONDS ARGUMENT...
	local status=0

	timeout --foreground -k 5 "$1" "${QEMU[@]}" "${@:2}" </dev/null 8>&- &
	QEMU_PID=$!
	# A subshell doesn't inherit the trap.
	trap clean_up EXIT
	wait "$QEMU_PID" || status=$?
	QEMU_PID=''
	return "$status"
}

guest_failed() { # WHAT
	echo "not ok - $1"
	{ grep -aE -m1 -A60 "$KERNEL_FAULT" "$LOGS/console.log" || tail -n 15 "$LOGS/console.log"; } |
		tr -d '\r' | sed 's/^/# /'
	echo "# the whole log: $LOGS/console.log"
}

# Judged here, not in the guest, where a test could clear the log and a panic would hide it.
verdict() { # QEMU-STATUS
	local status taint debug_locks
	# Out-of-tree, unsigned and test modules.
	local expected=$((1 << 12 | 1 << 13 | 1 << 18))

	if [ "$1" = 124 ]; then
		guest_failed "the guest finishes within $LIMIT s"
		return 124
	fi
	if ! read -r status taint debug_locks < <(tr -d '\r' <"$LOGS/console.log" |
		sed -n 's/.*guest-result: //p'); then
		guest_failed "the guest lives to the end of its command"
		return "$BENCH_FAILED"
	fi
	if grep -aqE "$KERNEL_FAULT" "$LOGS/console.log" || ((taint & ~expected || !debug_locks)); then
		guest_failed "kernel $KERNEL stays healthy (taint $taint, debug_locks $debug_locks)"
		return $((status ? status : 1))
	fi
	return "$status"
}
