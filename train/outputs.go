package train

import (
	"context"
	"slices"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/novelty"
	"github.com/cnn/cnn/nn"
)

// keptOutputs are what a network made of the images that were scored.
type keptOutputs struct {
	novelty []float32 // of each image; 0 from a model that cannot tell
	logits  []float32 // [images, classes]; only if a threshold of recall is to be set
}

// logitsOf lends use each image's logits, in order, and keeps what the pass asks for. Logits that it has already are used again.
func (s *settings) logitsOf(ctx context.Context, how pass, model *nn.Model, images *data.Set, use func(image int, logits []float32)) error {
	classes, kept := len(model.Labels), how.outputs
	if kept.logits != nil {
		for image, logits := range slices.Collect(slices.Chunk(kept.logits, classes)) {
			use(image, logits)
		}
		return nil
	}
	network, err := graph.Of(model)
	if err != nil {
		return err
	}
	network, score, err := novelty.AddTo(how.features.addTo(network), model.Novelty)
	if err != nil {
		return err
	}
	return s.infer(ctx, how, network, images, func(image int, outputs []float32) {
		if how.features != nil {
			how.features.set(image, outputs[classes:])
		}
		if kept.novelty = append(kept.novelty, score(outputs)); len(s.recall) > 0 {
			kept.logits = append(kept.logits, outputs[:classes]...)
		}
		use(image, outputs[:classes])
	})
}

// scoreAgain scores the images of an evaluation by the model's present thresholds, from their kept logits.
func (s *settings) scoreAgain(ctx context.Context, model *nn.Model, before *Evaluation) (*Evaluation, error) {
	return s.score(ctx, pass{outputs: before.outputs}, model, before.Scored)
}

// setOutputs keeps them, and fills in what follows from the images' novelty.
func (e *Evaluation) setOutputs(outputs *keptOutputs) {
	e.outputs, e.Unfamiliar = outputs, 0
	for i, score := range outputs.novelty {
		if e.Answers[i].Unfamiliar = score > 1; score > 1 {
			e.Unfamiliar++
		}
	}
	e.Thresholds = thresholds(e.Answers)
}
