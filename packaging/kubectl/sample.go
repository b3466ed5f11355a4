// SPDX-License-Identifier: GPL-2.0 OR MIT

package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"
)

// How long the nodes that are ready wait for the others, so that all record the same seconds.
const stragglerWait = 15 * time.Second

// A sampling is one run of profile or top.
type sampling struct {
	options *options
	fleet   *fleet
	merger  *merger

	mergerReady chan struct{}
	// The nodes that have a pod of the target, as keys. A rollout may put new pods on other nodes.
	seenNodes  sync.Map
	firstReady time.Time
	end        time.Time     // set before started is closed
	started    chan struct{} // closed when the nodes may record
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// samplerOptions are those of "kcgmap top" or "kcgmap perf record".
func (o *options) samplerOptions() (args []string) {
	switch {
	case o.command == "top":
		return []string{"--frequency=" + strconv.Itoa(o.frequency)}
	case o.waiting:
		args = []string{"--waiting"}
	default:
		// Copies of stacks fill perf's usual buffers within a third of a second.
		args = []string{"--freq=" + strconv.Itoa(o.frequency), "--mmap-pages=2M"}
	}
	for _, event := range o.events {
		args = append(args, "--event="+event)
	}
	if o.callGraph != "" {
		args = append(args, "--call-graph="+o.callGraph)
	}
	return args
}

func (s *sampling) sampleArgs(duration time.Duration) []string {
	kind := "profile"
	if s.options.command == "top" {
		kind = "top"
	}
	args := append([]string{"sample", kind, strconv.Itoa(int(duration.Seconds()))}, s.options.samplerOptions()...)
	return append(append(args, "--"), s.merger.options...)
}

// sample returns what kcgmap said on the node. A node that has joined stops when the others do.
func (s *sampling) sample(t *task, node, pod string, joined bool) (string, error) {
	var remarks bytes.Buffer
	m := s.merger

	if err := m.startPod(t, pod, m.recorder, node); err != nil {
		return "", err
	}
	t.begin(stepReady, 0)
	select {
	case <-s.started:
	case <-t.ctx.Done():
		return "", t.ctx.Err()
	}
	duration := s.options.duration
	if joined {
		duration = time.Until(s.end)
	}
	if duration < time.Second {
		return "", errTooLate
	}
	t.begin(stepRecording, duration+m.timeout)
	if err := m.tools(t.ctx, pod, call{args: s.sampleArgs(duration), stdout: t, stderr: &remarks}); err != nil {
		if statusOf(err) == statusKilled {
			err = fmt.Errorf("its recorder was killed; the chart's plugin.recorder may allow too little")
		}
		return "", err
	}
	err := m.receive(t, node, func(ctx context.Context, to io.Writer) error {
		return m.tools(ctx, pod, call{args: []string{"send"}, stdout: to})
	})
	if err != nil {
		return "", fmt.Errorf("its recording couldn't be copied: %w", err)
	}
	return remarks.String(), nil
}

func (s *sampling) newJob(ctx context.Context, node string) job {
	number, joined := len(s.fleet.jobs)+1, isClosed(s.started)
	return func(t *task) (string, error) {
		pod := fmt.Sprintf("%s-%d", s.merger.name, number)
		defer s.merger.deletePod(ctx, pod)
		return s.sample(t, node, pod, joined)
	}
}

func (s *sampling) startTogether() {
	if isClosed(s.started) || !isClosed(s.mergerReady) || s.fleet.countAt(stepReady) == 0 {
		return
	}
	if s.firstReady.IsZero() {
		s.firstReady = time.Now()
	}
	if s.fleet.countAt(stepStarting) == 0 || time.Since(s.firstReady) >= stragglerWait {
		s.end = time.Now().Add(s.options.duration)
		close(s.started)
	}
}

func (s *sampling) tick() string {
	left := time.Until(s.end)
	if !isClosed(s.started) || left > 0 {
		s.seenNodes.Range(func(node, _ any) bool {
			s.fleet.add(node.(string))
			return true
		})
	}
	s.startTogether()
	if left > 0 && isTerminal(os.Stderr) {
		return fmt.Sprintf("; %.0fs left", left.Seconds())
	}
	return ""
}

// collect brings the nodes' results to the merger, which starts beside the recorders.
func (s *sampling) collect(ctx context.Context, target *target) error {
	var mergerErr error

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if target.podQuery != nil && s.merger.kind != "top" {
		defer s.merger.watchPods(ctx, func(p *pod) {
			if target.mayInclude(p) && p.Spec.NodeName != "" {
				s.seenNodes.Store(p.Spec.NodeName, true)
			}
		}, target.podQuery...)()
	}
	stop := background(ctx, func(ctx context.Context) {
		if err := s.merger.start(ctx); err == nil {
			close(s.mergerReady)
		} else if ctx.Err() == nil {
			mergerErr = err
			cancel()
		}
	})
	err := s.fleet.run(ctx)
	stop()
	if mergerErr != nil {
		return mergerErr
	}
	return err
}

func (s *sampling) run(ctx context.Context, target *target) error {
	o, f := s.options, s.fleet

	f.newJob = func(node string) job { return s.newJob(ctx, node) }
	f.onTick = s.tick
	if err := f.addTarget(target, true); err != nil {
		return err
	}
	if len(f.waiting) > o.parallel {
		say("%d nodes take turns, %d at once; --parallel changes that", len(f.jobs), o.parallel)
	}
	if err := s.collect(ctx, target); err != nil {
		return err
	}
	for _, remark := range combineRemarks(f.results) {
		say("%s", remark)
	}
	if s.merger.kind != "top" {
		say("merging")
	}
	// Either may fail while the other works, and the recording can't be had again.
	var saveErr error
	if o.save != "" {
		saveErr = s.merger.save(ctx, sortedKeys(f.results), o.save)
	}
	if err := s.merger.print(ctx, sortedKeys(f.results), o.format); err != nil {
		return err
	}
	if saveErr == nil && f.failed != nil {
		return &statusError{exitPartial, fmt.Sprintf("the report lacks %d of %d nodes: %s",
			len(f.failed), len(f.jobs), strings.Join(f.failed, " "))}
	}
	return saveErr
}

func sampleNodes(ctx context.Context, c *chart, o *options, target *target) error {
	if target.onePod {
		setDefault(&o.by, "container")
	}
	if o.save != "" {
		if err := checkWritable(o.save); err != nil {
			return err
		}
	}
	return withLease(ctx, c, o.timeout, func(ctx context.Context, l *lease) error {
		s := &sampling{options: o, fleet: newFleet(o, nil), merger: newMerger(l, o, target),
			mergerReady: make(chan struct{}), started: make(chan struct{})}
		return s.run(ctx, target)
	})
}
