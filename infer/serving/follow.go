package serving

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"sync"

	"github.com/cnn/cnn/infer"
	"github.com/cnn/cnn/nn"
)

// Best is the name under which a learner's best build is served.
const Best = "best"

// cachedBuilds is how many builds stay in memory for having been asked for by id.
const cachedBuilds = 4

// follower keeps a service in step with a learner's folder.
type follower struct {
	service *Service
	dir     string
	served  map[string]string // the build under each name
	failure string            // the last that was logged

	mutex  sync.Mutex
	cached []namedModel // the least recently used first
}

// Follow serves a learner's folder: its best build as the default, under the name [Best], the newest
// of each kind under the kind's name, and any other under its id. [Service.Watch] keeps up with it.
// The folder need not have a build yet. Call Follow once, before the service is in use.
func (s *Service) Follow(ctx context.Context, dir string) error {
	if err := s.config.Validate(); err != nil {
		return err
	}
	s.follower = &follower{service: s, dir: dir, served: map[string]string{}}
	err := s.follower.catchUp(ctx)
	if len(s.current()) > 0 {
		s.follower.report(err)
		return nil
	}
	if err == nil {
		s.config.Log.Warn("waiting for a learner to promote its first model", "dir", dir)
	}
	return err
}

// catchUp loads what the pointer names and is not served yet.
func (f *follower) catchUp(ctx context.Context) error {
	pointer, err := infer.ReadPointer(f.dir)
	if pointer.Best == "" {
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	}
	wanted := map[string]string{}
	maps.Copy(wanted, pointer.Kinds)
	wanted[Best] = pointer.Best
	loaded, changed := map[string]*infer.Predictor{}, []namedModel{} // One build may have two names.
	for _, model := range f.service.current() {
		loaded[f.served[model.name]] = model.Predictor
	}
	for _, name := range append([]string{Best}, slices.Sorted(maps.Keys(pointer.Kinds))...) {
		id := wanted[name]
		if loaded[id] == nil {
			predictor, failure := f.load(ctx, id)
			err = errors.Join(err, failure)
			if predictor == nil && f.served[Best] == "" {
				return err // The first name would become the default.
			}
			loaded[id] = predictor
		}
		if loaded[id] != nil && f.served[name] != id {
			f.served[name], changed = id, append(changed, namedModel{name, loaded[id]})
		}
	}
	f.service.install(changed...)
	return err
}

func (f *follower) load(ctx context.Context, id string) (predictor *infer.Predictor, err error) {
	model, err := nn.Load(infer.BuildPath(f.dir, id))
	if err == nil {
		predictor, err = f.service.warm(context.WithoutCancel(ctx), model)
	}
	if err != nil {
		return nil, fmt.Errorf("build %s cannot be loaded: %w", id, err)
	}
	return predictor, nil
}

// report logs a failure once, though it is tried again at each look: a mount may show a file late.
func (f *follower) report(err error) {
	if err == nil {
		f.failure = ""
	} else if err.Error() != f.failure {
		f.failure = err.Error()
		f.service.config.Log.Error("cannot follow the learner; the old models go on serving", "error", err)
	}
}

// named adds to models the builds that the requests name by id. A request for one that cannot be
// loaded is given that as its fault.
func (f *follower) named(ctx context.Context, models []namedModel, requests []Request) []namedModel {
	pointer := sync.OnceValue(func() infer.Pointer {
		pointer, _ := infer.ReadPointer(f.dir) // Watch reports a bad one.
		return pointer
	})
	faults := map[string]error{}
	for i := range requests {
		id := requests[i].Model
		served := id == "" || id == AllModels || find(models, id) >= 0
		if served || requests[i].Err != nil || !slices.Contains(pointer().Builds, id) {
			continue
		}
		if faults[id] == nil {
			var build namedModel
			if build, faults[id] = f.loadCached(ctx, id); faults[id] == nil {
				models = append(slices.Clip(models), build)
			}
		}
		requests[i].Err = faults[id]
	}
	return models
}

func (f *follower) loadCached(ctx context.Context, id string) (_ namedModel, err error) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	build := namedModel{name: id}
	if i := find(f.cached, id); i >= 0 {
		build = f.cached[i]
		f.cached = slices.Delete(f.cached, i, i+1)
	} else if build.Predictor, err = f.load(ctx, id); err != nil {
		return build, err
	}
	f.cached = append(f.cached, build)
	if len(f.cached) > cachedBuilds {
		f.cached = slices.Delete(f.cached, 0, 1)
	}
	return build, nil
}
