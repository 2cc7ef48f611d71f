package cpu

import (
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/kernel"
)

// deferred is a direct convolution as a source. A pool or a depthwise convolution does little with
// each value, and its input is often the largest tensor of all, so that input is made right in its band.
type deferred struct{ *finished }

func isDeferred(s source) bool {
	_, is := s.(deferred)
	return is
}

// canDefer reports whether the node in hand, a convolution, should be left to its only user.
func (p *planner) canDefer(c conv, residual *tensor) bool {
	next, following := p.following()
	plain := residual == nil && c.weights.groups == 1 && !isDeferred(c.x)
	large := c.out.H*c.out.W*p.depth(c.out.C) >= cacheValues/16
	if following == nil || p.Learns[next] || !plain || !large {
		return false
	}
	switch op := following.(type) {
	case graph.MaxPool, graph.AvgPool:
		return true
	case graph.Conv:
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
	if d.together > 1 {
		spare = d.takeResults(w, at.Extent)
	}
	used, places := w.used, w.places.in(spare, d.direct)
	for row := at.row; row < at.row+at.Rows; w.used = used {
		b := block{row / height, 1, row % height, min(d.rows, at.row+at.Rows-row, height-row%height)}
		for panel, x := range d.stageEach(w, b, panels, d.stageOperand) {
			out := spare.From(row-at.row, 0, panel.channel-at.channel)
			part := b.region(d.out.shape, 0, 1).channels(panel.channel, panel.width)
			for i := range d.phases {
				d.multiply(w, x, &d.phases[i], b, panel, part, out, places[i])
			}
			if !d.activation.FitsGemm() {
				d.rest.apply(w, out, out, part)
			}
		}
		row += b.rows
	}
	return spare
}

func (d deferred) buffers(list []*buffer) []*buffer { return d.source.buffers(d.weights.buffers(list)) }

// placesInView is where a convolution's outputs go in a view. A step asks for the same ones again and again.
type placesInView struct {
	of         *direct
	row, pixel int
	byPhase    [][]int32
}

func (p *placesInView) in(v kernel.View, d *direct) [][]int32 {
	if p.of == d && p.row == v.Row && p.pixel == v.Pixel {
		return p.byPhase
	}
	p.of, p.row, p.pixel = d, v.Row, v.Pixel
	for i, ph := range d.phases {
		if i == len(p.byPhase) {
			p.byPhase = append(p.byPhase, nil)
		}
		places := p.byPhase[i][:0]
		for row := range d.rows {
			for place := range ph.grid[1] {
				places = append(places, int32(row*v.Row+(ph.origin[1]+place*d.spacing[1])*v.Pixel))
			}
		}
		p.byPhase[i] = places
	}
	return p.byPhase
}
