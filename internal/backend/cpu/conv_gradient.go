package cpu

import (
	"github.com/cnn/cnn/internal/backend"
	"github.com/cnn/cnn/internal/kernel"
)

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
	return &shards{p.slots[backend.Gradient], &buffer{size: (count - 1) * len(p.slots[backend.Gradient])}}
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
		e := kernel.Extent{Rows: 1, Pixels: pixels, Channels: p.width}
		w.sumPixels(g.bias.values(w, shard)[p.channel:], packed(dy, e), e)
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
		p.serial("mask", func(w *worker) { w.combine(kernel.Multiply, weight.slots[backend.Gradient], mask) })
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
