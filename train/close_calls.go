package train

import (
	"context"
	"slices"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/backend/device"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/head"
)

// closeShare is the lead, as a share of the mean lead, below which a precision's rounding might change an answer.
var closeShare = map[device.Precision]float32{device.BF16: 0.15, device.Int16: 0.03}

// validationPass is in fp32, unless scoring is a large part of the run, and the largest logit alone decides an answer.
func (r *run) validationPass() pass {
	const mostLogits = 1 << 24
	classes, narrow := len(r.model.Labels), r.device.FrozenPrecision()
	byLargest := classes > 1 && !r.model.MultiLabel && len(r.recall) == 0
	if r.headOnly() && byLargest && narrow != device.FP32 && r.images.val.Len()*classes <= mostLogits {
		return pass{task: "Scoring", precision: narrow, exactAnswers: true}
	}
	return pass{task: "Scoring"}
}

// inferExactAnswers is [settings.infer] for a pass in bf16 or int16 whose answers must be those of fp32. It runs
// the close calls again in that. The outputs start with the logits of so many classes.
func (s *settings) inferExactAnswers(ctx context.Context, how pass, g *graph.Graph, classes int, images *data.Set, use func(int, []float32)) error {
	var outputs head.Matrix
	leads, total := make([]float32, images.Len()), float32(0)
	err := s.infer(ctx, how, g, images, func(image int, output []float32) {
		if outputs.Values == nil {
			outputs = head.NewMatrix(images.Len(), len(output))
		}
		outputs.Set(image, output)
		leads[image] = lead(output[:classes])
		total += leads[image]
	})
	if err != nil {
		return err
	}
	var again []int
	for image, each := range leads {
		if each <= closeShare[how.precision]*total/float32(len(leads)) {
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

// lead is by how much the largest of two or more logits exceeds the next.
func lead(logits []float32) float32 {
	sorted := slices.Sorted(slices.Values(logits))
	return sorted[len(sorted)-1] - sorted[len(sorted)-2]
}
