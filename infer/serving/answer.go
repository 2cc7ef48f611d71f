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
			answer := Answer{
				Request: i, ID: request.ID, Model: model.name, Version: model.Version(), Time: now,
				Label: result.Label, Confidence: result.Confidence, Top: result.Top, Labels: result.Labels, Confidences: result.Confidences,
				Abstained: result.Abstained, Novelty: result.Novelty, Unfamiliar: result.UnfamiliarIfKnown(),
			}
			if request.Model == AllModels {
				answer.Answers = set.listed
			}
			answers = append(answers, answer)
		}
		if fault == nil && len(answers) == first {
			fault = set.unknown(request.Model)
		}
		if fault != nil {
			answers = append(answers[:first], Answer{Request: i, ID: request.ID, Error: fmt.Sprintf("%.1000s", fault)})
		}
	}
	return answers, nil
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

func (m modelSet) unknown(name string) error {
	var names []string
	for _, model := range m.models[:m.listed] {
		names = append(names, model.name)
	}
	return fmt.Errorf("there is no model %.100q here; ask for %s or %s", name, strings.Join(names, ", "), AllModels)
}
