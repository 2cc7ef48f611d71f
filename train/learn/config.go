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
	Kinds   []Kind         // if empty, all; but the student only on a command that names it, or with MinRate or StudentOptions
	Options []train.Option // for the backbone's input, and for fine-tuning
	Rules
	ByAccuracy bool // compare models by accuracy, and not by the mean of the classes' F1

	StudentOptions []train.Option // for [train.Distill], which gets none of Options but the seed and the precision
	MinRate        float64        // promote no model that classifies fewer images a second, by [train.ImagesPerSecond]

	Schedules []string // each a cron expression, perhaps after "KIND="
	After     int      // build after this many new or corrected images; never if zero
	Keep      int      // DefaultKeep if zero
	Inputs    []string // the files that From and the baseline came from; one that is a build's zip is not pruned

	Log     *slog.Logger         // silent if nil
	Metrics *prometheus.Registry // takes the learner's metrics, if set

	offered []Kind // those that a command may name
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
		wantsStudent := c.MinRate > 0 || len(c.StudentOptions) > 0
		c.Kinds, c.offered = slices.DeleteFunc(Kinds(), func(kind Kind) bool { return kind == Student && !wantsStudent }), Kinds()
	} else {
		c.Kinds = slices.DeleteFunc(Kinds(), func(kind Kind) bool { return !slices.Contains(chosen, kind) })
		c.offered = c.Kinds
	}
	switch {
	case !(c.HoldOut > 0 && c.HoldOut < 1):
		return nil, fmt.Errorf("cannot hold out %v of the images; give a share between 0 and 1", c.HoldOut)
	case !(c.MinRate >= 0):
		return nil, fmt.Errorf("a rate of %v images a second makes no sense; give 0 for any", c.MinRate)
	case min(c.MinImages, c.MinHeldOut, c.After, c.Keep) < 0:
		return nil, errors.New("a number of images or of builds cannot be negative")
	}
	for _, text := range c.Schedules {
		s, err := parseSchedule(text, c)
		if err != nil {
			return nil, err
		}
		schedules = append(schedules, s)
	}
	return schedules, cmp.Or(train.Check(c.Options...), train.Check(c.StudentOptions...))
}
