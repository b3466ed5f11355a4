// SPDX-License-Identifier: GPL-2.0 OR MIT

// Command checkout takes its first argument as its comm, and computes until it is killed.
package main

import (
	"os"
	"runtime"
)

// The comm is the main thread's, so main has to stay on that.
func init() {
	runtime.LockOSThread()
}

//go:noinline
func price_v2(value uint32) uint32 {
	for i := uint32(0); i < 10000; i++ {
		value = (value ^ i) * 16777619
	}
	return value
}

//go:noinline
func rank_v2(value uint32) uint32 {
	for i := uint32(0); i < 10000; i++ {
		value = value*31 + i
	}
	return value
}

func main() {
	if err := os.WriteFile("/proc/self/comm", []byte(os.Args[1]), 0); err != nil {
		panic(err)
	}
	for value := uint32(1); ; {
		value = rank_v2(price_v2(value))
	}
}
