package train

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/data/sample"
	"github.com/cnn/cnn/nn"
)

// stopAfter gives a context that ends at the given report of progress, in the loop or outside it.
func stopAfter(t *testing.T, reports int) (context.Context, Option) {
	ctx, cancel := context.WithCancel(t.Context())
	t.Cleanup(cancel)
	count := func() {
		if reports--; reports == 0 {
			cancel()
		}
	}
	return ctx, Observe(Hooks{Step: func(Progress) { count() }, Working: func(task string, _, _ int) {
		if task == "Scoring" || task == "Trying mirror images" || task == "Settling batch norm" {
			count()
		}
	}})
}

func TestResumeFromAnyMomentEndsWithTheSameWeights(t *testing.T) {
	images := patches(14, 1, "red", "green", "blue")
	source := must(Fit(t.Context(), tinyNet(), patches(14, 2, "red", "yellow"), quickly()...))
	runs := map[string]func(context.Context, ...Option) (*nn.Model, error){
		"sgd": func(ctx context.Context, options ...Option) (*nn.Model, error) {
			return Fit(ctx, tinyNet(), images, append(quickly(Epochs(3), Set("optimizer", "sgd"), LearningRate(0.2)), options...)...)
		},
		"muon": func(ctx context.Context, options ...Option) (*nn.Model, error) {
			whitened := nn.Sequential(whiteningConv(24), nn.ReLU(), tinyNet())
			return Fit(ctx, whitened, images, append(quickly(Epochs(3), Set("optimizer", "muon"), LearningRate(0.2)), options...)...)
		},
		"fine-tuning": func(ctx context.Context, options ...Option) (*nn.Model, error) {
			return FineTune(ctx, source, images, append(options, Epochs(2), Freeze("relu1"))...)
		},
	}
	for name, run := range runs {
		unbroken := must(run(t.Context()))
		for moment := 1; ; moment++ {
			checkpoint := Checkpoint(filepath.Join(t.TempDir(), "run.ckpt"))
			ctx, stop := stopAfter(t, moment)
			_, err := run(ctx, checkpoint, stop)
			if err == nil {
				if moment < 10 {
					t.Errorf("%s ended after only %d reports", name, moment)
				}
				break
			}
			if _, ok := errors.AsType[*Interrupted](err); !ok || !errors.Is(err, context.Canceled) {
				t.Fatalf("%s, stopped at report %d: %v", name, moment, err)
			}
			resumed := must(run(t.Context(), checkpoint, Resume()))
			if resumed.Version() != unbroken.Version() || *resumed.Scores != *unbroken.Scores || summary(resumed) != summary(unbroken) {
				t.Errorf("%s, stopped at report %d, ended as\n%s\nand unbroken as\n%s", name, moment, summary(resumed), summary(unbroken))
			}
		}
	}
}

// summary is a model's record, without times.
func summary(model *nn.Model) string {
	text := fmt.Sprint(model.Version(), len(model.History), len(model.TrainedOn), len(model.Optimiser), len(model.Checkpoint))
	for _, epoch := range model.History[len(model.History)-1].Epochs {
		text += fmt.Sprint(" ", epoch.Loss, epoch.Accuracy, epoch.ValAccuracy)
	}
	return text
}

