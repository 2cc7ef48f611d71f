// Software prefetching. Matrix products leave the memory idle, so they fetch the next block of each
// tensor a little at a time, and staging that block need not wait for it.

package plan

import (
	"github.com/cnn/cnn/internal/backend/cpu/ints"
	"github.com/cnn/cnn/internal/kernel"
)

// prefetcher is the memory that a worker will soon need.
type prefetcher struct {
	ranges [][]float32
	rate   float64 // values to fetch for each multiplication
}

// PrefetchNext asks for the block of a step that follows at. Every tensor of a step is read and
// written in step with the blocks, so their shapes do not matter.
func (w *Worker) PrefetchNext(s *Step, b Blocks, at Block) {
	w.ahead.ranges = w.ahead.ranges[:0]
	if at.Image+at.Images == w.Images && at.Row+at.Rows == b.Height {
		return
	}
	images := float64(at.Images*at.Rows) / float64(b.Height)
	first := float64(at.Image) + float64(at.Row)/float64(b.Height) + images
	end, total := min(first+images, float64(w.Images)), 0
	for _, t := range s.Uses {
		if t.perImage > 0 && first < end {
			values := w.Values(t)[int(first*float64(t.perImage)):int(end*float64(t.perImage))]
			w.ahead.ranges, total = append(w.ahead.ranges, values), total+len(values)
		}
	}
	w.ahead.rate = float64(total) / (s.Products * images)
}

// Prefetch asks for the next operands of a product, at so many values for each multiplication.
func (w *Worker) Prefetch(a, b []float32, rate float64) {
	w.ahead.ranges, w.ahead.rate = append(w.ahead.ranges[:0], a, b), rate
}

// take gives what to fetch during so many multiplications, or as much of that as lies together.
func (p *prefetcher) take(products float64) []float32 {
	last := len(p.ranges) - 1
	if last < 0 {
		return nil
	}
	next := p.ranges[last][:min(int(products*p.rate)+1, len(p.ranges[last]))]
	if p.ranges[last] = p.ranges[last][len(next):]; len(p.ranges[last]) == 0 {
		p.ranges = p.ranges[:last]
	}
	return next
}

// Multiply computes a product, and meanwhile fetches its share of what was asked for.
func (w *Worker) Multiply(g *kernel.Gemm, depthwise bool) {
	p := &w.ahead
	if g.Ahead != nil || len(p.ranges) == 0 || len(g.Depth) == 0 {
		w.product(g, depthwise)
		return
	}
	rows, out := g.Rows, g.Out
	products := float64(len(g.Depth) * g.Width * max(g.Repeats, 1)) // for each row
	for done := 0; done < len(rows); done += len(g.Rows) {
		g.Rows, g.Out = rows[done:], out[done:]
		if last := len(p.ranges) - 1; last >= 0 {
			const wholeTiles = 24 // rows, at any width
			g.Rows = g.Rows[:min(ints.RoundUp(int(float64(len(p.ranges[last]))/(p.rate*products))+1, wholeTiles), len(g.Rows))]
		}
		g.Ahead = p.take(float64(len(g.Rows)) * products)
		w.product(g, depthwise)
	}
	g.Rows, g.Out, g.Ahead = rows, out, nil
}

// MultiplyPairs is [Worker.Multiply] for [kernel.Set.Pairs].
func (w *Worker) MultiplyPairs(g *kernel.Gemm) {
	g.Ahead = w.ahead.take(float64(2 * len(g.Rows) * len(g.Depth) * g.Width * max(g.Repeats, 1)))
	w.Pairs(g)
}

func (w *Worker) product(g *kernel.Gemm, depthwise bool) {
	if depthwise {
		w.Depthwise(g)
	} else {
		w.Gemm(g)
	}
}
