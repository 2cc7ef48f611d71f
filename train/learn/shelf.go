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

	"github.com/cnn/cnn/infer"
	"github.com/cnn/cnn/nn"
)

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
