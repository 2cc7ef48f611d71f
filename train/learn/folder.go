package learn

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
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
	db, err := openDatabase(ctx, filepath.Join(dir, logFile), logSchema...)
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
	images, err := listImages(f.dir)
	err = errors.Join(err, f.journal.fact(ctx, rulesInUse, &rules))
	return rules.classes(images), rules, err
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
		crown(p, matches[0])
		p.Pinned = pin
		return f.checkLoads(p.Best)
	})
}

func (f *Folder) checkLoads(id string) error {
	_, err := nn.Load(infer.BuildPath(f.dir, id))
	return err
}

func crown(p *infer.Pointer, id string) {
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

// ensurePointer starts an empty pointer, unless that would make orphans of some models.
func (f *Folder) ensurePointer() error {
	if _, err := infer.ReadPointer(f.dir); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	models := filepath.Join(f.dir, infer.ModelsFolder)
	if files, _ := os.ReadDir(models); len(files) > 0 {
		return fmt.Errorf("%s holds files, but there is no %s beside it; restore that, or use another folder", models, infer.PointerFile)
	}
	return infer.Pointer{}.Write(f.dir)
}

// shelve saves a model, then logs it, then offers it to servers, so that nothing names what is not there.
func (f *Folder) shelve(ctx context.Context, build Build, model *nn.Model) error {
	build.File, build.Version = path.Join(infer.ModelsFolder, build.ID+".zip"), model.Version()
	if err := os.MkdirAll(filepath.Join(f.dir, infer.ModelsFolder), 0o777); err != nil {
		return err
	}
	if err := model.Save(infer.BuildPath(f.dir, build.ID)); err != nil {
		return err
	}
	if err := f.journal.add(ctx, build); err != nil {
		return err
	}
	return f.update(func(p *infer.Pointer) error {
		if p.Builds = append(p.Builds, build.ID); build.Kind == Baseline {
			crown(p, build.ID)
			return nil
		}
		if p.Kinds == nil {
			p.Kinds = map[string]string{}
		}
		p.Kinds[string(build.Kind)] = build.ID
		return nil
	})
}

// prune deletes all but the newest builds and those that the pointer names for a reason, and
// whatever a crash has left among them. Only the learner may call it, and only between builds.
func (f *Folder) prune(ctx context.Context, newest int) error {
	var kept []string
	err := f.update(func(p *infer.Pointer) error {
		spared := slices.Concat([]string{p.Best}, p.Previous, slices.Collect(maps.Values(p.Kinds)), p.Builds[max(len(p.Builds)-newest, 0):])
		p.Builds = slices.DeleteFunc(p.Builds, func(id string) bool { return !slices.Contains(spared, id) })
		kept = p.Builds
		return nil
	})
	if err != nil {
		return err
	}
	files, _ := os.ReadDir(filepath.Join(f.dir, infer.ModelsFolder)) // There is none before the first build.
	for _, file := range files {
		if ownFile.MatchString(file.Name()) && !slices.Contains(kept, strings.TrimSuffix(file.Name(), ".zip")) {
			err = errors.Join(err, os.Remove(filepath.Join(f.dir, infer.ModelsFolder, file.Name())))
		}
	}
	return errors.Join(err, f.journal.forgetAllBut(ctx, kept))
}

// ownFile matches a build's zip, and a hidden draft of one.
var ownFile = regexp.MustCompile(`^([0-9a-f-]{36}\.zip|\.[0-9a-f-]{36}\.zip\..*)$`)
