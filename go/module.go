// SPDX-License-Identifier: GPL-2.0 OR MIT

package kcgmap

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"time"
	"unsafe"
)

// module is the source of the back ends Mapped and Ioctl.
type module struct {
	*table
	*moduleFile
	eventFile *os.File
}

// A moduleFile is an open /proc/kcgmap. The table's fetch refers to this alone, because a
// table that could be reached from itself would never be finalized.
type moduleFile struct {
	// Keeps close from freeing the descriptor's number under an ioctl.
	fdLock sync.RWMutex
	fd     int // -1 once it is closed

	// The kernel gets this address as a number. That is safe on the heap, which Go doesn't move.
	buffer []byte
}

// What _IO() has above the type: a few architectures have a bit there for "no data".
var iocNone = func() uintptr {
	if strings.HasPrefix(runtime.GOARCH, "ppc") || strings.HasPrefix(runtime.GOARCH, "mips") {
		return 1 << 29
	}
	return 0
}()

func openModule(flags Flags) (*backend, error) {
	fd, err := syscall.Open(modulePath, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return nil, openError(err)
	}
	m := &module{moduleFile: &moduleFile{fd: fd, buffer: make([]byte, 4096)}}
	info := infoArgs{size: uint32(unsafe.Sizeof(infoArgs{}))}
	if errno := m.ioctl(iocInfo, unsafe.Pointer(&info)); errno != 0 {
		err = errno
	} else {
		m.table, err = mapTable(fd)
	}
	if err != nil {
		m.close()
		return nil, openError(err)
	}
	m.fetch = m.moduleFile.ask
	if flags&HostTIDs == 0 && info.features&infoHostTids == 0 {
		return &backend{kind: Ioctl, source: m}, nil
	}
	return &backend{kind: Mapped, threads: m.table, source: m}, nil
}

func openError(err error) error {
	switch {
	case errors.Is(err, os.ErrPermission):
		return fmt.Errorf("%s needs root, CAP_PERFMON or the group in the module's gid parameter: %w",
			modulePath, err)
	// The last two are for a module that went away after the file was opened.
	case err == syscall.ENOENT, err == syscall.ENODEV, errors.Is(err, syscall.EIO):
		return fmt.Errorf("the module is not loaded: %w", syscall.ENOENT)
	}
	return fmt.Errorf("%s: %w", modulePath, err)
}

// ioctl returns ENODEV for each of the errors that procfs has for a removed file.
func (f *moduleFile) ioctl(number uintptr, args unsafe.Pointer) syscall.Errno {
	f.fdLock.RLock()
	_, _, errno := syscall.Syscall(syscall.SYS_IOCTL, uintptr(f.fd), iocNone|iocType<<8|number,
		uintptr(args))
	f.fdLock.RUnlock()
	if errno == syscall.ENOTTY || errno == syscall.EIO {
		return syscall.ENODEV
	}
	return errno
}

func (m *module) thread(tid int, ns uint64) answer {
	args := lookupArgs{size: uint32(unsafe.Sizeof(lookupArgs{})), tid: int64(tid)}
	if errno := m.ioctl(iocLookup, unsafe.Pointer(&args)); errno != 0 {
		if m.gone() {
			return ErrUnloaded.answer()
		}
		return Error(errno).answer()
	}
	if ns < args.sinceNs && answer(args.answer) != ErrUnloaded.answer() {
		return ErrStale.answer()
	}
	return answer(args.answer)
}

func (f *moduleFile) ask(id ID) (*Workload, error) {
	for {
		args := describeArgs{
			size:     uint32(unsafe.Sizeof(describeArgs{})),
			workload: int64(id),
			buf:      uint64(uintptr(unsafe.Pointer(&f.buffer[0]))),
			bufLen:   uint32(len(f.buffer)),
		}
		switch errno := f.ioctl(iocDescribe, unsafe.Pointer(&args)); errno {
		case 0:
			return parseDescription(&args, f.buffer[:args.bufLen]), nil
		case syscall.ERANGE:
			f.buffer = make([]byte, args.bufLen)
		default:
			return nil, Error(errno)
		}
	}
}

func parseDescription(args *describeArgs, buffer []byte) *Workload {
	w := &Workload{
		ID:          ID(args.workload),
		QoS:         qosNames[args.qos],
		CreatorUID:  args.creatorUID,
		Verified:    args.state&stateVerified != 0,
		LabelsCut:   args.state&stateLabelsCut != 0,
		LabelsKnown: args.state&stateLabelsKnown != 0,
		Ended:       args.endedNs != 0,
		CreatedNs:   args.createdNs,
		EndedNs:     args.endedNs,
	}
	rest := string(buffer)
	next := func() (s string) {
		s, rest, _ = strings.Cut(rest, "\x00")
		return s
	}
	// In the order of enum kcgmap_string, to which a later module may add.
	fields := []*string{&w.PodUID, &w.ContainerID, &w.Cgroup, &w.Namespace, &w.Pod, &w.Container,
		&w.Image, &w.OwnerKind, &w.OwnerName}
	for i := 0; i < int(args.nrStrings); i++ {
		if s := next(); i < len(fields) {
			*fields[i] = s
		}
	}
	for i := uint32(0); i < args.nrLabels; i++ {
		w.setLabel(next(), next())
	}
	return w
}

// unloaded reports whether the module has gone or is going. Its file stops working a moment
// before its table says so, and this waits for that moment to pass.
func (m *module) unloaded() bool {
	info := infoArgs{size: uint32(unsafe.Sizeof(infoArgs{}))}
	if m.ioctl(iocInfo, unsafe.Pointer(&info)) != syscall.ENODEV {
		return m.gone()
	}
	for end := time.Now().Add(10 * time.Second); !m.gone() && time.Now().Before(end); {
		time.Sleep(time.Millisecond)
	}
	return m.gone()
}

// described adds the descriptions that an unloaded module leaves in its table. They are those
// of the last changes, which we had no time to ask about, and come last so as to win.
func (m *module) described() []*Workload {
	all := m.table.described()
	if !m.unloaded() {
		return all
	}
	defer runtime.KeepAlive(m.table)
	rest := m.data[m.header.farewellOffset:][:m.header.farewellSize]
	for len(rest) >= int(unsafe.Sizeof(describeArgs{})) {
		args := &arrayAt[describeArgs](rest, 0, 1)[0]
		if args.size == 0 {
			break
		}
		all = append(all, parseDescription(args, rest[args.size:][:args.bufLen]))
		rest = rest[(args.size+args.bufLen+7)&^7:]
	}
	return all
}

func (m *module) events() *os.File {
	if m.eventFile != nil {
		return m.eventFile
	}
	fd, _, errno := syscall.Syscall(syscall.SYS_EVENTFD2, 0, syscall.O_CLOEXEC|syscall.O_NONBLOCK, 0)
	if errno != 0 {
		return nil
	}
	args := eventfdArgs{size: uint32(unsafe.Sizeof(eventfdArgs{})), fd: int64(fd)}
	if m.ioctl(iocEventfd, unsafe.Pointer(&args)) != 0 {
		syscall.Close(int(fd))
		return nil
	}
	m.eventFile = os.NewFile(fd, "eventfd")
	return m.eventFile
}

func (m *module) close() {
	if m.eventFile != nil {
		m.eventFile.Close()
	}
	m.fdLock.Lock()
	defer m.fdLock.Unlock()
	syscall.Close(m.fd)
	m.fd = -1
}
