package graph

import (
	"errors"
	"fmt"
)

// Conv is a convolution. Weight is [out, in/Groups, height, width]; Bias is [out] or nil.
type Conv struct {
	Window
	Groups       int // 0 means 1
	Weight, Bias *Param
	Input        Range // if known, inference multiplies in int8 where that is faster
}

// OutputShape implements [Op].
func (c Conv) OutputShape(in ...Shape) (Shape, error) {
	x, err := only(in)
	if err != nil {
		return x, err
	}
	out, err := c.Slide(x, false)
	if err != nil {
		return out, err
	}
	out.C = outputs(c.Weight)
	groups := max(c.Groups, 1)
	if x.C%groups != 0 || out.C%groups != 0 {
		return out, fmt.Errorf("%d groups do not divide %d input and %d output channels", groups, x.C, out.C)
	}
	return out, errors.Join(c.Weight.check("weight", out.C, x.C/groups, c.Kernel[0], c.Kernel[1]), checkBias(c.Bias, out.C))
}

// Params implements [Op].
func (c Conv) Params() []*Param { return present(c.Weight, c.Bias) }

// Traits implements [Op].
func (c Conv) Traits() Traits {
	if c.isPointwise() {
		return Projects | Slides | PerPixel
	}
	return Projects | Slides
}

// Dense is a fully connected layer. It takes an input of any shape and reads it in PyTorch's
// flattened order: Weight is [out, channels*height*width]. Bias is [out] or nil.
type Dense struct {
	Weight, Bias *Param
	Input        Range // as for Conv
}

// OutputShape implements [Op].
func (d Dense) OutputShape(in ...Shape) (Shape, error) {
	x, err := only(in)
	if err != nil {
		return x, err
	}
	out := Shape{1, 1, outputs(d.Weight)}
	return out, errors.Join(d.Weight.check("weight", out.C, x.Size()), checkBias(d.Bias, out.C))
}

// Params implements [Op].
func (d Dense) Params() []*Param { return present(d.Weight, d.Bias) }

// Traits implements [Op].
func (Dense) Traits() Traits { return Projects }

// Range is the values that a layer's input takes. The zero Range is unknown.
type Range struct{ Low, High float32 }

// outputs is the number of output channels that a weight tensor claims.
func outputs(weight *Param) int {
	if weight == nil || len(weight.Dims) == 0 {
		return 0
	}
	return weight.Dims[0]
}

func checkBias(bias *Param, channels int) error {
	if bias == nil {
		return nil
	}
	return bias.check("bias", channels)
}

// SetRanges gives each convolution and dense layer the range of its input, which has it multiply in int8.
func (g *Graph) SetRanges(rangeOf func(name string, weight *Param) Range) {
	for i, n := range g.Nodes {
		switch op := n.Op.(type) {
		case Conv:
			op.Input = rangeOf(n.Name, op.Weight)
			g.Nodes[i].Op = op
		case Dense:
			op.Input = rangeOf(n.Name, op.Weight)
			g.Nodes[i].Op = op
		}
	}
}
