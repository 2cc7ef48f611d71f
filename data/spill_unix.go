//go:build linux || darwin

package data

import (
	"cmp"
	"os"
	"syscall"
)

// createUnnamed makes a temporary file, and gives the free bytes of its disk: none if it fails.
func createUnnamed() (file *os.File, free int64) {
	file, err := os.CreateTemp(cmp.Or(os.Getenv("TMPDIR"), "/var/tmp"), "cnn-pixels-*") // /tmp is often in memory.
	var disk syscall.Statfs_t
	if err != nil || os.Remove(file.Name()) != nil || syscall.Fstatfs(int(file.Fd()), &disk) != nil {
		return nil, 0
	}
	return file, int64(disk.Bavail * uint64(disk.Bsize))
}
