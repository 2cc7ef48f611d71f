package cpu

import (
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/kernel"
)

// The formats that need no range.
var floats, halves = kernel.Format{}, kernel.Format{Precision: kernel.BFloat16}

// tensor is a source that is stored, as [images, height, width, depth].
type tensor struct {
	*buffer
	shape  graph.Shape
	depth  int
	format kernel.Format
}

func (p *planner) newTensor(s graph.Shape) *tensor { return p.tensorOf(s, floats) }

func (p *planner) tensorOf(s graph.Shape, f kernel.Format) *tensor {
	perImage := s.H * s.W * p.depth(s.C) >> f.Precision
	return &tensor{&buffer{size: p.batch * perImage, perImage: perImage}, s, p.depth(s.C), f}
}

func (t *tensor) view(w *worker, at region) kernel.View {
	pixel := t.depth >> t.format.Precision
	start := at.row*t.shape.W*pixel + at.channel>>t.format.Precision
	return kernel.View{Data: w.values(t.buffer)[start:], Pixel: pixel, Row: t.shape.W * pixel, Format: t.format}
}

func (t *tensor) read(w *worker, at region, spare kernel.View) kernel.View {
	if t.format.Precision != kernel.Int8 {
		return t.view(w, at)
	}
	w.readInto(spare, t, at)
	return spare
}

// store makes a tensor of float32 of a source, unless it is one.
func (p *planner) store(s source, shape graph.Shape) *tensor { return p.storeAs(floats, s, shape) }

// storeAs makes a tensor of a source, unless it is one that is at least as exact as the format.
func (p *planner) storeAs(f kernel.Format, s source, shape graph.Shape) *tensor {
	if stored, is := s.(*tensor); is && stored.format.Precision <= f.Precision {
		return stored
	}
	t := p.tensorOf(shape, f)
	p.byRegion("store", shape, func(w *worker, at region, _ int) { w.readInto(t.view(w, at), s, at) }, s, t)
	return t
}

// depth is the number of values that a pixel of so many channels takes up. The spare ones hold any
// finite value, and never reach a real channel.
func (p *planner) depth(channels int) int { return roundUp(channels, p.kernels.Lanes) }
