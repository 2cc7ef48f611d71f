// Lazy tensors, [N,H,W,C] like all others. A batch norm, an activation or a pool's gradient is never
// stored: it is computed from its own inputs each time that it is read, in the reader's cache, which
// is cheaper than a trip to memory.

package plan

import (
	"iter"

	"github.com/cnn/cnn/internal/kernel"
)

// Lazy is a tensor that steps read a region at a time. Only a [Tensor] and the [Input] are stored.
type Lazy interface {
	// Read gives a region where it lies, or computes it into spare and gives that.
	Read(w *Worker, at Region, spare kernel.View) kernel.View
	// Buffers adds the buffers that Read touches to a list.
	Buffers(list []*Buffer) []*Buffer
}

// Inlined is a lazy tensor that takes as much work as a step, which its only reader's step then
// accounts for. It should be read once, and with all its channels.
type Inlined interface {
	Lazy
	Algorithm() string
	Products() float64
}

// IsInlined reports whether x is [Inlined].
func IsInlined(x Lazy) bool {
	_, is := x.(Inlined)
	return is
}

// converter marks the lazy tensors whose spare may have any format. Any other's result may be bf16 too.
type converter interface {
	Lazy
	converts()
}

// Region is some whole rows of a batch, counted through its images, and whole vectors of their channels.
type Region struct {
	kernel.Extent
	Row, Channel int
}

// ByImage yields the parts of a region that lie in one image each.
func (r Region) ByImage(height int) iter.Seq[Region] {
	return func(yield func(Region) bool) {
		for part := r; part.Row < r.Row+r.Rows; part.Row += part.Rows {
			part.Rows = min(height-part.Row%height, r.Row+r.Rows-part.Row)
			if !yield(part) {
				return
			}
		}
	}
}

// WithChannels is the same pixels with other channels.
func (r Region) WithChannels(first, count int) Region {
	r.Channel, r.Channels = first, count
	return r
}

// Read gives a region in float32 or bf16, in scratch if need be.
func (w *Worker) Read(x Lazy, at Region) kernel.View {
	if t, stored := x.(*Tensor); stored && t.Format.Precision != kernel.Int8 {
		return t.View(w, at)
	}
	return x.Read(w, at, w.TakeView(FP32, at.Extent))
}

// ReadInto leaves a region in dst.
func (w *Worker) ReadInto(dst kernel.View, x Lazy, at Region) {
	mark := w.Mark()
	switch v := w.readToCopy(dst, x, at); {
	case &v.Data[0] == &dst.Data[0]:
	case v.Format == dst.Format && v.Format != FP32 && v.Pixel == dst.Pixel && v.Pixel<<v.Precision == at.Channels:
		CopyChannels(dst, v, at.Extent, v.Pixel) // whole rows, which need no converting
	default:
		w.Map(kernel.Copy, &kernel.Map{Extent: at.Extent, Out: dst, X: v})
	}
	w.Release(mark)
}

// ReadContiguous gives a region in a format, with no gaps in it.
func (w *Worker) ReadContiguous(x Lazy, at Region, f kernel.Format) kernel.View {
	out := w.TakeView(f, at.Extent)
	if v := w.readToCopy(out, x, at); v.Pixel == out.Pixel && v.Row == out.Row && v.Format == f {
		out.Data = v.Data[:len(out.Data)]
	} else {
		w.Map(kernel.Copy, &kernel.Map{Extent: at.Extent, Out: out, X: v})
	}
	return out
}

// readVia gives a region to compute with, in spare if that is of use and not too coarse.
func (w *Worker) readVia(spare kernel.View, x Lazy, at Region) kernel.View {
	if _, suits := x.(converter); spare.Precision == kernel.Float32 || suits && spare.Precision == kernel.BFloat16 {
		return x.Read(w, at, spare)
	}
	return w.Read(x, at)
}

// readToCopy gives a region in dst if it can be made there, and else in any format.
func (w *Worker) readToCopy(dst kernel.View, x Lazy, at Region) kernel.View {
	switch x := x.(type) {
	case *Tensor:
		return x.View(w, at)
	case converter:
		return x.Read(w, at, dst)
	}
	return w.readVia(dst, x, at)
}
