package train

import (
	"context"
	"math"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/nn"
)

const (
	fewestToCalibrate = 20
	mostSetAside      = 1000
	mostKeptLogits    = 1 << 19 // of one evaluation: they bound the time that a temperature takes to fit
)

// setAsideForCalibration finds images to calibrate on where the held-out ones are a test part:
// those that per-class left over, or else a twentieth of the training images.
func (r *run) setAsideForCalibration(ctx context.Context, images *split, rest *data.Set) (err error) {
	const leastSetAside = 2 * fewestToCalibrate
	var aside *data.Set
	switch count := images.train.Len(); {
	case rest != nil && rest.Len() >= leastSetAside:
		classes := images.train.Classes()
		rest, _ = r.takePerClass(rest, 1+mostSetAside/len(classes))
		if aside, err = r.prepareHeldOut(ctx, rest, classes, images.train.Preprocess()); err != nil {
			return err
		}
	case count >= 10*leastSetAside:
		config := r.splitConfig(ratio(clamp(count/20, leastSetAside, mostSetAside), count))
		config.Seen.HeldOut = nil // They may be many more than calibration needs.
		kept, spare, failure := images.train.Split(config)
		if failure == nil && spare.Len() > 0 && spare.Len() <= count/8 { // Many small classes, or a few large groups, have none to spare.
			images.train, aside = kept, spare
			r.hooks.notef("%d training images are set aside to calibrate confidence, which the test part must not do.", aside.Len())
		}
	}
	if aside != nil {
		images.calibration, err = r.scorable(aside.Without(images.val.Hashes()), images.train, Hooks{})
	}
	return err
}

// calibrate gives the finished model its temperature. The last score must be of its final weights.
func (r *run) calibrate(ctx context.Context) (err error) {
	if !r.calibrates {
		return nil
	}
	if r.model.MultiLabel && r.headOnly() && len(r.crossValidated.labels) >= fewestToCalibrate { // They are more, and leave the held-out images no say.
		r.calibrateLabels(r.crossValidated, "training images, by cross-validation")
		return nil
	}
	scores := r.scores
	if r.images.valName == "test" {
		scores = nil
		if aside := r.images.calibration; aside != nil && aside.Len() > 0 {
			// An interruption now would cost a whole run to save a moment.
			scores, err = r.score(context.WithoutCancel(ctx), pass{task: "Calibrating"}, r.model, aside)
			r.asideScores = scores
		}
	}
	switch {
	case err != nil:
	case r.teaching != nil && (scores == nil || scores.Images < fewestToCalibrate):
		r.borrowCalibration()
	case scores == nil || scores.Images < fewestToCalibrate:
		r.hooks.notef("Confidence is not calibrated: that takes %d validation images, and a test part does not count.", fewestToCalibrate)
	case r.model.MultiLabel:
		r.calibrateLabels(scores.labelSample, "images that it did not train on")
	default:
		r.model.Temperature = scores.sample.temperature(r.model.OutputKind())
		r.hooks.notef("Confidence is calibrated on %d images, with a temperature of %.2f.", len(scores.sample.labels), r.model.Temperature)
	}
	return err
}

// logitSample is the network's output for some labelled images.
type logitSample struct {
	logits []float32 // [len(labels), classes]
	labels []int
}

// temperature makes confidence the best forecast of whether an answer is right, by log loss.
//
// The likelihood of all classes, which is the usual aim, serves less well after label smoothing:
// it flattens the unlikely classes, and the few images whose label is among those would decide.
func (s logitSample) temperature(kind nn.OutputKind) float32 {
	classes := len(s.logits) / len(s.labels)
	// As in Platt's scaling, no answer counts as certain, so a sample without mistakes has an optimum too.
	doubt := 1 / float64(len(s.labels)+2)
	probabilities := make([]float32, classes)
	loss := func(logTemperature float64) (total float64) {
		for i, label := range s.labels {
			logits := s.logits[i*classes:][:classes]
			kind.Probabilities(probabilities, logits, float32(math.Exp2(logTemperature)))
			best, target := kind.Answer(logits), doubt
			if best == label {
				target = 1 - doubt
			}
			confidence := clamp(float64(probabilities[best]), 1e-7, 1-1e-7)
			total -= target*math.Log(confidence) + (1-target)*math.Log(1-confidence)
		}
		return total
	}
	return bestTemperature(loss)
}

// bestTemperature minimises a loss, which takes the temperature's logarithm to base 2.
func bestTemperature(loss func(logTemperature float64) float64) float32 {
	// Steps that halve from a factor of 4 reach from 1/16 to 16, to within a quarter of a percent.
	at, least := 0.0, loss(0)
	for step := 2.0; step > 0.003; step /= 2 {
		for _, next := range []float64{at - step, at + step} {
			if value := loss(next); value < least {
				at, least = next, value
			}
		}
	}
	return float32(math.Exp2(at))
}
