// SPDX-License-Identifier: GPL-2.0 OR MIT

package kcgmap

import "strings"

// Attributes returns w under the names of OpenTelemetry's semantic conventions, such as
// "k8s.pod.name", "k8s.deployment.name", "k8s.pod.label.KEY" and "container.id". What isn't known
// is left out, and a workload that isn't Verified has none.
//
// The values are strings, but for "container.image.tags", which is a []any of strings. So the
// result, which is the caller's, can be given to pcommon.Map.FromRaw.
func (w *Workload) Attributes() map[string]any {
	all := map[string]any{}
	// Without this mark, the identity is only what somebody called a cgroup.
	if !w.Verified {
		return all
	}
	set := func(name, value string) {
		if value != "" {
			all[name] = value
		}
	}
	set("k8s.namespace.name", w.Namespace)
	set("k8s.pod.name", w.Pod)
	set("k8s.pod.uid", w.PodUID)
	set("container.id", w.ContainerID)
	// The sandbox is not one of the containers in the pod's spec.
	if w.Container != "POD" {
		set("k8s.container.name", w.Container)
	}

	image, _, _ := strings.Cut(w.Image, "@")
	// A colon before the last slash is that of a registry's port.
	if colon := strings.LastIndex(image, ":"); colon > strings.LastIndex(image, "/") {
		all["container.image.tags"] = []any{image[colon+1:]}
		image = image[:colon]
	}
	set("container.image.name", image)

	setOwner := func(kind, name string) {
		switch kind {
		case "ReplicaSet", "Deployment", "StatefulSet", "DaemonSet", "Job", "CronJob", "ReplicationController":
			set("k8s."+strings.ToLower(kind)+".name", name)
		}
	}
	setOwner(w.OwnerKind, w.OwnerName)
	setOwner(w.TopOwner())
	for key, value := range w.Labels {
		all["k8s.pod.label."+key] = value
	}
	return all
}
