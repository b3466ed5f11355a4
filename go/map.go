// SPDX-License-Identifier: GPL-2.0 OR MIT

package kcgmap

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sort"
	"sync"
	"sync/atomic"
	"syscall"
)

// Flags change what [Open] does. They have the values of their namesakes in the C library.
type Flags uint

const (
	// HostTIDs says that thread ids are the host's, as BPF reports them, whatever the
	// caller's pid namespace.
	HostTIDs Flags = 1 << 0
	// RequireModule makes Open fail if the module isn't loaded.
	RequireModule Flags = 1 << 1
	// NoModule uses the daemon's names file even where there is a table.
	NoModule Flags = 1 << 2
	// Follow moves the Map to the best back end by itself, within about a second. Every ID
	// that it gave can still be described after a move. The same container gets another ID
	// then, so join on the description and not on the ID.
	//
	// From the module's unloading until the move, lookups fail with ErrNotYet; with
	// RequireModule, with ErrUnloaded until it is back. Following takes a goroutine, which
	// Close ends.
	Follow Flags = 1 << 4
)

// A Backend is where a Map gets its answers.
type Backend int

const (
	// Closed is the back end of a Map after Close.
	Closed Backend = iota
	// Mapped is the module's table. Lookups make no system call.
	Mapped
	// Ioctl is the module for a caller in another pid namespace, without HostTIDs. It takes a
	// system call for each thread, and knows live threads only.
	Ioctl
	// NamesFile is /run/kcgmap/names, which "kcgmap sync" writes. It knows cgroup ids but not
	// threads. A lookup that finds no workload checks whether the file has been replaced.
	NamesFile
	// BPF is the table that "kcgmap sync" keeps where there is no module. Lookups make no
	// system call.
	BPF
)

func (b Backend) String() string {
	names := [...]string{"closed", "mapped", "ioctl", "names file", "BPF"}
	if b < 0 || int(b) >= len(names) {
		return fmt.Sprintf("Backend(%d)", int(b))
	}
	return names[b]
}

// Tests put these elsewhere.
var (
	modulePath = "/proc/kcgmap"
	runDir     = "/run/kcgmap"
)

// A source is what differs between back ends.
type source interface {
	// These four may run at any time, even after close, and don't allocate.
	thread(tid int, ns uint64) answer
	cgroup(h Hierarchy, id uint64) answer
	sight(h Hierarchy) sight
	// cgroupsSince is when a cgroup last got another answer, as after a v1 rename.
	cgroupsSince() uint64

	// The rest run under the Map's lock.
	describe(id ID) (*Workload, error)
	workloads() ([]ID, error)
	// changes describes at least the workloads that have changed since its last call.
	changes() []*Workload
	// changedSince lists the workloads that have changed since c, and advances it.
	changedSince(c *cursor) ([]ID, error)
	// unloaded reports whether the source has gone for good.
	unloaded() bool
	// described returns the latest description that can be had of each workload that a
	// lookup may have given, also once the source has gone.
	described() []*Workload
	// events returns a file that becomes readable after a change, or nil. close closes it.
	events() *os.File
	close()
}

type backend struct {
	kind    Backend
	threads *table // nil unless the caller's thread ids index a table
	sights  sights
	source
}

// A Map answers for the node that the program runs on. Goroutines may share it.
type Map struct {
	flags   Flags
	socket  string // where the daemon hands out the BPF table
	current atomic.Pointer[backend]
	refusal atomic.Pointer[error] // of the last request for the BPF table

	mu        sync.Mutex
	follower  *follower     // nil unless there is something to follow
	news      chan struct{} // closed when something may have changed; nil while no Watcher waits
	listening bool          // a goroutine other than the follower's reads the back end's events
}

// Open opens the best back end that flags allow.
//
// A module that is loaded but refuses the caller is an error, which matches
// [os.ErrPermission]: missing rights shouldn't turn into quietly poorer answers. With
// RequireModule, an absent module's error matches [os.ErrNotExist]. A missing names file is
// no error, since the daemon may start later; until then lookups fail with ErrUnsupported.
func Open(flags Flags) (*Map, error) {
	const contradiction = RequireModule | NoModule
	if flags&^(HostTIDs|contradiction|Follow) != 0 || flags&contradiction == contradiction {
		return nil, fmt.Errorf("kcgmap: unknown or contradictory flags: %w", syscall.EINVAL)
	}
	m := &Map{flags: flags, socket: filepath.Join(runDir, "table")}
	b, err := m.openBest()
	if err != nil {
		return nil, fmt.Errorf("kcgmap: %w", err)
	}
	m.current.Store(b)
	if flags&(Follow|NoModule) == Follow {
		m.startFollowing()
	}
	return m, nil
}

func (m *Map) openBest() (*backend, error) {
	flags := m.flags
	if flags&NoModule != 0 {
		return openNames()
	}
	b, err := openModule(flags)
	if !errors.Is(err, os.ErrNotExist) || flags&RequireModule != 0 {
		return b, err
	}
	if b := m.requestTable(); b != nil {
		return b, nil
	}
	return openNames()
}

// Close frees the Map's descriptors. Later calls fail with ErrClosed, and lookups that are under
// way are safe: the garbage collector unmaps a table once nothing is reading it.
func (m *Map) Close() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	b := m.current.Swap(&backend{kind: Closed, source: closed{}})
	if b.kind == Closed {
		return ErrClosed
	}
	b.close()
	m.announce()
	if m.follower != nil {
		m.follower.stop()
		m.follower = nil
	}
	return nil
}

// Backend returns where the Map gets its answers now.
func (m *Map) Backend() Backend {
	return m.current.Load().kind
}

// Describe returns what is known of a workload, live or ended. Descriptions are cached until
// they change, so asking again is cheap.
//
// It fails with ErrInvalid for NoPod, and with ErrStale if the workload has given way to
// others or never existed.
func (m *Map) Describe(id ID) (*Workload, error) {
	if id <= 0 {
		return nil, ErrInvalid
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	w, err := m.current.Load().describe(id)
	if m.follower != nil && err != nil {
		return m.describeFormer(id, err)
	}
	return w, err
}

// Workloads returns the workloads that the present back end knows, live and ended, by rising ID.
func (m *Map) Workloads() ([]ID, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	ids, err := m.current.Load().workloads()
	if m.follower != nil && err == ErrUnloaded && m.leaveUnloaded() {
		ids, err = m.current.Load().workloads()
	}
	sort.Slice(ids, func(i, j int) bool { return ids[i] < ids[j] })
	return ids, err
}

type closed struct{}

func (closed) thread(int, uint64) answer          { return ErrClosed.answer() }
func (closed) cgroup(Hierarchy, uint64) answer    { return ErrClosed.answer() }
func (closed) sight(Hierarchy) sight              { return sightBlind }
func (closed) cgroupsSince() uint64               { return 0 }
func (closed) changes() []*Workload               { return nil }
func (closed) unloaded() bool                     { return false }
func (closed) describe(ID) (*Workload, error)     { return nil, ErrClosed }
func (closed) workloads() ([]ID, error)           { return nil, ErrClosed }
func (closed) changedSince(*cursor) ([]ID, error) { return nil, ErrClosed }
func (closed) described() []*Workload             { return nil }
func (closed) events() *os.File                   { return nil }
func (closed) close()                             {}
