package graph

// LeakyReLU is x where that is positive, and Slope·x elsewhere.
type LeakyReLU struct{ Slope float32 }

// OutputShape implements [Op].
func (LeakyReLU) OutputShape(in ...Shape) (Shape, error) { return only(in) }

// Params implements [Op].
func (LeakyReLU) Params() []*Param { return nil }

// Traits implements [Op].
func (LeakyReLU) Traits() Traits { return Elementwise }
