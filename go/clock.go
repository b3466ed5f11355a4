// SPDX-License-Identifier: GPL-2.0 OR MIT

package kcgmap

import (
	"os"
	"strconv"
	"strings"
	"syscall"
	"unsafe"
)

const (
	clockRealtime  = 0
	clockMonotonic = 1
	clockBoottime  = 7
)

// A Clock converts another clock's times to those that lookups take. Its value is how many
// nanoseconds that clock is ahead of the host's CLOCK_MONOTONIC.
//
// A profiler that made its Unix times by adding an offset to bpf_ktime_get_ns() gets the exact
// times back from Clock(offset).
type Clock int64

// UnixClock returns the Clock for nanoseconds since 1970. Setting the time of day or suspending
// the machine outdates it, so take a new one for each batch of samples.
func UnixClock() Clock {
	return measureClock(clockRealtime, 0)
}

// BootClock returns the Clock for the host's CLOCK_BOOTTIME, as from bpf_ktime_get_boot_ns().
// Suspending the machine outdates it.
func BootClock() Clock {
	return measureClock(clockBoottime, timeOffset("boottime"))
}

// Monotonic converts a time of c. One from before the boot gives 0.
func (c Clock) Monotonic(ns uint64) uint64 {
	if monotonic := int64(ns) - int64(c); monotonic > 0 {
		return uint64(monotonic)
	}
	return 0
}

// The monotonic clock is read first, so the result is a little too large and converted times a
// little too early. That may get a sample refused, but never gives it a later thread's pod.
func measureClock(id uintptr, offset int64) Clock {
	least := int64(1<<63 - 1)
	for try := 0; try < 5; try++ {
		monotonic := readClock(clockMonotonic)
		if ahead := readClock(id) - monotonic; ahead < least {
			least = ahead
		}
	}
	return Clock(least - offset + timeOffset("monotonic"))
}

func readClock(id uintptr) int64 {
	var now syscall.Timespec
	syscall.RawSyscall(syscall.SYS_CLOCK_GETTIME, id, uintptr(unsafe.Pointer(&now)), 0)
	return now.Nano()
}

// Tests put this elsewhere.
var timeOffsetsPath = "/proc/self/timens_offsets"

// timeOffset returns how far this time namespace's clock is ahead of the host's.
func timeOffset(clock string) int64 {
	text, _ := os.ReadFile(timeOffsetsPath)
	for _, line := range strings.Split(string(text), "\n") {
		if fields := strings.Fields(line); len(fields) == 3 && fields[0] == clock {
			seconds, _ := strconv.ParseInt(fields[1], 10, 64)
			ns, _ := strconv.ParseInt(fields[2], 10, 64)
			return seconds*1e9 + ns
		}
	}
	return 0
}

// monotonicNow returns the host's CLOCK_MONOTONIC.
func monotonicNow() uint64 {
	offset := timeOffset("monotonic")
	return uint64(readClock(clockMonotonic) - offset)
}
