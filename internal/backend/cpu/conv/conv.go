// Package conv computes convolutions and their gradients: [N,H,W,C] x [KH,KW,C,F] -> [N,OH,OW,F].
// A dense layer is a convolution as large as its input.
//
// [Choose] picks an algorithm for each of the three passes, from shapes alone. Each algorithm is a type:
// implicitGemm, im2colInt16, packedChannels and depthwise, which are the direct ones, and winogradConv,
// storedWinograd and spaceToDepth. The methods of [Choice] then emit their steps.
package conv

import (
	"github.com/cnn/cnn/internal/backend/cpu/plan"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/kernel"
)

// Spec is what the choice of algorithms depends on.
type Spec struct {
	graph.Window
	In, Out    graph.Shape
	Groups     int
	InputRange graph.Range // if known, inference may multiply in int8
	RawInput   bool        // the input is a [plan.Input]

	Backward                 bool // it has a backward pass
	WeightLearns, BiasLearns bool // they need gradients

	filter *Filter
}

// What an algorithm does, for those of the passes that it suits.
type (
	forwardAlgorithm interface {
		forward(b *plan.Builder, c Spec, x plan.Lazy, w weights, e Epilogue) plan.Lazy
	}
	inputGradientAlgorithm interface {
		inputGradient(b *plan.Builder, c Spec, dy plan.Lazy, w weights, dx *plan.Tensor)
	}
	weightGradientAlgorithm interface {
		weightGradient(b *plan.Builder, c Spec, x, dy plan.Lazy, g Gradients)
	}
)

// Choice is a convolution with its algorithms.
type Choice struct {
	spec           Spec
	precision      kernel.Precision // the narrowest that it may multiply in
	forward        forwardAlgorithm
	inputGradient  inputGradientAlgorithm
	weightGradient weightGradientAlgorithm // nil if nothing learns
}

// Filter is the layout in which it takes its weights, and gives their gradient.
func (c *Choice) Filter() *Filter { return c.spec.filter }

// Narrow reports whether it may multiply in bf16 or int8.
func (c *Choice) Narrow() bool { return c.precision != kernel.Float32 }

// Direct reports whether the forward pass is direct, and so writes any format at no cost.
func (c *Choice) Direct() bool {
	switch c.forward.(type) {
	case winogradConv, spaceToDepth:
		return false
	}
	return true
}

// Inlines reports whether the forward pass may be inlined. Its reader takes a panel at a time, and int16 would quantise the input for each.
func (c *Choice) Inlines() bool {
	_, quantises := c.forward.(im2colInt16)
	return c.Direct() && !quantises && c.spec.filter.groups == 1
}

// InputFormat is the format in which the forward pass can use its input where it lies.
func (c *Choice) InputFormat() kernel.Format {
	if a, is := c.forward.(implicitGemm); is {
		return a.format
	}
	return plan.FP32
}

// Forward emits the forward pass, and gives its result.
func (c *Choice) Forward(b *plan.Builder, x plan.Lazy, values []float32, e Epilogue) plan.Lazy {
	return c.forward.forward(b, c.spec, x, c.spec.weights(values), e)
}

// InputGradient emits the steps that fill dx.
func (c *Choice) InputGradient(b *plan.Builder, dy plan.Lazy, values []float32, dx *plan.Tensor) {
	c.inputGradient.inputGradient(b, c.spec, dy, c.spec.weights(values), dx)
}

// Gradients is where the gradients of the weight and the bias go. Each is nil unless it learns.
type Gradients struct{ Weight, Bias []float32 }

// WeightGradient emits the steps that fill g.
func (c *Choice) WeightGradient(b *plan.Builder, x, dy plan.Lazy, g Gradients) {
	if c.weightGradient != nil {
		c.weightGradient.weightGradient(b, c.spec, x, dy, g)
	}
	if f := c.spec.filter; f.sparse() && g.Weight != nil {
		mask := plan.Allocate(f.size)
		f.Pack(mask, plan.Filled(f.out*f.in/f.groups*f.taps, 1))
		b.Serial("mask", func(w *plan.Worker) { w.Combine(kernel.Multiply, g.Weight, mask) })
	}
}

// Epilogue is what a convolution does with each block of its result while that is in the cache.
type Epilogue struct {
	Out        *plan.Tensor
	Bias       []float32    // or nil
	Residual   *plan.Tensor // or nil
	Activation kernel.Activation
	Moments    *plan.Moments // of the result, or nil
	Inline     bool          // leave Out unwritten, and give a [plan.Inlined]
}

func (e *Epilogue) buffers() []*plan.Buffer {
	if e.Residual != nil {
		return []*plan.Buffer{e.Out.Buffer, e.Residual.Buffer}
	}
	return []*plan.Buffer{e.Out.Buffer}
}

// addends gives the bias and the residual for a region, either of which may be nil.
func (e *Epilogue) addends(w *plan.Worker, at plan.Region) (bias, residual []float32) {
	if e.Bias != nil {
		bias = e.Bias[at.Channel:]
	}
	if e.Residual != nil {
		residual = e.Residual.View(w, at).Data
	}
	return bias, residual
}

// suffix is what a precision adds to an algorithm's name.
func suffix(p kernel.Precision) string { return []string{"", " bf16", " int8", " int16"}[p] }
