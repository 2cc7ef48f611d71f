// Package serving is what Kafka and HTTP have in common: named models that can be swapped while in
// use, the requests and answers that they deal in, and the metrics.
package serving

import (
	"cmp"
	"context"
	"fmt"
	"image"
	"log/slog"
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/cnn/cnn/infer"
	"github.com/cnn/cnn/internal/limit"
	"github.com/cnn/cnn/internal/setting"
	"github.com/cnn/cnn/nn"
)

// DefaultTop is the number of classes that an answer lists.
const DefaultTop = 5

// Config shapes the answers. Its zero value is fine.
type Config struct {
	Top           int          // DefaultTop if zero
	MinConfidence float32      // as for [infer.MinConfidence]
	Precision     string       // as for [infer.Precision]; "auto" if empty
	Log           *slog.Logger // silent if nil
}

// Validate reports the first setting that is wrong. A service with one refuses every model.
func (c Config) Validate() error {
	if c.Top < 0 || c.Top > limit.AnswerClasses {
		return setting.Invalid("top", c.Top, "it must be from 1 to %d", limit.AnswerClasses)
	}
	return infer.Check(c.options()...)
}

func (c Config) options() []infer.Option {
	return []infer.Option{infer.Top(cmp.Or(c.Top, DefaultTop)), infer.MinConfidence(c.MinConfidence), infer.Precision(cmp.Or(c.Precision, "auto"))}
}

// Service answers requests with its models. It is safe for concurrent use.
type Service struct {
	config   Config
	metrics  *Metrics
	follower *follower     // nil without a learner
	loaded   chan struct{} // closed by the first model

	mutex  sync.Mutex
	models []namedModel // replaced whole and never changed, so a batch can hold on to it
	files  []*modelFile
}

type namedModel struct {
	name string
	*infer.Predictor
}

// New makes a service with no models yet.
func New(config Config) *Service {
	config.Log = cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	return &Service{config: config, metrics: newMetrics(), loaded: make(chan struct{})}
}

// Metrics returns the service's metrics.
func (s *Service) Metrics() *Metrics { return s.metrics }

// Set serves a model under a name, in place of any that had it. The first name is the default.
// Requests in progress finish with the old model, and a model that does not work changes nothing.
func (s *Service) Set(ctx context.Context, name string, model *nn.Model) error {
	if err := s.config.Validate(); err != nil {
		return err
	}
	if name == "" || name == AllModels || !utf8.ValidString(name) {
		return fmt.Errorf("a model cannot be called %q", name)
	}
	predictor, err := s.warm(ctx, model)
	if err != nil {
		return fmt.Errorf("model %s does not work: %w", name, err)
	}
	s.install(namedModel{name, predictor})
	return nil
}

// install swaps models in together.
func (s *Service) install(models ...namedModel) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.models = slices.Clone(s.models)
	for _, m := range models {
		if len(s.models) == 0 {
			close(s.loaded)
		}
		if i := find(s.models, m.name); i >= 0 {
			s.metrics.versions.DeleteLabelValues(m.name, s.models[i].Version())
			s.models[i] = m
		} else {
			s.models = append(s.models, m)
		}
		s.metrics.versions.WithLabelValues(m.name, m.Version()).Set(1)
		s.config.Log.Info("loaded a model", "model", m.name, "version", m.Version(), "classes", len(m.Model().Labels))
	}
}

// Loaded is closed once the service has a model.
func (s *Service) Loaded() <-chan struct{} { return s.loaded }

func (s *Service) warm(ctx context.Context, model *nn.Model) (*infer.Predictor, error) {
	predictor, err := infer.New(model, s.config.options()...)
	if err == nil {
		err = predictor.Warm()
	}
	if err == nil { // Weights that are not numbers show only in use.
		_, err = predictor.PredictImage(ctx, image.NewGray(image.Rect(0, 0, 1, 1)))
	}
	if err == nil {
		predictor.Version() // It reads all the weights, which no request should wait for.
	}
	return predictor, err
}

func find(models []namedModel, name string) int {
	return slices.IndexFunc(models, func(m namedModel) bool { return m.name == name })
}

func (s *Service) current() []namedModel {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.models
}

// ModelStatus describes a model that is being served.
type ModelStatus struct {
	Name    string           `json:"name"`
	Version string           `json:"version"`
	Labels  []string         `json:"labels"`
	Counts  map[string]int64 `json:"counts"` // the predictions delivered under this name, by label
}

// Models lists the models, the default first.
func (s *Service) Models() []ModelStatus {
	counts, statuses := s.metrics.counts(), []ModelStatus{}
	for _, m := range s.current() {
		statuses = append(statuses, ModelStatus{m.name, m.Version(), m.Model().Labels, counts[m.name]})
	}
	return statuses
}
