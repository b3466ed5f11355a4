// SPDX-License-Identifier: GPL-2.0 OR MIT

// Command kubectl-kcgmap is the kubectl plugin. It reaches the cluster only by running kubectl,
// which keeps the credentials, and it formats no report: the C program in the pods does that.
//
// A run makes a "recorder" pod on each node and one "merger" pod, from the chart's two templates.
// They only idle, and the work is done by "kubectl exec" of packaging/container/kcgmap-tools. Each
// recorder adds up the chosen pods' stacks. The result is piped through this program to the
// merger, so the pods need no network and no account.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
)

const (
	exitFailure = 1
	exitUsage   = 2
	exitPartial = 3
)

// version is set by the linker.
var version = "unknown"

// A statusError ends the program with another status than exitFailure.
type statusError struct {
	status  int
	message string
}

func (e *statusError) Error() string {
	return e.message
}

func usageErrorf(format string, args ...any) error {
	return &statusError{exitUsage, fmt.Sprintf(format, args...) + "; see 'kubectl kcgmap --help'"}
}

func execute(ctx context.Context, o *options) error {
	if _, err := exec.LookPath("kubectl"); err != nil {
		return errors.New("kubectl isn't on PATH")
	}
	k := newKubectl(o)
	defer k.janitor.dismiss()

	namespace := k.pinContext(ctx)
	k.logIn(ctx)
	c, err := findChart(ctx, k, o.release)
	if err != nil {
		return err
	}
	if o.readsFiles() {
		return reportFiles(ctx, c, o)
	}
	t, err := findTarget(ctx, c, o, namespace)
	if err != nil {
		return err
	}
	if o.command == "doctor" {
		return examineNodes(ctx, c, o, t)
	}
	return sampleNodes(ctx, c, o, t)
}

// executeUntilSignal lets the first signal stop the run, which then deletes its pods. A second one
// ends the program at once, and leaves that to the janitor.
func executeUntilSignal(o *options) error {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	// A closed output is then an error like any other, and the pods still get deleted.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	result := make(chan error, 1)
	go func() { result <- execute(ctx, o) }()
	select {
	case err := <-result:
		return err
	case received := <-signals:
		cancel()
		select {
		case <-result:
		case <-signals:
		}
		return &statusError{status: 128 + int(received.(syscall.Signal))}
	}
}

func finish(err error) {
	var withStatus *statusError

	showProgress("")
	switch {
	case err == nil:
		os.Exit(0)
	case errors.Is(err, syscall.EPIPE):
		os.Exit(128 + int(syscall.SIGPIPE))
	case err.Error() != "":
		say("%v", err)
	}
	if errors.As(err, &withStatus) {
		os.Exit(withStatus.status)
	}
	os.Exit(exitFailure)
}

func main() {
	args := os.Args[1:]
	if strings.HasPrefix(filepath.Base(os.Args[0]), "kubectl_complete-") {
		finish(complete(args))
	}
	if len(args) == 1 && args[0] == janitorArgument {
		beJanitor(os.Stdin)
		return
	}
	if len(args) == 0 {
		fmt.Fprint(os.Stderr, usage)
		os.Exit(exitUsage)
	}
	o, err := parseOptions(args)
	switch {
	case err != nil:
	case o.command == "help":
		fmt.Print(usage)
	case o.command == "version":
		fmt.Println("kubectl-kcgmap", version)
	case o.format == "pprof" && isTerminal(os.Stdout):
		err = usageErrorf("pprof is binary: redirect it to a file")
	default:
		err = executeUntilSignal(o)
	}
	finish(err)
}
