// Packed-channel im2col, for inputs with few channels, such as RGB. Padding 3 channels to a 16-lane
// vector would waste most of each product, so a kernel row is read as one contiguous run of KW*C
// values: [N,H,W,C] x [KH,KW*C,F] -> [N,OH,OW,F].

package conv

import (
	"github.com/cnn/cnn/internal/backend/cpu/ints"
	"github.com/cnn/cnn/internal/backend/cpu/plan"
	"github.com/cnn/cnn/internal/kernel"
)

type packedChannels struct {
	format kernel.Format // in which it multiplies
}

func (c Spec) usesPackedChannels(t plan.Target) bool {
	lanes := t.Kernels.Lanes
	switch {
	case c.filter.groups != 1 || c.TapStep(1) != 1:
		return false
	case t.Kernels.GroupsBytes() && c.format(t) != plan.FP32: // each phase would round its groups differently, and they share a bias
		return false
	case c.RawInput:
		return c.In.C%lanes != 0
	}
	return c.In.C <= lanes/2 && c.Kernel[1] > 1 && (c.format(t) != plan.FP32 || c.Out.C <= lanes/2)
}

// run is the number of values in a row of the input under so many neighbouring outputs.
func (c Spec) run(together int) int { return ((together-1)*c.Stride[1] + c.Kernel[1]) * c.In.C }

// pixelsPerRow says how many neighbouring outputs one row of the product should make, and how many values each
// takes in it. Few channels then leave fewer lanes idle, and short sums have fewer ends. The price is a longer run.
func (a packedChannels) pixelsPerRow(t plan.Target, c Spec) (together, pixel int) {
	lanes, terms := t.Kernels.Lanes, a.format.Precision.Terms()
	cycles := func(together, pixel int) float64 {
		words, vectors := ints.CeilDiv(c.run(together), terms), together*pixel/lanes
		if vectors == 1 && t.Kernels.HasPairs() { // the kernel takes its steps in pairs, and sorts the lanes out in the end
			return (float64(c.Kernel[0]*ints.RoundUp(words, 2))*productCycles + 3*tileEdgeCycles) / float64(together)
		}
		return float64(vectors) * (float64(c.Kernel[0]*words)*productCycles + tileEdgeCycles) / float64(together)
	}
	together, pixel = 1, t.Depth(c.Out.C)
	for _, option := range [][2]int{{2, lanes}, {2, lanes / 2}, {4, lanes / 2}} {
		fits := c.Out.C <= option[1] && c.Out.W%option[0] == 0 && option[0]*option[1] <= t.Kernels.MaxWidth()
		if fits && cycles(option[0], option[1]) < 0.9*cycles(together, pixel) {
			together, pixel = option[0], option[1]
		}
	}
	return together, pixel
}

// forward has a phase for each place in a word of narrow values at which a run may start, with weights
// that are shifted to match.
func (a packedChannels) forward(b *plan.Builder, c Spec, x plan.Lazy, w weights, e Epilogue) plan.Lazy {
	together, outPixel := 1, e.Out.Depth
	if e.Residual == nil && e.Activation.FitsGemm() {
		together, outPixel = a.pixelsPerRow(b.Target, c)
	}
	terms, across := a.format.Precision.Terms(), c.Out.W/together
	step, run := together*c.Stride[1]*c.In.C, c.run(together) // in values
	phases := 1
	for phases < across && phases*step%terms != 0 {
		phases++
	}
	tile := plan.TileUnder(c.Window, x, c.In, c.Out)
	for tile.Width*c.In.C%terms != 0 { // rows start on whole words
		tile.Width++
	}
	d := &direct{
		tile: tile, operand: newPackedOperand(tile, a.format), format: a.format, precision: a.format.Precision, depth: c.In.C,
		spacing: [2]int{1, phases * together}, outPixel: outPixel, multiPixel: together > 1,
	}
	d.parts = cutIntoTasks(b.Target, tile, c.filter, c.In.C, c.Out.W*e.Out.Depth)

	row := tile.Width * c.In.C / terms
	oldRows := make([][]int, together) // for each of the outputs made together, the old row of weights for each new one
	for i := range phases {
		lead := i * step % terms
		words := ints.CeilDiv(lead+run, terms)
		ph := phase{origin: [2]int{0, i * together}, grid: [2]int{c.Out.H, ints.CeilDiv(across-i, phases)}}
		ph.windows = offsets(b, i*step/terms,
			axis{tile.Images, tile.Pitch() * row}, axis{tile.Rows, c.Stride[0] * row}, axis{ph.grid[1], phases * step / terms})
		ph.taps = offsets(b, 0, axis{c.Kernel[0], c.TapStep(0) * row}, axis{words, 1})
		d.addPhase(b, ph, c.Out)
		for y := range c.Kernel[0] {
			for value := range words * terms {
				for pixel := range oldRows {
					oldRows[pixel] = append(oldRows[pixel], c.weightRow(y, value-lead-pixel*c.Stride[1]*c.In.C))
				}
			}
		}
	}
	if phases*together == 1 { // the weights are in this order already
		d.weights = weights{newFilter(b.Target, c.Kernel[0], run, c.Out.C, 1), w.values, w.changes}
		return d.emit(b, e)
	}
	if together > 1 && e.Bias != nil { // it is copied along with the weights, and may change when they do not
		w.changes = c.Backward
	}
	d.weights, e.Bias = w.shifted(b, newFilter(b.Target, len(oldRows[0])/terms, terms, together*outPixel, 1), oldRows, e.Bias)
	return d.emit(b, e)
}

// shifted gathers the rows of a new filter. Outputs that are made together each get their own columns, of the bias too.
func (from weights) shifted(b *plan.Builder, to *Filter, oldRows [][]int, bias []float32) (weights, []float32) {
	newBias, repeats, depth := bias, len(oldRows) > 1 && bias != nil, b.Depth(from.out)
	if repeats {
		newBias = plan.Allocate(to.out)
	}
	return from.derive(b, "shift weights", to, func(_ *plan.Worker, src, dst []float32, t panel) {
		width := t.width / len(oldRows)
		for pixel, rows := range oldRows {
			gatherRows(dst[t.offset+pixel*width:], t.width, from.columns(src, t), min(t.width, depth), rows, width)
			if repeats {
				copy(newBias[pixel*width:], bias)
			}
		}
	}), newBias
}

// packedOperand stages pixels with no spare channels between them.
type packedOperand struct {
	sharedByPanels
	tile   *plan.InputTile
	format kernel.Format
}

func newPackedOperand(tile *plan.InputTile, f kernel.Format) *packedOperand {
	tile.Padded = true // it is always a copy
	return &packedOperand{tile: tile, format: f}
}

func (o *packedOperand) stage(w *plan.Worker, at plan.Block) []float32 {
	return o.tile.StagePacked(w, at, o.format)
}
