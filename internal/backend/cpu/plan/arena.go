// Static memory planning: buffers whose lifetimes do not overlap share one arena of float32 values.

package plan

import (
	"slices"
	"unsafe"

	"github.com/cnn/cnn/internal/backend"
)

// CacheLine is the number of values in a line of the cache.
const CacheLine = 16

// Buffer is a run of values that steps share. It has a place in the arena for as long as it is in
// use, unless it has memory of its own.
type Buffer struct {
	Size     int
	offset   int
	perImage int // values, if it is a tensor
	own      []float32
}

// Owned is a buffer outside the arena.
func Owned(data []float32) *Buffer { return &Buffer{Size: len(data), own: data} }

// Buffers adds b to a list that lacks it.
func (b *Buffer) Buffers(list []*Buffer) []*Buffer {
	if slices.Contains(list, b) {
		return list
	}
	return append(list, b)
}

// Allocate gives zeroed memory that starts on a cache line.
func Allocate(n int) []float32 {
	data := make([]float32, n+CacheLine)
	skip := int(-uintptr(unsafe.Pointer(&data[0])) / 4 % CacheLine)
	preferHugePages(data)
	return data[skip : skip+n : skip+n]
}

// Filled is [Allocate] with another value than zero.
func Filled(n int, value float32) []float32 {
	data := Allocate(n)
	for i := range data {
		data[i] = value
	}
	return data
}

// Place gives each buffer its offset. It returns the arena's size, and the part of that which a
// smaller batch may not shrink, such as shards of a gradient.
func Place(steps []*Step) (size, fixed int) {
	var lifetimes backend.Lifetimes[*Buffer]
	for i, s := range steps {
		besideTensors := 0
		for _, b := range s.Uses {
			if b.own != nil {
				continue
			}
			if lifetimes.Use(b, b.Size, i); b.perImage == 0 {
				besideTensors += b.Size
			}
		}
		fixed = max(fixed, besideTensors)
	}
	// The odd lines keep large tensors that are read in step out of each other's cache sets.
	size = lifetimes.Place(CacheLine, 5*CacheLine, func(b *Buffer, offset int) { b.offset = offset })
	return size, min(fixed, size)
}
