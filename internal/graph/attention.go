package graph

import (
	"fmt"
	"math"
)

// Attention is multi-head scaled dot-product attention, HxWx3C -> HxWxC, with each pixel as a token.
// A token's channels are its query, its key and its value, and each of those has the heads in turn.
type Attention struct{ Heads int }

// OutputShape implements [Op].
func (a Attention) OutputShape(in ...Shape) (Shape, error) {
	x, err := only(in)
	if err != nil {
		return x, err
	}
	if a.Heads < 1 || x.C%3 != 0 || x.C/3%a.Heads != 0 {
		return x, fmt.Errorf("%d channels are not a query, a key and a value for each of %d heads; give it a multiple of three times the heads", x.C, a.Heads)
	}
	return Shape{x.H, x.W, x.C / 3}, nil
}

// Scale is the factor on the products of queries and keys, for a result of the given shape.
func (a Attention) Scale(out Shape) float32 { return float32(1 / math.Sqrt(float64(out.C/a.Heads))) }

// Params implements [Op].
func (Attention) Params() []*Param { return nil }

// Traits implements [Op].
func (Attention) Traits() Traits { return 0 }
