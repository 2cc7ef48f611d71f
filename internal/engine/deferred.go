package engine

import "github.com/cnn/cnn/internal/kernel"

// deferred is a direct convolution as a source. A pool or a depthwise convolution does little with
// each value, and its input is often the largest tensor of all, so that input is made right in its band.
type deferred struct{ *finished }

func isDeferred(s source) bool {
	_, is := s.(deferred)
	return is
}

// canDefer reports whether the node in hand, a convolution, should be left to its only user.
func (p *planner) canDefer(c conv, e epilogue) bool {
	next, following := p.following()
	if following == nil || p.learns[next] || e.residual != nil || c.weights.groups != 1 || isDeferred(c.x) || c.out.Size() < cacheValues/16 {
		return false
	}
	switch op := following.(type) {
	case MaxPool, AvgPool:
		return true
	case Conv:
		return op.Groups == c.out.C && p.graph.Shape(next).C == c.out.C // and so its panels are the same as these
	}
	return false
}

// read takes whole panels.
func (d deferred) read(w *worker, at region, spare kernel.View) kernel.View {
	panels, height := d.weights.panels, d.out.shape.H
	for panels[0].channel < at.channel {
		panels = panels[1:]
	}
	for panels[len(panels)-1].channel >= at.channel+at.Channels {
		panels = panels[:len(panels)-1]
	}
	used, places := w.used, w.placesIn(spare, d.rows, at.Pixels)
	for row := at.row; row < at.row+at.Rows; w.used = used {
		b := block{row / height, 1, row % height, min(d.rows, at.row+at.Rows-row, height-row%height)}
		for panel, x := range d.stageEach(w, b, panels, d.stageOperand) {
			out, part := spare.From(row-at.row, 0, panel.channel-at.channel), b.region(d.out.shape, 0, 1).channels(panel.channel, panel.width)
			d.multiply(w, x, &d.phases[0], b, panel, part, out.Data, places)
			d.activate(w, out, part)
		}
		row += b.rows
	}
	return spare
}

func (d deferred) buffers(list []*buffer) []*buffer { return d.source.buffers(d.weights.buffers(list)) }

// placesIn gives the offsets of a view's pixels. One step asks for the same ones again and again.
func (w *worker) placesIn(v kernel.View, rows, pixels int) []int32 {
	if layout := [4]int{v.Row, v.Pixel, rows, pixels}; layout != w.placesLayout {
		w.places, w.placesLayout = w.places[:0], layout
		for row := range rows {
			for pixel := range pixels {
				w.places = append(w.places, int32(row*v.Row+pixel*v.Pixel))
			}
		}
	}
	return w.places
}
