package engine

import "github.com/cnn/cnn/internal/kernel"

// shards is a gradient that is summed over the batch in a fixed number of runs of blocks, each into
// memory of its own, so that the result does not depend on the threads' timing.
type shards struct {
	total []float32 // the first shard's, and in the end the sum
	rest  *buffer
}

func newShards(p *parameter, count int) *shards {
	if !p.learns() {
		return nil
	}
	return &shards{p.slots[Gradient], &buffer{size: (count - 1) * len(p.slots[Gradient])}}
}

func (s *shards) values(w *worker, shard int) []float32 {
	if shard == 0 {
		return s.total
	}
	return w.values(s.rest)[(shard-1)*len(s.total):][:len(s.total)]
}

// convGradient is the gradients of a convolution's weight and bias, either of which may be nil.
type convGradient struct {
	weight, bias *shards
	shards       int
}

// newConvGradient picks the number of shards for work that has so many blocks and is already split into parts.
func (p *planner) newConvGradient(weight, bias *parameter, blocks, parts int) *convGradient {
	count := ceilDiv(p.threads, parts)
	if len(weight.weights()) < cacheValues/4 {
		count = ceilDiv(p.tasksWanted(), parts)
	}
	count = min(count, blocks)
	return &convGradient{newShards(weight, count), newShards(bias, count), count}
}

func (g *convGradient) buffers() (list []*buffer) {
	for _, s := range []*shards{g.weight, g.bias} {
		if s != nil {
			list = append(list, s.rest)
		}
	}
	return list
}

// clearBias starts a shard's sum for a panel.
func (g *convGradient) clearBias(w *worker, shard int, p panel) {
	if g.bias != nil {
		clear(g.bias.values(w, shard)[p.channel:][:p.width])
	}
}

// addBias adds the pixels of dy, which is [pixels, the panel's width].
func (g *convGradient) addBias(w *worker, shard int, p panel, dy []float32, pixels int) {
	if g.bias != nil {
		w.sumPixels(g.bias.values(w, shard)[p.channel:], kernel.View{Data: dy, Pixel: p.width}, kernel.Extent{Rows: 1, Pixels: pixels, Channels: p.width})
	}
}

func (p *planner) weightGradient(c conv, dy source, weight, bias *parameter) {
	switch tile, faster := p.winogradTile(c, false); {
	case faster && weight.learns() && tile.unstrided:
		p.unstrideGradient(c, tile, dy, weight, bias)
	case faster && weight.learns():
		p.sumShards(p.winogradGradient(c, tile, dy, weight, bias))
	case weight.learns() || bias.learns():
		p.sumShards(p.directGradient(c, dy, weight, bias))
	}
	if f := c.weights.filter; f.sparse() && weight.learns() {
		mask := allocate(f.size)
		f.pack(mask, filled(len(weight.Data), 1))
		p.serial("mask", func(w *worker) { w.combine(kernel.Multiply, weight.slots[Gradient], mask) })
	}
}

func (p *planner) sumShards(g *convGradient) {
	if g.shards == 1 {
		return
	}
	tasks := 1
	if g.weight != nil {
		tasks = min(ceilDiv(g.weight.rest.size, cacheValues/8), p.tasksWanted())
	}
	p.add(&step{algorithm: "sum shards", tasks: exactly(tasks), uses: g.buffers(), run: func(w *worker, task int) {
		for _, s := range [2]*shards{g.weight, g.bias} {
			for shard := 1; s != nil && shard < g.shards; shard++ {
				first, end := share(len(s.total)/w.Lanes, tasks, task)
				w.combine(kernel.Add, s.total[first*w.Lanes:end*w.Lanes], s.values(w, shard)[first*w.Lanes:])
			}
		}
	}})
}

// directGradient is the forward product with its tables swapped: taps are the rows, and pixels the depth.
func (p *planner) directGradient(c conv, dy source, weight, bias *parameter) *convGradient {
	d := p.newDirect(c.forwardPass(), c.out, floats)
	f, ph, depth := c.weights.filter, &d.phases[0], p.depth(c.out.C)
	if 2*f.size > p.batch*c.in.Size()/p.threads { // reading the input once more is cheaper than another shard
		d.parts = min(len(f.panels), p.threads)
	}
	precision := kernel.Float32
	if d.images*d.rows > 1 {
		precision = p.precision(c)
	}
	g := p.newConvGradient(weight, bias, d.count(p.batch), d.parts)
	rows := byWidth(f, func(width int) rowTables { return p.newRowTables(ph.taps, width, f.lanewise) })
	s := &step{algorithm: "direct weight gradient" + named(precision), products: d.products() / float64(precision.Terms()), uses: g.buffers()}
	s.tasks, s.run = exactly(g.shards*d.parts), func(w *worker, task int) {
		shard, panels := task/d.parts, f.part(d.parts, task%d.parts)
		first, end := share(d.count(w.images), g.shards, shard)
		for _, panel := range panels {
			if g.clearBias(w, shard, panel); first == end && g.weight != nil {
				clear(g.weight.values(w, shard)[panel.offset:][:len(ph.taps)*panel.width])
			}
		}
		for i := first; i < end; i++ {
			w.used = 0
			b := d.at(i, w.images)
			places := ph.places[:ph.count(b)]
			stage := func(w *worker, b block) []float32 {
				x := d.stageOperand(w, b)
				if precision == kernel.BFloat16 {
					x, places = d.foldInHalf(w, b, x, places)
				}
				return x
			}
			w.expect(s, d.blocks, b)
			for panel, x := range d.stageEach(w, b, panels, stage) {
				gradient := w.readPacked(dy, b.region(c.out, depth, 1).channels(panel.channel, panel.width), floats).Data
				if g.addBias(w, shard, panel, gradient, ph.count(b)); precision == kernel.BFloat16 {
					gradient = w.pairs(gradient, len(places)*panel.width, len(places)*panel.width)
				}
				for done, slab := 0, slabs(len(places), panel.width); done < len(places) && g.weight != nil; done += slab {
					product := kernel.Gemm{
						A: x, Depth: places[done:min(done+slab, len(places))],
						B: gradient[done*panel.width:], StrideB: panel.width, Width: panel.width, Precision: precision,
						C: g.weight.values(w, shard)[panel.offset:],
					}
					if i > first || done > 0 {
						product.Add = product.C
					}
					rows[panel.width].multiply(w, &product, f.lanewise)
				}
			}
		}
	}
	p.add(s, c.x, dy)
	return g
}

// foldInHalf lays the second half of a block's images, or else of its rows, over the first. The
// gradient sums over pixels, so it is pixels that bfloat16 must take in pairs.
func (d *direct) foldInHalf(w *worker, b block, x []float32, places []int32) ([]float32, []int32) {
	units, unit := b.rows, d.rowValues(d.depth)
	if b.images > 1 {
		units, unit = b.images, d.pitch()*d.width*d.depth
	}
	half, taps := ceilDiv(units, 2), d.phases[0].taps
	places = places[:half*len(places)/units]
	reach := int(places[len(places)-1]+taps[len(taps)-1]) + 1 + d.weights.panels[len(d.weights.panels)-1].input
	return w.pairs(x, roundUp(reach, w.Lanes), half*unit), places
}
