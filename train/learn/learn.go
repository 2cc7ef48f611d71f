// Package learn retrains a model from labelled images that arrive on Kafka.
//
// A [Learner] stores the images in a folder, builds several kinds of model from them, and promotes
// one that beats the best so far. Servers follow the folder's pointer file, and a [Folder] lets a
// person list the builds and overrule the learner. docs/retraining.md gives the rules.
package learn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"github.com/robfig/cron/v3"
	"golang.org/x/sync/errgroup"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/infer"
	"github.com/cnn/cnn/infer/stream"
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

	Log *slog.Logger // silent if nil
}

// Validate reports the first setting that is wrong. It does not look at Dir or From.
func (c Config) Validate() error {
	_, err := c.complete()
	return err
}

// complete fills in the defaults, and reads the schedules.
func (c *Config) complete() (schedules []schedule, err error) {
	c.Keep, c.Log = cmp.Or(c.Keep, DefaultKeep), cmp.Or(c.Log, slog.New(slog.DiscardHandler))
	c.Rules = Rules{cmp.Or(c.HoldOut, DefaultRules.HoldOut), cmp.Or(c.MinImages, DefaultRules.MinImages), cmp.Or(c.MinHeldOut, DefaultRules.MinHeldOut)}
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

// Learner owns a folder of images and builds. It is the [stream.Sink] of an intake.
type Learner struct {
	config    Config
	schedules []schedule
	lock      *flock.Flock
	folder    *Folder
	store     *store
	features  featureCache

	wanted chan struct{} // signals that there may be requests
	fresh  atomic.Int64  // images that are new or corrected since every kind was last built

	building sync.Mutex
	hashes   map[imageID][2]data.Hash // under building
}

// Open takes a folder, which it makes if need be, and refuses one that another learner has.
func Open(ctx context.Context, config Config) (_ *Learner, err error) {
	l := &Learner{config: config, wanted: make(chan struct{}, 1), hashes: map[imageID][2]data.Hash{}}
	if l.schedules, err = l.config.complete(); err != nil {
		return nil, err
	}
	if config.Dir == "" || config.From == nil {
		return nil, errors.New("a learner needs a folder, and a model to take the backbone from")
	}
	if _, err := config.From.Depth(nn.Backbone); err != nil {
		return nil, fmt.Errorf("the model to start from: %w", err)
	}
	if err := os.MkdirAll(config.Dir, 0o777); err != nil {
		return nil, err
	}
	l.lock = flock.New(filepath.Join(config.Dir, "learn.lock"))
	if locked, err := l.lock.TryLock(); !locked {
		return nil, cmp.Or(err, fmt.Errorf("another learner is using %s; stop it, or give this one another --dir", config.Dir))
	}
	if err := l.open(ctx); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

func (l *Learner) open(ctx context.Context) (err error) {
	dir := l.config.Dir
	if l.folder, err = openFolder(ctx, dir); err != nil {
		return err
	}
	if err := l.folder.ensurePointer(); err != nil {
		return err
	}
	if l.features.DB, err = openDatabase(ctx, filepath.Join(dir, featuresFile), featuresSchema...); err != nil {
		return fmt.Errorf("%w; it is only a cache, and may be deleted", err)
	}
	if l.store, err = openStore(dir); err != nil {
		return err
	}
	var built int
	err = l.folder.journal.fact(ctx, imagesBuilt, &built)
	l.fresh.Store(int64(max(l.store.count()-built, 0)))
	return errors.Join(err, l.folder.journal.setFact(ctx, rulesInUse, l.config.Rules), l.folder.prune(ctx, l.config.Keep))
}

// Close frees the folder. Call it once Run has returned.
func (l *Learner) Close() (err error) {
	if l.folder != nil {
		err = l.folder.Close()
	}
	if l.features.DB != nil {
		err = errors.Join(err, l.features.Close())
	}
	return errors.Join(err, l.lock.Close())
}

// seedTime dates the labels of a seed, so that any event corrects them and seeding again undoes nothing.
var seedTime = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

// Seed stores images that the user already has, from all of the set's parts.
func (l *Learner) Seed(ctx context.Context, images *data.Set) error {
	const batchImages, batchBytes = 4096, 64 << 20
	classes, skipped := images.Classes(), images.Skipped()
	for next := 0; next < images.Len() && ctx.Err() == nil; {
		var batch []stream.Arrival
		var names []string
		for size := 0; next < images.Len() && len(batch) < batchImages && size < batchBytes; next++ {
			file, err := images.Bytes(next)
			if size += len(file); err != nil {
				skipped = append(skipped, data.Skipped{File: images.Name(next), Reason: err.Error()})
				continue
			}
			image := stream.Labelled{Label: classes[images.Label(next)], Image: file}
			batch, names = append(batch, stream.Arrival{Labelled: image, Time: seedTime}), append(names, images.Name(next))
		}
		faults, changed, err := l.store.put(batch)
		if l.fresh.Add(int64(changed)); err != nil {
			return err
		}
		for i, fault := range faults {
			if fault != nil {
				skipped = append(skipped, data.Skipped{File: names[i], Reason: fault.Error()})
			}
		}
	}
	for _, file := range skipped {
		l.config.Log.Warn("skipped an image", "file", file.File, "reason", file.Reason)
	}
	l.config.Log.Info("seeded", "images", images.Len(), "skipped", len(skipped))
	return ctx.Err()
}

// SetBaseline makes a model the best, unless the folder has one already. Seed first: the labels that
// are stored now are taken as right.
func (l *Learner) SetBaseline(ctx context.Context, model *nn.Model) error {
	l.building.Lock()
	defer l.building.Unlock()
	if pointer, err := infer.ReadPointer(l.config.Dir); err != nil {
		return err
	} else if pointer.Best != "" {
		l.config.Log.Info("the folder has a best model already, so the baseline is not used", "best", pointer.Best)
		return nil
	}
	if len(model.TrainedOn) == 0 {
		l.config.Log.Warn("the baseline does not say which images it trained on, so it is taken to have seen none of these")
	}
	r, err := l.newRound(ctx)
	if err != nil {
		return err
	}
	return r.adopt(ctx, model)
}

// Check implements [stream.Sink].
func (l *Learner) Check(event stream.Event) (err error) {
	if event.Command != "" {
		_, err = ParseCommand(event.Command, l.config.Kinds)
	} else if _, err = CleanLabel(event.Label); err == nil {
		_, err = data.Decode(event.Image)
	}
	return err
}

// Command implements [stream.Sink].
func (l *Learner) Command(ctx context.Context, command string) error {
	kinds, err := ParseCommand(command, l.config.Kinds)
	if err != nil {
		return err
	}
	return l.request(ctx, kinds)
}

// Store implements [stream.Sink].
func (l *Learner) Store(_ context.Context, images []stream.Arrival) (faults []error, err error) {
	if len(images) == 0 {
		return nil, nil
	}
	faults, changed, err := l.store.put(images)
	if l.fresh.Add(int64(changed)); l.due() {
		l.wake()
	}
	return faults, err
}

func (l *Learner) due() bool { return l.config.After > 0 && l.fresh.Load() >= int64(l.config.After) }

func (l *Learner) request(ctx context.Context, kinds []Kind) error {
	defer l.wake()
	return l.folder.journal.request(ctx, kinds)
}

func (l *Learner) wake() {
	select {
	case l.wanted <- struct{}{}:
	default:
	}
}

// Run consumes and builds until ctx ends. The intake must have the learner as its sink. A build that
// is cut short starts again on the next run.
func (l *Learner) Run(ctx context.Context, intake *stream.Intake) error {
	parts, ctx := errgroup.WithContext(ctx)
	clock := cron.New()
	for _, s := range l.schedules {
		clock.Schedule(s, cron.FuncJob(func() { l.warn(ctx, "cannot note a scheduled build", l.request(ctx, s.kinds)) }))
	}
	clock.Start()
	defer func() { <-clock.Stop().Done() }()

	parts.Go(func() error { return intake.Run(ctx) })
	parts.Go(func() error {
		for l.wake(); ; {
			select {
			case <-ctx.Done():
				return nil
			case <-l.wanted:
				l.warn(ctx, "cannot build", l.answerRequests(ctx, intake))
			}
		}
	})
	return parts.Wait()
}

// answerRequests makes one build for all that has been asked so far.
func (l *Learner) answerRequests(ctx context.Context, intake *stream.Intake) error {
	if waiting, err := l.folder.journal.hasRequests(ctx); err != nil || !waiting && !l.due() {
		return err
	}
	// A command means the images that were sent before it, which may lie in other partitions. The
	// first wait gathers the commands that have piled up, and the second the images before the last of them.
	catchUp := func() { l.warn(ctx, "cannot tell whether every image has arrived", intake.CatchUp(ctx)) }
	if catchUp(); l.due() {
		if err := l.folder.journal.request(ctx, l.config.Kinds); err != nil {
			return err
		}
	}
	asked, err := l.folder.journal.takeRequests(ctx)
	if err != nil {
		return err
	}
	catchUp()
	var kinds []Kind
	for _, kind := range l.config.Kinds {
		if attempt := asked.attempts[kind]; attempt > mostAttempts {
			err = errors.Join(err, l.fail(ctx, l.newBuild(kind), fmt.Errorf("the learner died during each of %d attempts; is it short of memory?", mostAttempts)))
		} else if attempt > 0 {
			kinds = append(kinds, kind)
		}
	}
	if len(kinds) > 0 {
		err = errors.Join(err, l.Build(ctx, kinds...))
	}
	return errors.Join(err, l.folder.journal.settle(ctx, asked))
}

func (l *Learner) warn(ctx context.Context, message string, err error) {
	if err != nil && ctx.Err() == nil {
		l.config.Log.Error(message, "error", err)
	}
}
