package onnx

import (
	"errors"
	"math"
	"slices"

	"github.com/cnn/cnn/internal/graph"
)

// affine is x*scale + shift, for each channel. Arithmetic with constants gathers in one of these
// until a layer needs the result. Then it goes into the weights of the layer before, where it can.
type affine struct{ scale, shift []float64 }

// largestShift keeps the rounding small where values are shifted to meet a layer, and back again.
const largestShift = 16

// near allows for a constant such as 1/6 having been rounded to float32.
func near(value, wanted float64) bool { return math.Abs(value-wanted) <= 2e-7*math.Abs(wanted) }

// is reports whether every channel has the given scale and shift. Nil has 1 and 0.
func (a *affine) is(scale, shift float64) bool {
	if a == nil {
		return scale == 1 && shift == 0
	}
	for i := range a.scale {
		if !near(a.scale[i], scale) || !near(a.shift[i], shift) {
			return false
		}
	}
	return true
}

// then follows what is pending with a scale and shift for each channel i.
func (f symbolic) then(next func(i int) (scale, shift float64)) symbolic {
	both := &affine{make([]float64, f.size.C), make([]float64, f.size.C)}
	for i := range f.size.C {
		scale, shift := next(i)
		both.scale[i], both.shift[i] = scale, shift
		if f.pending != nil {
			both.scale[i], both.shift[i] = f.pending.scale[i]*scale, f.pending.shift[i]*scale+shift
		}
	}
	f.pending = both
	return f
}

// linear is then with the same scale and shift for all channels.
func (f symbolic) linear(scale, shift float64) symbolic {
	if scale == 1 && shift == 0 {
		return f
	}
	return f.then(func(int) (float64, float64) { return scale, shift })
}

func (f symbolic) times(factor float32) symbolic { return f.linear(float64(factor), 0) }

// perChannel reads a constant that is to be broadcast against x as one value for each channel.
func (c *call) perChannel(x symbolic, k *constant) (symbolic, []float64, error) {
	values := convert[float64](k.asFloats())
	if len(values) == 1 && len(k.dims) <= len(x.dims) {
		return x, slices.Repeat(values, x.size.C), nil
	}
	x, err := c.flattened(x)
	if err != nil {
		return x, nil, err
	}
	along := slices.Index(k.dims, len(values))
	if along >= 0 && len(k.dims) <= len(x.dims) && len(values) == x.size.C {
		along += len(x.dims) - len(k.dims)
		if x.channelsAlong(along) {
			return x, values, nil
		}
		if x.before != nil && along > 0 && x.dims[along] == x.size.C {
			return x, convert[float64](x.inGraphOrder(k.asFloats())), nil
		}
	}
	return x, nil, errors.New("its constant must be one number, or one for each channel")
}

// settle applies what is pending, by the cheapest means.
func (c *converter) settle(x symbolic) (symbolic, error) {
	if x.pending.is(1, 0) {
		x.pending = nil
		return x, nil
	}
	return c.absorb(x)
}

// absorb is settle even where the scale is 1 and the shift 0.
func (c *converter) absorb(x symbolic) (symbolic, error) {
	a := x.pending
	x.pending = nil
	if !x.shared && c.foldInto(&c.layers[x.source], a) {
		return x, nil
	}
	filled := func(values []float64) *graph.Param {
		return &graph.Param{Dims: []int{len(values)}, Data: convert[float32](values)}
	}
	norm := graph.BatchNorm{
		Scale: filled(a.scale), Shift: filled(a.shift), FixedStatistics: true,
		Mean: filled(make([]float64, x.size.C)), Variance: filled(slices.Repeat([]float64{1}, x.size.C)),
	}
	return c.add(c.layers[x.source].name+"_scale", norm, x)
}

// foldInto changes a layer's weights to follow it with a, and reports whether it could.
func (c *converter) foldInto(l *layer, a *affine) bool {
	switch op := l.op.(type) {
	case graph.Conv:
		op.Bias = a.rescale(op.Weight, op.Bias)
		l.op = op
	case graph.Dense:
		op.Bias = a.rescale(op.Weight, op.Bias)
		l.op = op
	case graph.BatchNorm:
		a.rescale(op.Scale, op.Shift)
	case graph.LayerNorm:
		a.rescale(op.Scale, op.Shift)
	case nil: // Scaling the image is preprocessing, which fine-tuning must leave alone.
		if c.inputScaling != nil || slices.Min(a.scale) <= 0 {
			return false
		}
		c.inputScaling = a
	default:
		return false
	}
	return true
}

// rescale applies a to a weight, [channels, ...], and to its bias, which it makes if there is none.
func (a *affine) rescale(weight, bias *graph.Param) *graph.Param {
	if bias == nil {
		bias = &graph.Param{Dims: []int{len(a.scale)}, Data: make([]float32, len(a.scale))}
	}
	width := len(weight.Data) / len(a.scale)
	for i, scale := range a.scale {
		row := weight.Data[i*width:][:width]
		for j := range row {
			row[j] = float32(float64(row[j]) * scale)
		}
		bias.Data[i] = float32(float64(bias.Data[i])*scale + a.shift[i])
	}
	return bias
}
