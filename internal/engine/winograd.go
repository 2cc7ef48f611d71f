package engine

import (
	"fmt"

	"github.com/cnn/cnn/internal/kernel"
	"github.com/cnn/cnn/internal/kernel/winograd"
)

// scheme is a tile, and the precision of its products.
type scheme struct {
	winograd.Tile
	precision kernel.Precision
}

// winogradTile picks the tile that should be fastest for a convolution, and reports whether it beats
// the direct one. The model counts cycles for the batch, and measures nothing, so that the choice
// is the same in every run. A weight gradient reads no weights.
func (p *planner) winogradTile(c conv, readsWeights bool) (best scheme, faster bool) {
	const (
		product   = 0.5  // for a vector
		tileEdge  = 3.0  // to start and end a vector's sum, in products
		transform = 4.5  // for a vector of a patch
		copying   = 3.0  // for a vector
		fetch     = 12.0 // for a vector of weights, from beyond the core's cache
		repack    = 6.0  // for a vector of weights that change
	)
	if c.Stride != [2]int{1, 1} || c.dilation(0) != 1 || c.dilation(1) != 1 || c.weights.groups != 1 || min(c.Before[0], c.Before[1]) < 0 {
		return best, false
	}
	lanes, batch, narrowest := p.kernels.Lanes, float64(p.batch), p.precision(c)
	if narrowest == kernel.Int8 {
		batch = 1 // A quantised model rounds coarsely, and should round alike at every batch.
	}
	in, out := float64(ceilDiv(c.in.C, lanes)), float64(ceilDiv(c.out.C, lanes))
	weights, pixels := float64(c.in.C)*out, batch*float64(c.out.H*c.out.W)
	multiply := func(rows, points float64) float64 {
		if !readsWeights || points*weights*float64(lanes) < float64(cacheValues) {
			return rows * points * weights * product
		}
		return points * weights * max(rows*product+fetch/8, fetch)
	}
	least := multiply(pixels, float64(c.weights.taps)/float64(narrowest.Terms()))
	for _, tile := range winograd.Tiles {
		points, precision := float64(tile.Patch()*tile.Patch()), kernel.Float32
		// A weight gradient takes its tiles in pairs, and the other passes their vectors of channels.
		if narrowest != kernel.Float32 && p.kernels.Has(kernel.BFloat16) && tile.SuitsBFloat16() && (!readsWeights || c.in.C%(2*lanes) == 0) {
			precision = kernel.BFloat16
		}
		tiles := batch * float64(ceilDiv(c.out.H, tile.Outputs)*ceilDiv(c.out.W, tile.Outputs))
		cost := multiply(tiles, points/float64(precision.Terms())) + tiles*points*((in+out)*transform+out*tileEdge*product) + pixels*(in+out)*copying
		if c.weights.changes {
			cost += points * weights * repack
		}
		if c.Kernel == [2]int{tile.Kernel, tile.Kernel} && cost < least {
			best, faster, least = scheme{tile, precision}, true, cost
		}
	}
	return best, faster
}

// tiling is a convolution seen as a window that is a tile's patch, and slides by a tile's outputs.
type tiling struct {
	scheme
	*kernel.Transforms
	patches *band // of the input
	points  int
	chunk   int // tiles that go through the transforms and products together
}

func (p *planner) newTiling(c conv, tile scheme) *tiling {
	side, step := tile.Patch(), tile.Outputs
	window := Window{Kernel: [2]int{side, side}, Stride: [2]int{step, step}, Before: c.Before}
	return &tiling{
		scheme: tile, Transforms: p.kernels.Winograd(tile.Tile), points: side * side,
		patches: window.band(c.x, c.in, Shape{H: ceilDiv(c.out.H, step), W: ceilDiv(c.out.W, step)}),
	}
}

// setChunk cuts a block's tiles into equal chunks of about so many, in whole tiles of the matrix kernel.
func (t *tiling) setChunk(about, rows int) {
	tiles := t.count(t.patches.at(0, t.patches.images))
	t.chunk = min(roundUp(ceilDiv(tiles, max((tiles+about/2)/about, 1)), rows), tiles)
}

func (t *tiling) count(b block) int { return b.images * b.rows * t.patches.grid[1] }

// outputs is the band of a tensor that the tiles cover without overlap.
func (t *tiling) outputs(s source, shape Shape) *band {
	step := [2]int{t.Outputs, t.Outputs}
	b := Window{Kernel: step, Stride: step}.band(s, shape, Shape{H: t.patches.grid[0], W: t.patches.grid[1]})
	b.blocks = t.patches.blocks
	return b
}

// transformed gives scratch for a matrix of so many values at each point.
func (t *tiling) transformed(w *worker, values int) kernel.View {
	point := roundUp(values, 2*cacheLine) + cacheLine // odd, to spread the points over the cache's sets
	return t.square(w.take(t.points*point), t.Patch(), point)
}

