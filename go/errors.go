// SPDX-License-Identifier: GPL-2.0 OR MIT

package kcgmap

import "syscall"

// An Error says why an answer isn't known. Its value is the errno that the C library
// returns, negated, in the same case, and [errors.Is] matches that errno too.
type Error syscall.Errno

// The errors of lookups and descriptions.
const (
	// ErrInvalid is for an id that is out of range, or a time that can't be monotonic, as a
	// Unix time can't. A [Clock] converts one.
	ErrInvalid = Error(syscall.EINVAL)
	// ErrNeverSeen is for a thread or cgroup that isn't in the table. Without a table, a
	// cgroup is known only once the daemon has written it down, so ask again later.
	ErrNeverSeen = Error(syscall.ESRCH)
	// ErrNotYet means that the answer is on its way: ask again.
	ErrNotYet = Error(syscall.EAGAIN)
	// ErrOverLimit means that the node has more workloads or deeper cgroups than kcgmap holds.
	ErrOverLimit = Error(syscall.ENOSPC)
	// ErrStale means that the thread moved or its id was used again after the sample, or
	// that the workload ended so long ago that it has given way to others.
	ErrStale = Error(syscall.ESTALE)
	// ErrNotUnderstood means that the cgroup is below kubepods or holds a pod's container, but
	// its path shows no pod.
	ErrNotUnderstood = Error(syscall.ENODATA)
	// ErrUnloaded means that the module was unloaded: open a new Map, or use [Follow].
	ErrUnloaded = Error(syscall.ENODEV)
	// ErrUnsupported means that pods don't show in the cgroup's hierarchy, or that the
	// present [Backend] can't tell.
	ErrUnsupported = Error(syscall.EOPNOTSUPP)
	// ErrClosed is for a Map after [Map.Close].
	ErrClosed = Error(syscall.EBADF)
)

// Error returns the phrase that the C library's kcgmap_explain has for e.
func (e Error) Error() string {
	switch e {
	case ErrInvalid:
		return "not a valid id, or a Unix time where CLOCK_MONOTONIC is needed"
	case ErrNeverSeen:
		return "never seen"
	case ErrNotYet:
		return "not classified yet"
	case ErrOverLimit:
		return "past one of kcgmap's limits"
	case ErrStale:
		return "changed since the sample, or recycled"
	case ErrNotUnderstood:
		return "in a cgroup layout that kcgmap doesn't understand"
	case ErrUnloaded:
		return "the module was unloaded"
	case ErrUnsupported:
		return "can't be told from that id, or on this back end"
	case ErrClosed:
		return "the map is closed"
	}
	return syscall.Errno(e).Error()
}

// Unwrap returns e as a [syscall.Errno].
func (e Error) Unwrap() error {
	return syscall.Errno(e)
}

// An answer is a lookup's result as the table holds it: an ID, or an Error negated.
type answer int64

func (e Error) answer() answer {
	return -answer(e)
}
