package main

import (
	"os"
	"runtime/debug"

	"github.com/cnn/cnn/internal/limit"
)

// Go lets garbage grow as large as all that is in use, which would kill a run that fits its container.
func init() {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(limit.HeapBytes())
	}
}
