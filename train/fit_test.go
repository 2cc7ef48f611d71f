package train

import (
	"errors"
	"image"
	"image/color"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/data/sample"
	"github.com/cnn/cnn/internal/backend/device"
	"github.com/cnn/cnn/nn"
	"github.com/cnn/cnn/zoo"
)

func TestDefaultsLearnDigits(t *testing.T) {
	model := must(Fit(t.Context(), nil, must(sample.Digits()), Epochs(3)))
	wantAccuracy(t, model, 0.93)
	settings := string(model.History[0].Settings)
	if model.Architecture != "tiny" || !strings.Contains(settings, `"auto-flip":false`) || strings.Contains(settings, `flip,`) {
		t.Errorf("digits got %s with %s; want tiny and no flips", model.Architecture, settings)
	}
}

func TestDefaultsOnAllOfMNIST(t *testing.T) {
	folder := os.Getenv("CNN_DATASETS")
	if folder == "" || testing.Short() {
		t.Skip("it needs CNN_DATASETS to name a folder that holds mnist/, and no -short")
	}
	wantAccuracy(t, must(Fit(t.Context(), nil, must(data.Open(filepath.Join(folder, "mnist"))))), 0.992)
}

func TestDefaultsLearnFromTwentyImages(t *testing.T) {
	model := must(Fit(t.Context(), nil, patches(10, 1, "red", "blue"), Epochs(15), Size(8, 8)))
	if got := must(Evaluate(t.Context(), model, patches(20, 2, "red", "blue"))); got.Accuracy < 0.9 {
		t.Errorf("accuracy %g on new images", got.Accuracy)
	}
}

func TestSeedDecidesTheWeights(t *testing.T) {
	images := patches(20, 1, "red", "green")
	version := func(seed uint64) string {
		return must(Fit(t.Context(), tinyNet(), images, quickly(Seed(seed))...)).Version()
	}
	if first, again, other := version(1), version(1), version(2); first != again || first == other {
		t.Errorf("seeds 1, 1 and 2 gave weights %s, %s and %s", first, again, other)
	}
}

func TestPrecisionFollowsTheProcessor(t *testing.T) {
	if !device.CPU.Capabilities().BFloat16 {
		wantError(t, Check(Set("precision", "bf16")), "has no bf16", "fp32")
		return
	}
	network := nn.Sequential(nn.Conv(32, 1), nn.ReLU(), nn.Conv(64, 1), nn.ReLU(), tinyNet())
	images, versions := patches(20, 1, "red", "green"), map[string]string{}
	for _, precision := range []string{"auto", "bf16", "fp32"} {
		model := must(Fit(t.Context(), network, images, quickly(Set("precision", precision))...))
		wantAccuracy(t, model, 0.85)
		versions[precision] = model.Version()
	}
	if versions["auto"] != versions["bf16"] || versions["auto"] == versions["fp32"] {
		t.Errorf("auto should train in bf16 here, but the weights are %v", versions)
	}
}

func TestAnyBatchSizeTrainsAndScoresEachImageOnce(t *testing.T) {
	// The norm after the pool sees one value for each image, so a batch of one has no variance.
	network := nn.Sequential(nn.Conv(8, 3), nn.ReLU(), nn.GlobalAvgPool(), nn.BatchNorm(), nn.Dense(nn.Classes))
	images, heldOut := patches(11, 1, "red", "green", "blue"), patches(7, 2, "red", "green", "blue")
	for name, batch := range map[string]int{"one image left over": 16, "a short last batch": 10, "fewer images than a batch": 500} {
		t.Run(name, func(t *testing.T) {
			model := must(Fit(t.Context(), network, images, quickly(Batch(batch), Epochs(25), Validation(heldOut))...))
			wantAccuracy(t, model, 0.9)
			if model.Scores.Images != 21 || model.History[0].Images != 33 {
				t.Errorf("trained on %d images and scored %d, want 33 and 21", model.History[0].Images, model.Scores.Images)
			}
		})
	}
}

