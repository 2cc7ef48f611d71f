package engine

import (
	"math"

	"github.com/cnn/cnn/internal/kernel"
)

// HasBFloat16 reports whether the instruction set in use multiplies in bfloat16.
func HasBFloat16() bool { return has(kernel.BFloat16) }

// HasInt8 reports whether the instruction set in use multiplies in int8.
func HasInt8() bool { return has(kernel.Int8) }

func has(p kernel.Precision) bool {
	set, err := kernel.Best()
	return err == nil && set.Has(p)
}

// Range is the values that a layer's input takes. The zero Range is unknown.
type Range struct{ Low, High float32 }

// precision is the narrowest that a convolution's direct products may have. A task
// narrows the band that it is about to multiply.
func (p *planner) precision(c conv) kernel.Precision {
	switch {
	case c.weights.depth == 1: // it is channels that go in pairs and fours
	case p.training == nil && c.input.Low < c.input.High && p.kernels.Has(kernel.Int8):
		return kernel.Int8
	case p.BFloat16 && p.kernels.Has(kernel.BFloat16):
		return kernel.BFloat16
	}
	return kernel.Float32
}

// operands is how a direct convolution's operands are narrowed.
type operands struct {
	precision    kernel.Precision
	scale, shift float32   // from an input to its byte
	restore      []float32 // from an integer sum to its value, for each output
}

// named is what a precision adds to an algorithm's name.
func named(p kernel.Precision) string { return []string{"", " bf16", " int8"}[p] }

// stageOperand gives a block's band in the operands' precision.
func (d *direct) stageOperand(w *worker, at block) []float32 {
	if d.precision == kernel.Float32 {
		return d.stage(w, at, 0, d.depth)
	}
	if d.precision == kernel.BFloat16 && d.depth%w.Lanes == 0 {
		return d.stageAs(w, at, 0, d.depth, 1)
	}
	c := kernel.Conversion{Scale: d.scale, Shift: d.shift}
	together := w.Lanes / d.depth // pixels of the graph's input in a vector
	spreads := together > 1 && together*d.depth == w.Lanes && together <= d.in.W
	if !d.padded || d.depth%w.Lanes != 0 && !spreads {
		c.X = d.stage(w, at, 0, d.depth)
		c.Out = w.take(len(c.X) / d.precision.Terms())
		w.Narrow(d.precision, &c)
		return c.Out
	}
	// Padding the narrow copy spares a wide one.
	inside, above, rows := d.locate(at, 0, d.depth)
	pixel := d.depth / d.precision.Terms()
	vectors := kernel.Extent{Rows: 1, Pixels: ceilDiv(((at.images-1)*d.pitch()+rows)*d.width*pixel, w.Lanes), Channels: w.Lanes}
	out := w.takeView(vectors)
	w.fill(out, vectors, math.Float32frombits(uint32(d.shift)*0x01010101))
	for image, used := 0, w.used; image < at.images && inside.Rows > 0; image++ {
		to := d.view(out.Data, pixel).From(image*d.pitch()+above, d.before[1], 0)
		if spreads {
			d.spreadInput(w, c, to, inside)
		} else {
			x, length := w.readPacked(d.source, inside, 0).Data, d.in.W*d.depth
			for row := range inside.Rows {
				c.X, c.Out = x[row*length:][:length], to.From(row, 0, 0).Data
				w.Narrow(d.precision, &c)
			}
		}
		inside.row, w.used = inside.row+d.in.H, used
	}
	return out.Data
}

// spreadInput narrows some rows of the graph's input, several pixels to a vector.
func (d *direct) spreadInput(w *worker, c kernel.Conversion, to kernel.View, at region) {
	from, together := input(d.in).view(w).From(at.row, 0, 0), w.Lanes/d.depth
	for pixel := range together {
		c.Present |= (1<<d.in.C - 1) << (pixel * d.depth)
	}
	for row := range at.Rows {
		// The last vector of a row may overlap the one before it.
		for _, run := range [2][2]int{{0, (d.in.W - 1) / together * together}, {d.in.W - together, together}} {
			c.X, c.Out = from.From(row, run[0], 0).Data[:run[1]*d.in.C], to.From(row, run[0], 0).Data
			w.Spread(d.precision, &c)
		}
	}
}

