// SPDX-License-Identifier: GPL-2.0 OR MIT

package kcgmap

import (
	"fmt"
	"os"
	"runtime"
	"sync/atomic"
	"syscall"
	"unsafe"
)

// A table is the mapping that the module or the daemon's BPF programs keep current.
//
// Lookups take no lock, so nobody can know when the last has finished, except the garbage
// collector: a finalizer unmaps the table. Since the collector doesn't follow pointers into
// the mapping, each function that reads it keeps the table alive until it has done so.
type table struct {
	data    []byte
	header  *header
	tids    []int64
	slots   []int64
	cgroups []cgroupEntry
	stamps  []uint64 // this and the ring of changes are empty if the table has none
	ring    []int64

	// fetch asks the table's keeper for a description.
	fetch func(ID) (*Workload, error)
	cache map[int64]cached // by slot

	// Whether the cache has every workload, as of generation seen.
	caughtUp bool
	seen     uint64
}

type cached struct {
	workload *Workload
	version  uint64
}

var errUnknownTable = fmt.Errorf("the table's interface is unknown to this package: %w", syscall.EPROTO)

func mmap(fd int, size uint64) ([]byte, error) {
	data, err := syscall.Mmap(fd, 0, int(size), syscall.PROT_READ, syscall.MAP_SHARED)
	return data, os.NewSyscallError("mmap", err)
}

func arrayAt[T any](data []byte, offset, count uint64) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(&data[offset])), count)
}

func readHeader(fd int) (header, error) {
	page, err := mmap(fd, uint64(os.Getpagesize()))
	if err != nil {
		return header{}, err
	}
	defer syscall.Munmap(page)
	return arrayAt[header](page, 0, 1)[0], nil
}

func mapTable(fd int) (*table, error) {
	h, err := readHeader(fd)
	if err != nil {
		return nil, err
	}
	if h.magic != tableMagic || h.version != abiVersion {
		return nil, errUnknownTable
	}
	data, err := mmap(fd, h.size)
	if err != nil {
		return nil, err
	}
	t := &table{
		data:    data,
		header:  &arrayAt[header](data, 0, 1)[0],
		tids:    arrayAt[int64](data, h.tidsOffset, uint64(h.nrTids)),
		slots:   arrayAt[int64](data, h.slotsOffset, uint64(h.nrSlots)),
		cgroups: arrayAt[cgroupEntry](data, h.cgroupsOffset, 1<<h.cgroupBits),
		cache:   map[int64]cached{},
	}
	if h.nrChanges != 0 {
		t.stamps = arrayAt[uint64](data, h.stampsOffset, uint64(h.nrSlots))
		t.ring = arrayAt[int64](data, h.changesOffset, h.nrChanges)
	}
	runtime.SetFinalizer(t, func(t *table) { syscall.Munmap(t.data) })
	return t, nil
}

func (t *table) slot(index int64) int64 {
	value := atomic.LoadInt64(&t.slots[index&slotMask])
	runtime.KeepAlive(t)
	return value
}

// A slot that has gone to another workload since the word was written is greater than the word.
func (t *table) answerOf(word int64) answer {
	value := t.slot(word)
	if value > word {
		return ErrStale.answer()
	}
	return answer(value)
}

func (t *table) gone() bool {
	return t.answerOf(0) == ErrUnloaded.answer()
}

func (t *table) threadAt(tid int, ns uint64) answer {
	word := atomic.LoadInt64(&t.tids[tid])
	a := t.answerOf(word)
	// Once no word leads to a slot, the BPF table may give that slot any other answer.
	for again := atomic.LoadInt64(&t.tids[tid]); again != word; again = atomic.LoadInt64(&t.tids[tid]) {
		word, a = again, t.answerOf(again)
	}
	runtime.KeepAlive(t)
	if uint64(word)>>slotBits > ns>>tickShift && a != ErrUnloaded.answer() {
		return ErrStale.answer()
	}
	return a
}

// wordFor returns 0 if the entry has been given to another key.
func (e *cgroupEntry) wordFor(key uint64) int64 {
	for {
		word := atomic.LoadInt64(&e.word)
		if atomic.LoadUint64(&e.key) != key {
			return 0
		}
		if atomic.LoadInt64(&e.word) == word {
			return word
		}
	}
}

func (t *table) numberOf(h Hierarchy) uint64 {
	if h != HierarchyPerf {
		return uint64(h)
	}
	number := atomic.LoadUint32(&t.header.perfHierarchy)
	runtime.KeepAlive(t)
	return uint64(number)
}

