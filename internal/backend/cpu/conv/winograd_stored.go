// Non-fused Winograd weight gradient. Two steps store the transformed tiles of the whole batch, and a
// third multiplies them: [points][C,tiles] x [points][tiles,F] -> [points][C,F].

package conv

import (
	"github.com/cnn/cnn/internal/backend/cpu/ints"
	"github.com/cnn/cnn/internal/backend/cpu/plan"
	"github.com/cnn/cnn/internal/kernel"
	"github.com/cnn/cnn/internal/kernel/winograd"
)

// storedWinograd gives no gradient for the bias.
type storedWinograd struct{ winogradConv }

// forWeightGradient stores the transforms where there are so many channels that the tasks, which each
// take a few of them, would repeat more transforms than it costs to store them.
func (a winogradConv) forWeightGradient(c Spec) everyPass {
	if !c.BiasLearns && c.In.C >= gradientSlice && c.Out.C >= 2*gradientSlice {
		return storedWinograd{a}
	}
	return a
}

func (a storedWinograd) weightGradient(b *plan.Builder, c Spec, x, dy plan.Lazy, to Gradients) {
	t, f, inputs := a.newTiling(b.Target, c, x), c.filter, newFilter(b.Target, 1, 1, c.In.C, 1)
	t.patches.Blocks = b.Cut(t.patches.Grid[0], 1, plan.CacheValues/4/t.patches.RowValues(inputs.widest()))
	v := t.storeTransformed(b, winograd.Input, t.patches, inputs)
	z := t.storeTransformed(b, winograd.OutputGradient, t.outputs(dy, c.Out), f)
	parts := len(inputs.panels) * len(f.panels)
	g := newShardedGradients(b.Target, f, to, ints.CeilDiv(v.rows, amortised), parts)
	channels := offsets(b, 0, axis{inputs.widest(), 1})
	depth, places := rowsByWidth(b, inputs, v.rows), rowsByWidth(b, f, inputs.widest())

	s := t.step(c, " weight gradient")
	s.Uses, s.Tasks = append(g.buffers(), v.Buffer, z.Buffer), plan.Exactly(g.shards*parts)
	s.Run = func(w *plan.Worker, task int) {
		shard, in, out := task/parts, inputs.panels[task%len(inputs.panels)], f.panels[task%parts/len(inputs.panels)]
		first, end := ints.Share(t.rowsBefore(t.patches.Count(w.Images), w.Images), g.shards, shard)
		count, x, y := min(in.width, c.In.C-in.channel), v.of(w, in, first), z.of(w, out, first)
		sums, slab := t.takeMatrices(w, count*out.width), slabLength(end-first, out.width)
		product := kernel.Gemm{Rows: channels[:count], StrideB: out.width, Width: out.width, Out: places[out.width], Precision: t.precision}
		rate := float64(in.width+out.width) / float64(count*out.width)
		for point := range t.points {
			product.C, product.Add = sums.Data[point*sums.Pixel:], nil
			for done := 0; done == 0 || done < end-first; done += slab { // an empty shard still clears its sums
				n := min(slab, end-first-done)
				product.A, product.B = x.Data[point*x.Pixel+done*in.width:], y.Data[point*y.Pixel+done*out.width:]
				product.Depth = depth[in.width][:n]
				w.Prefetch(nextSlab(product.A, n*in.width), nextSlab(product.B, n*out.width), rate)
				w.Multiply(&product, false)
				product.Add = product.C
			}
		}
		t.transformSums(sums, g.weight.values(w, shard), f, out, in.channel, count)
	}
	b.Add(s)
	g.emitSum(b)
}

// nextSlab is the n values after the first n, as far as there are any.
func nextSlab(values []float32, n int) []float32 { return values[n:min(2*n, len(values))] }

// storedTiles is the transformed tiles of a whole batch, as [panels, side, side, rows, the panel's width].
// A row is a tile, or a pair of them in bf16.
type storedTiles struct {
	*plan.Buffer
	side, rows int
}

// of gives a panel's matrices from some row on.
func (o storedTiles) of(w *plan.Worker, p panel, row int) kernel.View {
	return matrices(w.Values(o.Buffer)[p.channel*o.side*o.side*o.rows+row*p.width:], o.side, o.rows*p.width)
}

// rowsBefore is the number of rows that the first blocks of a batch make.
func (t *tiling) rowsBefore(blocks, images int) int {
	if blocks == 0 {
		return 0
	}
	rowsOf := func(block int) int { return ints.CeilDiv(t.count(t.patches.At(block, images)), t.precision.Terms()) }
	// Before the last, the blocks that end an image are alike, and so are the others.
	last, perImage := blocks-1, t.patches.Count(1)
	return last/perImage*rowsOf(perImage-1) + (last-last/perImage)*rowsOf(0) + rowsOf(last)
}

// storeTransformed appends a step that transforms every window over a tensor, in the panels of f.
func (t *tiling) storeTransformed(b *plan.Builder, stage winograd.Stage, tile *plan.InputTile, f *Filter) storedTiles {
	rows := t.rowsBefore(tile.Count(b.Batch), b.Batch) | 1 // odd, to spread the points over the cache's sets
	o := storedTiles{&plan.Buffer{Size: b.Depth(tile.In.C) * t.points * rows}, t.Patch(), rows}
	from := byWidth(f, func(width int) []int32 { return windowStarts(b, tile, tile.Grid, width) })
	to := rowsByWidth(b, f, len(from[f.widest()]))
	s := &plan.Step{Algorithm: "transform tiles", Uses: []*plan.Buffer{o.Buffer}}
	s.Tasks = func(images int) int { return tile.Count(images) * len(f.panels) }
	s.Run = func(w *plan.Worker, task int) {
		i, p := task/len(f.panels), f.panels[task%len(f.panels)]
		block := tile.At(i, w.Images)
		t.transformTiles(stage, kernel.Transform{
			In: tile.Stage(w, block, p.channel, p.width, plan.FP32), From: from[p.width][:t.count(block)],
			Out: o.of(w, p, t.rowsBefore(i, w.Images)), To: to[p.width], Channels: p.width,
		})
	}
	b.Add(s, tile.X)
	return o
}
