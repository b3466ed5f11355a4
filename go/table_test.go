// SPDX-License-Identifier: GPL-2.0 OR MIT

package kcgmap

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

// A standIn keeps a small table and hands it out as the daemon does its BPF table.
type standIn struct {
	*testing.T
	path     string
	listener *net.UnixListener
	header   *header
	tids     []int64
	slots    []int64
	cgroups  []cgroupEntry
	stamps   []uint64
}

func newStandIn(t *testing.T) *standIn {
	h := header{
		magic: tableMagic, version: abiVersion, tidsOffset: 4096, nrTids: 512, cgroupsOffset: 8192,
		cgroupBits: 8, cgroupProbes: 4, slotsOffset: 12288, nrSlots: slotMask + 1,
		stampsOffset: 12288 + 8<<slotBits, changesOffset: 2048, nrChanges: 1, size: 12288 + 16<<slotBits,
	}
	file, err := os.CreateTemp(runDir, "image")
	if err != nil {
		t.Fatal(err)
	}
	file.Truncate(int64(h.size))
	data, err := syscall.Mmap(int(file.Fd()), 0, int(h.size), syscall.PROT_READ|syscall.PROT_WRITE,
		syscall.MAP_SHARED)
	if err != nil {
		t.Fatal(err)
	}
	s := &standIn{
		T: t, path: file.Name(), header: &arrayAt[header](data, 0, 1)[0],
		tids:    arrayAt[int64](data, h.tidsOffset, uint64(h.nrTids)),
		slots:   arrayAt[int64](data, h.slotsOffset, uint64(h.nrSlots)),
		cgroups: arrayAt[cgroupEntry](data, h.cgroupsOffset, 1<<h.cgroupBits),
		stamps:  arrayAt[uint64](data, h.stampsOffset, uint64(h.nrSlots)),
	}
	*s.header = h
	s.slots[0] = int64(ErrNeverSeen.answer())
	os.MkdirAll(filepath.Join(runDir, "workloads"), 0o755)
	s.listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: filepath.Join(runDir, "table")})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.listener.Close() })
	go func() {
		defer file.Close()
		for conn, err := s.listener.AcceptUnix(); err == nil; conn, err = s.listener.AcceptUnix() {
			conn.WriteMsgUnix([]byte{0}, syscall.UnixRights(int(file.Fd())), nil)
			conn.Close()
		}
	}()
	return s
}

// add makes a workload at time ns, whose thread and v2 cgroup both have the number n.
func (s *standIn) add(n int, ns uint64, pod string) ID {
	id := ID(ns>>tickShift<<slotBits) | ID(n*slotsPerFile)
	publish(s.T, fmt.Sprint("workloads/", n), fileOf(workloadRecord(id, fmt.Sprint(n), pod)))
	atomic.StoreInt64(&s.slots[id&slotMask], int64(id))
	atomic.StoreInt64(&s.tids[n], int64(id))
	s.putCgroup(HierarchyV2, uint64(n), int64(id))
	atomic.StoreUint64(&s.stamps[id&slotMask], atomic.LoadUint64(&s.header.generation)+1)
	atomic.AddUint64(&s.header.nrLive, 1)
	atomic.AddUint64(&s.header.generation, 1)
	os.Chtimes(filepath.Join(runDir, "workloads"), time.Now(), time.Now())
	return id
}

// The tests' few cgroups don't collide.
func (s *standIn) putCgroup(h Hierarchy, id uint64, word int64) {
	key := id<<hierarchyBits | uint64(h)
	entry := &s.cgroups[key*cgroupHash>>(64-s.header.cgroupBits)]
	atomic.StoreInt64(&entry.word, word)
	atomic.StoreUint64(&entry.key, key)
}

func (s *standIn) shut() {
	s.listener.Close()
	for i := range s.slots {
		atomic.StoreInt64(&s.slots[i], int64(ErrUnloaded.answer()))
	}
}

func await(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for end := time.Now().Add(time.Minute); !condition(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(end) {
			t.Fatal("gave up waiting until ", what)
		}
	}
}

func awaitBackend(t *testing.T, m *Map, want Backend) {
	t.Helper()
	await(t, fmt.Sprint("the back end is ", want), func() bool { return m.Backend() == want })
}

func TestLookupsInATable(t *testing.T) {
	ownNode(t)
	s := newStandIn(t)
	id := s.add(3, 1<<20, "-")
	m := open(t, HostTIDs)
	expect(t, id)(m.LookupAt(3, 1<<20))
	expect(t, ErrStale)(m.LookupAt(3, 1<<20-1))
	expect(t, id)(m.LookupSample(3, HierarchyPerf, 3, 1<<20-1))
	expect(t, ErrNeverSeen)(m.Lookup(4))
	expect(t, ErrInvalid)(m.Lookup(512))
	expect(t, ErrNeverSeen)(m.LookupCgroup(HierarchyV2, 3|1<<48))

	before := describe(t, m, id)
	s.add(3, 1<<20, "web")
	if w := describe(t, m, id); w.Pod != "web" || before.Pod != "" || describe(t, m, id) != w {
		t.Errorf("named later: %+v, then %+v", before, w)
	}
	s.add(3, 1<<21, "heir")
	if _, err := m.Describe(id); err != ErrStale {
		t.Errorf("describing a recycled workload: %v", err)
	}
	s.shut()
	expect(t, ErrUnloaded)(m.LookupSample(3, HierarchyV2, 3, 1<<22))
}

