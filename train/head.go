package train

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/cnn/cnn/internal/backend/device"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/head"
	"github.com/cnn/cnn/nn"
)

// fitHead runs the backbone over the training images once, and fits the head to their features.
func (r *run) fitHead(ctx context.Context) error {
	const mostValues = 1 << 28 // 1 GiB
	model, err := cutAfter(r.model, nn.Backbone)
	if err != nil {
		return err
	}
	images, width := r.images.train, model.features().Size()
	if fitting := mostValues / width; images.Len() > fitting {
		images, _ = images.PerClass(max(fitting/len(r.model.Labels), 1), r.seed)
		r.hooks.notef("The head is fitted to %d of the images, since the features of all would take over 1 GiB.", images.Len())
	}
	fit := headFit{settings: *r.settings, parts: model, x: head.NewMatrix(images.Len(), width), want: setTargets(images), kept: r.kept}
	if err := r.infer(ctx, pass{task: "Running the backbone", precision: r.device.TrainingPrecision()}, model.backbone, images, fit.x.Set); err != nil {
		return err
	}
	if err := fit.run(ctx); err != nil {
		return err
	}
	if layer, linear := linearLayer(model.head); linear && !r.headOnly() && 2*len(r.kept) < len(r.model.Labels) {
		shrinkLogits(layer.Params())
	}
	return nil
}

// headFit trains a model's head, in place, on features that it uses up.
type headFit struct {
	settings // a copy, in which it sets its own optimiser
	parts
	x    head.Matrix
	want targets
	kept []string // the classes that the head already knows
	rows []int    // those of the current step
}

func (f *headFit) run(ctx context.Context) error {
	f.batch, f.device, f.ranks, f.momentum = min(128, f.want.len()), f.device.In(device.FP32), nil, 0.9
	if layer, linear := linearLayer(f.head); linear {
		return f.logisticRegression(ctx, layer)
	}
	f.optimizer, f.lr, f.decay = "adamw", 0.002, 0.05
	trainer, err := f.newTrainer(f.head, f.model.OutputKind())
	if err != nil {
		return err
	}
	defer trainer.Close()
	return f.loop(ctx, trainer)
}

// logisticRegression fits a head of one dense layer. The features are standardised to rows of about
// unit length, so that one rate and one penalty suit every backbone. What is solved for is a change to
// the layer: classes that the model knew start from their old weights, and the penalty draws them
// back to those.
func (f *headFit) logisticRegression(ctx context.Context, layer graph.Dense) error {
	const rate, penalty = 4, 0.03
	zeroed := func(p *graph.Param) *graph.Param {
		return &graph.Param{Name: p.Name, Dims: p.Dims, Data: make([]float32, len(p.Data))}
	}
	change := graph.Dense{Weight: zeroed(layer.Weight), Bias: zeroed(layer.Bias)} // [classes, features], [classes]
	network, err := graph.New(graph.Shape{H: 1, W: 1, C: f.x.Width})
	if err != nil {
		return err
	}
	if _, err := network.Add("head", change, graph.Input); err != nil {
		return err
	}
	f.optimizer, f.lr, f.decay = "sgd", rate, penalty/float64(f.want.len())
	trainer, err := f.newTrainer(network, f.model.OutputKind())
	if err != nil {
		return err
	}
	defer trainer.Close()
	trainer.shares[1] = 1.0 / rate // The bias sees a feature as long as all the others together.

	f.x.ToChannelsFirst(f.features().C)
	f.averageNewClasses(layer)
	if len(f.kept) > 0 {
		trainer.objective = f.offsetBy(f.x.Dense(layer.Weight.Data, layer.Bias.Data), trainer.objective)
	}
	scaling := f.x.Standardise(1)
	if err := f.loop(ctx, trainer); err != nil {
		return err
	}
	scaling.FoldInto(change.Weight.Data, change.Bias.Data)
	for i, param := range layer.Params() {
		for k, value := range change.Params()[i].Data {
			param.Data[k] += value
		}
	}
	return nil
}

// loop takes steps on shuffled rows, with a rate that falls to zero, and stores the weights.
func (f *headFit) loop(ctx context.Context, trainer *Trainer) error {
	const leastSteps, epochs = 1000, 40
	count, size := f.want.len(), f.batch
	steps := max(leastSteps, epochs*count/size)
	random, order := rand.New(rand.NewPCG(f.seed, 0)), []int(nil)
	x, want := head.NewMatrix(size, f.x.Width), targets{}
	report := f.hooks.counter("Fitting the head")
	for step := range steps {
		if err := ctx.Err(); err != nil {
			return err
		}
		if len(order) < size {
			order = random.Perm(count)
		}
		f.rows, order = order[:size], order[size:]
		for i, row := range f.rows {
			x.Set(i, f.x.Row(row))
		}
		want = f.want.pick(want, f.rows...)
		trainer.Rate = f.lr * schedules["one-cycle"](float64(step)/float64(steps))
		if _, err := trainer.step(x.Values, want, 1); err != nil {
			return err
		}
		report((step+1)*size, steps*size)
	}
	return trainer.Store()
}

// offsetBy has an objective add fixed logits of each row's own to the network's.
func (f *headFit) offsetBy(offsets head.Matrix, base objective) objective {
	sum := make([]float32, f.batch*offsets.Width)
	return func(logits []float32, want targets, gradient []float32) (float64, error) {
		for i, row := range f.rows {
			for k, offset := range offsets.Row(row) {
				sum[i*offsets.Width+k] = logits[i*offsets.Width+k] + offset
			}
		}
		return base(sum, want, gradient)
	}
}

// averageNewClasses gives the classes that the model did not know one and the same row, their mean.
// The solver needs no random start, and would only have to undo it.
func (f *headFit) averageNewClasses(layer graph.Dense) {
	labels := f.model.Labels
	for _, param := range layer.Params() {
		var rows [][]float32
		mean := make([]float32, len(param.Data)/len(labels))
		for class, label := range labels {
			if !slices.Contains(f.kept, label) {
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

// shrinkLogits makes a linear head less sure without changing its answers. A solved head gets nearly every
// training image right, which would leave the layers below it little to learn from.
func shrinkLogits(layer []*graph.Param) {
	const share = 0.4
	for _, param := range layer {
		for i := range param.Data {
			param.Data[i] *= share
		}
	}
}
