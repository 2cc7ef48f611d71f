// Cache blocking: a batch [N,H,W,C] is cut along N and H into the parts that tasks take.

package plan

import (
	"github.com/cnn/cnn/internal/backend/cpu/ints"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/kernel"
)

// CacheValues is the working set that a task aims for: half of a typical core's second-level cache.
const CacheValues = 128 << 10

// Blocks cuts images of some height into parts of some rows of one image, or of some whole images.
type Blocks struct{ Height, Rows, Images int }

// Block is one such part.
type Block struct{ Image, Images, Row, Rows int }

// Cut makes blocks of about most rows, and of fewer, down to least, where that keeps every thread busy.
func (t Target) Cut(height, least, most int) Blocks {
	rows := max(min(most, ints.CeilDiv(t.Batch*height, t.TasksWanted())), least, 1)
	// even raises a small number of blocks to one that the threads can share equally.
	even := func(count, times int) int {
		if all := count * times; all < t.Threads || all > 8*t.Threads || all%t.Threads == 0 {
			return count
		}
		return ints.CeilDiv(ints.RoundUp(count*times, t.Threads), times)
	}
	if rows < height {
		return Blocks{height, ints.CeilDiv(height, even(ints.CeilDiv(height, rows), t.Batch)), 1}
	}
	return Blocks{height, height, ints.CeilDiv(t.Batch, even(ints.CeilDiv(t.Batch, rows/height), 1))}
}

// Strips cuts a tensor for work that treats every value alike.
func (t Target) Strips(s graph.Shape) Blocks {
	const worthATask = 2 << 10 // values
	row := s.W * t.Depth(s.C)
	return t.Cut(s.H, worthATask/row, ints.RoundUp(CacheValues/8/row+1, 2))
}

// TasksWanted is a number of tasks that leaves room for work stealing.
func (t Target) TasksWanted() int {
	if t.Threads == 1 {
		return 1
	}
	return 2 * t.Threads
}

// Count is the number of blocks in a batch.
func (b Blocks) Count(images int) int {
	return ints.CeilDiv(images, b.Images) * ints.CeilDiv(b.Height, b.Rows)
}

// At is the i-th block of a batch.
func (b Blocks) At(i, images int) Block {
	perImage := ints.CeilDiv(b.Height, b.Rows)
	image, row := i/perImage*b.Images, i%perImage*b.Rows
	return Block{image, min(b.Images, images-image), row, min(b.Rows, b.Height-row)}
}

// Region is the block's part of a tensor that has scale rows for each of the block's.
func (b Block) Region(s graph.Shape, depth, scale int) Region {
	rows := (b.Images-1)*s.H + min(b.Rows*scale, s.H-b.Row*scale)
	return Region{Extent: kernel.Extent{Rows: rows, Pixels: s.W, Channels: depth}, Row: b.Image*s.H + b.Row*scale}
}
