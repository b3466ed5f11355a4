// SPDX-License-Identifier: GPL-2.0 OR MIT

package main

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"sort"
	"strings"
)

// The last line of a completion tells the shell whether to offer files too.
const (
	offerFiles = ":0"
	noFiles    = ":4"
)

var optionInUsage = regexp.MustCompile(`(?m)^  (?:-., |    )(--[a-z-]+)`)

// candidates takes the words so far, of which the last is being typed. It returns the lines for
// kubectl, or nil where a target, a namespace or a context is wanted.
func candidates(words []string) []string {
	var found []string

	if len(words) <= 1 {
		for command := range formats {
			found = append(found, command)
		}
		sort.Strings(found)
		return append(found, noFiles)
	}
	switch previous, current := words[len(words)-2], words[len(words)-1]; {
	case previous == "-o" || previous == "--output":
		found = append(found, formats[words[0]]...)
		sort.Strings(found)
	case previous == "--by":
		found = strings.Fields("comm container namespace node owner pod qos top-owner")
	case previous == "--call-graph":
		found = strings.Fields("dwarf fp lbr")
	case strings.HasPrefix(current, "-"):
		for _, match := range optionInUsage.FindAllStringSubmatch(usage, -1) {
			found = append(found, match[1])
		}
	case previous == "--save" || words[0] == "report" && !strings.HasPrefix(previous, "-"):
		return []string{offerFiles}
	default:
		return nil
	}
	return append(found, noFiles)
}

// complete is what the program does under the name kubectl_complete-kcgmap.
func complete(words []string) error {
	if found := candidates(words); found != nil {
		fmt.Println(strings.Join(found, "\n"))
		return nil
	}
	// "kubectl logs" takes the same targets.
	cmd := exec.Command("kubectl", append([]string{"__complete", "logs"}, words[1:]...)...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if cmd.Run() != nil {
		return &statusError{status: exitFailure}
	}
	return nil
}
