package train

import (
	"context"
	"errors"
	"fmt"
	"image"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/nn"
	"github.com/cnn/cnn/zoo"
)

// bars are told apart by their direction, which a model of colours has had no reason to learn.
func bars(count int) *data.Set {
	return drawn(func(picture *image.RGBA, class string, random *rand.Rand) {
		x, y := random.IntN(8), random.IntN(8)
		for i := range 8 {
			if class == "rising" {
				fill(picture, x+i, y+7-i, 1, 1, colours["yellow"])
			} else {
				fill(picture, x+i, y+i, 1, 1, colours["yellow"])
			}
		}
	}, 16, count, 3, "rising", "falling")
}

// arbitrary has labels that nothing in the pictures tells.
func arbitrary(count int) *data.Set {
	return drawn(func(*image.RGBA, string, *rand.Rand) {}, 16, count, 4, "a", "b")
}

// auto fine-tunes with the depth left open, and also gives the run's notes.
func auto(ctx context.Context, source *nn.Model, images *data.Set, more ...Option) (*nn.Model, string, error) {
	var notes strings.Builder
	options := []Option{Freeze("auto"), Epochs(8), LearningRate(0.02), Augment(), Observe(Hooks{Note: func(text string) { notes.WriteString(text) }})}
	model, err := FineTune(ctx, source, images, append(options, more...)...)
	return model, notes.String(), err
}

func TestTheUpperLayersAreKeptOnlyWhereTheyBeatTheHead(t *testing.T) {
	source := colourModel(t)
	for name, c := range map[string]struct {
		images  *data.Set
		options []Option
		deeper  bool
		note    string
	}{
		"a head that is good":  {images: patches(150, 2, "red", "blue"), note: "cross-validation"},
		"too few to tell":      {images: bars(30)},
		"new features":         {images: bars(300), deeper: true, note: "they are kept"},
		"nothing to learn":     {images: arbitrary(220), note: "the head alone"},
		"a rate that diverges": {images: bars(300), options: []Option{Set("optimizer", "sgd"), LearningRate(1e30)}, note: "diverged"},
	} {
		t.Run(name, func(t *testing.T) {
			model, notes, err := auto(t.Context(), source, c.images, c.options...)
			check(t, err)
			head, run := must(FineTune(t.Context(), source, c.images, Freeze(nn.Backbone))), model.History[1]
			if !strings.Contains(notes, c.note) || strings.Contains(string(run.Settings), "auto\"") {
				t.Errorf("the notes are %q, and the settings %s", notes, run.Settings)
			}
			if c.deeper && (model.Scores.Accuracy < head.Scores.Accuracy+0.1 || len(run.Epochs) != 8) {
				t.Errorf("%d epochs give %v, and the head alone %v", len(run.Epochs), model.Scores, head.Scores)
			}
			if !c.deeper && (model.Version() != head.Version() || run.Images != head.History[1].Images || len(run.Epochs) > 0) {
				t.Errorf("the model is not that of the head alone: %s", notes)
			}
		})
	}
}

func TestTheHeldOutImagesHaveNoSayInTheDepth(t *testing.T) {
	source, images := colourModel(t), bars(300)
	alone, _, err := auto(t.Context(), source, images, HoldOut(0))
	check(t, err)
	misleading := drawn(func(*image.RGBA, string, *rand.Rand) {}, 16, 40, 5, "rising", "falling")
	scored, _, err := auto(t.Context(), source, images, Validation(misleading), Set("calibrate", false))
	if check(t, err); scored.Version() != alone.Version() || len(scored.History[1].Epochs) == 0 {
		t.Error("the weights depend on the held-out images")
	}
}

func TestATrialResumesToTheSameModel(t *testing.T) {
	source := colourModel(t)
	for name, images := range map[string]*data.Set{"kept": bars(300), "dropped": arbitrary(220)} {
		unbroken, _, err := auto(t.Context(), source, images)
		check(t, err)
		for _, moment := range []int{1, 30} {
			checkpoint := Checkpoint(filepath.Join(t.TempDir(), "run.ckpt"))
			ctx, stop := stopAfter(t, moment)
			if _, _, err := auto(ctx, source, images, checkpoint, stop); !errors.Is(err, context.Canceled) {
				t.Fatalf("%s, stopped at report %d: %v", name, moment, err)
			}
			resumed, _, err := auto(t.Context(), source, images, checkpoint, Resume())
			if check(t, err); summary(resumed) != summary(unbroken) {
				t.Errorf("%s, stopped at report %d, ended as\n%s\nand unbroken as\n%s", name, moment, summary(resumed), summary(unbroken))
			}
		}
	}
}

func TestTheUpperStagesCostAboutABillionMultiplications(t *testing.T) {
	for name, want := range map[string]string{"resnet18": "layer3.0", "dinov2_small": "blocks.10", "convnext_tiny": "stages.3"} {
		architecture := must(zoo.Architecture(name))
		model := must(nn.Build(architecture, data.Preprocess{Height: 224, Width: 224, Channels: 3}, []string{"a", "b"}))
		if first := graph.Layers(model)[must(model.Depth(lowerStages(model)))].Name; !strings.HasPrefix(first, want) {
			t.Errorf("%s learns from %s on, want %s", name, first, want)
		}
	}
}

func TestTheSourceSuitsTheImagesAndTheTime(t *testing.T) {
	t.Setenv("HF_HUB_CACHE", t.TempDir())
	t.Setenv("HF_HUB_OFFLINE", "1")
	images, s := patches(50, 1, "red", "blue"), must(newSettings([]Option{Threads(1)}))
	for multiplications, want := range map[float64]string{1e16: "dinov2_small", 1e6: "mobilenetv4_small"} {
		var note string
		budget := Time(max(s.timeOf(multiplications), 1))
		_, err := FineTune(t.Context(), nil, images, Threads(1), budget, Observe(Hooks{Note: func(text string) { note = text }}))
		wantError(t, err, "HF_HUB_OFFLINE", "on a machine with a network", "--from")
		if !strings.HasPrefix(note, fmt.Sprintf("Starting from zoo/%s:", want)) {
			t.Errorf("with time for %g multiplications: %s", multiplications, note)
		}
	}
}
