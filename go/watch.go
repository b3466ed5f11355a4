// SPDX-License-Identifier: GPL-2.0 OR MIT

package kcgmap

import (
	"context"
	"sort"
)

// Changes says which descriptions a cache must fetch again.
type Changes struct {
	// Reset says that IDs has every workload, and that what was cached before should be dropped.
	// It is set the first time, and after Follow has moved the Map.
	Reset bool
	// IDs has the workloads that were made, named or ended, by rising ID.
	IDs []ID
}

// A Watcher hands out the changes to a Map's workloads. A Map may have several, and each is for
// one goroutine.
type Watcher struct {
	m       *Map
	backend *backend
	cursor  cursor
}

// A cursor is how far a Watcher has come in one back end.
type cursor struct {
	started    bool
	generation uint64     // of a table
	view       *namesView // of the names file
}

// Watch returns a new Watcher, which needs no closing.
func (m *Map) Watch() *Watcher {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.follower == nil && !m.listening {
		m.listening = true
		go m.listen()
	}
	return &Watcher{m: m}
}

// Next waits for changes. Its first call returns at once, with every workload. With the back end
// NamesFile, a change can take half a second to show.
//
// It fails with the error of ctx, with ErrClosed, or without Follow with ErrUnloaded.
func (w *Watcher) Next(ctx context.Context) (Changes, error) {
	for {
		changes, news, err := w.look()
		if news == nil {
			return changes, err
		}
		select {
		case <-news:
		case <-ctx.Done():
			return Changes{}, ctx.Err()
		}
	}
}

// look returns either what Next should, or a channel to wait on.
func (w *Watcher) look() (Changes, <-chan struct{}, error) {
	m := w.m
	m.mu.Lock()
	defer m.mu.Unlock()
	b := m.current.Load()
	reset := b != w.backend
	if reset {
		w.cursor = cursor{}
	}
	ids, err := b.changedSince(&w.cursor)
	if err == nil && (reset || len(ids) != 0) {
		w.backend = b
		sort.Slice(ids, func(i, j int) bool { return ids[i] < ids[j] })
		return Changes{reset, ids}, nil, nil
	}
	// The follower is about to leave an unloaded module.
	if err != nil && (err != ErrUnloaded || m.follower == nil) {
		return Changes{}, nil, err
	}
	if m.news == nil {
		m.news = make(chan struct{})
	}
	return Changes{}, m.news, nil
}

// announce wakes the Watchers. It runs under the Map's lock.
func (m *Map) announce() {
	if m.news != nil {
		close(m.news)
		m.news = nil
	}
}

// listen does for Watchers what the follower does where there is one, until the Map is closed.
func (m *Map) listen() {
	idle, buffer := &follower{}, make([]byte, 4096)
	for {
		m.mu.Lock()
		b := m.current.Load()
		events := b.events()
		m.announce()
		m.mu.Unlock()
		if b.kind == Closed {
			return
		}
		idle.wait(events, buffer)
	}
}
