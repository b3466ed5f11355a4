// SPDX-License-Identifier: GPL-2.0 OR MIT

package main

import (
	"encoding/json"
	"fmt"
	"sort"
	"strings"
)

// These types have what the plugin reads of Kubernetes' objects.

type metadata struct {
	Name            string
	Namespace       string
	UID             string
	Labels          map[string]string
	OwnerReferences []struct{ Kind, Name string }
}

type reason struct{ Reason, Message string }

type pod struct {
	Metadata metadata
	Spec     struct{ NodeName string }
	Status   struct {
		reason
		Phase             string
		Conditions        []struct{ Type, Status, Message string }
		ContainerStatuses []struct {
			State struct{ Waiting, Terminated reason }
		}
	}
}

type podList struct{ Items []pod }

func (p *pod) isReady() bool {
	for _, condition := range p.Status.Conditions {
		if condition.Type == "Ready" {
			return condition.Status == "True"
		}
	}
	return false
}

// trouble says why the pod isn't running, as far as Kubernetes tells.
func (p *pod) trouble() string {
	words := []string{p.Status.Reason, p.Status.Message}
	for _, container := range p.Status.ContainerStatuses {
		for _, state := range []reason{container.State.Waiting, container.State.Terminated} {
			words = append(words, state.Reason, state.Message)
		}
	}
	for _, condition := range p.Status.Conditions {
		if condition.Type == "PodScheduled" {
			words = append(words, condition.Message)
		}
	}
	return strings.Join(strings.Fields(strings.Join(words, " ")), " ")
}

func (p *pod) willNotStart() bool {
	for _, container := range p.Status.ContainerStatuses {
		for _, prefix := range []string{"ErrImage", "ImagePullBackOff", "InvalidImageName", "CreateContainer"} {
			if strings.HasPrefix(container.State.Waiting.Reason, prefix) {
				return true
			}
		}
	}
	return p.Status.Phase == "Failed" || p.Status.Phase == "Succeeded"
}

// An object is a target of any type, or a list of them.
type object struct {
	Kind     string
	Metadata metadata
	Spec     struct{ Selector json.RawMessage }
	Items    []object
}

// selector returns spec.selector as --selector takes it, term by term. A Service has a map of
// labels there, and newer types have matchLabels and matchExpressions.
func (o *object) selector() (terms []string) {
	var s struct {
		MatchLabels      map[string]string
		MatchExpressions []struct {
			Key, Operator string
			Values        []string
		}
	}
	if json.Unmarshal(o.Spec.Selector, &s.MatchLabels) != nil {
		s.MatchLabels = nil
		if json.Unmarshal(o.Spec.Selector, &s) != nil {
			return nil
		}
	}
	for key, value := range s.MatchLabels {
		terms = append(terms, key+"="+value)
	}
	sort.Strings(terms)
	for _, e := range s.MatchExpressions {
		switch e.Operator {
		case "Exists":
			terms = append(terms, e.Key)
		case "DoesNotExist":
			terms = append(terms, "!"+e.Key)
		default:
			terms = append(terms,
				fmt.Sprintf("%s %s (%s)", e.Key, strings.ToLower(e.Operator), strings.Join(e.Values, ",")))
		}
	}
	return terms
}
