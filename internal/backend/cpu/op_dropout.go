// Inverted dropout in training, [N,H,W,C] -> [N,H,W,C], with a counter-based generator: the mask
// depends on the seed, the layer and the place, and not on how the tasks were cut.

package cpu

import (
	"math"

	"github.com/cnn/cnn/internal/backend/cpu/plan"
	"github.com/cnn/cnn/internal/graph"
)

func init() { register(emitDropout) }

func emitDropout(e *emitter, l *layer, op graph.Dropout, in []*value) *value {
	x, mask, t := in[0], e.NewTensor(l.shape, plan.FP32), e.training
	threshold, kept := uint32(op.Rate*(1<<16)), math.Float32bits(1/(1-op.Rate))
	e.ByRegion("dropout", l.shape, func(w *plan.Worker, at plan.Region, _ int) {
		values := mask.View(w, at).Data[:at.Rows*at.Pixels*at.Channels]
		start := t.firstCounter(l) + uint64(at.Row*at.Pixels*at.Channels)
		for i := 0; i < len(values); i += 4 {
			bits := splitMix64(start + uint64(i))
			for j := range values[i : i+4] {
				dropped := (uint32(uint16(bits>>(16*j))) - threshold) >> 31
				values[i+j] = math.Float32frombits(kept & (dropped - 1))
			}
		}
	}, mask)
	return masked(x, mask)
}

// masked is x times a mask, which needs no gradient.
func masked(x *value, mask plan.Lazy) *value {
	return &value{Lazy: plan.Product(x.Lazy, mask), back: func(dy plan.Lazy) {
		x.addGradient(func() plan.Lazy { return plan.Product(dy, mask) })
	}}
}

// firstCounter is where a layer's random numbers start, in the forward pass under way.
func (t *training) firstCounter(l *layer) uint64 { return splitMix64(t.seed) + uint64(l.first)<<40 }

// splitMix64 is that generator's output for step n.
func splitMix64(n uint64) uint64 {
	n = (n + 1) * 0x9e3779b97f4a7c15
	n = (n ^ n>>30) * 0xbf58476d1ce4e5b9
	n = (n ^ n>>27) * 0x94d049bb133111eb
	return n ^ n>>31
}
