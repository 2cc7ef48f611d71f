package engine

import (
	"github.com/cnn/cnn/internal/kernel"
	"github.com/cnn/cnn/internal/kernel/winograd"
)

// scheme is a tile, and the precision of its products.
type scheme struct {
	winograd.Tile
	precision kernel.Precision
}

// winogradTile picks the tile that should be fastest for a convolution, and reports whether it beats
// the direct one. The model counts cycles for the batch, and measures nothing, so that the choice
// is the same in every run. A weight gradient reads no weights.
func (p *planner) winogradTile(c conv, readsWeights bool) (best scheme, faster bool) {
	const (
		product   = 0.5  // for a vector
		tileEdge  = 3.0  // to start and end a vector's sum, in products
		transform = 4.5  // for a vector of a patch
		copying   = 3.0  // for a vector
		fetch     = 12.0 // for a vector of weights, from beyond the core's cache
		repack    = 6.0  // for a vector of weights that change
	)
	if c.Stride != [2]int{1, 1} || c.dilation(0) != 1 || c.dilation(1) != 1 || c.weights.groups != 1 {
		return best, false
	}
	for axis, sizes := range [2][2]int{{c.in.H, c.out.H}, {c.in.W, c.out.W}} { // every window must touch the input
		if c.Before[axis] < 0 || c.Before[axis] >= c.Kernel[axis] || sizes[1]-c.Before[axis] > sizes[0] {
			return best, false
		}
	}
	lanes, batch, narrowest := p.kernels.Lanes, float64(p.batch), p.precision(c)
	if narrowest == kernel.Int8 {
		batch = 1 // A quantised model rounds coarsely, and should round alike at every batch.
	}
	in, out := float64(ceilDiv(c.in.C, lanes)), float64(ceilDiv(c.out.C, lanes))
	weights, pixels := float64(c.in.C)*out, batch*float64(c.out.H*c.out.W)
	multiply := func(rows, points float64) float64 {
		if !readsWeights || points*weights*float64(lanes) < float64(cacheValues) {
			return rows * points * weights * product
		}
		return points * weights * max(rows*product+fetch/8, fetch)
	}
	least := multiply(pixels, float64(c.weights.taps)/float64(narrowest.Terms()))
	for _, tile := range winograd.Tiles {
		points, precision := float64(tile.Patch()*tile.Patch()), kernel.Float32
		// A weight gradient takes its tiles in pairs, and the other passes their vectors of channels.
		if narrowest != kernel.Float32 && p.kernels.Has(kernel.BFloat16) && tile.SuitsBFloat16() && (!readsWeights || c.in.C%(2*lanes) == 0) {
			precision = kernel.BFloat16
		}
		tiles := batch * float64(ceilDiv(c.out.H, tile.Outputs)*ceilDiv(c.out.W, tile.Outputs))
		cost := multiply(tiles, points/float64(precision.Terms())) + tiles*points*((in+out)*transform+out*tileEdge*product) + pixels*(in+out)*copying
		if c.weights.changes {
			cost += points * weights * repack
		}
		if c.Kernel == [2]int{tile.Kernel, tile.Kernel} && cost < least {
			best, faster, least = scheme{tile, precision}, true, cost
		}
	}
	return best, faster
}
