package onnx

import (
	"fmt"
	"slices"
)

// value is a *constant, a symbolic tensor, or an expanded one.
type value interface {
	// shape is ONNX's shape of the tensor, with the batch.
	shape() []int
}

func (k *constant) shape() []int { return k.dims }

// outputs are the results of a node that has several, one for each.
type outputs []value

func (o outputs) shape() []int { return o[0].shape() }

// call is one node with its inputs. The converter has checked their number and kinds against the
// table of operators, so handlers take them without asking.
type call struct {
	*converter
	node *nodeProto
	in   []value // nil where an optional input is left out
}

// constant returns an input, or nil if it is left out.
func (c *call) constant(i int) *constant {
	if i >= len(c.in) {
		return nil
	}
	k, _ := c.in[i].(*constant)
	return k
}

// symbolic returns the first input of an operator that is being lowered.
func (c *call) symbolic() symbolic { return c.in[0].(symbolic) }

func (c *call) attribute(name string) *attributeProto {
	for _, attribute := range c.node.Attributes {
		if attribute.Name == name {
			return attribute
		}
	}
	return nil
}

func (c *call) int(name string, otherwise int) int {
	if attribute := c.attribute(name); attribute != nil {
		return clamped([]int64{attribute.Int})[0]
	}
	return otherwise
}

func (c *call) text(name string) string {
	if attribute := c.attribute(name); attribute != nil {
		return string(attribute.Text)
	}
	return ""
}

// onlyAttribute is the input number of a setting that no version of ONNX has made an input.
const onlyAttribute = 1 << 30

// float reads a setting that is an attribute in older operator sets and an input in newer ones.
func (c *call) float(name string, input int, otherwise float32) float32 {
	if k := c.constant(input); k != nil && k.len() > 0 {
		return k.asFloats()[0]
	}
	if attribute := c.attribute(name); attribute != nil {
		return attribute.Float
	}
	return otherwise
}

// ints is float for a list of integers.
func (c *call) ints(name string, input int, otherwise ...int) []int {
	if k := c.constant(input); k != nil {
		return clamped(k.asInts())
	}
	if attribute := c.attribute(name); attribute != nil {
		return clamped(attribute.Ints)
	}
	return otherwise
}

// resolveAxes counts negative axes from the end, and checks that all exist and differ.
func resolveAxes(axes []int, rank int) ([]int, error) {
	var resolved []int
	for _, axis := range axes {
		if axis < 0 {
			axis += rank
		}
		if axis < 0 || axis >= rank || slices.Contains(resolved, axis) {
			return nil, fmt.Errorf("axes %v do not suit a tensor of %d axes", axes, rank)
		}
		resolved = append(resolved, axis)
	}
	return resolved, nil
}

// axis reads the attribute of that name for the first input.
func (c *call) axis(otherwise int) (int, error) {
	axes, err := resolveAxes([]int{c.int("axis", otherwise)}, len(c.in[0].shape()))
	if err != nil {
		return 0, err
	}
	return axes[0], nil
}

// count lists the numbers from first up to end.
func count(first, end int) []int {
	var numbers []int
	for i := first; i < end; i++ {
		numbers = append(numbers, i)
	}
	return numbers
}

// position counts a negative index from the end, and then keeps it between low and high.
func position(index, size, low, high int) int {
	if index < 0 {
		index += size
	}
	return min(max(index, low), high)
}
