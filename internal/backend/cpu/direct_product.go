package cpu

import "github.com/cnn/cnn/internal/kernel"

// finished is a direct convolution with its epilogue.
type finished struct {
	*direct
	epilogue
	restore []float32  // in int8: from an integer sum to its value, for each output
	rest    *pointwise // the activation, if the kernel cannot do it
}

func (p *planner) newFinished(d *direct, e epilogue) *finished {
	f := &finished{direct: d, epilogue: e, rest: p.newPointwise(nil, e.out.shape.C, kernel.Identity)}
	if !e.activation.FitsGemm() {
		f.rest.activation = e.activation
	}
	switch d.format.Precision {
	case kernel.BFloat16:
		d.weights = p.roundWeights(d.weights)
	case kernel.Int8:
		p.quantiseWeights(f)
	}
	return f
}

func (d *finished) algorithm() string {
	if d.weights.lanewise {
		return "depthwise"
	}
	return "direct" + named(d.format.Precision)
}

// direct appends the convolution's step.
func (p *planner) direct(d *finished) {
	d.moments.expect(p, d.blocks, 1)
	s := &step{algorithm: d.algorithm(), products: d.products(), uses: append(d.buffers(), d.weights.buffer)}
	s.tasks = func(images int) int { return d.count(images) * d.parts }
	s.run = func(w *worker, task int) {
		b, panels := d.at(task/d.parts, w.images), d.weights.part(d.parts, task%d.parts)
		at := b.region(d.out.shape, d.out.depth, d.spacing[0])
		w.expect(s, d.blocks, b)
		out, unfinished := d.out.view(w, at), d.outPixel < d.out.depth || !d.activation.FitsGemm()
		sums := out
		if d.outPixel < d.out.depth || unfinished && out.Format != floats {
			sums = d.takeResults(w, at.Extent)
		}
		for panel, x := range d.stageEach(w, b, panels, d.stageOperand) {
			at := at.channels(panel.channel, min(panel.width, at.Channels)) // a panel of several pixels is wider than one
			out, sums := out.From(0, 0, panel.channel), sums.From(0, 0, panel.channel)
			for i := range d.phases {
				d.multiply(w, x, &d.phases[i], b, panel, at, sums, d.phases[i].out)
			}
			if unfinished {
				d.rest.apply(w, out, sums, at)
			}
			d.moments.gather(w, task/d.parts, out, at)
		}
	}
	p.add(s, d.source)
}

// slabValues is how much of the right operand one product takes. It is read once for every few rows.
const slabValues = 16 << 10

// slabs is the length of the nearly equal runs into which a product's depth is cut.
func slabs(depth, width int) int {
	return ceilDiv(max(depth, 1), ceilDiv(max(depth, 1), max(slabValues/width, 64)))
}

// multiply computes one panel of one phase into some places of out, with as much of the epilogue as the kernel can do.
func (d *finished) multiply(w *worker, x []float32, ph *phase, b block, p panel, at region, out kernel.View, places []int32) {
	g := kernel.Gemm{
		A: x, Rows: ph.places[:ph.count(b)], StrideB: p.width, Width: p.width,
		C: out.Data, Out: places, Precision: d.format.Precision,
	}
	if d.restore != nil {
		g.Scale = d.restore[p.channel:]
	}
	g.Bias, g.Add = d.addends(w, at)
	if d.residual != nil {
		g.FormatAdd = d.residual.format
	}
	rest, slab, used := w.values(d.weights.buffer)[p.offset+ph.firstTap*p.width:], slabs(len(ph.taps), p.width), w.used
	if slab < len(ph.taps) && out.Format != floats { // only the last sum is rounded
		g.C = w.take(int(places[len(places)-1]) + p.width)
	}
	for taps, last := ph.taps, false; !last; {
		n := min(slab, len(taps))
		g.Depth, g.B, last = taps[:n], rest, n == len(taps)
		taps, rest = taps[n:], rest[n*p.width:]
		if d.weights.filter.size > cacheValues/4 {
			g.Ahead = rest[:min(slab*p.width, len(rest))]
		}
		if last {
			g.C, g.FormatC = out.Data, out.Format
		}
		if last && d.activation.FitsGemm() {
			g.Activation = d.activation
		}
		w.multiply(&g, d.weights.lanewise)
		g.Bias, g.Add, g.FormatAdd = nil, g.C, floats // the next slab adds to this one
	}
	w.used = used
}
