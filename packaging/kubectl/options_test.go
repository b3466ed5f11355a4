// SPDX-License-Identifier: GPL-2.0 OR MIT

package main

import (
	"reflect"
	"strings"
	"testing"
	"time"
)

func equal(t *testing.T, what string, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}

func mustParse(t *testing.T, line string) *options {
	t.Helper()
	o, err := parseOptions(strings.Fields(line))
	if err != nil {
		t.Fatalf("%s: %v", line, err)
	}
	return o
}

func TestSpellingsOfAnOption(t *testing.T) {
	for _, spelling := range []string{"-l a=b", "-la=b", "-l=a=b", "--selector a=b", "--selector=a=b"} {
		o := mustParse(t, spelling+" top web")
		equal(t, spelling, []any{o.selector, o.command, o.operands}, []any{"a=b", "top", []string{"web"}})
	}
}

func TestTimes(t *testing.T) {
	for text, want := range map[string]time.Duration{"90": 90, "90s": 90, "1m30s": 90, "1h": 3600} {
		equal(t, text, mustParse(t, "top -d "+text).duration, want*time.Second)
	}
}

func TestWhatANodeIsAsked(t *testing.T) {
	for line, want := range map[string]string{
		"profile web": "sample profile 30 --freq=99 --mmap-pages=2M --event=cpu-clock:I --call-graph=dwarf,16384 -- " +
			"--pod=web --by=top-owner --symbols",
		"profile web -o svg -e page-faults -ecs --call-graph fp -F 9 -d 2m --by node -- --inline -e cs": "sample profile 120 " +
			"--freq=9 --mmap-pages=2M --event=page-faults --event=cs --call-graph=fp -- --pod=web --by=node --inline -e cs",
		"profile web --waiting": "sample profile 30 --waiting -- --pod=web --by=top-owner --waiting",
		"diff deploy/web":       "sample profile 30 --freq=99 --mmap-pages=2M --event=cpu-clock:I --call-graph=dwarf,16384 -- --pod=web",
		"top":                   "sample top 5 --frequency=997 -- --pod=web --by=top-owner",
	} {
		o := mustParse(t, line)
		s := sampling{options: o, merger: newMerger(&lease{}, o, &target{filter: []string{"--pod=web"}})}
		equal(t, line, strings.Join(s.sampleArgs(o.duration), " "), want)
	}
}

func TestKubectlsOptionsAreKeptApart(t *testing.T) {
	o := mustParse(t, "top -s https://x -v6 --as me --insecure-skip-tls-verify --request-timeout 0")
	equal(t, "options", o.kubectl, []string{"--server=https://x", "--v=6", "--as=me", "--insecure-skip-tls-verify"})
	equal(t, "request timeout", o.requestTimeout, time.Duration(0))
}