func TestStatisticsAreRightAfterOneStep(t *testing.T) {
	images := patches(8, 1, "red", "green")
	network := nn.Sequential(nn.Conv(4, 1), nn.BatchNorm(), nn.GlobalAvgPool(), nn.Dense(nn.Classes))
	model := must(Fit(t.Context(), network, images, quickly(Epochs(1), Batch(16), HoldOut(0), Set("scale", "unit"),
		LearningRate(0.5), Set("precision", "fp32"), Set("schedule", "constant"))...))

	var colour [3]float64 // The mean of a 1x1 convolution is that convolution of the mean colour.
	pixels := make([]float32, model.Preprocess.Len())
	for i := range images.Len() {
		check(t, model.Preprocess.FromImage(pixels, must(images.Image(i))))
		for k, value := range pixels {
			colour[k%3] += float64(value) / float64(16*16*images.Len())
		}
	}
	for filter, got := range weightsOf(model, model.Steps()[1].Name+".running_mean") {
		want := float64(weightsOf(model, "conv1.bias")[filter])
		for c, value := range colour {
			want += value * float64(weightsOf(model, "conv1.weight")[3*filter+c])
		}
		if math.Abs(float64(got)-want) > 1e-4 {
			t.Errorf("filter %d has a running mean of %g, and a true one of %g", filter, got, want)
		}
	}
}

// failingLoss becomes NaN after some batches.
type failingLoss struct{ batches int }

func (f *failingLoss) Loss(logits []float32, labels []int, gradient []float32) (float64, error) {
	if f.batches--; f.batches < 0 {
		return math.NaN(), nil
	}
	return crossEntropy{}.Loss(logits, labels, gradient)
}

func TestDivergenceStopsAndKeepsTheCheckpoint(t *testing.T) {
	images, path := patches(20, 1, "red", "green"), filepath.Join(t.TempDir(), "run.ckpt")
	model, err := Fit(t.Context(), tinyNet(), images, quickly(WithLoss(&failingLoss{5}), Checkpoint(path), Set("checkpoint-every", "1ns"))...)
	wantError(t, err, "NaN", "learning rate", "--lr", path)
	if model != nil || !errors.Is(err, ErrDiverged) {
		t.Errorf("got model %v and error %v", model, err)
	}
	if saved := must(nn.Load(path)); !strings.Contains(string(saved.Checkpoint), `"steps":5,`) {
		t.Errorf("the checkpoint is not that of the last step: %s", saved.Checkpoint)
	}
	for _, steps := range []Option{Batch(4), Batch(64)} { // In mid-run, and in the very last step.
		_, err = Fit(t.Context(), nn.Sequential(nn.Dense(8), nn.Dense(nn.Classes)), images,
			quickly(Epochs(1), steps, Set("optimizer", "sgd"), LearningRate(1e30))...)
		if !errors.Is(err, ErrDiverged) {
			t.Errorf("a rate of 1e30 gave %v", err)
		}
	}
}

func TestTheFrameIsKeptWhole(t *testing.T) {
	edges := func(seed uint64) *data.Set {
		return drawn(func(picture *image.RGBA, class string, random *rand.Rand) {
			fill(picture, 56*random.IntN(2), random.IntN(6), 8, 10, colours[class])
		}, 64, 30, seed, "red", "green")
	}
	model := must(Fit(t.Context(), tinyNet(), edges(1), quickly(Epochs(15))...))
	wantAccuracy(t, model, 0.9)

	model.Preprocess.Fit, model.Preprocess.CropFraction = data.Crop, 0.875 // As timm's models have it.
	wantAccuracy(t, must(FineTune(t.Context(), model, edges(2), Epochs(2))), 0.9)
}

