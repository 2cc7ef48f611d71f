package nn

import (
	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/graph"
)

// Outline is what is known of a network before it has weights.
type Outline struct {
	Weights      map[string][]int // the shape of each tensor that [WithWeights] must give
	MultiplyAdds int64            // for one image, in convolutions, dense layers and attention
}

// Measure checks a network as [Build] does, for so many classes, without the time and memory that weights take.
func Measure(network Layer, input Shape, classes int) (Outline, error) {
	var zeros []float32 // All the weights share it, and nothing writes to it.
	b := &builder{weights: weights{source: func(_ string, _ []int, size int, _ filler) ([]float32, error) {
		if size > len(zeros) {
			zeros = make([]float32, size)
		}
		return zeros[:size], nil
	}}}
	if err := b.flatten(network, data.Preprocess{Height: input.H, Width: input.W, Channels: input.C}, classes); err != nil {
		return Outline{}, err
	}
	outline := Outline{Weights: map[string][]int{}}
	for _, step := range b.steps {
		for _, param := range step.params {
			outline.Weights[param.Name] = param.Dims
		}
		outline.MultiplyAdds += step.multiplyAdds()
	}
	return outline, nil
}

func (s Step) multiplyAdds() int64 {
	pixels := int64(s.Output.H) * int64(s.Output.W)
	if s.has(graph.Projects) {
		return pixels * int64(len(s.params[0].Data))
	}
	if _, attends := s.Op.(AttentionOp); attends { // queries by keys, then the scores by values
		return 2 * pixels * pixels * int64(s.Output.C)
	}
	return 0
}
