package cpu

import (
	"fmt"

	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/kernel"
)

// tiling is a convolution seen as a window that is a tile's patch, and slides by a tile's outputs.
type tiling struct {
	scheme
	*kernel.Transforms
	patches *band // of the input
	points  int
	chunk   int // tiles that go through the transforms and products together
}

func (p *planner) newTiling(c conv, tile scheme) *tiling {
	side, step := tile.Patch(), tile.Outputs
	window := graph.Window{Kernel: [2]int{side, side}, Stride: [2]int{step, step}, Before: c.Before}
	return &tiling{
		scheme: tile, Transforms: p.kernels.Winograd(tile.Tile), points: side * side,
		patches: bandUnder(window, c.x, c.in, graph.Shape{H: ceilDiv(c.out.H, step), W: ceilDiv(c.out.W, step)}),
	}
}

// setChunk cuts a block's tiles into equal chunks of about so many, in whole tiles of the matrix kernel.
func (t *tiling) setChunk(about, rows int) {
	tiles := t.count(t.patches.at(0, t.patches.images))
	t.chunk = min(roundUp(ceilDiv(tiles, max((tiles+about/2)/about, 1)), rows), tiles)
}

func (t *tiling) count(b block) int { return b.images * b.rows * t.patches.grid[1] }

// outputs is the band of a tensor that the tiles cover without overlap.
func (t *tiling) outputs(s source, shape graph.Shape) *band {
	step := [2]int{t.Outputs, t.Outputs}
	b := bandUnder(graph.Window{Kernel: step, Stride: step}, s, shape, graph.Shape{H: t.patches.grid[0], W: t.patches.grid[1]})
	b.blocks = t.patches.blocks
	return b
}

// squares is where the windows of a band lie in its unpadded tensor.
type squares struct {
	places []int32       // for a block, from its first window
	clips  []kernel.Clip // for as many whole images as a block has
	across int
}

func (p *planner) newSquares(b *band) squares {
	pixel := p.depth(b.in.C)
	row := b.in.W * pixel
	s := squares{across: b.grid[1]}
	s.places = p.offsets(0, axis{b.images, b.in.H * row}, axis{b.rows, b.stride[0] * row}, axis{b.grid[1], b.stride[1] * pixel})
	for i := range b.images * b.grid[0] {
		for j := range b.grid[1] {
			top, left := i%b.grid[0]*b.stride[0]-b.before[0], j*b.stride[1]-b.before[1]
			s.clips = append(s.clips, kernel.Clipped(b.reach[0], top, left, b.in.H, b.in.W))
		}
	}
	return s
}

func (s squares) missing(b block) []kernel.Clip { return s.clips[b.row*s.across:] }

// transformed gives scratch for a matrix of so many values at each point.
func (t *tiling) transformed(w *worker, values int) kernel.View {
	point := roundUp(values, 2*cacheLine) + cacheLine // odd, to spread the points over the cache's sets
	return t.square(w.take(t.points*point), t.Patch(), point)
}

// square views data as so many matrices a side.
func (t *tiling) square(data []float32, side, matrix int) kernel.View {
	return kernel.View{Data: data, Pixel: matrix, Row: side * matrix}
}

func (t *tiling) step(c conv, suffix string) *step {
	return &step{
		algorithm: fmt.Sprintf("Winograd F(%d,%d)%s", t.Outputs, t.Kernel, suffix+named(t.precision)),
		products:  float64(t.patches.grid[0]*t.patches.grid[1]*t.points) * float64(c.in.C*c.out.C) / float64(t.precision.Terms()),
	}
}

// origin is the table for a transform of one square.
var origin = []int32{0}
