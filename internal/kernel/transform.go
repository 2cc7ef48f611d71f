// Winograd transforms: M x Mᵀ for each channel, [n,n,C] -> [m,m,C], where M is m by n.
// Package winograd derives M for each stage.

package kernel

import (
	"math"
	"unsafe"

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

	// A square may hang over the edge of its tensor, which is Out for the Output stage and In for the
	// Input stage. What is missing reads as zero and is not written. A partner misses the same.
	Missing []Clip // for each square, or nil
	Corner  int    // added to From and With

	// The Output stage stores f(result + Bias + Add), for an Activation that clamps. Add is laid out like Out.
	Bias, Add  []float32 // nil for none
	Activation Activation

	low, high float32
	toAdd     int // values from Out to Add
}

// Clip has a bit for each row, and from bit 8 for each column, that a square misses.
type Clip int32

// Clipped is the Clip of a square with the given side and corner, in a tensor of the given size.
func Clipped(side, row, column, rows, columns int) (c Clip) {
	for i := range side {
		if row+i < 0 || row+i >= rows {
			c |= 1 << i
		}
		if column+i < 0 || column+i >= columns {
			c |= 1 << (8 + i)
		}
	}
	return c
}

func (c Clip) misses(row, column int) bool { return (c>>row|c>>(8+column))&1 == 1 }

// Transforms is the routines for one tile, by the precision of their results. The stages that make
// a product's operands have bfloat16 where the tile suits it.
type Transforms [BFloat16 + 1][winograd.Stages]func(*Transform)

// Winograd gives the routines for one of [winograd.Tiles].
func (s *Set) Winograd(tile winograd.Tile) *Transforms { return s.routines.Transform[tile] }

// Run computes one stage. There must be at least one square.
func (t *Transforms) Run(stage winograd.Stage, p Precision, args *Transform) {
	if stage == winograd.Output {
		args.low, args.high = args.Activation.value(float32(math.Inf(-1))), args.Activation.value(float32(math.Inf(1)))
		args.toAdd = int(uintptr(unsafe.Pointer(unsafe.SliceData(args.Add)))-uintptr(unsafe.Pointer(&args.Out.Data[0]))) / 4
	}
	t[p][stage](onStack(args))
}

func (s *Set) addTransformTwins() {
	s.routines.Transform = map[winograd.Tile]*Transforms{}
	for _, tile := range winograd.Tiles {
		var stages Transforms
		for stage := range winograd.Stages {
			matrix := tile.Matrix(stage)
			stages[Float32][stage] = func(t *Transform) {
				t.each(stage, matrix, t.In.Data, t.From, func(_, result float32) float32 { return result })
			}
			stages[BFloat16][stage] = func(t *Transform) {
				t.each(stage, matrix, t.In.Data, t.From, func(_, low float32) float32 { return math.Float32frombits(toBFloat16(low)) })
				t.each(stage, matrix, t.Partner, t.With, func(low, high float32) float32 {
					return math.Float32frombits(math.Float32bits(low) | toBFloat16(high)<<16)
				})
			}
		}
		s.routines.Transform[tile] = &stages
	}
}

// each transforms some squares, and merges each result with what Out holds.
func (t *Transform) each(stage winograd.Stage, matrix winograd.Matrix, data []float32, squares []int32, merge func(old, result float32) float32) {
	for square, from := range squares {
		var unread, unwritten Clip
		if t.Missing != nil && stage == winograd.Output {
			unwritten = t.Missing[square]
		} else if t.Missing != nil {
			unread = t.Missing[square]
		}
		for c := range t.Channels {
			in, out := int(from)+t.Corner+c, int(t.To[square])+c
			for i, left := range matrix {
				var row [8]float64 // row i of M x
				for k, factor := range left {
					for j := 0; j < len(left) && factor != 0; j++ {
						if !unread.misses(k, j) {
							row[j] += factor * float64(data[in+k*t.In.Row+j*t.In.Pixel])
						}
					}
				}
				for j, right := range matrix {
					var sum float64
					for k, factor := range right {
						sum += factor * row[k]
					}
					if at := out + i*t.Out.Row + j*t.Out.Pixel; !unwritten.misses(i, j) {
						t.Out.Data[at] = merge(t.Out.Data[at], t.epilogue(float32(sum), at, c))
					}
				}
			}
		}
	}
}

func (t *Transform) epilogue(result float32, at, channel int) float32 {
	if t.Bias != nil {
		result += t.Bias[channel]
	}
	if t.Add != nil {
		result += t.Add[at]
	}
	return t.Activation.value(result)
}
