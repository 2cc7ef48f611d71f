package learn

import (
	"image"
	"testing"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/servetest"
)

func TestSeveralLabelsAreRefused(t *testing.T) {
	learner, model := openLearner(t, Config{}), servetest.Model(t, 1, "a", "b")
	images := must(data.New([]data.Example{{Classes: []string{"a", "b"}, Image: image.NewGray(image.Rect(0, 0, 8, 8))}}))
	wantError(t, learner.Seed(t.Context(), images), "multi-label")
	model.MultiLabel = true
	wantError(t, learner.SetBaseline(t.Context(), model), "multi-label")
}
