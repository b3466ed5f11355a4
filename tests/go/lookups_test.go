// SPDX-License-Identifier: GPL-2.0 OR MIT

// The cases of tests/guest/library.c, with each sample also put to the C library.

package tests

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"reflect"
	"syscall"
	"testing"

	"kcgmap"
)

const nobody = 65534

func withModule(t *testing.T) *node {
	n := newNode(t)
	n.load()
	n.openBoth(kcgmap.Mapped)
	return n
}

func (n *node) thread(tid int) any {
	n.Helper()
	answer := n.sample(tid, kcgmap.HierarchyV2, 0, kcgmap.Latest)
	n.equal(result(n.Lookup(tid)), answer)
	return answer
}

func perfs() hierarchy {
	return hierarchies[len(hierarchies)-1]
}

func (n *node) expectNamed(answer any, pod int, ended bool) {
	n.Helper()
	got := *n.describe(answer)
	want := kcgmap.Workload{
		ID: got.ID, PodUID: podUID(pod), QoS: "Burstable", ContainerID: containerID(pod),
		Cgroup: containerPath(pod), Verified: true, Namespace: "shop", Pod: n.pods[pod], Container: "app",
		Image: "app:1", OwnerKind: "Job", OwnerName: "boss", Labels: map[string]string{"app": "web", "empty": ""},
		LabelsKnown: true, Ended: ended, CreatedNs: got.CreatedNs, EndedNs: got.EndedNs,
	}
	if !reflect.DeepEqual(got, want) || (got.EndedNs != 0) != ended || got.EndedNs > now() {
		n.Fatalf("got %+v, want %+v", got, want)
	}
}

func TestDescribesAContainer(t *testing.T) {
	n := withModule(t)
	id := n.thread(n.start(containerPath(1) + "/below"))
	w := n.describe(id)
	n.equal([...]string{w.PodUID, w.QoS, w.ContainerID, w.Cgroup, w.Pod},
		[...]string{podUID(1), "Burstable", containerID(1), containerPath(1), ""})
	n.equal(w.Verified || w.Ended || w.CreatedNs == 0 || w.CreatedNs > now(), false)
	n.equal(n.thread(n.start(containerPath(1))), id)
	pod := n.thread(n.start(podPath(1)))
	n.equal(n.describe(pod).ContainerID, "")
	ids, err := n.Workloads()
	n.must(err)
	n.equal(fmt.Sprint(ids), fmt.Sprint([]any{id, pod}))
}

func TestSaysWhyItHasNoWorkload(t *testing.T) {
	n := withModule(t)
	n.equal(n.thread(os.Getpid()), kcgmap.NoPod)
	n.equal(n.thread(0), kcgmap.ErrInvalid)
	n.equal(n.thread(4<<20), kcgmap.ErrInvalid)
	n.equal(n.thread(4<<20-1), kcgmap.ErrNeverSeen)
	n.equal(n.sample(1, kcgmap.HierarchyPerf, 1, 1<<58), kcgmap.ErrInvalid)
	_, err := n.Describe(12345)
	n.equal(err, kcgmap.ErrStale)
	n.run("rmmod", "kcgmap")
	n.equal(n.thread(1), kcgmap.ErrUnloaded)
	_, err = n.Describe(12345)
	n.equal(err, kcgmap.ErrUnloaded)
}

func TestASampleFromBeforeAMoveNeedsItsCgroup(t *testing.T) {
	n := withModule(t)
	pid := n.start(containerPath(1))
	first, then, cgroup := n.thread(pid), now(), n.cgroupID(perfs(), containerPath(1))
	n.equal(result(n.LookupAt(pid, then)), first)
	n.move(pid, containerPath(2))
	n.equal(n.describe(n.thread(pid)).Cgroup, containerPath(2))
	n.equal(n.sample(pid, kcgmap.HierarchyPerf, 0, then), kcgmap.ErrStale)
	n.equal(n.sample(pid, kcgmap.HierarchyPerf, cgroup, then), first)
	n.equal(n.sample(pid, kcgmap.HierarchyPerf, cgroup, kcgmap.Latest), first)
}

func TestRefusesASampleFromBeforeAReuse(t *testing.T) {
	n := withModule(t)
	pid := n.start(containerPath(1))
	first, then := n.thread(pid), now()
	n.stop(pid)
	n.equal(n.sample(pid, kcgmap.HierarchyV2, 0, then), first)
	// A new thread of this program may take the id in the child's place, which serves as well.
	n.must(os.WriteFile("/proc/sys/kernel/ns_last_pid", []byte(fmt.Sprint(pid-1)), 0))
	n.start(containerPath(2))
	n.equal(n.sample(pid, kcgmap.HierarchyV2, 0, then), kcgmap.ErrStale)
}

