// The direct weight gradient is the forward product with its two tables swapped:
// [taps*C,windows] x [windows,F] -> [taps*C,F].

package conv

import (
	"github.com/cnn/cnn/internal/backend/cpu/ints"
	"github.com/cnn/cnn/internal/backend/cpu/plan"
	"github.com/cnn/cnn/internal/kernel"
)

// emitWeightGradient is for a forward product whose tile is float32.
func (d *direct) emitWeightGradient(b *plan.Builder, c Spec, dy plan.Lazy, to Gradients, precision kernel.Precision) {
	f, ph, depth, parts := c.filter, &d.phases[0], b.Depth(c.Out.C), d.parts
	if 2*f.size > b.Batch*c.In.Size()/b.Threads { // reading the input once more is cheaper than another shard
		parts = min(len(f.panels), b.Threads)
	}
	if d.tile.Images*d.tile.Rows == 1 { // there is nothing to pair
		precision = kernel.Float32
	}
	g := newShardedGradients(b.Target, f, to, d.tile.Count(b.Batch), parts)
	rows := byWidth(f, func(width int) gradientRows { return newGradientRows(b, ph.taps, width, f.depthwise) })
	s := &plan.Step{Algorithm: "direct weight gradient" + suffix(precision), Uses: g.buffers()}
	s.Products = d.Products() / float64(precision.Terms())
	s.Tasks, s.Run = plan.Exactly(g.shards*parts), func(w *plan.Worker, task int) {
		shard, panels := task/parts, f.part(parts, task%parts)
		first, end := ints.Share(d.tile.Count(w.Images), g.shards, shard)
		for _, p := range panels {
			g.clearBias(w, shard, p)
			if first == end && g.weight != nil {
				clear(g.weight.values(w, shard)[p.offset:][:len(ph.taps)*p.width])
			}
		}
		for i := first; i < end; i++ {
			w.Release(0)
			block := d.tile.At(i, w.Images)
			w.PrefetchNext(s, d.tile.Blocks, block)
			shared, windows := d.operand.stage(w, block), ph.windows[:ph.count(block)]
			if precision == kernel.BFloat16 {
				shared, windows = d.pairPixels(w, block, shared, windows)
			}
			for _, p := range panels {
				mark := w.Mark()
				x := d.operand.forPanel(w, block, p, shared)
				gradient := w.ReadContiguous(dy, block.Region(c.Out, depth, 1).WithChannels(p.channel, p.width), plan.FP32).Data
				g.addBias(w, shard, p, gradient, ph.count(block))
				if precision == kernel.BFloat16 {
					gradient = pairApart(w, gradient, len(windows)*p.width, len(windows)*p.width)
				}
				for done, slab := 0, slabLength(len(windows), p.width); done < len(windows) && g.weight != nil; done += slab {
					product := kernel.Gemm{
						A: x, Depth: windows[done:min(done+slab, len(windows))],
						B: gradient[done*p.width:], StrideB: p.width, Width: p.width, Precision: precision,
						C: g.weight.values(w, shard)[p.offset:],
					}
					if i > first || done > 0 {
						product.Add = product.C
					}
					rows[p.width].multiply(w, &product)
				}
				w.Release(mark)
			}
		}
	}
	b.Add(s, d.tile.X, dy)
	g.emitSum(b)
}

// pairPixels interleaves the second half of a block's images, or else of its rows, with the first. The
// gradient sums over pixels, so it is pixels that bf16 must take in pairs.
func (d *direct) pairPixels(w *plan.Worker, block plan.Block, x []float32, windows []int32) ([]float32, []int32) {
	units, unit := block.Rows, d.tile.RowValues(d.depth)
	if block.Images > 1 {
		units, unit = block.Images, d.tile.Pitch()*d.tile.Width*d.depth
	}
	half, taps := ints.CeilDiv(units, 2), d.phases[0].taps
	windows = windows[:half*len(windows)/units]
	reach := int(windows[len(windows)-1]+taps[len(taps)-1]) + 1 + d.weights.panels[len(d.weights.panels)-1].input
	return pairApart(w, x, ints.RoundUp(reach, w.Lanes), half*unit), windows
}

// pairApart packs each of the first n values with the one that lies apart further on, or with zero where none does.
func pairApart(w *plan.Worker, x []float32, n, apart int) []float32 {
	out, both := w.Take(n), min(max(len(x)-apart, 0)/w.Lanes*w.Lanes, n)
	w.Interleave(&kernel.Interleave{Out: out, X: x[:both], Y: x[min(apart, len(x)):]})
	clear(out[both:])
	w.Interleave(&kernel.Interleave{Out: out[both:], X: x[both:n], Y: out[both:]})
	return out
}
