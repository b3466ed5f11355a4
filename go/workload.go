// SPDX-License-Identifier: GPL-2.0 OR MIT

package kcgmap

// An ID stands for a workload. It is opaque, and unique within one boot. Write it as a
// string in JSON, whose numbers would lose digits.
type ID int64

// NoPod is the answer for a thread or cgroup that is known to be in no pod.
const NoPod ID = 0

// UnknownUID is the CreatorUID of a workload whose creator isn't known.
const UnknownUID = ^uint32(0)

// A Workload is what was known of a container or pod when it was described. It is shared
// with other callers, so don't change it or its labels.
//
// An empty string is unknown. Strings are raw bytes that pods can choose, and not always
// UTF-8: quote them for a terminal.
type Workload struct {
	ID ID

	// Identity, which comes from the cgroup's path.
	PodUID      string // as the kubelet spells it
	QoS         string // "Guaranteed", "Burstable" or "BestEffort"
	ContainerID string // 64 hex digits; empty for the pod itself
	Cgroup      string // the workload's own, from the host's root
	CreatorUID  uint32 // the host user who owned the pod's cgroup, or UnknownUID

	// Verified says that the daemon has matched the workload to a real pod, and filled in
	// the names. Any user with a delegated cgroup can make a path that looks like a pod's.
	Verified  bool
	Namespace string
	Pod       string
	Container string // "POD" for a sandbox
	Image     string

	// LabelsKnown says that the owner and the labels have come from the kubelet; there may be
	// none. Until then the pod may have any.
	LabelsKnown bool
	OwnerKind   string // the kind of the pod's controller, such as "ReplicaSet"
	OwnerName   string
	Labels      map[string]string
	LabelsCut   bool // the pod has more labels than these

	Ended     bool   // its cgroup has been removed
	CreatedNs uint64 // CLOCK_MONOTONIC when it was first seen, or 0 if unknown
	EndedNs   uint64 // when it ended, or 0
}

func (w *Workload) setLabel(key, value string) {
	if w.Labels == nil {
		w.Labels = map[string]string{}
	}
	w.Labels[key], w.LabelsKnown = value, true
}

// texts returns the strings of w, in the order of the names file.
func (w *Workload) texts() []*string {
	return []*string{&w.PodUID, &w.QoS, &w.ContainerID, &w.Cgroup, &w.Namespace, &w.Pod,
		&w.Container, &w.Image, &w.OwnerKind, &w.OwnerName}
}

// updatedBy returns w with what a later description of the same cgroup adds. It takes nothing
// away, since after a reload names need a moment to come back, and labels a longer one.
func (w *Workload) updatedBy(later *Workload) *Workload {
	updated := *w
	texts := updated.texts()
	for i, text := range later.texts() {
		if *text != "" {
			*texts[i] = *text
		}
	}
	if later.LabelsKnown {
		updated.Labels, updated.LabelsCut, updated.LabelsKnown = later.Labels, later.LabelsCut, true
	}
	updated.Verified = w.Verified || later.Verified
	switch {
	// An end from before the latest start is that of an earlier cgroup at the same path.
	case later.Ended && !w.Ended && later.EndedNs >= w.CreatedNs:
		updated.Ended, updated.EndedNs = true, later.EndedNs
	// A live one that is older than the end comes from a file that lags.
	case !later.Ended && later.CreatedNs > w.EndedNs:
		updated.Ended, updated.EndedNs, updated.CreatedNs = false, 0, later.CreatedNs
	}
	return &updated
}
