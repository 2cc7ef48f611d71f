package engine

import (
	"github.com/cnn/cnn/internal/kernel"
	"github.com/cnn/cnn/internal/kernel/winograd"
)

// gradientSlice is the most input channels in a task. More would push its sums far out of the
// cache, and fewer would repeat the gradient's transform too often.
const gradientSlice = 128

// winogradGradient sums the products of transformed patches and transformed gradients over the
// tiles. A task takes one panel and a slice of the input channels, so that its sums stay near the core.
func (p *planner) winogradGradient(c conv, tile winograd.Tile, dy source, weight, bias *parameter) *convGradient {
	t, f, lanes := p.newTiling(c, tile), c.weights.filter, p.kernels.Lanes
	slice := p.depth(ceilDiv(c.in.C, ceilDiv(c.in.C, gradientSlice)))
	slices, row := ceilDiv(c.in.C, slice), t.patches.rowValues(slice)+t.Outputs*c.out.W*f.widest()
	t.patches.blocks = p.cut(t.patches.grid[0], ceilDiv(amortised, t.patches.grid[1]), cacheValues/2/row)
	t.setChunk(amortised, 1)
	gradients, parts := t.outputs(dy, c.out), slices*len(f.panels)
	g := p.newConvGradient(weight, bias, gradients.count(p.batch), parts)

	depthOf := func(input int) int { return min(slice, p.depth(c.in.C)-input) }
	patches := map[int][]int32{slice: nil, depthOf((slices - 1) * slice): nil}
	for depth := range patches {
		patches[depth] = p.places(t.patches, t.patches.grid, depth)
	}
	tiles := f.byWidth(lanes, func(width int) []int32 { return p.places(gradients, gradients.grid, width) })
	rows := f.byWidth(lanes, func(width int) []int32 { return p.offsets(0, axis{max(slice, t.chunk), width}) })
	inputs, channels := p.offsets(0, axis{t.chunk, slice}), p.offsets(0, axis{slice, 1})

	s := t.step(c, " weight gradient")
	s.uses, s.tasks = g.buffers(), exactly(g.shards*parts)
	s.run = func(w *worker, task int) {
		shard, panel, input := task/parts, f.panels[task%parts/slices], task%slices*slice
		count, depth, rows := min(slice, c.in.C-input), depthOf(input), rows[panel.width/lanes]
		point := roundUp(count*panel.width, 2*cacheLine) + cacheLine
		sums := t.square(w.take(t.points*point), t.Patch(), point)
		v, z, kept := t.transformed(w, slice), t.transformed(w, panel.width), w.used
		product := kernel.Gemm{
			A: v.Data, Rows: channels[:count], B: z.Data, StrideB: panel.width, Width: panel.width,
			C: sums.Data, Out: rows, Repeats: t.points, StepA: v.Pixel, StepB: z.Pixel, StepC: sums.Pixel,
		}
		first, end := share(gradients.count(w.images), g.shards, shard)
		if first == end {
			clear(sums.Data)
		}
		if input == 0 {
			g.clearBias(w, shard, panel)
		}
		for i := first; i < end; i++ {
			w.used = kept
			b := gradients.at(i, w.images)
			x := t.patches.view(t.patches.stage(w, b, input, depth), depth)
			y := gradients.view(gradients.stage(w, b, panel.channel, panel.width), panel.width)
			if parts == 1 { // otherwise a task reads only some of each pixel
				w.expect(s, gradients.blocks, b)
			}
			if input == 0 {
				g.addBias(w, shard, panel, y.Data, t.count(b)*t.Outputs*t.Outputs)
			}
			for done := 0; done < t.count(b); done += t.chunk {
				n := min(t.chunk, t.count(b)-done)
				t.Run(winograd.Input, &kernel.Transform{In: x, From: patches[depth][done : done+n], Out: v, To: inputs, Channels: depth})
				t.Run(winograd.OutputGradient, &kernel.Transform{In: y, From: tiles[panel.width/lanes][done : done+n], Out: z, To: rows, Channels: panel.width})
				product.Depth = inputs[:n]
				w.multiply(&product, false)
				product.Add = product.C
			}
		}
		t.Run(winograd.FilterGradient, &kernel.Transform{
			In: sums, From: origin, To: origin, Channels: count * panel.width,
			Out: t.square(g.weight.values(w, shard)[panel.offset+input*panel.width:], t.Kernel, f.depth*panel.width),
		})
	}
	p.add(s, c.x, dy)
	return g
}
