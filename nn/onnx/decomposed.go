// GELU, layer norm and global response norm, where a file spells them out in simpler operators. Each node
// takes a formula one term further, and the last adds the layer.

package onnx

import (
	"errors"
	"math"
	"slices"

	"github.com/cnn/cnn/internal/graph"
)

// term is a part of one of those formulas, as a function of the layer's input x.
type term int

const (
	noTerm    term = iota // a constant, or no input
	plainX                // x
	erfOfX                // erf(x/√2)
	meanOfX               // over the channels
	centred               // x - mean
	squared               // centred²
	variance              // the mean of that
	deviation             // √(variance + epsilon)
	l2Norms               // of each channel of x
	meanNorm              // over the channels
	response              // norms / (meanNorm + epsilon)
	weighted              // x · response

	wholeGELU
	wholeLayerNorm
	wholeResponseNorm
)

// step is an operator on one or two terms.
type step struct {
	operator      string
	first, second term
}

// steps gives the term that each step makes. The operands of Add and Mul are in rising order.
var steps = map[step]term{
	{"Erf", plainX, noTerm}: erfOfX,
	{"Mul", plainX, erfOfX}: wholeGELU,

	{"ReduceMean", plainX, noTerm}:  meanOfX,
	{"Sub", plainX, meanOfX}:        centred,
	{"Pow", centred, noTerm}:        squared,
	{"Mul", centred, centred}:       squared,
	{"ReduceMean", squared, noTerm}: variance,
	{"Sqrt", variance, noTerm}:      deviation,
	{"Div", centred, deviation}:     wholeLayerNorm,

	{"ReduceL2", plainX, noTerm}:    l2Norms,
	{"ReduceMean", l2Norms, noTerm}: meanNorm,
	{"Div", l2Norms, meanNorm}:      response,
	{"Mul", plainX, response}:       weighted,
	{"Add", plainX, weighted}:       wholeResponseNorm,
}

// partial is the value of a term.
type partial struct {
	term    term
	x       symbolic // whose pending scale and shift apply to the term, not to x
	epsilon float32
}

func (p partial) shape() []int { return p.x.dims }

var errPartial = errors.New("it is supported only as a part of GELU, or of a layer norm or global response norm over the channels, as PyTorch writes those")

// partsOnly has the attributes of the operators that mean nothing outside the formulas.
var partsOnly = map[string]string{"Erf": "", "Pow": "", "Sqrt": "", "ReduceL2": "axes keepdims=1 noop_with_empty_axes=0"}

func init() {
	for name, attributes := range partsOnly {
		operators[name] = operator{inputs: 1, attributes: attributes, fold: operators[name].fold, lower: lowerTerm}
	}
}

// makesTerm reports whether a node that has a handler of its own is a step of a formula instead.
func (c *call) makesTerm() bool {
	if slices.ContainsFunc(c.in, func(v value) bool { _, is := v.(partial); return is }) {
		return true
	}
	if c.node.Operator != "ReduceMean" {
		return false
	}
	x, isSymbolic := c.in[0].(symbolic)
	return isSymbolic && x.size.C > 1 && c.reducesOnly(x, channels)
}

// reducesOnly reports whether the node reduces just these axes of x, and keeps their places.
func (c *call) reducesOnly(x symbolic, wanted ...axis) bool {
	axes, err := resolveAxes(c.ints("axes", 1), len(x.dims))
	spans, errSpans := x.spans()
	if err != nil || errSpans != nil || len(axes) != len(wanted) || slices.Contains(axes, 0) || c.int("keepdims", 1) == 0 {
		return false
	}
	reduced := slices.Sorted(slices.Values(slices.Concat(pick(spans, axes)...)))
	return slices.Equal(reduced, x.significant(wanted))
}

func (c *call) operand(i int) (p partial) {
	if i < len(c.in) {
		if x, isSymbolic := c.in[i].(symbolic); isSymbolic {
			return partial{term: plainX, x: x}
		}
		p, _ = c.in[i].(partial)
	}
	return p
}

