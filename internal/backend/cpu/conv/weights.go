// Weight repacking. An algorithm that needs another layout derives it from the filter's: once, or in
// every step if the weights learn. The input gradient's is the transpose, [taps,C,F] -> [taps,F,C].

package conv

import (
	"slices"

	"github.com/cnn/cnn/internal/backend/cpu/plan"
	"github.com/cnn/cnn/internal/kernel"
)

// weights is a filter with its values.
type weights struct {
	*Filter
	values  *plan.Buffer
	changes bool // from one step to the next
}

func (c Spec) weights(values []float32) weights {
	return weights{c.filter, plan.Owned(values), c.WeightLearns}
}

// derive computes weights of another layout, a panel at a time.
func (from weights) derive(b *plan.Builder, algorithm string, to *Filter, compute func(w *plan.Worker, src, dst []float32, p panel)) weights {
	values := &plan.Buffer{Size: to.size}
	run := func(w *plan.Worker, i int) { compute(w, w.Values(from.values), w.Values(values), to.panels[i]) }
	if from.changes {
		b.Add(&plan.Step{Algorithm: algorithm, Tasks: plan.Exactly(len(to.panels)), Run: run, Uses: []*plan.Buffer{from.values, values}})
	} else {
		values, b.FixedValues = plan.Owned(plan.Allocate(to.size)), b.FixedValues+to.size
		b.Team.Each(len(to.panels), run)
	}
	return weights{to, values, from.changes}
}

// transposed swaps the inputs and outputs, and puts the taps in the given order. It moves values
// between lanes by multiplying with the identity, which needs no kernel of its own.
func (from weights) transposed(b *plan.Builder, taps []int32) weights {
	f, lanes := from.Filter, b.Kernels.Lanes
	to := newFilter(b.Target, len(taps), f.out, f.in, f.groups)
	identity := plan.Allocate(lanes * lanes)
	for i := range lanes {
		identity[i*lanes+i] = 1
	}
	columns := offsets(b, 0, axis{f.widest(), 1})
	fromRows, toRows := rowsByWidth(b, f, lanes), rowsByWidth(b, to, f.widest())
	return from.derive(b, "transpose weights", to, func(w *plan.Worker, src, dst []float32, t panel) {
		toRows := toRows[t.width]
		if f.depthwise {
			for i, tap := range taps {
				copy(dst[t.offset+i*t.width:][:t.width], src[t.channel*f.taps+int(tap)*t.width:])
			}
			return
		}
		first := slices.IndexFunc(f.panels, func(s panel) bool { return s.channel == t.input })
		for _, s := range f.panels[first:] {
			outputs, fromRows := min(s.width, t.input+to.depth-s.channel), fromRows[s.width]
			for i := 0; i < len(taps) && outputs > 0; i++ {
				for lane := 0; lane < t.width; lane += lanes {
					row := t.channel + lane - s.input
					w.Gemm(&kernel.Gemm{
						A: src[s.offset+(int(taps[i])*f.depth+row)*s.width:], Rows: columns[:outputs], Depth: fromRows[:min(lanes, f.depth-row)],
						B: identity, StrideB: lanes, Width: lanes,
						C: dst[t.offset+(i*to.depth+s.channel-t.input)*t.width+lane:], Out: toRows,
					})
				}
			}
		}
	})
}

// weightRow is the row of a panel for one of the KW*C values in row y of the kernel, or -1 outside it.
func (c Spec) weightRow(y, value int) int {
	if run := c.Kernel[1] * c.In.C; 0 <= value && value < run && y < c.Kernel[0] {
		return y*run + value
	}
	return -1
}

// gatherRows fills each row of dst from the row of src that a table names, or with zeros for -1.
func gatherRows(dst []float32, dstStride int, src []float32, srcStride int, rows []int, width int) {
	for i, row := range rows {
		if to := dst[i*dstStride:][:width]; row < 0 {
			clear(to)
		} else {
			copy(to, src[row*srcStride:])
		}
	}
}
