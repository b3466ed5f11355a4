// SPDX-License-Identifier: GPL-2.0 OR MIT

package kcgmap

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"
)

const (
	// The daemon describes the workloads of this many slots in each file.
	slotsPerFile = 16
	// How long the daemon may take to hand the table over.
	handOverLimit = 2 * time.Second
	// The inode number of the host's pid namespace.
	initialPidNamespace = 0xeffffffc
)

// bpfTable is the source of the back end BPF.
type bpfTable struct {
	*table
	eventFile *os.File
}

// TableError says why the Map reads the names file and not the daemon's BPF table. It is nil on
// any other back end, and with NoModule. It matches [os.ErrNotExist] if no daemon serves a table,
// [os.ErrPermission] if the caller is neither root nor in the daemon's group, and
// [os.ErrDeadlineExceeded] if the daemon doesn't answer.
func (m *Map) TableError() error {
	if err := m.refusal.Load(); err != nil && m.Backend() == NamesFile {
		return *err
	}
	return nil
}

func (m *Map) requestTable() *backend {
	b, err := openBPF(m.flags, m.socket)
	if err == syscall.ECONNREFUSED || err == ErrUnloaded {
		err = syscall.ENOENT
	}
	if err != nil {
		err = fmt.Errorf("kcgmap: can't get the BPF table: %w", err)
	}
	m.refusal.Store(&err)
	return b
}

func openBPF(flags Flags, socket string) (*backend, error) {
	if flags&HostTIDs == 0 && !inHostPidNamespace() {
		return nil, errors.New("the BPF table has the host's thread ids only; open with HostTIDs")
	}
	fd, err := receiveTable(socket)
	if err != nil {
		return nil, err
	}
	defer syscall.Close(fd)
	t, err := mapTable(fd)
	if err != nil {
		return nil, err
	}
	if t.gone() {
		return nil, ErrUnloaded
	}
	t.fetch = workloadFiles{}.read
	return &backend{kind: BPF, threads: t, source: &bpfTable{table: t}}, nil
}

// A kernel built without pid namespaces has only the host's.
func inHostPidNamespace() bool {
	var st syscall.Stat_t
	return syscall.Stat("/proc/self/ns/pid", &st) != nil || st.Ino == initialPidNamespace
}

// receiveTable uses system calls since package net would bring cgo into the caller's program.
func receiveTable(path string) (int, error) {
	conn, err := syscall.Socket(syscall.AF_UNIX,
		syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC|syscall.SOCK_NONBLOCK, 0)
	if err != nil {
		return -1, err
	}
	if err := syscall.Connect(conn, &syscall.SockaddrUnix{Name: path}); err != nil {
		syscall.Close(conn)
		return -1, err
	}
	file := os.NewFile(uintptr(conn), path)
	defer file.Close()
	raw, err := file.SyscallConn()
	if err != nil {
		return -1, err
	}
	file.SetReadDeadline(time.Now().Add(handOverLimit))
	control, length := make([]byte, syscall.CmsgSpace(4)), 0
	waitErr := raw.Read(func(uintptr) bool {
		_, length, _, _, err = syscall.Recvmsg(conn, make([]byte, 1), control, syscall.MSG_CMSG_CLOEXEC)
		return err != syscall.EAGAIN
	})
	if waitErr != nil {
		return -1, waitErr
	}
	if err != nil {
		return -1, err
	}
	return descriptorIn(control[:length])
}

func descriptorIn(control []byte) (int, error) {
	if messages, _ := syscall.ParseSocketControlMessage(control); len(messages) == 1 {
		if fds, _ := syscall.ParseUnixRights(&messages[0]); len(fds) == 1 {
			return fds[0], nil
		}
	}
	return -1, errors.New("the daemon sent no table")
}

// workloadFiles holds the files in /run/kcgmap/workloads that have been read, by number.
type workloadFiles map[ID]*namesFile

func (files workloadFiles) read(id ID) (*Workload, error) {
	number := id & slotMask / slotsPerFile
	if files[number] == nil {
		files[number] = newNamesFile(filepath.Join(runDir, "workloads", strconv.Itoa(int(number))))
	}
	file := files[number]
	// A daemon that stops may take its files along, while the table stays in use.
	if err := file.refresh(); err != nil && (err != syscall.ENOENT || file.names == nil) {
		return nil, file.explain(err)
	}
	if w := file.names.workloads[id]; w != nil {
		return w, nil
	}
	return nil, ErrStale
}

// Every thread id is in the table's range, so there is nothing left to ask.
func (b *bpfTable) thread(int, uint64) answer {
	return ErrInvalid.answer()
}

// described adds what the files say, which the daemon leaves for a while after it has closed
// the table. They have the last changes, which we had no time to read.
func (b *bpfTable) described() []*Workload {
	all := b.table.described()
	paths, _ := filepath.Glob(filepath.Join(runDir, "workloads", "*"))
	for _, path := range paths {
		if file := newNamesFile(path); file.refresh() == nil {
			for _, w := range file.names.workloads {
				all = append(all, w)
			}
		}
	}
	return all
}

// The daemon touches the directory after each change.
func (b *bpfTable) events() *os.File {
	if b.eventFile != nil {
		return b.eventFile
	}
	fd, err := syscall.InotifyInit1(syscall.IN_CLOEXEC | syscall.IN_NONBLOCK)
	if err != nil {
		return nil
	}
	if _, err := syscall.InotifyAddWatch(fd, filepath.Join(runDir, "workloads"), syscall.IN_ATTRIB); err != nil {
		syscall.Close(fd)
		return nil
	}
	b.eventFile = os.NewFile(uintptr(fd), "inotify")
	return b.eventFile
}

func (b *bpfTable) close() {
	if b.eventFile != nil {
		b.eventFile.Close()
	}
}
