package cpu

import (
	"slices"

	"github.com/cnn/cnn/internal/graph"
)

func (p *planner) concat(in []*value, shape graph.Shape) *value {
	out := p.newTensor(shape)
	sources, depths, channels := make([]source, len(in)), make([]int, len(in)), make([]int, len(in)+1) // where each input starts
	for i, x := range in {
		sources[i], depths[i], channels[i+1] = x.source, p.depth(x.shape.C), channels[i]+x.shape.C
	}
	p.byRegion("concat", shape, func(w *worker, at region, _ int) {
		// Each input's spare channels are overwritten by the next, but the last may reach past the pixel.
		w.fill(out.view(w, at.channels(out.depth-w.Lanes, 0)), at.channels(0, w.Lanes).Extent, 0)
		for i, x := range sources {
			to, from := out.view(w, at.channels(channels[i], 0)), at.channels(0, depths[i])
			w.used = 0
			if channels[i]+depths[i] <= out.depth {
				w.readInto(to, x, from)
			} else {
				copyChannels(to, w.readPacked(x, from, floats), at.channels(0, channels[i+1]-channels[i]).Extent)
			}
		}
	}, append(slices.Clone(sources), out)...)
	return &value{source: out, shape: shape, back: func(dy source) {
		whole := p.store(dy, shape)
		for i, x := range in {
			x.receive(func() source {
				dx := p.newTensor(x.shape)
				p.byRegion("split", x.shape, func(w *worker, at region, _ int) {
					w.fill(dx.view(w, at), at.Extent, 0)
					copyChannels(dx.view(w, at), whole.view(w, at.channels(channels[i], 0)), at.channels(0, dx.shape.C).Extent)
				}, whole, dx)
				return dx
			})
		}
	}}
}

// flatten moves nothing where only dense layers will see the result, since they read any shape.
func (p *planner) flatten(x *value) *value {
	if x.shape.H*x.shape.W == 1 || p.onlyDenseSees(p.at) {
		return x
	}
	flat := graph.Shape{H: 1, W: 1, C: x.shape.Size()}
	return &value{source: p.reshape(x.source, x.shape, flat), shape: flat, back: func(dy source) {
		x.receive(func() source { return p.reshape(dy, flat, x.shape) })
	}}
}

func (p *planner) onlyDenseSees(v graph.Value) bool {
	return !p.IsOutput[v] && !slices.ContainsFunc(p.Users[v], func(user graph.Value) bool {
		op := p.graph.Nodes[user].Op
		_, dense := op.(graph.Dense)
		return !dense && (!op.Traits().Has(graph.Elementwise) || !p.onlyDenseSees(user))
	})
}

// reshape keeps the values in PyTorch's order.
func (p *planner) reshape(x source, from, to graph.Shape) *tensor {
	in, out := p.store(x, from), p.newTensor(to)
	p.add(&step{algorithm: "reshape", tasks: func(images int) int { return images }, run: func(w *worker, image int) {
		planes := w.take(from.Size())
		in.toPlanes(w, image, planes)
		out.fromPlanes(w, image, planes)
	}}, in, out)
	return out
}

func (t *tensor) image(w *worker, image int) []float32 {
	size := t.shape.H * t.shape.W * t.depth
	return w.values(t.buffer)[image*size:][:size]
}

// toPlanes writes an image as [channels, height, width].
func (t *tensor) toPlanes(w *worker, image int, planes []float32) {
	values, pixels := t.image(w, image), t.shape.H*t.shape.W
	for pixel := range pixels {
		for c, value := range values[pixel*t.depth:][:t.shape.C] {
			planes[c*pixels+pixel] = value
		}
	}
}

func (t *tensor) fromPlanes(w *worker, image int, planes []float32) {
	values, pixels := t.image(w, image), t.shape.H*t.shape.W
	clear(values)
	for pixel := range pixels {
		for c := range t.shape.C {
			values[pixel*t.depth+c] = planes[c*pixels+pixel]
		}
	}
}
