package cpu

import (
	"slices"

	"github.com/cnn/cnn/internal/kernel"
)

// weights is a filter with its values.
type weights struct {
	*filter
	*buffer
	changes bool // from one step to the next
}

// derive computes weights of another layout, a panel at a time: now, or in every step if they change.
func (p *planner) derive(algorithm string, from weights, to *filter, compute func(w *worker, from, to []float32, p panel)) weights {
	derived := weights{to, &buffer{size: to.size}, from.changes}
	run := func(w *worker, i int) { compute(w, w.values(from.buffer), w.values(derived.buffer), to.panels[i]) }
	if from.changes {
		p.add(&step{algorithm: algorithm, tasks: exactly(len(to.panels)), run: run, uses: []*buffer{from.buffer, derived.buffer}})
	} else {
		derived.own, p.fixedValues = allocate(to.size), p.fixedValues+to.size
		p.team.each(len(to.panels), run)
	}
	return derived
}

// transposed swaps a filter's inputs and outputs, and puts its taps in the given order. It moves
// values between lanes by multiplying with the identity, which needs no kernel of its own.
func (p *planner) transposed(from weights, taps []int32) weights {
	f, lanes := from.filter, p.kernels.Lanes
	to := p.newFilter(len(taps), f.out, f.in, f.groups)
	identity := allocate(lanes * lanes)
	for i := range lanes {
		identity[i*lanes+i] = 1
	}
	columns := p.offsets(0, axis{f.widest(), 1})
	fromRows, toRows := p.rowsByWidth(f, lanes), p.rowsByWidth(to, f.widest())
	return p.derive("transpose weights", from, to, func(w *worker, src, dst []float32, t panel) {
		toRows := toRows[t.width]
		if f.lanewise {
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
