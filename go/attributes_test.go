// SPDX-License-Identifier: GPL-2.0 OR MIT

package kcgmap

import (
	"fmt"
	"reflect"
	"testing"
	"time"
)

func TestAttributes(t *testing.T) {
	w := &Workload{
		Verified: true, LabelsKnown: true, Namespace: "shop", Pod: "web-7d9f-x", PodUID: "u", Container: "app",
		ContainerID: "c", Image: "example.org:5000/web:1.2@sha256:00", OwnerKind: "ReplicaSet",
		OwnerName: "web-7d9f", Labels: map[string]string{"pod-template-hash": "7d9f"},
	}
	want := map[string]any{
		"k8s.namespace.name": "shop", "k8s.pod.name": "web-7d9f-x", "k8s.pod.uid": "u",
		"k8s.container.name": "app", "container.id": "c",
		"container.image.name": "example.org:5000/web", "container.image.tags": []any{"1.2"},
		"k8s.replicaset.name": "web-7d9f", "k8s.deployment.name": "web",
		"k8s.pod.label.pod-template-hash": "7d9f",
	}
	if got := w.Attributes(); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	w.OwnerKind, w.OwnerName = "Job", fmt.Sprint("backup-", time.Now().Unix()/60)
	if got := w.Attributes(); got["k8s.cronjob.name"] != "backup" || got["k8s.job.name"] != w.OwnerName {
		t.Errorf("a CronJob's pod has %v", got)
	}
	w.Verified = false
	if got := w.Attributes(); len(got) != 0 {
		t.Errorf("a look-alike has %v", got)
	}
}
