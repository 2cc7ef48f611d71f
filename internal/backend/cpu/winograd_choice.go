package cpu

import (
	"github.com/cnn/cnn/internal/kernel"
	"github.com/cnn/cnn/internal/kernel/winograd"
)

// scheme is how Winograd's method computes a convolution.
type scheme struct {
	winograd.Tile
	precision kernel.Precision
	unstrided bool // it takes the form that [planner.unstride] gives
}

// The cycles that a plan expects things to take. It measures nothing, so that its choices are the same in every run.
const (
	productCycles   = 0.5  // for a vector
	tileEdgeCycles  = 1.5  // to start and end a vector's sum
	transformCycles = 4.5  // for a vector of a patch
	copyCycles      = 3.0  // for a vector
	fetchCycles     = 12.0 // for a vector of weights, from beyond the core's cache
	repackCycles    = 6.0  // for a vector of weights that change
)

// winogradTile picks the tile that should be fastest for a convolution, and reports whether it beats
// the direct one. A weight gradient reads no weights.
func (p *planner) winogradTile(c conv, readsWeights bool) (best scheme, faster bool) {
	lanes, batch, threads, narrowest := p.kernels.Lanes, float64(p.batch), float64(p.threads), p.precision(c)
	if narrowest == kernel.Int8 {
		batch, threads = 1, 1 // A quantised model rounds coarsely, and should round alike at every batch.
	}
	out, pixels := float64(ceilDiv(c.out.C, lanes)), batch*float64(c.out.H*c.out.W)
	// multiply is for so many rows by so many vectors of weights.
	multiply := func(rows, weights float64) float64 {
		if !readsWeights || weights*float64(lanes) < float64(cacheValues) {
			return rows * weights * productCycles
		}
		return weights * max(rows*productCycles+fetchCycles/8, fetchCycles)
	}
	// busy is the number of threads that have a task, which takes at least a row of one panel.
	busy := func(rows int) float64 { return min(batch*float64(rows*len(c.weights.panels)), threads) }
	least := multiply(pixels, float64(c.weights.taps*c.in.C)*out/float64(narrowest.Terms())) / busy(c.out.H) // the direct one's
	unstrided := p.canUnstride(c)
	if unstrided {
		c = p.unstride(c)
	}
	if !c.suitsWinograd() {
		return best, false
	}
	in, weights := float64(ceilDiv(c.in.C, lanes)), float64(c.in.C)*out
	for _, tile := range winograd.Tiles {
		if c.Kernel != [2]int{tile.Kernel, tile.Kernel} {
			continue
		}
		points, precision := float64(tile.Patch()*tile.Patch()), kernel.Float32
		// A weight gradient takes its tiles in pairs, and the other passes their vectors of channels.
		pairsUp := !readsWeights || c.in.C%(2*lanes) == 0
		if narrowest != kernel.Float32 && p.kernels.Has(kernel.BFloat16) && tile.SuitsBFloat16() && pairsUp {
			precision = kernel.BFloat16
		}
		tiles := batch * float64(ceilDiv(c.out.H, tile.Outputs)*ceilDiv(c.out.W, tile.Outputs))
		cost := multiply(tiles, points*weights/float64(precision.Terms()))
		cost += tiles*points*((in+out)*transformCycles+out*tileEdgeCycles) + pixels*(in+out)*copyCycles
		if c.weights.changes {
			cost += points * weights * repackCycles
		}
		cost /= busy(ceilDiv(c.out.H, tile.Outputs))
		if cost < least {
			best, faster, least = scheme{tile, precision, unstrided}, true, cost
		}
	}
	return best, faster
}

func (c conv) suitsWinograd() bool {
	for axis, sizes := range [2][2]int{{c.in.H, c.out.H}, {c.in.W, c.out.W}} {
		touchesInput := c.Before[axis] < c.Kernel[axis] && sizes[1]-c.Before[axis] <= sizes[0] // every window does
		if c.Stride[axis] != 1 || c.TapStep(axis) != 1 || c.Before[axis] < 0 || !touchesInput {
			return false
		}
	}
	return c.weights.groups == 1
}
