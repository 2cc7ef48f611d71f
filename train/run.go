package train

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/nn"
)

// run is one training run.
type run struct {
	*settings
	began       time.Time
	chosen      *data.Set // before decoding
	profile     data.Profile
	profiled    []*data.Set // the photos that were decoded for the profile, until all are read
	images      *split
	model       *nn.Model
	pretrained  bool
	choseSource bool      // the caller named none
	gainsColour bool      // the pretrained model knew only grey
	kept        []string  // the classes that the pretrained model knew
	sourceSeen  data.Seen // the images that it has met
	teaching    *teaching // nil unless the run distils
	trial       trial     // of the upper layers, if the run is to find out whether they help

	crossValidated labelSample // the head's output on training images that it was not fitted to

	saved       *savedRun // what the run resumes; nil if it starts from the beginning
	started     bool      // the state is this run's own, and worth saving
	trainer     *Trainer
	batches     keptLoader
	normsLearn  bool
	state       state
	savedSteps  *int // those in the checkpoint, if it is of this run
	clock       clock
	scores      *Evaluation // the latest, on the held-out images
	asideScores *Evaluation // on the images that were set aside for calibration, if any
}

// train is what Fit, FineTune and Distill share. build takes the run's profile, and sets its model.
func train(ctx context.Context, images *data.Set, options []Option, build func(*run) error) (*nn.Model, error) {
	s, err := newTrainingSettings(options)
	if err != nil {
		return nil, err
	}
	r := &run{settings: s, began: time.Now()}
	defer r.closeTrainer()
	model, err := r.train(ctx, images, build)
	if err := s.ranks.Meet(err); err != nil {
		return nil, r.stopped(ctx, err)
	}
	return model, nil
}

func (r *run) train(ctx context.Context, images *data.Set, build func(*run) error) (_ *nn.Model, err error) {
	if images == nil {
		return nil, errors.New("training needs images")
	}
	if err := r.agreeOnSettings(); err != nil {
		return nil, err
	}
	if err := r.findCheckpoint(); err != nil {
		return nil, err
	}
	var rest *data.Set
	if r.chosen, rest, err = r.chooseImages(images); err != nil {
		return nil, err
	}
	if err := r.checkRecallClasses(r.chosen.Classes()); err != nil {
		return nil, err
	}
	if err := build(r); err != nil {
		return nil, err
	}
	if err := r.takeOutputKind(); err != nil {
		return nil, err
	}
	r.takeSavedPreprocess()
	if err := r.applyFreeze(); err != nil { // A wrong name is better found before the images are read.
		return nil, err
	}
	if r.images, err = r.loadImages(ctx, rest); err != nil {
		return nil, err
	}
	defer func() { _ = r.images.close() }()
	if r.teaching != nil {
		if err := r.prepareTeaching(ctx); err != nil {
			return nil, err
		}
	}
	if err := r.start(); err != nil {
		return nil, err
	}
	r.started = true
	if err := r.learn(ctx); err != nil {
		return nil, err
	}
	r.calibrateNovelty()
	if err := r.calibrate(ctx); err != nil {
		return nil, err
	}
	if err := r.setRecall(ctx); err != nil {
		return nil, err
	}
	if r.hooks.Scored != nil && r.scores != nil {
		r.hooks.Scored(r.scores)
	}
	if r.teaching != nil {
		if err := r.compareWithTeacher(context.WithoutCancel(ctx)); err != nil { // It takes a moment, and the run is done.
			return nil, err
		}
	}
	return r.record(), nil
}

// largePhotos stands in for the profile, to tell at which size its sample is likely to be needed.
var largePhotos = data.Profile{Height: 3000, Width: 4000}

func (r *run) takeProfile(likely data.Preprocess) {
	r.profile, r.profiled = r.chosen.Only(data.Train).ProfileFor(likely)
}

func (r *run) closeTrainer() {
	if r.trainer != nil {
		r.trainer.Close()
	}
}

func (r *run) applyFreeze() error {
	through := r.freeze
	if through == autoFreeze {
		through = nn.Backbone // until the head is fitted
	}
	if r.whitens() {
		through = r.model.Steps()[0].Name
	}
	if err := r.model.Freeze(through); err != nil {
		return &SettingError{"freeze", r.freeze, err}
	}
	return nil
}

