package cpu

import (
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/kernel"
)

// input is the caller's batch, whose channels are not padded. Direct convolutions read it as it is.
type input graph.Shape

func (in input) view(w *worker) kernel.View {
	return kernel.View{Data: w.input, Pixel: in.C, Row: in.W * in.C}
}

func (in input) read(w *worker, at region, spare kernel.View) kernel.View {
	from := in.view(w).From(at.row, 0, at.channel)
	if at.channel+at.Channels <= in.C {
		return from
	}
	w.fill(spare, at.Extent, 0)
	copyChannels(spare, from, at.channels(0, in.C-at.channel).Extent)
	return spare
}

// copyTo copies some rows into a view that has no gaps between its pixels either.
func (in input) copyTo(w *worker, dst kernel.View, at region) {
	from, length := in.view(w).From(at.row, 0, 0), in.W*in.C
	if length < w.Lanes {
		copyChannels(dst, from, at.channels(0, in.C).Extent)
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

func (input) buffers(list []*buffer) []*buffer { return list }

// copyChannels copies a window whose channels need not be whole vectors.
func copyChannels(dst, src kernel.View, e kernel.Extent) {
	for row := range e.Rows {
		to, from := dst.Data[row*dst.Row:], src.Data[row*src.Row:]
		if dst.Pixel == e.Channels && src.Pixel == e.Channels {
			copy(to[:e.Pixels*e.Channels], from)
			continue
		}
		for pixel := range e.Pixels {
			copy(to[pixel*dst.Pixel:][:e.Channels], from[pixel*src.Pixel:])
		}
	}
}

// export copies a tensor out to the caller's slice, unless that is nil.
func (p *planner) export(from source, s graph.Shape, to func(*worker) []float32) {
	p.byRegion("copy", s, func(w *worker, at region, _ int) {
		if e := at.channels(0, s.C).Extent; to(w) != nil {
			copyChannels(packed(to(w), e).From(at.row, 0, 0), w.readPacked(from, at, floats), e)
		}
	}, from)
}

// importGradient copies the caller's gradient in.
func (p *planner) importGradient(s graph.Shape) source {
	t, training := p.newTensor(s), p.training
	p.byRegion("copy", s, func(w *worker, at region, _ int) {
		e := at.channels(0, s.C).Extent
		w.fill(t.view(w, at), at.Extent, 0)
		copyChannels(t.view(w, at), packed(training.outputGradient, e).From(at.row, 0, 0), e)
	}, t)
	return t
}
