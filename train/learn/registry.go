package learn

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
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

// register saves a model, then logs it, then offers it to servers, so that nothing names what is not there.
func (f *Folder) register(ctx context.Context, build Build, model *nn.Model) error {
	build.File, build.Version = path.Join(infer.ModelsFolder, build.ID+".zip"), model.Version()
	if err := os.MkdirAll(filepath.Join(f.dir, infer.ModelsFolder), 0o777); err != nil {
		return err
	}
	if err := f.journal.setFact(ctx, lastSaved, build.ID); err != nil {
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
			setBest(p, build.ID)
			return nil
		}
		if p.Kinds == nil {
			p.Kinds = map[string]string{}
		}
		p.Kinds[string(build.Kind)] = build.ID
		return nil
	})
}

// prune deletes all but the newest builds, the inputs and those that the pointer names for a reason,
// and what a crash has left of one. Only the learner may call it, and only between builds.
func (f *Folder) prune(ctx context.Context, newest int, inputs []string) error {
	var kept []string
	err := f.update(func(p *infer.Pointer) error {
		spared := slices.Concat([]string{p.Best}, p.Previous, slices.Collect(maps.Values(p.Kinds)), p.Builds[max(len(p.Builds)-newest, 0):])
		p.Builds = slices.DeleteFunc(p.Builds, func(id string) bool { return !slices.Contains(spared, id) && !f.isAmong(id, inputs) })
		kept = p.Builds
		return nil
	})
	if err != nil {
		return err
	}
	saved, err := f.saved(ctx)
	if err != nil {
		return err
	}
	files, _ := os.ReadDir(filepath.Join(f.dir, infer.ModelsFolder)) // There is none before the first build.
	for _, file := range files {
		if slices.ContainsFunc(saved, func(id string) bool {
			return file.Name() == id+".zip" && !slices.Contains(kept, id) || strings.HasPrefix(file.Name(), "."+id+".zip.") // the zip's draft
		}) {
			err = errors.Join(err, os.Remove(filepath.Join(f.dir, infer.ModelsFolder, file.Name())))
		}
	}
	if err != nil {
		return err
	}
	return errors.Join(f.journal.setFact(ctx, lastSaved, ""), f.journal.forgetAllBut(ctx, kept))
}

// isAmong reports whether a build's zip is one of the files, under any name.
func (f *Folder) isAmong(id string, paths []string) bool {
	zip, err := os.Stat(infer.BuildPath(f.dir, id))
	return err == nil && slices.ContainsFunc(paths, func(path string) bool {
		file, err := os.Stat(path)
		return err == nil && os.SameFile(zip, file)
	})
}

// saved lists the builds whose zips the learner has written and not yet deleted. It deletes no others.
func (f *Folder) saved(ctx context.Context) (ids []string, err error) {
	var last string
	builds, err := f.journal.builds(ctx)
	if err = errors.Join(err, f.journal.fact(ctx, lastSaved, &last)); last != "" {
		ids = append(ids, last)
	}
	for _, build := range builds {
		if build.File != "" {
			ids = append(ids, build.ID)
		}
	}
	return ids, err
}