func lowerTerm(c *call) (value, error) {
	operator, a, b := c.node.Operator, c.operand(0), c.operand(1)
	if operator == "Add" || operator == "Mul" {
		if c.constant(0) != nil || c.constant(1) != nil {
			return c.scaleTerm()
		}
		if a.term > b.term {
			a, b = b, a
		}
	}
	next, found := steps[step{operator, a.term, b.term}]
	if !found || b.term != noTerm && (a.x.source != b.x.source || !sameView(a.x, b.x)) {
		return nil, errPartial
	}
	first, second := a.x.pending, b.x.pending
	y := partial{term: next, x: a.x, epsilon: max(a.epsilon, b.epsilon)}
	y.x.pending = nil
	fits := first.is(1, 0) && second.is(1, 0)
	switch next {
	case erfOfX:
		scale, shift, alike := first.uniform()
		fits = alike && shift == 0 && math.Abs(scale*math.Sqrt2-1) < 1e-3 // half precision rounds √2 by 1e-4
	case wholeGELU:
		return c.finishGELU(y.x, first, second)
	case meanOfX, variance, meanNorm:
		fits = fits && c.reducesOnly(y.x, channels)
	case l2Norms:
		fits = fits && c.reducesOnly(y.x, rows, columns)
	case squared:
		fits = fits && (operator == "Mul" || c.constant(1) != nil && slices.Equal(c.constant(1).asFloats(), []float32{2}))
	case deviation:
		y.epsilon, fits = first.epsilon()
	case response:
		y.epsilon, fits = second.epsilon()
		fits = fits && first.is(1, 0)
	case wholeResponseNorm:
		fits = first.is(1, 0)
	}
	switch {
	case !fits:
		return nil, errPartial
	case next == wholeLayerNorm: // Its weights follow as a Mul and an Add, which are folded in.
		return c.apply(graph.LayerNorm{Scale: repeated(1, y.x.size.C), Shift: repeated(0, y.x.size.C), Epsilon: y.epsilon}, y.x)
	case next == wholeResponseNorm:
		norm := graph.GlobalResponseNorm{Scale: repeated(1, y.x.size.C), Shift: repeated(0, y.x.size.C), Epsilon: y.epsilon}
		if second != nil {
			second.rescale(norm.Scale, norm.Shift)
		}
		return c.apply(norm, y.x)
	}
	return y, nil
}

// scaleTerm adds a constant to a term, or multiplies it by one.
func (c *call) scaleTerm() (value, error) {
	i := 0
	if c.constant(0) != nil {
		i = 1
	}
	p := c.operand(i)
	c.in[i] = p.x
	y, err := lowerArithmetic(c)
	if scaled, isSymbolic := y.(symbolic); isSymbolic && scaled.source != p.x.source {
		return nil, errPartial
	}
	p.x, _ = y.(symbolic)
	if err == nil {
		err = c.spend([]int{p.x.size.C})
	}
	return p, err
}

// finishGELU takes a·x times b·(erf + 1), since exporters differ in where they put the half.
func (c *call) finishGELU(x symbolic, ofX, ofErf *affine) (value, error) {
	a, shift, alikeX := ofX.uniform()
	b, one, alikeErf := ofErf.uniform()
	if !alikeX || !alikeErf || shift != 0 || one != b {
		return nil, errPartial
	}
	y, err := c.apply(graph.GELU, x)
	return y.linear(2*a*b, 0), err
}

// uniform gives the scale and the shift, and whether all channels have them.
func (a *affine) uniform() (scale, shift float64, alike bool) {
	if a == nil {
		return 1, 0, true
	}
	return a.scale[0], a.shift[0], a.is(a.scale[0], a.shift[0])
}

// epsilon gives the number that a adds to all channels, and whether it does nothing else.
func (a *affine) epsilon() (float32, bool) {
	scale, shift, alike := a.uniform()
	return float32(shift), alike && scale == 1
}
