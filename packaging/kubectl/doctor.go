// SPDX-License-Identifier: GPL-2.0 OR MIT

package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
)

// diagnose runs doctor in the daemon's own pod, to see what the daemon sees.
func diagnose(t *task, c *chart, daemon *pod, format string) (output string, healthy bool, err error) {
	var text, line bytes.Buffer

	t.begin(stepWorking, t.timeout)
	err = c.exec(t.ctx, daemon.Metadata.Name, "kcgmap",
		call{args: []string{"kcgmap", "doctor", "-o", format}, stdout: &text})
	switch {
	case t.ctx.Err() != nil:
		return "", false, t.ctx.Err()
	case text.Len() == 0 && err != nil:
		return "", false, err
	case text.Len() == 0 || format == "json" && json.Compact(&line, text.Bytes()) != nil:
		return "", false, errors.New("the connection broke before doctor had answered")
	case format == "json":
		return line.String(), err == nil, nil
	}
	return text.String(), err == nil, nil
}

func examineNodes(ctx context.Context, c *chart, o *options, target *target) error {
	var unhealthy sync.Map
	var problems []string

	f := newFleet(o, func(node string) job {
		return func(t *task) (string, error) {
			output, healthy, err := diagnose(t, c, target.daemons[node], o.format)
			if !healthy {
				unhealthy.Store(node, true)
			}
			return output, err
		}
	})
	if err := f.addTarget(target, false); err != nil {
		return err
	}
	if err := f.run(ctx); err != nil {
		return err
	}
	gap := ""
	for _, node := range sortedKeys(f.results) {
		text := fmt.Sprintf("%s==> %s <==\n%s", gap, node, f.results[node])
		if o.format == "json" {
			text = fmt.Sprintf("{\"node\":%q,\"doctor\":%s}\n", node, f.results[node])
		}
		if _, err := fmt.Print(text); err != nil {
			return err
		}
		gap = "\n"
		if _, found := unhealthy.Load(node); found {
			problems = append(problems, node)
		}
	}
	if f.failed != nil {
		say("not examined: %s", strings.Join(f.failed, " "))
	}
	if problems != nil {
		return errors.New("problems on: " + strings.Join(problems, " "))
	}
	if f.failed != nil {
		return &statusError{status: exitPartial}
	}
	say("no problem on any node")
	return nil
}
