// Deterministic split-K. A weight gradient sums over the batch in a fixed number of shards, each into
// memory of its own, so that the result does not depend on the threads' timing: [shards,size] -> [size].

package conv

import (
	"github.com/cnn/cnn/internal/backend/cpu/ints"
	"github.com/cnn/cnn/internal/backend/cpu/plan"
	"github.com/cnn/cnn/internal/kernel"
)

// sharded is one such gradient.
type sharded struct {
	total []float32 // the first shard's, and in the end the sum
	rest  *plan.Buffer
}

func newSharded(gradient []float32, shards int) *sharded {
	if gradient == nil {
		return nil
	}
	return &sharded{gradient, &plan.Buffer{Size: (shards - 1) * len(gradient)}}
}

func (s *sharded) values(w *plan.Worker, shard int) []float32 {
	if shard == 0 {
		return s.total
	}
	return w.Values(s.rest)[(shard-1)*len(s.total):][:len(s.total)]
}

// shardedGradients is those of a convolution's weight and bias, either of which may be nil.
type shardedGradients struct {
	weight, bias *sharded
	shards       int
}

// newShardedGradients picks the number of shards for work that has so many blocks and is already split into parts.
func newShardedGradients(t plan.Target, f *Filter, g Gradients, blocks, parts int) *shardedGradients {
	shards := ints.CeilDiv(t.Threads, parts)
	if f.size < plan.CacheValues/4 {
		shards = ints.CeilDiv(t.TasksWanted(), parts)
	}
	shards = min(shards, blocks)
	return &shardedGradients{newSharded(g.Weight, shards), newSharded(g.Bias, shards), shards}
}

func (g *shardedGradients) buffers() (list []*plan.Buffer) {
	for _, s := range []*sharded{g.weight, g.bias} {
		if s != nil {
			list = append(list, s.rest)
		}
	}
	return list
}

// clearBias starts a shard's sum for a panel.
func (g *shardedGradients) clearBias(w *plan.Worker, shard int, p panel) {
	if g.bias != nil {
		clear(g.bias.values(w, shard)[p.channel:][:p.width])
	}
}

// addBias adds the pixels of dy, which is [pixels, the panel's width].
func (g *shardedGradients) addBias(w *plan.Worker, shard int, p panel, dy []float32, pixels int) {
	if g.bias != nil {
		e := kernel.Extent{Rows: 1, Pixels: pixels, Channels: p.width}
		w.SumPixels(g.bias.values(w, shard)[p.channel:], plan.Contiguous(dy, e), e)
	}
}

// emitSum appends the step that adds the shards up.
func (g *shardedGradients) emitSum(b *plan.Builder) {
	if g.shards == 1 {
		return
	}
	tasks := 1
	if g.weight != nil {
		tasks = min(ints.CeilDiv(g.weight.rest.Size, plan.CacheValues/8), b.TasksWanted())
	}
	b.Add(&plan.Step{Algorithm: "sum shards", Tasks: plan.Exactly(tasks), Uses: g.buffers(), Run: func(w *plan.Worker, task int) {
		for _, s := range [2]*sharded{g.weight, g.bias} {
			for shard := 1; s != nil && shard < g.shards; shard++ {
				first, end := ints.Share(len(s.total)/w.Lanes, tasks, task)
				w.Combine(kernel.Add, s.total[first*w.Lanes:end*w.Lanes], s.values(w, shard)[first*w.Lanes:])
			}
		}
	}})
}
