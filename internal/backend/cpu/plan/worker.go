// Per-thread state, with a bump allocator for scratch memory that stays in its core's cache.

package plan

import (
	"github.com/cnn/cnn/internal/backend/cpu/ints"
	"github.com/cnn/cnn/internal/kernel"
)

// Frame is the memory of one run of a plan.
type Frame struct {
	Arena   []float32
	Input   []float32
	Outputs [][]float32
	Images  int
}

// Worker is what a task has at hand: the kernels, the run's memory, and scratch.
type Worker struct {
	*kernel.Set
	*Frame
	Thread  int
	Scratch []float32
	Taps    []int32 // scratch for a table of offsets
	used    int
	ahead   prefetcher
	_       [64]byte // keeps the next worker out of this one's cache lines
}

// Do runs a task, with all the scratch free.
func (w *Worker) Do(task func(w *Worker, task int), i int) {
	w.used, w.ahead.ranges = 0, w.ahead.ranges[:0]
	task(w, i)
}

// Take gives n values of scratch with any content, until the task ends or they are released.
func (w *Worker) Take(n int) []float32 {
	start := w.used
	if w.used += ints.RoundUp(n, CacheLine); w.used > len(w.Scratch) {
		w.Scratch = Allocate(w.used + w.used/2) // what was taken before stays where it is
	}
	return w.Scratch[start : start+n : start+n]
}

// TakeView gives scratch for a window.
func (w *Worker) TakeView(f kernel.Format, e kernel.Extent) kernel.View {
	pixel := e.Channels >> f.Precision
	return kernel.View{Data: w.Take(e.Rows * e.Pixels * pixel), Pixel: pixel, Row: e.Pixels * pixel, Format: f}
}

// Mark is how much scratch is taken. A task starts at 0.
func (w *Worker) Mark() int { return w.used }

// Release frees the scratch that was taken since a mark.
func (w *Worker) Release(mark int) { w.used = mark }

// Values finds a buffer.
func (w *Worker) Values(b *Buffer) []float32 {
	if b.own != nil {
		return b.own
	}
	return w.Arena[b.offset : b.offset+b.Size : b.offset+b.Size]
}

// Fill sets a window to a value.
func (w *Worker) Fill(v kernel.View, e kernel.Extent, value float32) {
	w.Map(kernel.Fill, &kernel.Map{Extent: e, Out: v, Value: value})
}

// Combine applies op to two equally long runs of whole vectors, and leaves the result in the first.
func (w *Worker) Combine(op kernel.MapOp, x, y []float32) {
	e := kernel.Extent{Rows: 1, Pixels: len(x) / w.Lanes, Channels: w.Lanes}
	w.Map(op, &kernel.Map{Extent: e, Out: Contiguous(x, e), X: Contiguous(x, e), Y: Contiguous(y, e)})
}
