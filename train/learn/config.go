package learn

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/cnn/cnn/nn"
	"github.com/cnn/cnn/train"
)

// DefaultKeep is how many of the newest builds keep their zips.
const DefaultKeep = 20

// Config says what a learner builds, and when. Only Dir and From are required.
type Config struct {
	Dir     string
	From    *nn.Model      // whose backbone every kind starts from
	Kinds   []Kind         // all if empty
	Options []train.Option // for the backbone's input, and for fine-tuning
	Rules
	ByAccuracy bool // compare models by accuracy, and not by the mean of the classes' F1

	Schedules []string // each a cron expression, perhaps after "KIND="
	After     int      // build after this many new or corrected images; never if zero
	Keep      int      // DefaultKeep if zero
	Inputs    []string // the files that From and the baseline came from; one that is a build's zip is not pruned

	Log     *slog.Logger         // silent if nil
	Metrics *prometheus.Registry // takes the learner's metrics, if set
}

// Validate reports the first setting that is wrong. It does not look at Dir or From.
func (c Config) Validate() error {
	_, err := c.complete()
	return err
}

// complete fills in the defaults, and reads the schedules.
func (c *Config) complete() (schedules []schedule, err error) {
	c.Keep, c.Log = cmp.Or(c.Keep, DefaultKeep), cmp.Or(c.Log, slog.New(slog.DiscardHandler))
	c.HoldOut = cmp.Or(c.HoldOut, DefaultRules.HoldOut)
	c.MinImages = cmp.Or(c.MinImages, DefaultRules.MinImages)
	c.MinHeldOut = cmp.Or(c.MinHeldOut, DefaultRules.MinHeldOut)
	for _, kind := range c.Kinds {
		if !slices.Contains(Kinds(), kind) {
			return nil, fmt.Errorf("there is no kind %q; there are %v", kind, Kinds())
		}
	}
	if chosen := c.Kinds; len(chosen) == 0 {
		c.Kinds = Kinds()
	} else {
		c.Kinds = slices.DeleteFunc(Kinds(), func(kind Kind) bool { return !slices.Contains(chosen, kind) })
	}
	switch {
	case !(c.HoldOut > 0 && c.HoldOut < 1):
		return nil, fmt.Errorf("cannot hold out %v of the images; give a share between 0 and 1", c.HoldOut)
	case min(c.MinImages, c.MinHeldOut, c.After, c.Keep) < 0:
		return nil, errors.New("a number of images or of builds cannot be negative")
	}
	for _, text := range c.Schedules {
		s, err := parseSchedule(text, c.Kinds)
		if err != nil {
			return nil, err
		}
		schedules = append(schedules, s)
	}
	return schedules, train.Check(c.Options...)
}
