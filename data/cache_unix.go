//go:build unix

package data

import (
	"runtime"
	"syscall"
)

// newCache takes memory outside Go's heap. Inside it, the collector would let the decoders'
// garbage grow as large as the cache, and the process to twice its budget.
func newCache(size int) (*cache, error) {
	if size == 0 {
		return new(cache), nil
	}
	bytes, err := syscall.Mmap(-1, 0, size, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	if err != nil {
		return nil, err
	}
	c := &cache{bytes}
	runtime.AddCleanup(c, func(bytes []uint8) { _ = syscall.Munmap(bytes) }, bytes)
	return c, nil
}
