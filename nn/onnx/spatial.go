package onnx

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/cnn/cnn/internal/graph"
)

// The operators in this file change a tensor's size, and have no weights.

// window reads the attributes that Conv and the pools have in common.
func (c *call) window(in graph.Shape, kernel []int) (graph.Window, error) {
	strides, dilations := c.ints("strides", onlyAttribute, 1, 1), c.ints("dilations", onlyAttribute, 1, 1)
	pads := c.ints("pads", onlyAttribute, 0, 0, 0, 0)
	twoAxes := len(kernel) == 2 && len(strides) == 2 && len(dilations) == 2 && len(pads) == 4
	if !twoAxes || slices.Min(strides) < 1 || slices.Min(dilations) < 1 {
		return graph.Window{}, fmt.Errorf("kernel %v, strides %v, dilations %v and pads %v do not make a 2-D window",
			kernel, strides, dilations, pads)
	}
	w := graph.Window{Kernel: [2]int(kernel), Stride: [2]int(strides), Dilation: [2]int(dilations)}
	switch mode := c.text("auto_pad"); mode {
	case "", "NOTSET":
		w.Before, w.After = [2]int(pads[:2]), [2]int(pads[2:])
	case "VALID":
	case "SAME_UPPER", "SAME_LOWER":
		for i, size := range [2]int{in.H, in.W} {
			total := max((size-1)/strides[i]*strides[i]+(kernel[i]-1)*dilations[i]+1-size, 0)
			w.Before[i], w.After[i] = total/2, total-total/2
		}
		if mode == "SAME_LOWER" {
			w.Before, w.After = w.After, w.Before
		}
	default:
		return w, fmt.Errorf("there is no auto_pad %q", mode)
	}
	return w, nil
}

// applyToImage is apply for a layer whose result ONNX sees with the channels first.
func (c *call) applyToImage(op graph.Op, x symbolic) (symbolic, error) {
	y, err := c.apply(op, x)
	if err != nil {
		return y, err
	}
	y.order, y.dims = channelsFirst, y.dimsIn(channelsFirst)
	return y, nil
}

func lowerPool(c *call) (value, error) {
	x, err := c.image()
	if err != nil {
		return nil, err
	}
	window, err := c.window(x.size, c.ints("kernel_shape", onlyAttribute))
	if err != nil {
		return nil, err
	}
	// With auto_pad the padding already gives the size that ONNX prescribes, in either mode.
	ceil := c.int("ceil_mode", 0) != 0 && slices.Contains([]string{"", "NOTSET"}, c.text("auto_pad"))
	if c.node.Operator == "MaxPool" {
		return c.applyToImage(graph.MaxPool{Window: window, Ceil: ceil}, x)
	}
	return c.applyToImage(graph.AvgPool{Window: window, Ceil: ceil, CountPadding: c.int("count_include_pad", 0) != 0}, x)
}

// reduction reads ReduceMean, ReduceMax or a global pool: the axes that it reduces, and the shape of its result.
func (c *call) reduction() (axes, dims []int, err error) {
	old := c.in[0].shape()
	if axes, err = resolveAxes(c.ints("axes", 1), len(old)); strings.HasPrefix(c.node.Operator, "Global") {
		axes = count(2, len(old))
	}
	for i, size := range old {
		if !slices.Contains(axes, i) {
			dims = append(dims, size)
		} else if c.int("keepdims", 1) != 0 {
			dims = append(dims, 1)
		}
	}
	return axes, dims, err
}

