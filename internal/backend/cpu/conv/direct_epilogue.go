// A direct convolution with its fused epilogue: activation(x * weights + bias + residual) -> [N,OH,OW,F].

package conv

import (
	"slices"

	"github.com/cnn/cnn/internal/backend/cpu/ints"
	"github.com/cnn/cnn/internal/backend/cpu/plan"
	"github.com/cnn/cnn/internal/kernel"
)

type fusedDirect struct {
	*direct
	Epilogue
	dequantise []float32       // in int8: from an integer sum to its value, for each output
	rest       *plan.Pointwise // the activation, if the matrix kernel cannot do it
}

// emit narrows the weights, and appends the convolution's step unless it is to be inlined.
func (d *direct) emit(b *plan.Builder, e Epilogue) plan.Lazy {
	f := &fusedDirect{direct: d, Epilogue: e, rest: b.NewPointwise(nil, e.Out.Shape.C, kernel.Identity)}
	if !e.Activation.FitsGemm() {
		f.rest.Activation = e.Activation
	}
	switch d.precision {
	case kernel.Int16:
		d.weights = d.weights.inInt16(b)
	case kernel.BFloat16:
		d.weights = d.weights.inBF16(b)
	case kernel.Int8: // only in a forward pass, where each phase has all the weights
		for ph := &d.phases[0]; b.Kernels.GroupsBytes() && len(ph.taps) < d.weights.groupedDepth(); { // it is the only phase
			ph.taps = append(slices.Clip(ph.taps), ph.taps[0])
		}
		d.weights, f.dequantise, f.Bias = d.weights.inInt8(b, d.format, e.Bias, len(d.phases))
	}
	if e.Inline {
		return &inlined{f, make([]outputTables, len(b.Team.Workers))}
	}
	f.addStep(b)
	return e.Out
}

func (d *fusedDirect) addStep(b *plan.Builder) {
	// What the kernel cannot finish goes through scratch, unless it can be finished in place.
	narrowPixels, activates := d.outPixel < d.Out.Depth, !d.Activation.FitsGemm()
	viaScratch := narrowPixels || activates && d.Out.Format != plan.FP32

	d.Moments.Reserve(b.Batch, d.tile.Blocks, 1)
	s := &plan.Step{Algorithm: d.Algorithm(), Products: d.Products(), Uses: append(d.buffers(), d.weights.values)}
	s.Tasks = func(images int) int { return d.tile.Count(images) * d.parts }
	s.Run = func(w *plan.Worker, task int) {
		block := d.tile.At(task/d.parts, w.Images)
		at := block.Region(d.Out.Shape, d.Out.Depth, d.spacing[0])
		w.PrefetchNext(s, d.tile.Blocks, block)
		out := d.Out.View(w, at)
		sums := out
		if viaScratch {
			sums = d.takeResults(w, at.Extent)
		}
		shared := d.operand.stage(w, block)
		for _, p := range d.weights.part(d.parts, task%d.parts) {
			mark := w.Mark()
			x, at := d.operand.forPanel(w, block, p, shared), at.WithChannels(p.channel, min(p.width, at.Channels)) // a panel of several pixels is wider than one
			out, sums := out.From(0, 0, p.channel), sums.From(0, 0, p.channel)
			for i := range d.phases {
				d.multiply(w, x, &d.phases[i], block, p, at, sums, d.phases[i].out)
			}
			if viaScratch || activates {
				d.rest.Apply(w, out, sums, at)
			}
			d.Moments.Gather(w, task/d.parts, out, at)
			w.Release(mark)
		}
	}
	b.Add(s, d.tile.X)
}

// multiply computes one panel of one phase into some places of out, with as much of the epilogue as the kernel can do.
func (d *fusedDirect) multiply(w *plan.Worker, x []float32, ph *phase, block plan.Block, p panel, at plan.Region, out kernel.View, places []int32) {
	g := kernel.Gemm{
		A: x, Rows: ph.windows[:ph.count(block)], StrideB: p.width, Width: p.width,
		C: out.Data, Out: places, Precision: d.precision,
	}
	if d.dequantise != nil {
		g.Scale = d.dequantise[p.channel:]
	}
	g.Bias, g.Add = d.addends(w, at)
	if d.Residual != nil {
		g.FormatAdd = d.Residual.Format
	}
	rest, slab, mark := w.Values(d.weights.values)[p.offset+ph.firstTap*p.width:], slabLength(len(ph.taps), p.width), w.Mark()
	if d.precision == kernel.Int16 { // its steps come after the whole depth
		slab = len(ph.taps)
	}
	grouped := d.precision == kernel.Int8 && w.GroupsBytes()
	if grouped {
		slab = min(ints.RoundUp(slab, kernel.GroupSteps), kernel.MostGroupedDepth)
	}
	if slab < len(ph.taps) && out.Format != plan.FP32 { // only the last sum is rounded
		g.C = w.Take(int(places[len(places)-1]) + p.width)
	}
	for taps, last := ph.taps, false; !last; {
		n := min(slab, len(taps))
		g.Depth, g.B, last = taps[:n], rest, n == len(taps)
		if taps = taps[n:]; grouped {
			n = kernel.GroupedRows(n)
		}
		if rest = rest[n*p.width:]; d.weights.size > plan.CacheValues/4 {
			g.Ahead = rest[:min(n*p.width, len(rest))]
		}
		if last {
			g.C, g.FormatC = out.Data, out.Format
		}
		if last && d.Activation.FitsGemm() {
			g.Activation = d.Activation
		}
		w.Multiply(&g, d.weights.depthwise)
		g.Bias, g.Add, g.FormatAdd = nil, g.C, plan.FP32 // the next slab adds to this one
	}
	w.Release(mark)
}
