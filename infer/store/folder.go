package store

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"syscall"

	"github.com/cnn/cnn/infer"
)

// folder is opened anew for each key, so that it can be mounted again or replaced.
type folder struct {
	path  string
	first fs.FileInfo // what the path led to at the start
}

func newFolder(path string) (*folder, error) {
	root, err := os.OpenRoot(path)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	first, err := root.Stat(".")
	return &folder{path, first}, err
}

func (f *folder) open(_ context.Context, key string) (io.ReadCloser, int64, error) {
	root, err := os.OpenRoot(f.path) // It follows no link out of the folder.
	if err != nil {
		return nil, 0, err
	}
	defer root.Close()
	file, err := root.OpenFile(key, os.O_RDONLY|syscall.O_NONBLOCK, 0) // Opening a pipe would wait for a writer.
	if err != nil {
		return nil, 0, f.blame(root, err)
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = infer.ImageError{Err: errors.New("it is not a file")}
	}
	if err != nil {
		return nil, 0, errors.Join(err, file.Close())
	}
	return file, info.Size(), nil
}

// keyFaults are the system's errors that concern one path, and not the disk or the process.
var keyFaults = []syscall.Errno{syscall.ENOTDIR, syscall.ELOOP, syscall.ENAMETOOLONG, syscall.EINVAL, syscall.ENXIO, syscall.EILSEQ}

// blame makes an [infer.ImageError] of an error that is the key's fault.
func (f *folder) blame(root *os.Root, err error) error {
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		err = failed.Err
	}
	errno, isSystems := errors.AsType[syscall.Errno](err)
	if isSystems && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) && !slices.Contains(keyFaults, errno) {
		return err
	}
	if f.unmounted(root) {
		return errors.New("the folder has become another, empty one, as when a disk is unmounted")
	}
	return infer.ImageError{Err: err}
}

func (f *folder) unmounted(root *os.Root) bool {
	if now, err := root.Stat("."); err == nil && os.SameFile(now, f.first) {
		return false
	}
	dir, err := root.Open(".")
	if err != nil {
		return true
	}
	defer dir.Close()
	_, err = dir.Readdirnames(1)
	return err != nil
}
