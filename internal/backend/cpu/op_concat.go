// Concatenation along the channels: [N,H,W,C1], [N,H,W,C2], ... -> [N,H,W,C1+C2+...].

package cpu

import (
	"slices"

	"github.com/cnn/cnn/internal/backend/cpu/plan"
	"github.com/cnn/cnn/internal/graph"
)

func init() { register(emitConcat) }

func emitConcat(e *emitter, l *layer, _ graph.Concat, in []*value) *value {
	out := e.NewTensor(l.shape, plan.FP32)
	inputs, depths, starts := make([]plan.Lazy, len(in)), make([]int, len(in)), make([]int, len(in)+1)
	for i, x := range in {
		inputs[i], depths[i], starts[i+1] = x.Lazy, e.Depth(x.shape.C), starts[i]+x.shape.C
	}
	e.ByRegion("concat", l.shape, func(w *plan.Worker, at plan.Region, _ int) {
		// Each input's spare channels are overwritten by the next, but the last may reach past the pixel.
		lastVector := at.WithChannels(out.Depth-w.Lanes, w.Lanes)
		w.Fill(out.View(w, lastVector), lastVector.Extent, 0)
		for i, x := range inputs {
			w.Release(0)
			to, from := out.View(w, at.WithChannels(starts[i], 0)), at.WithChannels(0, depths[i])
			if starts[i]+depths[i] <= out.Depth {
				w.ReadInto(to, x, from)
			} else {
				plan.CopyChannels(to, w.ReadContiguous(x, from, plan.FP32), at.Extent, starts[i+1]-starts[i])
			}
		}
	}, append(slices.Clone(inputs), out)...)
	return &value{Lazy: out, back: func(dy plan.Lazy) {
		whole := e.Store(dy, l.shape, plan.FP32)
		for i, x := range in {
			x.addGradient(func() plan.Lazy { return sliceChannels(e.Builder, whole, l.shape, starts[i], x.shape) })
		}
	}}
}