// square views data as so many matrices a side.
func (t *tiling) square(data []float32, side, matrix int) kernel.View {
	return kernel.View{Data: data, Pixel: matrix, Row: side * matrix}
}

func (t *tiling) step(c conv, suffix string) *step {
	return &step{
		algorithm: fmt.Sprintf("Winograd F(%d,%d)%s", t.Outputs, t.Kernel, suffix+named(t.precision)),
		products:  float64(t.patches.grid[0]*t.patches.grid[1]*t.points) * float64(c.in.C*c.out.C) / float64(t.precision.Terms()),
	}
}

// origin is the table for a transform of one square.
var origin = []int32{0}

// smallChunk is the tiles in a chunk when the weights stay in the cache. It keeps the transformed tiles there too.
const smallChunk = 16

// transformedWeights is a filter with a tap for each point. Each has a spare row, or else the points,
// which are written side by side, would all fall into one set of the cache. In bfloat16 the
// first half of the inputs is paired with the second.
func (p *planner) transformedWeights(plain weights, t *tiling) weights {
	f, rows := plain.filter, plain.in/t.precision.Terms()
	return p.derive("transform weights", plain, p.newFilter(t.points, rows+1, f.out, 1), func(_ *worker, from, to []float32, panel panel) {
		from, matrix := from[panel.channel*f.taps*f.in:], rows*panel.width
		t.Run(winograd.Filter, t.precision, &kernel.Transform{
			In: t.square(from, t.Kernel, f.in*panel.width), From: origin, Partner: from[matrix:], With: origin,
			Out: t.square(to[panel.offset:], t.Patch(), matrix+panel.width), To: origin, Channels: matrix,
		})
	})
}

// winograd appends a convolution that takes a few tiles at a time through the input transform, one
// matrix product for each point, and the output transform.
func (p *planner) winograd(c conv, tile scheme, e epilogue) {
	t, inDepth, outDepth := p.newTiling(c, tile), p.depth(c.in.C), e.out.depth
	u := p.transformedWeights(c.weights, t)
	parts := p.cutConv(t.patches, u.filter, inDepth, t.Outputs*c.out.W*outDepth)
	streamed := u.filter.size > cacheValues
	if rows := p.kernels.TileRows(u.widest() / p.kernels.Lanes); streamed {
		t.setChunk(amortised, rows)
	} else {
		t.setChunk(smallChunk, rows)
	}
	results := t.outputs(nil, c.out)
	patches, tiles := p.places(t.patches, t.patches.grid, inDepth), p.places(results, results.grid, outDepth)
	depth := inDepth / t.precision.Terms()
	inputs, products, channels := p.offsets(0, axis{t.chunk, depth}), p.offsets(0, axis{t.chunk, u.widest()}), p.offsets(0, axis{u.in - 1, 1})
	finish := p.newPointwise(nil, c.out.C, e.activation)
	if e.bias != nil {
		finish.shift = e.bias
	}
	e.moments.expect(p, results.blocks, t.Outputs)

	s := t.step(c, "")
	s.uses, s.tasks = append(e.buffers(), u.buffer), func(images int) int { return results.count(images) * parts }
	s.run = func(w *worker, task int) {
		b, panels := results.at(task/parts, w.images), u.part(parts, task%parts)
		x := t.patches.view(t.patches.stage(w, b, 0, inDepth), inDepth)
		y := w.takeView(kernel.Extent{Rows: (b.images-1)*results.pitch() + b.rows*t.Outputs, Pixels: results.width, Channels: outDepth})
		v, m, weights := t.transformed(w, t.chunk*depth), t.transformed(w, t.chunk*u.widest()), w.values(u.buffer)
		w.expect(s, results.blocks, b)
		for done := 0; done < t.count(b); done += t.chunk {
			n := min(t.chunk, t.count(b)-done)
			from := patches[done : done+n]
			t.Run(winograd.Input, t.precision, &kernel.Transform{In: x, From: from, Partner: x.Data[depth:], With: from, Out: v, To: inputs, Channels: depth})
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
				t.Run(winograd.Output, kernel.Float32, &kernel.Transform{In: m, From: products[:n], Out: y.From(0, 0, panel.channel), To: tiles[done:], Channels: panel.width})
			}
		}
		at := b.region(c.out, outDepth, t.Outputs).channels(span(panels))
		for part := range at.byImage(c.out.H) {
			sums := y.From((part.row-at.row)/c.out.H*results.pitch(), 0, at.channel)
			if e.residual != nil {
				w.Map(kernel.Add, &kernel.Map{Extent: part.Extent, Out: sums, X: sums, Y: e.residual.view(w, part)})
			}
			finish.apply(w, e.out.view(w, part), sums, part)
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
