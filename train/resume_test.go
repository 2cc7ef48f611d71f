package train

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/data/sample"
	"github.com/cnn/cnn/nn"
)

// A run resumes only on the very images that its checkpoint names, and the loss shows that it ends
// where it did in the release that began it, to within what processors round differently.
func TestCheckpointsOfFormat1GoOnWithTheirOwnSplit(t *testing.T) {
	const folder = "testdata/format1/"
	images := must(data.Open(folder + "images.zip"))
	defer func() { check(t, images.Close()) }()
	var losses map[string]float64
	check(t, json.Unmarshal(must(os.ReadFile(folder+"val_loss.json")), &losses))
	for name, options := range map[string][]Option{
		"random": nil, "rest": {Set("per-class", 9), Set("val", "rest")}, "per-class": {Set("per-class", 15)},
	} {
		path := filepath.Join(t.TempDir(), "run.ckpt")
		check(t, os.WriteFile(path, must(os.ReadFile(folder+name+".ckpt")), 0o600))
		options = append(options, Set("arch", folder+"net.yaml"), Set("precision", "fp32"), Augment(), Epochs(100), LearningRate(0.001),
			Checkpoint(path), Resume())

		ctx, stop := stopAfter(t, 5)
		_, err := Fit(ctx, nil, images, append(options, stop)...)
		wantError(t, err, "interrupted")
		var saved state
		if check(t, json.Unmarshal(must(nn.Load(path)).Checkpoint, &saved)); saved.Format != 1 || saved.Steps < 5 {
			t.Errorf("%s was saved again in format %d, at step %d", name, saved.Format, saved.Steps)
		}

		model := must(Fit(t.Context(), nil, images, options...))
		if loss := model.History[0].Epochs[99].ValLoss; math.Abs(loss-losses[name]) > 1e-4 || !model.Preprocess.LightOnDark {
			t.Errorf("%s ends with a loss of %g and %+v, want %g and light on dark", name, loss, model.Preprocess, losses[name])
		}
	}
}

func TestACheckpointOfFormat1GoesOnWithTheTopBytesOfNarrowImages(t *testing.T) {
	const folder = "testdata/format1/"
	images := must(data.Open(folder + "narrow.zip"))
	defer func() { check(t, images.Close()) }()
	var losses map[string]float64
	check(t, json.Unmarshal(must(os.ReadFile(folder+"val_loss.json")), &losses))
	path := filepath.Join(t.TempDir(), "run.ckpt")
	check(t, os.WriteFile(path, must(os.ReadFile(folder+"narrow.ckpt")), 0o600))

	var o outcome
	o.Model = must(Fit(t.Context(), nil, images, Set("arch", folder+"net.yaml"), Set("precision", "fp32"), Set("scale", "unit"), Augment(),
		Epochs(100), LearningRate(0.001), Checkpoint(path), Resume(), Observe(Hooks{Note: func(text string) { o.notes += text }})))
	o.wantNote(t, "only the top byte")
	if loss := o.History[0].Epochs[99].ValLoss; math.Abs(loss-losses["narrow"]) > 1e-4 {
		t.Errorf("it ends with a loss of %g, want %g", loss, losses["narrow"])
	}
	must(Evaluate(t.Context(), o.Model, images))
}

func TestAResumedRunKeepsTheNetworkThatItBeganWith(t *testing.T) {
	digits, _ := must(sample.Digits()).Only(data.Train).PerClass(3, 1)
	for _, arch := range []string{digitNet, greyNet} { // At most one of them is what these images suggest.
		options := []Option{Epochs(2), Augment(), Checkpoint(filepath.Join(t.TempDir(), "run.ckpt"))}
		ctx, stop := stopAfter(t, 1)
		_, err := Fit(ctx, nil, digits, append(options, Set("arch", arch), stop)...)
		wantError(t, err, "interrupted")
		if model := must(Fit(t.Context(), nil, digits, append(options, Resume())...)); model.Architecture != arch {
			t.Errorf("a run of %s went on with %s", arch, model.Architecture)
		}
	}
}
