package cpu

import (
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/kernel"
)

// cacheValues is the working set that a task aims for: half of a typical core's second-level cache.
const cacheValues = 128 << 10

// blocks cuts a batch into the parts that tasks take: some rows of one image, or some whole images.
type blocks struct{ height, rows, images int }

// block is one such part.
type block struct{ image, images, row, rows int }

// cut makes blocks of about most rows, and of fewer, down to least, where that keeps every thread busy.
func (p *planner) cut(height, least, most int) blocks {
	rows := max(min(most, ceilDiv(p.batch*height, p.tasksWanted())), least, 1)
	// even raises a small number of blocks to one that the threads can share equally.
	even := func(count, times int) int {
		if all := count * times; all < p.threads || all > 8*p.threads || all%p.threads == 0 {
			return count
		}
		return ceilDiv(roundUp(count*times, p.threads), times)
	}
	if rows < height {
		return blocks{height, ceilDiv(height, even(ceilDiv(height, rows), p.batch)), 1}
	}
	return blocks{height, height, ceilDiv(p.batch, even(ceilDiv(p.batch, rows/height), 1))}
}

// tasksWanted leaves room for stealing.
func (p *planner) tasksWanted() int {
	if p.threads == 1 {
		return 1
	}
	return 2 * p.threads
}

func (b blocks) count(images int) int { return ceilDiv(images, b.images) * ceilDiv(b.height, b.rows) }

func (b blocks) at(i, images int) block {
	perImage := ceilDiv(b.height, b.rows)
	image, row := i/perImage*b.images, i%perImage*b.rows
	return block{image, min(b.images, images-image), row, min(b.rows, b.height-row)}
}

// region is the block's part of a tensor that has scale rows for each of the block's.
func (b block) region(s graph.Shape, depth, scale int) region {
	rows := (b.images-1)*s.H + min(b.rows*scale, s.H-b.row*scale)
	return region{Extent: kernel.Extent{Rows: rows, Pixels: s.W, Channels: depth}, row: b.image*s.H + b.row*scale}
}

// strips cuts a tensor for work that treats every value alike.
func (p *planner) strips(s graph.Shape) blocks {
	const worthATask = 2 << 10 // values
	row := s.W * p.depth(s.C)
	return p.cut(s.H, worthATask/row, roundUp(cacheValues/8/row+1, 2))
}

// byRegion appends a step that visits a tensor strip by strip.
func (p *planner) byRegion(algorithm string, s graph.Shape, visit func(w *worker, at region, strip int), touches ...source) {
	strips, depth := p.strips(s), p.depth(s.C)
	p.add(&step{algorithm: algorithm, tasks: strips.count, run: func(w *worker, strip int) {
		visit(w, strips.at(strip, w.images).region(s, depth, 1), strip)
	}}, touches...)
}
