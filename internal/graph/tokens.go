package graph

import (
	"errors"
	"fmt"
	"math"
)

// Tokens makes a sequence of a map of patches, HxWxC -> 1x(prefix+H*W)xC: the class token, the
// registers, and the patches row by row, with a position embedding added.
type Tokens struct {
	Class     *Param // [1, 1, C], or nil
	Registers *Param // [1, registers, C], or nil
	// Position is [1, prefix+rows*columns, C], for a Grid of so many rows and columns. It is
	// resampled, by [Tokens.Resampling], for a map of another size.
	Position           *Param
	Grid               [2]int
	PatchPositionsOnly bool // Position has no rows for the prefix.
}

// Prefix is the number of tokens before the patches.
func (t Tokens) Prefix() int { return tokensIn(t.Class) + tokensIn(t.Registers) }

// EmbeddedPrefix is the number of rows of Position before those of the patches.
func (t Tokens) EmbeddedPrefix() int {
	if t.PatchPositionsOnly {
		return 0
	}
	return t.Prefix()
}

func tokensIn(p *Param) int {
	if p == nil || len(p.Dims) != 3 {
		return 0
	}
	return p.Dims[1]
}

// OutputShape implements [Op].
func (t Tokens) OutputShape(in ...Shape) (Shape, error) {
	x, err := only(in)
	if err != nil {
		return x, err
	}
	if most := tokensIn(t.Position); min(t.Grid[0], t.Grid[1]) < 1 || max(t.Grid[0], t.Grid[1]) > most {
		return x, fmt.Errorf("its grid of %dx%d does not suit %d positions", t.Grid[0], t.Grid[1], most)
	}
	err = t.Position.check("position embedding", 1, t.EmbeddedPrefix()+t.Grid[0]*t.Grid[1], x.C)
	if t.Class != nil {
		err = errors.Join(err, t.Class.check("class token", 1, 1, x.C))
	}
	if t.Registers != nil {
		err = errors.Join(err, t.Registers.check("register tokens", 1, tokensIn(t.Registers), x.C))
	}
	return Shape{1, t.Prefix() + x.H*x.W, x.C}, err
}

// Params implements [Op].
func (t Tokens) Params() []*Param { return present(t.Position, t.Class, t.Registers) }

// Traits implements [Op].
func (Tokens) Traits() Traits { return 0 }

// Resampling gives the matrices that take the Grid to a map of patches: [H, rows] and [W, columns].
// They are timm's: PyTorch's bicubic interpolation with antialias=True.
func (t Tokens) Resampling(patches Shape) (rows, columns []float32) {
	return bicubic(patches.H, t.Grid[0]), bicubic(patches.W, t.Grid[1])
}

// bicubic is [to, from]. It stretches the Catmull-Rom spline where it shrinks, and each row sums to one.
func bicubic(to, from int) (matrix []float32) {
	ratio, row := float64(from)/float64(to), make([]float64, from)
	for i := range to {
		total := 0.0
		for j := range row {
			switch d := math.Abs(float64(j)+0.5-(float64(i)+0.5)*ratio) / max(ratio, 1); {
			case d < 1:
				row[j] = (1.5*d-2.5)*d*d + 1
			case d < 2:
				row[j] = ((2.5-0.5*d)*d-4)*d + 2
			default:
				row[j] = 0
			}
			total += row[j]
		}
		for _, weight := range row {
			matrix = append(matrix, float32(weight/total))
		}
	}
	return matrix
}

// TokenPool makes a vector of a sequence, 1xTxC -> 1x1xC: its first token, or the mean or the standard deviation
// of the patches, which are the tokens after the Prefix. Several of these stand side by side, in that order.
type TokenPool struct {
	Class, Mean, Deviation bool
	Prefix                 int
	// CentreOf, unless it is zero, is the rows and columns of the patches. A quarter of them at each edge is then left out.
	CentreOf [2]int
}

// PatchWindow is some rows of a sequence's patches, which start at the token First and lie Stride tokens apart.
type PatchWindow struct{ First, Rows, Columns, Stride int }

// Window gives the patches that are pooled, of so many tokens.
func (p TokenPool) Window(tokens int) PatchWindow {
	if p.CentreOf == [2]int{} {
		return PatchWindow{p.Prefix, 1, tokens - p.Prefix, tokens}
	}
	rows, columns := p.CentreOf[0], p.CentreOf[1]
	top, left := rows/4, columns/4
	return PatchWindow{p.Prefix + top*columns + left, rows - 2*top, columns - 2*left, columns}
}

// OutputShape implements [Op].
func (p TokenPool) OutputShape(in ...Shape) (Shape, error) {
	x, err := only(in)
	parts := 0
	for _, wanted := range []bool{p.Class, p.Mean, p.Deviation} {
		if wanted {
			parts++
		}
	}
	switch rows, columns := p.CentreOf[0], p.CentreOf[1]; {
	case err != nil:
		return x, err
	case x.H != 1:
		return x, fmt.Errorf("it takes a sequence of tokens, not a map of %v; put a tokens layer before it", x)
	case parts == 0:
		return x, errors.New("it takes neither the class token nor the patches")
	case p.Prefix < 0 || p.Prefix >= x.W:
		return x, fmt.Errorf("its prefix of %d leaves no patch among %d tokens", p.Prefix, x.W)
	case p.CentreOf != [2]int{} && (rows < 1 || rows*columns != x.W-p.Prefix):
		return x, fmt.Errorf("its %d patches are not %d rows of %d", x.W-p.Prefix, rows, columns)
	}
	return Shape{1, 1, parts * x.C}, nil
}

// Params implements [Op].
func (TokenPool) Params() []*Param { return nil }

// Traits implements [Op].
func (TokenPool) Traits() Traits { return Pools }
