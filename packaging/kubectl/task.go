// SPDX-License-Identifier: GPL-2.0 OR MIT

package main

import (
	"context"
	"fmt"
	"sync"
	"time"
)

// The steps of a task, as the progress line names them.
const (
	stepStarting  = "starting"
	stepReady     = "ready"
	stepRecording = "recording"
	stepCopying   = "copying"
	stepWorking   = "working"
)

// A task is the work on one node or on the merger. Its context ends if a step takes too long.
type task struct {
	ctx     context.Context
	cancel  func()
	timeout time.Duration
	// What to add if it ends that way. Only the task's own goroutine uses this.
	lastHeard string

	mutex    sync.Mutex
	step     string
	deadline time.Time // zero for none
	overdue  bool
	timer    *time.Timer
}

func newTask(ctx context.Context, timeout time.Duration) *task {
	t := &task{timeout: timeout, step: stepStarting}
	t.ctx, t.cancel = context.WithCancel(ctx)
	t.timer = time.AfterFunc(timeout, t.checkDeadline)
	return t
}

// begin starts a step that may take as long as limit, or with 0, any time.
func (t *task) begin(step string, limit time.Duration) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.overdue {
		return
	}
	t.step, t.deadline = step, time.Time{}
	if limit != 0 {
		t.deadline = time.Now().Add(limit)
		t.timer.Reset(limit)
	}
}

// Write takes any bytes as a sign of life, after which the step has the whole timeout again.
func (t *task) Write(data []byte) (int, error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if later := time.Now().Add(t.timeout); !t.deadline.IsZero() && later.After(t.deadline) {
		t.deadline = later
	}
	return len(data), nil
}

func (t *task) checkDeadline() {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.deadline.IsZero() {
		return
	}
	if left := time.Until(t.deadline); left > 0 {
		t.timer.Reset(left)
		return
	}
	t.overdue = true
	t.cancel()
}

func (t *task) currentStep() string {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.step
}

// end takes the result of the task's work. If that failed for being overdue, it says so instead.
func (t *task) end(err error) error {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.timer.Stop()
	t.cancel()
	if err == nil || !t.overdue {
		return err
	}
	err = fmt.Errorf("no answer for %.0fs while %s", t.timeout.Seconds(), t.step)
	if t.lastHeard != "" {
		err = fmt.Errorf("%w: %s", err, t.lastHeard)
	}
	return err
}
