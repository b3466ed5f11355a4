// SPDX-License-Identifier: GPL-2.0 OR MIT

package kcgmap

import (
	"fmt"
	"sort"
	"strings"
	"testing"
)

func readAs(file string) string {
	file = strings.NewReplacer("HEAD", "kcgmap-names 1 -", "REST", "1 0 5 0 u Burstable - /c ns web - - - -").Replace(file)
	n, err := parseNames(strings.NewReplacer(" ", "\t", "|", "\n").Replace(file), "this-boot")
	if err != nil {
		return map[error]string{errDamaged: "damaged", errOtherFormat: "other format", errOtherBoot: "other boot"}[err]
	}
	var workloads, cgroups []string
	for id, w := range n.workloads {
		workloads = append(workloads, fmt.Sprintf("%d:%s:%d", id, w.Pod, len(w.Labels)))
	}
	for key, id := range n.cgroups {
		cgroups = append(cgroups, fmt.Sprintf("%d/%d=%d", key.hierarchy, key.id, id))
	}
	sort.Strings(workloads)
	sort.Strings(cgroups)
	if len(workloads)+len(cgroups) == 0 {
		return "empty"
	}
	return strings.Join(append(workloads, cgroups...), " ")
}

// The library's reader is held to the same cases, by tests/unit/names_fixture.c.
func TestNamesFileCases(t *testing.T) {
	cases := 0
	for _, line := range fixtureLines(t, "names-files.tsv") {
		cases++
		if file, want, _ := strings.Cut(line, "\t"); readAs(file) != want {
			t.Errorf("%s gives %s, not %s", file, readAs(file), want)
		}
	}
	if cases <= 30 {
		t.Errorf("only %d cases", cases)
	}
}
