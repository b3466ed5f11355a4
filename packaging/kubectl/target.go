// SPDX-License-Identifier: GPL-2.0 OR MIT

package main

import (
	"context"
	"errors"
	"fmt"
	"sort"
	"strings"
)

// A target is what the user wants to look at. The plugin finds only its nodes. Which samples are
// the target's is decided on each node, by the C program.
type target struct {
	nodes   []string
	daemons map[string]*pod // by node
	filter  []string        // the options that keep its samples
	onePod  bool
	owner   string // KIND/NAME, if it is one named object

	// kubectl's options that list its pods; nil if the nodes weren't found by their pods.
	podQuery []string
	// A CronJob has no selector, so its pods are looked for under Jobs that start like this.
	jobPrefix string
}

func (t *target) mayInclude(p *pod) bool {
	for _, owner := range p.Metadata.OwnerReferences {
		if owner.Kind == "Job" && strings.HasPrefix(owner.Name, t.jobPrefix) {
			return true
		}
	}
	return t.jobPrefix == ""
}

func sortedKeys[T any](m map[string]T) (keys []string) {
	for key := range m {
		keys = append(keys, key)
	}
	sort.Strings(keys)
	return keys
}

// getObjects leaves the types and their short names to kubectl.
func getObjects(ctx context.Context, k *kubectl, namespace string, names []string) ([]object, error) {
	var reply object

	if len(names) == 0 {
		return nil, nil
	}
	if len(names) == 1 && !strings.Contains(names[0], "/") {
		names = []string{"pod/" + names[0]}
	}
	if err := k.request(ctx, nil, &reply, append([]string{"get", "--namespace=" + namespace}, names...)...); err != nil {
		return nil, err
	}
	if reply.Kind == "List" {
		return reply.Items, nil
	}
	return []object{reply}, nil
}

func filterOptions(namespace string, selector []string) (filter []string) {
	if namespace != "" {
		filter = append(filter, "--namespace="+namespace)
	}
	if len(selector) > 0 {
		filter = append(filter, "--selector="+strings.Join(selector, ","))
	}
	return filter
}

// namespaceFor returns the namespace to filter by, or "" for all. As for kubectl, a selector or a
// named object implies the context's.
func namespaceFor(o *options, implied bool, fallback string) string {
	if o.allNamespaces {
		return ""
	}
	if o.namespace == "" && implied {
		return fallback
	}
	return o.namespace
}

func (o *options) selectorTerms() []string {
	if o.selector == "" {
		return nil
	}
	return []string{o.selector}
}

// newTarget works out all that needs no further request. objects are those that the user named.
func newTarget(o *options, objects []object, defaultNamespace string) (*target, error) {
	t := &target{}
	named := map[string]bool{}
	fields := "spec.nodeName!=,status.phase!=Succeeded,status.phase!=Failed"
	podLabels, sampleLabels := o.selectorTerms(), o.selectorTerms()

	for _, object := range objects {
		kind, name := object.Kind, object.Metadata.Name
		if kind == "Node" {
			named[name] = true
			continue
		}
		if len(objects) > 1 {
			return nil, usageErrorf("give one target, or only nodes")
		}
		if o.allNamespaces {
			return nil, usageErrorf("-A doesn't go with %s/%s, which is in one namespace", kind, name)
		}
		t.owner = kind + "/" + name
		podLabels = append(object.selector(), podLabels...)
		switch kind {
		case "Pod":
			t.filter, t.onePod = []string{"--pod=" + name}, true
			fields += ",metadata.name=" + name
		case "CronJob":
			t.jobPrefix = name + "-"
			fallthrough
		case "Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "ReplicationController", "Job":
			t.filter = []string{"--owner=" + t.owner}
		default:
			if object.selector() == nil {
				return nil, fmt.Errorf("%s/%s selects no pods", kind, name)
			}
			sampleLabels = podLabels
		}
	}
	if kind, _, _ := strings.Cut(t.owner, "/"); o.command == "diff" && kind != "Deployment" && kind != "Rollout" {
		return nil, usageErrorf("diff compares the ReplicaSets of a Deployment, and %s is none", o.operands[0])
	}
	namespace := namespaceFor(o, len(named) == 0 && (len(objects) > 0 || o.selector != ""), defaultNamespace)
	t.filter = append(t.filter, filterOptions(namespace, sampleLabels)...)
	t.nodes = sortedKeys(named)
	if len(named) == 0 && t.filter != nil {
		t.podQuery = append(filterOptions(namespace, podLabels), "--field-selector="+fields)
		if namespace == "" {
			t.podQuery = append(t.podQuery, "--all-namespaces")
		}
	}
	return t, nil
}

func (t *target) findNodesOfPods(ctx context.Context, k *kubectl) error {
	var pods podList

	if err := k.request(ctx, nil, &pods, append([]string{"get", "pods"}, t.podQuery...)...); err != nil {
		return err
	}
	nodes := map[string]bool{}
	for i := range pods.Items {
		if t.mayInclude(&pods.Items[i]) {
			nodes[pods.Items[i].Spec.NodeName] = true
		}
	}
	t.nodes = sortedKeys(nodes)
	return nil
}

func findTarget(ctx context.Context, c *chart, o *options, defaultNamespace string) (*target, error) {
	daemons, err := c.daemons(ctx)
	if err != nil {
		return nil, err
	}
	namespace := o.namespace
	setDefault(&namespace, defaultNamespace)
	objects, err := getObjects(ctx, c.kubectl, namespace, o.operands)
	if err != nil {
		return nil, err
	}
	t, err := newTarget(o, objects, defaultNamespace)
	if err != nil {
		return nil, err
	}
	t.daemons = daemons
	if t.podQuery == nil {
		if t.nodes == nil {
			t.nodes = sortedKeys(daemons)
		}
		return t, nil
	}
	if err := t.findNodesOfPods(ctx, c.kubectl); err != nil || t.nodes != nil {
		return t, err
	}
	message := strings.Join(append([]string{"no running pod matches"}, o.operands...), " ")
	if !o.allNamespaces {
		message += " in the namespace " + namespace
	}
	return nil, errors.New(message)
}
