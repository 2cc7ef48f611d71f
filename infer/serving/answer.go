package serving

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cnn/cnn/infer"
)

// Answer returns the answers to the requests, in their order. A request that is at fault gets one
// answer, with an Error. The error returned is ctx's or a model's, and says nothing about any request.
func (s *Service) Answer(ctx context.Context, requests []Request) ([]Answer, error) {
	models := s.current()
	if len(models) == 0 {
		return nil, errors.New("no model is loaded")
	}
	set := modelSet{models: models, listed: len(models)}
	if s.follower != nil {
		requests = slices.Clone(requests)
		set.models = s.follower.named(ctx, models, requests)
	}
	results, err := set.predict(ctx, requests)
	if err != nil {
		return nil, err
	}
	answers, now := make([]Answer, 0, len(requests)), time.Now().UTC().Truncate(time.Millisecond)
	for i := range requests {
		request, first := &requests[i], len(answers)
		fault := request.Err
		for m, model := range set.models {
			if !set.asks(request, m) {
				continue
			}
			result := &results[m][0]
			results[m] = results[m][1:]
			fault = cmp.Or(fault, result.Err)
			answer := NewAnswer(model.name, model.Version(), &result.Prediction)
			answer.Request, answer.ID, answer.Time = i, request.ID, now
			if request.Model == AllModels {
				answer.Answers = set.listed
			}
			answers = append(answers, answer)
		}
		if fault == nil && len(answers) == first {
			fault = unknownModel(request.Model, models, AllModels)
		}
		if fault != nil {
			answers = append(answers[:first], Answer{Request: i, ID: request.ID, Error: fmt.Sprintf("%.1000s", fault)})
		}
	}
	return answers, nil
}

// NewAnswer gives a model's prediction as an answer, which belongs to no request yet.
func NewAnswer(model, version string, p *infer.Prediction) Answer {
	return Answer{
		Model: model, Version: version,
		Label: p.Label, Confidence: p.Confidence, Top: p.Top, Labels: p.Labels, Confidences: p.Confidences,
		Abstained: p.Abstained, Novelty: p.Novelty, Unfamiliar: p.UnfamiliarIfKnown(),
	}
}

// Predictor gives the model that now answers to a name, for calls that a [Request] cannot express. It
// stays usable after the model is replaced.
func (s *Service) Predictor(ctx context.Context, name string) (*infer.Predictor, error) {
	served, request := s.current(), []Request{{Model: name}}
	models := served
	if s.follower != nil {
		models = s.follower.named(ctx, served, request)
	}
	if i := find(models, name); i >= 0 {
		return models[i].Predictor, nil
	}
	return nil, cmp.Or(request[0].Err, unknownModel(name, served))
}

// modelSet is the models that one batch can ask.
type modelSet struct {
	models []namedModel
	listed int // those after so many are builds that answer only to their own id
}

func (m modelSet) asks(r *Request, model int) bool {
	switch {
	case r.Err != nil:
		return false
	case r.Model == "":
		return model == 0
	case r.Model == AllModels:
		return model < m.listed
	}
	return r.Model == m.models[model].name
}

// predict gives each model's results for the requests that ask it. Their errors are the images' own.
func (m modelSet) predict(ctx context.Context, requests []Request) ([][]infer.Result, error) {
	results, files := make([][]infer.Result, len(m.models)), make([][]byte, 0, len(requests))
	for index, model := range m.models {
		files = files[:0]
		for i := range requests {
			if m.asks(&requests[i], index) {
				files = append(files, requests[i].Image)
			}
		}
		results[index] = model.PredictAll(ctx, files)
		for _, result := range results[index] {
			if _, unreadable := errors.AsType[infer.ImageError](result.Err); result.Err != nil && !unreadable {
				return nil, result.Err
			}
		}
	}
	return results, nil
}

// unknownModel lists the names that would do: those of the served models, and any others.
func unknownModel(name string, served []namedModel, others ...string) error {
	var names []string
	for _, model := range served {
		names = append(names, model.name)
	}
	choices := append([]string{strings.Join(names, ", ")}, others...)
	return fmt.Errorf("there is no model %.100q here; ask for %s", name, strings.Join(choices, " or "))
}
