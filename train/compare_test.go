package train

import (
	"math"
	"slices"
	"testing"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/nn"
)

// The values are scipy.stats.binomtest's.
func TestMcNemarIsExact(t *testing.T) {
	for _, c := range [][3]float64{{0, 0, 1}, {5, 0, 0.0625}, {0, 6, 0.03125}, {3, 3, 1}, {16, 6, 0.052479}, {1100, 1000, 0.030721}} {
		if got := mcNemar(int(c[0]), int(c[1])); math.Abs(got-c[2]) > 1e-6 {
			t.Errorf("%g fixed and %g broken: got %g, want %g", c[0], c[1], got, c[2])
		}
	}
}

// always makes a model that gives every image its first class.
func always(classes ...string) *nn.Model {
	model := must(nn.Build(nn.Dense(nn.Classes), data.Preprocess{Height: 4, Width: 4, Channels: 3}, classes))
	for _, weights := range model.Weights() {
		values := weights.Float32s()
		if clear(values); len(values) == len(classes) {
			values[0] = 1
		}
	}
	return model
}

func TestCompareTakesWhatNoModelTrainedOn(t *testing.T) {
	images := patches(12, 1, "blue", "green", "red") // in this order
	old, fresh := always("green", "red"), always("red", "blue", "green")
	hashes := must(images.Prepare(t.Context(), old.Preprocess, data.PrepareConfig{})).Hashes()
	old.TrainedOn, fresh.TrainedOn = hashes[12:19], hashes[17:23] // All the green ones but the last.
	got := must(Compare(t.Context(), []*nn.Model{old, fresh}, images))
	change := got.Changes[0]
	if !slices.Equal(got.Unshared, []string{"blue"}) || got.Evaluations[1].Images != 13 || got.Evaluations[1].LeftOut != 11 {
		t.Fatalf("left out %v, and scored %+v", got.Unshared, got.Evaluations[1])
	}
	want := []ClassChange{{"green", 1, 1, 0, 0, 1, 12, 0}, {"red", 12, 0, 1, 12, 0, 0, 1}}
	if !slices.Equal(change.PerClass, want) || !slices.Equal(change.Broken, []ChangedAnswer{{"green/11", "green", "green", "red"}}) {
		t.Errorf("got %+v", change)
	}
	if wantP := 2 * 14.0 / (1 << 13); len(change.Fixed) != 12 || change.Changed != 13 || math.Abs(change.PValue-wantP) > 1e-9 || !change.BeyondChance ||
		change.Interval.Low <= 0 || change.Interval.High < change.Accuracy {
		t.Errorf("got %+v, want a p-value of %g", change, wantP)
	}
	three := must(Compare(t.Context(), []*nn.Model{old, fresh, old}, images)).Changes
	if three[0].PValue != 2*change.PValue || three[1].Changed != 0 || three[1].BeyondChance {
		t.Errorf("of three models, got %+v and %+v", three[0], three[1])
	}
	old.TrainedOn, fresh.TrainedOn = hashes[12:24], hashes[24:]
	_, err := Compare(t.Context(), []*nn.Model{old, fresh}, images)
	wantError(t, err, "each of the 24 images", "--include-trained")
}
