package serving

import (
	"context"
	"io/fs"
	"os"
	"time"

	"github.com/cnn/cnn/nn"
)

const watchInterval = 500 * time.Millisecond

// modelFile is a file that a model came from.
type modelFile struct {
	name, path  string
	open        func(path string) (*nn.Model, error)
	tried, seen fs.FileInfo // as it was when last opened, and at the last look
}

// Load serves what open makes of a path, such as [nn.Load]. If the path is a file's, [Service.Watch]
// follows it.
func (s *Service) Load(ctx context.Context, name, path string, open func(path string) (*nn.Model, error)) error {
	info, statErr := os.Stat(path) // First, so that no change goes unseen.
	file := &modelFile{name: name, path: path, open: open, tried: info, seen: info}
	if err := s.load(ctx, file); err != nil {
		return err
	}
	if statErr == nil {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		s.files = append(s.files, file)
	}
	return nil
}

func (s *Service) load(ctx context.Context, file *modelFile) error {
	model, err := file.open(file.path)
	if err != nil {
		return err
	}
	if err := model.CheckHead(); err != nil {
		return err
	}
	if model.NumbersOnly() {
		s.config.Log.Warn("the model does not name its classes, so a label is an output's position, from 0; give the ONNX file its labels to name them", "model", file.name)
	}
	return s.Set(ctx, file.name, model)
}

// Watch swaps in each loaded model whose file is replaced, and each build of a learner that is followed,
// until ctx ends. A bad replacement is logged, and the old model goes on serving. It polls,
// which also works on network mounts and through links.
func (s *Service) Watch(ctx context.Context) {
	for ticks := time.Tick(watchInterval); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			s.reloadChanged(ctx)
			if s.follower != nil {
				s.follower.report(s.follower.catchUp(ctx))
			}
		}
	}
}

func (s *Service) reloadChanged(ctx context.Context) {
	s.mutex.Lock()
	files := s.files
	s.mutex.Unlock()
	for _, file := range files {
		info, err := os.Stat(file.path)
		if err != nil {
			continue // It may be between its removal and its replacement.
		}
		settled := unchanged(info, file.seen) // A copy may still be under way.
		file.seen = info
		if !settled || unchanged(info, file.tried) {
			continue
		}
		file.tried = info
		result := "taken"
		if err := s.load(ctx, file); err != nil {
			result = "refused"
			s.config.Log.Error("the replaced model file is bad; the old model goes on serving", "model", file.name, "error", err)
		}
		s.metrics.reloads.WithLabelValues(file.name, result).Inc()
	}
}

func unchanged(a, b fs.FileInfo) bool {
	return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime()) && a.Mode() == b.Mode()
}
