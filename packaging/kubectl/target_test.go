// SPDX-License-Identifier: GPL-2.0 OR MIT

package main

import (
	"encoding/json"
	"strings"
	"testing"
)

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func TestTargets(t *testing.T) {
	const (
		deployment = `{"kind": "Deployment", "metadata": {"name": "web"}, "spec": {"selector": {"matchLabels": {"app": "web"},
			"matchExpressions": [{"key": "a", "operator": "NotIn", "values": ["x", "y"]},
			{"key": "b", "operator": "Exists"}, {"key": "c", "operator": "DoesNotExist"}]}}}`
		service = `{"kind": "Service", "metadata": {"name": "front"}, "spec": {"selector": {"matchLabels": "odd", "a": "b"}}}`
		pod     = `{"kind": "Pod", "metadata": {"name": "web-0"}}`
		node    = `{"kind": "Node", "metadata": {"name": "n1"}}`
	)
	for _, c := range []struct{ line, objects, filter, query string }{
		{"top", "", "", ""},
		{"top -A -n shop", "", "", ""},
		{"top -n shop", "", "--namespace=shop", "--namespace=shop"},
		{"top -l a", "", "--namespace=home --selector=a", "--namespace=home --selector=a"},
		{"top -A -l a", "", "--selector=a", "--selector=a"},
		{"top", pod, "--pod=web-0 --namespace=home", "--namespace=home"},
		{"top -l d", deployment, "--owner=Deployment/web --namespace=home --selector=d",
			"--namespace=home --selector=app=web,a notin (x,y),b,!c,d"},
		{"top -n shop", service, "--namespace=shop --selector=a=b,matchLabels=odd",
			"--namespace=shop --selector=a=b,matchLabels=odd"},
		{"top -l a", node + "," + node, "--selector=a", ""},
	} {
		got, err := newTarget(mustParse(t, c.line), decode[[]object](t, "["+c.objects+"]"), "home")
		if err != nil {
			t.Fatal(c.line, err)
		}
		query, _, _ := strings.Cut(strings.Join(got.podQuery, " "), " --field-selector")
		equal(t, c.line+" "+c.objects, []string{strings.Join(got.filter, " "), query}, []string{c.filter, c.query})
	}
}

func TestAServiceWithoutASelectorIsRefused(t *testing.T) {
	_, err := newTarget(mustParse(t, "top"), decode[[]object](t, `[{"kind": "Service", "metadata": {"name": "x"}}]`), "home")
	if err == nil || err.Error() != "Service/x selects no pods" {
		t.Error(err)
	}
}

func TestACronJobsNodes(t *testing.T) {
	got, _ := newTarget(mustParse(t, "top"), decode[[]object](t, `[{"kind": "CronJob", "metadata": {"name": "x"}}]`), "home")
	for owner, want := range map[string]bool{
		`{"kind": "Job", "name": "x-1"}`: true, `{"kind": "Job", "name": "y-1"}`: false,
		`{"kind": "ReplicaSet", "name": "x-1"}`: false, "": false,
	} {
		equal(t, owner, got.mayInclude(decode[*pod](t, `{"metadata": {"ownerReferences": [`+owner+`]}}`)), want)
	}
}
