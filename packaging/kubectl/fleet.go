// SPDX-License-Identifier: GPL-2.0 OR MIT

package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
)

// errTooLate is the end of a task that had nothing left to do, which is no failure.
var errTooLate = errors.New("its first pod came too late to be recorded")

// A job is what is done on a node. Its result is some text for the caller.
type job func(t *task) (string, error)

type outcome struct {
	node, result string
	err          error
}

// A fleet does a job on each node, on so many at once, and shows the progress. Only the goroutine
// that calls run may use it.
type fleet struct {
	parallel int
	timeout  time.Duration
	// newJob is called when a node is added.
	newJob func(node string) job
	// onTick, unless nil, is called after each change and once a second. It may add nodes, and it
	// returns an addition to the progress line on a terminal.
	onTick func() string

	jobs    map[string]job // has every node that was ever added
	waiting []string
	active  map[string]*task
	results map[string]string
	failed  []string
}

func newFleet(o *options, newJob func(node string) job) *fleet {
	return &fleet{parallel: o.parallel, timeout: o.timeout, newJob: newJob,
		jobs: map[string]job{}, active: map[string]*task{}, results: map[string]string{}}
}

// add ignores a node that it has had before.
func (f *fleet) add(node string) {
	if _, known := f.jobs[node]; !known {
		f.jobs[node] = f.newJob(node)
		f.waiting = append(f.waiting, node)
	}
}

func (f *fleet) fail(node string, cause error) {
	say("node %s: %v", node, cause)
	f.jobs[node] = nil
	f.failed = append(f.failed, node)
}

// addTarget finds the nodes that are down without a wait, since their pods are marked as not ready.
func (f *fleet) addTarget(t *target, mustBeReady bool) error {
	for _, node := range t.nodes {
		switch daemon := t.daemons[node]; {
		case daemon == nil:
			f.fail(node, errors.New("kcgmap has no pod there"))
		case mustBeReady && !daemon.isReady():
			f.fail(node, errors.New("it is down, or kcgmap's pod there isn't ready"))
		default:
			f.add(node)
		}
	}
	if len(f.waiting) == 0 {
		return errors.New("no node can take part")
	}
	return nil
}

func (f *fleet) countAt(step string) (count int) {
	for _, t := range f.active {
		if t.currentStep() == step {
			count++
		}
	}
	return count
}

func (f *fleet) progress() string {
	done := len(f.jobs) - len(f.waiting) - len(f.active) - len(f.failed)
	parts := []string{fmt.Sprintf("%d of %d nodes done", done, len(f.jobs))}
	add := func(count int, what string) {
		if count > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", count, what))
		}
	}

	add(len(f.waiting), "waiting")
	for _, step := range []string{stepStarting, stepReady, stepRecording, stepCopying, stepWorking} {
		add(f.countAt(step), step)
	}
	add(len(f.failed), "failed")
	return strings.Join(parts, ", ")
}

func (f *fleet) launch(ctx context.Context, outcomes chan<- outcome) {
	for len(f.waiting) > 0 && len(f.active) < f.parallel {
		node := f.waiting[0]
		t, work := newTask(ctx, f.timeout), f.jobs[node]
		f.waiting, f.active[node] = f.waiting[1:], t
		go func() {
			result, err := work(t)
			outcomes <- outcome{node, result, t.end(err)}
		}()
	}
}

func (f *fleet) record(o outcome) {
	delete(f.active, o.node)
	switch {
	case o.err == nil:
		f.results[o.node] = o.result
	case errors.Is(o.err, errTooLate):
		say("node %s: %v", o.node, o.err)
	default:
		f.fail(o.node, o.err)
	}
}

// run returns when no task is left. It succeeds if any has.
func (f *fleet) run(ctx context.Context) error {
	outcomes := make(chan outcome)
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	defer showProgress("")

	for ctx.Err() == nil {
		var addition string

		f.launch(ctx, outcomes)
		if f.onTick != nil {
			addition = f.onTick()
		}
		showProgress(f.progress() + addition)
		if len(f.active)+len(f.waiting) == 0 {
			if len(f.results) == 0 {
				return errors.New("no node succeeded, so there is nothing to show")
			}
			return nil
		}
		select {
		case o := <-outcomes:
			if ctx.Err() == nil {
				f.record(o)
			}
			delete(f.active, o.node)
		case <-ticker.C:
		case <-ctx.Done():
		}
	}
	for range f.active {
		<-outcomes
	}
	return ctx.Err()
}
