// SPDX-License-Identifier: GPL-2.0 OR MIT

package kcgmap

import (
	"path/filepath"
	"testing"
	"time"
)

func TestClocksNeverConvertToALaterTime(t *testing.T) {
	for _, c := range []struct {
		clock Clock
		now   func() int64
	}{
		{UnixClock(), func() int64 { return time.Now().UnixNano() }},
		{BootClock(), func() int64 { return readClock(clockBoottime) - timeOffset("boottime") }},
	} {
		before := monotonicNow()
		got := c.clock.Monotonic(uint64(c.now()))
		if after := monotonicNow(); got > after || got+uint64(time.Second) < before {
			t.Errorf("%d isn't from %d to %d", got, before, after)
		}
	}
	if got := UnixClock().Monotonic(1000); got != 0 {
		t.Errorf("1970 is at %d", got)
	}
	if got := Clock(1_800_000_000e9).Monotonic(1_800_000_000e9 + 77); got != 77 {
		t.Errorf("a profiler's own offset gives %d", got)
	}
}

func TestClocksInATimeNamespace(t *testing.T) {
	ownNode(t)
	defer func(path string) { timeOffsetsPath = path }(timeOffsetsPath)
	timeOffsetsPath = filepath.Join(runDir, "offsets")
	unix, boot := UnixClock(), BootClock()
	publish(t, "offsets", "monotonic        3600         0\nboottime          -60         0\n")
	if moved := time.Duration(UnixClock() - unix).Round(time.Second); moved != time.Hour {
		t.Errorf("the Unix clock moved by %v", moved)
	}
	if moved := time.Duration(BootClock() - boot).Round(time.Second); moved != time.Hour+time.Minute {
		t.Errorf("the boot clock moved by %v", moved)
	}
}
