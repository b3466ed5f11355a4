// SPDX-License-Identifier: GPL-2.0 OR MIT

package main

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"
)

func TestAHundredNodesTakeTurns(t *testing.T) {
	var mutex sync.Mutex
	var running, most, runs int
	full := make(chan struct{})

	f := newFleet(&options{parallel: 20, timeout: time.Minute}, func(node string) job {
		return func(*task) (string, error) {
			mutex.Lock()
			running, runs = running+1, runs+1
			if running > most {
				if most = running; most == 20 {
					close(full)
				}
			}
			mutex.Unlock()
			<-full
			mutex.Lock()
			defer mutex.Unlock()
			running--
			return node, map[string]error{"7": errors.New("broken"), "8": errTooLate}[node]
		}
	})
	for i := 0; i < 200; i++ {
		f.add(fmt.Sprint(i / 2))
	}
	equal(t, "error", f.run(context.Background()), nil)
	equal(t, "most at once, runs and results", []int{most, runs, len(f.results)}, []int{20, 100, 98})
	equal(t, "progress", f.progress(), "99 of 100 nodes done, 1 failed")
}

func TestASilentStepIsNamed(t *testing.T) {
	task := newTask(context.Background(), time.Minute)
	task.begin(stepCopying, time.Millisecond)
	<-task.ctx.Done()
	equal(t, "error", task.end(task.ctx.Err()).Error(), "no answer for 60s while copying")
}

func TestASignOfLifeMovesTheDeadline(t *testing.T) {
	task := newTask(context.Background(), time.Hour)
	task.begin(stepCopying, time.Minute)
	task.Write([]byte("."))
	equal(t, "moved", time.Until(task.deadline) > 50*time.Minute, true)
	task.begin(stepRecording, 2*time.Hour)
	task.Write([]byte("."))
	equal(t, "never earlier", time.Until(task.deadline) > time.Hour, true)
}

func TestRemarksAreCombined(t *testing.T) {
	equal(t, "remarks", combineRemarks(map[string]string{
		"b": "kcgmap: 7 samples are unknown\n[ perf record: done ]\nkcgmap: 3 files\n",
		"a": "kcgmap: 5 samples are unknown\n",
	}), []string{"node a and 1 more: 12 samples are unknown", "node b: 3 files"})
}

func TestACauseIsPlainText(t *testing.T) {
	equal(t, "cause", causeIn("Warning: x\nkcgmap: no\x1b[2J\u009b\u202e perf\n\nmore\ncommand terminated with exit code 1\n"),
		"no[2J perf\n    more")
}

func TestOnlyAWholeReportIsTaken(t *testing.T) {
	for reply, whole := range map[string]bool{"3\na\nb": true, "0\n": true, "3\na\n": false, "": false} {
		_, err := unwrap([]byte(reply))
		equal(t, reply, err == nil, whole)
	}
}
