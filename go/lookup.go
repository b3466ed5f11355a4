// SPDX-License-Identifier: GPL-2.0 OR MIT

package kcgmap

// A Hierarchy says which tree of cgroups an id belongs to. Those of cgroup v1 go by their
// numbers in /proc/cgroups.
type Hierarchy int

const (
	// HierarchyV2 is that of bpf_get_current_cgroup_id().
	HierarchyV2 Hierarchy = 0
	// HierarchyPerf is whichever has the perf_event controller: that of PERF_SAMPLE_CGROUP.
	HierarchyPerf Hierarchy = -1
)

// Latest is the time that asks for the present answer.
const Latest = ^uint64(0)

// No machine has been up this long, so a time from here on is another clock's.
const timeLimit = 1 << 58

func validTime(ns uint64) bool {
	return ns < timeLimit || ns == Latest
}

// LookupSample returns the workload of a sample, from all that the sample has: its thread, its
// cgroup's id in hierarchy h, and its time. A tid or cgroupID of 0 means that it has none.
// This is the call for a profiler, on nodes with cgroup v1, v2 or both.
//
// The time is CLOCK_MONOTONIC of the host in nanoseconds, as from bpf_ktime_get_ns() or from a
// perf event with that clock, or else Latest. A Unix time is refused with ErrInvalid: convert
// it with a [Clock].
func (m *Map) LookupSample(tid int, h Hierarchy, cgroupID, monotonicNs uint64) (ID, error) {
	return m.result(m.current.Load().bySample(tid, h, cgroupID, monotonicNs))
}

// A Sample has the arguments of LookupSample that differ from one sample to the next.
type Sample struct {
	TID         int
	CgroupID    uint64
	MonotonicNs uint64
}

// A Result is what LookupSample returns.
type Result struct {
	ID  ID
	Err error
}

// LookupSamples appends the result of LookupSample for each sample to results, and returns that
// slice. It allocates only if results is too short, so pass the last call's results[:0].
func (m *Map) LookupSamples(h Hierarchy, samples []Sample, results []Result) []Result {
	b := m.current.Load()
	for _, s := range samples {
		id, err := m.result(b.bySample(s.TID, h, s.CgroupID, s.MonotonicNs))
		results = append(results, Result{id, err})
	}
	return results
}

// Lookup returns the workload that a thread has now, or had when it ended. The tid is of the
// pid namespace that opened the Map, or with HostTIDs, the host's.
func (m *Map) Lookup(tid int) (ID, error) {
	return m.result(m.current.Load().byThread(tid, Latest))
}

// LookupAt returns the workload that a thread had at a time, which is as for LookupSample. It
// fails with ErrStale if the thread has moved or its id was used again since then, or if the
// module was loaded later.
func (m *Map) LookupAt(tid int, monotonicNs uint64) (ID, error) {
	if !validTime(monotonicNs) {
		return NoPod, ErrInvalid
	}
	return m.result(m.current.Load().byThread(tid, monotonicNs))
}

// LookupCgroup returns the workload of a cgroup, whose id is the inode number of its
// directory. It covers the cgroups below a container, and removed ones.
//
// If the node has pods and they don't show in h, as where the runtime leaves cgroup v2 unused,
// it fails with ErrUnsupported in place of giving NoPod. LookupSample then goes by the thread.
func (m *Map) LookupCgroup(h Hierarchy, id uint64) (ID, error) {
	if h < HierarchyPerf || id == 0 {
		return NoPod, ErrInvalid
	}
	return m.result(m.current.Load().cgroup(h, id))
}

// result doesn't allocate, because Go keeps small numbers in interfaces without doing so.
func (m *Map) result(a answer) (ID, error) {
	if a >= 0 {
		return ID(a), nil
	}
	if a == ErrUnloaded.answer() && m.flags&(Follow|RequireModule) == Follow {
		return NoPod, ErrNotYet
	}
	return NoPod, Error(-a)
}

func (b *backend) byThread(tid int, ns uint64) answer {
	if t := b.threads; t != nil && uint(tid-1) < uint(len(t.tids)-1) {
		return t.threadAt(tid, ns)
	}
	if tid <= 0 || tid >= tidLimit {
		return ErrInvalid.answer()
	}
	return b.thread(tid, ns)
}
