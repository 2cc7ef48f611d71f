package cpu

import (
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/kernel"
)

// band is the part of an input that one block of a sliding window reads, with its padding, as
// [images, height, width, channels]. Windows in it need no checks at the edges. Pairs are {vertical, horizontal}.
type band struct {
	blocks
	source source
	in     graph.Shape
	grid   [2]int // places of the window
	stride [2]int
	before [2]int // padding
	reach  [2]int // pixels under the window
	width  int
	padded bool
	pixel  int // values from one padded pixel to the next, if more than the channels that are staged
	fill   float32
}

// newBand is for a window whose place i covers the pixels from i·stride+first to i·stride+last.
// Its blocks are still to be set.
func newBand(x source, in graph.Shape, grid, stride, first, last [2]int) *band {
	b := &band{source: x, in: in, grid: grid, stride: stride}
	for axis, size := range [2]int{in.H, in.W} {
		b.before[axis] = max(-first[axis], 0)
		b.reach[axis] = b.before[axis] + last[axis] + 1
		b.padded = b.padded || b.before[axis] > 0 || b.covered(axis, grid[axis]) > size
	}
	b.width = max(b.covered(1, grid[1]), b.before[1]+in.W)
	return b
}

func bandUnder(w graph.Window, x source, in, out graph.Shape) *band {
	first := [2]int{-w.Before[0], -w.Before[1]}
	return newBand(x, in, [2]int{out.H, out.W}, w.Stride, first, [2]int{first[0] + w.Reach(0) - 1, first[1] + w.Reach(1) - 1})
}

// covered is the number of pixels under so many places of the window.
func (b *band) covered(axis, places int) int { return (places-1)*b.stride[axis] + b.reach[axis] }

// pitch is the number of rows from one image of the band to the next.
func (b *band) pitch() int {
	if b.padded {
		return b.covered(0, b.rows)
	}
	return b.in.H
}

// rowValues is what the band grows by with each row of a block.
func (b *band) rowValues(depth int) int { return b.stride[0] * b.width * depth }

// places is the table of where the window starts, for a grid of at most the band's size.
func (p *planner) places(b *band, grid [2]int, depth int) []int32 {
	row := b.width * depth
	return p.offsets(0, axis{b.images, b.pitch() * row}, axis{min(b.rows, grid[0]), b.stride[0] * row}, axis{grid[1], b.stride[1] * depth})
}

// locate gives the input under a block's first image, the rows of padding above it, and all its rows.
func (b *band) locate(at block, channel, channels int) (inside region, above, rows int) {
	top, rows := at.row*b.stride[0]-b.before[0], b.covered(0, at.rows)
	above = min(max(-top, 0), rows)
	extent := kernel.Extent{Rows: max(min(rows, b.in.H-top)-above, 0), Pixels: b.in.W, Channels: channels}
	return region{extent, at.image*b.in.H + top + above, channel}, above, rows
}

// stage gives the band for a block, in whole vectors of channels.
func (b *band) stage(w *worker, at block, channel, channels int, f kernel.Format) kernel.View {
	inside, above, rows := b.locate(at, channel, channels)
	if !b.padded {
		inside.Rows += (at.images - 1) * b.in.H
		return w.readPacked(b.source, inside, f)
	}
	all := w.takeViewIn(f, kernel.Extent{Rows: (at.images-1)*b.pitch() + rows, Pixels: b.width, Channels: max(b.pixel, channels)})
	for image := range at.images {
		b.frame(w, all.From(image*b.pitch(), 0, 0), above, rows, inside)
		inside.row += b.in.H
	}
	return all
}

// look is stage for readers that take float32 with any strides.
func (b *band) look(w *worker, at block, channels int) kernel.View {
	if inside, _, _ := b.locate(at, 0, channels); !b.padded {
		inside.Rows += (at.images - 1) * b.in.H
		if v := w.read(b.source, inside); v.Format == floats {
			return v
		}
	}
	return b.stage(w, at, 0, channels, floats)
}

// frame reads a region into v, which has so many rows, and fills the padding around it.
func (b *band) frame(w *worker, v kernel.View, above, rows int, inside region) {
	fill := func(row, pixel, rows, pixels int) {
		if rows > 0 && pixels > 0 {
			w.fill(v.From(row, pixel, 0), kernel.Extent{Rows: rows, Pixels: pixels, Channels: inside.Channels}, b.fill)
		}
	}
	right, below := b.before[1]+b.in.W, above+inside.Rows
	fill(0, 0, above, b.width)
	fill(above, 0, inside.Rows, b.before[1])
	if inside.Rows > 0 {
		w.readInto(v.From(above, b.before[1], 0), b.source, inside)
	}
	fill(above, right, inside.Rows, b.width-right)
	fill(below, 0, rows-below, b.width)
}
