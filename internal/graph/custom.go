package graph

import "errors"

// Custom is an operation that the caller computes.
type Custom struct {
	Output  Shape
	Weights []*Param
	// New is called once for each plan, and that plan calls the result from one goroutine at a time.
	New func() (Function, error)
}

// Function computes a [Custom] operation. Its tensors are [images, channels, height, width], and
// params and their gradients are in the order and layout of [Custom.Weights].
type Function interface {
	Forward(images int, x []float32, params [][]float32, y []float32) error
	// Backward overwrites dx and dParams.
	Backward(images int, x []float32, params [][]float32, dy, dx []float32, dParams [][]float32) error
}

// OutputShape implements [Op].
func (c Custom) OutputShape(in ...Shape) (Shape, error) {
	_, err := only(in)
	for _, p := range c.Weights {
		err = errors.Join(err, p.check(p.Name, p.Dims...))
	}
	return c.Output, err
}

// Params implements [Op].
func (c Custom) Params() []*Param { return c.Weights }

// Traits implements [Op].
func (Custom) Traits() Traits { return Opaque }
