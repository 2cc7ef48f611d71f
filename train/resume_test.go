package train

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/cnn/cnn/data"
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
