// SPDX-License-Identifier: GPL-2.0 OR MIT

// Gosym holds the functions in a label file to Go's own reading of a program's table.
//
//	gosym LABEL-FILE PROGRAM
//
// It prints those that differ, and then how many agree. The program must be older than Go 1.26.
package main

import (
	"debug/elf"
	"debug/gosym"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"path"
	"strconv"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func readTable(program string) *gosym.Table {
	file := must(elf.Open(program))
	section := file.Section(".gopclntab")
	if section == nil {
		section = file.Section(".data.rel.ro.gopclntab")
	}
	bytes := must(section.Data())
	text := binary.LittleEndian.Uint64(bytes[24:])
	return must(gosym.NewTable(nil, gosym.NewLineTable(bytes, text)))
}

func main() {
	table := readTable(os.Args[2])
	agreed := 0
	for lines := json.NewDecoder(must(os.Open(os.Args[1]))); lines.More(); {
		var record struct {
			Path      string
			Functions [][3]any
		}
		if err := lines.Decode(&record); err != nil {
			log.Fatal(err)
		}
		if path.Base(record.Path) != path.Base(os.Args[2]) {
			continue
		}
		for _, ours := range record.Functions {
			start := must(strconv.ParseUint(ours[0].(string), 10, 64))
			end := start + uint64(ours[1].(float64))
			theirs := table.PCToFunc(start)
			if theirs != nil && theirs.Name == ours[2] && theirs.Entry == start && theirs.End == end {
				agreed++
			} else if theirs != nil || ours[2] != "" && ours[2] != "[plt]" {
				fmt.Println(ours, "differs")
			}
		}
	}
	fmt.Println(agreed, "agree")
}
