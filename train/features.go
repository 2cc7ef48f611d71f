package train

import (
	"context"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/head"
	"github.com/cnn/cnn/internal/limit"
	"github.com/cnn/cnn/nn"
)

// mostFeatures is how many an image has when its label is checked. More are hashed down to these.
const mostFeatures = 1024

// keptFeatures are those that a model made of some images while it was scored on them.
type keptFeatures struct {
	cut  parts
	x    head.Matrix
	set  func(image int, features []float32)
	rows map[data.Hash]int
}

// newKeptFeatures gives nil if the model has no backbone, or the images are too many.
func newKeptFeatures(model *nn.Model, images *data.Set) *keptFeatures {
	cut, err := cutAfter(model, nn.Backbone)
	if err != nil || cut.depth == 0 {
		return nil
	}
	width := cut.features().Size()
	if int64(images.Len())*int64(min(width, mostFeatures)) > limit.CacheBytes()/8 { // half of the cache's bytes
		return nil
	}
	kept := &keptFeatures{cut: cut, x: head.NewMatrix(images.Len(), min(width, mostFeatures)), rows: map[data.Hash]int{}}
	kept.set = kept.x.Hasher(width)
	for row, hash := range images.Hashes() {
		kept.rows[hash] = row
	}
	return kept
}

// addTo has the model's graph give the features after its logits, unless k is nil.
func (k *keptFeatures) addTo(network *graph.Graph) *graph.Graph {
	if k == nil {
		return network
	}
	return network.WithOutputs(network.Outputs()[0], graph.Output{Name: "features", Value: graph.Value(k.cut.depth)})
}

// copyRow reports whether k has a model's features of an image, as many as dst takes.
func (k *keptFeatures) copyRow(dst []float32, model *nn.Model, image data.Hash) bool {
	if k == nil || k.cut.model != model || k.x.Width != len(dst) {
		return false
	}
	row, found := k.rows[image]
	if found {
		copy(dst, k.x.Row(row))
	}
	return found
}

// hashedFeatures gives at most so many for each image. It runs the backbone on those that were not kept.
func (s *settings) hashedFeatures(ctx context.Context, model *nn.Model, images *data.Set, most int) (x head.Matrix, err error) {
	cut, err := cutAfter(model, nn.Backbone)
	if err != nil {
		return x, err
	}
	width, hashes := cut.features().Size(), images.Hashes()
	x = head.NewMatrix(images.Len(), min(width, most))
	var lacking []int
	for i := range images.Len() {
		if hashes == nil || !s.keptFeatures.copyRow(x.Row(i), model, hashes[i]) { // The loader refuses an unprepared set.
			lacking = append(lacking, i)
		}
	}
	if len(lacking) == 0 {
		return x, nil
	}
	set := x.Hasher(width)
	return x, s.infer(ctx, pass{task: "Checking labels"}, cut.backbone, images.Subset(lacking), func(k int, features []float32) {
		set(lacking[k], features)
	})
}
