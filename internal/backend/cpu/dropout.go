package cpu

import (
	"math"

	"github.com/cnn/cnn/internal/graph"
)

func (p *planner) dropout(op graph.Dropout, x *value) *value {
	if p.training == nil || op.Rate == 0 {
		return x
	}
	mask, training, layer := p.newTensor(x.shape), p.training, uint64(p.at)
	threshold, kept := uint32(op.Rate*(1<<16)), math.Float32bits(1/(1-op.Rate))
	p.byRegion("dropout", x.shape, func(w *worker, at region, _ int) {
		// The mask depends on the seed, the layer and the place, and not on how the tasks were cut.
		values := mask.view(w, at).Data[:at.Rows*at.Pixels*at.Channels]
		start := scramble(training.seed) + layer<<40 + uint64(at.row*at.Pixels*at.Channels)
		for i := 0; i < len(values); i += 4 {
			bits := scramble(start + uint64(i))
			for j := range values[i : i+4] {
				dropped := (uint32(uint16(bits>>(16*j))) - threshold) >> 31
				values[i+j] = math.Float32frombits(kept & (dropped - 1))
			}
		}
	}, mask)
	return &value{source: productOf(x.source, mask), shape: x.shape, back: func(dy source) {
		x.receive(func() source { return productOf(dy, mask) })
	}}
}

// scramble is the SplitMix64 generator's output for step n.
func scramble(n uint64) uint64 {
	n = (n + 1) * 0x9e3779b97f4a7c15
	n = (n ^ n>>30) * 0xbf58476d1ce4e5b9
	n = (n ^ n>>27) * 0x94d049bb133111eb
	return n ^ n>>31
}
