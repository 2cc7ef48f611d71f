// Algorithm selection by a cost model. It counts cycles and measures nothing, so one machine makes the
// same choice in every run.

package conv

import (
	"github.com/cnn/cnn/internal/backend/cpu/ints"
	"github.com/cnn/cnn/internal/backend/cpu/plan"
	"github.com/cnn/cnn/internal/kernel"
	"github.com/cnn/cnn/internal/kernel/winograd"
)

// The cycles that things are expected to take.
const (
	productCycles   = 0.5  // for a vector
	tileEdgeCycles  = 1.5  // to start and end a vector's sum
	transformCycles = 4.5  // for a vector of a patch
	copyCycles      = 3.0  // for a vector
	fetchCycles     = 12.0 // for a vector of weights, from beyond the core's cache
	repackCycles    = 6.0  // for a vector of weights that change
)

// groupedSlowdown is how many times productCycles a product of bytes takes in [kernel.GroupBytes]'s form.
const groupedSlowdown = 2

// Choose picks the algorithms for a convolution.
func Choose(t plan.Target, c Spec) *Choice {
	c.filter = newFilter(t, c.Kernel[0]*c.Kernel[1], c.In.C, c.Out.C, max(c.Groups, 1))
	// Along an axis with one output any stride will do. This one spares the input gradient all taps that miss.
	for axis, size := range [2][2]int{{c.Out.H, c.In.H}, {c.Out.W, c.In.W}} {
		if size[0] == 1 {
			c.Stride[axis] = size[1] + c.Before[axis]
		}
	}
	choice := &Choice{spec: c, precision: c.format(t).Precision, forward: chooseForward(t, c)}
	if c.Backward {
		choice.inputGradient, choice.weightGradient = chooseInputGradient(t, c), chooseWeightGradient(t, c)
	}
	return choice
}

func chooseForward(t plan.Target, c Spec) forwardAlgorithm {
	switch a, faster := fastestWinograd(t, c, true); {
	case faster && c.suitsSpaceToDepth(t):
		return spaceToDepth{a}
	case faster:
		return a
	case c.usesPackedChannels(t):
		return packedChannels{c.format(t)}
	case c.directInt16Share(t) < 1:
		return im2colInt16{}
	}
	return chooseDirect(t, c)
}

func chooseInputGradient(t plan.Target, c Spec) inputGradientAlgorithm {
	transposed := c.transposed()
	if a, faster := fastestWinograd(t, transposed, true); faster && !transposed.suitsSpaceToDepth(t) {
		return a
	}
	return chooseDirect(t, c)
}

func chooseWeightGradient(t plan.Target, c Spec) weightGradientAlgorithm {
	switch a, faster := fastestWinograd(t, c, false); {
	case !c.WeightLearns && !c.BiasLearns:
		return nil
	case !faster || !c.WeightLearns:
		return chooseDirect(t, c)
	case c.suitsSpaceToDepth(t):
		return spaceToDepth{a.forWeightGradient(c.afterSpaceToDepth(t))}
	default:
		return a.forWeightGradient(c)
	}
}

// everyPass is an algorithm that suits all three passes.
type everyPass interface {
	forwardAlgorithm
	inputGradientAlgorithm
	weightGradientAlgorithm
}

func chooseDirect(t plan.Target, c Spec) everyPass {
	if c.filter.depthwise {
		return depthwise{}
	}
	return implicitGemm{c.format(t)}
}

func (c Spec) quantised(t plan.Target) bool {
	return !t.Training && c.InputRange.Low < c.InputRange.High
}

// format is the narrowest in which a direct convolution may multiply its input.
func (c Spec) format(t plan.Target) kernel.Format {
	switch {
	case c.filter.depthwise: // it is channels that go in pairs and fours
	case t.Kernels.GroupsBytes() && !t.AlwaysInt8 && (c.RawInput || c.In.C <= t.Kernels.Lanes/2): // so that channels may be packed
	case c.quantised(t) && t.Kernels.Has(kernel.Int8):
		return t.Kernels.Bytes(c.InputRange.Low, c.InputRange.High)
	case t.BFloat16:
		return plan.BF16
	}
	return plan.FP32
}

