package train

import (
	"context"
	"math/rand/v2"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/backend/device"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/head"
	"github.com/cnn/cnn/nn"
)

// fitHead runs the backbone over the training images once, and fits the head to their features.
func (r *run) fitHead(ctx context.Context) error {
	model, err := cutAfter(r.model, nn.Backbone)
	if err != nil {
		return err
	}
	images, folds, err := r.headImages(model)
	if err != nil {
		return err
	}
	if images.Len() < r.images.train.Len() {
		r.hooks.notef("The head is fitted to %d of the images, since the features of all would take over 1 GiB.", images.Len())
	}
	fit := headFit{
		settings: *r.settings, parts: model, kept: r.kept,
		x: head.NewMatrix(images.Len(), model.features().Size()), want: setTargets(images), folds: folds,
	}
	if err := r.infer(ctx, pass{task: "Running the backbone", precision: r.device.FrozenPrecision()}, model.backbone, images, fit.x.Set); err != nil {
		return err
	}
	if r.keepsFeatures() {
		model.fitNovelty(fit.x, fit.want.classes, folds)
	}
	if err := fit.run(ctx); err != nil {
		return err
	}
	r.crossValidated = fit.validation.sample
	if r.freeze == autoFreeze {
		if err := r.chooseDepth(fit.validation); err != nil {
			return err
		}
	}
	if layer, linear := linearLayer(model.head); linear && !r.headOnly() && 2*len(r.kept) < len(r.model.Labels) {
		shrinkLogits(layer.Params())
	}
	return nil
}

// headImages gives the training images whose features fit in memory, and each one's fold.
func (r *run) headImages(model parts) (images *data.Set, folds []int, err error) {
	const mostValues = 1 << 28 // 1 GiB
	images = r.images.train
	if fitting := mostValues / model.features().Size(); images.Len() > fitting {
		images, _ = images.PerClass(max(fitting/len(r.model.Labels), 1), r.seed)
	}
	folds, err = r.foldsOf(images)
	return images, folds, err
}

// foldsOf gives no fold to an image that the source model trained on: leaving it out now would not make it new.
func (r *run) foldsOf(images *data.Set) ([]int, error) {
	folds, err := images.Folds(foldCount, r.splitConfig(0))
	if err != nil {
		return nil, err
	}
	folds, unseen := setTargets(images).sparingLoneFolds(folds), map[data.Hash]bool{}
	for _, hash := range images.Unseen(r.sourceSeen).Hashes() {
		unseen[hash] = true
	}
	for i, hash := range images.Hashes() {
		if !unseen[hash] {
			folds[i] = noFold
		}
	}
	return folds, nil
}

// headFit trains a model's head, in place, on features that it uses up.
type headFit struct {
	settings // a copy, in which it sets its own optimiser
	parts
	x     head.Matrix
	want  targets
	folds []int    // of each row, for cross-validation
	kept  []string // the classes that the head already knows

	validation crossValidation // what run found; empty unless the head is one dense layer
}

func (f *headFit) run(ctx context.Context) error {
	f.device, f.ranks = f.device.In(device.FP32), nil
	if layer, linear := linearLayer(f.head); linear {
		return f.logisticRegression(ctx, layer)
	}
	f.batch, f.optimizer, f.lr, f.momentum, f.decay = min(128, f.want.len()), "adamw", 0.002, 0.9, 0.05
	trainer, err := f.newTrainer(f.head, f.model.OutputKind())
	if err != nil {
		return err
	}
	defer trainer.Close()
	return f.loop(ctx, trainer)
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
		rows := order[:size]
		order = order[size:]
		for i, row := range rows {
			x.Set(i, f.x.Row(row))
		}
		want = f.want.pick(want, rows...)
		trainer.Rate = f.lr * schedules["one-cycle"](float64(step)/float64(steps))
		if _, err := trainer.step(x.Values, want, 1); err != nil {
			return err
		}
		report((step+1)*size, steps*size)
	}
	return trainer.Store()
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
