// SPDX-License-Identifier: GPL-2.0 OR MIT

package main

import (
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
)

// Stacks and labels may be confidential, as in perf's own files.
const savedMode = 0o600

// checkWritable changes nothing, so that a run that fails leaves an earlier file as it was.
func checkWritable(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, savedMode)
	if err == nil {
		defer os.Remove(path)
	} else if errors.Is(err, fs.ErrExist) {
		file, err = os.OpenFile(path, os.O_WRONLY, 0)
	}
	if err != nil {
		return fmt.Errorf("can't save the profile: %w", err)
	}
	return file.Close()
}

func (m *merger) save(ctx context.Context, names []string, path string) error {
	profile, err := m.merge(ctx, "profile", names, append(m.options, "--output=profile"))
	if err == nil {
		err = os.WriteFile(path, profile, savedMode)
	}
	if err != nil {
		return fmt.Errorf("can't save the profile: %w", err)
	}
	return nil
}

func fileSource(path string) source {
	return func(_ context.Context, to io.Writer) error {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		packer := gzip.NewWriter(to)
		if _, err := io.Copy(packer, file); err != nil {
			return err
		}
		return packer.Close()
	}
}

// A file is sent again if a copy breaks, which a pipe wouldn't allow.
func checkReadable(path string) error {
	info, err := os.Stat(path)
	if err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return file.Close()
}

var unsafeInName = regexp.MustCompile(`^-|[^\w.-]`)

// reportFiles has the merger read saved profiles, since the C program doesn't run on every laptop.
func reportFiles(ctx context.Context, c *chart, o *options) error {
	for _, path := range o.operands {
		if err := checkReadable(path); err != nil {
			return err
		}
	}
	return withLease(ctx, c, o.timeout, func(ctx context.Context, l *lease) error {
		var names []string

		m := newMerger(l, o, &target{filter: filterOptions(namespaceFor(o, false, ""), o.selectorTerms())})
		if err := m.start(ctx); err != nil {
			return err
		}
		for _, path := range o.operands {
			// The merger's messages have this name, so it is close to the user's.
			name := unsafeInName.ReplaceAllString(filepath.Base(path), "_")
			for contains(names, name) {
				name += "_"
			}
			t := newTask(ctx, o.timeout)
			if err := t.end(m.receive(t, name, fileSource(path))); err != nil {
				return fmt.Errorf("%s couldn't be copied: %w", path, err)
			}
			names = append(names, name)
		}
		return m.print(ctx, names, o.format)
	})
}
