package cpu

import "github.com/cnn/cnn/internal/kernel"

// lookahead is memory that a worker will soon need. Its matrix products, which leave the memory
// idle, fetch that a little at a time, so that staging the next block need not wait for it.
type lookahead struct {
	ranges [][]float32
	rate   float64 // values to fetch for each multiplication
}

// expect notes that a step's next block follows at, which takes so many multiplications an image.
// Every tensor of a step is read and written in step with the blocks, so their shapes do not matter.
func (w *worker) expect(s *step, b blocks, at block) {
	w.ahead.ranges = w.ahead.ranges[:0]
	if at.image+at.images == w.images && at.row+at.rows == b.height {
		return
	}
	images := float64(at.images*at.rows) / float64(b.height)
	first := float64(at.image) + float64(at.row)/float64(b.height) + images
	end, total := min(first+images, float64(w.images)), 0
	for _, t := range s.uses {
		if t.perImage > 0 && first < end {
			values := w.values(t)[int(first*float64(t.perImage)):int(end*float64(t.perImage))]
			w.ahead.ranges, total = append(w.ahead.ranges, values), total+len(values)
		}
	}
	w.ahead.rate = float64(total) / (s.products * images)
}

// take gives what to fetch during so many multiplications, or as much of that as lies together.
func (a *lookahead) take(products float64) []float32 {
	last := len(a.ranges) - 1
	if last < 0 {
		return nil
	}
	next := a.ranges[last][:min(int(products*a.rate)+1, len(a.ranges[last]))]
	if a.ranges[last] = a.ranges[last][len(next):]; len(a.ranges[last]) == 0 {
		a.ranges = a.ranges[:last]
	}
	return next
}

// multiply computes a product, and meanwhile fetches its share of what is expected.
func (w *worker) multiply(g *kernel.Gemm, lanewise bool) {
	a := &w.ahead
	if g.Ahead != nil || len(a.ranges) == 0 || len(g.Depth) == 0 {
		w.product(g, lanewise)
		return
	}
	rows, out := g.Rows, g.Out
	products := float64(len(g.Depth) * g.Width * max(g.Repeats, 1)) // for each row
	for done := 0; done < len(rows); done += len(g.Rows) {
		g.Rows, g.Out = rows[done:], out[done:]
		if last := len(a.ranges) - 1; last >= 0 {
			const wholeTiles = 24 // rows, at any width
			g.Rows = g.Rows[:min(roundUp(int(float64(len(a.ranges[last]))/(a.rate*products))+1, wholeTiles), len(g.Rows))]
		}
		g.Ahead = a.take(float64(len(g.Rows)) * products)
		w.product(g, lanewise)
	}
	g.Rows, g.Out, g.Ahead = rows, out, nil
}

func (w *worker) product(g *kernel.Gemm, lanewise bool) {
	if lanewise {
		w.Depthwise(g)
	} else {
		w.Gemm(g)
	}
}