func TestLookupsDontAllocate(t *testing.T) {
	ownNode(t)
	newStandIn(t).add(3, 1<<20, "web")
	maps := []*Map{open(t, HostTIDs), open(t, NoModule)}
	for _, file := range []bool{false, true} {
		if file {
			publish(t, "names", fileOf(workloadRecord(7, "a", "web"), "cgroup 0 3 7 -"))
		}
		for _, m := range maps {
			allocations := testing.AllocsPerRun(10, func() {
				for n := 2; n <= 3; n++ {
					m.Lookup(n)
					m.LookupAt(n, 1)
					m.LookupCgroup(HierarchyPerf, uint64(n))
					m.LookupSample(n, HierarchyV2, uint64(n), 1<<30)
				}
			})
			if allocations != 0 {
				t.Errorf("%v, with a file %v: %v allocations", m.Backend(), file, allocations)
			}
		}
	}
}

func TestFollowingKeepsEveryID(t *testing.T) {
	ownNode(t)
	publish(t, "names", fileOf(workloadRecord(7, "3", "-"), "cgroup 0 3 7 -"))
	m := open(t, Follow|HostTIDs)
	var kept sync.Map
	var samplers sync.WaitGroup
	for i := 0; i < 2; i++ {
		samplers.Add(1)
		go func() {
			defer samplers.Done()
			for ; m.Backend() != Closed; time.Sleep(100 * time.Microsecond) {
				if id, err := m.LookupCgroup(HierarchyV2, 3); err == nil {
					kept.Store(id, true)
				} else if err == ErrUnloaded {
					t.Error("a following Map said that it was unloaded")
				}
			}
		}()
	}
	wasKept := func(id ID) func() bool {
		return func() bool { _, ok := kept.Load(id); return ok }
	}
	ids := []ID{7}
	await(t, "the file's id is given", wasKept(7))
	for round, pod := range []string{"-", "web"} {
		s := newStandIn(t)
		id := s.add(3, uint64(round+1)<<20, pod)
		ids = append(ids, id)
		await(t, "the table's id is given", wasKept(id))
		s.shut()
		awaitBackend(t, m, NamesFile)
	}
	// The last has its own name, and the one before has learnt it.
	for _, id := range ids[1:] {
		if w := describe(t, m, id); w.Cgroup != "/3" || w.Pod != "web" {
			t.Errorf("id %d is %+v", id, w)
		}
	}
	m.Close()
	samplers.Wait()
}

func TestTheLastWorkloadOfAClosedTableIsDescribed(t *testing.T) {
	ownNode(t)
	s := newStandIn(t)
	m := open(t, Follow|HostTIDs)
	// The lock keeps the follower from hearing of it in time.
	m.mu.Lock()
	id := s.add(3, 1<<20, "web")
	expect(t, id)(m.Lookup(3))
	s.shut()
	expect(t, ErrNotYet)(m.Lookup(3))
	m.mu.Unlock()
	if w := describe(t, m, id); w.Pod != "web" {
		t.Errorf("got %+v", w)
	}
}

func TestTheHistoryLosesNothingToAReload(t *testing.T) {
	var h history
	labels := map[string]string{"app": "web"}
	h.add([]*Workload{{ID: 1, Cgroup: "/a", Verified: true, Pod: "web", Labels: labels, LabelsKnown: true, CreatedNs: 10}})
	h.learn([]*Workload{
		{ID: 2, Cgroup: "/a", Verified: true, Container: "app", CreatedNs: 20},
		{ID: 3, Cgroup: "/a", Pod: "look-alike", CreatorUID: 1000},
		{ID: 4, Cgroup: "/a", Ended: true, EndedNs: 5},
	})
	want := &Workload{ID: 1, Cgroup: "/a", Verified: true, Pod: "web", Container: "app", Labels: labels, LabelsKnown: true, CreatedNs: 10}
	if got := h.find(1); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestTheHistoryIsBounded(t *testing.T) {
	var h history
	for id := ID(1); id <= maxHistory+2; id++ {
		h.add([]*Workload{{ID: id, Cgroup: fmt.Sprint("/", id/2)}})
	}
	if h.find(2) != nil || h.find(3).Cgroup != "/1" || len(h.subjects) != maxHistory/2+1 {
		t.Errorf("it has %d ids and %d cgroups", len(h.aliases), len(h.subjects))
	}
}

func TestCloseLeavesNothing(t *testing.T) {
	ownNode(t)
	s := newStandIn(t)
	mappings := func() int {
		text, _ := os.ReadFile("/proc/self/maps")
		return strings.Count(string(text), s.path)
	}
	m := open(t, Follow|HostTIDs)
	if mappings() != 2 {
		t.Fatal("the table isn't mapped")
	}
	m.Close()
	await(t, "the table is unmapped", func() bool { runtime.GC(); return mappings() == 1 })
	await(t, "the goroutine has ended", func() bool {
		stacks := make([]byte, 1<<16)
		return !strings.Contains(string(stacks[:runtime.Stack(stacks, true)]), "startFollowing")
	})
}
