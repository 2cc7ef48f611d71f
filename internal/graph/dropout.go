package graph

import "fmt"

// Dropout zeroes a share of the values in training, and scales the rest up to make up for them.
type Dropout struct{ Rate float32 }

// OutputShape implements [Op].
func (d Dropout) OutputShape(in ...Shape) (Shape, error) {
	if !(d.Rate >= 0 && d.Rate < 1) {
		return Shape{}, fmt.Errorf("its rate is %g; it must be at least 0 and under 1", d.Rate)
	}
	return only(in)
}

// Params implements [Op].
func (Dropout) Params() []*Param { return nil }

// Traits implements [Op].
func (Dropout) Traits() Traits { return Elementwise | PassesThrough }

func (Dropout) inEvaluation() Op { return Identity }
