package graph

// MaxPool keeps the largest value under each window. Ceil is PyTorch's ceil_mode.
type MaxPool struct {
	Window
	Ceil bool
}

// OutputShape implements [Op].
func (p MaxPool) OutputShape(in ...Shape) (Shape, error) { return p.pool(in, p.Ceil, false) }

// Params implements [Op].
func (MaxPool) Params() []*Param { return nil }

// Traits implements [Op].
func (MaxPool) Traits() Traits { return Pools | Slides }

// AvgPool averages each window. Ceil and CountPadding are PyTorch's ceil_mode and
// count_include_pad. With CountPadding, a 1x1 window is plain zero padding.
type AvgPool struct {
	Window
	Ceil, CountPadding bool
}

// OutputShape implements [Op].
func (p AvgPool) OutputShape(in ...Shape) (Shape, error) { return p.pool(in, p.Ceil, p.CountPadding) }

// Params implements [Op].
func (AvgPool) Params() []*Param { return nil }

// Traits implements [Op].
func (AvgPool) Traits() Traits { return Pools | Slides }

// GlobalAvgPool averages each channel over the whole image.
type GlobalAvgPool struct{}

// OutputShape implements [Op].
func (GlobalAvgPool) OutputShape(in ...Shape) (Shape, error) {
	x, err := only(in)
	return Shape{1, 1, x.C}, err
}

// Params implements [Op].
func (GlobalAvgPool) Params() []*Param { return nil }

// Traits implements [Op].
func (GlobalAvgPool) Traits() Traits { return Pools }
