package cpu

import (
	"math"

	"github.com/cnn/cnn/internal/kernel"
)

// narrowed is the layout of a filter with so many input channels in each row.
func (f *filter) narrowed(terms int) *filter {
	to := *f
	to.depth, to.panels, to.size = ceilDiv(f.depth, terms), nil, 0
	for _, p := range f.panels {
		to.panels = append(to.panels, panel{p.channel, p.width, p.input / terms, to.size})
		to.size += f.taps * to.depth * p.width
	}
	return &to
}

// roundWeights pairs each input channel with the next, in bfloat16.
func (p *planner) roundWeights(from weights) weights {
	return p.derive("round weights", from, from.narrowed(2), func(w *worker, src, dst []float32, t panel) {
		src, dst, zeros := from.columns(src, t), dst[t.offset:], w.take(t.width)
		clear(zeros)
		for tap := range from.taps {
			for input := 0; input < from.depth; input += 2 {
				row := src[(tap*from.depth+input)*t.width:]
				pair := kernel.Interleave{Out: dst, X: row[:t.width], Y: row[t.width:]}
				if input+1 == from.depth {
					pair.Y = zeros
				}
				w.Interleave(&pair)
				dst = dst[t.width:]
			}
		}
	})
}

// quantiseWeights turns the weights into signed bytes, with a step for each output. The bias then
// takes out what the inputs' zero adds to a sum.
func (p *planner) quantiseWeights(d *finished) {
	from, bias := d.weights, allocate(p.depth(d.weights.out))
	copy(bias, d.bias)
	d.bias, d.restore = bias, allocate(len(bias))
	d.weights = p.derive("quantise weights", from, from.narrowed(4), func(_ *worker, src, dst []float32, t panel) {
		steps, totals := from.quantise(from.columns(src, t), dst[t.offset:], t.width)
		for j, step := range steps {
			d.restore[t.channel+j] = step * d.format.Step
			bias[t.channel+j] -= float32(totals[j]/d.copies) * d.format.Zero * d.restore[t.channel+j]
		}
	})
}

// quantise converts a panel, and gives each column's step and the sum of its bytes.
func (f *filter) quantise(src, dst []float32, width int) (steps []float32, totals []int) {
	steps, totals = make([]float32, width), make([]int, width)
	for row := range f.taps * f.depth {
		for j, weight := range src[row*width:][:width] {
			steps[j] = max(steps[j], weight, -weight)
		}
	}
	for j, largest := range steps {
		steps[j] = max(largest, 1e-30) / 127
	}
	for row := range f.taps * f.depth {
		input := row % f.depth
		packed := dst[(row/f.depth*ceilDiv(f.depth, 4)+input/4)*width:]
		for j, weight := range src[row*width:][:width] {
			level := int(math.RoundToEven(float64(weight / steps[j])))
			packed[j] = math.Float32frombits(math.Float32bits(packed[j]) | uint32(uint8(level))<<(input%4*8))
			totals[j] += level
		}
	}
	return steps, totals
}
