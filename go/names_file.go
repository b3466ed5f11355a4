// SPDX-License-Identifier: GPL-2.0 OR MIT

package kcgmap

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"syscall"
	"unsafe"
)

// The flags of a workload's record.
const (
	flagVerified    = 1 << 0
	flagLabelsCut   = 1 << 1
	flagEnded       = 1 << 2
	flagLabelsKnown = 1 << 3
)

var (
	errDamaged     = errors.New("it is damaged or incomplete")
	errOtherFormat = errors.New("its format is newer than this package")
	errOtherBoot   = errors.New("it was written before the last boot")
)

type cgroupKey struct {
	hierarchy Hierarchy
	id        uint64
}

// names is what a file of the daemon's says. docs/names-file.md gives the format.
type names struct {
	workloads map[ID]*Workload
	cgroups   map[cgroupKey]ID
}

// fields is the rest of a record. After a field that is missing or wrong, *damaged is true.
type fields struct {
	rest    []string
	damaged *bool
}

func (f *fields) next() string {
	if len(f.rest) == 0 {
		*f.damaged = true
		return ""
	}
	field := f.rest[0]
	f.rest = f.rest[1:]
	return field
}

func (f *fields) number(bits int) uint64 {
	n, err := strconv.ParseUint(f.next(), 10, bits)
	if err != nil {
		*f.damaged = true
	}
	return n
}

// text returns a copy, so that one kept description doesn't keep the whole file in memory.
func (f *fields) text() string {
	field := f.next()
	if field == "-" {
		return ""
	}
	var text strings.Builder
	text.Grow(len(field))
	for i := 0; i < len(field); i++ {
		c := field[i]
		if c == '\\' && i+4 <= len(field) {
			if n, err := strconv.ParseUint(field[i+1:i+4], 8, 8); err == nil {
				c = byte(n)
				i += 3
			}
		}
		text.WriteByte(c)
	}
	return text.String()
}

func parseWorkload(f *fields) *Workload {
	w := &Workload{ID: ID(f.number(63))}
	flags := f.number(32)
	w.Verified, w.LabelsCut, w.Ended = flags&flagVerified != 0, flags&flagLabelsCut != 0, flags&flagEnded != 0
	w.LabelsKnown = flags&flagLabelsKnown != 0
	w.CreatorUID, w.CreatedNs, w.EndedNs = uint32(f.number(32)), f.number(64), f.number(64)
	for _, s := range w.texts() {
		*s = f.text()
	}
	return w
}

// Cgroup ids and times mean nothing after a reboot. Either side may not know its boot's id.
func checkFirstLine(line, bootID string) error {
	damaged := false
	f := &fields{strings.Split(line, "\t"), &damaged}
	magic, format := f.next(), f.number(64)
	switch {
	case damaged || magic != "kcgmap-names" || format == 1 && len(f.rest) == 0:
		return errDamaged
	case format != 1:
		return errOtherFormat
	case f.rest[0] != bootID && f.rest[0] != "-" && bootID != "":
		return errOtherBoot
	}
	return nil
}

// parseNames skips the records and trailing fields that a later daemon may add.
func parseNames(text, bootID string) (*names, error) {
	line, text, whole := strings.Cut(text, "\n")
	if !whole {
		return nil, errDamaged
	}
	if err := checkFirstLine(line, bootID); err != nil {
		return nil, err
	}
	n := &names{workloads: map[ID]*Workload{}, cgroups: map[cgroupKey]ID{}}
	last, lastKey := &Workload{}, cgroupKey{-1, 0}
	for damaged := false; !damaged && text != ""; {
		line, text, _ = strings.Cut(text, "\n")
		f := &fields{strings.Split(line, "\t"), &damaged}
		switch f.next() {
		case "workload":
			w := parseWorkload(f)
			damaged = damaged || w.Cgroup == "" || w.ID <= last.ID
			n.workloads[w.ID], last = w, w
		case "label":
			damaged = len(f.rest) < 2 || f.rest[0] == "-" || f.rest[1] == "-" || last.ID == NoPod
			last.setLabel(f.text(), f.text())
		case "cgroup":
			key := cgroupKey{Hierarchy(f.number(31)), f.number(64)}
			id := ID(f.number(63))
			n.cgroups[key] = id
			hasPath := f.text() != ""
			inOrder := key.hierarchy > lastKey.hierarchy || key.hierarchy == lastKey.hierarchy && key.id > lastKey.id
			damaged = damaged || !inOrder || id == NoPod && !hasPath || id != NoPod && n.workloads[id] == nil
			lastKey = key
		case "end":
			return n, nil
		}
	}
	return nil, errDamaged
}

// A namesFile is one of the daemon's files, which the daemon replaces whole by renaming.
type namesFile struct {
	path    string
	cPath   []byte // with a NUL
	version fileVersion
	names   *names // from the last version that was sound, or nil
	err     error  // what was wrong with the last version
}

type fileVersion struct {
	inode   uint64
	size    int64
	changed syscall.Timespec
}

func newNamesFile(path string) *namesFile {
	return &namesFile{path: path, cPath: append([]byte(path), 0)}
}

// open is syscall.Open without the allocation that it makes for the path.
func (f *namesFile) open() (int, syscall.Errno) {
	atFdcwd := -100
	fd, _, errno := syscall.Syscall(syscall.SYS_OPENAT, uintptr(atFdcwd), uintptr(unsafe.Pointer(&f.cPath[0])),
		syscall.O_RDONLY|syscall.O_CLOEXEC|syscall.O_LARGEFILE)
	return int(fd), errno
}

// refresh reads the file if it has been replaced, and allocates only then.
func (f *namesFile) refresh() error {
	fd, errno := f.open()
	if errno != 0 {
		return errno
	}
	var st syscall.Stat_t
	err := syscall.Fstat(fd, &st)
	version := fileVersion{st.Ino, st.Size, st.Ctim}
	if err != nil {
		syscall.Close(fd)
		return err
	}
	if version == f.version {
		syscall.Close(fd)
		return f.err
	}
	file := os.NewFile(uintptr(fd), f.path)
	defer file.Close()
	var text strings.Builder
	text.Grow(int(st.Size))
	if _, err := io.Copy(&text, file); err != nil {
		return err
	}
	bootID, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	n, err := parseNames(text.String(), strings.TrimSpace(string(bootID)))
	f.version, f.err = version, err
	if err == nil {
		f.names = n
	}
	return err
}

func (f *namesFile) explain(err error) error {
	return fmt.Errorf("cannot use %s: %w", f.path, err)
}
