package cpu

import (
	"fmt"
	"slices"
	"unsafe"

	"github.com/cnn/cnn/internal/backend"
	"github.com/cnn/cnn/internal/limit"
)

const cacheLine = 16 // values

// buffer is a run of values that steps share. It has a place in the arena for as long as it is in
// use, unless it has memory of its own.
type buffer struct {
	size, offset int
	perImage     int // values, if it is a tensor
	own          []float32
}

func (b *buffer) buffers(list []*buffer) []*buffer {
	if slices.Contains(list, b) {
		return list
	}
	return append(list, b)
}

// allocate gives zeroed memory that starts on a cache line.
func allocate(n int) []float32 {
	data := make([]float32, n+cacheLine)
	skip := int(-uintptr(unsafe.Pointer(&data[0])) / 4 % cacheLine)
	preferHugePages(data)
	return data[skip : skip+n : skip+n]
}

func filled(n int, value float32) []float32 {
	data := allocate(n)
	for i := range data {
		data[i] = value
	}
	return data
}

func owned(data []float32) *buffer { return &buffer{size: len(data), own: data} }

// place gives each buffer its offset, and returns the arena's size.
func place(steps []*step) int {
	var lifetimes backend.Lifetimes[*buffer]
	for i, s := range steps {
		for _, b := range s.uses {
			if b.own == nil {
				lifetimes.Use(b, b.size, i)
			}
		}
	}
	// The odd lines keep large tensors that are read in step out of each other's cache sets.
	return lifetimes.Place(cacheLine, 5*cacheLine, func(b *buffer, offset int) { b.offset = offset })
}

// mostBesideTensors is the part of the arena that a smaller batch may not shrink, such as shards of a gradient.
func mostBesideTensors(steps []*step) (most int) {
	for _, s := range steps {
		values := 0
		for _, b := range s.uses {
			if b.perImage == 0 && b.own == nil {
				values += b.size
			}
		}
		most = max(most, values)
	}
	return most
}

// checkMemory refuses a plan of the given numbers of values: those that grow with the batch, and the rest.
func checkMemory(batch, growing, fixed int) error {
	const gigabyte = 1 << 30
	room := float64(limit.HeapBytes())/4 - float64(fixed)
	if float64(growing) <= room {
		return nil
	}
	advice := "use a smaller --size or network"
	if fits := int(max(room, 0) / float64(growing+1) * float64(batch)); fits >= 1 {
		advice = fmt.Sprintf("--batch %d would fit", fits)
	}
	return fmt.Errorf("the network needs %.1f GB at batch %d, and this machine's %.1f GB has room for %.1f; %s",
		4*float64(growing+fixed)/gigabyte, batch, float64(limit.Memory())/gigabyte, float64(limit.HeapBytes())/gigabyte, advice)
}
