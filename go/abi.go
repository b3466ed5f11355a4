// SPDX-License-Identifier: GPL-2.0 OR MIT

package kcgmap

// This file mirrors include/uapi/kcgmap.h, which explains every name in it.

const (
	tableMagic = 0x6d67636b
	abiVersion = 1

	slotBits  = 15
	slotMask  = 0x7fff
	slotBusy  = 0x7fffffffffffffff
	tickShift = 10

	hierarchyBits = 16
	cgroupHash    = 0x9e3779b97f4a7c15

	// The kernel's PID_MAX_LIMIT.
	tidLimit = 4 << 20
)

type header struct {
	magic, version, headerSize, perfHierarchy        uint32
	size, tidsOffset, slotsOffset, cgroupsOffset     uint64
	nrTids, nrSlots, cgroupBits, cgroupProbes        uint32
	loadNs, generation                               uint64
	nrLive, nrEnded, nrOverflows, nrRecycled, memory uint64
	stampsOffset, changesOffset, nrChanges           uint64
	farewellOffset, farewellSize, cgroupsSinceNs     uint64
}

type cgroupEntry struct {
	key  uint64
	word int64
}

const (
	iocType = 0xcb

	iocInfo     = 1
	iocLookup   = 2
	iocDescribe = 3
	iocEventfd  = 4

	infoHostTids = 1 << 0

	stateVerified    = 1 << 0
	stateLabelsCut   = 1 << 1
	stateLabelsKnown = 1 << 2
)

type infoArgs struct {
	size, flags uint32
	features    uint64
	version     [32]byte
}

type lookupArgs struct {
	size, flags uint32
	tid, answer int64
	sinceNs     uint64
}

type describeArgs struct {
	size, flags                                         uint32
	workload                                            int64
	buf                                                 uint64
	bufLen, nrStrings, nrLabels, qos, state, creatorUID uint32
	createdNs, endedNs                                  uint64
}

type eventfdArgs struct {
	size, flags uint32
	fd          int64
}

// By enum kcgmap_qos_class.
var qosNames = map[uint32]string{1: "Guaranteed", 2: "Burstable", 3: "BestEffort"}
