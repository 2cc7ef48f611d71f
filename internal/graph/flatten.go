package graph

// Flatten makes a vector in PyTorch's order: channel, row, column. Before a [Dense] it is free.
type Flatten struct{}

// OutputShape implements [Op].
func (Flatten) OutputShape(in ...Shape) (Shape, error) {
	x, err := only(in)
	return Shape{1, 1, x.Size()}, err
}

// Params implements [Op].
func (Flatten) Params() []*Param { return nil }

// Traits implements [Op].
func (Flatten) Traits() Traits { return PassesThrough }
