// SPDX-License-Identifier: GPL-2.0 OR MIT

package kcgmap

import (
	"errors"
	"fmt"
	"hash/fnv"
	"os"
	"path/filepath"
	"reflect"
	"sort"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
)

// How many workloads are kept after the daemon has dropped them from its file.
const maxDropped = 4096

// namesSource is the source of the back end NamesFile.
type namesSource struct {
	view atomic.Pointer[namesView]

	mu   sync.Mutex // guards file, and the replacing of view
	file *namesFile
}

// A namesView is one version of the file, with what earlier ones said of ended workloads.
// It doesn't change once lookups can see it.
type namesView struct {
	names
	from     *names // nil until there has been a file
	perf     Hierarchy
	withPods map[Hierarchy]bool // the hierarchies in which pods show
	sinceNs  uint64             // when a cgroup last got another answer
}

func newNamesSource() *namesSource {
	s := &namesSource{file: newNamesFile(filepath.Join(runDir, "names"))}
	s.view.Store(&namesView{})
	return s
}

// The file is all that this back end has, so a caller who may not read it is told.
func openNames() (*backend, error) {
	s := newNamesSource()
	if _, err := s.refresh(); errors.Is(err, os.ErrPermission) {
		return nil, fmt.Errorf("without the module, %s is needed, which is for root and "+
			"the group that 'kcgmap sync --group' names: %w", s.file.path, err)
	}
	return &backend{kind: NamesFile, source: s}, nil
}

// refresh returns the latest view. A file that is missing or damaged takes nothing away.
func (s *namesSource) refresh() (*namesView, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.file.refresh()
	if old := s.view.Load(); old.from != s.file.names {
		s.view.Store(old.next(s.file.names))
	}
	return s.view.Load(), err
}

// next returns the view that follows v when the file has come to say n.
func (v *namesView) next(n *names) *namesView {
	next := &namesView{
		names:    names{map[ID]*Workload{}, make(map[cgroupKey]ID, len(n.cgroups))},
		from:     n,
		perf:     perfHierarchy(),
		withPods: map[Hierarchy]bool{},
		sinceNs:  v.sinceNs,
	}
	for _, w := range v.droppedBy(n) {
		next.workloads[w.ID] = w
	}
	for id, w := range n.workloads {
		next.workloads[id] = w
	}
	for key, id := range v.cgroups {
		if next.workloads[id] != nil {
			next.cgroups[key] = id
		}
	}
	for key, id := range n.cgroups {
		if old, known := v.cgroups[key]; known && old != id {
			next.sinceNs = monotonicNow()
		}
		next.cgroups[key] = id
	}
	next.findPods()
	return next
}

// findPods fills in withPods. The kubelet may make pods' cgroups in a hierarchy where the runtime
// then puts no container, so those count only while the node has no container.
func (v *namesView) findPods() {
	hasContainers := false
	for _, w := range v.workloads {
		hasContainers = hasContainers || w.ContainerID != ""
	}
	for key, id := range v.cgroups {
		if w := v.workloads[id]; w != nil && (w.ContainerID != "" || !hasContainers) {
			v.withPods[key.hierarchy] = true
		}
	}
}

// droppedBy returns the newest of the workloads that v has and n lacks, as ended.
func (v *namesView) droppedBy(n *names) []*Workload {
	var dropped []*Workload
	now := monotonicNow()
	for id, w := range v.workloads {
		if n.workloads[id] != nil {
			continue
		}
		if !w.Ended {
			ended := *w
			ended.Ended, ended.EndedNs = true, now
			w = &ended
		}
		dropped = append(dropped, w)
	}
	if len(dropped) <= maxDropped {
		return dropped
	}
	sort.Slice(dropped, func(i, j int) bool { return dropped[i].EndedNs > dropped[j].EndedNs })
	return dropped[:maxDropped]
}

// perfHierarchy finds the perf_event controller, which is in cgroup v2 unless v1 has it.
func perfHierarchy() Hierarchy {
	text, _ := os.ReadFile("/proc/self/cgroup")
	for _, line := range strings.Split(string(text), "\n") {
		number, rest, _ := strings.Cut(line, ":")
		controllers, _, _ := strings.Cut(rest, ":")
		if n, err := strconv.Atoi(number); err == nil && strings.Contains(","+controllers+",", ",perf_event,") {
			return Hierarchy(n)
		}
	}
	return HierarchyV2
}

func (v *namesView) numberOf(h Hierarchy) Hierarchy {
	if h == HierarchyPerf {
		return v.perf
	}
	return h
}

func (v *namesView) cgroup(h Hierarchy, id uint64) answer {
	if v.from == nil {
		return ErrUnsupported.answer()
	}
	switch workload, known := v.cgroups[cgroupKey{v.numberOf(h), id}]; {
	case !known:
		return ErrNeverSeen.answer()
	case workload == NoPod && v.sight(h) == sightBlind:
		return ErrUnsupported.answer()
	default:
		return answer(workload)
	}
}

// A cgroup's workload never changes. Any other answer may, with the next version of the file.
func (s *namesSource) cgroup(h Hierarchy, id uint64) answer {
	if a := s.view.Load().cgroup(h, id); a > 0 {
		return a
	}
	v, _ := s.refresh()
	return v.cgroup(h, id)
}

func (s *namesSource) thread(int, uint64) answer {
	return ErrUnsupported.answer()
}

func (s *namesSource) cgroupsSince() uint64 {
	return s.view.Load().sinceNs
}

func (s *namesSource) sight(h Hierarchy) sight {
	return s.view.Load().sight(h)
}

func (v *namesView) sight(h Hierarchy) sight {
	switch {
	case len(v.workloads) == 0:
		return sightUnknown
	case v.withPods[v.numberOf(h)]:
		return sightLikely
	}
	return sightBlind
}

// byCgroup returns the workload whose own cgroup has that path, or nil.
func (s *namesSource) byCgroup(path string) *Workload {
	// The file's ids are hashes of the paths.
	hash := fnv.New64a()
	hash.Write([]byte(path))
	w, _ := s.describe(ID(hash.Sum64()&(1<<63-1) | 1<<62))
	if w != nil && w.Cgroup != path {
		return nil
	}
	return w
}

func (s *namesSource) describe(id ID) (*Workload, error) {
	if v, _ := s.refresh(); v.workloads[id] != nil {
		return v.workloads[id], nil
	}
	return nil, ErrStale
}

func (s *namesSource) workloads() ([]ID, error) {
	v, err := s.refresh()
	if v.from == nil {
		return nil, s.file.explain(err)
	}
	ids := make([]ID, 0, len(v.workloads))
	for id := range v.workloads {
		ids = append(ids, id)
	}
	return ids, nil
}

func (s *namesSource) described() []*Workload {
	v, _ := s.refresh()
	all := make([]*Workload, 0, len(v.workloads))
	for _, w := range v.workloads {
		all = append(all, w)
	}
	return all
}

func (s *namesSource) changedSince(c *cursor) ([]ID, error) {
	v, _ := s.refresh()
	if v == c.view {
		return nil, nil
	}
	var ids []ID
	for id, w := range v.workloads {
		if c.view == nil || !reflect.DeepEqual(w, c.view.workloads[id]) {
			ids = append(ids, id)
		}
	}
	c.view = v
	return ids, nil
}

// The file keeps its workloads' descriptions, so nobody need hear of each change.
func (s *namesSource) changes() []*Workload { return nil }
func (s *namesSource) unloaded() bool       { return false }
func (s *namesSource) events() *os.File     { return nil }
func (s *namesSource) close()               {}
