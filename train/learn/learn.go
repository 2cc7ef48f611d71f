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
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/gofrs/flock"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/setting"
	"github.com/cnn/cnn/nn"
)

// Learner owns a folder of images and builds. It is the [stream.Sink] of an intake.
type Learner struct {
	config    Config
	schedules []schedule
	lock      *flock.Flock
	folder    *Folder
	store     *store
	features  featureCache
	metrics   metrics

	wanted chan struct{} // signals that there may be requests
	fresh  atomic.Int64  // images that are new or corrected since every kind was last built

	building sync.Mutex
	hashes   map[imageID][2]data.Hash // under building
	prints   fingerprinted            // of the latest round; under building
}

// Open takes a folder, which it makes if need be, and refuses one that another learner has, or that
// holds other files under the names that it needs.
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
	if err := checkOurs(config.Dir); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(config.Dir, 0o777); err != nil {
		return nil, err
	}
	l.lock = flock.New(filepath.Join(config.Dir, "learn.lock"))
	if locked, err := l.lock.TryLock(); !locked {
		return nil, cmp.Or(err, setting.Errorf("another learner is using %s; stop it, or give this one another %s", config.Dir, setting.Name("dir")))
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
	if l.features.DB, err = openDatabase(ctx, filepath.Join(dir, featuresFile), "features", featuresSchema...); err != nil {
		return fmt.Errorf("%w; a learner's own is only a cache, and may be deleted", err)
	}
	if l.store, err = openStore(ctx, dir, l.folder.journal); err != nil {
		return err
	}
	if err := l.register(); err != nil {
		return err
	}
	var built int
	err = l.folder.journal.fact(ctx, imagesBuilt, &built)
	l.fresh.Store(int64(max(l.store.count()-built, 0)))
	return errors.Join(err, l.folder.journal.setFact(ctx, rulesInUse, l.config.Rules), l.folder.prune(ctx, l.config.Keep, l.config.Inputs))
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
