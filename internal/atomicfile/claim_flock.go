//go:build unix && !aix

package atomicfile

import (
	"os"

	"golang.org/x/sys/unix"
)

// claim locks a draft until release, or until the process dies. A file system without locks
// refuses them to removeIfAbandoned too, so its drafts are left alone.
func claim(file *os.File) (release func()) {
	twin, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return func() {}
	}
	_ = unix.Flock(twin, unix.LOCK_EX)
	return func() { _ = unix.Close(twin) }
}

func removeIfAbandoned(path string) {
	file, err := os.Open(path)
	if err != nil {
		return
	}
	defer func() { _ = file.Close() }()
	if unix.Flock(int(file.Fd()), unix.LOCK_SH|unix.LOCK_NB) == nil {
		_ = os.Remove(path)
	}
}