func TestFlipsAreAddedOnlyWhereTheyKeepLabels(t *testing.T) {
	arrows := drawn(func(picture *image.RGBA, class string, random *rand.Rand) {
		x, y := random.IntN(6), 5+random.IntN(6)
		for i := range 10 {
			if half := i / 2; class == "left" {
				fill(picture, x+i, y-half, 1, 2*half+1, color.White)
			} else {
				fill(picture, x+9-i, y-half, 1, 2*half+1, color.White)
			}
		}
	}, 16, 60, 1, "left", "right")
	for images, want := range map[*data.Set]bool{arrows: false, patches(60, 1, "red", "green"): true} {
		flipped := false
		hooks := Hooks{Note: func(text string) { flipped = flipped || strings.Contains(text, "flips are added") }}
		wantAccuracy(t, must(Fit(t.Context(), tinyNet(), images, quickly(Epochs(15), Observe(hooks))...)), 0.95)
		if flipped != want {
			t.Errorf("%v: flips added is %t, want %t", images.Classes(), flipped, want)
		}
	}
}

func TestAmongManyClassesOnlyThoseThatTradePlacesStayUnflipped(t *testing.T) {
	for classes, want := range map[int][]int{30: {1, 3}, 10: nil} {
		e := &Evaluation{MeanClassAccuracy: 0.8, PerClass: slices.Repeat([]ClassScore{{Images: 10}}, classes)}
		for i := range classes {
			e.Confusion = append(e.Confusion, make([]int, classes))
			e.Confusion[i][i] = 10
		}
		e.Confusion[1], e.Confusion[3] = e.Confusion[3], e.Confusion[1]
		if safe, except := mirrorsAreSafe(e, false); safe != (want != nil) || !slices.Equal(except, want) {
			t.Errorf("of %d classes: safe is %t, but for %v", classes, safe, except)
		}
	}
}

func TestAClassGetsFlipsOnceItIsKnownInTheMirror(t *testing.T) {
	e := &Evaluation{Confusion: [][]int{
		{10, 0, 0, 0, 0}, // right only because the next is taken for it
		{9, 1, 0, 0, 0},
		{1, 0, 8, 0, 1}, // known
		{2, 2, 2, 2, 2}, // unknown, though it trades with none
		{0, 0, 0, 0, 10},
	}}
	for class, row := range e.Confusion {
		e.PerClass = append(e.PerClass, ClassScore{Images: 10, Recall: float64(row[class]) / 10})
	}
	if got := stillInDoubt(e, []int{0, 1, 2, 3}); !slices.Equal(got, []int{0, 1, 3}) {
		t.Errorf("classes %v stay unflipped", got)
	}
}

func TestTheLoaderFlipsAClassOnceItLeavesTheList(t *testing.T) {
	images := must(patches(1, 1, "red", "green").Prepare(t.Context(), data.Preprocess{Height: 16, Width: 16, Channels: 3}, data.PrepareConfig{}))
	r := &run{settings: must(newTrainingSettings(nil)), images: &split{train: images}}
	r.batch, r.state.Flips = 1, true
	for _, unflipped := range [][]int{{0, 1}, {1}} {
		r.state.Unflipped = unflipped
		var seen [2][2][]float32
		for epoch := range 2 {
			for batch, err := range must(r.loader()).Epoch(t.Context(), epoch, 0) {
				check(t, err)
				seen[batch.Labels[0]][epoch] = slices.Clone(batch.Images)
			}
		}
		for class, epochs := range seen {
			if same := slices.Equal(epochs[0], epochs[1]); same != slices.Contains(unflipped, class) {
				t.Errorf("with %v unflipped, class %d is the same in both epochs: %t", unflipped, class, same)
			}
		}
	}
}

func TestTimeBudgetRunsTheWholeSchedule(t *testing.T) {
	var last Progress
	hooks := Hooks{Step: func(p Progress) {
		if p.Done < last.Done {
			t.Errorf("the schedule went back from %g to %g", last.Done, p.Done)
		}
		last = p
	}}
	model := must(Fit(t.Context(), tinyNet(), patches(20, 1, "red", "green"), quickly(Epochs(1_000_000), Time(200*time.Millisecond), Observe(hooks))...))
	if epochs := len(model.History[0].Epochs); last.Done != 1 || epochs == 1_000_000 || model.Scores == nil {
		t.Errorf("ended at %g of the schedule after %d epochs, with scores %v", last.Done, epochs, model.Scores)
	}
}

