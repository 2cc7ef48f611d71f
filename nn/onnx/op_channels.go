package onnx

import (
	"errors"
	"fmt"
	"slices"

	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/nn"
)

func init() {
	define(mapping[graph.ChannelSlice]{
		write: func(w *writer, op graph.ChannelSlice, in []result) result {
			return result{name: w.node("Slice", []string{in[0].name, w.list(op.Start), w.list(op.End), w.list(1)}), vector: in[0].vector}
		},
		raise: func(op graph.ChannelSlice) nn.Op { return nn.ChannelSliceOp(op) },
	})
	define(mapping[graph.ChannelShuffle]{
		write: func(w *writer, op graph.ChannelShuffle, in []result) result {
			s := in[0].size
			grouped := w.node("Reshape", []string{in[0].name, w.list(0, op.Groups, s.C/op.Groups, s.H, s.W)})
			shuffled := w.node("Transpose", []string{grouped}, withInts("perm", 0, 2, 1, 3, 4))
			return result{name: w.node("Reshape", []string{shuffled, w.list(0, s.C, s.H, s.W)})}
		},
		raise: func(op graph.ChannelShuffle) nn.Op { return nn.ChannelShuffleOp(op) },
	})
}

// toCut is the first input, ready to be cut along one of ONNX's axes, which must be the channels.
func (c *call) toCut(along int) (symbolic, error) {
	x, err := c.flattened(c.symbolic())
	if err != nil {
		return x, err
	}
	if !x.channelsAlong(along) {
		return x, errors.New("it cuts along the batch, rows or columns; only the channels can be cut")
	}
	x, err = c.settle(x)
	x.shared = true
	return x, err
}

// cut gives the channels from start up to end.
func (c *call) cut(x symbolic, along, start, end int) (symbolic, error) {
	if start == 0 && end == x.size.C {
		return x, nil
	}
	y, err := c.apply(graph.ChannelSlice{Start: start, End: end}, x)
	y.dims = slices.Replace(slices.Clone(x.dims), along, along+1, end-start)
	return y, err
}

func lowerSplit(c *call) (value, error) {
	along, err := c.axis(0)
	if err != nil {
		return nil, err
	}
	x, err := c.toCut(along)
	if err != nil {
		return nil, err
	}
	parts := make(outputs, len(c.node.Outputs))
	even := (x.size.C + len(parts) - 1) / len(parts)
	sizes := c.ints("split", 1, append(slices.Repeat([]int{even}, len(parts)-1), x.size.C-even*(len(parts)-1))...)
	if len(sizes) != len(parts) {
		return nil, fmt.Errorf("it has %d outputs, but the sizes %v", len(parts), sizes)
	}
	start := 0
	for i, size := range sizes {
		if parts[i], err = c.cut(x, along, start, start+size); err != nil {
			return nil, err
		}
		start += size
	}
	return parts, nil
}

func lowerSlice(c *call) (value, error) {
	x := c.symbolic()
	ranges, err := c.ranges()
	if err != nil {
		return nil, err
	}
	for _, r := range ranges {
		if r.step != 1 {
			return nil, fmt.Errorf("it takes steps of %d through the image; only 1 is supported", r.step)
		}
		if r.length == x.dims[r.axis] {
			continue
		}
		if x, err = c.toCut(r.axis); err != nil { // Only one axis is the channels, so this is the only cut.
			return nil, err
		}
		if x, err = c.cut(x, r.axis, r.start, r.start+r.length); err != nil {
			return nil, err
		}
	}
	return x, nil
}

// lowerGather picks channels, as x[:, 0] does, or index_select from RGB to BGR.
func lowerGather(c *call) (value, error) {
	along, chosen, dims, err := c.gathered()
	if err != nil {
		return nil, err
	}
	x, err := c.toCut(along)
	if err != nil {
		return nil, err
	}
	if len(chosen) == 0 {
		return nil, errors.New("it picks no channel")
	}
	parts := make([]symbolic, len(chosen))
	for i, channel := range chosen {
		if parts[i], err = c.cut(x, along, channel, channel+1); err != nil {
			return nil, err
		}
	}
	y := parts[0]
	if len(parts) > 1 {
		y, err = c.apply(graph.Concat{}, parts...)
	}
	y.dims = dims
	return y, err
}

// shuffledGroups recognises a channel shuffle: a reshape has cut the channels into two neighbouring
// axes, and a transpose in the given order swaps them.
func (f symbolic) shuffledGroups(order []int) (groups int, found bool) {
	for i := 1; i+1 < len(order); i++ {
		if swapped := slices.Replace(count(0, len(order)), i, i+2, i+1, i); slices.Equal(order, swapped) {
			groups = f.dims[i]
			f.dims = slices.Replace(slices.Clone(f.dims), i, i+2, groups*f.dims[i+1])
			return groups, f.channelsAlong(i)
		}
	}
	return 0, false
}
