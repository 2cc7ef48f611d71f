package engine

import "github.com/cnn/cnn/internal/kernel"

// input is the caller's batch, whose channels are not padded. Direct convolutions read it as it is.
type input Shape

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

// copyTo copies some rows into a view whose pixels may be wider. Each pixel moves as a whole vector,
// which the next partly overwrites, so a spare channel holds its neighbour's value.
func (in input) copyTo(w *worker, dst kernel.View, at region) {
	from, moved := in.view(w).From(at.row, 0, 0), 0
	if dst.Pixel != in.C && dst.Pixel <= w.Lanes {
		moved = max(in.W-ceilDiv(w.Lanes, in.C), 0)
		w.Map(kernel.Copy, &kernel.Map{Extent: kernel.Extent{Rows: at.Rows, Pixels: moved, Channels: w.Lanes}, Out: dst, X: from})
	}
	copyChannels(dst.From(0, moved, 0), from.From(0, moved, 0), kernel.Extent{Rows: at.Rows, Pixels: in.W - moved, Channels: in.C})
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

// export copies the graph's result out for the caller.
func (p *planner) export(out *value) {
	s, from := out.shape, out.source
	p.byRegion("copy", s, func(w *worker, at region, _ int) {
		e := at.channels(0, s.C).Extent
		copyChannels(packed(w.output, e).From(at.row, 0, 0), w.readPacked(from, at, 0), e)
	}, from)
}

// importGradient copies the caller's gradient in.
func (p *planner) importGradient(s Shape) source {
	t, training := p.newTensor(s), p.training
	p.byRegion("copy", s, func(w *worker, at region, _ int) {
		e := at.channels(0, s.C).Extent
		w.fill(t.view(w, at), at.Extent, 0)
		copyChannels(t.view(w, at), packed(training.outputGradient, e).From(at.row, 0, 0), e)
	}, t)
	return t
}
