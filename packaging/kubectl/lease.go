// SPDX-License-Identifier: GPL-2.0 OR MIT

package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"
)

const (
	runLabel = "kcgmap-run"
	// The first argument of kcgmap-tools. It changes whenever an older image would misunderstand us.
	toolsProtocol = "v2"
)

// A lease is a Job without pods of its own, which owns all the pods of one run. We keep moving its
// deadline. If we stop, for whatever reason, the Job fails, and the cluster deletes it and the pods.
type lease struct {
	*chart
	name, uid string
	timeout   time.Duration

	mutex   sync.Mutex
	pods    map[string]*pod // as the watch last saw them
	changed chan struct{}   // closed, and replaced, when it sees one
}

type jsonObject = map[string]any

func (l *lease) metadata(name string) jsonObject {
	return jsonObject{"name": name, "labels": jsonObject{nameLabel: "kcgmap-tools", runLabel: l.name}}
}

func (l *lease) create(ctx context.Context, object jsonObject, reply any) error {
	return l.request(ctx, object, reply, "create", "-n", l.namespace, "-f", "-", "--validate=false")
}

// withLease runs work under a new lease, and then deletes that and its pods. work's context ends
// early if the lease is lost.
func withLease(ctx context.Context, c *chart, timeout time.Duration, work func(context.Context, *lease) error) error {
	var id [4]byte
	var created struct{ Metadata metadata }
	var lost error

	if _, err := rand.Read(id[:]); err != nil {
		return err
	}
	l := &lease{chart: c, name: fmt.Sprintf("%s-%x", runLabel, id), timeout: timeout,
		pods: map[string]*pod{}, changed: make(chan struct{})}
	// By label, so that it also finds what we had asked for but not yet heard of.
	deletion := []string{"delete", "jobs,pods", "-n", l.namespace, "-l", runLabel + "=" + l.name,
		"--wait=false", "--ignore-not-found"}
	withOptions := append(append([]string{}, l.options...), deletion...)
	l.janitor.tell(chore{Delete: &withOptions})
	defer l.janitor.tell(chore{Delete: &[]string{}})

	start := wallClock()
	err := l.create(ctx, jsonObject{"apiVersion": "batch/v1", "kind": "Job", "metadata": l.metadata(l.name),
		"spec": jsonObject{"parallelism": 0, "completions": 1, "activeDeadlineSeconds": int(timeout.Seconds()),
			"ttlSecondsAfterFinished": 0, "template": jsonObject{"spec": l.merger}}}, &created)
	defer func() {
		if l.request(context.Background(), nil, nil, deletion...) != nil && l.uid != "" {
			say("can't delete the Job %s/%s and its pods; the cluster does so within %.0fs",
				l.namespace, l.name, timeout.Seconds())
		}
	}()
	if err != nil {
		return fmt.Errorf("can't create a Job in the namespace %s: %w; the chart's value plugin.subjects gives the rights",
			l.namespace, err)
	}
	l.uid = created.Metadata.UID

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer l.watchPods(ctx, l.notePod, "-n", l.namespace, "-l", runLabel+"="+l.name)()
	stopRenewing := background(ctx, func(ctx context.Context) {
		if lost = l.renew(ctx, start); lost != nil {
			cancel()
		}
	})
	err = work(ctx, l)
	stopRenewing()
	if lost != nil && err != nil {
		say("%v", lost)
		return &statusError{status: exitFailure}
	}
	return err
}

// wallClock also counts the time that a laptop sleeps, as the cluster does.
func wallClock() time.Time {
	return time.Now().Round(0)
}

// renew returns when the context ends, or with an error once the lease must have run out.
func (l *lease) renew(ctx context.Context, start time.Time) error {
	for renewed := start; pause(ctx, time.Second); {
		now := wallClock()
		if now.Sub(renewed) < l.timeout/4 {
			continue
		}
		patch := fmt.Sprintf(`{"spec":{"activeDeadlineSeconds":%.0f}}`, (now.Sub(start) + l.timeout).Seconds())
		err := l.request(ctx, nil, nil, "patch", "job", l.name, "-n", l.namespace, "--type=merge", "-p", patch)
		if err == nil {
			renewed = now
		} else if ctx.Err() == nil && wallClock().Sub(renewed) >= l.timeout {
			return fmt.Errorf("lost the cluster for %.0fs: %w", l.timeout.Seconds(), err)
		}
	}
	return nil
}

func (l *lease) notePod(p *pod) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.pods[p.Metadata.Name] = p
	close(l.changed)
	l.changed = make(chan struct{})
}

// latest returns what is known of a pod, and a channel that is closed when there may be more.
func (l *lease) latest(name string) (*pod, <-chan struct{}) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if p := l.pods[name]; p != nil {
		return p, l.changed
	}
	return &pod{}, l.changed
}

// startPod returns once the pod runs. With an empty node, the scheduler chooses one.
func (l *lease) startPod(t *task, name string, template podSpec, node string) error {
	spec := podSpec{}
	for key, value := range template {
		spec[key] = value
	}
	if node != "" {
		spec["nodeName"], _ = json.Marshal(node)
	}
	metadata := l.metadata(name)
	metadata["ownerReferences"] = []jsonObject{{"apiVersion": "batch/v1", "kind": "Job", "name": l.name, "uid": l.uid}}

	t.begin(stepStarting, l.timeout)
	if err := l.create(t.ctx, jsonObject{"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}, nil); err != nil {
		return err
	}
	for {
		p, changed := l.latest(name)
		if p.Status.Phase == "Running" {
			return nil
		}
		if p.willNotStart() {
			return errors.New("its pod can't start: " + p.trouble())
		}
		select {
		case <-changed:
		case <-t.ctx.Done():
			t.lastHeard = p.trouble()
			return t.ctx.Err()
		}
	}
}

// deletePod frees a node early. What fails to go now goes with the lease.
func (l *lease) deletePod(ctx context.Context, name string) {
	l.request(ctx, nil, nil, "delete", "pods", "-n", l.namespace, "--wait=false", "--ignore-not-found", name)
}

// tools runs a command of kcgmap-tools in one of the lease's pods.
func (l *lease) tools(ctx context.Context, pod string, c call) error {
	c.args = append([]string{"kcgmap-tools", toolsProtocol}, c.args...)
	return l.exec(ctx, pod, "tools", c)
}
