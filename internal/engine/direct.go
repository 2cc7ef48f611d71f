package engine

import (
	"iter"
	"math"

	"github.com/cnn/cnn/internal/kernel"
)

// comb is how some evenly spaced outputs along one axis read their input: output origin + i·spacing
// reads input i·stride + shift + t·shiftStep with the weight tap + t·tapStep, for each t below taps.
type comb struct {
	origin, outputs    int
	taps, tap, tapStep int
	shift, shiftStep   int
}

// pass is a direct convolution. Each pair of a vertical and a horizontal comb is one phase of it.
// A forward pass has one phase; the input gradient has one for each pixel of a stride.
type pass struct {
	x               source
	in              Shape
	stride, spacing [2]int
	combs           [2][]comb
	weights         weights // with the phases' taps one after another
	input           Range
	operands
}

func (c conv) forwardPass() pass {
	p := pass{x: c.x, in: c.in, stride: c.Stride, spacing: [2]int{1, 1}, weights: c.weights, input: c.input}
	for axis, size := range [2]int{c.out.H, c.out.W} {
		p.combs[axis] = []comb{{outputs: size, taps: c.Kernel[axis], shift: -c.Before[axis], shiftStep: c.dilation(axis)}}
	}
	return p
}

func (p *planner) backwardPass(c conv, dy source) pass {
	back := pass{x: dy, in: c.out, stride: [2]int{1, 1}, spacing: c.Stride}
	for axis, size := range [2]int{c.in.H, c.in.W} {
		stride, dilation := c.Stride[axis], c.dilation(axis)
		for origin := range min(stride, size) {
			teeth := comb{origin: origin, outputs: ceilDiv(size-origin, stride)}
			for tap := range c.Kernel[axis] {
				if distance := origin + c.Before[axis] - tap*dilation; distance%stride == 0 {
					if teeth.taps++; teeth.taps == 1 {
						teeth.tap, teeth.shift = tap, distance/stride
					} else if teeth.taps == 2 {
						teeth.tapStep, teeth.shiftStep = tap-teeth.tap, distance/stride-teeth.shift
					}
				}
			}
			back.combs[axis] = append(back.combs[axis], teeth)
		}
	}
	var taps []int32
	for _, y := range back.combs[0] {
		for _, x := range back.combs[1] {
			taps = append(taps, p.offsets(y.tap*c.Kernel[1]+x.tap, axis{y.taps, y.tapStep * c.Kernel[1]}, axis{x.taps, x.tapStep})...)
		}
	}
	back.weights = p.transposed(c.weights, taps)
	return back
}

// direct is a pass with its tables.
type direct struct {
	*band
	operands
	weights weights
	depth   int // of the band, before it is narrowed
	parts   int
	spacing int // vertical
	phases  []phase
}

type phase struct {
	grid         [2]int
	places, taps []int32 // in the band
	out          []int32 // in the block's result
	firstTap     int     // in a panel, in rows
}

func (p *planner) newDirect(c pass, out Shape) *direct {
	var grid, first, last [2]int
	for axis, combs := range c.combs {
		grid[axis] = combs[0].outputs
		for _, teeth := range combs {
			end := teeth.shift + max(teeth.taps-1, 0)*teeth.shiftStep
			first[axis], last[axis] = min(first[axis], teeth.shift, end), max(last[axis], teeth.shift, end)
		}
	}
	d := &direct{band: newBand(c.x, c.in, grid, c.stride, first, last), operands: c.operands, weights: c.weights, depth: p.depth(c.in.C), spacing: c.spacing[0]}
	if _, narrow := c.x.(input); c.weights.lanewise { // staged a panel at a time, which stays in the nearest cache
		d.depth, d.pixel, d.padded = c.weights.widest(), c.weights.widest(), true
	} else if narrow {
		d.depth = roundUp(c.in.C, c.precision.Terms())
		d.padded = d.padded || d.depth%p.kernels.Lanes != 0 // a copy, which can end in whole vectors
	}
	pixel, outDepth := d.depth/c.precision.Terms(), p.depth(out.C)
	row := d.width * pixel
	outRow, firstTap := out.W*outDepth, 0
	if f, outRows := c.weights.filter, min(d.spacing, out.H); f.lanewise && !isDeferred(c.x) {
		d.parts = p.cutConv(d.band, f, outDepth, outRows*outRow)
	} else if f.lanewise {
		d.parts = p.cutConv(d.band, f, d.depth, 0)
	} else {
		d.parts = p.cutConv(d.band, f, d.depth, outRows*outRow)
	}
	for _, y := range c.combs[0] {
		for _, x := range c.combs[1] {
			ph := phase{grid: [2]int{y.outputs, x.outputs}, firstTap: firstTap}
			ph.places = p.places(d.band, ph.grid, pixel)
			ph.taps = p.offsets((d.before[0]+y.shift)*row+(d.before[1]+x.shift)*pixel,
				axis{y.taps, y.shiftStep * row}, axis{x.taps, x.shiftStep * pixel}, axis{c.weights.depth, 1})
			ph.out = p.offsets(y.origin*outRow+x.origin*outDepth,
				axis{d.images, out.H * outRow}, axis{min(d.rows, y.outputs), d.spacing * outRow}, axis{x.outputs, c.spacing[1] * outDepth})
			d.phases, firstTap = append(d.phases, ph), firstTap+len(ph.taps)
		}
	}
	return d
}

