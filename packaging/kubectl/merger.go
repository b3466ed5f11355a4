// SPDX-License-Identifier: GPL-2.0 OR MIT

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"
)

const (
	copyAttempts = 3
	// The status of a command that was killed, as for lack of memory.
	statusKilled = 137
)

// A merger is the pod that collects the nodes' results and makes the report.
type merger struct {
	*lease
	pod string
	// The command of kcgmap-tools, and the options for it. The nodes get the same options, so that
	// they keep what the report will show.
	kind    string
	options []string
	// What the nodes' rows of top have in common. They are filtered already, and can't be again.
	topKeys string
	// For a diff of a rollout, the Deployment.
	operands []string
}

func newMerger(l *lease, o *options, t *target) *merger {
	m := &merger{lease: l, pod: l.name + "-merger", kind: "profile"}
	by := o.by
	setDefault(&by, "top-owner")
	m.options = append(m.options, t.filter...)
	switch {
	case o.command == "diff" && o.readsFiles():
		m.kind = "compare"
	case o.command == "diff":
		m.kind, m.operands = "diff", []string{t.owner}
	case o.command == "top":
		m.kind, m.topKeys = "top", by
		fallthrough
	default:
		m.options = append(m.options, "--by="+by)
	}
	if o.symbols != "" {
		m.options = append(m.options, o.symbols)
	}
	if o.format == "pprof" && m.kind == "profile" {
		m.options = append(m.options, "--addresses")
	}
	if o.waiting {
		m.options = append(m.options, "--waiting")
	}
	m.options = append(m.options, o.report...)
	return m
}

// start also tries the options, so that a wrong one is refused before anything is recorded.
func (m *merger) start(ctx context.Context) error {
	t := newTask(ctx, m.timeout)
	err := m.startPod(t, m.pod, m.merger, "")
	if err == nil {
		err = m.tools(t.ctx, m.pod, call{args: append([]string{"check", m.kind}, m.options...)})
	}
	if err = t.end(err); err == nil {
		return nil
	}
	if statusOf(err) == exitUsage {
		cause, _, _ := strings.Cut(err.Error(), "; see '")
		return usageErrorf("%s", cause)
	}
	return fmt.Errorf("the pod that merges, %s/%s: %w", m.namespace, m.pod, err)
}

// A source writes a result, compressed with gzip.
type source func(ctx context.Context, to io.Writer) error

// A stream through the API server can end early without an error, so the merger has to confirm.
func (m *merger) copyOnce(t *task, name string, from source) error {
	var receipt bytes.Buffer
	var sendErr error

	// With a pipe of the system's, a kubectl that ends doesn't wait for the sender.
	reader, writer, err := os.Pipe()
	if err != nil {
		return err
	}
	t.begin(stepCopying, m.timeout)
	stop := background(t.ctx, func(ctx context.Context) {
		defer writer.Close()
		sendErr = from(ctx, io.MultiWriter(writer, t))
	})
	err = m.tools(t.ctx, m.pod, call{args: []string{"receive", name}, stdin: reader, stdout: &receipt})
	reader.Close()
	stop()
	switch {
	case err == nil && receipt.String() == "received\n":
		return nil
	case statusOf(sendErr) > 0:
		return sendErr
	case err == nil:
		return errors.New("the connection broke")
	}
	return err
}

// receive stores a result in the merger, under a name for merge.
func (m *merger) receive(t *task, name string, from source) error {
	for attempt := 1; ; attempt++ {
		err := m.copyOnce(t, name, from)
		if err == nil || attempt == copyAttempts || !pause(t.ctx, time.Second) {
			return err
		}
	}
}

// unwrap takes the line with the report's size off the merger's reply.
func unwrap(reply []byte) ([]byte, error) {
	size, report, _ := bytes.Cut(reply, []byte("\n"))
	if string(size) != strconv.Itoa(len(report)) {
		return nil, errors.New("the connection broke before the whole report had arrived")
	}
	return report, nil
}

// merge returns the whole report on the named results, or an error. It passes on the merger's messages.
func (m *merger) merge(ctx context.Context, kind string, names, options []string) ([]byte, error) {
	var reply, log bytes.Buffer

	err := m.tools(ctx, m.pod, call{args: append([]string{"merge", kind, strconv.Itoa(len(names))}, options...),
		stdin: strings.NewReader(strings.Join(names, "\n") + "\n"), stdout: &reply, stderr: &log})
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	for _, message := range messagesIn(log.String()) {
		say("%s", message)
	}
	switch {
	case statusOf(err) == statusKilled:
		return nil, errors.New("the merge was killed; the chart's plugin.merger.resources may be too small")
	case err != nil:
		return nil, errors.New("there is no report")
	}
	return unwrap(reply.Bytes())
}

func (m *merger) print(ctx context.Context, names []string, format string) error {
	options := append(append([]string{"--output=" + format}, m.options...), m.operands...)
	if m.kind == "top" {
		options = []string{"--output=" + format, "--by=" + m.topKeys}
	}
	report, err := m.merge(ctx, m.kind, names, options)
	if err == nil {
		_, err = os.Stdout.Write(report)
	}
	return err
}
