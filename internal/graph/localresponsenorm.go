package graph

import "fmt"

// LocalResponseNorm is x / (Bias + Alpha·m)^Beta, where m is the mean square of the Size channels
// around x. Those beyond the first and the last count as zeros.
type LocalResponseNorm struct {
	Size              int
	Alpha, Beta, Bias float32
}

// OutputShape implements [Op].
func (n LocalResponseNorm) OutputShape(in ...Shape) (Shape, error) {
	switch {
	case n.Size%2 != 1: // PyTorch and ONNX put an even window on opposite sides.
		return Shape{}, fmt.Errorf("its size must be positive and odd, not %d", n.Size)
	case !(n.Bias > 0 && n.Alpha >= 0):
		return Shape{}, fmt.Errorf("its bias must be above 0 and its alpha 0 or more, not %g and %g", n.Bias, n.Alpha)
	}
	return only(in)
}

// Params implements [Op].
func (LocalResponseNorm) Params() []*Param { return nil }

// Traits implements [Op].
func (LocalResponseNorm) Traits() Traits { return 0 }
