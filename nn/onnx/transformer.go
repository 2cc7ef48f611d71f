// Importing a vision transformer. ONNX spells its layers out in general operators, so these are read in
// a special way wherever they work along the tokens. transformer_heads.go does the same for attention.

package onnx

import (
	"errors"
	"slices"

	"github.com/cnn/cnn/internal/graph"
)

// transformerPart gives the handler for a node that is a part of a transformer's layer, or nil.
func (c *call) transformerPart() handler {
	if len(c.in) == 0 {
		return nil
	}
	if part := c.yoloAttentionPart(); part != nil {
		return part
	}
	for _, in := range c.in {
		switch in.(type) {
		case heads:
			return lowerHeads
		case patchTokens:
			return lowerPatches
		case batchedTokens:
			return lowerLeadingTokens
		}
	}
	switch x, isSymbolic := c.in[0].(symbolic); c.node.Operator {
	case "Add":
		if x, k := c.withConstant(); k != nil && x.isSequence() && slices.Equal(k.dims, []int{1, x.dims[1], x.size.C}) {
			return lowerPositions
		}
	case "Expand":
		if k := c.constant(0); k != nil && len(k.dims) == 3 && k.dims[0] == 1 {
			if dims, _ := broadcast(k.dims, c.ints("", 1)); slices.Equal(dims, []int{anyBatch, k.dims[1], k.dims[2]}) {
				return func(*call) (value, error) { return batchedTokens{k}, nil }
			}
		}
	case "Concat":
		if c.constant(0) != nil && c.joinsTokens() {
			return lowerLeadingTokens
		}
	case "Transpose":
		if isSymbolic && len(x.dims) == 5 && slices.Index(c.ints("perm", onlyAttribute), 0) > 0 {
			return splitHeads
		}
	case "Slice", "Gather":
		if !isSymbolic {
			break
		}
		if part, _, err := c.picked(); err == nil && x.tokensAlong(part.axis) {
			return lowerTokenPick
		}
		if centre, is := c.centrePatches(); is {
			return func(*call) (value, error) { return centre, nil }
		}
	}
	return nil
}

// withConstant gives the operands of a node that has one symbolic tensor and one constant.
func (c *call) withConstant() (symbolic, *constant) {
	for i := range 2 {
		if x, isSymbolic := c.in[i].(symbolic); isSymbolic {
			return x, c.constant(1 - i)
		}
	}
	return symbolic{}, nil
}

// isSequence reports whether ONNX sees [batch, tokens, channels], with several tokens.
func (f symbolic) isSequence() bool {
	return len(f.dims) == 3 && !f.isVector() && f.dims[2] == f.size.C && f.ordered(channelsLast)
}

// tokensAlong reports whether one of ONNX's axes runs over the tokens of a sequence, and nothing else.
func (f symbolic) tokensAlong(i int) bool {
	spans, err := f.spans()
	return err == nil && f.size.H == 1 && slices.Equal(spans[i], []axis{columns})
}

// picked reads a Slice or a Gather of one run along one axis, and gives the shape of the result too.
func (c *call) picked() (part sliceRange, dims []int, err error) {
	if c.node.Operator == "Gather" && c.constant(1) != nil {
		if axis, chosen, dims, err := c.gathered(); err == nil && len(chosen) == 1 {
			return sliceRange{axis, chosen[0], 1, 1}, dims, nil
		}
	} else if ranges, err := c.ranges(); err == nil && len(ranges) == 1 && ranges[0].step == 1 {
		dims = slices.Clone(c.in[0].shape())
		dims[ranges[0].axis] = ranges[0].length
		return ranges[0], dims, nil
	}
	return part, nil, errors.New("it must take one run of values along one axis")
}

// asTokens gives the layer that made x, with the patches that it reads, so that the caller can add
// a fuller one in its place. For a plain map of patches it gives a layer that adds nothing.
func (c *call) asTokens(x symbolic) (graph.Tokens, symbolic, error) {
	x, err := c.settle(x)
	if err != nil {
		return graph.Tokens{}, x, err
	}
	if op, is := c.layers[x.source].op.(graph.Tokens); is {
		x.source = c.layers[x.source].in[0]
		return op, x, nil
	}
	zeros := &graph.Param{Dims: []int{1, x.dims[1], x.size.C}}
	if err = c.spend(zeros.Dims); err == nil {
		zeros.Data = make([]float32, x.size.Size())
	}
	return graph.Tokens{Position: zeros, Grid: [2]int{x.size.H, x.size.W}, PatchPositionsOnly: true}, x, err
}

func (c *call) addTokens(op graph.Tokens, patches symbolic) (value, error) {
	y, err := c.add("tokens", op, patches)
	y.order, y.dims = channelsLast, []int{patches.dims[0], y.size.W, y.size.C}
	return y, err
}

// lowerPositions adds a position embedding, which has a row for every token so far.
func lowerPositions(c *call) (value, error) {
	x, k := c.withConstant()
	op, patches, err := c.asTokens(x)
	if err := errors.Join(err, c.spend(k.dims)); err != nil {
		return nil, err
	}
	sum := slices.Clone(k.asFloats())
	calculate("Add", sum[len(sum)-len(op.Position.Data):], op.Position.Data)
	op.Position, op.PatchPositionsOnly = &graph.Param{Dims: k.dims, Data: sum}, false
	return c.addTokens(op, patches)
}

// batchedTokens is a constant, [1, tokens, channels], that Expand has repeated for a batch of any size.
type batchedTokens struct{ each *constant }

func (b batchedTokens) shape() []int { return []int{anyBatch, b.each.dims[1], b.each.dims[2]} }

// joinsTokens reports whether the node puts other tokens before those of a sequence.
func (c *call) joinsTokens() bool {
	last, _ := c.in[len(c.in)-1].(symbolic)
	if c.node.Operator != "Concat" || !last.isSequence() {
		return false
	}
	along, _ := c.axis(1)
	return along == 1
}

// sharedByImages gives an input's values for one image, or nil unless every image has the same.
func (c *call) sharedByImages(i int) []float32 {
	if batched, is := c.in[i].(batchedTokens); is {
		return batched.each.asFloats()
	}
	if k := c.constant(i); k != nil && k.len() > 0 {
		all := k.asFloats()
		if each := len(all) / k.dims[0]; slices.Equal(all[each:], all[:len(all)-each]) {
			return all[:each]
		}
	}
	return nil
}

// lowerLeadingTokens puts the class token and any registers before the patches.
func lowerLeadingTokens(c *call) (value, error) {
	errLeading := errors.New("it must put tokens that are the same for every image before the patches, and do so once")
	if !c.joinsTokens() {
		return nil, errLeading
	}
	dims, err := c.joinedShape(1)
	if err != nil {
		return nil, err
	}
	x := c.in[len(c.in)-1].(symbolic)
	op, patches, err := c.asTokens(x)
	if err := errors.Join(err, c.spend(dims[1:])); err != nil {
		return nil, err
	}
	var leading []float32
	for i := range len(c.in) - 1 {
		tokens := c.sharedByImages(i)
		if len(tokens) == 0 || op.Prefix() > 0 {
			return nil, errLeading
		}
		leading = append(leading, tokens...)
	}
	width := x.size.C
	op.Class, op.PatchPositionsOnly = &graph.Param{Dims: []int{1, 1, width}, Data: leading[:width]}, true
	if rest := leading[width:]; len(rest) > 0 {
		op.Registers = &graph.Param{Dims: []int{1, len(rest) / width, width}, Data: rest}
	}
	return c.addTokens(op, patches)
}
