package train

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/setting"
	"github.com/cnn/cnn/nn"
)

// Evaluate scores a model on the set's test part, else its validation part, else all of it. Classes
// are matched by name, and images that the model trained on are left out and counted, with their near
// copies and the rest of their groups. Of the options
// it heeds [IncludeTrained], [KeepFeatures], [KeepProbabilities], [Observe], [Threads] and the settings exclude and precision, as a predictor takes it.
func Evaluate(ctx context.Context, model *nn.Model, images *data.Set, options ...Option) (*Evaluation, error) {
	s, err := newSettings(options)
	if err != nil {
		return nil, err
	}
	if model == nil || images == nil {
		return nil, errors.New("evaluation needs a model and images")
	}
	all, unseen, err := s.imagesToScore(ctx, model, images)
	if err != nil {
		return nil, err
	}
	return s.evaluate(ctx, model, all, unseen)
}

// imagesToScore prepares the part of a set that is evaluated, and picks those images that the model has not learnt.
func (s *settings) imagesToScore(ctx context.Context, model *nn.Model, images *data.Set) (part, unseen *data.Set, err error) {
	if _, err := s.device.InferencePrecision(model.Quantized()); err != nil {
		return nil, nil, asSettingError(err)
	}
	if images, err = images.Exclude(s.exclude...); err != nil {
		return nil, nil, err
	}
	if err := model.CheckClasses(images.Classes()); err != nil {
		return nil, nil, err
	}
	if images.Len() == 0 {
		return nil, nil, errors.New("there are no images to score")
	}
	all := images.Grouped(recordedGroupBy(model))
	if part, err = s.prepareHeldOut(ctx, all.ForEvaluation(), model.Labels, model.Preprocess); err != nil {
		return nil, nil, err
	}
	if err := checkScorable(model, part); err != nil {
		return nil, nil, err
	}
	unseen = part
	if !s.includeTrained && len(model.TrainedOn) > 0 {
		trainPart := all.Subset(nil)
		if part.Only(data.Train).Len() == 0 {
			trainPart = all.Only(data.Train)
		}
		if unseen, err = part.UnseenBeside(ctx, trainPart, model.Seen); err != nil {
			return nil, nil, err
		}
	}
	if unseen.Len() == 0 {
		return nil, nil, setting.Errorf("the model trained on all %d of these images, on near copies or on others of their groups, "+
			"so a score on them would flatter it; give other images, or set %s", part.Len(), setting.Name("include-trained"))
	}
	return part, unseen, nil
}

// evaluate scores the unseen images of a part, and counts the rest as left out.
func (s *settings) evaluate(ctx context.Context, model *nn.Model, part, unseen *data.Set) (*Evaluation, error) {
	how := pass{task: "Scoring", precision: s.precision}
	if s.keepFeatures {
		how.features = newKeptFeatures(model, unseen)
	}
	result, err := s.score(ctx, how, model, unseen)
	if err != nil {
		return nil, err
	}
	result.LeftOut, result.Skipped = part.Len()-unseen.Len(), part.Skipped()
	result.Unchecked = lacksHashes(model)
	return result, nil
}

// score runs the model over a prepared set that has its labels.
func (s *settings) score(ctx context.Context, how pass, model *nn.Model, images *data.Set) (*Evaluation, error) {
	scoreKind := s.scoreOneClass
	if model.MultiLabel {
		scoreKind = s.scoreLabels
	}
	how.outputs = cmp.Or(how.outputs, new(keptOutputs))
	result, err := scoreKind(ctx, how, model, images)
	if err != nil {
		return nil, err
	}
	result.setOutputs(how.outputs)
	return result, nil
}

func (s *settings) scoreOneClass(ctx context.Context, how pass, model *nn.Model, images *data.Set) (*Evaluation, error) {
	classes := len(model.Labels)
	confusion := emptyConfusion(images.Counts())
	kind, all, want := model.OutputKind(), setTargets(images), targets{}
	objective, total := logLoss[kind](0), 0.0
	var sample logitSample
	var kept []float32 // [images, classes]
	if s.keepProbabilities {
		kept = make([]float32, images.Len()*classes)
	}
	unused, probabilities, answers := make([]float32, classes), make([]float32, classes), make([]Answer, images.Len())
	sampleEvery := 1 + images.Len()*classes/mostKeptLogits
	err := s.logitsOf(ctx, how, model, images, func(image int, logits []float32) {
		kind.Probabilities(probabilities, logits, model.Temperature)
		label, predicted := images.Label(image), model.Answer(probabilities)
		confusion[label][predicted]++
		answers[image] = Answer{Label: label, Predicted: predicted, Confidence: probabilities[predicted]}
		if kept != nil {
			copy(kept[image*classes:], probabilities)
		}
		if image%sampleEvery == 0 {
			sample.logits, sample.labels = append(sample.logits, logits...), append(sample.labels, label)
		}
		want = all.pick(want, image)
		loss, _ := objective(logits, want, unused) // Only a caller's own loss can fail.
		total += loss
	})
	result := summarise(model.Labels, confusion)
	result.loss, result.sample, result.features, result.probabilities = total/float64(images.Len()), sample, how.features, kept
	result.setAnswers(images, answers)
	return result, err
}

// emptyConfusion takes each class's number of images. Those with none share one row: a model may know very many.
func emptyConfusion(counts []int) [][]int {
	confusion := slices.Repeat([][]int{make([]int, len(counts))}, len(counts))
	for class, count := range counts {
		if count > 0 {
			confusion[class] = make([]int, len(counts))
		}
	}
	return confusion
}

// checkScorable refuses multi-label images to a model that gives one class. The reverse is fine.
func checkScorable(model *nn.Model, images *data.Set) error {
	if model.MultiLabel {
		return nil
	}
	return images.CheckOneClass("the model")
}
