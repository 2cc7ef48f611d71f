package nn

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/cnn/cnn/internal/graph"
)

// TokensOp makes a map of patches into a vision transformer's sequence, HxWxC -> 1xTxC: the class
// token, the registers, and the patches row by row, with a learned position embedding added. Its
// weights are "cls_token", [1, 1, C], "reg_token", [1, registers, C], and "pos_embed", [1, positions, C].
type TokensOp struct {
	Class     bool `json:"class"`
	Registers int  `json:"registers,omitempty"`
	// Grid is the rows and columns that the position embedding is stored for; if zero, [Build] sets it to
	// the input's. For a map of another size the embedding is interpolated, as in timm.
	Grid Pair `json:"grid"`
	// PatchPositionsOnly is timm's no_embed_class: the class token and the registers have no position.
	PatchPositionsOnly bool `json:"patch_positions_only,omitempty"`
}

// Pooling says which tokens stand for the image.
type Pooling string

// The ways to pool tokens.
const (
	ClassToken   Pooling = "class"
	MeanPatch    Pooling = "mean"
	ClassAndMean Pooling = "both" // side by side, in this order
	// CentrePatch is the mean of the patches, less a quarter of the rows and columns at each edge.
	CentrePatch Pooling = "centre"
	// PatchDeviation is each channel's standard deviation over the patches.
	PatchDeviation Pooling = "deviation"
)

// TokenPoolOp makes a vector of a sequence of tokens.
type TokenPoolOp struct {
	Pooling Pooling `json:"pooling"`
	// Prefix is the number of tokens that are no patches. If it is negative, [Build] sets it to
	// the number that the last [Tokens] put before the patches.
	Prefix int `json:"prefix"`

	grid Pair // of the patches, for the centre; it follows the input's size
}

func init() {
	define(Tokens())
	define(TokenPool(ClassToken), "pooling")
}

// Tokens puts a class token before the patches, and adds a position embedding.
func Tokens() TokensOp { return TokensOp{Class: true} }

// TokenPool keeps the class token, or a summary of the patches.
func TokenPool(p Pooling) TokenPoolOp { return TokenPoolOp{Pooling: p, Prefix: -1} }

// Kind implements [Layer].
func (TokensOp) Kind() string { return "tokens" }

// Kind implements [Layer].
func (TokenPoolOp) Kind() string { return "tokenpool" }

func (t TokensOp) String() string { return fmt.Sprintf("%dx%d positions", t.Grid[0], t.Grid[1]) }

func (p TokenPoolOp) String() string { return string(p.Pooling) }

func (t TokensOp) inferred(in graph.Shape, _ *builder) (Op, error) { //nolint:unparam // The signature is that of inferrer.
	t.Grid = cmp.Or(t.Grid, Pair{in.H, in.W})
	return t, nil
}

func (p TokenPoolOp) inferred(_ graph.Shape, before *builder) (Op, error) {
	if p.Prefix >= 0 && p.Pooling != CentrePatch {
		return p, nil
	}
	for _, step := range slices.Backward(before.steps) {
		tokens, is := step.lowered.(graph.Tokens)
		if !is {
			continue
		}
		if tokens.Class == nil && p.takesClass() {
			return p, fmt.Errorf("%q makes no class token; give it one, or pool by %s", step.Name, MeanPatch)
		}
		if p.Prefix = tokens.Prefix(); p.Pooling == CentrePatch {
			patches := before.graph.Shape(step.in[0])
			p.grid = Pair{patches.H, patches.W}
		}
		return p, nil
	}
	return p, errors.New("it takes a sequence of tokens; put a tokens layer before it")
}

func (p TokenPoolOp) takesClass() bool { return p.Pooling == ClassToken || p.Pooling == ClassAndMean }

func (t TokensOp) lower(w *weights, in graph.Shape) (graph.Op, error) {
	const deviation = 0.02 // timm's, for the positions
	op, fill := graph.Tokens{Grid: t.Grid, PatchPositionsOnly: t.PatchPositionsOnly}, normal(deviation*deviation)
	if t.Class {
		op.Class = w.take("cls_token", fill, 1, 1, in.C)
	}
	if t.Registers != 0 {
		op.Registers = w.take("reg_token", fill, 1, t.Registers, in.C)
	}
	op.Position = w.take("pos_embed", fill, 1, op.EmbeddedPrefix()+t.Grid[0]*t.Grid[1], in.C)
	return op, nil
}

func (p TokenPoolOp) lower(*weights, graph.Shape) (graph.Op, error) {
	if !slices.Contains([]Pooling{ClassToken, MeanPatch, ClassAndMean, CentrePatch, PatchDeviation}, p.Pooling) {
		return nil, fmt.Errorf("there is no pooling %q; use %s, %s, %s, %s or %s", p.Pooling, ClassToken, MeanPatch, ClassAndMean, CentrePatch, PatchDeviation)
	}
	deviation := p.Pooling == PatchDeviation
	return graph.TokenPool{Class: p.takesClass(), Mean: p.Pooling != ClassToken && !deviation, Deviation: deviation, Prefix: p.Prefix, CentreOf: p.grid}, nil
}
