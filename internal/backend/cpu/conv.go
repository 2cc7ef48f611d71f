package cpu

import (
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/kernel"
)

// conv is a convolution or a dense layer, which is a convolution as large as its input.
type conv struct {
	graph.Window
	x       source
	in, out graph.Shape
	weights weights
	input   graph.Range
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

// addends gives the bias and the residual for a region, either of which may be nil.
func (e *epilogue) addends(w *worker, at region) (bias, residual []float32) {
	if e.bias != nil {
		bias = e.bias[at.channel:]
	}
	if e.residual != nil {
		residual = e.residual.view(w, at).Data
	}
	return bias, residual
}

// describe gives a convolution whose weights have a layout, but no values yet.
func (p *planner) describe(op graph.Conv, x source, in, out graph.Shape) conv {
	c := conv{Window: op.Window, x: x, in: in, out: out, input: op.Input}
	c.weights.filter = p.newFilter(c.Kernel[0]*c.Kernel[1], in.C, out.C, max(op.Groups, 1))
	c.weights.changes = p.training != nil && op.Weight.Learns()
	// Along an axis with one output any stride will do. This one spares the input gradient all taps that miss.
	for axis, size := range [2][2]int{{out.H, in.H}, {out.W, in.W}} {
		if size[0] == 1 {
			c.Stride[axis] = size[1] + c.Before[axis]
		}
	}
	return c
}

func (p *planner) conv(op graph.Conv, x *value, out graph.Shape) *value {
	c, e, gradientFormat := p.describe(op, x.source, x.shape, out), epilogue{}, p.compact(x.shape)
	if p.calibration != nil {
		p.watch(op.Weight, x)
	}
	if !p.Learns[p.at] {
		op = p.fuse(op, &e)
	}
	if err := checkMemory(p.Batch, 0, p.fixedValues+c.weights.filter.size); err != nil { // merged groups can outgrow their weights
		p.fail(err)
		return &value{source: p.newTensor(out), shape: out}
	}
	weight, bias := p.adopt(op.Weight, c.weights.filter, c.weights.filter.size), p.adoptAsIs(op.Bias)
	c.weights.buffer, e.bias = owned(weight.weights()), bias.weights()
	if _, next := p.following(); p.followsBatch(next) {
		e.moments = p.newMoments(out)
		bias = nil // the norm takes the mean out again, so its gradient is zero
	}
	return &value{source: p.convForward(c, e), shape: out, moments: e.moments, back: func(dy source) {
		p.weightGradient(c, dy, weight, bias)
		x.receive(func() source { return p.inputGradient(c, dy, p.tensorOf(c.in, gradientFormat)) })
	}}
}

// convForward picks the algorithm and the format of the result.
func (p *planner) convForward(c conv, e epilogue) source {
	if tile, faster := p.winogradTile(c, true); faster {
		e.out = p.tensorOf(c.out, p.compact(c.out))
		if tile.unstrided {
			c = p.unstrideForward(c)
		}
		p.winograd(c, tile, e)
		return e.out
	}
	forSums := floats
	if p.precision(c) != kernel.Float32 && p.kernels.Has(kernel.BFloat16) {
		forSums = halves
	}
	e.out = p.tensorOf(c.out, p.resultFormat(c.out, forSums))
	var d *direct
	if p.readsRuns(c) {
		d = p.newRuns(c, &e)
	} else {
		d = p.newDirect(c.forwardPass(), c.out, p.operandFormat(c))
	}
	if p.canDefer(c, e.residual) {
		return deferred{p.newFinished(d, e)}
	}
	p.direct(p.newFinished(d, e))
	return e.out
}

// inputGradient is itself a convolution, of dy with the filter transposed and turned about.
func (p *planner) inputGradient(c conv, dy source, dx *tensor) source {
	e := epilogue{out: dx}
	turned := conv{Window: c.Window, x: dy, in: c.out, out: c.in, weights: c.weights}
	for axis := range 2 {
		turned.Before[axis] = c.Reach(axis) - 1 - c.Before[axis]
	}
	if tile, faster := p.winogradTile(turned, true); faster && !tile.unstrided {
		taps := c.weights.taps
		turned.weights = p.transposed(c.weights, p.offsets(taps-1, axis{taps, -1}))
		p.winograd(turned, tile, e)
	} else {
		back := p.backwardPass(c, dy)
		turned.weights = back.weights
		p.direct(p.newFinished(p.newDirect(back, c.in, p.operandFormat(turned)), e))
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
	return min(len(f.panels), max(p.threads/b.count(p.batch), 1)) // A few tasks more than threads would take twice as long.
}
