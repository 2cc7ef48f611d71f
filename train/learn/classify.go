package learn

import (
	"cmp"
	"context"
	"slices"

	"github.com/cnn/cnn/infer"
	"github.com/cnn/cnn/nn"
)

// classify gives a model's label and novelty for each image, from the features if they are all that it needs.
// An image that the model refuses gets no label, and so counts against it.
func (r *round) classify(ctx context.Context, model *nn.Model, examples []example) (labels []string, novelty []float32, err error) {
	if r.backbone != nil && r.backbone.IsPartOf(model) {
		values, err := r.features.read(ctx, examples, r.backbone.Width())
		if err != nil {
			return nil, nil, err
		}
		if labels, err = r.backbone.Classify(model, values); err == nil {
			novelty, err = r.backbone.Novelty(model, values)
		}
		return labels, novelty, err
	}
	predictor, err := infer.New(model, infer.Top(1))
	if err != nil {
		return nil, nil, err
	}
	var refusal error
	for chunk := range slices.Chunk(examples, 128) {
		files := make([][]byte, len(chunk))
		for i, e := range chunk {
			if files[i], err = e.read(); err != nil {
				return nil, nil, err
			}
		}
		for _, result := range predictor.PredictAll(ctx, files) {
			labels, refusal = append(labels, result.Label), cmp.Or(refusal, result.Err)
			novelty = append(novelty, result.Novelty)
		}
		if ctx.Err() != nil {
			return nil, nil, ctx.Err()
		}
	}
	if refusal != nil {
		r.config.Log.Warn("a model gave no answer for some images, which count as wrong", "first", refusal)
	}
	return labels, novelty, nil
}

// calibrateNovelty has held-out images set a candidate's threshold. Where they are many they do so
// alone: unlike the folds of its training images, they share no near copies with it.
func calibrateNovelty(model *nn.Model, heldOut []float32) {
	const many = 50
	if model.Novelty == nil {
		return
	}
	if len(heldOut) >= many {
		model.Novelty.HeldOut = 0
	}
	model.Novelty.Calibrate(heldOut)
}