func lowerReduce(c *call) (value, error) {
	x := c.symbolic()
	axes, dims, err := c.reduction()
	if err != nil {
		return nil, err
	}
	spans, err := x.spans()
	if err != nil {
		return nil, err
	}
	reduced := slices.Concat(pick(spans, axes)...)
	if len(axes) == 0 || slices.Contains(axes, 0) || slices.Contains(reduced, channels) {
		return nil, errors.New("it reduces over the batch or the channels; only rows and columns can be pooled")
	}
	window := graph.Window{Kernel: [2]int{1, 1}, Stride: [2]int{1, 1}}
	for _, a := range reduced {
		window.Kernel[a-rows] = x.length(a)
	}
	var op graph.Op = graph.AvgPool{Window: window}
	if strings.Contains(c.node.Operator, "Max") {
		op = graph.MaxPool{Window: window}
	} else if window.Kernel == [2]int{x.size.H, x.size.W} {
		op = graph.GlobalAvgPool{}
	}
	y, err := c.apply(op, x)
	y.dims = dims
	return y, err
}

// zeroPadding is the graph's way to pad by itself.
func zeroPadding(before, after [2]int) graph.AvgPool {
	one := [2]int{1, 1}
	return graph.AvgPool{Window: graph.Window{Kernel: one, Stride: one, Before: before, After: after}, CountPadding: true}
}

func isZeroPadding(pool graph.AvgPool) bool {
	return pool.CountPadding && pool.Kernel == [2]int{1, 1} && pool.Stride == [2]int{1, 1}
}

func lowerPad(c *call) (value, error) {
	x, pads, fill := c.symbolic(), c.ints("pads", 1), float64(c.float("value", 2, 0))
	if !(math.Abs(fill) <= largestShift) {
		return nil, fmt.Errorf("it pads with %g; only values within ±%d are supported", fill, largestShift)
	}
	order := channelsFirst
	if !x.is(order) {
		order = channelsLast
	}
	axes, err := resolveAxes(c.ints("", 3, 0, 1, 2, 3), 4)
	if err != nil || !x.is(order) || len(pads) != 2*len(axes) {
		return nil, errors.New("it must pad an image, with two pads for each axis")
	}
	var before, after [2]int
	for i, padded := range axes {
		switch {
		case pads[i] == 0 && pads[len(axes)+i] == 0:
		case padded == 0 || order[padded-1] == channels:
			return nil, errors.New("it pads the batch or the channels; only rows and columns can be padded")
		default:
			side := order[padded-1] - rows
			before[side], after[side] = pads[i], pads[len(axes)+i]
		}
	}
	y, err := c.apply(zeroPadding(before, after), x.linear(1, -fill))
	if err != nil {
		return nil, err
	}
	y.order, y.dims = order, y.dimsIn(order)
	return y.linear(1, fill), nil
}

// absorbPadding moves a layer of zero padding into the window of the convolution that reads it.
func (c *call) absorbPadding(x symbolic, w *graph.Window) symbolic {
	layer := c.layers[x.source]
	pool, _ := layer.op.(graph.AvgPool)
	if !isZeroPadding(pool) || min(w.Before[0], w.Before[1], w.After[0], w.After[1]) < 0 {
		return x
	}
	for side := range 2 {
		w.Before[side] += pool.Before[side]
		w.After[side] += pool.After[side]
	}
	x.source = layer.in[0]
	return x
}

func lowerConcat(c *call) (value, error) {
	along, err := c.axis(1)
	if err != nil {
		return nil, err
	}
	dims, err := c.joinedShape(along)
	if err != nil {
		return nil, err
	}
	errNotChannels := errors.New("it must join the results of layers along their channels")
	parts := make([]symbolic, len(c.in))
	var order []axis
	for i, in := range c.in {
		part, isSymbolic := in.(symbolic)
		if !isSymbolic {
			return nil, errNotChannels
		}
		if parts[i], err = c.flattened(part); err != nil {
			return nil, err
		}
		spans, err := parts[i].spans()
		if err != nil || !parts[i].channelsAlong(along) {
			return nil, errNotChannels
		}
		spans[along] = []axis{channels}
		if i > 0 && !slices.Equal(order, slices.Concat(spans...)) {
			return nil, errNotChannels
		}
		order = slices.Concat(spans...)
	}
	y, err := c.apply(graph.Concat{}, parts...)
	y.order, y.dims = order, dims
	return y, err
}
