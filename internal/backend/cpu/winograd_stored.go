package cpu

import (
	"github.com/cnn/cnn/internal/kernel"
	"github.com/cnn/cnn/internal/kernel/winograd"
)

// storesTransforms reports whether a weight gradient has so many channels that its tasks, which each
// take a few of them, would repeat more transforms than it costs to store them.
func (c conv) storesTransforms() bool { return c.in.C >= gradientSlice && c.out.C >= 2*gradientSlice }

// storedOperand is the transformed tiles of a whole batch, as [panels, points, rows, the panel's width].
// A row is a tile, or a pair of them in bfloat16.
type storedOperand struct {
	*buffer
	points, rows int
}

// of gives a panel's matrices from some row on.
func (o storedOperand) of(w *worker, t *tiling, p panel, row int) kernel.View {
	return t.square(w.values(o.buffer)[(p.channel*o.points*o.rows)+row*p.width:], t.Patch(), o.rows*p.width)
}

// rowsBefore is the number of rows that the first blocks of a batch make.
func (t *tiling) rowsBefore(block, images int) (rows int) {
	for i := range block {
		rows += ceilDiv(t.count(t.patches.at(i, images)), t.precision.Terms())
	}
	return rows
}

// storeTransformed appends a step that transforms every tile of a band.
func (p *planner) storeTransformed(t *tiling, stage winograd.Stage, b *band, f *filter) storedOperand {
	rows := t.rowsBefore(b.count(p.batch), p.batch) | 1 // odd, to spread the points over the cache's sets
	o := storedOperand{points: t.points, rows: rows}
	o.buffer = &buffer{size: p.depth(b.in.C) * o.points * o.rows}
	from := byWidth(f, func(width int) []int32 { return p.places(b, b.grid, width) })
	to := p.rowsByWidth(f, len(from[f.widest()]))
	s := &step{algorithm: "transform tiles", uses: []*buffer{o.buffer}}
	s.tasks = func(images int) int { return b.count(images) * len(f.panels) }
	s.run = func(w *worker, task int) {
		i, panel := task/len(f.panels), f.panels[task%len(f.panels)]
		at := b.at(i, w.images)
		t.overTiles(stage, kernel.Transform{
			In: b.stage(w, at, panel.channel, panel.width, floats), From: from[panel.width][:t.count(at)],
			Out: o.of(w, t, panel, t.rowsBefore(i, w.images)), To: to[panel.width], Channels: panel.width,
		})
	}
	p.add(s, b.source)
	return o
}

// storedGradient is [planner.winogradGradient] with each tile transformed once. It leaves the bias alone.
func (p *planner) storedGradient(c conv, tile scheme, dy source, weight *parameter) *convGradient {
	t, f, inputs := p.newTiling(c, tile), c.weights.filter, p.newFilter(1, 1, c.in.C, 1)
	t.patches.blocks = p.cut(t.patches.grid[0], 1, cacheValues/4/t.patches.rowValues(inputs.widest()))
	v := p.storeTransformed(t, winograd.Input, t.patches, inputs)
	z := p.storeTransformed(t, winograd.OutputGradient, t.outputs(dy, c.out), f)
	parts := len(inputs.panels) * len(f.panels)
	g := p.newConvGradient(weight, nil, ceilDiv(v.rows, amortised), parts)
	channels := p.offsets(0, axis{inputs.widest(), 1})
	depth, places := p.rowsByWidth(inputs, v.rows), p.rowsByWidth(f, inputs.widest())

	s := t.step(c, " weight gradient")
	s.uses, s.tasks = append(g.buffers(), v.buffer, z.buffer), exactly(g.shards*parts)
	s.run = func(w *worker, task int) {
		shard, in, out := task/parts, inputs.panels[task%len(inputs.panels)], f.panels[task%parts/len(inputs.panels)]
		first, end := share(t.rowsBefore(t.patches.count(w.images), w.images), g.shards, shard)
		count, x, y := min(in.width, c.in.C-in.channel), v.of(w, t, in, first), z.of(w, t, out, first)
		sums, slab := t.transformed(w, count*out.width), slabs(end-first, out.width)
		product := kernel.Gemm{Rows: channels[:count], StrideB: out.width, Width: out.width, Out: places[out.width], Precision: t.precision}
		w.ahead.rate = float64(in.width+out.width) / float64(count*out.width)
		for point := range t.points {
			product.C, product.Add = sums.Data[point*sums.Pixel:], nil
			for done := 0; done == 0 || done < end-first; done += slab { // an empty shard still clears its sums
				n := min(slab, end-first-done)
				product.A, product.B = x.Data[point*x.Pixel+done*in.width:], y.Data[point*y.Pixel+done*out.width:]
				product.Depth = depth[in.width][:n]
				w.ahead.ranges = append(w.ahead.ranges[:0], nextSlab(product.A, n*in.width), nextSlab(product.B, n*out.width))
				w.multiply(&product, false)
				product.Add = product.C
			}
		}
		t.finishGradient(sums, g.weight.values(w, shard), f, out, in.channel, count)
	}
	p.add(s)
	return g
}

// nextSlab is the n values after the first n, as far as there are any.
func nextSlab(values []float32, n int) []float32 { return values[n:min(2*n, len(values))] }