// count is the number of the phase's outputs in a block.
func (ph *phase) count(b block) int { return b.images * min(b.rows, ph.grid[0]-b.row) * ph.grid[1] }

// products is the number of multiplications for an image. Narrow ones that share four bytes count as one.
func (d *direct) products() (total float64) {
	for _, ph := range d.phases {
		total += float64(ph.grid[0]*ph.grid[1]) * float64(len(ph.taps))
	}
	return total * float64(d.weights.out)
}

// slabValues is how much of the right operand one product takes. It is read once for every few rows.
const slabValues = 16 << 10

// slabs is the length of the nearly equal runs into which a product's depth is cut.
func slabs(depth, width int) int {
	return ceilDiv(max(depth, 1), ceilDiv(max(depth, 1), max(slabValues/width, 64)))
}

// direct appends a convolution that multiplies every tap with every pixel.
func (p *planner) direct(c pass, e epilogue) {
	d := p.newFinished(c, e)
	e.moments.expect(p, d.blocks, 1)
	s := &step{algorithm: d.algorithm(), products: d.products(), uses: append(e.buffers(), d.weights.buffer)}
	s.tasks = func(images int) int { return d.count(images) * d.parts }
	s.run = func(w *worker, task int) {
		b, panels := d.at(task/d.parts, w.images), d.weights.part(d.parts, task%d.parts)
		at := b.region(e.out.shape, e.out.depth, d.spacing)
		w.expect(s, d.blocks, b)
		sums := e.out.view(w, at)
		if e.out.half == 1 {
			sums = w.takeView(at.Extent)
		}
		for panel, x := range d.stageEach(w, b, panels, d.stageOperand) {
			at, out := at.channels(panel.channel, panel.width), sums.From(0, 0, panel.channel)
			for i := range d.phases {
				d.multiply(w, x, &d.phases[i], b, panel, at, out.Data, d.phases[i].out)
			}
			d.activate(w, out, at)
			e.moments.gather(w, task/d.parts, out, at)
		}
		if at = at.channels(span(panels)); e.out.half == 1 {
			w.Map(kernel.Copy, &kernel.Map{Extent: at.Extent, Out: e.out.view(w, at), X: sums.From(0, 0, at.channel)})
		}
	}
	p.add(s, c.x)
}

// stageEach yields each panel with the band from its first input on. Whatever the loop takes of the
// scratch is given back. A depthwise panel gets a band of its own; the others share that of all.
func (d *direct) stageEach(w *worker, b block, panels []panel, all func(*worker, block) []float32) iter.Seq2[panel, []float32] {
	return func(yield func(panel, []float32) bool) {
		var x []float32
		if !d.weights.lanewise {
			x = all(w, b)
		}
		for i, used := 0, w.used; i < len(panels); i, w.used = i+1, used {
			if d.weights.lanewise {
				x = d.stage(w, b, panels[i].channel, panels[i].width)
			}
			if !yield(panels[i], x[panels[i].input:]) {
				return
			}
		}
	}
}

// finished is a direct convolution with its epilogue.
type finished struct {
	*direct
	epilogue
	rest *pointwise // the activation, if the kernel cannot do it
}

func (p *planner) newFinished(c pass, e epilogue) *finished {
	p.narrowWeights(&c, &e)
	return &finished{p.newDirect(c, e.out.shape), e, p.newPointwise(nil, e.out.shape.C, e.activation)}
}

func (d *finished) algorithm() string {
	if d.weights.lanewise {
		return "depthwise"
	}
	return "direct" + named(d.precision)
}

func (d *finished) activate(w *worker, out kernel.View, at region) {
	if d.activation > kernel.ReLU6 {
		d.rest.apply(w, out, out, at)
	}
}

// multiply computes one panel of one phase into some places of out, with as much of the epilogue as the kernel can do.
func (d *finished) multiply(w *worker, x []float32, ph *phase, b block, p panel, at region, out []float32, places []int32) {
	e := &d.epilogue
	g := kernel.Gemm{A: x, Rows: ph.places[:ph.count(b)], StrideB: p.width, Width: p.width, C: out, Out: places}
	if g.Precision = d.precision; d.restore != nil {
		g.Scale = d.restore[p.channel:]
	}
	if e.bias != nil {
		g.Bias = e.bias[p.channel:]
	}
	if e.residual != nil {
		g.Add = e.residual.view(w, at).Data
	}
	rest, slab := w.values(d.weights.buffer)[p.offset+ph.firstTap*p.width:], slabs(len(ph.taps), p.width)
	for taps, last := ph.taps, false; !last; g.Bias, g.Add = nil, g.C {
		n := min(slab, len(taps))
		g.Depth, taps, g.B, rest, last = taps[:n], taps[n:], rest, rest[n*p.width:], n == len(taps)
		if d.weights.filter.size > cacheValues/4 {
			g.Ahead = rest[:min(slab*p.width, len(rest))]
		}
		if last && e.activation == kernel.ReLU {
			g.Clamp, g.High = 1, float32(math.Inf(1))
		} else if last && e.activation == kernel.ReLU6 {
			g.Clamp, g.High = 1, 6
		}
		w.multiply(&g, d.weights.lanewise)
	}
}
