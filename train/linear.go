package train

import (
	"context"
	"slices"

	"github.com/cnn/cnn/internal/graph"
)

// fitLinear solves a logistic regression. The features are standardised to rows of about unit
// length, so that one rate and one penalty suit every backbone. What is solved for is a change to
// the layer: classes that the model knew start from their old weights, and the penalty draws them
// back to those.
func (r *run) fitLinear(ctx context.Context, layer graph.Node, f *features) error {
	const rate, penalty = 4, 0.03
	solver := r.solver(f)
	weight, bias := layer.State()[0], layer.State()[1] // [classes, features], [classes]
	f.toLayerOrder()
	classes := len(bias.Data)
	changeWeight := &graph.Param{Name: weight.Name, Dims: weight.Dims, Data: make([]float32, len(weight.Data))}
	changeBias := &graph.Param{Name: bias.Name, Dims: bias.Dims, Data: make([]float32, classes)}
	network, err := graph.New(f.shape)
	if err != nil {
		return err
	}
	if _, err := network.Add(layer.Name, graph.Dense{Weight: changeWeight, Bias: changeBias}, graph.Input); err != nil {
		return err
	}
	solver.optimizer, solver.lr, solver.momentum, solver.decay = "sgd", rate, 0.9, penalty/float64(len(f.labels))
	trainer, err := solver.newTrainer(network)
	if err != nil {
		return err
	}
	trainer.shares[1] = 1.0 / rate // The bias sees a feature as long as all the others together.

	var picked func([]int)
	r.blankNewClasses(layer)
	if len(r.kept) > 0 {
		shifted := &shiftedLoss{base: trainer.loss, offsets: f.times(weight.Data, bias.Data), sum: make([]float32, solver.batch*classes)}
		trainer.loss, picked = shifted, func(images []int) { shifted.images = images }
	}
	mean, scale := f.standardise(1)
	if err := r.descend(ctx, trainer, f, picked); err != nil {
		return err
	}
	unstandardise(changeWeight.Data, changeBias.Data, mean, scale)
	for i, change := range changeWeight.Data {
		weight.Data[i] += change
	}
	for i, change := range changeBias.Data {
		bias.Data[i] += change
	}
	return nil
}

// blankNewClasses gives the classes that the model did not know one and the same row, their mean.
// The solver needs no random start, and would only have to undo it.
func (r *run) blankNewClasses(layer graph.Node) {
	labels := r.model.Labels
	for _, param := range layer.State() {
		var rows [][]float32
		mean := make([]float32, len(param.Data)/len(labels))
		for class, label := range labels {
			if !slices.Contains(r.kept, label) {
				rows = append(rows, param.Data[class*len(mean):][:len(mean)])
			}
		}
		for _, row := range rows {
			for k, value := range row {
				mean[k] += value / float32(len(rows))
			}
		}
		for _, row := range rows {
			copy(row, mean)
		}
	}
}

// soften makes a head less sure without changing its answers. A solved head gets nearly every
// training image right, which would leave the layers below it little to learn from.
func soften(layer graph.Node) {
	const share = 0.4
	for _, param := range layer.State() {
		for i := range param.Data {
			param.Data[i] *= share
		}
	}
}

// shiftedLoss adds fixed logits of each image's own before it applies a loss.
type shiftedLoss struct {
	base    Loss
	offsets []float32 // [all images, classes]
	images  []int     // those in the batch
	sum     []float32 // scratch
}

func (s *shiftedLoss) Loss(logits []float32, labels []int, gradient []float32) (float64, error) {
	classes := len(logits) / len(labels)
	for i, logit := range logits {
		s.sum[i] = logit + s.offsets[s.images[i/classes]*classes+i%classes]
	}
	return s.base.Loss(s.sum[:len(logits)], labels, gradient)
}
