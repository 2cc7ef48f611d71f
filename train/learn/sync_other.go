//go:build !linux

package learn

// syncFiles makes files of one folder durable.
func syncFiles(paths []string) error { return syncEach(paths) }
