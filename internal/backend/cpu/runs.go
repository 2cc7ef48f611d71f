package cpu

import "github.com/cnn/cnn/internal/kernel"

// readsRuns reports whether a convolution has so few input channels that it should take them with no
// spare ones between. A row of its kernel is then one run of values, which fills narrow operands.
func (p *planner) readsRuns(c conv) bool {
	if c.weights.groups != 1 || c.TapStep(1) != 1 {
		return false
	}
	if _, raw := c.x.(input); raw {
		return c.in.C%p.kernels.Lanes != 0
	}
	return c.in.C <= p.kernels.Lanes/2 && c.Kernel[1] > 1 && (p.precision(c) != kernel.Float32 || c.out.C <= p.kernels.Lanes/2)
}

// sharing says how many neighbouring outputs one row of the product should make, and how many values each takes in it.
// Few channels then leave fewer lanes idle, and short sums have fewer ends. The price is a longer run.
func (p *planner) sharing(c conv) (together, pixel int) {
	lanes, terms := p.kernels.Lanes, p.precision(c).Terms()
	cycles := func(together, pixel int) float64 {
		words, vectors := ceilDiv(c.run(together), terms), together*pixel/lanes
		if vectors == 1 && p.kernels.HasPairs() { // the kernel takes its steps in pairs, and sorts the lanes out in the end
			return (float64(c.Kernel[0]*roundUp(words, 2))*productCycles + 3*tileEdgeCycles) / float64(together)
		}
		return float64(vectors) * (float64(c.Kernel[0]*words)*productCycles + tileEdgeCycles) / float64(together)
	}
	together, pixel = 1, p.depth(c.out.C)
	for _, option := range [][2]int{{2, lanes}, {2, lanes / 2}, {4, lanes / 2}} {
		fits := c.out.C <= option[1] && c.out.W%option[0] == 0 && option[0]*option[1] <= p.kernels.MaxWidth()
		if fits && cycles(option[0], option[1]) < 0.9*cycles(together, pixel) {
			together, pixel = option[0], option[1]
		}
	}
	return together, pixel
}

// run is the number of values in a row of the input under so many neighbouring outputs.
func (c conv) run(together int) int { return ((together-1)*c.Stride[1] + c.Kernel[1]) * c.in.C }

// newRuns plans such a convolution. A run may start inside a word of narrow values, so there is a
// phase for each such start, with weights that are shifted to match.
func (p *planner) newRuns(c conv, e *epilogue) *direct {
	d := &direct{
		band: bandUnder(c.Window, c.x, c.in, c.out), format: p.operandFormat(c),
		depth: c.in.C, dense: true, copies: 1, together: 1, outPixel: e.out.depth,
	}
	if e.residual == nil && e.activation.FitsGemm() {
		d.together, d.outPixel = p.sharing(c)
	}
	terms, places := d.format.Precision.Terms(), c.out.W/d.together
	step, run := d.together*c.Stride[1]*c.in.C, c.run(d.together) // in values
	for d.copies < places && d.copies*step%terms != 0 {
		d.copies++
	}
	d.padded = true
	for d.width*c.in.C%terms != 0 { // rows start on whole words
		d.width++
	}
	d.spacing, d.parts = [2]int{1, d.copies * d.together}, p.cutConv(d.band, c.weights.filter, c.in.C, c.out.W*e.out.depth)

	row := d.width * c.in.C / terms
	sources := make([][]int, d.together) // for each of the outputs made together, the old row of weights for each new one
	for i := range d.copies {
		lead := i * step % terms
		words := ceilDiv(lead+run, terms)
		ph := phase{origin: [2]int{0, i * d.together}, grid: [2]int{c.out.H, ceilDiv(places-i, d.copies)}}
		ph.places = p.offsets(i*step/terms,
			axis{d.images, d.pitch() * row}, axis{d.rows, c.Stride[0] * row}, axis{ph.grid[1], d.copies * step / terms})
		ph.taps = p.offsets(0, axis{c.Kernel[0], c.TapStep(0) * row}, axis{words, 1})
		p.addPhase(d, ph, c.out)
		for y := range c.Kernel[0] {
			for value := range words * terms {
				for pixel := range sources {
					sources[pixel] = append(sources[pixel], c.weightRow(y, value-lead-pixel*c.Stride[1]*c.in.C))
				}
			}
		}
	}
	if d.copies*d.together == 1 { // the weights are in this order already
		d.weights = weights{p.newFilter(c.Kernel[0], run, c.out.C, 1), c.weights.buffer, c.weights.changes}
	} else {
		d.weights = p.shiftWeights(c.weights, p.newFilter(len(sources[0])/terms, terms, d.together*d.outPixel, 1), sources, e)
	}
	return d
}

// weightRow is the row of a panel for a value in a row of the kernel, or -1 outside it.
func (c conv) weightRow(y, value int) int {
	if run := c.run(1); 0 <= value && value < run && y < c.Kernel[0] {
		return y*run + value
	}
	return -1
}

// shiftWeights gathers the rows of a new filter. Outputs that are made together each get their own columns, of the bias too.
func (p *planner) shiftWeights(from weights, to *filter, sources [][]int, e *epilogue) weights {
	bias, repeated := e.bias, allocate(to.out)
	if len(sources) > 1 && bias != nil {
		e.bias, from.changes = repeated, p.Learns[p.at]
	}
	return p.derive("shift weights", from, to, func(_ *worker, src, dst []float32, t panel) {
		width := t.width / len(sources)
		for pixel, rows := range sources {
			gatherRows(dst[t.offset+pixel*width:], t.width, from.columns(src, t), min(t.width, p.depth(from.out)), rows, width)
			if len(sources) > 1 {
				copy(repeated[pixel*width:], bias)
			}
		}
	})
}

// takeResults gives scratch for outputs that are made together. Where a pixel takes half a vector,
// its spare channels are the next pixel.
func (d *direct) takeResults(w *worker, e kernel.Extent) kernel.View {
	data := w.take((e.Rows*e.Pixels + 1) * d.outPixel)
	clear(data[len(data)-d.outPixel:])
	return kernel.View{Data: data, Pixel: d.outPixel, Row: e.Pixels * d.outPixel}
}
