package server

import (
	"os"
	"runtime/debug"
)

// heapGrowth is by how many percent the heap may grow between collections. By
// default Go lets it double. Nearly all of a server's live memory is
// connections' buffers and stacks, so each would cost twice.
const heapGrowth = 40

// PaceCollector sets the process's garbage collector for serving, unless the
// operator has set GOGC.
func PaceCollector() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(heapGrowth)
	}
}
