package cpu

import (
	"github.com/cnn/cnn/internal/kernel"
	"github.com/cnn/cnn/internal/kernel/winograd"
)

// smallChunk is the tiles in a chunk when the weights stay in the cache. It keeps the transformed tiles there too.
const smallChunk = 16

// transformedWeights is a filter with a tap for each point. Each has a spare row, or else the points,
// which are written side by side, would all fall into one set of the cache. In bfloat16 the
// first half of the inputs is paired with the second.
func (p *planner) transformedWeights(plain weights, t *tiling) weights {
	f, rows := plain.filter, plain.in/t.precision.Terms()
	return p.derive("transform weights", plain, p.newFilter(t.points, rows+1, f.out, 1), func(_ *worker, from, to []float32, panel panel) {
		from, matrix := f.columns(from, panel), rows*panel.width
		t.Run(winograd.Filter, t.precision, &kernel.Transform{
			In: t.square(from, t.Kernel, f.in*panel.width), From: origin, Partner: from[matrix:], With: origin,
			Out: t.square(to[panel.offset:], t.Patch(), matrix+panel.width), To: origin, Channels: matrix,
		})
	})
}

// winograd appends a convolution that takes a few tiles at a time through the input transform, one
// matrix product for each point, and the output transform.
func (p *planner) winograd(c conv, tile scheme, e epilogue) {
	if e.residual != nil {
		e.residual = p.store(e.residual, c.out)
	}
	t, inDepth, outDepth := p.newTiling(c, tile), p.depth(c.in.C), e.out.depth
	u := p.transformedWeights(c.weights, t)
	parts := p.cutConv(t.patches, u.filter, inDepth, t.Outputs*c.out.W*outDepth)
	streamed, chunk := u.filter.size > cacheValues, smallChunk
	if streamed {
		chunk = amortised
	}
	t.setChunk(chunk, p.kernels.TileRows(u.widest()/p.kernels.Lanes))
	results := t.outputs(nil, c.out)
	patches, tiles := p.newSquares(t.patches), p.newSquares(results)
	depth := inDepth / t.precision.Terms()
	// At each point, a chunk of v is [tiles, depth], and one of m is [tiles, the widest panel].
	inputs, products := p.offsets(0, axis{t.chunk, depth}), p.offsets(0, axis{t.chunk, u.widest()})
	channels := p.offsets(0, axis{u.in - 1, 1}) // without the spare row
	rest, unfinished := p.newPointwise(nil, c.out.C, e.activation), !e.activation.Clamps() || e.out.format != floats
	e.moments.expect(p, results.blocks, t.Outputs)

	s := t.step(c, "")
	s.uses, s.tasks = append(e.buffers(), u.buffer), func(images int) int { return results.count(images) * parts }
	s.run = func(w *worker, task int) {
		b, panels := results.at(task/parts, w.images), u.part(parts, task%parts)
		inside, above, _ := t.patches.locate(b, 0, inDepth)
		inside.Rows += (b.images - 1) * c.in.H
		x, at := w.readPacked(c.x, inside, floats), b.region(c.out, outDepth, t.Outputs)
		y, activation := e.out.view(w, at), e.activation
		if unfinished {
			y, activation = w.takeView(at.Extent), kernel.Identity
		}
		in := kernel.Transform{In: x, Partner: x.Data[depth:], Corner: -above*x.Row - c.Before[1]*x.Pixel, To: inputs, Channels: depth}
		v, m, weights := t.transformed(w, t.chunk*depth), t.transformed(w, t.chunk*u.widest()), w.values(u.buffer)
		w.expect(s, results.blocks, b)
		for done := 0; done < t.count(b); done += t.chunk {
			n := min(t.chunk, t.count(b)-done)
			in.Out, in.From, in.Missing = v, patches.places[done:done+n], patches.missing(b)[done:]
			in.With = in.From
			t.Run(winograd.Input, t.precision, &in)
			for _, panel := range panels {
				g := kernel.Gemm{
					A: v.Data, Rows: inputs[:n], Depth: channels, B: weights[panel.offset:], StrideB: panel.width, Width: panel.width,
					C: m.Data, Out: products, Repeats: t.points, StepA: v.Pixel, StepB: u.depth * panel.width, StepC: m.Pixel, Precision: t.precision,
				}
				if streamed {
					multiplyStreaming(w, g)
				} else {
					w.multiply(&g, false)
				}
				out := kernel.Transform{
					In: m, From: products[:n], Out: y.From(0, 0, panel.channel), To: tiles.places[done:], Missing: tiles.missing(b)[done:],
					Channels: panel.width, Activation: activation,
				}
				out.Bias, out.Add = e.addends(w, at.channels(panel.channel, panel.width))
				t.Run(winograd.Output, kernel.Float32, &out)
			}
		}
		at = at.channels(span(panels))
		if unfinished {
			rest.apply(w, e.out.view(w, at), y.From(0, 0, at.channel), at)
		}
		e.moments.gather(w, task/parts, e.out.view(w, at), at)
	}
	p.add(s, c.x)
}

// multiplyStreaming makes a product's repeats one by one, and fetches the weights of each during the one before.
func multiplyStreaming(w *worker, g kernel.Gemm) {
	repeats := g.Repeats
	g.Repeats = 1
	for range repeats {
		rest := g.B[g.StepB:]
		g.Ahead = rest[:min(g.StepB, len(rest))]
		w.Gemm(&g)
		g.A, g.B, g.C = g.A[g.StepA:], rest, g.C[g.StepC:]
	}
}