// start chooses the defaults that depend on the split, and takes up any checkpoint.
func (r *run) start() error {
	images := r.images
	if err := checkScorable(r.model, images.val); err != nil {
		return fmt.Errorf("the training images have one label each, so %w", err)
	}
	if r.teaching != nil {
		r.studentDefaults(images.train.Len() + r.teaching.Planned)
	} else if r.pretrained {
		r.suggestDepth()
		r.transferDefaults(r.profile, images.train.Len(), r.model, r.gainsColour)
	} else {
		r.scratchDefaults(r.profile, images.train.Len())
		if images.train.Len() < plentyOfImages && !smallAndGrey(r.profile) {
			r.hooks.notef("On so few photos, cnn finetune would most likely do far better: it starts from a pretrained network.")
		}
	}
	if r.model.MultiLabel {
		r.multiLabelDefaults()
		r.startAtPriors()
	}
	r.classWeights = classWeights(images.train.Counts(), r.balance)
	r.sourceSeen = r.model.Seen.Clone()
	r.rememberImages()
	if err := r.restore(); err != nil {
		return err
	}
	if r.teaching != nil {
		r.state.Lessons = &r.teaching.lessons
	}
	if err := r.planRecall(); err != nil {
		return err
	}
	if err := r.settleDepth(); err != nil {
		return err
	}
	if r.saved != nil && r.headOnly() && (len(r.recall) > 0 || r.model.MultiLabel) { // Thresholds need the cross-validation, which is not saved.
		r.model, r.state.HeadFitted = r.trial.fallback, false
	}
	if r.hooks.Start != nil {
		r.hooks.Start(r.plan())
	}
	return nil
}

// headOnly reports whether cached features are all that the run needs.
func (r *run) headOnly() bool {
	augmented := len(r.stages) > 0 || r.given["augment"] && r.augment != "none"
	return r.pretrained && r.freeze == nn.Backbone && !augmented && r.teaching == nil
}

func (r *run) plan() Plan {
	plan := Plan{
		Model: r.model, TrainImages: r.images.train.Len(), ValImages: r.images.val.Len(), Skipped: r.images.skipped,
		Epochs: r.epochs, Batch: r.batch, Optimizer: r.optimizer, LearningRate: r.lr, Augment: r.augment, Freeze: r.freeze,
		Precision: string(r.device.TrainingPrecision()), TrainedOn: r.images.train, HeldOut: r.images.val,
	}
	if len(r.stages) > 0 {
		var each []string
		for _, stage := range r.stages {
			each = append(each, cmp.Or(stage.Augment, r.augment))
		}
		plan.Augment = strings.Join(each, " then ")
	}
	if plan.HeadOnly = r.headOnly(); plan.HeadOnly || r.clockEndsRun() {
		plan.Epochs = 0
	}
	if r.teaching != nil {
		plan.UnlabelledImages = r.teaching.Planned
	}
	if r.pretrained && r.saved == nil {
		plan.Expected = r.expectedTime()
	}
	return plan
}

func (r *run) learn(ctx context.Context) error {
	if err := r.whiten(ctx); err != nil {
		return err
	}
	if r.pretrained && !r.state.HeadFitted {
		if err := r.fitHead(ctx); err != nil {
			return err
		}
		r.state.HeadFitted = true
		if err := r.broadcastWeights(); err != nil {
			return err
		}
	}
	if r.teaching != nil {
		if err := r.teach(ctx); err != nil {
			return err
		}
	}
	switch {
	case r.headOnly():
		if err := r.ensureNovelty(ctx); err != nil {
			return err
		}
		return r.validate(ctx)
	case r.state.Trial != nil:
		return r.tryUpperLayers(ctx)
	}
	return r.trainLayers(ctx)
}

// trainLayers runs the loop over epochs.
func (r *run) trainLayers(ctx context.Context) (err error) {
	if err := r.applyFreeze(); err != nil {
		return err
	}
	if !r.keepsFeatures() {
		r.model.Novelty = nil
	}
	learner := r.model
	if r.keepStatistics {
		if learner, err = withFixedStatistics(r.model); err != nil {
			return err
		}
	}
	if r.trainer, err = r.trainerOf(learner); err != nil {
		return err
	}
	if r.teaching != nil {
		r.learnFromTeacher()
	}
	r.normsLearn = hasLearningNorms(learner)
	r.noteSmallShares()
	if err := r.restoreOptimiser(); err != nil {
		return err
	}
	return r.loop(ctx)
}

// validate scores the model's stored weights on the held-out images, if there are any.
func (r *run) validate(ctx context.Context) (err error) {
	if r.images.val.Len() == 0 {
		return nil
	}
	r.scores, err = r.score(ctx, r.validationPass(), r.model, r.images.val)
	if err == nil && !sane(r.scores.loss) && r.trainer != nil {
		return r.trainer.diverged(fmt.Sprintf("the loss on held-out images became %.3g", r.scores.loss))
	}
	return err
}
