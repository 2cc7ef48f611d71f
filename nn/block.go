package nn

import (
	"fmt"

	"github.com/cnn/cnn/internal/graph"
)

// block is a layer made of others. It adds them to b, reading in, and returns their result.
type block func(b *builder, at place, in graph.Value) graph.Value

func (block) Kind() string { return "block" }

// Sequential feeds each layer the result of the one before. With no layers it passes its input on.
func Sequential(layers ...Layer) Layer {
	return block(func(b *builder, at place, x graph.Value) graph.Value {
		for _, layer := range layers {
			x = b.add(layer, at.inside(), x)
		}
		return x
	})
}

// Named gives an operation its name, or puts "name." before the names in a block. Operations
// without a name are numbered by kind: conv1, relu1, conv2.
func Named(name string, layer Layer) Layer {
	return block(func(b *builder, at place, x graph.Value) graph.Value {
		at = at.inside()
		at.name = name
		return b.add(layer, at, x)
	})
}

// Shaped chooses a layer once the shape of its input is known.
func Shaped(choose func(in Shape) Layer) Layer {
	return block(func(b *builder, at place, x graph.Value) graph.Value {
		return b.add(choose(Shape(b.graph.Shape(x))), at, x)
	})
}

// Add sums two branches that read the same input.
func Add(first, second Layer) Layer { return merge(AddOp(), first, second) }

// Concat joins, along the channels, branches that read the same input.
func Concat(branches ...Layer) Layer { return merge(ConcatOp(), branches...) }

// Gate multiplies its input by what the layers make of it: the same shape, or a value per channel.
func Gate(layers ...Layer) Layer { return merge(MultiplyOp(), Sequential(), Sequential(layers...)) }

func merge(op Op, branches ...Layer) Layer {
	return block(func(b *builder, at place, x graph.Value) graph.Value {
		results := make([]graph.Value, len(branches))
		for i, branch := range branches {
			results[i] = b.add(branch, at.inside(), x)
		}
		return b.addOp(op, at.inside(), results...)
	})
}

// SqueezeExcite scales each channel by a gate that a hidden layer of the given width computes from
// the whole image. The original uses ReLU and Sigmoid.
func SqueezeExcite(hidden int, activation, gate Layer) Layer {
	return Shaped(func(in Shape) Layer {
		squeeze, excite := Named("conv_reduce", Conv(hidden, 1)), Named("conv_expand", Conv(in.C, 1))
		return namedByDefault("se", Gate(GlobalAvgPool(), squeeze, activation, excite, gate))
	})
}

// namedByDefault keeps the fixed names inside a block apart from those of its siblings.
func namedByDefault(name string, layer Layer) Layer {
	return block(func(b *builder, at place, x graph.Value) graph.Value {
		if at.name == "" {
			at.name = b.unique(at.prefix, name)
		}
		return b.add(layer, at, x)
	})
}

// Residual adds its input to what the layers make of it. Where they change its shape, the input
// first goes through a 1x1 convolution and a norm, as in ResNet. If the last of the layers is a
// batch norm it starts at zero, so that a new block passes its input on.
func Residual(layers ...Layer) Layer {
	return block(func(b *builder, at place, x graph.Value) graph.Value {
		at = at.inside()
		y := b.add(Sequential(layers...), at, x)
		if y != x && b.err == nil {
			b.zeroScale(&b.steps[y-1])
		}
		if out, stride := b.graph.Shape(y), b.strideBetween(x, y); b.graph.Shape(x) != out {
			conv := ConvOp{Filters: out.C, Window: Window{Kernel: Pair{1, 1}, Stride: stride}}
			x = b.add(namedByDefault("downsample", Sequential(Named("0", conv), Named("1", BatchNorm()))), at, x)
		}
		return b.addOp(AddOp(), at, y, x)
	})
}

// zeroScale zeroes the scale of a batch norm whose weights were just drawn.
func (b *builder) zeroScale(step *Step) {
	if _, isNorm := step.Op.(BatchNormOp); isNorm && b.drawing {
		clear(step.params[0].Data)
	}
}

// strideBetween multiplies the strides on the way from one value to a later one.
func (b *builder) strideBetween(from, to graph.Value) Pair {
	total := Pair{1, 1}
	for ; to > from; to = b.steps[to-1].in[0] {
		if op, slides := b.steps[to-1].lowered.(interface{ Strides() [2]int }); slides {
			total = Pair{total[0] * op.Strides()[0], total[1] * op.Strides()[1]}
		}
	}
	return total
}

// addNodes adds a network in flat form, whose names are its own and whose input is x.
func (b *builder) addNodes(nodes Nodes, at place, x graph.Value) graph.Value {
	values := map[string]graph.Value{Input: x}
	for _, node := range nodes {
		at.name = node.Name
		in := []graph.Value{x}
		if len(node.Inputs) > 0 {
			in = nil
		}
		for _, name := range node.Inputs {
			value, found := values[name]
			if !found {
				b.fail(node.Op, at, fmt.Errorf("it reads %q, which is not the input or an earlier layer", name))
			}
			in = append(in, value)
		}
		x = b.addOp(node.Op, at, in...)
		values[node.Name] = x
	}
	return x
}
