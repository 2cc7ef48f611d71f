package train

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/cnn/cnn/internal/engine"
	"github.com/cnn/cnn/nn"
)

// fitHead runs the backbone over the training images once, and fits the head to the result.
func (r *run) fitHead(ctx context.Context) error {
	backbone, head, err := r.model.Split(nn.Backbone)
	if err != nil {
		return err
	}
	if backbone == nil { // A linear model's features are its pixels.
		if backbone, err = engine.NewGraph(r.model.Input()); err == nil {
			_, err = backbone.Add("pixels", engine.Identity, engine.Input)
		}
		if err != nil {
			return err
		}
	}
	cached, err := r.extractFeatures(ctx, backbone)
	if err != nil {
		return err
	}
	layer, linear := linearHead(r.model)
	if !linear {
		return r.fitLayers(ctx, head, cached)
	}
	if err := r.fitLinear(ctx, layer, cached); err != nil {
		return err
	}
	if !r.headOnly() && 2*len(r.kept) < len(r.model.Labels) {
		soften(layer)
	}
	return nil
}

// solver gives the settings that every head is fitted with.
func (r *run) solver(f *features) *settings {
	solver := *r.settings
	solver.batch, solver.precision = min(128, len(f.labels)), "fp32"
	return &solver
}

// fitLayers fits a head of any layers.
func (r *run) fitLayers(ctx context.Context, head *engine.Graph, cached *features) error {
	solver := r.solver(cached)
	solver.optimizer, solver.lr, solver.momentum, solver.decay = "adamw", 0.002, 0.9, 0.05
	trainer, err := solver.newTrainer(head)
	if err != nil {
		return err
	}
	return r.descend(ctx, trainer, cached, nil)
}

func (r *run) extractFeatures(ctx context.Context, backbone *engine.Graph) (*features, error) {
	const mostValues = 1 << 28 // 1 GiB
	images, f := r.images.train, &features{shape: backbone.Shape(backbone.Output())}
	if fitting := mostValues / f.shape.Size(); images.Len() > fitting {
		images, _ = images.PerClass(max(fitting/len(r.model.Labels), 1), r.seed)
		r.hooks.notef("The head is fitted to %d of the images, since the features of all would take over 1 GiB.", images.Len())
	}
	f.values, f.labels = make([]float32, images.Len()*f.shape.Size()), make([]int, images.Len())
	return f, r.infer(ctx, pass{task: "Running the backbone", precision: r.trainingPrecision()}, backbone, images, func(image int, output []float32) {
		copy(f.row(image), output)
		f.labels[image] = images.Label(image)
	})
}

// descend trains a head on features, with a rate that falls to zero. picked, if not nil, is told
// which images are in each batch.
func (r *run) descend(ctx context.Context, trainer *Trainer, f *features, picked func(images []int)) error {
	const leastSteps, epochs = 1000, 40
	count, batch, width := len(f.labels), trainer.settings.batch, f.shape.Size()
	steps := max(leastSteps, epochs*count/batch)
	random, order := rand.New(rand.NewPCG(r.seed, 0)), []int(nil)
	values, labels := make([]float32, batch*width), make([]int, batch)
	report := r.hooks.counter("Fitting the head")
	for step := range steps {
		if err := ctx.Err(); err != nil {
			return err
		}
		if len(order) < batch {
			order = random.Perm(count)
		}
		for i, image := range order[:batch] {
			copy(values[i*width:], f.row(image))
			labels[i] = f.labels[image]
		}
		if picked != nil {
			picked(order[:batch])
		}
		order = order[batch:]
		trainer.Rate = trainer.settings.lr * schedules["one-cycle"](float64(step)/float64(steps))
		if _, err := trainer.Step(values, labels); err != nil {
			return err
		}
		report((step+1)*batch, steps*batch)
	}
	trainer.Store()
	return nil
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

// fitLinear solves a logistic regression. The features are standardised to rows of about unit
// length, so that one rate and one penalty suit every backbone. What is solved for is a change to
// the layer: classes that the model knew start from their old weights, and the penalty draws them
// back to those.
func (r *run) fitLinear(ctx context.Context, layer nn.Step, f *features) error {
	const rate, penalty = 4, 0.03
	solver := r.solver(f)
	weight, bias := layer.Params[0], layer.Params[1] // [classes, features], [classes]
	f.toLayerOrder()
	classes := len(bias.Data)
	changeWeight := &engine.Param{Name: weight.Name, Dims: weight.Dims, Data: make([]float32, len(weight.Data))}
	changeBias := &engine.Param{Name: bias.Name, Dims: bias.Dims, Data: make([]float32, classes)}
	graph, err := engine.NewGraph(f.shape)
	if err != nil {
		return err
	}
	if _, err := graph.Add(layer.Name, engine.Dense{Weight: changeWeight, Bias: changeBias}, engine.Input); err != nil {
		return err
	}
	solver.optimizer, solver.lr, solver.momentum, solver.decay = "sgd", rate, 0.9, penalty/float64(len(f.labels))
	trainer, err := solver.newTrainer(graph)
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
func (r *run) blankNewClasses(layer nn.Step) {
	labels := r.model.Labels
	for _, param := range layer.Params {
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
func soften(layer nn.Step) {
	const share = 0.4
	for _, param := range layer.Params {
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
