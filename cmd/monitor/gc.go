package main

import (
	"os"
	"runtime/debug"
)

// tuneGC trades some memory for CPU, unless the environment says otherwise.
// A sweep's live heap is small and its garbage is not, so at Go's defaults a
// sixth of its time goes to collecting.
func tuneGC() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetGCPercent(300)
		debug.SetMemoryLimit(400 << 20)
	}
}
