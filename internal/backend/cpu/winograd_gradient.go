package cpu

import (
	"github.com/cnn/cnn/internal/kernel"
	"github.com/cnn/cnn/internal/kernel/winograd"
)

// gradientSlice is the most input channels in a task. More would push its sums far out of the
// cache, and fewer would repeat the gradient's transform too often.
const gradientSlice = 128

// winogradGradient sums the products of transformed patches and transformed gradients over the
// tiles. A task takes one panel and a slice of the input channels, so that its sums stay near the core.
func (p *planner) winogradGradient(c conv, tile scheme, dy source, weight, bias *parameter) *convGradient {
	if !bias.learns() && c.storesTransforms() {
		return p.storedGradient(c, tile, dy, weight)
	}
	t, f := p.newTiling(c, tile), c.weights.filter
	slice := p.depth(ceilDiv(c.in.C, ceilDiv(c.in.C, gradientSlice)))
	slices, row := ceilDiv(c.in.C, slice), t.patches.rowValues(slice)+t.Outputs*c.out.W*f.widest()
	terms := t.precision.Terms()
	t.patches.blocks = p.cut(t.patches.grid[0], ceilDiv(amortised*terms, t.patches.grid[1]), cacheValues/2/row)
	t.setChunk(amortised*terms, terms)
	steps := ceilDiv(t.chunk, terms)
	gradients, parts := t.outputs(dy, c.out), slices*len(f.panels)
	g := p.newConvGradient(weight, bias, gradients.count(p.batch), parts)

	depthOf := func(input int) int { return min(slice, p.depth(c.in.C)-input) }
	patches, channels := map[int][]int32{}, map[int]map[int]rowTables{} // by a slice's depth, and by its count of inputs
	for _, input := range []int{0, (slices - 1) * slice} {
		count := min(slice, c.in.C-input)
		patches[depthOf(input)] = p.places(t.patches, t.patches.grid, depthOf(input))
		channels[count] = byWidth(f, func(width int) rowTables { return p.newRowTables(p.offsets(0, axis{count, 1}), width, false) })
	}
	tiles := byWidth(f, func(width int) []int32 { return p.places(gradients, gradients.grid, width) })
	rows, inputs := p.rowsByWidth(f, steps), p.offsets(0, axis{steps, slice})

	s := t.step(c, " weight gradient")
	s.uses, s.tasks = g.buffers(), exactly(g.shards*parts)
	s.run = func(w *worker, task int) {
		shard, panel, input := task/parts, f.panels[task%parts/slices], task%slices*slice
		count, depth, rows := min(slice, c.in.C-input), depthOf(input), rows[panel.width]
		sums, v, z := t.transformed(w, count*panel.width), t.transformed(w, steps*slice), t.transformed(w, steps*panel.width)
		kept := w.used
		product := kernel.Gemm{
			A: v.Data, B: z.Data, StrideB: panel.width, Width: panel.width,
			C: sums.Data, Repeats: t.points, StepA: v.Pixel, StepB: z.Pixel, StepC: sums.Pixel, Precision: t.precision,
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
			x := t.patches.stage(w, b, input, depth, floats)
			y := gradients.stage(w, b, panel.channel, panel.width, floats)
			if parts == 1 { // otherwise a task reads only some of each pixel
				w.expect(s, gradients.blocks, b)
			}
			if input == 0 {
				g.addBias(w, shard, panel, y.Data, t.count(b)*t.Outputs*t.Outputs)
			}
			for done := 0; done < t.count(b); done += t.chunk {
				n := min(t.chunk, t.count(b)-done)
				t.overTiles(winograd.Input, kernel.Transform{
					In: x, From: patches[depth][done : done+n], Out: v, To: inputs, Channels: depth,
				})
				t.overTiles(winograd.OutputGradient, kernel.Transform{
					In: y, From: tiles[panel.width][done : done+n], Out: z, To: rows, Channels: panel.width,
				})
				product.Depth = inputs[:ceilDiv(n, terms)]
				channels[count][panel.width].multiply(w, &product, false)
				product.Add = product.C
			}
		}
		t.finishGradient(sums, g.weight.values(w, shard), f, panel, input, count)
	}
	p.add(s, c.x, dy)
	return g
}

// finishGradient turns the sums for some inputs of a panel into their part of the filter's gradient.
func (t *tiling) finishGradient(sums kernel.View, gradient []float32, f *filter, p panel, input, count int) {
	t.Run(winograd.FilterGradient, kernel.Float32, &kernel.Transform{
		In: sums, From: origin, To: origin, Channels: count * p.width,
		Out: t.square(gradient[p.offset+input*p.width:], t.Kernel, f.depth*p.width),
	})
}

// overTiles makes an operand of a product that sums over the tiles. In bfloat16 their first half is paired with the second.
func (t *tiling) overTiles(stage winograd.Stage, args kernel.Transform) {
	first := ceilDiv(len(args.From), t.precision.Terms())
	args.Partner, args.From, args.With = args.In.Data, args.From[:first], args.From[first:]
	t.Run(stage, t.precision, &args)
}
