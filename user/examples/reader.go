// SPDX-License-Identifier: GPL-2.0 OR MIT

// Reader prints the pod and container of host thread ids, or of cgroups, with neither
// cgo nor libkcgmap: it follows include/uapi/kcgmap.h.
//
//	CGO_ENABLED=0 go build reader.go
//	sudo ./reader TID... cgroup:ID...
package main

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"unsafe"
)

const (
	magic         = 0x6d67636b
	abiVersion    = 1
	slotMask      = 0x7fff
	hierarchyBits = 16
	cgroupHash    = 0x9e3779b97f4a7c15
	iocDescribe   = 0xcb03 // _IO(0xcb, 3), except on MIPS, PowerPC and SPARC
)

// The first strings of a description.
const (
	strPodUID = iota
	strContainerID
	strCgroup
	strNamespace
	strPod
	strContainer
)

// The part of struct kcgmap_header that is fixed while it is mapped.
type header struct {
	magic, version, headerSize, perfHierarchy    uint32
	size, tidsOffset, slotsOffset, cgroupsOffset uint64
	nrTids, nrSlots, cgroupBits, cgroupProbes    uint32
}

type cgroupEntry struct {
	key  uint64
	word int64
}

type describeArgs struct {
	size, flags                                      uint32
	workload                                         int64
	buf                                              uint64
	bufLen, nrStrings, nrLabels, qos, state, creator uint32
	createdNs, endedNs                               uint64
}

// Map is the module's table. Its lookups make no system call.
type Map struct {
	file        *os.File
	header      header
	tids, slots []int64
	cgroups     []cgroupEntry
}

func mapFile(file *os.File, size int) ([]byte, error) {
	data, err := syscall.Mmap(int(file.Fd()), 0, size, syscall.PROT_READ, syscall.MAP_SHARED)
	return data, os.NewSyscallError("mmap", err)
}

func arrayAt[T any](data []byte, offset uint64, count uint32) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(&data[offset])), count)
}

// NewMap maps file, an open /proc/kcgmap, for the life of the process.
func NewMap(file *os.File) (*Map, error) {
	page, err := mapFile(file, os.Getpagesize())
	if err != nil {
		return nil, err
	}
	h := arrayAt[header](page, 0, 1)[0]
	if err := syscall.Munmap(page); err != nil {
		return nil, err
	}
	if h.magic != magic || h.version != abiVersion {
		return nil, errors.New("the module has an unknown interface")
	}
	data, err := mapFile(file, int(h.size))
	if err != nil {
		return nil, err
	}
	return &Map{
		file:    file,
		header:  h,
		tids:    arrayAt[int64](data, h.tidsOffset, h.nrTids),
		slots:   arrayAt[int64](data, h.slotsOffset, h.nrSlots),
		cgroups: arrayAt[cgroupEntry](data, h.cgroupsOffset, 1<<h.cgroupBits),
	}, nil
}

func (m *Map) answer(word int64) (int64, error) {
	answer := atomic.LoadInt64(&m.slots[word&slotMask])
	if answer > word {
		return 0, syscall.ESTALE
	}
	if answer < 0 {
		return 0, syscall.Errno(-answer)
	}
	return answer, nil
}

// Lookup returns the workload of a host thread id, or 0 if it is in no pod.
func (m *Map) Lookup(tid uint64) (int64, error) {
	if tid == 0 || tid >= uint64(len(m.tids)) {
		return 0, syscall.EINVAL
	}
	return m.answer(atomic.LoadInt64(&m.tids[tid]))
}

// wordFor returns 0 if the entry was given to another key meanwhile.
func (e *cgroupEntry) wordFor(key uint64) int64 {
	for {
		word := atomic.LoadInt64(&e.word)
		if atomic.LoadUint64(&e.key) != key {
			return 0
		}
		if atomic.LoadInt64(&e.word) == word {
			return word
		}
	}
}

// LookupCgroup is Lookup for a cgroup's id. Hierarchy 0 is cgroup v2.
func (m *Map) LookupCgroup(hierarchy uint16, id uint64) (int64, error) {
	if id == 0 || id>>(64-hierarchyBits) != 0 {
		return 0, syscall.EINVAL
	}
	key := id<<hierarchyBits | uint64(hierarchy)
	start := key * cgroupHash >> (64 - m.header.cgroupBits)
	for i := uint64(0); i < uint64(m.header.cgroupProbes); i++ {
		entry := &m.cgroups[(start+i)%uint64(len(m.cgroups))]
		switch atomic.LoadUint64(&entry.key) {
		case key:
			return m.answer(entry.wordFor(key))
		case 0:
			return m.answer(0)
		}
	}
	return m.answer(0)
}

// Describe returns a workload's strings, by their str* index. An empty one is unknown.
func (m *Map) Describe(workload int64) ([]string, error) {
	for size := uint32(256); ; {
		// The kernel gets this address as a number, so it must be memory that Go won't move.
		buf, err := syscall.Mmap(-1, 0, int(size), syscall.PROT_READ|syscall.PROT_WRITE,
			syscall.MAP_PRIVATE|syscall.MAP_ANON)
		if err != nil {
			return nil, err
		}
		defer syscall.Munmap(buf)
		args := describeArgs{workload: workload, bufLen: size}
		args.size = uint32(unsafe.Sizeof(args))
		args.buf = uint64(uintptr(unsafe.Pointer(&buf[0])))
		_, _, errno := syscall.Syscall(syscall.SYS_IOCTL, m.file.Fd(), iocDescribe,
			uintptr(unsafe.Pointer(&args)))
		switch errno {
		case 0:
			return strings.Split(string(buf[:args.bufLen]), "\x00")[:args.nrStrings], nil
		case syscall.ERANGE:
			size = args.bufLen
		default:
			return nil, errno
		}
	}
}

func show(m *Map, arg string) error {
	number, err := strconv.ParseUint(strings.TrimPrefix(arg, "cgroup:"), 10, 64)
	if err != nil {
		return err
	}
	var workload int64
	if strings.HasPrefix(arg, "cgroup:") {
		workload, err = m.LookupCgroup(0, number)
	} else {
		workload, err = m.Lookup(number)
	}
	if err != nil {
		return err
	}
	if workload == 0 {
		fmt.Println(arg, "in no pod")
		return nil
	}
	s, err := m.Describe(workload)
	if err != nil {
		return err
	}
	fmt.Printf("%s %d %q %q %q %q\n", arg, workload, s[strPodUID], s[strNamespace], s[strPod],
		s[strContainer])
	return nil
}

func run(args []string) error {
	file, err := os.Open("/proc/kcgmap")
	if err != nil {
		return err
	}
	defer file.Close()
	m, err := NewMap(file)
	if err != nil {
		return err
	}
	for _, arg := range args {
		if err := show(m, arg); err != nil {
			return fmt.Errorf("%s: %w", arg, err)
		}
	}
	return nil
}

func main() {
	if len(os.Args) < 2 {
		fmt.Fprintln(os.Stderr, "usage: reader TID... cgroup:ID...")
		os.Exit(2)
	}
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "reader:", err)
		os.Exit(1)
	}
}
