// SPDX-License-Identifier: GPL-2.0 OR MIT

package main

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"sync"
	"syscall"
	"time"
)

const janitorArgument = "__janitor"

// The janitor is a second process of this program, which tidies up if the first is killed. It
// reads chores from a pipe, and when that closes it does what is still open.
type janitor struct {
	sync.Mutex
	cmd  *exec.Cmd
	pipe io.WriteCloser
}

// A chore has one member set.
type chore struct {
	Started int       `json:",omitempty"` // the pid of a kubectl
	Ended   int       `json:",omitempty"`
	Delete  *[]string `json:",omitempty"` // kubectl's arguments that delete the run; none once that is done
}

// startJanitor returns nil if it fails. The methods allow that, and the lease still ends the pods.
func startJanitor() *janitor {
	program, err := os.Executable()
	if err != nil {
		return nil
	}
	j := &janitor{cmd: exec.Command(program, janitorArgument)}
	if j.pipe, err = j.cmd.StdinPipe(); err != nil || j.cmd.Start() != nil {
		return nil
	}
	return j
}

func (j *janitor) tell(c chore) {
	if j != nil {
		j.Lock()
		defer j.Unlock()
		json.NewEncoder(j.pipe).Encode(c)
	}
}

func (j *janitor) dismiss() {
	if j != nil {
		j.pipe.Close()
		j.cmd.Wait()
	}
}

func beJanitor(chores io.Reader) {
	var deletion []string
	running := map[int]bool{}

	signal.Ignore(syscall.SIGINT, syscall.SIGHUP)
	// There, Ctrl-C ends every program that doesn't ask for it.
	if runtime.GOOS == "windows" {
		signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	}
	for decoder := json.NewDecoder(chores); ; {
		var c chore
		if decoder.Decode(&c) != nil {
			break
		}
		if c.Started > 0 {
			running[c.Started] = true
		}
		delete(running, c.Ended)
		if c.Delete != nil {
			deletion = *c.Delete
		}
	}
	for pid := range running {
		if process, err := os.FindProcess(pid); err == nil {
			terminate(process)
		}
	}
	if len(deletion) > 0 {
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		defer cancel()
		exec.CommandContext(ctx, "kubectl", deletion...).Run()
	}
}
