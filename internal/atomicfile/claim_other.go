//go:build !unix || aix

package atomicfile

import (
	"os"
	"time"
)

func claim(*os.File) (release func()) { return func() {} }

// removeIfAbandoned goes by age, since a lock on Windows would keep the draft from being renamed.
func removeIfAbandoned(path string) {
	if info, err := os.Stat(path); err == nil && time.Since(info.ModTime()) > time.Hour {
		_ = os.Remove(path)
	}
}
