package graph

import (
	"errors"
	"fmt"
)

// LayerNorm normalises each pixel over its channels. Its parameters are [channels].
type LayerNorm struct {
	Scale, Shift *Param
	Epsilon      float32
}

// OutputShape implements [Op].
func (n LayerNorm) OutputShape(in ...Shape) (Shape, error) {
	return normShape(in, n.Scale, n.Shift, n.Epsilon)
}

// Params implements [Op].
func (n LayerNorm) Params() []*Param { return present(n.Scale, n.Shift) }

// Traits implements [Op].
func (LayerNorm) Traits() Traits { return PerPixel }

// normShape checks a norm that takes its statistics from each image, and so needs an epsilon for a blank one.
func normShape(in []Shape, scale, shift *Param, epsilon float32) (Shape, error) {
	x, err := only(in)
	if err != nil {
		return x, err
	}
	if !(epsilon > 0) {
		return x, fmt.Errorf("its epsilon is %g; it must be over 0", epsilon)
	}
	return x, errors.Join(scale.check("scale", x.C), shift.check("shift", x.C))
}
