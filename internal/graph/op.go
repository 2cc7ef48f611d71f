package graph

import "fmt"

// Op is an operation. Each type in this package that has these methods is one.
type Op interface {
	// OutputShape checks the operation and its parameters against its inputs.
	OutputShape(in ...Shape) (Shape, error)
	// Params lists what it could learn.
	Params() []*Param
	Traits() Traits
}

// Traits say what code that does not know an operation may assume of it.
type Traits uint

// The traits.
const (
	// Projects has a row of weights for each output channel, in its first parameter.
	Projects Traits = 1 << iota
	// Slides moves a window over the image.
	Slides
	// Pools sums up pixels, each channel by itself.
	Pools
	// Elementwise treats each value by itself and all alike, so their layout does not matter.
	Elementwise
	// PassesThrough changes no value in a prediction, though it may change their order.
	PassesThrough
	// PerPixel treats each pixel by itself and all alike. Elementwise operations do too, without this trait.
	PerPixel
	// Opaque is the caller's own code.
	Opaque
)

// Has reports whether all the wanted traits are there.
func (t Traits) Has(wanted Traits) bool { return t&wanted == wanted }

func only(in []Shape) (Shape, error) {
	if len(in) != 1 {
		return Shape{}, fmt.Errorf("it takes one input, not %d", len(in))
	}
	return in[0], nil
}
