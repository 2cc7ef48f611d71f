package train

import (
	"context"
	"errors"
	"math"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/head"
	"github.com/cnn/cnn/nn"
)

// Suspect is an image whose label looks wrong.
type Suspect struct {
	File      string  `json:"file"`
	Label     string  `json:"label"`
	LooksLike string  `json:"looks_like"`
	Doubt     float64 `json:"doubt"` // the higher, the plainer the case
	Index     int     `json:"-"`     // in the set
}

// FindSuspects lists the images that look more like another class than their own, the plainest first.
//
// Each image is judged by a linear classifier that was fitted to the features of all the others, so
// its own label has no say. The models only give the features, and need not know the classes. The
// set must be prepared for them all. Of the options it heeds [FeaturesFrom], [Observe] and [Threads].
func FindSuspects(ctx context.Context, models []*nn.Model, images *data.Set, options ...Option) ([]Suspect, error) {
	s, err := newSettings(options)
	if err != nil {
		return nil, err
	}
	if images == nil || images.Len() == 0 || len(models) == 0 {
		return nil, errors.New("checking labels needs a model and images")
	}
	if err := images.CheckOneClass("the search for wrong labels"); err != nil {
		return nil, err
	}
	var each []head.Matrix
	for _, model := range models {
		x, err := s.hashedFeatures(ctx, model, images, mostFeatures/len(models))
		if err != nil {
			return nil, err
		}
		x.Standardise(1 / math.Sqrt(float64(len(models))))
		each = append(each, x)
	}
	classes, labels := images.Classes(), setTargets(images).classes
	found, err := head.AuditLabels(ctx, head.Concatenate(each), labels, images.Counts())
	suspects := make([]Suspect, len(found))
	for i, one := range found {
		suspects[i] = Suspect{images.Name(one.Row), classes[labels[one.Row]], classes[one.LooksLike], one.Doubt, one.Row}
	}
	return suspects, err
}