func TestResumeSaysWhatChanged(t *testing.T) {
	images, path := patches(14, 1, "red", "green"), filepath.Join(t.TempDir(), "run.ckpt")
	ctx, stop := stopAfter(t, 4)
	_, err := Fit(ctx, tinyNet(), images, quickly(Checkpoint(path), stop)...)
	wantError(t, err, path)
	if result := must(Evaluate(t.Context(), must(nn.Load(path)), images)); result.Images != 6 {
		t.Errorf("as a model, the checkpoint scored %d images, want the 6 held out", result.Images)
	}

	resume := quickly(Checkpoint(path), Resume())
	_, err = Fit(t.Context(), tinyNet(), images, append(resume, LearningRate(0.5), Epochs(9))...)
	wantError(t, err, "--lr was 0.02 and is now 0.5", "--epochs was 6 and is now 9")
	_, err = Fit(t.Context(), tinyNet(), patches(15, 1, "red", "green"), resume...)
	wantError(t, err, "the training images changed (22 then, 24 now)")
	_, err = Fit(t.Context(), tinyNet(), patches(14, 1, "red", "blue"), resume...)
	wantError(t, err, "the classes changed")
	_, err = Fit(t.Context(), nn.Sequential(nn.Tanh(), tinyNet()), images, resume...)
	wantError(t, err, "the network")

	saved := must(nn.Load(path))
	for content, message := range map[string]string{`{"format": 3}`: "newer release", "": "not a checkpoint"} {
		saved.Checkpoint = []byte(content)
		check(t, saved.Save(path))
		_, err = Fit(t.Context(), tinyNet(), images, resume...)
		wantError(t, err, message)
	}
}

func TestRunsGoOnWithoutACheckpoint(t *testing.T) {
	var notes []string
	hooks := Observe(Hooks{Note: func(text string) { notes = append(notes, text) }})
	unwritable := Checkpoint(filepath.Join(t.TempDir(), "gone", "run.ckpt"))
	must(Fit(t.Context(), tinyNet(), patches(10, 1, "red", "green"), quickly(unwritable, Resume(), Set("checkpoint-every", "1ns"), hooks)...))
	for _, want := range []string{"starts from the beginning", "No checkpoint was saved"} {
		if !slices.ContainsFunc(notes, func(note string) bool { return strings.Contains(note, want) }) {
			t.Errorf("no note says %q: %q", want, notes)
		}
	}
}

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
	for _, arch := range []string{digitNet, greyNet, plainPhotoNet, photoNet} { // At most one of them is what these images suggest.
		options := []Option{Epochs(2), Augment(), Checkpoint(filepath.Join(t.TempDir(), "run.ckpt"))}
		ctx, stop := stopAfter(t, 1)
		_, err := Fit(ctx, nil, digits, append(options, Set("arch", arch), stop)...)
		wantError(t, err, "interrupted")
		if model := must(Fit(t.Context(), nil, digits, append(options, Resume())...)); model.Architecture != arch {
			t.Errorf("a run of %s went on with %s", arch, model.Architecture)
		}
	}
}

// These runs split JPEG photos by another decoder's thumbnails, and some pairs only just count as
// frames of one scene. A run is refused unless it has the very images that its checkpoint names.
func TestCheckpointsOfFormat1KeepTheirSplitOfPhotos(t *testing.T) {
	const folder = "testdata/format1/photos/"
	images := must(data.Open(folder + "photos.zip"))
	defer func() { check(t, images.Close()) }()
	for _, name := range []string{"hashes", "no-hashes", "fine-tune"} {
		path := filepath.Join(t.TempDir(), "run.ckpt")
		check(t, os.WriteFile(path, must(os.ReadFile(folder+name+".ckpt")), 0o600))
		var o outcome
		options := []Option{
			Set("precision", "fp32"), Augment(), Epochs(100), LearningRate(0.001), Set("hashes", name != "no-hashes"),
			Checkpoint(path), Resume(), Observe(Hooks{Note: func(text string) { o.notes += text }}),
		}
		resume := func(images *data.Set) (*nn.Model, error) {
			if name == "fine-tune" {
				return FineTune(t.Context(), must(nn.Load(folder+"source.zip")), images, options...)
			}
			return Fit(t.Context(), nil, images, append(options, Set("arch", folder+"../net.yaml"))...)
		}
		_, fewer := images.PerClass(1, 0)
		_, err := resume(fewer)
		wantError(t, err, "images changed")
		if _, err := resume(images); err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		o.wantNote(t, "Resuming from")
	}
}
