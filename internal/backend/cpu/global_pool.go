package cpu

import (
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/kernel"
)

func (p *planner) globalPool(x *value) *value {
	shape, share := graph.Shape{H: 1, W: 1, C: x.shape.C}, 1/float32(x.shape.H*x.shape.W)
	return &value{source: p.sumImages(x.source, x.shape, share), shape: shape, back: func(dy source) {
		x.receive(func() source { return &broadcast{p.store(p.scaled(dy, shape.C, share), shape), x.shape.H} })
	}}
}

func (p *planner) scaled(x source, channels int, factor float32) *pointwise {
	scaled := p.newPointwise(x, channels, kernel.Identity)
	scaled.scale = filled(len(scaled.scale), factor)
	return scaled
}

// sumImages is factor times the sum of each image's pixels.
func (p *planner) sumImages(x source, s graph.Shape, factor float32) *tensor {
	out, scale, lanes := p.newTensor(graph.Shape{H: 1, W: 1, C: s.C}), p.scaled(nil, s.C, factor), p.kernels.Lanes
	parts := min(ceilDiv(p.threads, p.batch), out.depth/lanes)
	rows := max(cacheValues/16/(s.W*out.depth), 1)
	p.add(&step{algorithm: "sum pixels", tasks: func(images int) int { return images * parts }, run: func(w *worker, task int) {
		first, end := share(out.depth/lanes, parts, task%parts)
		vector := region{kernel.Extent{Rows: 1, Pixels: 1, Channels: (end - first) * lanes}, task / parts, first * lanes}
		sums := out.view(w, vector)
		clear(sums.Data[:vector.Channels])
		for row := 0; row < s.H; row += rows {
			at := region{kernel.Extent{Rows: min(rows, s.H-row), Pixels: s.W, Channels: vector.Channels}, vector.row*s.H + row, vector.channel}
			w.used = 0
			w.sumPixels(sums.Data, w.read(x, at), at.Extent)
		}
		scale.apply(w, sums, sums, vector)
	}}, x, out)
	return out
}

// sumPixels adds every pixel of a window to sums.
func (w *worker) sumPixels(sums []float32, x kernel.View, e kernel.Extent) {
	spare := w.take(2 * e.Channels)
	clear(spare)
	w.Map(kernel.Moments, &kernel.Map{Extent: e, X: x, C: spare, Sum1: sums, Sum2: spare[e.Channels:]})
}