// transposed is the convolution of dy that gives the input gradient, if there is no stride. Its filter is still c's.
func (c Spec) transposed() Spec {
	c.In, c.Out, c.RawInput = c.Out, c.In, false
	for axis := range 2 {
		c.Before[axis] = c.Reach(axis) - 1 - c.Before[axis]
	}
	return c
}

// fastestWinograd picks the best tile, after space-to-depth where that suits, and reports whether it
// beats the direct convolution. A weight gradient reads no weights.
func fastestWinograd(t plan.Target, c Spec, readsWeights bool) (best winogradConv, faster bool) {
	lanes, batch, threads, narrowest := t.Kernels.Lanes, float64(t.Batch), float64(t.Threads), c.format(t).Precision
	if narrowest == kernel.Int8 {
		batch, threads = 1, 1 // A quantised model rounds coarsely, and should round alike at every batch.
	}
	out, pixels := float64(ints.CeilDiv(c.Out.C, lanes)), batch*float64(c.Out.H*c.Out.W)
	// multiply is for so many rows by so many vectors of weights.
	multiply := func(rows, weights float64) float64 {
		if !readsWeights || weights*float64(lanes) < float64(plan.CacheValues) {
			return rows * weights * productCycles
		}
		return weights * max(rows*productCycles+fetchCycles/8, fetchCycles)
	}
	// busy is the number of threads that have a task, which takes at least a row of one panel.
	busy := func(rows int) float64 { return min(batch*float64(rows*len(c.filter.panels)), threads) }
	least := multiply(pixels, float64(c.filter.taps*c.In.C)*out/float64(narrowest.Terms())) / busy(c.Out.H) // the direct one's
	least *= c.directInt16Share(t)
	if narrowest == kernel.Int8 && t.Kernels.GroupsBytes() {
		least *= groupedSlowdown
	}
	inputCopies := 1.0
	if c.suitsSpaceToDepth(t) {
		c, inputCopies = c.afterSpaceToDepth(t), 3 // it is also padded, and stacked
	}
	if !c.suitsWinograd() || t.AlwaysInt8 && narrowest == kernel.Int8 {
		return best, false
	}
	in, weights := float64(ints.CeilDiv(c.In.C, lanes)), float64(c.In.C)*out
	for _, tile := range winograd.Tiles {
		if c.Kernel != [2]int{tile.Kernel, tile.Kernel} {
			continue
		}
		points, precision := float64(tile.Patch()*tile.Patch()), kernel.Float32
		// A weight gradient takes its tiles in pairs, and the other passes their vectors of channels.
		pairsUp := !readsWeights || c.In.C%(2*lanes) == 0
		if narrowest != kernel.Float32 && t.Kernels.Has(kernel.BFloat16) && tile.SuitsBFloat16() && pairsUp {
			precision = kernel.BFloat16
		}
		tiles := batch * float64(ints.CeilDiv(c.Out.H, tile.Outputs)*ints.CeilDiv(c.Out.W, tile.Outputs))
		cost := multiply(tiles, points*weights/float64(precision.Terms()))
		if share := c.int16Share(t, 1); share < 1 {
			precision, cost = kernel.Int16, cost*share
		}
		cost += tiles*points*((in+out)*transformCycles+out*tileEdgeCycles) + pixels*(inputCopies*in+out)*copyCycles
		if c.WeightLearns {
			cost += points * weights * repackCycles
		}
		cost /= busy(ints.CeilDiv(c.Out.H, tile.Outputs))
		if cost < least {
			best, faster, least = winogradConv{tile, precision}, true, cost
		}
	}
	return best, faster
}
