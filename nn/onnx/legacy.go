package onnx

import (
	"errors"
	"slices"
)

// Operator sets before 7 have attributes that later ones do without.
const firstModernOpset = 7

// dropLegacyAttributes removes those that make no difference to a prediction: hints for memory, the
// switch from training, and leave to broadcast.
func dropLegacyAttributes(nodes []*nodeProto) {
	for _, node := range nodes {
		node.Attributes = slices.DeleteFunc(node.Attributes, func(a *attributeProto) bool {
			return slices.Contains([]string{"consumed_inputs", "is_test", "broadcast"}, a.Name)
		})
	}
}

// withLegacyAxis serves arithmetic that says at which axis its second input starts, where later sets
// line up the last axes.
func withLegacyAxis(handle handler) handler {
	return func(c *call) (value, error) {
		if c.attribute("axis") == nil {
			return handle(c)
		}
		axis, err := c.axis(0)
		if err != nil {
			return nil, err
		}
		if k := c.constant(1); k != nil {
			ones := slices.Repeat([]int{1}, max(len(c.in[0].shape())-axis-len(k.dims), 0))
			c.in[1] = k.reshaped(slices.Concat(k.dims, ones))
		} else if len(c.in[1].shape()) != len(c.in[0].shape()) {
			return nil, errors.New("with an axis, its second input must be a constant")
		}
		return handle(c)
	}
}
