// SPDX-License-Identifier: GPL-2.0 OR MIT

package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"
)

const (
	accountNamespaceFile = "/var/run/secrets/kubernetes.io/serviceaccount/namespace"
	// A watch is begun anew this often, which mends a connection that has died in silence.
	watchLifetime = time.Minute
	// How long kubectl may take to end when told to.
	stopGrace = 2 * time.Second
)

// kubectl runs the program of that name, with the user's options for the connection.
//
// It never passes --request-timeout, and ends a slow request itself. In a pod, kubectl uses the
// service account only if no such option is given.
type kubectl struct {
	options        []string
	requestTimeout time.Duration
	janitor        *janitor
}

func newKubectl(o *options) *kubectl {
	return &kubectl{o.kubectl, o.requestTimeout, startJanitor()}
}

// A call is one run of kubectl. A nil stream is the null device.
type call struct {
	args   []string
	stdin  io.Reader
	stdout io.Writer
	// Also gets standard error, as it comes.
	stderr io.Writer
}

// A callError has the exit status, which for "kubectl exec" is that of the pod's command.
type callError struct {
	status int
	log    string
}

func (e *callError) Error() string {
	if cause := causeIn(e.log); cause != "" {
		return cause
	}
	return fmt.Sprintf("its command ended with status %d and no message", e.status)
}

func statusOf(err error) int {
	var failed *callError
	if errors.As(err, &failed) {
		return failed.status
	}
	return 0
}

// messagesIn returns the lines of a command's standard error, without those that kubectl adds.
func messagesIn(log string) (lines []string) {
	for _, line := range strings.Split(plain(log), "\n") {
		if line != "" && !strings.HasPrefix(line, "command terminated with exit code") &&
			!strings.HasPrefix(line, "Warning: ") {
			lines = append(lines, strings.TrimPrefix(line, "kcgmap: "))
		}
	}
	return lines
}

func causeIn(log string) string {
	lines := messagesIn(log)
	if len(lines) > 5 {
		lines = lines[:5]
	}
	return strings.Join(lines, "\n    ")
}

// run returns a *callError, or the context's error. After the latter, the call's streams may
// still be in use, if kubectl has left a child behind.
func (k *kubectl) run(ctx context.Context, c call) error {
	var log bytes.Buffer

	if ctx.Err() != nil {
		return ctx.Err()
	}
	cmd := exec.Command("kubectl", append(append([]string{}, k.options...), c.args...)...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = c.stdin, c.stdout, &log
	if c.stderr != nil {
		cmd.Stderr = io.MultiWriter(&log, c.stderr)
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	k.janitor.tell(chore{Started: cmd.Process.Pid})
	defer k.janitor.tell(chore{Ended: cmd.Process.Pid})

	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	select {
	case err := <-ended:
		var exit *exec.ExitError
		if errors.As(err, &exit) {
			return &callError{exit.ExitCode(), log.String()}
		}
		return err
	case <-ctx.Done():
		terminate(cmd.Process)
		select {
		case <-ended:
		case <-time.After(stopGrace):
			cmd.Process.Kill()
		}
		return ctx.Err()
	}
}

// Windows has no SIGTERM.
func terminate(process *os.Process) {
	if process.Signal(syscall.SIGTERM) != nil {
		process.Kill()
	}
}

// request sends input, unless nil, as JSON, and reads the JSON that kubectl prints into reply,
// unless nil.
func (k *kubectl) request(ctx context.Context, input, reply any, args ...string) error {
	var output bytes.Buffer

	c := call{args: args, stdout: &output}
	if input != nil {
		text, err := json.Marshal(input)
		if err != nil {
			return err
		}
		c.stdin = bytes.NewReader(text)
	}
	if reply != nil {
		c.args = append(c.args, "--output=json")
	}
	limited, cancel := ctx, func() {}
	if k.requestTimeout != 0 {
		limited, cancel = context.WithTimeout(ctx, k.requestTimeout)
	}
	defer cancel()
	if err := k.run(limited, c); errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		return fmt.Errorf("the cluster gave no answer within %v; --request-timeout changes that", k.requestTimeout)
	} else if err != nil || reply == nil {
		return err
	}
	if err := json.Unmarshal(output.Bytes(), reply); err != nil {
		return fmt.Errorf("can't read the output of 'kubectl %s': %w", args[0], err)
	}
	return nil
}

// pinContext stays with this cluster, even if the user switches to another in a second terminal.
// It returns the namespace that kubectl would use.
func (k *kubectl) pinContext(ctx context.Context) string {
	var config struct {
		Current  string `json:"current-context"`
		Contexts []struct {
			Context struct{ Namespace string }
		}
	}
	var namespace string

	if k.request(ctx, nil, &config, "config", "view", "--minify") == nil && len(config.Contexts) > 0 {
		k.options = append([]string{"--context=" + config.Current}, k.options...)
		namespace = config.Contexts[0].Context.Namespace
	} else if os.Getenv("KUBERNETES_SERVICE_HOST") != "" {
		text, _ := os.ReadFile(accountNamespaceFile)
		namespace = os.Getenv("POD_NAMESPACE")
		setDefault(&namespace, strings.TrimSpace(string(text)))
	}
	setDefault(&namespace, "default")
	return namespace
}

// logIn makes one request with the terminal attached and no time limit, in which a credential
// plugin can ask for a password or show a link. The requests that follow report any failure.
func (k *kubectl) logIn(ctx context.Context) {
	if isTerminal(os.Stdin) && isTerminal(os.Stderr) {
		k.run(ctx, call{args: []string{"version"}, stdin: os.Stdin, stderr: os.Stderr})
	}
}

// watchPods calls seen, from another goroutine, for each pod that args choose and for each change
// to it. That ends when stop is called.
func (k *kubectl) watchPods(ctx context.Context, seen func(*pod), args ...string) (stop func()) {
	args = append([]string{"get", "pods", "--watch", "--output=json"}, args...)
	return background(ctx, func(ctx context.Context) {
		for {
			k.watchOnce(ctx, seen, args)
			if !pause(ctx, time.Second) {
				return
			}
		}
	})
}

func (k *kubectl) watchOnce(ctx context.Context, seen func(*pod), args []string) {
	ctx, cancel := context.WithTimeout(ctx, watchLifetime)
	defer cancel()
	reader, writer := io.Pipe()
	stop := background(ctx, func(ctx context.Context) {
		k.run(ctx, call{args: args, stdout: writer})
		writer.Close()
	})
	defer stop()
	defer reader.Close()
	for decoder := json.NewDecoder(reader); ; {
		var p pod
		if decoder.Decode(&p) != nil {
			return
		}
		seen(&p)
	}
}

// background runs work in a goroutine. stop cancels its context and waits for it.
func background(ctx context.Context, work func(context.Context)) (stop func()) {
	var running sync.WaitGroup

	ctx, cancel := context.WithCancel(ctx)
	running.Add(1)
	go func() {
		defer running.Done()
		work(ctx)
	}()
	return func() {
		cancel()
		running.Wait()
	}
}

// pause reports whether the time has passed without the context ending.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
