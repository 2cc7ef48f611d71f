// Importing the pooling of a vision transformer's tokens.

package onnx

import (
	"errors"
	"slices"

	"github.com/cnn/cnn/internal/graph"
)

// patchTokens is some patches of a sequence, on the way to their mean or standard deviation.
type patchTokens struct {
	all   symbolic
	pool  graph.TokenPool // says which patches
	axis  int             // ONNX's, of the tokens
	dims  []int
	stage patchStage
}

// patchStage is how much of √mean((x - mean(x))²) has been worked out.
type patchStage int

const (
	plainPatches patchStage = iota
	centredPatches
	squaredPatches
	patchVariance
)

func (p patchTokens) shape() []int { return p.dims }

// lowerTokenPick takes the class token or the patches.
func lowerTokenPick(c *call) (value, error) {
	x := c.symbolic()
	switch part, dims, _ := c.picked(); {
	case part.start == 0 && part.length == 1:
		return c.poolTokens(graph.TokenPool{Class: true}, x, dims)
	case part.length == x.size.W:
		return x, nil
	case part.start+part.length == x.size.W && len(dims) == len(x.dims):
		return patchTokens{all: x, pool: graph.TokenPool{Prefix: part.start}, axis: part.axis, dims: dims}, nil
	}
	return nil, errors.New("of a sequence, it must take the first token, or all from some token on")
}

// centrePatches reads a Gather of the patches in the middle of the picture.
func (c *call) centrePatches() (patches patchTokens, is bool) {
	if c.node.Operator != "Gather" || c.constant(1) == nil {
		return patches, false
	}
	x := c.symbolic()
	axis, chosen, dims, err := c.gathered()
	if err != nil || !x.tokensAlong(axis) || len(dims) != len(x.dims) {
		return patches, false
	}
	for _, layer := range slices.Backward(c.layers) {
		if tokens, makesThem := layer.op.(graph.Tokens); makesThem {
			pool := graph.TokenPool{Prefix: tokens.Prefix(), CentreOf: tokens.Grid} // An imported grid is always the patches' own.
			return patchTokens{all: x, pool: pool, axis: axis, dims: dims}, slices.Equal(chosen, tokensIn(pool.Window(x.size.W)))
		}
	}
	return patches, false
}

// lowerPatches takes one step towards the patches' mean or standard deviation.
func lowerPatches(c *call) (value, error) {
	p, isFirst := c.in[0].(patchTokens)
	mean, deviation := p.pool, p.pool
	mean.Mean, deviation.Deviation = true, true
	switch dims, averages := c.averagesPatches(p); {
	case !isFirst:
	case p.stage == plainPatches && averages:
		return c.poolTokens(mean, p.all, dims)
	case p.stage == plainPatches && p.pool.CentreOf == [2]int{} && c.subtracts(mean, p),
		p.stage == centredPatches && c.node.Operator == "Mul" && c.node.Inputs[0] == c.node.Inputs[1]:
		p.stage++
		return p, nil
	case p.stage == squaredPatches && averages:
		p.stage, p.dims = patchVariance, dims
		return p, nil
	case p.stage == patchVariance && c.node.Operator == "Sqrt":
		return c.poolTokens(deviation, p.all, p.dims)
	}
	return nil, errors.New("it reads the patches of a sequence, of which only the mean and the standard deviation are supported")
}

// averagesPatches reports whether the node takes each channel's mean over them, and gives the result's shape.
func (c *call) averagesPatches(p patchTokens) (dims []int, does bool) {
	if c.node.Operator != "ReduceMean" && c.node.Operator != "GlobalAveragePool" {
		return nil, false
	}
	axes, dims, err := c.reduction()
	return dims, err == nil && slices.Contains(axes, p.axis) && !slices.Contains(axes, 0) && product(dims[1:]) == p.all.size.C
}

// subtracts reports whether the node takes from each patch what a pool has made of the same patches.
func (c *call) subtracts(pool graph.TokenPool, p patchTokens) bool {
	if c.node.Operator != "Sub" {
		return false
	}
	dims := slices.Clone(p.dims)
	dims[p.axis] = 1
	y, isSymbolic := c.in[1].(symbolic)
	made, isPool := c.layers[y.source].op.(graph.TokenPool)
	return isSymbolic && y.pending == nil && isPool && made == pool && c.layers[y.source].in[0] == p.all.source && slices.Equal(y.dims, dims)
}

func (c *call) poolTokens(op graph.TokenPool, x symbolic, dims []int) (value, error) {
	y, err := c.apply(op, x)
	y.dims = dims
	return y, err
}
