package engine

import (
	"math"
	"slices"

	"github.com/cnn/cnn/internal/kernel"
)

// conv is a convolution or a dense layer, which is a convolution as large as its input.
type conv struct {
	Window
	x       source
	in, out Shape
	weights weights
	input   Range
}

// epilogue is what a convolution does with each block of its result while that is in the cache.
type epilogue struct {
	out        *tensor
	bias       []float32 // or nil
	residual   *tensor   // or nil
	activation kernel.Activation
	moments    *moments // or nil
}

func (e *epilogue) buffers() []*buffer {
	if e.residual != nil {
		return []*buffer{e.out.buffer, e.residual.buffer}
	}
	return []*buffer{e.out.buffer}
}

func (p *planner) conv(op Conv, x *value, out Shape) *value {
	c := conv{Window: op.Window, x: x.source, in: x.shape, out: out, input: op.Input}
	if p.calibration != nil {
		p.watch(op.Weight, x)
	}
	// Along an axis with one output any stride will do. This one spares the input gradient all taps that miss.
	for axis, size := range [2][2]int{{out.H, c.in.H}, {out.W, c.in.W}} {
		if size[0] == 1 {
			c.Stride[axis] = size[1] + c.Before[axis]
		}
	}
	e, dx := epilogue{out: p.newCompact(out)}, p.newCompact(c.in)
	if !p.learns[p.at] {
		op = p.fuse(op, &e)
	}
	f := p.newFilter(c.Kernel[0]*c.Kernel[1], c.in.C, out.C, max(op.Groups, 1))
	if err := checkMemory(p.Batch, 0, p.fixedValues+f.size); err != nil { // merged groups can outgrow their weights
		p.fail(err)
		return &value{source: e.out, shape: out}
	}
	weight, bias := p.adopt(op.Weight, f, f.size), p.adoptAsIs(op.Bias)
	c.weights, e.bias = weights{f, owned(weight.weights()), weight.learns()}, bias.weights()
	if _, next := p.following(); p.followsBatch(next) {
		e.moments = p.newMoments(out)
		bias = nil // the norm takes the mean out again, so its gradient is zero
	}
	if tile, faster := p.winogradTile(c, true); faster {
		p.winograd(c, tile, e)
	} else {
		forward := c.forwardPass()
		if forward.precision = p.precision(c); p.canDefer(c, e) {
			return &value{source: deferred{p.newFinished(forward, e)}, shape: out}
		}
		p.direct(forward, e)
	}
	return &value{source: e.out, shape: out, moments: e.moments, back: func(dy source) {
		p.weightGradient(c, dy, weight, bias)
		x.receive(func() source { return p.inputGradient(c, dy, dx) })
	}}
}

// fuse takes in the batch norm, sum and activation after a convolution, as far as none of them learns.
func (p *planner) fuse(op Conv, e *epilogue) Conv {
	for next, following := p.following(); following != nil && !p.learns[next]; next, following = p.following() {
		switch following := following.(type) {
		case BatchNorm:
			if e.residual != nil {
				return op
			}
			op = foldNorm(op, following)
		case Add:
			in := p.graph.nodes[next].in
			other := p.values[in[1-slices.Index(in, p.at)]]
			if other == nil || e.residual != nil {
				return op
			}
			e.residual = p.store(other.source, other.shape)
		case Activation:
			p.at, e.activation = next, kernel.Activation(following)
			return op
		default:
			return op
		}
		p.at = next
	}
	return op
}

// foldNorm makes one convolution of a convolution and a batch norm with fixed statistics.
func foldNorm(op Conv, norm BatchNorm) Conv {
	weight, bias := slices.Clone(op.Weight.Data), make([]float32, len(norm.Scale.Data))
	if op.Bias != nil {
		copy(bias, op.Bias.Data)
	}
	size := len(weight) / len(bias)
	for c := range bias {
		scale := norm.Scale.Data[c] / float32(math.Sqrt(float64(norm.Variance.Data[c]+norm.Epsilon)))
		bias[c] = (bias[c]-norm.Mean.Data[c])*scale + norm.Shift.Data[c]
		for i := c * size; i < (c+1)*size; i++ {
			weight[i] *= scale
		}
	}
	op.Weight, op.Bias = frozen(weight), frozen(bias)
	return op
}

// inputGradient is itself a convolution, of dy with the filter transposed and turned about.
func (p *planner) inputGradient(c conv, dy source, dx *tensor) source {
	e := epilogue{out: dx}
	turned := conv{Window: c.Window, x: dy, in: c.out, out: c.in, weights: c.weights}
	for axis := range 2 {
		turned.Before[axis] = c.reach(axis) - 1 - c.Before[axis]
	}
	if tile, faster := p.winogradTile(turned, true); faster {
		taps := c.weights.taps
		turned.weights = p.transposed(c.weights, p.offsets(taps-1, axis{taps, -1}))
		p.winograd(turned, tile, e)
	} else {
		back := p.backwardPass(c, dy)
		turned.weights = back.weights
		back.precision = p.precision(turned)
		p.direct(back, e)
	}
	return e.out
}

// amortised is the number of products with a weight that hide the time to fetch it.
const amortised = 48

// cutConv sets a band's blocks, and says into how many parts the panels are split when there are
// too few blocks for the threads. A row of a block makes rowValues outputs.
func (p *planner) cutConv(b *band, f *filter, depth, rowValues int) (parts int) {
	const worthATask = 1 << 16 // multiplications
	halo := (b.reach[0] - b.stride[0]) * b.width * depth
	most := max(cacheValues-max(halo, 0), 0) / (b.rowValues(depth) + rowValues)
	least := min(worthATask/max(f.size*b.grid[1], 1), most)
	if f.lanewise {
		// Threads that split the rows each stage the halo, so split the panels first.
		least = max(least, min(most, b.grid[0], ceilDiv(p.batch*b.grid[0]*len(f.panels), p.threads)))
	} else if f.size > cacheValues/4 {
		// Threads that split the rows each read all the weights. With more channels than rows, split those instead.
		least = max(ceilDiv(amortised, b.grid[1]), min(ceilDiv(f.out, b.grid[1]), most))
		least = min(least, ceilDiv(p.batch*b.grid[0]*len(f.panels), p.threads), 1<<27/(b.rowValues(depth)+rowValues))
	}
	b.blocks = p.cut(b.grid[0], least, most)
	return min(len(f.panels), ceilDiv(p.threads, b.count(p.batch)))
}
