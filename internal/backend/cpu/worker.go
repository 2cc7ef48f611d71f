package cpu

import "github.com/cnn/cnn/internal/kernel"

// frame is the memory of one run of a plan.
type frame struct {
	arena   []float32
	input   []float32
	outputs [][]float32
	images  int
}

// worker is what a task has at hand: the kernels, the run's memory, and scratch that stays in its core's cache.
type worker struct {
	*kernel.Set
	*frame
	scratch []float32
	used    int
	taps    []int32
	ahead   lookahead

	places placesInView
}

func (w *worker) do(task func(w *worker, task int), i int) {
	w.used, w.ahead.ranges = 0, w.ahead.ranges[:0]
	task(w, i)
}

// take gives n values of scratch with any content, until the task ends or used is set back.
func (w *worker) take(n int) []float32 {
	start := w.used
	if w.used += roundUp(n, cacheLine); w.used > len(w.scratch) {
		w.scratch = allocate(w.used + w.used/2) // what was taken before stays where it is
	}
	return w.scratch[start : start+n : start+n]
}

// takeView gives scratch for a window.
func (w *worker) takeView(e kernel.Extent) kernel.View { return w.takeViewIn(floats, e) }

func (w *worker) takeViewIn(f kernel.Format, e kernel.Extent) kernel.View {
	pixel := e.Channels >> f.Precision
	return kernel.View{Data: w.take(e.Rows * e.Pixels * pixel), Pixel: pixel, Row: e.Pixels * pixel, Format: f}
}

// values finds a buffer.
func (w *worker) values(b *buffer) []float32 {
	if b.own != nil {
		return b.own
	}
	return w.arena[b.offset : b.offset+b.size : b.offset+b.size]
}

func (w *worker) fill(v kernel.View, e kernel.Extent, value float32) {
	w.Map(kernel.Fill, &kernel.Map{Extent: e, Out: v, Value: value})
}

// combine applies op to two equally long runs of whole vectors, and leaves the result in the first.
func (w *worker) combine(op kernel.MapOp, x, y []float32) {
	e := kernel.Extent{Rows: 1, Pixels: len(x) / w.Lanes, Channels: w.Lanes}
	w.Map(op, &kernel.Map{Extent: e, Out: packed(x, e), X: packed(x, e), Y: packed(y, e)})
}

// packed is the view of a window that fills data without gaps.
func packed(data []float32, e kernel.Extent) kernel.View {
	return kernel.View{Data: data, Pixel: e.Channels, Row: e.Pixels * e.Channels}
}
