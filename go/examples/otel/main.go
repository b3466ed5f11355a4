// SPDX-License-Identifier: GPL-2.0 OR MIT

// Otel prints the pod and container of a sample as OpenTelemetry's resource attributes.
//
//	go build ./examples/otel
//	sudo ./otel [-tid TID] [-cgroup ID] [-perf]
package main

import (
	"encoding/json"
	"flag"
	"log"
	"os"

	"kcgmap"
)

func run(tid int, hierarchy kcgmap.Hierarchy, cgroup uint64) error {
	m, err := kcgmap.Open(0)
	if err != nil {
		return err
	}
	defer m.Close()
	log.Print("back end: ", m.Backend())

	id, err := m.LookupSample(tid, hierarchy, cgroup, kcgmap.Latest)
	if err != nil {
		return err
	}
	w := &kcgmap.Workload{}
	if id != kcgmap.NoPod {
		if w, err = m.Describe(id); err != nil {
			return err
		}
	}
	return json.NewEncoder(os.Stdout).Encode(w.Attributes())
}

func main() {
	tid := flag.Int("tid", 0, "the sample's thread id")
	cgroup := flag.Uint64("cgroup", 0, "the id of the sample's cgroup")
	perf := flag.Bool("perf", false, "that id is from perf, not from BPF")
	flag.Parse()
	if *tid == 0 && *cgroup == 0 || flag.NArg() != 0 {
		flag.Usage()
		os.Exit(2)
	}
	hierarchy := kcgmap.HierarchyV2
	if *perf {
		hierarchy = kcgmap.HierarchyPerf
	}
	log.SetFlags(0)
	log.SetPrefix("otel: ")
	if err := run(*tid, hierarchy, *cgroup); err != nil {
		log.Fatal(err)
	}
}
