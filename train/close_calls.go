package train

import (
	"context"
	"math"
	"slices"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/backend/device"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/head"
	"github.com/cnn/cnn/nn"
)

// closeShare is the margin, as a share of the mean margin, below which a precision's rounding might change an answer.
var closeShare = map[device.Precision]float64{device.BF16: 0.15, device.Int16: 0.03}

// narrowScoring gives a model's answers of fp32 in less time, where the largest logit alone decides them.
func (s *settings) narrowScoring(model *nn.Model, images *data.Set) pass {
	const mostLogits = 1 << 24
	classes, narrow := len(model.Labels), s.device.FrozenPrecision()
	byLargest := classes > 1 && !model.MultiLabel && len(model.Recall) == 0 && len(s.recall) == 0
	if !byLargest || narrow == device.FP32 || images.Len()*classes > mostLogits {
		return pass{}
	}
	return pass{precision: narrow, closeCallsAmong: classes}
}

// validationPass is in fp32, unless scoring is a large part of the run.
func (r *run) validationPass() (how pass) {
	if r.headOnly() {
		how = r.narrowScoring(r.model, r.images.val)
	}
	how.task = "Scoring"
	return how
}

// inferWithCloseCalls is [settings.infer] for a pass that runs its close calls again in fp32.
func (s *settings) inferWithCloseCalls(ctx context.Context, how pass, g *graph.Graph, images *data.Set, use func(int, []float32)) error {
	var outputs head.Matrix
	margins, mean := make([]float64, images.Len()), 0.0
	err := s.infer(ctx, pass{task: how.task, precision: how.precision}, g, images, func(image int, output []float32) {
		if outputs.Values == nil {
			outputs = head.NewMatrix(images.Len(), len(output))
		}
		outputs.Set(image, output)
		margins[image] = margin(nn.OneClass, output[:how.closeCallsAmong])
		mean += margins[image] / float64(images.Len())
	})
	if err != nil {
		return err
	}
	var again []int
	for image, each := range margins {
		if each <= closeShare[how.precision]*mean {
			again = append(again, image)
		}
	}
	if len(again) > 0 {
		if err := s.infer(ctx, pass{task: "Scoring the close calls"}, g, images.Subset(again), func(k int, output []float32) {
			outputs.Set(again[k], output)
		}); err != nil {
			return err
		}
	}
	for image := range images.Len() {
		use(image, outputs.Row(image))
	}
	return nil
}

// margin is how far the logits are from giving another answer.
func margin(kind nn.OutputKind, logits []float32) float64 {
	if kind != nn.MultiLabel {
		sorted := slices.Sorted(slices.Values(logits))
		return float64(sorted[len(sorted)-1] - sorted[len(sorted)-2])
	}
	least := math.Inf(1)
	for _, logit := range logits {
		least = min(least, math.Abs(float64(logit)))
	}
	return least
}
