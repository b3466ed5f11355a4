// SPDX-License-Identifier: GPL-2.0 OR MIT

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"sort"
	"strings"
)

const (
	nameLabel      = "app.kubernetes.io/name"
	instanceLabel  = "app.kubernetes.io/instance"
	componentLabel = "app.kubernetes.io/component"
)

// A podSpec is passed on as the chart wrote it.
type podSpec map[string]json.RawMessage

// A chart is one release of kcgmap's Helm chart, and the way to its cluster.
type chart struct {
	*kubectl
	namespace, release string
	recorder, merger   podSpec
}

// findChart looks for the chart's pod templates. wanted is [NAMESPACE/]NAME, or empty for any.
func findChart(ctx context.Context, k *kubectl, wanted string) (*chart, error) {
	var templates struct {
		Items []struct {
			Metadata metadata
			Template struct{ Spec podSpec }
		}
	}

	scope, labels, release := "--all-namespaces", nameLabel+"=kcgmap", wanted
	if namespace, name, ok := strings.Cut(wanted, "/"); ok {
		scope, release = "--namespace="+namespace, name
	}
	if release != "" {
		labels += "," + instanceLabel + "=" + release
	}
	if err := k.request(ctx, nil, &templates, "get", "podtemplates", scope, "--selector="+labels); err != nil {
		say("%v", err)
		return nil, fmt.Errorf("can't look for kcgmap's chart in this cluster")
	}
	c := &chart{kubectl: k}
	var releases []string
	for _, t := range templates.Items {
		c.namespace, c.release = t.Metadata.Namespace, t.Metadata.Labels[instanceLabel]
		if name := c.namespace + "/" + c.release; !contains(releases, name) {
			releases = append(releases, name)
		}
		switch t.Metadata.Labels[componentLabel] {
		case "recorder":
			c.recorder = t.Template.Spec
		case "merger":
			c.merger = t.Template.Spec
		}
	}
	sort.Strings(releases)
	switch {
	case len(releases) == 0:
		return nil, fmt.Errorf("this cluster has no %s of kcgmap's chart with plugin.enabled=true",
			strings.TrimSpace("release "+wanted))
	case len(releases) > 1:
		return nil, fmt.Errorf("choose one of these with --release: %s", strings.Join(releases, " "))
	case c.recorder == nil || c.merger == nil:
		return nil, fmt.Errorf("the release %s lacks one of its pod templates: install the chart again", releases[0])
	}
	return c, nil
}

// daemons returns the daemon's pod on each node. Of two, as during an upgrade, it takes the ready one.
func (c *chart) daemons(ctx context.Context) (map[string]*pod, error) {
	var pods podList

	err := c.request(ctx, nil, &pods, "get", "pods", "--namespace="+c.namespace, "--field-selector=spec.nodeName!=",
		"--selector="+nameLabel+"=kcgmap,"+instanceLabel+"="+c.release)
	if err != nil {
		return nil, fmt.Errorf("can't list kcgmap's pods: %w", err)
	}
	if len(pods.Items) == 0 {
		return nil, fmt.Errorf("kcgmap has no pod on any node: see 'kubectl describe daemonset -n %s -l %s=kcgmap'",
			c.namespace, nameLabel)
	}
	byNode := map[string]*pod{}
	for i := range pods.Items {
		if p := &pods.Items[i]; byNode[p.Spec.NodeName] == nil || p.isReady() {
			byNode[p.Spec.NodeName] = p
		}
	}
	return byNode, nil
}

// exec runs c.args in a container of a pod in the chart's namespace.
func (c *chart) exec(ctx context.Context, pod, container string, command call) error {
	args := []string{"exec"}
	if command.stdin != nil {
		args = append(args, "-i")
	}
	command.args = append(append(args, "-n", c.namespace, pod, "-c", container, "--"), command.args...)
	return c.run(ctx, command)
}
