// SPDX-License-Identifier: GPL-2.0 OR MIT

// Work keeps a few goroutines and the garbage collector busy.
package main

import (
	"encoding/json"
	"strconv"
	"sync"
)

type item struct {
	Name  string
	Count int
}

func serve(done *sync.WaitGroup) {
	defer done.Done()
	for round := 0; round < 4000; round++ {
		var items []item
		for i := 0; i < 100; i++ {
			items = append(items, item{"item " + strconv.Itoa(i), round})
		}
		text, _ := json.Marshal(items)
		if json.Unmarshal(text, &items) != nil {
			panic("the text doesn't parse")
		}
	}
}

func main() {
	var done sync.WaitGroup

	for i := 0; i < 4; i++ {
		done.Add(1)
		go serve(&done)
	}
	done.Wait()
}
