// Winograd's weight gradient sums transformed patches times transformed gradients over the tiles,
// [points][C,tiles] x [points][tiles,F] -> [points][C,F], and transforms that back to [r,r,C,F].

package conv

import (
	"github.com/cnn/cnn/internal/backend/cpu/ints"
	"github.com/cnn/cnn/internal/backend/cpu/plan"
	"github.com/cnn/cnn/internal/kernel"
	"github.com/cnn/cnn/internal/kernel/winograd"
)

// gradientSlice is the most input channels in a task. More would push its sums far out of the
// cache, and fewer would repeat the gradient's transform too often.
const gradientSlice = 128

// gradientWidth is the most output channels in a task, unless one panel has more. They share the input's transform.
const gradientWidth, mostPanels = 96, 6

// weightGradient gives a task a few panels and a slice of the input channels, so that its sums stay near the core.
func (a winogradConv) weightGradient(b *plan.Builder, c Spec, x, dy plan.Lazy, to Gradients) {
	t, f := a.newTiling(b.Target, c, x), c.filter
	slice := b.Depth(ints.CeilDiv(c.In.C, ints.CeilDiv(c.In.C, gradientSlice)))
	slices, row := ints.CeilDiv(c.In.C, slice), t.patches.RowValues(slice)+t.Outputs*c.Out.W*f.widest()
	terms, inDepth := t.precision.Terms(), b.Depth(c.In.C)
	t.patches.Blocks = b.Cut(t.patches.Grid[0], ints.CeilDiv(amortised*terms, t.patches.Grid[1]), plan.CacheValues/2/row)
	t.setChunk(amortised*terms, terms)
	steps := ints.CeilDiv(t.chunk, terms)
	groups := ints.CeilDiv(len(f.panels), min(max(gradientWidth/b.Kernels.MaxWidth(), 1), mostPanels))
	gradients, parts := t.outputs(dy, c.Out), slices*groups
	g := newShardedGradients(b.Target, f, to, gradients.Count(b.Batch), parts)

	patches, channels := map[int][]int32{}, map[int]map[int]gradientRows{} // by a slice's depth, and by its count of inputs
	for _, input := range []int{0, (slices - 1) * slice} {
		count, depth := min(slice, c.In.C-input), min(slice, inDepth-input)
		patches[depth] = windowStarts(b, t.patches, t.patches.Grid, depth)
		channels[count] = byWidth(f, func(width int) gradientRows { return newGradientRows(b, offsets(b, 0, axis{count, 1}), width, false) })
	}
	tiles := byWidth(f, func(width int) []int32 { return windowStarts(b, gradients, gradients.Grid, width) })
	rows, inputs := rowsByWidth(b, f, steps), offsets(b, 0, axis{steps, slice})

	s := t.step(c, " weight gradient")
	s.Uses, s.Tasks = g.buffers(), plan.Exactly(g.shards*parts)
	s.Run = func(w *plan.Worker, task int) {
		shard, panels, input := task/parts, f.part(groups, task%parts/slices), task%slices*slice
		count, depth := min(slice, c.In.C-input), min(slice, inDepth-input)
		channel, width := span(panels)
		sums, v, z := t.takeMatrices(w, count*width), t.takeMatrices(w, steps*slice), t.takeMatrices(w, steps*f.widest())
		sumsOf := func(p panel) kernel.View { return sums.From(0, 0, (p.channel-channel)*count) }
		mark := w.Mark()
		first, end := ints.Share(gradients.Count(w.Images), g.shards, shard)
		if first == end {
			clear(sums.Data)
		}
		for i := 0; i < len(panels) && input == 0; i++ {
			g.clearBias(w, shard, panels[i])
		}
		for i := first; i < end; i++ {
			w.Release(mark)
			block := gradients.At(i, w.Images)
			x := t.patches.Stage(w, block, input, depth, plan.FP32)
			var y [mostPanels]kernel.View
			for k, p := range panels {
				if y[k] = gradients.Stage(w, block, p.channel, p.width, plan.FP32); input == 0 {
					g.addBias(w, shard, p, y[k].Data, t.count(block)*t.Outputs*t.Outputs)
				}
			}
			if parts == 1 { // otherwise a task reads only some of each pixel
				w.PrefetchNext(s, gradients.Blocks, block)
			}
			for done := 0; done < t.count(block); done += t.chunk {
				n := min(t.chunk, t.count(block)-done)
				t.transformTiles(winograd.Input, kernel.Transform{
					In: x, From: patches[depth][done : done+n], Out: v, To: inputs, Channels: depth,
				})
				for k, p := range panels {
					t.transformTiles(winograd.OutputGradient, kernel.Transform{
						In: y[k], From: tiles[p.width][done : done+n], Out: z, To: rows[p.width], Channels: p.width,
					})
					product := kernel.Gemm{
						A: v.Data, B: z.Data, Depth: inputs[:ints.CeilDiv(n, terms)], StrideB: p.width, Width: p.width,
						C: sumsOf(p).Data, Repeats: t.points, StepA: v.Pixel, StepB: z.Pixel, StepC: sums.Pixel, Precision: t.precision,
					}
					if i > first || done > 0 {
						product.Add = product.C
					}
					channels[count][p.width].multiply(w, &product)
				}
			}
		}
		for _, p := range panels {
			t.transformSums(sumsOf(p), g.weight.values(w, shard), f, p, input, count)
		}
	}
	b.Add(s, x, dy)
	g.emitSum(b)
}

// transformTiles makes an operand of a product that sums over the tiles. In bf16 their first half is paired with the second.
func (t *tiling) transformTiles(stage winograd.Stage, args kernel.Transform) {
	first := ints.CeilDiv(len(args.From), t.precision.Terms())
	args.Partner, args.From, args.With = args.In.Data, args.From[:first], args.From[first:]
	t.Run(stage, t.precision, &args)
}

// transformSums turns the sums for some inputs of a panel into their part of the filter's gradient.
func (t *tiling) transformSums(sums kernel.View, gradient []float32, f *Filter, p panel, input, count int) {
	t.Run(winograd.FilterGradient, kernel.Float32, &kernel.Transform{
		In: sums, From: oneTile, To: oneTile, Channels: count * p.width,
		Out: matrices(gradient[p.offset+input*p.width:], t.Kernel, f.depth*p.width),
	})
}
