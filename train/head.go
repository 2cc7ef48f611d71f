package train

import (
	"context"
	"math/rand/v2"

	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/nn"
)

// fitHead runs the backbone over the training images once, and fits the head to the result.
func (r *run) fitHead(ctx context.Context) error {
	backbone, head, err := splitAfter(r.model, nn.Backbone)
	if err != nil {
		return err
	}
	if backbone == nil { // A linear model's features are its pixels.
		if backbone, err = graph.New(graph.Shape(r.model.Input())); err == nil {
			_, err = backbone.Add("pixels", graph.Identity, graph.Input)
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
func (r *run) fitLayers(ctx context.Context, head *graph.Graph, cached *features) error {
	solver := r.solver(cached)
	solver.optimizer, solver.lr, solver.momentum, solver.decay = "adamw", 0.002, 0.9, 0.05
	trainer, err := solver.newTrainer(head)
	if err != nil {
		return err
	}
	return r.descend(ctx, trainer, cached, nil)
}

func (r *run) extractFeatures(ctx context.Context, backbone *graph.Graph) (*features, error) {
	const mostValues = 1 << 28 // 1 GiB
	images, f := r.images.train, &features{shape: backbone.Shape(backbone.Last())}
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
	return trainer.Store()
}
