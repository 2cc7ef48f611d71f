// Weights in bf16 and int8, in the VNNI layout: two or four input channels share each 32-bit word,
// [taps,C,width] -> [taps,C/terms,width,terms].

package conv

import (
	"math"

	"github.com/cnn/cnn/internal/backend/cpu/ints"
	"github.com/cnn/cnn/internal/backend/cpu/plan"
	"github.com/cnn/cnn/internal/kernel"
)

// narrowed is the layout of a filter with so many input channels in each row.
func (f *Filter) narrowed(terms int) *Filter {
	return f.withRows(f.taps, ints.CeilDiv(f.depth, terms), terms)
}

// withRows is such a layout with any number of rows.
func (f *Filter) withRows(taps, depth, terms int) *Filter {
	to := *f
	to.taps, to.depth, to.panels, to.size = taps, depth, nil, 0
	for _, p := range f.panels {
		to.panels = append(to.panels, panel{p.channel, p.width, p.input / terms, to.size})
		to.size += taps * depth * p.width
	}
	return &to
}

// inBF16 pairs each input channel with the next.
func (from weights) inBF16(b *plan.Builder) weights {
	return from.derive(b, "round weights", from.narrowed(2), func(w *plan.Worker, src, dst []float32, t panel) {
		src, dst, zeros := from.columns(src, t), dst[t.offset:], w.Take(t.width)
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

// inInt8 turns the weights, which hold so many copies of each, into signed bytes with a step for each
// output. scale takes an integer sum to its value. The new bias takes out what the input's zero point adds to a sum.
func (from weights) inInt8(b *plan.Builder, input kernel.Format, bias []float32, copies int) (to weights, scale, newBias []float32) {
	scale, newBias = plan.Allocate(b.Depth(from.out)), plan.Allocate(b.Depth(from.out))
	copy(newBias, bias)
	layout, quantise := from.narrowed(4), from.quantise
	if b.Kernels.GroupsBytes() {
		layout, quantise = from.withRows(1, kernel.GroupedRows(from.groupedDepth()), 4), from.quantiseInGroups
	}
	to = from.derive(b, "quantise weights", layout, func(_ *plan.Worker, src, dst []float32, t panel) {
		steps, totals := quantise(from.columns(src, t), dst[t.offset:], t.width)
		for j, step := range steps {
			scale[t.channel+j] = step * input.Step
			newBias[t.channel+j] -= float32(totals[j]/copies) * input.Zero * scale[t.channel+j]
		}
	})
	return to, scale, newBias
}

// quantise converts a panel, and gives each column's step and the sum of its bytes.
func (f *Filter) quantise(src, dst []float32, width int) (steps []float32, totals []int) {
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
		packed := dst[(row/f.depth*ints.CeilDiv(f.depth, 4)+input/4)*width:]
		for j, weight := range src[row*width:][:width] {
			level := int(math.RoundToEven(float64(weight / steps[j])))
			packed[j] = math.Float32frombits(math.Float32bits(packed[j]) | uint32(uint8(level))<<(input%4*8))
			totals[j] += level
		}
	}
	return steps, totals
}

// groupedDepth is the number of rows of bytes in a panel, with rows of zeros to fill the last group.
func (f *Filter) groupedDepth() int {
	return ints.RoundUp(f.taps*ints.CeilDiv(f.depth, 4), kernel.GroupSteps)
}

// quantiseInGroups is quantise for [kernel.GroupBytes].
func (f *Filter) quantiseInGroups(src, dst []float32, width int) (steps []float32, totals []int) {
	levels := make([]float32, f.groupedDepth()*width)
	steps, _ = f.quantise(src, levels, width)
	for j := range steps {
		steps[j] /= kernel.GroupUnit
	}
	return steps, kernel.GroupBytes(dst, levels, width)
}
