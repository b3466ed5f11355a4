// SPDX-License-Identifier: GPL-2.0 OR MIT

package kcgmap

import (
	"strconv"
	"strings"
	"testing"
	"time"
)

// The program's own rule is held to the same cases, by tests/unit/names.c.
func TestTopOwner(t *testing.T) {
	cases := 0
	for _, line := range fixtureLines(t, "top-owners.tsv") {
		f := strings.Split(line, "\t")
		minute, _ := strconv.ParseInt(f[3], 10, 64)
		w := &Workload{LabelsCut: f[2] == "cut"}
		w.OwnerKind, w.OwnerName, _ = strings.Cut(strings.TrimPrefix(f[0], "-"), "/")
		if key, value, ok := strings.Cut(f[1], "="); ok {
			w.setLabel(key, value)
		}
		got := "-"
		if kind, name := w.topOwner(time.Unix(minute*60, 0)); kind != "" {
			got = kind + "/" + name
		}
		if got != f[4] {
			t.Errorf("%q gave %s", line, got)
		}
		cases++
	}
	if cases == 0 {
		t.Error("the fixture has no cases")
	}
}
