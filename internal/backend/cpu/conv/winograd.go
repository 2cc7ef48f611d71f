// Winograd convolution F(m,r), which makes m x m outputs of an r x r kernel with one product for each
// of (m+r-1)² points. A few tiles at a time go through the input transform, the matrix products
// [points][tiles,C] x [points][C,F] -> [points][tiles,F], and the output transform.

package conv

import (
	"github.com/cnn/cnn/internal/backend/cpu/plan"
	"github.com/cnn/cnn/internal/kernel"
	"github.com/cnn/cnn/internal/kernel/winograd"
)

type winogradConv struct {
	winograd.Tile
	precision kernel.Precision
}

// transformed is the precision that the transforms write. Int16 is made of their results.
func (a winogradConv) transformed() kernel.Precision {
	if a.precision == kernel.Int16 {
		return kernel.Float32
	}
	return a.precision
}

func (c Spec) suitsWinograd() bool {
	for axis, sizes := range [2][2]int{{c.In.H, c.Out.H}, {c.In.W, c.Out.W}} {
		touchesInput := c.Before[axis] < c.Kernel[axis] && sizes[1]-c.Before[axis] <= sizes[0] // every window does
		if c.Stride[axis] != 1 || c.TapStep(axis) != 1 || c.Before[axis] < 0 || !touchesInput {
			return false
		}
	}
	return c.filter.groups == 1
}

// smallChunk is the tiles in a chunk when the weights stay in the cache. It keeps the transformed tiles there too.
const smallChunk = 16

func (a winogradConv) forward(b *plan.Builder, c Spec, input plan.Lazy, plain weights, e Epilogue) plan.Lazy {
	if e.Residual != nil {
		e.Residual = b.Store(e.Residual, c.Out, plan.FP32)
	}
	t, inDepth, outDepth := a.newTiling(b.Target, c, input), b.Depth(c.In.C), e.Out.Depth
	u := t.transformWeights(b, plain)
	parts := cutIntoTasks(b.Target, t.patches, u.Filter, inDepth, t.Outputs*c.Out.W*outDepth)
	streamed, chunk := u.size > plan.CacheValues, smallChunk
	if streamed {
		chunk = amortised
	}
	t.setChunk(chunk, b.Kernels.TileRows(u.widest()/b.Kernels.Lanes))
	results := t.outputs(nil, c.Out)
	patches, tiles := newClippedWindows(b, t.patches), newClippedWindows(b, results)
	depth := inDepth / t.transformed().Terms()
	// At each point, a chunk of v is [tiles, depth], and one of m is [tiles, the widest panel].
	inputs, products := offsets(b, 0, axis{t.chunk, depth}), offsets(b, 0, axis{t.chunk, u.widest()})
	channels := offsets(b, 0, axis{u.in - 1, 1}) // without the spare row
	// The output transform only clamps, and only writes float32.
	rest, viaScratch := b.NewPointwise(nil, c.Out.C, e.Activation), !e.Activation.Clamps() || e.Out.Format != plan.FP32
	e.Moments.Reserve(b.Batch, results.Blocks, t.Outputs)

	s := t.step(c, "")
	s.Uses, s.Tasks = append(e.buffers(), u.values), func(images int) int { return results.Count(images) * parts }
	s.Run = func(w *plan.Worker, task int) {
		block, panels := results.At(task/parts, w.Images), u.part(parts, task%parts)
		inside, above, _ := t.patches.Locate(block, 0, inDepth)
		inside.Rows += (block.Images - 1) * c.In.H
		x, at := w.ReadContiguous(input, inside, plan.FP32), block.Region(c.Out, outDepth, t.Outputs)
		y, activation := e.Out.View(w, at), e.Activation
		if viaScratch {
			y, activation = w.TakeView(plan.FP32, at.Extent), kernel.Identity
		}
		in := kernel.Transform{In: x, Partner: x.Data[depth:], Corner: -above*x.Row - c.Before[1]*x.Pixel, To: inputs, Channels: depth}
		v, m, weights := t.takeMatrices(w, t.chunk*depth), t.takeMatrices(w, t.chunk*u.widest()), w.Values(u.values)
		w.PrefetchNext(s, results.Blocks, block)
		for done := 0; done < t.count(block); done += t.chunk {
			n := min(t.chunk, t.count(block)-done)
			in.Out, in.From, in.Missing = v, patches.starts[done:done+n], patches.missing(block)[done:]
			in.With = in.From
			t.Run(winograd.Input, t.transformed(), &in)
			for point := 0; point < t.points && t.precision == kernel.Int16; point++ {
				rows := v.Data[point*v.Pixel:]
				w.QuantiseRows(&kernel.Quantise{Out: rows, X: rows, Channels: depth, From: inputs[:n], To: inputs, Taps: oneTile})
			}
			for _, p := range panels {
				g := kernel.Gemm{
					A: v.Data, Rows: inputs[:n], Depth: channels, B: weights[p.offset:], StrideB: p.width, Width: p.width,
					C: m.Data, Out: products, Repeats: t.points, StepA: v.Pixel, StepB: u.depth * p.width, StepC: m.Pixel, Precision: t.precision,
				}
				if streamed {
					multiplyStreaming(w, g)
				} else {
					w.Multiply(&g, false)
				}
				out := kernel.Transform{
					In: m, From: products[:n], Out: y.From(0, 0, p.channel), To: tiles.starts[done:], Missing: tiles.missing(block)[done:],
					Channels: p.width, Activation: activation,
				}
				out.Bias, out.Add = e.addends(w, at.WithChannels(p.channel, p.width))
				t.Run(winograd.Output, kernel.Float32, &out)
			}
		}
		at = at.WithChannels(span(panels))
		if viaScratch {
			rest.Apply(w, e.Out.View(w, at), y.From(0, 0, at.Channel), at)
		}
		e.Moments.Gather(w, task/parts, e.Out.View(w, at), at)
	}
	b.Add(s, input)
	return e.Out
}

