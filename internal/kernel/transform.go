package kernel

import (
	"math"

	"github.com/cnn/cnn/internal/kernel/winograd"
)

// Transform holds the arguments of a Winograd stage, which maps the square at In[From[i]] to the
// square at Out[To[i]] for each channel.
type Transform struct {
	In, Out  View
	From, To []int32
	Channels int

	// In bfloat16 each result is paired with that of the square at Partner[With[i]], which has the
	// strides of In. Past the end of With it is paired with zero.
	Partner []float32
	With    []int32
}

// Transforms is the routines for one tile, by the precision of their results. The stages that make
// a product's operands have bfloat16 where the tile suits it.
type Transforms [BFloat16 + 1][winograd.Stages]func(*Transform)

// Winograd gives the routines for one of [winograd.Tiles].
func (s *Set) Winograd(tile winograd.Tile) *Transforms { return s.transform[tile] }

// Run computes one stage. There must be at least one square.
func (t *Transforms) Run(stage winograd.Stage, p Precision, args *Transform) {
	t[p][stage](onStack(args))
}

func (s *Set) addTransformTwins() {
	s.transform = map[winograd.Tile]*Transforms{}
	for _, tile := range winograd.Tiles {
		var stages Transforms
		for stage := range winograd.Stages {
			matrix := tile.Matrix(stage)
			stages[Float32][stage] = func(t *Transform) {
				t.each(matrix, t.In.Data, t.From, func(_, result float32) float32 { return result })
			}
			stages[BFloat16][stage] = func(t *Transform) {
				t.each(matrix, t.In.Data, t.From, func(_, low float32) float32 { return math.Float32frombits(toBFloat16(low)) })
				t.each(matrix, t.Partner, t.With, func(low, high float32) float32 {
					return math.Float32frombits(math.Float32bits(low) | toBFloat16(high)<<16)
				})
			}
		}
		s.transform[tile] = &stages
	}
}

// each transforms some squares, and merges each result with what Out holds.
func (t *Transform) each(matrix winograd.Matrix, data []float32, squares []int32, merge func(old, result float32) float32) {
	for square, from := range squares {
		for c := range t.Channels {
			in, out := data[int(from)+c:], t.Out.Data[int(t.To[square])+c:]
			for i, left := range matrix {
				var half [8]float64 // row i of M x
				for k, factor := range left {
					for j := 0; j < len(left) && factor != 0; j++ {
						half[j] += factor * float64(in[k*t.In.Row+j*t.In.Pixel])
					}
				}
				for j, right := range matrix {
					var sum float64
					for k, factor := range right {
						sum += factor * half[k]
					}
					at := &out[i*t.Out.Row+j*t.Out.Pixel]
					*at = merge(*at, float32(sum))
				}
			}
		}
	}
}
