// SPDX-License-Identifier: GPL-2.0 OR MIT

// Spin uses half a second of CPU in main.leaf, which has no frame of its own.
package main

import "time"

var total uint64

//go:noinline
func leaf() {
	for i := uint64(0); i < 5000000; i++ {
		total += i * i
	}
}

//go:noinline
func middle() {
	leaf()
}

func main() {
	for start := time.Now(); time.Since(start) < 500*time.Millisecond; {
		middle()
	}
}
