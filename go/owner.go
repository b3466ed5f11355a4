// SPDX-License-Identifier: GPL-2.0 OR MIT

package kcgmap

import (
	"strconv"
	"strings"
	"time"
)

// How far from the time that its Job was due a CronJob's pod may first be seen.
const cronSpanMinutes = 24 * 60

// These controllers name each ReplicaSet after themselves and a label of its pods.
var aboveReplicaSets = []struct{ kind, label string }{
	{"Rollout", "rollouts-pod-template-hash"},
	{"Deployment", "pod-template-hash"},
}

// TopOwner returns the object that people deploy: the Deployment or Argo Rollout behind a
// ReplicaSet, the CronJob behind a Job, or else the owner itself. It goes by how those
// controllers name what they make, so it needs no API server.
//
// The results are empty if the pod has no owner, if its owner isn't known yet, or if the label
// that would tell has been cut off.
func (w *Workload) TopOwner() (kind, name string) {
	seen := time.Now()
	if w.CreatedNs != 0 {
		seen = seen.Add(time.Duration(w.CreatedNs - monotonicNow()))
	}
	return w.topOwner(seen)
}

// topOwner takes the time of day at which w was first seen.
func (w *Workload) topOwner(seen time.Time) (kind, name string) {
	dash := strings.LastIndexByte(w.OwnerName, '-')
	if dash <= 0 || dash == len(w.OwnerName)-1 {
		return w.OwnerKind, w.OwnerName
	}
	name, suffix := w.OwnerName[:dash], w.OwnerName[dash+1:]
	switch w.OwnerKind {
	case "Job":
		if isDueTime(suffix, seen) {
			return "CronJob", name
		}
	case "ReplicaSet":
		for _, above := range aboveReplicaSets {
			if w.Labels[above.label] == suffix {
				return above.kind, name
			}
		}
		if w.LabelsCut {
			return "", ""
		}
	}
	return w.OwnerKind, w.OwnerName
}

// A CronJob names each Job after the time that it is due, in minutes since 1970. A number that
// a person chose, such as the date 28122026, is far from the time when the pod ran.
func isDueTime(digits string, seen time.Time) bool {
	due, err := strconv.ParseUint(digits, 10, 32)
	late := seen.Unix()/60 - int64(due)
	return err == nil && len(digits) == 8 && -cronSpanMinutes <= late && late <= cronSpanMinutes
}
