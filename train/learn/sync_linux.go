package learn

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// syncFiles makes files of one folder durable. For many, one flush of the whole file system costs
// less than a flush of the disk for each.
func syncFiles(paths []string) error {
	const many = 128
	if len(paths) < many {
		return syncEach(paths)
	}
	file, err := os.Open(paths[0])
	if err != nil {
		return err
	}
	return errors.Join(unix.Syncfs(int(file.Fd())), file.Close())
}
