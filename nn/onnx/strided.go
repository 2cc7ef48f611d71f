// PyTorch's as_strided, which its exporter writes after the pool of a channels-last network such as
// ConvNeXt: a Reshape of the whole batch to one axis, and a Gather by positions that Range works out.

package onnx

import (
	"errors"
	"math"
	"slices"
)

// unrolled is a symbolic tensor with all its images along one axis. Only Gather can read it.
type unrolled struct{ x symbolic }

func (u unrolled) shape() []int { return []int{product(u.x.dims)} }

// someImages stands for [anyBatch] in a Range. Two show how the positions go on from one image to the next.
const someImages = 2

func init() { operators["Range"] = operator{inputs: 3, fold: foldRange} }

func foldRange(c *call) (value, error) {
	for i := range 3 {
		if c.constant(i).len() != 1 {
			return nil, errors.New("its start, limit and step must be one number each")
		}
	}
	start, end, delta := c.float("", 0, 0), c.float("", 1, 0), c.float("", 2, 0)
	if start == 0 && end == anyBatch && delta == 1 {
		end = someImages
	}
	length := max(math.Ceil(float64(end-start)/float64(delta)), 0)
	if exact := float32(1 << 24); !(length < float64(exact) && max(start, -start, end, -end) < exact) {
		return nil, errors.New("its step is 0, or its bounds are too large")
	}
	k := &constant{dims: []int{int(length)}}
	if err := c.spend(k.dims); err != nil {
		return nil, err
	}
	for i := range k.dims[0] {
		k.floats = append(k.floats, start+float32(i)*delta)
	}
	if c.constant(0).integer {
		return &constant{dims: k.dims, integer: true, ints: k.asInts()}, nil
	}
	return k, nil
}

// isStrided reports whether a node makes or reads an unrolled tensor.
func (c *call) isStrided() bool {
	if c.node.Operator == "Reshape" && slices.Equal(c.ints("shape", 1), []int{-1}) {
		if x, isSymbolic := c.in[0].(symbolic); isSymbolic {
			return x.size.Size() > 1
		}
	}
	return slices.ContainsFunc(c.in, func(v value) bool { _, is := v.(unrolled); return is })
}

// lowerStrided takes only positions that leave every value where it was, which makes the two nodes a reshape.
func lowerStrided(c *call) (value, error) {
	if x, isSymbolic := c.in[0].(symbolic); isSymbolic && c.node.Operator == "Reshape" {
		x.shared = true
		return unrolled{x}, nil
	}
	u, isUnrolled := c.in[0].(unrolled)
	positions := c.constant(1)
	if !isUnrolled || c.node.Operator != "Gather" || positions == nil || len(positions.dims) < 2 {
		return nil, errMixesImages
	}
	images := u.x.dims[0]
	if images == anyBatch {
		images = someImages
	}
	if positions.dims[0] != images || positions.len() != images*u.x.size.Size() || !slices.Equal(c.ints("", 1), count(0, positions.len())) {
		return nil, errMixesImages
	}
	u.x.dims = slices.Concat(u.x.dims[:1], positions.dims[1:])
	return u.x, nil
}
