package cpu

import "github.com/cnn/cnn/internal/graph"

// comb is how some evenly spaced outputs along one axis read their input: output origin + i·spacing
// reads input i·stride + shift + t·shiftStep with the weight tap + t·tapStep, for each t below taps.
type comb struct {
	origin, outputs    int
	taps, tap, tapStep int
	shift, shiftStep   int
}

// pass is a direct convolution. Each pair of a vertical and a horizontal comb is one phase of it.
// A forward pass has one phase; the input gradient has one for each pixel of a stride.
type pass struct {
	x               source
	in              graph.Shape
	stride, spacing [2]int
	combs           [2][]comb
	weights         weights // with the phases' taps one after another
}

func (c conv) forwardPass() pass {
	p := pass{x: c.x, in: c.in, stride: c.Stride, spacing: [2]int{1, 1}, weights: c.weights}
	for axis, size := range [2]int{c.out.H, c.out.W} {
		p.combs[axis] = []comb{{outputs: size, taps: c.Kernel[axis], shift: -c.Before[axis], shiftStep: c.TapStep(axis)}}
	}
	return p
}

func (p *planner) backwardPass(c conv, dy source) pass {
	back := pass{x: dy, in: c.out, stride: [2]int{1, 1}, spacing: c.Stride}
	for axis, size := range [2]int{c.in.H, c.in.W} {
		stride, dilation := c.Stride[axis], c.TapStep(axis)
		for origin := range min(stride, size) {
			teeth := comb{origin: origin, outputs: ceilDiv(size-origin, stride)}
			for tap := range c.Kernel[axis] {
				if distance := origin + c.Before[axis] - tap*dilation; distance%stride == 0 {
					teeth.taps++
					switch teeth.taps {
					case 1:
						teeth.tap, teeth.shift = tap, distance/stride
					case 2:
						teeth.tapStep, teeth.shiftStep = tap-teeth.tap, distance/stride-teeth.shift
					}
				}
			}
			back.combs[axis] = append(back.combs[axis], teeth)
		}
	}
	var taps []int32
	for _, y := range back.combs[0] {
		for _, x := range back.combs[1] {
			taps = append(taps, p.offsets(y.tap*c.Kernel[1]+x.tap, axis{y.taps, y.tapStep * c.Kernel[1]}, axis{x.taps, x.tapStep})...)
		}
	}
	back.weights = p.transposed(c.weights, taps)
	return back
}
