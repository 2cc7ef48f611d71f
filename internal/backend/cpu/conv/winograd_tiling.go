// Winograd's tiling, which its three passes share: patches of (m+r-1)² input pixels, m apart, and the
// tiles of m² outputs that they make. Transformed, either is [points][tiles,channels].

package conv

import (
	"fmt"

	"github.com/cnn/cnn/internal/backend/cpu/ints"
	"github.com/cnn/cnn/internal/backend/cpu/plan"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/kernel"
)

// tiling is a convolution seen as a window that is a tile's patch, and slides by a tile's outputs.
type tiling struct {
	winogradConv
	*kernel.Transforms
	patches *plan.InputTile
	points  int
	chunk   int // tiles that go through the transforms and products together
}

func (a winogradConv) newTiling(t plan.Target, c Spec, x plan.Lazy) *tiling {
	side, step := a.Patch(), a.Outputs
	window := graph.Window{Kernel: [2]int{side, side}, Stride: [2]int{step, step}, Before: c.Before}
	return &tiling{
		winogradConv: a, Transforms: t.Kernels.Winograd(a.Tile), points: side * side,
		patches: plan.TileUnder(window, x, c.In, graph.Shape{H: ints.CeilDiv(c.Out.H, step), W: ints.CeilDiv(c.Out.W, step)}),
	}
}

// setChunk cuts a block's tiles into equal chunks of about so many, in whole tiles of the matrix kernel.
func (t *tiling) setChunk(about, rows int) {
	tiles := t.count(t.patches.At(0, t.patches.Images))
	t.chunk = min(ints.RoundUp(ints.CeilDiv(tiles, max((tiles+about/2)/about, 1)), rows), tiles)
}

// count is the number of tiles in a block.
func (t *tiling) count(b plan.Block) int { return b.Images * b.Rows * t.patches.Grid[1] }

// outputs is the window over a tensor that the tiles cover without overlap.
func (t *tiling) outputs(y plan.Lazy, shape graph.Shape) *plan.InputTile {
	step := [2]int{t.Outputs, t.Outputs}
	tile := plan.TileUnder(graph.Window{Kernel: step, Stride: step}, y, shape, graph.Shape{H: t.patches.Grid[0], W: t.patches.Grid[1]})
	tile.Blocks = t.patches.Blocks
	return tile
}

// takeMatrices gives scratch for a matrix of so many values at each point.
func (t *tiling) takeMatrices(w *plan.Worker, values int) kernel.View {
	point := ints.RoundUp(values, 2*plan.CacheLine) + plan.CacheLine // odd, to spread the points over the cache's sets
	return matrices(w.Take(t.points*point), t.Patch(), point)
}

func (t *tiling) step(c Spec, pass string) *plan.Step {
	return &plan.Step{
		Algorithm: fmt.Sprintf("Winograd F(%d,%d)%s", t.Outputs, t.Kernel, pass+suffix(t.precision)),
		Products:  float64(t.patches.Grid[0]*t.patches.Grid[1]*t.points) * float64(c.In.C*c.Out.C) / float64(t.precision.Terms()),
	}
}

// matrices views data as [side,side] matrices of some size.
func matrices(data []float32, side, size int) kernel.View {
	return kernel.View{Data: data, Pixel: size, Row: side * size}
}

// oneTile is the table of offsets for a transform of the weights.
var oneTile = []int32{0}

// clippedWindows is where windows lie in a tensor that is not padded, and which of their pixels it lacks.
type clippedWindows struct {
	starts []int32       // for a block, from its first window
	clips  []kernel.Clip // for as many whole images as a block has
	across int
}

func newClippedWindows(b *plan.Builder, t *plan.InputTile) clippedWindows {
	pixel := b.Depth(t.In.C)
	row := t.In.W * pixel
	c := clippedWindows{across: t.Grid[1]}
	c.starts = offsets(b, 0, axis{t.Images, t.In.H * row}, axis{t.Rows, t.Stride[0] * row}, axis{t.Grid[1], t.Stride[1] * pixel})
	for i := range t.Images * t.Grid[0] {
		for j := range t.Grid[1] {
			top, left := i%t.Grid[0]*t.Stride[0]-t.Before[0], j*t.Stride[1]-t.Before[1]
			c.clips = append(c.clips, kernel.Clipped(t.Reach[0], top, left, t.In.H, t.In.W))
		}
	}
	return c
}

func (c clippedWindows) missing(b plan.Block) []kernel.Clip { return c.clips[b.Row*c.across:] }
