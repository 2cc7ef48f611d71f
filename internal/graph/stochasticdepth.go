package graph

// StochasticDepth is [Dropout] of whole images. At the end of a residual branch, it skips the branch.
type StochasticDepth struct{ Rate float32 }

// OutputShape implements [Op].
func (s StochasticDepth) OutputShape(in ...Shape) (Shape, error) {
	return Dropout(s).OutputShape(in...)
}

// Params implements [Op].
func (StochasticDepth) Params() []*Param { return nil }

// Traits implements [Op].
func (StochasticDepth) Traits() Traits { return Elementwise | PassesThrough }

func (StochasticDepth) inEvaluation() Op { return Identity }
