//go:build unix

package dataset

import (
	"errors"
	"io"
	"io/fs"
	"syscall"
)

// regularFile is an open file on disk that is no pipe or device. Reading a small one whole takes four system
// calls, where package os makes ten, which take longer than decoding a digit.
type regularFile struct {
	name       string
	descriptor int
	size, read int64
}

func openRegular(name string) (io.ReadCloser, error) {
	descriptor, err := uninterrupted("open", name, func() (int, error) { return syscall.Open(name, syscall.O_RDONLY|syscall.O_CLOEXEC, 0) })
	if err != nil {
		return nil, err
	}
	var status syscall.Stat_t
	_ = syscall.Fstat(descriptor, &status) // The size only saves work.
	return &regularFile{name: name, descriptor: descriptor, size: status.Size}, nil
}

func (f *regularFile) Size() int64 { return f.size }

func (f *regularFile) Read(p []byte) (int, error) {
	n, err := uninterrupted("read", f.name, func() (int, error) { return syscall.Read(f.descriptor, p) })
	if f.read += int64(n); err == nil && n < len(p) && (n == 0 || f.read == f.size) {
		err = io.EOF
	}
	return n, err
}

func (f *regularFile) Close() error {
	descriptor := f.descriptor
	f.descriptor = -1 // The number may soon be another file's.
	return syscall.Close(descriptor)
}

// uninterrupted repeats a system call that a signal cut short, and words its error as package os does.
func uninterrupted(operation, name string, call func() (int, error)) (int, error) {
	for {
		if result, err := call(); err == nil {
			return result, nil
		} else if !errors.Is(err, syscall.EINTR) {
			return 0, &fs.PathError{Op: operation, Path: name, Err: err}
		}
	}
}
