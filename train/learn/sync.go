package learn

import (
	"errors"
	"os"
)

// syncEach makes files durable, many at once, so that a journalling file system can do them in one write.
func syncEach(paths []string) error {
	const atOnce = 64
	return each(len(paths), atOnce, func(i int) error {
		file, err := os.OpenFile(paths[i], os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return errors.Join(file.Sync(), file.Close())
	})
}

// syncFolder makes the names in a folder survive a power cut, where the system can.
func syncFolder(path string) error {
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	_ = folder.Sync()
	return folder.Close()
}
