package graph

// GlobalResponseNorm is that of ConvNeXt V2: x + Scale·x·response + Shift. A channel's response is its
// Euclidean norm over the image, divided by Epsilon plus the mean of those norms. Its parameters are [channels].
type GlobalResponseNorm struct {
	Scale, Shift *Param
	Epsilon      float32
}

// OutputShape implements [Op].
func (n GlobalResponseNorm) OutputShape(in ...Shape) (Shape, error) {
	return normShape(in, n.Scale, n.Shift, n.Epsilon)
}

// Params implements [Op].
func (n GlobalResponseNorm) Params() []*Param { return present(n.Scale, n.Shift) }

// Traits implements [Op].
func (GlobalResponseNorm) Traits() Traits { return 0 }
