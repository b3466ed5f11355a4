// SPDX-License-Identifier: GPL-2.0 OR MIT

package kcgmap

import (
	"os"
	"runtime"
	"time"
)

// How often a following Map looks for a better back end.
const retryInterval = 500 * time.Millisecond

// A follower moves a Map between back ends. An unloaded module can describe nothing, so the
// follower has each workload described as soon as it changes, and keeps those descriptions in
// its history when it leaves. Everything here but wait and askForTable runs under the Map's lock.
type follower struct {
	history history
	file    *namesSource // for names that come when a workload's back end has gone

	// A back end that was left while it still worked. A lookup that was under way may yet give
	// an id of it, so it stays open until the next retry.
	previous *backend
	left     *backend // the last back end whose descriptions went into the history
	retry    time.Time
	stopped  chan struct{}
}

func (m *Map) startFollowing() {
	f := &follower{file: newNamesSource(), stopped: make(chan struct{})}
	m.follower = f
	events, _ := m.followOnce(nil)
	go func() {
		buffer := make([]byte, 4096)
		for open := true; open; events, open = m.followOnce(m.askForTable()) {
			f.wait(events, buffer)
		}
	}()
}

// askForTable returns the BPF table if that would be a step up, or nil. It runs without the
// lock, since a daemon that is stopped keeps it waiting.
func (m *Map) askForTable() *backend {
	if m.Backend() != NamesFile {
		return nil
	}
	return m.requestTable()
}

// wait returns after a change or a retryInterval, or once the back end has been closed.
func (f *follower) wait(events *os.File, buffer []byte) {
	if events != nil && events.SetReadDeadline(time.Now().Add(retryInterval)) == nil {
		events.Read(buffer)
		return
	}
	select {
	case <-f.stopped:
	case <-time.After(retryInterval):
	}
}

func (f *follower) stop() {
	close(f.stopped)
	if f.previous != nil {
		f.previous.close()
	}
}

// followOnce moves to the module, or else to table, which may be nil. It returns what to wait
// for, and whether the Map is still open.
func (m *Map) followOnce(table *backend) (*os.File, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	f := m.follower
	if f == nil {
		return nil, false
	}
	m.leaveUnloaded()
	if now := time.Now(); !now.Before(f.retry) || table != nil {
		f.retry = now.Add(retryInterval)
		f.closePrevious()
		if better := openBetter(m.flags, m.Backend(), table); better != nil {
			f.history.add(m.current.Load().described())
			f.previous = m.moveTo(better)
		}
	}
	b := m.current.Load()
	// In this order, so that no change falls between the two.
	events := b.events()
	f.history.learn(b.changes())
	m.announce()
	return events, true
}

// openBetter returns the module or table if that is better than the kind given, or nil.
func openBetter(flags Flags, than Backend, table *backend) *backend {
	if than == Mapped || than == Ioctl {
		return nil
	}
	b, _ := openModule(flags)
	if b == nil && than != BPF {
		return table
	}
	return b
}

// moveTo returns the back end that was left.
func (m *Map) moveTo(b *backend) *backend {
	// Before any lookup can give one of its ids.
	m.follower.history.learn(b.changes())
	return m.current.Swap(b)
}

// leaveUnloaded moves on if the present back end has gone, and reports whether it did. With
// RequireModule there may be nowhere to go yet.
func (m *Map) leaveUnloaded() bool {
	f, old := m.follower, m.current.Load()
	if !old.unloaded() {
		return false
	}
	if f.left != old {
		f.history.add(old.described())
		f.left = old
	}
	next := openBetter(m.flags, NamesFile, nil)
	if next == nil && m.flags&RequireModule == 0 {
		next = &backend{kind: NamesFile, source: f.file}
	}
	if next == nil {
		return false
	}
	m.moveTo(next).close()
	f.left = nil
	// The table's 37 MiB of the node's memory stay until the collector has unmapped it, and a
	// program that makes little garbage wouldn't collect for minutes.
	time.AfterFunc(retryInterval, runtime.GC)
	return true
}

func (f *follower) closePrevious() {
	if f.previous != nil {
		f.history.add(f.previous.described())
		f.previous.close()
		f.previous = nil
	}
}

// describeFormer describes an id for which the present back end gave err.
func (m *Map) describeFormer(id ID, err error) (*Workload, error) {
	f := m.follower
	moved := m.leaveUnloaded()
	if f.previous != nil && f.history.find(id) == nil {
		f.history.add(f.previous.described())
	}
	w := f.history.find(id)
	if w == nil && moved {
		// Another Map may have got the id from the back end that this one has just moved to.
		return m.current.Load().describe(id)
	}
	if w == nil {
		return nil, err
	}
	f.history.learn(m.current.Load().changes())
	// A module that was loaded after a workload ended never hears of it, but the daemon may have.
	if w = f.history.find(id); !w.Verified || !w.Ended {
		if named := f.file.byCgroup(w.Cgroup); named != nil {
			f.history.learn([]*Workload{named})
		}
	}
	return f.history.find(id), nil
}
