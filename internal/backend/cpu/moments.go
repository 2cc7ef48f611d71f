package cpu

import (
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/kernel"
)

// moments is two sums for each channel of a tensor, which tasks gather block by block.
type moments struct {
	shape   graph.Shape
	depth   int
	blocks  blocks
	scale   int       // rows of the tensor for each row of a block
	partial []float32 // [blocks, 3, depth]: the two sums, and the value that they are centred on
	total   []float64 // [2, depth]
}

func (p *planner) newMoments(s graph.Shape) *moments {
	return &moments{shape: s, depth: p.depth(s.C), total: make([]float64, 2*p.depth(s.C))}
}

// expect makes room for the blocks. Like gather, it does nothing on nil.
func (m *moments) expect(p *planner, b blocks, scale int) {
	if m != nil {
		m.blocks, m.scale, m.partial = b, scale, allocate(b.count(p.batch)*3*m.depth)
	}
}

func (m *moments) of(block int) (sum1, sum2, centre []float32) {
	all := m.partial[block*3*m.depth:]
	return all[:m.depth], all[m.depth : 2*m.depth], all[2*m.depth : 3*m.depth]
}

// start clears a block's sums for a region's channels, and gives the kernel's arguments for them.
func (m *moments) start(block int, at region) kernel.Map {
	sum1, sum2, centre := m.of(block)
	first, end := at.channel, at.channel+at.Channels
	args := kernel.Map{Extent: at.Extent, C: centre[first:end], Sum1: sum1[first:end], Sum2: sum2[first:end]}
	clear(args.Sum1)
	clear(args.Sum2)
	return args
}

// gather sums a block's values and their squares. It takes the first pixel from each, so that the
// squares lose no digits however far the values lie from zero.
func (m *moments) gather(w *worker, block int, x kernel.View, at region) {
	if m != nil {
		args := m.start(block, at)
		args.X = x
		pixel := kernel.Extent{Rows: 1, Pixels: 1, Channels: at.Channels}
		w.Map(kernel.Copy, &kernel.Map{Extent: pixel, Out: kernel.View{Data: args.C}, X: x})
		w.Map(kernel.Moments, &args)
	}
}

// sums adds up the blocks, as if they were centred on zero.
func (m *moments) sums(images int) (first, second []float64) {
	clear(m.total)
	first, second = m.total[:m.depth], m.total[m.depth:]
	for block := range m.blocks.count(images) {
		count := float64(m.blocks.at(block, images).region(m.shape, 0, m.scale).Rows * m.shape.W)
		sum1, sum2, centres := m.of(block)
		for c, centre := range centres {
			shift := float64(centre)
			first[c] += float64(sum1[c]) + count*shift
			second[c] += float64(sum2[c]) + shift*(2*float64(sum1[c])+count*shift)
		}
	}
	return first, second
}
