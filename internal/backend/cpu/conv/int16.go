// Direct convolution in int16. Each window is gathered into a row and quantised by a step of its own, so
// tensors stay float32 and need no calibration: [windows,taps*C] x [taps*C,F] -> [windows,F].

package conv

import (
	"github.com/cnn/cnn/internal/backend/cpu/plan"
	"github.com/cnn/cnn/internal/kernel"
)

type im2colInt16 struct{}

// int16Share is the share of float32's time that a product of so many taps takes in int16, or 1 if that is not
// wanted or no faster. A row may have no spare channels, which would count in its length.
func (c Spec) int16Share(t plan.Target, taps int) float64 {
	const product, quantise, root = 0.33, 1.5, 30 // cycles for a vector of each, and for a row
	wanted, lanes := t.Int16 || c.quantised(t) && t.Kernels.Has(kernel.Int16), t.Kernels.Lanes
	if !wanted || t.Training || c.filter.groups != 1 || c.In.C%lanes != 0 {
		return 1
	}
	depth, out := float64(taps*c.In.C), float64(t.Depth(c.Out.C)/lanes)
	cycles := out*(depth*product+tileEdgeCycles) + depth/float64(lanes)*quantise + root
	return min(cycles/(out*depth*productCycles), 1)
}

// directInt16Share is that of the direct convolution, for which bytes are faster still.
func (c Spec) directInt16Share(t plan.Target) float64 {
	if c.format(t) != plan.FP32 {
		return 1
	}
	return c.int16Share(t, c.filter.taps)
}

func (im2colInt16) forward(b *plan.Builder, c Spec, x plan.Lazy, w weights, e Epilogue) plan.Lazy {
	p := c.forwardPhases(x, w)
	words := p.weights.taps * p.in.C / 2
	d, stride := &direct{tile: p.inputTile(), depth: p.in.C}, words+b.Kernels.Lanes // with room for the step
	d.parts = cutIntoTasks(b.Target, d.tile, p.weights.Filter, d.depth, p.rowValues(b.Target)+p.out.W*stride)
	ph := &p.tabulate(b, d).phases[0]
	rows := &int16Operand{tile: d.tile, phase: ph, stride: stride, from: ph.windows}
	for i := 0; i < len(ph.taps); i += p.in.C {
		rows.taps = append(rows.taps, ph.taps[i])
	}
	ph.windows, ph.taps = offsets(b, 0, axis{len(ph.windows), stride}), offsets(b, 0, axis{words, 1})
	d.operand, d.precision = rows, kernel.Int16
	return d.emit(b, e)
}

// int16Operand stages a row for each window.
type int16Operand struct {
	sharedByPanels
	tile       *plan.InputTile
	phase      *phase
	from, taps []int32 // in the tile
	stride     int
}

func (o *int16Operand) stage(w *plan.Worker, at plan.Block) []float32 {
	count, channels := o.phase.count(at), o.tile.In.C
	rows, mark := w.Take(count*o.stride), w.Mark()
	w.QuantiseRows(&kernel.Quantise{
		Out: rows, X: o.tile.Stage(w, at, 0, channels, plan.FP32).Data, Channels: channels,
		From: o.from[:count], To: o.phase.windows, Taps: o.taps,
	})
	w.Release(mark)
	return rows
}

// inInt16 has one tap, whose rows are pairs of weights, and last their steps.
func (from weights) inInt16(b *plan.Builder) weights {
	pairs := from.taps * from.depth / 2
	return from.derive(b, "quantise weights", newFilter(b.Target, 1, pairs+1, from.out, 1), func(w *plan.Worker, src, dst []float32, p panel) {
		w.QuantiseColumns(&kernel.Quantise{Out: dst[p.offset:], X: from.columns(src, p), Channels: p.width, Pairs: pairs})
	})
}
