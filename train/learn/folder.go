package learn

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"github.com/cnn/cnn/infer"
	"github.com/cnn/cnn/nn"
)

// rollbackDepth is how many of the builds that were best before are spared from pruning.
const rollbackDepth = 3

// Folder is a learner's folder as a person sees and steers it, whether or not the learner is running.
type Folder struct {
	dir     string
	journal journal
}

// OpenFolder opens a folder that a learner has made.
func OpenFolder(ctx context.Context, dir string) (*Folder, error) {
	if _, err := os.Stat(filepath.Join(dir, logFile)); err != nil {
		return nil, fmt.Errorf("%s is not a folder that cnn learn has made: %w", dir, err)
	}
	return openFolder(ctx, dir)
}

func openFolder(ctx context.Context, dir string) (*Folder, error) {
	db, err := openDatabase(ctx, filepath.Join(dir, logFile), "training_log", logSchema...)
	if err != nil {
		return nil, err
	}
	return &Folder{dir, journal{db}}, nil
}

// Close closes the folder's database.
func (f *Folder) Close() error { return f.journal.Close() }

// Builds lists every candidate that was ever logged, the oldest first.
func (f *Folder) Builds(ctx context.Context) ([]Build, error) {
	pointer, err := infer.ReadPointer(f.dir)
	if err != nil {
		return nil, err
	}
	builds, err := f.journal.builds(ctx)
	for i := range builds {
		builds[i].Best = builds[i].ID == pointer.Best
		builds[i].Pinned = builds[i].Best && pointer.Pinned
	}
	return builds, err
}

// Classes counts the stored images, by the rules that the learner last ran with.
func (f *Folder) Classes(ctx context.Context) ([]Class, Rules, error) {
	rules := DefaultRules
	if err := f.journal.fact(ctx, rulesInUse, &rules); err != nil {
		return nil, rules, err
	}
	sides, err := f.journal.sides(ctx, rules)
	if err != nil {
		return nil, rules, err
	}
	images, err := f.storedImages(ctx)
	return sides.classes(images), rules, err
}

func (f *Folder) storedImages(ctx context.Context) (map[imageID]stored, error) {
	events, err := f.journal.labelEvents(ctx)
	if err != nil {
		return nil, err
	}
	return listImages(f.dir, events)
}

// Promote makes a build the best whatever its scores, and takes the labels that it was made with as
// right. Later builds may beat it. id may be the first few characters.
func (f *Folder) Promote(id string) error { return f.choose(id, false) }

// Pin is Promote, after which nothing replaces the build until [Folder.Unpin].
func (f *Folder) Pin(id string) error { return f.choose(id, true) }

// Unpin lets builds be promoted again.
func (f *Folder) Unpin() error {
	return f.update(func(p *infer.Pointer) error {
		p.Pinned = false
		return nil
	})
}

// Rollback pins the build that was best before the present one.
func (f *Folder) Rollback() error {
	return f.update(func(p *infer.Pointer) error {
		last := len(p.Previous) - 1
		if last < 0 {
			return errors.New("there is no earlier best to go back to; pin a build by its id")
		}
		p.Best, p.Previous, p.Pinned = p.Previous[last], p.Previous[:last], true
		return f.checkLoads(p.Best)
	})
}

func (f *Folder) choose(id string, pin bool) error {
	return f.update(func(p *infer.Pointer) error {
		matches := slices.DeleteFunc(slices.Clone(p.Builds), func(build string) bool { return id == "" || !strings.HasPrefix(build, id) })
		switch {
		case len(matches) == 0:
			return fmt.Errorf("there is no build %q, or it failed or has been pruned; cnn models lists them", id)
		case len(matches) > 1:
			return fmt.Errorf("%d builds start with %q; give more of the id", len(matches), id)
		}
		setBest(p, matches[0])
		p.Pinned = pin
		return f.checkLoads(p.Best)
	})
}

func (f *Folder) checkLoads(id string) error {
	_, err := nn.Load(infer.BuildPath(f.dir, id))
	return err
}

func setBest(p *infer.Pointer, id string) {
	if p.Best != "" {
		p.Previous = append(p.Previous, p.Best)
	}
	p.Best, p.Previous = id, slices.DeleteFunc(p.Previous, func(build string) bool { return build == id })
	p.Previous = p.Previous[max(len(p.Previous)-rollbackDepth, 0):]
}

// update changes the pointer, under a lock that the learner and people share.
func (f *Folder) update(change func(*infer.Pointer) error) error {
	lock := flock.New(filepath.Join(f.dir, "best.lock"), flock.SetPermissions(0o666))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	pointer, err := infer.ReadPointer(f.dir)
	if err == nil {
		err = change(&pointer)
	}
	if err != nil {
		return err
	}
	return pointer.Write(f.dir)
}
