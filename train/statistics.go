package train

import (
	"context"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/nn"
)

// withFixedStatistics gives a copy of the model, on the same weights, whose norms train as they predict.
func withFixedStatistics(model *nn.Model) (*nn.Model, error) {
	nodes := model.Nodes()
	for i, node := range nodes {
		if norm, ok := node.Op.(nn.BatchNormOp); ok {
			norm.FixedStatistics = true
			nodes[i].Op = norm
		}
	}
	fixed, err := nn.Build(nodes, model.Preprocess, model.Labels, nn.WithWeights(model.Weights()))
	if err != nil {
		return nil, err
	}
	fixed.MultiLabel = model.MultiLabel
	originals := graph.Layers(model)
	for i, step := range graph.Layers(fixed) {
		for j, param := range step.State() {
			param.Frozen = originals[i].State()[j].Frozen
		}
	}
	return fixed, nil
}

// statisticsImages is the number of images from which the norms' statistics are recomputed.
func (r *run) statisticsImages() int {
	const enough = 1024
	if !r.normsLearn {
		return 0
	}
	return min(r.images.train.Len(), max(enough, r.batch)) / r.batch * r.batch
}

// recomputeStatistics measures the norms' running statistics with the final weights, on images as
// prediction will see them. After few steps or strong augmentation the running ones are off.
func (r *run) recomputeStatistics(ctx context.Context) error {
	if err := r.store(); err != nil { // If the pass is cut short, the checkpoint holds the statistics from before it.
		return err
	}
	batches := r.statisticsImages() / r.batch
	if batches == 0 || r.state.Recomputed {
		return nil
	}
	loader, err := data.NewLoader(r.images.train, data.LoaderConfig{Batch: r.batch, Shuffle: true, Seed: r.seed, Share: shareOf(r.ranks)})
	if err != nil {
		return err
	}
	report := r.hooks.counter("Recomputing batch norm")
	for batch, err := range loader.Epoch(ctx, 0, 0) {
		if err != nil {
			return err
		}
		if batch.Number == batches {
			break
		}
		r.trainer.plan.SetNormMomentum(1 / float32(batch.Number+1))
		if err := r.trainer.updateStatistics(batch); err != nil {
			return err
		}
		report((batch.Number+1)*r.batch, batches*r.batch)
	}
	err = r.trainer.Store()
	r.state.Recomputed = err == nil
	return err
}