func TestChoiceOfImages(t *testing.T) {
	images := patches(20, 1, "red", "green", "blue")
	for name, c := range map[string]struct {
		options    []Option
		train, val int
	}{
		"a fifth":    {nil, 48, 12},
		"a half":     {[]Option{HoldOut(0.5)}, 30, 30},
		"nothing":    {[]Option{HoldOut(0)}, 60, 0},
		"per class":  {[]Option{Set("per-class", 10)}, 24, 6},
		"the rest":   {[]Option{Set("per-class", 5), Set("val", "rest")}, 15, 45},
		"exclude":    {[]Option{Set("exclude", "blue")}, 32, 8},
		"no leakage": {[]Option{Validation(images)}, 60, 0},
	} {
		var plan Plan
		must(Fit(t.Context(), tinyNet(), images, append(quickly(Epochs(1), Observe(Hooks{Start: func(p Plan) { plan = p }})), c.options...)...))
		if plan.TrainImages != c.train || plan.ValImages != c.val {
			t.Errorf("%s: %d to train on and %d held out, want %d and %d", name, plan.TrainImages, plan.ValImages, c.train, c.val)
		}
	}
}

func TestStepAllocatesNothing(t *testing.T) {
	pre := data.Preprocess{Height: 28, Width: 28, Channels: 1}
	for _, optimiser := range []string{"sgd", "adamw", "muon"} {
		trainer := must(NewTrainer(formulaModel(t, must(zoo.Architecture("lenet5")), pre), Batch(4), Set("optimizer", optimiser)))
		images, labels := noise(4*pre.Len(), 1), []int{1, 2, 3, 4}
		if allocations := testing.AllocsPerRun(20, func() { must(trainer.Step(images, labels)) }); allocations > 0 {
			t.Errorf("%s: %g allocations in a step", optimiser, allocations)
		}
		_, err := trainer.Step(images, []int{1, 2, 3, 10})
		wantError(t, err, "from 0 to 9")
		_, err = trainer.Step(images[1:], labels)
		wantError(t, err, "784 values for each")
	}
}

func TestRecipeStagesRunInOrder(t *testing.T) {
	images, path := patches(10, 1, "red", "green"), filepath.Join(t.TempDir(), "recipe.yaml")
	losses := func(recipe string) (losses []float64) {
		check(t, os.WriteFile(path, []byte("size: 16\naugment: none\nlr: 0.01\n"+recipe), 0o600))
		for _, epoch := range must(Fit(t.Context(), tinyNet(), images, Recipe(path))).History[0].Epochs {
			losses = append(losses, epoch.Loss)
		}
		return losses
	}
	plain := losses("epochs: 3")
	for _, last := range []string{"augment: warp", "lr: 0.5"} {
		staged := losses("stages: [{epochs: 2}, {epochs: 1, " + last + "}]")
		if len(staged) != 3 || !slices.Equal(staged[:2], plain[:2]) || staged[2] == plain[2] {
			t.Errorf("with %s in the third epoch the losses are %v, and without it %v", last, staged, plain)
		}
	}
}

func TestOnlyACheckpointThatWasTriedIsCalledGood(t *testing.T) {
	images, path := patches(20, 1, "red", "green"), filepath.Join(t.TempDir(), "run.ckpt")
	diverge := func(goodSteps int, more ...Option) error {
		_, err := Fit(t.Context(), tinyNet(), images, quickly(append(more, WithLoss(&failingLoss{goodSteps}), Checkpoint(path))...)...)
		return err
	}
	wantError(t, diverge(5, Set("checkpoint-every", "1ns")), path+" holds these same weights")
	wantError(t, diverge(1, Resume()), "the last good checkpoint is "+path)
	if err := diverge(2); !errors.Is(err, ErrDiverged) || strings.Contains(err.Error(), path) {
		t.Errorf("a run that saved nothing says: %v", err)
	}
}
