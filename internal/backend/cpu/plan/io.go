// The caller's tensors, whose channels are not padded: [N,H,W,C] <-> [N,H,W,Depth].

package plan

import (
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/kernel"
)

// Input is the caller's batch, read where it lies.
type Input graph.Shape

func (in Input) view(w *Worker) kernel.View {
	return kernel.View{Data: w.Input, Pixel: in.C, Row: in.W * in.C}
}

// Read implements [Lazy].
func (in Input) Read(w *Worker, at Region, spare kernel.View) kernel.View {
	from := in.view(w).From(at.Row, 0, at.Channel)
	if at.Channel+at.Channels <= in.C {
		return from
	}
	w.Fill(spare, at.Extent, 0)
	CopyChannels(spare, from, at.Extent, in.C-at.Channel)
	return spare
}

// Buffers implements [Lazy].
func (Input) Buffers(list []*Buffer) []*Buffer { return list }

// copyTo copies some rows into a view that has no gaps between its pixels either.
func (in Input) copyTo(w *Worker, dst kernel.View, at Region) {
	from, length := in.view(w).From(at.Row, 0, 0), in.W*in.C
	if length < w.Lanes {
		CopyChannels(dst, from, at.Extent, in.C)
		return
	}
	// The last vector of a row may overlap the one before it.
	for _, run := range [2][2]int{{0, (length - 1) / w.Lanes}, {length - w.Lanes, 1}} {
		w.Map(kernel.Copy, &kernel.Map{
			Extent: kernel.Extent{Rows: at.Rows, Pixels: run[1], Channels: w.Lanes},
			Out:    kernel.View{Data: dst.Data[run[0]:], Pixel: w.Lanes, Row: dst.Row},
			X:      kernel.View{Data: from.Data[run[0]:], Pixel: w.Lanes, Row: from.Row},
		})
	}
}

// Export appends a step that copies a tensor out to the caller's slice, unless that is nil.
func (b *Builder) Export(x Lazy, s graph.Shape, to func(*Worker) []float32) {
	b.ByRegion("copy", s, func(w *Worker, at Region, _ int) {
		if e := at.WithChannels(0, s.C).Extent; to(w) != nil {
			CopyChannels(Contiguous(to(w), e).From(at.Row, 0, 0), w.ReadContiguous(x, at, FP32), e, s.C)
		}
	}, x)
}

// Import appends a step that copies the caller's slice in.
func (b *Builder) Import(s graph.Shape, from func() []float32) *Tensor {
	t := b.NewTensor(s, FP32)
	b.ByRegion("copy", s, func(w *Worker, at Region, _ int) {
		e := at.WithChannels(0, s.C).Extent
		w.Fill(t.View(w, at), at.Extent, 0)
		CopyChannels(t.View(w, at), Contiguous(from(), e).From(at.Row, 0, 0), e, s.C)
	}, t)
	return t
}
