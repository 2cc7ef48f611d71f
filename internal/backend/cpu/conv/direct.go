// Indirect GEMM, which the direct algorithms share. The kernel reads a padded input tile through two
// tables of offsets, so no im2col matrix is built: [windows,taps*C] x [taps*C,F] -> [windows,F].

package conv

import (
	"github.com/cnn/cnn/internal/backend/cpu/plan"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/kernel"
)

// direct is a convolution as such products.
type direct struct {
	tile      *plan.InputTile
	operand   operand
	format    kernel.Format    // of the tile
	precision kernel.Precision // of the products
	depth     int              // channels in a pixel of the tile, with any spare ones
	weights   weights
	parts     int // into which tasks split the panels
	phases    []phase
	spacing   [2]int // pixels from one output of a phase to the next

	outPixel   int  // values that a product writes for each output
	multiPixel bool // a row of the product makes several neighbouring outputs
}

// operand is an algorithm's way to stage its input tile.
type operand interface {
	// stage gives what all panels share of a block's tile.
	stage(w *plan.Worker, at plan.Block) []float32
	// forPanel gives the tile from a panel's first input on.
	forPanel(w *plan.Worker, at plan.Block, p panel, shared []float32) []float32
}

// sharedByPanels is the forPanel of an operand that stages all channels at once.
type sharedByPanels struct{}

func (sharedByPanels) forPanel(_ *plan.Worker, _ plan.Block, p panel, shared []float32) []float32 {
	return shared[p.input:]
}

// phase is the evenly spaced outputs that read the same taps.
type phase struct {
	origin, grid  [2]int  // its first output, and how many there are
	windows, taps []int32 // in the tile
	out           []int32 // in the block's result
	firstTap      int     // in a panel, in rows
}

// addPhase finds where a phase's weights lie and its outputs go.
func (d *direct) addPhase(b *plan.Builder, ph phase, out graph.Shape) {
	pixel, row := d.outPixel, out.W*d.outPixel
	ph.out = offsets(b, ph.origin[0]*row+ph.origin[1]*pixel,
		axis{d.tile.Images, out.H * row}, axis{min(d.tile.Rows, ph.grid[0]), d.spacing[0] * row}, axis{ph.grid[1], d.spacing[1] * pixel})
	if n := len(d.phases); n > 0 {
		ph.firstTap = d.phases[n-1].firstTap + len(d.phases[n-1].taps)
	}
	d.phases = append(d.phases, ph)
}

// count is the number of the phase's outputs in a block.
func (ph *phase) count(b plan.Block) int {
	return b.Images * min(b.Rows, ph.grid[0]-b.Row) * ph.grid[1]
}

// Products is the number of multiplications for an image. Narrow ones that share four bytes count as one.
func (d *direct) Products() (total float64) {
	for _, ph := range d.phases {
		total += float64(ph.grid[0]*ph.grid[1]) * float64(len(ph.taps))
	}
	return total * float64(d.weights.out)
}

// Algorithm names it in profiles.
func (d *direct) Algorithm() string {
	if d.weights.depthwise {
		return "depthwise"
	}
	return "direct" + suffix(d.precision)
}

// takeResults gives scratch for outputs that lie outPixel apart. Where that is half a vector, a pixel's
// spare channels are the next pixel.
func (d *direct) takeResults(w *plan.Worker, e kernel.Extent) kernel.View {
	data := w.Take((e.Rows*e.Pixels + 1) * d.outPixel)
	clear(data[len(data)-d.outPixel:])
	return kernel.View{Data: data, Pixel: d.outPixel, Row: e.Pixels * d.outPixel}
}
