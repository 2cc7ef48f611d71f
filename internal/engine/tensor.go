package engine

import (
	"slices"

	"github.com/cnn/cnn/internal/kernel"
)

// The formats that need no range.
var floats, halves = kernel.Format{}, kernel.Format{Precision: kernel.BFloat16}

// tensor is a source that is stored, as [images, height, width, depth].
type tensor struct {
	*buffer
	shape  Shape
	depth  int
	format kernel.Format
}

func (p *planner) newTensor(s Shape) *tensor { return p.tensorOf(s, floats) }

func (p *planner) tensorOf(s Shape, f kernel.Format) *tensor {
	perImage := s.H * s.W * p.depth(s.C) >> f.Precision
	return &tensor{&buffer{size: p.batch * perImage, perImage: perImage}, s, p.depth(s.C), f}
}

// compact is the format for a tensor that need not be float32. When training in bfloat16 it is kept
// that way too, unless it is small enough to stay in the caches.
func (p *planner) compact(s Shape) kernel.Format {
	if p.learns[p.at] && p.BFloat16 && p.kernels.Has(kernel.BFloat16) && p.batch*s.Size() > p.cached {
		return halves
	}
	return floats
}

// resultFormat is the format for the node in hand. Where nothing learns, that is the one in which its
// users multiply, if they agree, so that they read it where it lies. Sums take any, and get forSums by themselves.
func (p *planner) resultFormat(s Shape, forSums kernel.Format) kernel.Format {
	if p.learns[p.at] || p.users[p.at] == nil {
		return p.compact(s)
	}
	var wanted []kernel.Format
	for _, user := range p.users[p.at] {
		n := p.graph.nodes[user]
		switch op := n.op.(type) {
		case Add:
		case Conv:
			wanted = append(wanted, p.formatRead(p.describe(op, nil, s, n.shape)))
		default:
			return floats
		}
	}
	switch wanted = slices.Compact(wanted); len(wanted) {
	case 0:
		return forSums
	case 1:
		return wanted[0]
	}
	return floats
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
func (p *planner) store(s source, shape Shape) *tensor { return p.storeAs(floats, s, shape) }

// storeAs makes a tensor of a source, unless it is one that is at least as exact as the format.
func (p *planner) storeAs(f kernel.Format, s source, shape Shape) *tensor {
	if stored, is := s.(*tensor); is && stored.format.Precision <= f.Precision {
		return stored
	}
	t := p.tensorOf(shape, f)
	p.byRegion("store", shape, func(w *worker, at region, _ int) { w.readInto(t.view(w, at), s, at) }, s, t)
	return t
}
