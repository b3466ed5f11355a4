// SPDX-License-Identifier: GPL-2.0 OR MIT

package main

import (
	"fmt"
	"strconv"
	"strings"
)

// combineRemarks takes each node's standard error. It returns each of kcgmap's messages once, with
// the nodes that had it counted and a leading number of samples added up.
func combineRemarks(logs map[string]string) (lines []string) {
	type remark struct {
		text, firstNode string
		nodes           int
		samples         uint64
	}
	var remarks []*remark
	byText := map[string]*remark{}

	for _, node := range sortedKeys(logs) {
		for _, line := range strings.Split(logs[node], "\n") {
			text := strings.TrimPrefix(line, "kcgmap: ")
			if text == line {
				continue
			}
			first, rest, _ := strings.Cut(text, " ")
			samples, err := strconv.ParseUint(first, 10, 64)
			if err == nil && strings.HasPrefix(rest, "samples ") {
				text = rest
			} else {
				samples = 0
			}
			if byText[text] == nil {
				byText[text] = &remark{text: text, firstNode: node}
				remarks = append(remarks, byText[text])
			}
			byText[text].nodes++
			byText[text].samples += samples
		}
	}
	for _, r := range remarks {
		line := "node " + r.firstNode
		if r.nodes > 1 {
			line += fmt.Sprintf(" and %d more", r.nodes-1)
		}
		line += ": "
		if r.samples > 0 {
			line += fmt.Sprintf("%d ", r.samples)
		}
		lines = append(lines, line+r.text)
	}
	return lines
}
