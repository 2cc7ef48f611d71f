// Pooling of tokens, [N,1,T,C] -> [N,1,1,C] or [N,1,1,2C]: the class token, the mean of the patches, or both.

package cpu

import (
	"github.com/cnn/cnn/internal/backend/cpu/plan"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/kernel"
)

func init() { register(emitTokenPool) }

func emitTokenPool(e *emitter, l *layer, op graph.TokenPool, in []*value) *value {
	x, out := in[0], e.NewTensor(l.shape, plan.FP32)
	channels, depth := x.shape.C, e.Depth(x.shape.C)
	patches, meanAt := kernel.Extent{Rows: 1, Pixels: x.shape.W - op.Prefix, Channels: depth}, l.shape.C-channels
	e.Add(&plan.Step{Algorithm: "pool tokens", Tasks: plan.PerImage, Run: func(w *plan.Worker, image int) {
		tokens := w.ReadContiguous(x.Lazy, plan.Block{Image: image, Images: 1, Rows: 1}.Region(x.shape, depth, 1), plan.FP32)
		pooled := sequence(w, out, image)
		clear(pooled)
		if op.Class {
			copy(pooled[:channels], tokens.Data)
		}
		if op.Mean {
			sums := w.Take(depth)
			clear(sums)
			w.SumPixels(sums, tokens.From(0, op.Prefix, 0), patches)
			for c, sum := range sums[:channels] {
				pooled[meanAt+c] = sum / float32(patches.Pixels)
			}
		}
	}}, x.Lazy, out)
	return &value{Lazy: out, back: func(dy plan.Lazy) {
		x.addGradient(func() plan.Lazy {
			dPooled, dx := e.Store(dy, l.shape, plan.FP32), e.NewTensor(x.shape, plan.FP32)
			e.Add(&plan.Step{Algorithm: "pool tokens", Tasks: plan.PerImage, Run: func(w *plan.Worker, image int) {
				from, to := sequence(w, dPooled, image), sequence(w, dx, image)
				clear(to)
				if op.Mean {
					first := to[op.Prefix*depth:]
					for c := range channels {
						first[c] = from[meanAt+c] / float32(patches.Pixels)
					}
					w.Map(kernel.Copy, &kernel.Map{Extent: patches, Out: plan.Contiguous(first, patches), X: kernel.View{Data: first}})
				}
				if op.Class {
					for c := range channels {
						to[c] += from[c]
					}
				}
			}}, dPooled, dx)
			return dx
		})
	}}
}
