// SPDX-License-Identifier: GPL-2.0 OR MIT

package main

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"sync"
	"unicode"
)

// console is standard error. On a terminal its last line is the progress, which is written over.
var console struct {
	sync.Mutex
	progress string
}

func isTerminal(f *os.File) bool {
	info, err := f.Stat()
	if err != nil || info.Mode()&os.ModeCharDevice == 0 {
		return false
	}
	// Windows gives the console and the null device the same file id.
	null, err := os.Stat(os.DevNull)
	return err != nil || runtime.GOOS == "windows" || !os.SameFile(info, null)
}

// plain drops what a pod could use to steer the terminal.
func plain(text string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return -1
		}
		return r
	}, text)
}

// Spaces, since not every Windows console knows the escape sequence for this.
func eraseProgress() {
	if console.progress != "" && isTerminal(os.Stderr) {
		fmt.Fprintf(os.Stderr, "\r%*s\r", len(console.progress), "")
		console.progress = ""
	}
}

func say(format string, args ...any) {
	console.Lock()
	defer console.Unlock()
	eraseProgress()
	fmt.Fprintf(os.Stderr, "kcgmap: %s\n", plain(fmt.Sprintf(format, args...)))
}

// showProgress replaces the progress on a terminal, and elsewhere prints a line for each change.
// An empty text only removes it.
func showProgress(text string) {
	console.Lock()
	defer console.Unlock()
	if text != "" {
		text = "kcgmap: " + text
	}
	if text == console.progress {
		return
	}
	eraseProgress()
	console.progress = text
	if text != "" && !isTerminal(os.Stderr) {
		text += "\n"
	}
	fmt.Fprint(os.Stderr, text)
}
