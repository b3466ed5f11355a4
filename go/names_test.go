// SPDX-License-Identifier: GPL-2.0 OR MIT

package kcgmap

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"
	"testing"
)

// The tests in this folder need no module and no root. tests/go has those that do.

func ownNode(t *testing.T) {
	runDir = t.TempDir()
	modulePath = filepath.Join(runDir, "no-module")
}

func open(t *testing.T, flags Flags) *Map {
	m, err := Open(flags)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { m.Close() })
	return m
}

// fileOf takes records with spaces for tabs.
func fileOf(records ...string) string {
	return strings.ReplaceAll("kcgmap-names 1 -\n"+strings.Join(append(records, "end\n"), "\n"), " ", "\t")
}

func publish(t *testing.T, name, text string) {
	path := filepath.Join(runDir, name)
	os.MkdirAll(filepath.Dir(path), 0o755)
	if err := os.WriteFile(path+".new", []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := os.Rename(path+".new", path); err != nil {
		t.Fatal(err)
	}
}

// workloadRecord is of a workload in the cgroup /CGROUP. A pod of "-" has no names.
func workloadRecord(id ID, cgroup, pod string) string {
	flags := flagVerified
	if pod == "-" {
		flags = 0
	}
	return fmt.Sprintf("workload %d %d 0 0 0 uid - - /%s - %s - - - -", id, flags, cgroup, pod)
}

func expect(t *testing.T, want any) func(ID, error) {
	return func(id ID, err error) {
		t.Helper()
		if err != nil && err != want || err == nil && id != want {
			t.Errorf("got %d, %v; want %v", id, err, want)
		}
	}
}

func describe(t *testing.T, m *Map, id ID) *Workload {
	t.Helper()
	w, err := m.Describe(id)
	if err != nil || w.ID != id {
		t.Fatalf("describing %d: %v, %v", id, w, err)
	}
	return w
}

func TestEveryFieldOfTheFile(t *testing.T) {
	n, err := parseNames(fileOf("bare-node /", "later-record x",
		`workload 7 7 1000 5 6 uid Burstable cid /a\040b ns \055 app img\134 Job job later-field`,
		`label app web`, `label empty `, "cgroup 3 99 7 -"), "boot")
	if err != nil {
		t.Fatal(err)
	}
	want := &Workload{
		ID: 7, PodUID: "uid", QoS: "Burstable", ContainerID: "cid", Cgroup: "/a b", CreatorUID: 1000,
		Verified: true, Namespace: "ns", Pod: "-", Container: "app", Image: `img\`, OwnerKind: "Job",
		OwnerName: "job", Labels: map[string]string{"app": "web", "empty": ""}, LabelsCut: true,
		LabelsKnown: true,
		Ended:       true, CreatedNs: 5, EndedNs: 6,
	}
	if !reflect.DeepEqual(n.workloads[7], want) || n.cgroups[cgroupKey{3, 99}] != 7 {
		t.Errorf("got %+v and %v", n.workloads[7], n.cgroups)
	}
}

func TestUnusableFiles(t *testing.T) {
	good := fileOf(workloadRecord(7, "a", "web"), "label k v", "cgroup 0 5 7 -")
	files := map[string]error{
		"kcgmap-names\t2\t-\nend\n":     errOtherFormat,
		"kcgmap-names\t1\tother\nend\n": errOtherBoot,
		fileOf("label k v"):             errDamaged,
		fileOf("cgroup 0 5 7 -"):        errDamaged,
		fileOf("workload 7 x"):          errDamaged,
		fileOf(workloadRecord(7, "a", "-"), workloadRecord(7, "b", "-")): errDamaged,
	}
	for cut := range good[:len(good)-1] {
		files[good[:cut]] = errDamaged
	}
	for text, want := range files {
		if _, err := parseNames(text, "boot"); err != want {
			t.Errorf("%q gives %v, not %v", text, err, want)
		}
	}
}

func TestTheFileIsFollowed(t *testing.T) {
	ownNode(t)
	m := open(t, 0)
	expect(t, ErrUnsupported)(m.LookupCgroup(HierarchyV2, 5))
	if _, err := m.Workloads(); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("listing without a file: %v", err)
	}

	publish(t, "names", fileOf(workloadRecord(7, "a", "-"), "cgroup 0 1 0 /", "cgroup 0 5 7 -"))
	expect(t, ID(7))(m.LookupCgroup(HierarchyV2, 5))
	expect(t, ID(7))(m.LookupSample(42, HierarchyV2, 5, 1000))
	expect(t, NoPod)(m.LookupSample(42, HierarchyV2, 1, 1000))
	expect(t, ErrNeverSeen)(m.LookupSample(42, HierarchyV2, 6, 1000))
	expect(t, ErrUnsupported)(m.Lookup(42))

	publish(t, "names", fileOf(workloadRecord(7, "a", "web")))
	if w := describe(t, m, 7); w.Pod != "web" || w.Ended {
		t.Errorf("after it was named: %+v", w)
	}
	publish(t, "names", "damaged")
	expect(t, ErrNeverSeen)(m.LookupCgroup(HierarchyV2, 6))
	publish(t, "names", fileOf(workloadRecord(8, "b", "job"), "cgroup 0 6 8 -"))
	expect(t, ID(8))(m.LookupCgroup(HierarchyV2, 6))
	expect(t, ID(7))(m.LookupCgroup(HierarchyV2, 5))
	if w := describe(t, m, 7); w.Pod != "web" || !w.Ended {
		t.Errorf("after the daemon dropped it: %+v", w)
	}
}

func TestAHierarchyWithoutPodsRulesNothingOut(t *testing.T) {
	ownNode(t)
	publish(t, "names", fileOf(workloadRecord(7, "a", "web"), "cgroup 0 1 0 /", "cgroup 4 1 0 /", "cgroup 4 5 7 -"))
	m := open(t, 0)
	expect(t, ErrUnsupported)(m.LookupCgroup(HierarchyV2, 1))
	expect(t, ErrUnsupported)(m.LookupSample(42, HierarchyV2, 1, 1000))
	expect(t, NoPod)(m.LookupCgroup(4, 1))
}

func TestARenamedCgroupRefusesEarlierSamples(t *testing.T) {
	ownNode(t)
	web := workloadRecord(7, "a", "web")
	publish(t, "names", fileOf(web, "cgroup 4 5 7 -", "cgroup 4 6 0 /old"))
	m := open(t, 0)
	before := monotonicNow()
	expect(t, NoPod)(m.LookupSample(0, 4, 6, before))
	publish(t, "names", fileOf(web, "cgroup 4 5 7 -", "cgroup 4 6 7 -"))
	expect(t, ErrStale)(m.LookupSample(0, 4, 6, before))
	expect(t, ID(7))(m.LookupSample(0, 4, 6, monotonicNow()))
}

func TestRefusals(t *testing.T) {
	ownNode(t)
	for flags, want := range map[Flags]error{
		RequireModule: os.ErrNotExist, RequireModule | NoModule: syscall.EINVAL, 1 << 9: syscall.EINVAL,
	} {
		if _, err := Open(flags); !errors.Is(err, want) {
			t.Errorf("flags %d give %v", flags, err)
		}
	}
	m := open(t, Follow)
	const unixTime = 1_800_000_000e9
	expect(t, ErrInvalid)(m.LookupAt(1, unixTime))
	expect(t, ErrInvalid)(m.LookupSample(0, HierarchyV2, 5, unixTime))
	if _, err := m.LookupSample(1, HierarchyV2, 0, unixTime); !strings.Contains(err.Error(), "Unix time") {
		t.Errorf("a Unix time gives: %v", err)
	}
	expect(t, ErrInvalid)(m.LookupSample(0, HierarchyV2, 0, Latest))
	expect(t, ErrInvalid)(m.LookupCgroup(-2, 5))
	m.Close()
	expect(t, ErrClosed)(m.Lookup(1))
	if _, err := m.Describe(1); !errors.Is(err, syscall.EBADF) || m.Close() != ErrClosed {
		t.Errorf("describing after Close: %v", err)
	}
}