// Names come later and outlive the cgroup, whose ids stay known.
func namesAndCgroups(t *testing.T, backend kcgmap.Backend) {
	n := newNode(t)
	if backend == kcgmap.Mapped {
		n.load()
	} else {
		// The file has only the workloads that the daemon has named.
		n.pods[1] = "web-0"
	}
	below := containerPath(1) + "/below"
	pid := n.start(below)
	n.start("/service")
	n.sync()
	n.openBoth(backend)
	cgroup := n.cgroupID(perfs(), below)
	id := n.sample(pid, kcgmap.HierarchyPerf, cgroup, now())
	for _, h := range hierarchies {
		n.equal(result(n.LookupCgroup(h.number, n.cgroupID(h, below))), id)
		n.equal(n.sample(0, h.number, n.cgroupID(h, "/service"), now()), kcgmap.NoPod)
	}
	n.equal(n.sample(0, kcgmap.HierarchyPerf, 1<<30, now()), kcgmap.ErrNeverSeen)
	n.equal(n.sample(0, 999, cgroup, now()), kcgmap.ErrNeverSeen)

	before := n.describe(id)
	n.pods[1] = "web-0"
	n.sync()
	n.expectNamed(id, 1, false)
	n.equal(before.Verified, backend == kcgmap.NamesFile)
	n.equal(testing.AllocsPerRun(3, func() {
		n.LookupSample(pid, kcgmap.HierarchyPerf, cgroup, 1)
		n.LookupSample(pid, kcgmap.HierarchyPerf, 1<<30, 1)
	}), 0.0)

	n.stop(pid)
	n.remove(podPath(1))
	n.sync()
	n.equal(n.sample(0, kcgmap.HierarchyPerf, cgroup, now()), id)
	n.expectNamed(id, 1, true)
	// A Map that never saw it alive.
	n.open(0, backend)
	n.expectNamed(id, 1, true)
}

func TestNamesAndCgroupsWithTheModule(t *testing.T) { namesAndCgroups(t, kcgmap.Mapped) }
func TestNamesAndCgroupsWithNamesFile(t *testing.T) { namesAndCgroups(t, kcgmap.NamesFile) }

func TestAUsersLookAlikeLosesToARealPod(t *testing.T) {
	n := withModule(t)
	pid := n.start(podPath(1))
	first := hierarchies[0]
	n.must(os.MkdirAll(first.root+podPath(2), 0o755))
	n.must(os.Chown(first.root+podPath(2), nobody, nobody))
	n.move(pid, containerPath(2), first)
	lookAlike := n.describe(result(n.LookupCgroup(first.number, n.cgroupID(first, containerPath(2)))))
	n.equal(lookAlike.CreatorUID, uint32(nobody))
	n.equal(n.thread(pid) == lookAlike.ID, len(hierarchies) == 1)
}

func TestFindsContainersWithoutPodCgroups(t *testing.T) {
	n := withModule(t)
	pid := n.start("/k8s.io/" + containerID(1))
	n.equal(n.thread(pid), kcgmap.ErrNotYet)
	n.sync("--cgroups-per-qos=false")
	n.equal(n.describe(n.thread(pid)).ContainerID, containerID(1))
}

// The runtime uses the last hierarchy alone, and the samples have ids of the first.
func TestSamplesFromAHierarchyWithoutPods(t *testing.T) {
	n := withModule(t)
	first := hierarchies[0]
	pid := n.start("/service")
	n.move(pid, containerPath(1), perfs())
	id, then, cgroup := n.thread(pid), now(), n.cgroupID(first, "/service")
	n.equal(n.describe(id).Cgroup, containerPath(1))
	n.equal(n.sample(pid, first.number, cgroup, then), id)
	for _, tid := range []int{0, 1, pid, 4<<20 - 1, 4 << 20} {
		for _, ns := range []uint64{1, then, kcgmap.Latest} {
			answer := n.sample(tid, first.number, cgroup, ns)
			n.equal(answer == kcgmap.NoPod && tid != 1 && len(hierarchies) > 1, false)
		}
	}
}

// inChild runs the present test again in a process with attributes, and reports whether this is it.
func inChild(t *testing.T, attributes *syscall.SysProcAttr, prepare func(*node) []string) bool {
	if os.Getenv("KCGMAP_CHILD") != "" {
		return true
	}
	n := withModule(t)
	child := exec.Command("/proc/self/exe", "-test.run=^"+t.Name()+"$")
	child.Env = append(append(os.Environ(), "KCGMAP_CHILD=1"), prepare(n)...)
	child.SysProcAttr = attributes
	if output, err := child.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return false
}

func TestAnswersInAPidNamespace(t *testing.T) {
	prepare := func(n *node) []string { return []string{fmt.Sprint("TARGET=", n.start(containerPath(1)))} }
	if !inChild(t, &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWPID}, prepare) {
		return
	}
	n, target := &node{T: t}, 0
	fmt.Sscan(os.Getenv("TARGET"), &target)
	n.open(kcgmap.HostTIDs, kcgmap.Mapped)
	id := result(n.Lookup(target))
	n.equal(n.describe(id).Cgroup, containerPath(1))

	n.open(0, kcgmap.Ioctl)
	then := now()
	n.move(1, containerPath(1))
	n.equal(result(n.LookupAt(1, now())), id)
	n.equal(result(n.LookupAt(1, then)), kcgmap.ErrStale)
	n.equal(result(n.Lookup(target)), kcgmap.ErrNeverSeen)
	n.equal(testing.AllocsPerRun(3, func() { n.Lookup(1); n.Lookup(target) }), 0.0)
}

func TestMissingRightsAreNoFallback(t *testing.T) {
	attributes := &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	if !inChild(t, attributes, func(*node) []string { return nil }) {
		return
	}
	if _, err := kcgmap.Open(kcgmap.Follow); !errors.Is(err, os.ErrPermission) {
		t.Fatal("Open gave ", err)
	}
}