// inputGradient is the convolution of dy with the filter transposed and turned about.
func (a winogradConv) inputGradient(b *plan.Builder, c Spec, dy plan.Lazy, w weights, dx *plan.Tensor) {
	a.forward(b, c.transposed(), dy, w.transposed(b, offsets(b, w.taps-1, axis{w.taps, -1})), Epilogue{Out: dx})
}

// transformWeights gives a filter with a tap for each point. Each has a spare row, or else the points,
// which are written side by side, would all fall into one set of the cache. In bf16 the first half of
// the inputs is paired with the second. In int16 the spare row has the steps.
func (t *tiling) transformWeights(b *plan.Builder, plain weights) weights {
	f, rows := plain.Filter, plain.in/t.precision.Terms()
	return plain.derive(b, "transform weights", newFilter(b.Target, t.points, rows+1, f.out, 1), func(w *plan.Worker, src, dst []float32, p panel) {
		src, matrix := f.columns(src, p), f.in/t.transformed().Terms()*p.width
		out := matrices(dst[p.offset:], t.Patch(), (rows+1)*p.width)
		wide := out
		if t.precision == kernel.Int16 {
			wide = t.takeMatrices(w, matrix)
		}
		t.Run(winograd.Filter, t.transformed(), &kernel.Transform{
			In: matrices(src, t.Kernel, f.in*p.width), From: oneTile, Partner: src[matrix:], With: oneTile, Out: wide, To: oneTile, Channels: matrix,
		})
		for point := 0; point < t.points && t.precision == kernel.Int16; point++ {
			w.QuantiseColumns(&kernel.Quantise{Out: out.Data[point*out.Pixel:], X: wide.Data[point*wide.Pixel:], Channels: p.width, Pairs: rows})
		}
	})
}

// multiplyStreaming makes a product's repeats one by one, and fetches the weights of each during the one before.
func multiplyStreaming(w *plan.Worker, g kernel.Gemm) {
	repeats := g.Repeats
	g.Repeats = 1
	for range repeats {
		rest := g.B[g.StepB:]
		g.Ahead = rest[:min(g.StepB, len(rest))]
		w.Gemm(&g)
		g.A, g.B, g.C = g.A[g.StepA:], rest, g.C[g.StepC:]
	}
}
