package cpu

import "github.com/cnn/cnn/internal/kernel"

// directGradient is the forward product with its tables swapped: taps are the rows, and pixels the depth.
func (p *planner) directGradient(c conv, dy source, weight, bias *parameter) *convGradient {
	d := p.newDirect(c.forwardPass(), c.out, floats)
	f, ph, depth := c.weights.filter, &d.phases[0], p.depth(c.out.C)
	if 2*f.size > p.batch*c.in.Size()/p.threads { // reading the input once more is cheaper than another shard
		d.parts = min(len(f.panels), p.threads)
	}
	precision := kernel.Float32
	if d.images*d.rows > 1 {
		precision = p.precision(c)
	}
	g := p.newConvGradient(weight, bias, d.count(p.batch), d.parts)
	rows := byWidth(f, func(width int) rowTables { return p.newRowTables(ph.taps, width, f.lanewise) })
	s := &step{algorithm: "direct weight gradient" + named(precision), uses: g.buffers()}
	s.products = d.products() / float64(precision.Terms())
	s.tasks, s.run = exactly(g.shards*d.parts), func(w *worker, task int) {
		shard, panels := task/d.parts, f.part(d.parts, task%d.parts)
		first, end := share(d.count(w.images), g.shards, shard)
		for _, panel := range panels {
			g.clearBias(w, shard, panel)
			if first == end && g.weight != nil {
				clear(g.weight.values(w, shard)[panel.offset:][:len(ph.taps)*panel.width])
			}
		}
		for i := first; i < end; i++ {
			w.used = 0
			b := d.at(i, w.images)
			places := ph.places[:ph.count(b)]
			stage := func(w *worker, b block) []float32 {
				x := d.stageOperand(w, b)
				if precision == kernel.BFloat16 {
					x, places = d.foldInHalf(w, b, x, places)
				}
				return x
			}
			w.expect(s, d.blocks, b)
			for panel, x := range d.stageEach(w, b, panels, stage) {
				gradient := w.readPacked(dy, b.region(c.out, depth, 1).channels(panel.channel, panel.width), floats).Data
				g.addBias(w, shard, panel, gradient, ph.count(b))
				if precision == kernel.BFloat16 {
					gradient = w.pairApart(gradient, len(places)*panel.width, len(places)*panel.width)
				}
				for done, slab := 0, slabs(len(places), panel.width); done < len(places) && g.weight != nil; done += slab {
					product := kernel.Gemm{
						A: x, Depth: places[done:min(done+slab, len(places))],
						B: gradient[done*panel.width:], StrideB: panel.width, Width: panel.width, Precision: precision,
						C: g.weight.values(w, shard)[panel.offset:],
					}
					if i > first || done > 0 {
						product.Add = product.C
					}
					rows[panel.width].multiply(w, &product, f.lanewise)
				}
			}
		}
	}
	p.add(s, c.x, dy)
	return g
}

// foldInHalf lays the second half of a block's images, or else of its rows, over the first. The
// gradient sums over pixels, so it is pixels that bfloat16 must take in pairs.
func (d *direct) foldInHalf(w *worker, b block, x []float32, places []int32) ([]float32, []int32) {
	units, unit := b.rows, d.rowValues(d.depth)
	if b.images > 1 {
		units, unit = b.images, d.pitch()*d.width*d.depth
	}
	half, taps := ceilDiv(units, 2), d.phases[0].taps
	places = places[:half*len(places)/units]
	reach := int(places[len(places)-1]+taps[len(taps)-1]) + 1 + d.weights.panels[len(d.weights.panels)-1].input
	return w.pairApart(x, roundUp(reach, w.Lanes), half*unit), places
}

// pairApart packs each of the first n values with the one that lies apart further on, or with zero where none does.
func (w *worker) pairApart(x []float32, n, apart int) []float32 {
	out, both := w.take(n), min(max(len(x)-apart, 0)/w.Lanes*w.Lanes, n)
	w.Interleave(&kernel.Interleave{Out: out, X: x[:both], Y: x[min(apart, len(x)):]})
	clear(out[both:])
	w.Interleave(&kernel.Interleave{Out: out[both:], X: x[both:n], Y: out[both:]})
	return out
}
