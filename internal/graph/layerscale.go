package graph

import "slices"

// LayerScale multiplies each channel by a factor. Scale is [channels].
type LayerScale struct{ Scale *Param }

// OutputShape implements [Op].
func (s LayerScale) OutputShape(in ...Shape) (Shape, error) {
	x, err := only(in)
	if err != nil {
		return x, err
	}
	return x, s.Scale.check("scale", x.C)
}

// Params implements [Op].
func (s LayerScale) Params() []*Param { return present(s.Scale) }

// Traits implements [Op].
func (LayerScale) Traits() Traits { return PerPixel }

// AsNorm is a batch norm that computes and learns the same.
func (s LayerScale) AsNorm() BatchNorm {
	all := func(value float32) *Param {
		return &Param{Dims: s.Scale.Dims, Data: slices.Repeat([]float32{value}, len(s.Scale.Data)), Frozen: true}
	}
	return BatchNorm{Scale: s.Scale, Shift: all(0), Mean: all(0), Variance: all(1), FixedStatistics: true}
}
