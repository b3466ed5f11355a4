// SPDX-License-Identifier: GPL-2.0 OR MIT

package kcgmap

import (
	"os"
	"strings"
	"testing"
)

// fixtureLines returns the lines of a file in tests/fixtures, without comments and empty lines.
func fixtureLines(t *testing.T, name string) (lines []string) {
	t.Helper()
	text, err := os.ReadFile("../tests/fixtures/" + name)
	if err != nil {
		t.Fatal(err)
	}
	for _, line := range strings.Split(string(text), "\n") {
		if line != "" && line[0] != '#' {
			lines = append(lines, line)
		}
	}
	return lines
}