func (t *table) cgroup(h Hierarchy, id uint64) answer {
	number := t.numberOf(h)
	if number>>hierarchyBits != 0 || id>>(64-hierarchyBits) != 0 {
		return t.answerOf(0)
	}
	key := id<<hierarchyBits | number
	start := key * cgroupHash >> (64 - t.header.cgroupBits)
	for i := uint64(0); i < uint64(t.header.cgroupProbes); i++ {
		entry := &t.cgroups[(start+i)&uint64(len(t.cgroups)-1)]
		switch atomic.LoadUint64(&entry.key) {
		case key:
			return t.answerOf(entry.wordFor(key))
		case 0:
			return t.answerOf(0)
		}
	}
	return t.answerOf(0)
}

func (t *table) cgroupsSince() uint64 {
	ns := atomic.LoadUint64(&t.header.cgroupsSinceNs)
	runtime.KeepAlive(t)
	return ns
}

func (t *table) sight(h Hierarchy) sight {
	if atomic.LoadUint64(&t.header.nrLive) == 0 && atomic.LoadUint64(&t.header.nrEnded) == 0 {
		return t.unlessGone(sightUnknown)
	}
	number := t.numberOf(h)
	for i := range t.cgroups {
		entry := &t.cgroups[i]
		key := atomic.LoadUint64(&entry.key)
		if key != 0 && key&(1<<hierarchyBits-1) == number && t.answerOf(entry.wordFor(key)) > 0 {
			return t.unlessGone(sightLikely)
		}
	}
	return t.unlessGone(sightBlind)
}

// A table that has gone can rule nothing out.
func (t *table) unlessGone(s sight) sight {
	if t.gone() {
		return sightBlind
	}
	return s
}

// versionOf returns a number that changes whenever the description of id does.
func (t *table) versionOf(id ID) uint64 {
	version := &t.header.generation
	if len(t.stamps) != 0 {
		version = &t.stamps[id&slotMask]
	}
	defer runtime.KeepAlive(t)
	return atomic.LoadUint64(version)
}

func (t *table) describe(id ID) (*Workload, error) {
	version := t.versionOf(id)
	if ID(t.slot(int64(id))) != id {
		if t.gone() {
			return nil, ErrUnloaded
		}
		return nil, ErrStale
	}
	slot := int64(id & slotMask)
	if c, ok := t.cache[slot]; ok && c.workload.ID == id && c.version == version {
		return c.workload, nil
	}
	w, err := t.fetch(id)
	if err == nil {
		t.cache[slot] = cached{w, version}
	}
	return w, err
}

// In the BPF table, the slots of the cgroups below a container repeat the container's id.
func (t *table) workloads() ([]ID, error) {
	var ids []ID
	for i := int64(0); i < int64(len(t.slots)); i++ {
		if id := t.slot(i); id > 0 && id != slotBusy && id&slotMask == i {
			ids = append(ids, ID(id))
		}
	}
	if t.gone() {
		return nil, ErrUnloaded
	}
	return ids, nil
}

// inRing returns the ids that changed up to generation now, if the ring still has them all.
func (t *table) inRing(now uint64) (ids []ID, complete bool) {
	defer runtime.KeepAlive(t)
	size := uint64(len(t.ring))
	if !t.caughtUp || now-t.seen >= size {
		return nil, false
	}
	for g := t.seen + 1; g <= now; g++ {
		id := ID(atomic.LoadInt64(&t.ring[g%size]))
		// That stands for a change to no single workload.
		if id == 0 {
			return nil, false
		}
		ids = append(ids, id)
	}
	return ids, atomic.LoadUint64(&t.header.generation)-t.seen < size
}

func (t *table) changes() []*Workload {
	now := atomic.LoadUint64(&t.header.generation)
	if t.caughtUp && now == t.seen {
		return nil
	}
	ids, complete := t.inRing(now)
	if !complete {
		ids, _ = t.workloads()
	}
	var changed []*Workload
	t.caughtUp, t.seen = true, now
	for _, id := range ids {
		if w, err := t.describe(id); err == nil {
			changed = append(changed, w)
		} else if err != ErrStale {
			t.caughtUp = false
		}
	}
	return changed
}

func (t *table) changedSince(c *cursor) ([]ID, error) {
	now := atomic.LoadUint64(&t.header.generation)
	if c.started && now == c.generation && !t.gone() {
		return nil, nil
	}
	all, err := t.workloads()
	var ids []ID
	for _, id := range all {
		if !c.started || t.versionOf(id) > c.generation {
			ids = append(ids, id)
		}
	}
	c.started, c.generation = true, now
	return ids, err
}

func (t *table) unloaded() bool {
	return t.gone()
}

// described brings the cache up to date as far as it can, and returns all that is in it.
func (t *table) described() []*Workload {
	t.changes()
	all := make([]*Workload, 0, len(t.cache))
	for _, c := range t.cache {
		all = append(all, c.workload)
	}
	return all
}
