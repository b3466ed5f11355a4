// SPDX-License-Identifier: GPL-2.0 OR MIT

package kcgmap

import (
	"context"
	"reflect"
	"testing"
	"time"
)

// expectNext makes change happen while w is waiting.
func expectNext(t *testing.T, w *Watcher, change func(), want func() (Changes, error)) {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	changed := make(chan struct{})
	time.AfterFunc(20*time.Millisecond, func() { change(); close(changed) })
	got, err := w.Next(ctx)
	<-changed
	if changes, wantErr := want(); err != wantErr || !reflect.DeepEqual(got, changes) {
		t.Errorf("got %v and %v, not %v and %v", got, err, changes, wantErr)
	}
}

func nothing() {}

func giving(reset bool, ids ...ID) func() (Changes, error) {
	return func() (Changes, error) { return Changes{reset, ids}, nil }
}

func failing(err error) func() (Changes, error) {
	return func() (Changes, error) { return Changes{}, err }
}

func TestWatchingATable(t *testing.T) {
	for _, flags := range []Flags{HostTIDs, HostTIDs | Follow} {
		ownNode(t)
		s := newStandIn(t)
		first, second := s.add(3, 1<<20, "-"), s.add(4, 1<<20, "-")
		w := open(t, flags).Watch()
		expectNext(t, w, nothing, giving(true, first, second))
		expectNext(t, w, func() { s.add(4, 1<<20, "web") }, giving(false, second))

		ctx, cancel := context.WithTimeout(context.Background(), 20*time.Millisecond)
		if changes, err := w.Next(ctx); err != context.DeadlineExceeded {
			t.Errorf("without a change: %v and %v", changes, err)
		}
		cancel()
		publish(t, "names", fileOf(workloadRecord(7, "a", "web")))
		if flags&Follow != 0 {
			expectNext(t, w, s.shut, giving(true, 7))
		} else {
			expectNext(t, w, s.shut, failing(ErrUnloaded))
		}
	}
}

func TestWatchingTheFile(t *testing.T) {
	ownNode(t)
	m := open(t, 0)
	w := m.Watch()
	web, job := workloadRecord(7, "a", "web"), workloadRecord(8, "b", "job")
	expectNext(t, w, nothing, giving(true))
	expectNext(t, w, func() { publish(t, "names", fileOf(web)) }, giving(false, 7))
	expectNext(t, w, func() { publish(t, "names", fileOf(web, job)) }, giving(false, 8))
	expectNext(t, w, func() { publish(t, "names", fileOf(job)) }, giving(false, 7))
	expectNext(t, w, func() { m.Close() }, failing(ErrClosed))
}
