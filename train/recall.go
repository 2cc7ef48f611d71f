package train

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/classname"
	"github.com/cnn/cnn/internal/quote"
	"github.com/cnn/cnn/internal/setting"
	"github.com/cnn/cnn/nn"
)

// This file finds the images that a recall threshold is set on. recall_threshold.go sets it.

// Recall has the model catch at least a share of a class's new images, at the price of false alarms.
// It may be given for several classes. [Hooks.Recall] is told the price.
func Recall(class string, share float64) Option { return Set("recall", recallTarget{class, share}) }

type recallTarget struct {
	class string
	share float64
}

func (t recallTarget) String() string { return fmt.Sprintf("%s=%g", t.class, t.share) }

func (t recallTarget) refuse(err error) error { return &SettingError{"recall", t.String(), err} }

// addRecall parses a target, which replaces any other of its class.
func (s *settings) addRecall(text string) ([]recallTarget, error) {
	at := strings.LastIndex(text, "=")
	share, err := strconv.ParseFloat(text[at+1:], 64)
	if at < 1 || err != nil || !(share > 0 && share < 1) {
		return s.recall, errors.New("it must be a class and a share above 0 and under 1, such as scratch=0.95")
	}
	others := slices.DeleteFunc(s.recall, func(t recallTarget) bool { return classname.Key(t.class) == classname.Key(text[:at]) })
	return append(others, recallTarget{text[:at], share}), nil
}

func (s *settings) checkRecallClasses(classes []string) error {
	for _, target := range s.recall {
		if classname.Index(classes, target.class) < 0 {
			return target.refuse(fmt.Errorf("there is no such class; there are %s", quote.Classes(classes)))
		}
	}
	return nil
}

// SetRecall gives a copy of a trained model with the thresholds that the [Recall] options ask for, and what they
// cost. It sets them on the images that the model did not train on, from the validation part if there is one.
// Its other options are those of [Evaluate].
func SetRecall(ctx context.Context, model *nn.Model, images *data.Set, options ...Option) (*nn.Model, []RecallCost, error) {
	s, err := newSettings(options)
	if err != nil {
		return nil, nil, err
	}
	if model == nil || images == nil || len(s.recall) == 0 {
		return nil, nil, errors.New("setting a threshold needs a model, images and a target of recall")
	}
	if err := s.checkRecallClasses(model.Labels); err != nil {
		return nil, nil, err
	}
	if images.Only(data.Validation).Len() > 0 { // The test part is kept for judging the result.
		images = images.Only(data.Train, data.Validation)
	}
	part, unseen, err := s.imagesToScore(ctx, model, images)
	if err != nil {
		return nil, nil, err
	}
	if target, lacking := s.targetWithout(unseen); lacking {
		return nil, nil, target.refuse(errors.New("the data has no image of this class that the model did not train on; add some"))
	}
	if model, err = model.Clone(); err != nil {
		return nil, nil, err
	}
	scores, err := s.evaluate(ctx, model, part, unseen)
	if err != nil {
		return nil, nil, err
	}
	for _, skipped := range scores.Skipped {
		s.hooks.notef("Skipped %s: %s", skipped.File, skipped.Reason)
	}
	if scores.Unchecked {
		s.hooks.notef("The model has no hashes of some or all of its training images; if any are among these, the threshold will catch too little.")
	}
	costs := s.setThresholds(model, scores.addTo(labelSample{}))
	if scores, err = s.scoreAgain(ctx, model, scores); err != nil {
		return nil, nil, err
	}
	if model.Scores = nil; len(unseen.AbsentClasses()) == 0 { // A score on some of the classes is not the model's.
		model.Scores = scores.Scores("")
	}
	return model, costs, nil
}

// targetWithout finds a target whose class has none of the images, which may be nil.
func (s *settings) targetWithout(images *data.Set) (_ recallTarget, found bool) {
	for _, target := range s.recall {
		if images == nil || images.Len() == 0 || images.Counts()[classname.Index(images.Classes(), target.class)] == 0 {
			return target, true
		}
	}
	return recallTarget{}, false
}

// planRecall makes sure, before the long work, that each threshold will have images to be set on.
func (r *run) planRecall() error {
	switch target, lacking := r.targetWithout(r.images.forThresholds()); {
	case !lacking || r.headOnly(): // A head's cross-validation serves.
	case r.freeze == autoFreeze && r.state.Trial == nil:
		r.stopAtHead()
	default:
		return target.refuse(setting.Errorf("no validation image is of this class, and a test part does not count; hold some out with %s", setting.Name("val")))
	}
	return nil
}

// setRecall gives the calibrated model its thresholds, and scores it with them.
func (r *run) setRecall(ctx context.Context) (err error) {
	if len(r.recall) == 0 {
		return nil
	}
	var sample labelSample
	if r.headOnly() {
		sample = r.crossValidated
	}
	heldOut := r.scores
	if r.images.valName == "test" {
		heldOut = r.asideScores
	}
	if heldOut != nil {
		sample = heldOut.addTo(sample)
	}
	if costs := r.setThresholds(r.model, sample); r.hooks.Recall != nil {
		r.hooks.Recall(costs)
	}
	if r.scores != nil {
		r.scores, err = r.scoreAgain(ctx, r.model, r.scores)
	}
	return err
}

// addTo appends the scored images to a sample. Their logits must have been kept.
func (e *Evaluation) addTo(sample labelSample) labelSample {
	classes := len(e.PerClass)
	for i := range e.Scored.Len() {
		sample.add(e.outputs.logits[i*classes:][:classes], e.Scored.Labels(i))
	}
	return sample
}
