package train

import (
	"context"
	"slices"

	"github.com/cnn/cnn/internal/backend/device"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/head"
	"github.com/cnn/cnn/internal/novelty"
	"github.com/cnn/cnn/nn"
)

// This file teaches a model to tell unfamiliar pictures. Package novelty has the method.

// enoughForNovelty is the number of images, of all classes, beyond which a detector gains little.
func enoughForNovelty(model *nn.Model) int { return max(1000, 10*len(model.Labels)) }

// noveltyImages is the most images of a class that a detector is fitted to.
func (p parts) noveltyImages() int {
	const mostValues = 1 << 25
	return max(min(enoughForNovelty(p.model), mostValues/p.features().Size())/len(p.model.Labels), 2)
}

// imagesLeftForNovelty is about how many [run.ensureNovelty] will have to run.
func (r *run) imagesLeftForNovelty() int {
	if r.model.Novelty != nil {
		return 0
	}
	return min(r.images.train.Len(), enoughForNovelty(r.model))
}

// noveltyDirections is as many as are of use, or as a small network can afford. Those that fill up
// the last vector of the classes' products cost nothing.
func (p parts) noveltyDirections() int {
	const most, shareOfProducts, vector = 32, 0.007, 16
	classes := len(p.model.Labels)
	affordable := int(shareOfProducts*graph.Multiplications(p.model, 0)) / p.features().Size()
	return min(max(affordable, classes+vector-1)/vector*vector-classes, most)
}

// fitNovelty gives the model a detector from the features of some training images, which it leaves as they are.
func (p parts) fitNovelty(x head.Matrix, classes, folds []int) {
	if p.depth == 0 { // Pixels tell too little.
		return
	}
	sample := novelty.Sample{
		Layer: graph.Layers(p.model)[p.depth-1].Name, Shape: p.features(), Features: head.Matrix{Width: x.Width}, Directions: p.noveltyDirections(),
	}
	sizes, passed, most := map[int]int{}, map[int]int{}, p.noveltyImages()
	for _, class := range classes {
		sizes[class]++
	}
	for row, class := range classes {
		if passed[class]++; passed[class]*most%sizes[class] < most { // evenly spaced through the class
			sample.Features.Values = append(sample.Features.Values, x.Row(row)...)
			sample.Classes, sample.Folds = append(sample.Classes, class), append(sample.Folds, folds[row])
		}
	}
	p.model.Novelty = novelty.Fit(sample)
}

// keepsFeatures reports whether the backbone is, so far, the source's. New images are then no further
// from the training images than these are from each other.
func (r *run) keepsFeatures() bool {
	return r.pretrained && (r.freeze == nn.Backbone || r.freeze == autoFreeze)
}

// ensureNovelty fits a detector to the final weights, on a sample, unless one came with the head.
func (r *run) ensureNovelty(ctx context.Context) error {
	cut, err := cutAfter(r.model, nn.Backbone)
	if r.model.Novelty != nil || err != nil || cut.depth == 0 { // A network with no head has no features to tell by.
		return nil
	}
	images := r.images.train
	if r.teaching != nil {
		images = r.teaching.familiar(images)
	}
	images, _ = images.PerClass(cut.noveltyImages(), r.seed)
	classes, folds := make([]int, images.Len()), slices.Repeat([]int{noFold}, images.Len())
	for i := range classes {
		classes[i] = images.Label(i)
	}
	if r.keepsFeatures() || r.images.val.Len() < novelty.FewestImages {
		if folds, err = r.foldsOf(images); err != nil {
			return err
		}
	}
	x := head.NewMatrix(images.Len(), cut.features().Size())
	if err := r.infer(ctx, pass{task: "Learning what is familiar"}, cut.backbone, images, x.Set); err != nil {
		return err
	}
	if cut.fitNovelty(x, classes, folds); !r.keepsFeatures() {
		const widening = 1.2 // Layers draw the images that they learn from closer together than new ones.
		r.model.Novelty.Threshold, r.model.Novelty.HeldOut = widening*r.model.Novelty.Threshold, 0
	}
	return nil
}

// calibrateNovelty has the held-out images set the threshold. That changes no score, so a test part may do it.
func (r *run) calibrateNovelty() {
	detector := r.model.Novelty
	if detector == nil {
		return
	}
	if r.scores != nil {
		before, outputs := detector.Threshold, r.scores.outputs
		detector.Calibrate(outputs.novelty)
		for i := range outputs.novelty {
			outputs.novelty[i] *= before / detector.Threshold
		}
		r.scores.setOutputs(outputs)
	}
	if detector.HeldOut == 0 {
		r.hooks.notef("The threshold for unfamiliar pictures is only an estimate: it takes %d images that the layers did not learn from.", novelty.FewestImages)
	}
}

// Novelty gives that of each row of features, by a model that the backbone [Backbone.IsPartOf].
// It gives none if the model cannot tell, or does so from other features.
func (b *Backbone) Novelty(model *nn.Model, values []float32) (scores []float32, err error) {
	const batch = 256
	cut, err := b.cut(model)
	if err != nil || model.Novelty == nil || model.Novelty.Layer != graph.Layers(model)[b.depth].Name {
		return nil, err
	}
	features, err := graph.New(cut.features())
	if err != nil {
		return nil, err
	}
	if _, err := features.Add(model.Novelty.Layer, graph.Identity, graph.Input); err != nil {
		return nil, err
	}
	network, score, err := novelty.AddTo(features, model.Novelty)
	if err != nil {
		return nil, err
	}
	plan, err := b.settings.device.In(device.FP32).Inference(network, batch, b.settings.threads)
	if err != nil {
		return nil, err
	}
	defer plan.Close()
	err = plan.Each(values, func(_ int, outputs []float32) { scores = append(scores, score(outputs)) })
	return scores, err
}
