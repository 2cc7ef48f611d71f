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

// readInto leaves a region in dst.
func (w *worker) readInto(dst kernel.View, s source, at region) {
	used := w.used
	if v := s.read(w, at, dst); &v.Data[0] != &dst.Data[0] {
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

// readPacked gives a region with no gaps in it.
func (w *worker) readPacked(s source, at region) []float32 {
	v := w.read(s, at)
	if v.Pixel == at.Channels && v.Row == at.Pixels*at.Channels {
		return v.Data[:at.Rows*v.Row]
	}
	out := w.takeView(at.Extent)
	w.Map(kernel.Copy, &kernel.Map{Extent: at.Extent, Out: out, X: v})
	return out.Data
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
}

func (p *planner) newTensor(s Shape) *tensor {
	perImage := s.H * s.W * p.depth(s.C)
	return &tensor{&buffer{size: p.batch * perImage, perImage: perImage}, s, p.depth(s.C)}
}

func (t *tensor) view(w *worker, at region) kernel.View {
	return kernel.View{Data: w.values(t.buffer), Pixel: t.depth, Row: t.shape.W * t.depth}.From(at.row, 0, at.channel)
}

func (t *tensor) read(w *worker, at region, _ kernel.View) kernel.View { return t.view(w, at) }

// store makes a tensor of a source, unless it is one.
func (p *planner) store(s source, shape Shape) *tensor {
	t, stored := s.(*tensor)
	if !stored {
		t = p.newTensor(shape)
		p.byRegion("store", shape, func(w *worker, at region, _ int) { w.readInto(t.view(w, at), s, at) }, s, t)
	}
	return t
}
