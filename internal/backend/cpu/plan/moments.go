// Per-channel reductions, [N,H,W,C] -> [2,C]. Each block has partial sums of its own, so the total does
// not depend on the threads' timing.

package plan

import (
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/kernel"
)

// Moments is two sums for each channel of a tensor.
type Moments struct {
	shape   graph.Shape
	depth   int
	blocks  Blocks
	scale   int       // rows of the tensor for each row of a block
	partial []float32 // [blocks, 3, depth]: the two sums, and the value that they are centred on
	total   []float64 // [2, depth]
}

// NewMoments is for a tensor of shape s. The step that gathers them calls [Moments.Reserve].
func (t Target) NewMoments(s graph.Shape) *Moments {
	return &Moments{shape: s, depth: t.Depth(s.C), total: make([]float64, 2*t.Depth(s.C))}
}

// Reserve makes room for the blocks of a batch. Like Gather, it does nothing on nil.
func (m *Moments) Reserve(batch int, b Blocks, scale int) {
	if m != nil {
		m.blocks, m.scale, m.partial = b, scale, Allocate(b.Count(batch)*3*m.depth)
	}
}

func (m *Moments) of(block int) (sum1, sum2, centre []float32) {
	all := m.partial[block*3*m.depth:]
	return all[:m.depth], all[m.depth : 2*m.depth], all[2*m.depth : 3*m.depth]
}

// Start clears a block's sums for a region's channels, and gives the kernel's arguments for them.
func (m *Moments) Start(block int, at Region) kernel.Map {
	sum1, sum2, centre := m.of(block)
	first, end := at.Channel, at.Channel+at.Channels
	args := kernel.Map{Extent: at.Extent, C: centre[first:end], Sum1: sum1[first:end], Sum2: sum2[first:end]}
	clear(args.Sum1)
	clear(args.Sum2)
	return args
}

// Gather sums a block's values and their squares. It subtracts the first pixel from each, so that the
// squares lose no digits however far the values lie from zero.
func (m *Moments) Gather(w *Worker, block int, x kernel.View, at Region) {
	if m != nil {
		args := m.Start(block, at)
		args.X = x
		pixel := kernel.Extent{Rows: 1, Pixels: 1, Channels: at.Channels}
		w.Map(kernel.Copy, &kernel.Map{Extent: pixel, Out: kernel.View{Data: args.C}, X: x})
		w.Map(kernel.Moments, &args)
	}
}

// Sums adds up the blocks, as if they were centred on zero.
func (m *Moments) Sums(images int) (first, second []float64) {
	clear(m.total)
	first, second = m.total[:m.depth], m.total[m.depth:]
	for block := range m.blocks.Count(images) {
		count := float64(m.blocks.At(block, images).Region(m.shape, 0, m.scale).Rows * m.shape.W)
		sum1, sum2, centres := m.of(block)
		for c, centre := range centres {
			shift := float64(centre)
			first[c] += float64(sum1[c]) + count*shift
			second[c] += float64(sum2[c]) + shift*(2*float64(sum1[c])+count*shift)
		}
	}
	return first, second
}

// SumPixels adds every pixel of a window to sums.
func (w *Worker) SumPixels(sums []float32, x kernel.View, e kernel.Extent) {
	spare := w.Take(2 * e.Channels)
	clear(spare)
	w.Map(kernel.Moments, &kernel.Map{Extent: e, X: x, C: spare, Sum1: sums, Sum2: spare[e.Channels:]})
}
