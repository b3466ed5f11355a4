// SPDX-License-Identifier: GPL-2.0 OR MIT

package kcgmap

import (
	"fmt"
	"testing"
)

// The fixture's answers, each in the slot of its index. A workload's id is the number of its slot.
var fixtureAnswers = []struct {
	name   string
	answer answer
}{
	{"ESRCH", ErrNeverSeen.answer()}, {"host", 0}, {"web", 2}, {"job", 3},
	{"EAGAIN", ErrNotYet.answer()}, {"ENOSPC", ErrOverLimit.answer()}, {"ESTALE", ErrStale.answer()},
	{"EOPNOTSUPP", ErrUnsupported.answer()}, {"EINVAL", ErrInvalid.answer()},
	{"ENODATA", ErrNotUnderstood.answer()},
}

func fixtureSlot(t *testing.T, name string) int64 {
	for slot, a := range fixtureAnswers {
		if a.name == name {
			return int64(slot)
		}
	}
	t.Fatal("no answer is called ", name)
	return 0
}

func fixtureTime(text string) (ns uint64) {
	switch text {
	case "latest":
		return Latest
	case "unix":
		return 1_800_000_000e9
	}
	fmt.Sscan(text, &ns)
	return ns * 1e9
}

func (s *standIn) fixtureWord(name string, ns uint64) int64 {
	slot := fixtureSlot(s.T, name)
	if s.slots[slot] = int64(fixtureAnswers[slot].answer); s.slots[slot] > 0 {
		s.header.nrLive++
	}
	return int64(ns>>tickShift<<slotBits) | slot
}

func TestThreadOrCgroupFirst(t *testing.T) {
	var (
		s           *standIn
		m, batched  *Map
		h           Hierarchy
		sample      Sample
		name, when  string
		nrOfSamples int
	)
	for _, line := range fixtureLines(t, "samples.txt") {
		is := func(format string, values ...any) bool {
			_, err := fmt.Sscanf(line, format, values...)
			return err == nil
		}
		switch {
		case line == "node":
			ownNode(t)
			s = newStandIn(t)
			m, batched = open(t, HostTIDs), open(t, HostTIDs)
		case is("thread %d %s %s", &sample.TID, &name, &when):
			s.tids[sample.TID] = s.fixtureWord(name, fixtureTime(when))
		case is("cgroup %d %d %s", &h, &sample.CgroupID, &name):
			s.putCgroup(h, sample.CgroupID, s.fixtureWord(name, 1e9))
		case is("renamed %s", &when):
			s.header.cgroupsSinceNs = fixtureTime(when)
		case is("sample %d %d %d %s %s", &sample.TID, &h, &sample.CgroupID, &when, &name):
			var got, want Result
			sample.MonotonicNs = fixtureTime(when)
			want.ID, want.Err = m.result(fixtureAnswers[fixtureSlot(t, name)].answer)
			got.ID, got.Err = m.LookupSample(sample.TID, h, sample.CgroupID, sample.MonotonicNs)
			batch := batched.LookupSamples(h, []Sample{sample, sample}, nil)
			if got != want || len(batch) != 2 || batch[0] != want || batch[1] != want {
				t.Errorf("%q gave %v, and in a batch %v", line, got, batch)
			}
			nrOfSamples++
		default:
			t.Fatalf("can't read %q", line)
		}
	}
	if nrOfSamples == 0 {
		t.Error("the fixture has no samples")
	}
}

func TestABatchDoesNotAllocate(t *testing.T) {
	ownNode(t)
	id := newStandIn(t).add(3, 1<<20, "web")
	m := open(t, HostTIDs)
	samples, results := []Sample{{TID: 3, MonotonicNs: 1 << 21}, {TID: 4, MonotonicNs: 1 << 21}}, make([]Result, 2)
	allocations := testing.AllocsPerRun(10, func() { results = m.LookupSamples(HierarchyV2, samples, results[:0]) })
	if allocations != 0 || results[0] != (Result{id, nil}) || results[1] != (Result{NoPod, ErrNeverSeen}) {
		t.Errorf("%v allocations gave %v", allocations, results)
	}
}
