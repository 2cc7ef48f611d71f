package graph

import (
	"errors"
	"fmt"
)

// Add sums two inputs of one shape.
type Add struct{}

// OutputShape implements [Op].
func (Add) OutputShape(in ...Shape) (Shape, error) {
	if len(in) != 2 || in[0] != in[1] {
		return Shape{}, fmt.Errorf("it adds two inputs of one shape, not %v", in)
	}
	return in[0], nil
}

// Params implements [Op].
func (Add) Params() []*Param { return nil }

// Traits implements [Op].
func (Add) Traits() Traits { return PerPixel }

// Multiply multiplies two inputs value by value. The second may be 1x1xC: a gate for each channel.
type Multiply struct{}

// OutputShape implements [Op].
func (Multiply) OutputShape(in ...Shape) (Shape, error) {
	if len(in) != 2 || in[1] != in[0] && in[1] != (Shape{1, 1, in[0].C}) {
		return Shape{}, fmt.Errorf("it multiplies an input by one of the same shape or by one value a channel, not %v", in)
	}
	return in[0], nil
}

// Params implements [Op].
func (Multiply) Params() []*Param { return nil }

// Traits implements [Op].
func (Multiply) Traits() Traits { return 0 }

// Concat joins its inputs along the channels.
type Concat struct{}

// OutputShape implements [Op].
func (Concat) OutputShape(in ...Shape) (Shape, error) {
	if len(in) == 0 {
		return Shape{}, errors.New("it has no input")
	}
	out := Shape{in[0].H, in[0].W, 0}
	for _, x := range in {
		if x.H != out.H || x.W != out.W {
			return out, fmt.Errorf("it joins inputs of one height and width, not %v", in)
		}
		out.C += x.C
	}
	return out, nil
}

// Params implements [Op].
func (Concat) Params() []*Param { return nil }

// Traits implements [Op].
func (Concat) Traits() Traits { return 0 }
