// SPDX-License-Identifier: GPL-2.0 OR MIT

package kcgmap

import (
	"sync/atomic"
)

// A sample has two answers. Its thread's covers all hierarchies, but is lost when the thread
// moves or its id is used again. Its cgroup's lasts, but a runtime may leave the sample's
// hierarchy unused, and then every pod's samples seem to be in no pod. This file chooses
// between them by the rules of the C library's user/lib/sample.c.

const rootCgroupID = 1

// A sight says whether pods show in a hierarchy.
type sight uint32

const (
	sightUnknown sight = iota // from a source: there is no workload in any hierarchy
	sightBlind
	sightLikely  // the source knows a pod's cgroup there
	sightCertain // a sample has had one

	sightBits = 2
)

// sights remembers a sight for each hierarchy. An entry has its hierarchy above the sight,
// since two may share it.
type sights [32]atomic.Uint32

func (s *sights) entry(h Hierarchy) (entry *atomic.Uint32, tag uint32) {
	number := uint32(h + 1)
	return &s[number%uint32(len(s))], number << sightBits
}

func (s *sights) get(h Hierarchy) sight {
	entry, tag := s.entry(h)
	if value := entry.Load() ^ tag; value>>sightBits == 0 {
		return sight(value)
	}
	return sightUnknown
}

// Goroutines that race here may undo each other's news, which the next sample brings again.
func (s *sights) set(h Hierarchy, now sight) {
	if known := s.get(h); known != now && known != sightCertain {
		entry, tag := s.entry(h)
		entry.Store(tag | uint32(now))
	}
}

// canRuleOut reports whether the threads of a cgroup of h that is in no pod are in none.
func (b *backend) canRuleOut(h Hierarchy) bool {
	s := b.sights.get(h)
	if s == sightUnknown {
		s = b.sight(h)
		b.sights.set(h, s)
	}
	return s != sightBlind
}

func (b *backend) byCgroup(h Hierarchy, id, ns uint64) answer {
	a := b.cgroup(h, id)
	if a > 0 {
		b.sights.set(h, sightCertain)
	}
	if a >= 0 && ns < b.cgroupsSince() {
		return ErrStale.answer()
	}
	return a
}

// A thread that is known but couldn't be placed may be in a pod by another hierarchy.
func isUnplaced(thread answer) bool {
	return thread == ErrNotYet.answer() || thread == ErrOverLimit.answer() || thread == ErrNotUnderstood.answer()
}

// With a table of threads and a time, the thread's answer is exact if there is one.
func (b *backend) threadFirst(tid int, h Hierarchy, id, ns uint64) answer {
	thread := b.byThread(tid, ns)
	if thread == 0 || thread > 0 && b.sights.get(h) == sightCertain {
		return thread
	}
	cgroup := b.byCgroup(h, id, ns)
	switch {
	case thread > 0:
		if cgroup == 0 {
			b.sights.set(h, sightBlind)
		}
		return thread
	case cgroup != 0 && cgroup != ErrUnsupported.answer():
		return cgroup
	case cgroup == 0 && !isUnplaced(thread) && b.canRuleOut(h):
		return 0
	case thread == ErrInvalid.answer():
		return ErrUnsupported.answer()
	}
	return thread
}

// Otherwise the thread costs a system call, or may have moved or be another by now.
func (b *backend) cgroupFirst(tid int, h Hierarchy, id, ns uint64) answer {
	cgroup := b.byCgroup(h, id, ns)
	rulesOut := cgroup == 0 && b.canRuleOut(h)
	// While cgroup v2 has no controller enabled, perf puts every sample in the root.
	doubtful := h == HierarchyPerf && id == rootCgroupID && ns != Latest && b.sights.get(h) == sightLikely
	if cgroup > 0 || rulesOut && !doubtful {
		return cgroup
	}
	thread := ErrUnsupported.answer()
	if tid > 0 {
		thread = b.byThread(tid, ns)
	}
	if thread >= 0 || cgroup == 0 && !rulesOut || cgroup == ErrUnsupported.answer() {
		return thread
	}
	return cgroup
}

func (b *backend) bySample(tid int, h Hierarchy, id, ns uint64) answer {
	switch {
	case !validTime(ns) || id != 0 && h < HierarchyPerf:
		return ErrInvalid.answer()
	case id == 0:
		return b.byThread(tid, ns)
	case tid > 0 && b.threads != nil && ns != Latest:
		return b.threadFirst(tid, h, id, ns)
	}
	return b.cgroupFirst(tid, h, id, ns)
}
