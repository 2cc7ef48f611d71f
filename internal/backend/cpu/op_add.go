// Residual sums, [N,H,W,C] + [N,H,W,C], with activation checkpointing: training stores every other one,
// and computes the rest again. That saves a sixth of a residual network's memory.

package cpu

import (
	"github.com/cnn/cnn/internal/backend/cpu/plan"
	"github.com/cnn/cnn/internal/graph"
)

func init() { register(emitAdd) }

// emitAdd stores its gradient, and at least every other result. Otherwise each would be recomputed along
// a whole chain of residual blocks.
func emitAdd(e *emitter, l *layer, _ graph.Add, in []*value) *value {
	x, y := in[0], in[1]
	format, out := l.compact(e.Target, l.shape), plan.Sum(x.Lazy, y.Lazy)
	if !l.learns || plan.ComputesSum(x.Lazy) || plan.ComputesSum(y.Lazy) {
		out = e.Store(out, l.shape, format)
	}
	return &value{Lazy: out, back: func(dy plan.Lazy) {
		stored := e.Store(dy, l.shape, format)
		x.addGradient(func() plan.Lazy { return stored })
		y.addGradient(func() plan.Lazy { return stored })
	}}
}