// narrowed is the layout of a filter with so many input channels in each row.
func (f *filter) narrowed(terms int) *filter {
	to := *f
	to.depth, to.panels, to.size = ceilDiv(f.depth, terms), nil, 0
	for _, p := range f.panels {
		to.panels = append(to.panels, panel{p.channel, p.width, p.input / terms, to.size})
		to.size += f.taps * to.depth * p.width
	}
	return &to
}

// narrowWeights converts a pass's weights. In int8 that changes the bias too.
func (p *planner) narrowWeights(c *pass, e *epilogue) {
	switch from := c.weights; c.precision {
	case kernel.BFloat16:
		c.weights = p.derive("round weights", from, from.narrowed(2), func(w *worker, src, dst []float32, t panel) {
			src, dst, zeros := src[t.offset/ceilDiv(from.depth, 2)*from.depth:], dst[t.offset:], w.take(t.width)
			clear(zeros)
			for tap := range from.taps {
				for input := 0; input < from.depth; input += 2 {
					row := src[(tap*from.depth+input)*t.width:]
					pair := kernel.Conversion{Out: dst, X: row[:t.width], Y: row[t.width:]}
					if input+1 == from.depth {
						pair.Y = zeros
					}
					w.Pair(&pair)
					dst = dst[t.width:]
				}
			}
		})
	case kernel.Int8:
		// Zero must have a byte of its own, since it is the padding.
		low, high := min(c.input.Low, 0), max(c.input.High, 0)
		c.scale = 255 / (high - low)
		c.shift, c.restore = float32(math.Round(float64(-low*c.scale))), allocate(e.out.depth)
		bias := allocate(e.out.depth)
		copy(bias, e.bias)
		e.bias = bias
		c.weights = p.derive("quantise weights", from, from.narrowed(4), func(_ *worker, src, dst []float32, t panel) {
			c.quantise(from.filter, src[t.offset/ceilDiv(from.depth, 4)*from.depth:], dst[t.offset:], t, bias)
		})
	}
}

// quantise turns a panel into signed bytes, with a step for each output.
func (o *operands) quantise(f *filter, src, dst []float32, p panel, bias []float32) {
	largest, totals := make([]float32, p.width), make([]int, p.width)
	for row := range f.taps * f.depth {
		for j, weight := range src[row*p.width:][:p.width] {
			largest[j] = max(largest[j], weight, -weight, 1e-30)
		}
	}
	for row := range f.taps * f.depth {
		input := row % f.depth
		packed := dst[(row/f.depth*ceilDiv(f.depth, 4)+input/4)*p.width:]
		for j, weight := range src[row*p.width:][:p.width] {
			level := int(math.RoundToEven(float64(weight / largest[j] * 127)))
			packed[j] = math.Float32frombits(math.Float32bits(packed[j]) | uint32(uint8(level))<<(input%4*8))
			totals[j] += level
		}
	}
	for j, total := range totals {
		o.restore[p.channel+j] = largest[j] / 127 / o.scale
		bias[p.channel+j] -= float32(total) * o.shift * o.restore[p.channel+j]
	}
}

// pairs packs each of the first n values with the one that lies apart further on, or with zero where none does.
func (w *worker) pairs(x []float32, n, apart int) []float32 {
	out, both := w.take(n), min(max(len(x)-apart, 0)/w.Lanes*w.Lanes, n)
	w.Pair(&kernel.Conversion{Out: out, X: x[:both], Y: x[min(apart, len(x)):]})
	clear(out[both:])
	w.Pair(&kernel.Conversion{Out: out[both:], X: x[both:n], Y: out[both:]})
	return out
}
