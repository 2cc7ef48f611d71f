package train

import (
	"math"
	"slices"

	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/nn"
)

// projections are the convolutions and dense layers among some steps.
func projections(steps []nn.Step) []nn.Step {
	return slices.DeleteFunc(slices.Clone(steps), func(step nn.Step) bool {
		return step.Op.Kind() != "conv" && step.Op.Kind() != "dense"
	})
}

// multiplications counts those of the convolutions and dense layers, for one image.
func multiplications(steps []nn.Step) (count float64) {
	for _, step := range projections(steps) {
		count += float64(len(step.Params[0].Data)) * float64(step.Output.H*step.Output.W)
	}
	return count
}

// weightSize is the median over the layers of their weights' root mean square.
func weightSize(model *nn.Model) float64 {
	var sizes []float64
	for _, step := range projections(model.Steps()) {
		var squares float64
		for _, weight := range step.Params[0].Data {
			squares += float64(weight) * float64(weight)
		}
		sizes = append(sizes, math.Sqrt(squares/float64(len(step.Params[0].Data))))
	}
	slices.Sort(sizes)
	return clamp(sizes[len(sizes)/2], 0.005, 0.3)
}

// takesAnySize reports whether the model averages over the whole picture before any dense layer.
func takesAnySize(model *nn.Model) bool {
	for _, step := range model.Steps() {
		if step.Op == nn.GlobalAvgPool() {
			return true
		}
		if step.Op.Kind() == "dense" {
			break
		}
	}
	return false
}

func hasLearningNorms(model *nn.Model) bool {
	return slices.ContainsFunc(model.Steps(), func(step nn.Step) bool {
		norm, ok := step.Lowered.(graph.BatchNorm)
		return ok && !norm.FixedStatistics && !norm.Scale.Frozen
	})
}

// linearHead finds the head's layer, if the head is nothing but one product with a bias.
func linearHead(model *nn.Model) (layer nn.Step, ok bool) {
	depth, err := model.Depth(nn.Backbone)
	steps := slices.DeleteFunc(model.Steps()[depth:], func(step nn.Step) bool {
		return slices.Contains([]string{"dropout", "flatten", "identity"}, step.Op.Kind())
	})
	if err != nil || len(steps) != 1 || steps[0].Op.Kind() != "dense" || len(steps[0].Params) != 2 {
		return nn.Step{}, false
	}
	return steps[0], true
}
