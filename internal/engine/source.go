package engine

import (
	"iter"
	"slices"

	"github.com/cnn/cnn/internal/kernel"
)

// source is a tensor that steps read a region at a time. Most are never stored: a batch norm, an
// activation or a pool's gradient is computed from its own sources each time that it is read, in the
// reader's cache, which is cheaper than a trip to memory.
type source interface {
	// read gives a region where it lies, or computes it into spare and gives that.
	read(w *worker, at region, spare kernel.View) kernel.View
	// buffers adds the buffers that read touches to a list.
	buffers(list []*buffer) []*buffer
}

// region is some whole rows of a batch, counted through its images, and whole vectors of their channels.
type region struct {
	kernel.Extent
	row, channel int
}

// byImage yields the parts of a region that lie in one image each.
func (r region) byImage(height int) iter.Seq[region] {
	return func(yield func(region) bool) {
		for part := r; part.row < r.row+r.Rows; part.row += part.Rows {
			part.Rows = min(height-part.row%height, r.row+r.Rows-part.row)
			if !yield(part) {
				return
			}
		}
	}
}

// channels narrows a region.
func (r region) channels(first, count int) region {
	r.channel, r.Channels = first, count
	return r
}

// mapped marks the sources whose spare may hold bfloat16. Any source's result may.
type mapped interface{ isMapped() }

// readVia gives a region, in spare if that is of use.
func (w *worker) readVia(spare kernel.View, s source, at region) kernel.View {
	if _, suits := s.(mapped); suits || spare.Half == 0 {
		return s.read(w, at, spare)
	}
	return w.read(s, at)
}

// readInto leaves a region in dst.
func (w *worker) readInto(dst kernel.View, s source, at region) {
	used := w.used
	if v := w.readVia(dst, s, at); &v.Data[0] != &dst.Data[0] {
		w.Map(kernel.Copy, &kernel.Map{Extent: at.Extent, Out: dst, X: v})
	}
	w.used = used
}

// read gives a region, in scratch if need be.
func (w *worker) read(s source, at region) kernel.View {
	if t, stored := s.(*tensor); stored {
		return t.view(w, at)
	}
	return s.read(w, at, w.takeView(at.Extent))
}

// readPacked gives a region with no gaps in it, as float32, or as bfloat16 if half is 1.
func (w *worker) readPacked(s source, at region, half int) kernel.View {
	out := packed(w.take(at.Rows*at.Pixels*at.Channels>>half), at.Extent)
	out.Pixel, out.Row, out.Half = out.Pixel>>half, out.Row>>half, half
	v := w.readVia(out, s, at)
	if v.Pixel == out.Pixel && v.Row == out.Row && v.Half == half {
		out.Data = v.Data[:len(out.Data)]
	} else {
		w.Map(kernel.Copy, &kernel.Map{Extent: at.Extent, Out: out, X: v})
	}
	return out
}

func (b *buffer) buffers(list []*buffer) []*buffer {
	if slices.Contains(list, b) {
		return list
	}
	return append(list, b)
}

// tensor is a source that is stored, as [images, height, width, depth].
type tensor struct {
	*buffer
	shape Shape
	depth int
	half  int // 1 if it holds bfloat16
}

func (p *planner) newTensor(s Shape) *tensor { return p.tensorOf(s, 0) }

// newCompact is a tensor that only Maps touch. When training in bfloat16 it is kept that way too,
// unless it is small enough to stay in the caches.
func (p *planner) newCompact(s Shape) *tensor {
	if p.learns[p.at] && p.BFloat16 && p.kernels.Has(kernel.BFloat16) && p.batch*s.Size() > p.cached {
		return p.tensorOf(s, 1)
	}
	return p.newTensor(s)
}

func (p *planner) tensorOf(s Shape, half int) *tensor {
	perImage := s.H * s.W * p.depth(s.C) >> half
	return &tensor{&buffer{size: p.batch * perImage, perImage: perImage}, s, p.depth(s.C), half}
}

func (t *tensor) view(w *worker, at region) kernel.View {
	pixel := t.depth >> t.half
	return kernel.View{Data: w.values(t.buffer), Pixel: pixel, Row: t.shape.W * pixel, Half: t.half}.From(at.row, 0, at.channel)
}

func (t *tensor) read(w *worker, at region, _ kernel.View) kernel.View { return t.view(w, at) }

// store makes a tensor of float32 of a source, unless it is one.
func (p *planner) store(s source, shape Shape) *tensor { return p.storeIn(p.newTensor(shape), s) }

// storeIn fills t with a source, unless that is a tensor and no more compact.
func (p *planner) storeIn(t *tensor, s source) *tensor {
	if stored, is := s.(*tensor); is && stored.half <= t.half {
		return stored
	}
	p.byRegion("store", t.shape, func(w *worker, at region, _ int) { w.readInto(t.view(w, at), s, at) }, s, t)
	return t
}
