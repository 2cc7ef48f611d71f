// Global average pooling, [N,H,W,C] -> [N,1,1,C].

package cpu

import (
	"github.com/cnn/cnn/internal/backend/cpu/ints"
	"github.com/cnn/cnn/internal/backend/cpu/plan"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/kernel"
)

func init() { register(emitGlobalAvgPool) }

func emitGlobalAvgPool(e *emitter, l *layer, _ graph.GlobalAvgPool, in []*value) *value {
	x := in[0]
	factor := 1 / float32(x.shape.H*x.shape.W)
	return &value{Lazy: sumOverPixels(e.Builder, x.Lazy, x.shape, factor), back: func(dy plan.Lazy) {
		x.addGradient(func() plan.Lazy {
			return plan.Broadcast(e.Store(scaled(e.Target, dy, l.shape.C, factor), l.shape, plan.FP32), x.shape.H)
		})
	}}
}

func scaled(t plan.Target, x plan.Lazy, channels int, factor float32) *plan.Pointwise {
	y := t.NewPointwise(x, channels, kernel.Identity)
	y.Scale = plan.Filled(len(y.Scale), factor)
	return y
}

// sumOverPixels is factor times the sum of each image's pixels.
func sumOverPixels(b *plan.Builder, x plan.Lazy, s graph.Shape, factor float32) *plan.Tensor {
	out, scale, lanes := b.NewTensor(graph.Shape{H: 1, W: 1, C: s.C}, plan.FP32), scaled(b.Target, nil, s.C, factor), b.Kernels.Lanes
	parts := min(ints.CeilDiv(b.Threads, b.Batch), out.Depth/lanes)
	rows := max(plan.CacheValues/16/(s.W*out.Depth), 1)
	b.Add(&plan.Step{Algorithm: "sum pixels", Tasks: func(images int) int { return images * parts }, Run: func(w *plan.Worker, task int) {
		image := task / parts
		first, end := ints.Share(out.Depth/lanes, parts, task%parts)
		channel, channels := first*lanes, (end-first)*lanes
		vector := plan.Block{Image: image, Images: 1, Rows: 1}.Region(out.Shape, 0, 1).WithChannels(channel, channels)
		sums := out.View(w, vector)
		clear(sums.Data[:channels])
		for row := 0; row < s.H; row += rows {
			w.Release(0)
			at := plan.Block{Image: image, Images: 1, Row: row, Rows: rows}.Region(s, 0, 1).WithChannels(channel, channels)
			w.SumPixels(sums.Data, w.Read(x, at), at.Extent)
		}
		scale.Apply(w, sums, sums, vector)
	}}, x, out)
	return out
}
