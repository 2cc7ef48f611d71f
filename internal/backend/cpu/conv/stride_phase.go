// Polyphase decomposition. The input gradient of a convolution with stride S is S*S convolutions
// without one, each with some of the taps and for every S-th pixel: [N,OH,OW,F] -> [N,H/S,W/S,C] each.
// So no product is spent on the zeros of a transposed convolution.

package conv

import (
	"github.com/cnn/cnn/internal/backend/cpu/ints"
	"github.com/cnn/cnn/internal/backend/cpu/plan"
	"github.com/cnn/cnn/internal/graph"
)

// stridePhase is how some evenly spaced outputs along one axis read their input: output origin + i·spacing
// reads input i·stride + shift + t·shiftStep with the weight tap + t·tapStep, for each t below taps.
type stridePhase struct {
	origin, outputs    int
	taps, tap, tapStep int
	shift, shiftStep   int
}

// polyphase is a convolution with a phase for each pair of a vertical and a horizontal stridePhase.
type polyphase struct {
	x               plan.Lazy
	in, out         graph.Shape
	stride, spacing [2]int
	phases          [2][]stridePhase
	weights         weights // with the phases' taps one after another
}

// forwardPhases has just one.
func (c Spec) forwardPhases(x plan.Lazy, w weights) polyphase {
	p := polyphase{x: x, in: c.In, out: c.Out, stride: c.Stride, spacing: [2]int{1, 1}, weights: w}
	for axis, size := range [2]int{c.Out.H, c.Out.W} {
		p.phases[axis] = []stridePhase{{outputs: size, taps: c.Kernel[axis], shift: -c.Before[axis], shiftStep: c.TapStep(axis)}}
	}
	return p
}

// backwardPhases has one for each pixel of a stride.
func (c Spec) backwardPhases(b *plan.Builder, dy plan.Lazy, w weights) polyphase {
	p := polyphase{x: dy, in: c.Out, out: c.In, stride: [2]int{1, 1}, spacing: c.Stride}
	for axis, size := range [2]int{c.In.H, c.In.W} {
		stride, dilation := c.Stride[axis], c.TapStep(axis)
		for origin := range min(stride, size) {
			ph := stridePhase{origin: origin, outputs: ints.CeilDiv(size-origin, stride)}
			for tap := range c.Kernel[axis] {
				if distance := origin + c.Before[axis] - tap*dilation; distance%stride == 0 {
					ph.taps++
					switch ph.taps {
					case 1:
						ph.tap, ph.shift = tap, distance/stride
					case 2:
						ph.tapStep, ph.shiftStep = tap-ph.tap, distance/stride-ph.shift
					}
				}
			}
			p.phases[axis] = append(p.phases[axis], ph)
		}
	}
	var taps []int32
	for _, y := range p.phases[0] {
		for _, x := range p.phases[1] {
			taps = append(taps, offsets(b, y.tap*c.Kernel[1]+x.tap, axis{y.taps, y.tapStep * c.Kernel[1]}, axis{x.taps, x.tapStep})...)
		}
	}
	p.weights = w.transposed(b, taps)
	return p
}

// inputTile covers what any phase reads.
func (p polyphase) inputTile() *plan.InputTile {
	var grid, first, last [2]int
	for axis, phases := range p.phases {
		grid[axis] = phases[0].outputs
		for _, ph := range phases {
			end := ph.shift + max(ph.taps-1, 0)*ph.shiftStep
			first[axis], last[axis] = min(first[axis], ph.shift, end), max(last[axis], ph.shift, end)
		}
	}
	return plan.NewInputTile(p.x, p.in, grid, p.stride, first, last)
}

// rowValues is the number of outputs that all phases make of one row of a block.
func (p polyphase) rowValues(t plan.Target) int {
	return min(p.spacing[0], p.out.H) * p.out.W * t.Depth(p.out.C)
}

// tabulate completes a product whose tile has its blocks.
func (p polyphase) tabulate(b *plan.Builder, d *direct) *direct {
	d.weights, d.spacing, d.outPixel = p.weights, p.spacing, b.Depth(p.out.C)
	pixel, words := d.depth>>d.format.Precision, ints.CeilDiv(p.weights.depth, d.format.Precision.Terms())
	row, before := d.tile.Width*pixel, d.tile.Before
	for _, y := range p.phases[0] {
		for _, x := range p.phases[1] {
			ph := phase{origin: [2]int{y.origin, x.origin}, grid: [2]int{y.outputs, x.outputs}}
			ph.windows = windowStarts(b, d.tile, ph.grid, pixel)
			ph.taps = offsets(b, (before[0]+y.shift)*row+(before[1]+x.shift)*pixel,
				axis{y.taps, y.shiftStep * row}, axis{x.taps, x.shiftStep * pixel}, axis{words, 1})
			d.addPhase(b, ph, p.out)
		}
	}
	return d
}
