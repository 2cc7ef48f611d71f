// Padded input tiles. A task copies the input under its block of a sliding window into scratch, with
// the padding, so that no window needs a check at the edges: [N,H,W,C] -> [images,rows,Width,channels].

package plan

import (
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/kernel"
)

// InputTile describes those tiles for one window. Pairs are {vertical, horizontal}.
type InputTile struct {
	Blocks  // of Grid; the user sets them
	X       Lazy
	In      graph.Shape
	Grid    [2]int // places of the window
	Stride  [2]int
	Before  [2]int // padding
	Reach   [2]int // pixels under the window
	Width   int
	Padded  bool    // otherwise the input may be used where it lies
	Pixel   int     // values from one padded pixel to the next, if more than the channels that are staged
	Padding float32 // its value
}

// NewInputTile is for a window whose place i covers the pixels from i·stride+first to i·stride+last.
func NewInputTile(x Lazy, in graph.Shape, grid, stride, first, last [2]int) *InputTile {
	t := &InputTile{X: x, In: in, Grid: grid, Stride: stride}
	for axis, size := range [2]int{in.H, in.W} {
		t.Before[axis] = max(-first[axis], 0)
		t.Reach[axis] = t.Before[axis] + last[axis] + 1
		t.Padded = t.Padded || t.Before[axis] > 0 || t.Covered(axis, grid[axis]) > size
	}
	t.Width = max(t.Covered(1, grid[1]), t.Before[1]+in.W)
	return t
}

// TileUnder is [NewInputTile] for a window of the graph.
func TileUnder(w graph.Window, x Lazy, in, out graph.Shape) *InputTile {
	first := [2]int{-w.Before[0], -w.Before[1]}
	return NewInputTile(x, in, [2]int{out.H, out.W}, w.Stride, first, [2]int{first[0] + w.Reach(0) - 1, first[1] + w.Reach(1) - 1})
}

// Covered is the number of pixels under so many places of the window.
func (t *InputTile) Covered(axis, places int) int { return (places-1)*t.Stride[axis] + t.Reach[axis] }

// Pitch is the number of rows from one image of the tile to the next.
func (t *InputTile) Pitch() int {
	if t.Padded {
		return t.Covered(0, t.Rows)
	}
	return t.In.H
}

// RowValues is what the tile grows by with each row of a block.
func (t *InputTile) RowValues(depth int) int { return t.Stride[0] * t.Width * depth }

// Locate gives the input under a block's first image, the rows of padding above it, and all its rows.
func (t *InputTile) Locate(at Block, channel, channels int) (inside Region, above, rows int) {
	top, rows := at.Row*t.Stride[0]-t.Before[0], t.Covered(0, at.Rows)
	above = min(max(-top, 0), rows)
	extent := kernel.Extent{Rows: max(min(rows, t.In.H-top)-above, 0), Pixels: t.In.W, Channels: channels}
	return Region{extent, at.Image*t.In.H + top + above, channel}, above, rows
}

// Stage gives the tile for a block, in whole vectors of channels.
func (t *InputTile) Stage(w *Worker, at Block, channel, channels int, f kernel.Format) kernel.View {
	inside, above, rows := t.Locate(at, channel, channels)
	if !t.Padded {
		inside.Rows += (at.Images - 1) * t.In.H
		return w.ReadContiguous(t.X, inside, f)
	}
	all := w.TakeView(f, kernel.Extent{Rows: (at.Images-1)*t.Pitch() + rows, Pixels: t.Width, Channels: max(t.Pixel, channels)})
	for image := range at.Images {
		t.readAndPad(w, all.From(image*t.Pitch(), 0, 0), above, rows, inside)
		inside.Row += t.In.H
	}
	return all
}

// StageStrided is [InputTile.Stage] for readers that take float32 with any strides.
func (t *InputTile) StageStrided(w *Worker, at Block, channels int) kernel.View {
	if inside, _, _ := t.Locate(at, 0, channels); !t.Padded {
		inside.Rows += (at.Images - 1) * t.In.H
		if v := w.Read(t.X, inside); v.Format == FP32 {
			return v
		}
	}
	return t.Stage(w, at, 0, channels, FP32)
}

// readAndPad reads a region into v, which has so many rows, and fills the padding around it.
func (t *InputTile) readAndPad(w *Worker, v kernel.View, above, rows int, inside Region) {
	fill := func(row, pixel, rows, pixels int) {
		if rows > 0 && pixels > 0 {
			w.Fill(v.From(row, pixel, 0), kernel.Extent{Rows: rows, Pixels: pixels, Channels: inside.Channels}, t.Padding)
		}
	}
	right, below := t.Before[1]+t.In.W, above+inside.Rows
	fill(0, 0, above, t.Width)
	fill(above, 0, inside.Rows, t.Before[1])
	if inside.Rows > 0 {
		w.ReadInto(v.From(above, t.Before[1], 0), t.X, inside)
	}
	fill(above, right, inside.Rows, t.Width-right)
	fill(below, 0, rows-below, t.Width)
}
