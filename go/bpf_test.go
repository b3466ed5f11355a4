// SPDX-License-Identifier: GPL-2.0 OR MIT

package kcgmap

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// A socket that takes requests and never answers is what a stopped daemon looks like.
func TestAStoppedDaemonHoldsUpNothing(t *testing.T) {
	ownNode(t)
	publish(t, "names", fileOf(workloadRecord(7, "a", "web")))
	m := open(t, Follow|HostTIDs)
	if err := m.TableError(); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("without a daemon: %v", err)
	}
	daemon, err := net.Listen("unix", filepath.Join(runDir, "table"))
	if err != nil {
		t.Fatal(err)
	}
	defer daemon.Close()
	request, err := daemon.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer request.Close()

	// Had Describe waited for the request, that would be over and its socket closed.
	describe(t, m, 7)
	request.SetReadDeadline(time.Now().Add(100 * time.Millisecond))
	if _, err := request.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("the request ended before Describe returned: %v", err)
	}
	// The second request shows that the first has timed out.
	second, err := daemon.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer second.Close()
	if err := m.TableError(); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("with a stopped daemon: %v", err)
	}
}
