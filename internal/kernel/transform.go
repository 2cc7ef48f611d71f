package kernel

import "github.com/cnn/cnn/internal/kernel/winograd"

// Transform holds the arguments of a Winograd stage, which maps the square at In[From[i]] to the
// square at Out[To[i]] for each channel.
type Transform struct {
	In, Out  View
	From, To []int32
	Channels int
}

// Transforms is the routines for one tile.
type Transforms struct {
	stages *[winograd.Stages]func(*Transform)
}

// Winograd gives the routines for one of [winograd.Tiles].
func (s *Set) Winograd(tile winograd.Tile) Transforms { return Transforms{s.transform[tile]} }

// Run computes one stage. There must be at least one square.
func (t Transforms) Run(stage winograd.Stage, args *Transform) { t.stages[stage](onStack(args)) }

func (s *Set) addTransformTwins() {
	s.transform = map[winograd.Tile]*[winograd.Stages]func(*Transform){}
	for _, tile := range winograd.Tiles {
		var stages [winograd.Stages]func(*Transform)
		for stage := range winograd.Stages {
			matrix := tile.Matrix(stage)
			stages[stage] = func(t *Transform) { transformTwin(t, matrix) }
		}
		s.transform[tile] = &stages
	}
}

func transformTwin(t *Transform, matrix winograd.Matrix) {
	for square, from := range t.From {
		for c := range t.Channels {
			in, out := t.In.Data[int(from)+c:], t.Out.Data[int(t.To[square])+c:]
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
					out[i*t.Out.Row+j*t.Out.Pixel] = float32(sum)
				}
			}
		}
	}
}
