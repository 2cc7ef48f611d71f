package train

import (
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/backend/device"
)

// An Option changes a run. Where two set the same thing, the later one holds.
type Option func(*settings) error

// Check reports the first option that is wrong for training whatever the data, so that a caller need not load any.
func Check(options ...Option) error {
	_, err := newTrainingSettings(options)
	return err
}

func newSettings(options []Option) (*settings, error) {
	s := &settings{given: map[string]bool{}}
	s.commonDefaults()
	for _, option := range options {
		if err := option(s); err != nil {
			return nil, err
		}
	}
	if s.val == restOfImages && s.perClass == "" {
		return nil, &SettingError{"val", s.val, errors.New("it holds out what per-class leaves over; set per-class too")}
	}
	var err error
	s.device, err = device.Open(s.deviceName, s.precision)
	return s, asSettingError(err)
}

// newTrainingSettings also refuses what only inference can do.
func newTrainingSettings(options []Option) (*settings, error) {
	s, err := newSettings(options)
	if s != nil && (s.precision == device.Int8 || s.precision == device.Int16) {
		err = &SettingError{"precision", string(s.precision), errors.New("it is for inference; train in auto, fp32 or bf16")}
	}
	return s, err
}

// Set changes any of the [Settings] by name, as a recipe does: Set("weight-decay", "1e-4").
func Set(name string, value any) Option {
	return func(s *settings) error {
		s.given[name] = true
		for i := range s.stages {
			s.stages[i].inherit(name)
		}
		return s.set(name, fmt.Sprint(value))
	}
}

// Epochs is the number of passes over the training images.
func Epochs(n int) Option { return Set("epochs", n) }

// Time fits the run, with its loading and scoring, into a budget. The weights then depend on the
// machine's speed. With [Epochs] too, the run ends at whichever comes first.
func Time(budget time.Duration) Option { return Set("time", budget) }

// Batch is the number of images in a step.
func Batch(n int) Option { return Set("batch", n) }

// LearningRate is the rate at the schedule's peak.
func LearningRate(rate float64) Option { return Set("lr", rate) }

// Size is the size in pixels at which the network sees images.
func Size(height, width int) Option { return Set("size", size{height, width}) }

// Augment replaces the default random changes to training images. With no argument there are none.
func Augment(changes ...data.Augmentation) Option { return Set("augment", data.FormatAugment(changes)) }

// Freeze keeps the weights and statistics up to and including a layer, a block or [nn.Backbone].
// With "auto", the upper layers learn only if the training images show that they beat the head alone.
func Freeze(through string) Option { return Set("freeze", through) }

// Seed picks the split, the first weights and every random choice. The same seed on the same
// machine gives the same weights.
func Seed(seed uint64) Option { return Set("seed", seed) }

// HoldOut is the share of each class that is kept from training, to score the model on. It may be 0.
func HoldOut(fraction float64) Option { return Set("val", fraction) }

// Validation scores the model on the given images, and holds none of the training set out.
func Validation(images *data.Set) Option { return apply(func(s *settings) { s.validation = images }) }

// WithLoss trains with a loss of the caller's own, in place of cross-entropy.
func WithLoss(loss Loss) Option { return apply(func(s *settings) { s.loss = loss }) }

// Threads caps the threads that the network runs on. The default is GOMAXPROCS.
func Threads(n int) Option { return apply(func(s *settings) { s.threads = max(n, 0) }) }

// Checkpoint saves the run to path from time to time, and when the context ends. A checkpoint also
// works as a model. The file is left in place: remove it once the finished model is safe.
func Checkpoint(path string) Option { return apply(func(s *settings) { s.checkpointPath = path }) }

// Resume goes on from the [Checkpoint] if there is one, to the weights that an unbroken run would
// have reached. If the data or the settings have changed, the run fails and says which.
func Resume() Option { return apply(func(s *settings) { s.resume = true }) }

// Provenance names the images, and any model that is fine-tuned, in the new model's [nn.Run]. Of a
// path only the last part is kept, since a model is passed around.
func Provenance(data, source string) Option {
	return apply(func(s *settings) {
		if s.dataName, s.sourceName = data, source; data != "" {
			whole, _ := filepath.Abs(data) // Gives "." its name.
			s.dataName = filepath.Base(whole)
		}
		if exists(source) { // zoo/NAME stays whole.
			s.sourceName = filepath.Base(source)
		}
	})
}

// IncludeTrained has [Evaluate] score the images that the model trained on too.
func IncludeTrained() Option { return apply(func(s *settings) { s.includeTrained = true }) }

// KeepFeatures has [Evaluate] keep the features of the images that it scores, up to 4 KiB each, for [FeaturesFrom].
func KeepFeatures() Option { return apply(func(s *settings) { s.keepFeatures = true }) }

// KeepProbabilities has [Evaluate] keep each class's for every image, for [Evaluation.Probabilities] and the sheet.
func KeepProbabilities() Option { return apply(func(s *settings) { s.keepProbabilities = true }) }

// FeaturesFrom spares [FindSuspects] from running a model again on the images of an evaluation, which
// was made with [KeepFeatures]. It may be nil.
func FeaturesFrom(e *Evaluation) Option {
	return apply(func(s *settings) {
		if e != nil {
			s.keptFeatures = e.features
		}
	})
}

// Observe reports a run's progress to hooks.
func Observe(hooks Hooks) Option { return apply(func(s *settings) { s.hooks = hooks }) }

func apply(change func(*settings)) Option {
	return func(s *settings) error {
		change(s)
		return nil
	}
}
