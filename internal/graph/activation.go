package graph

import "fmt"

// Activation is a function of each value by itself, as PyTorch defines it.
type Activation int

// The activations.
const (
	Identity Activation = iota
	ReLU
	ReLU6
	Sigmoid
	Tanh
	SiLU
	HardSigmoid
	HardSwish
	GELU // the exact form, not that with tanh

	Activations // how many there are
)

// OutputShape implements [Op].
func (a Activation) OutputShape(in ...Shape) (Shape, error) {
	if a < Identity || a >= Activations {
		return Shape{}, fmt.Errorf("there is no activation %d", a)
	}
	return only(in)
}

// Params implements [Op].
func (Activation) Params() []*Param { return nil }

// Traits implements [Op].
func (a Activation) Traits() Traits {
	if a == Identity {
		return Elementwise | PassesThrough
	}
	return Elementwise
}
