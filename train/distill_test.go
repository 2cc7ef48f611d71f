package train

import (
	"context"
	"errors"
	"fmt"
	"image"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/data/sample"
	"github.com/cnn/cnn/internal/expect"
	"github.com/cnn/cnn/internal/mpi"
	"github.com/cnn/cnn/internal/mpi/mpitest"
	"github.com/cnn/cnn/nn"
	"github.com/cnn/cnn/nn/onnx"
	"github.com/cnn/cnn/zoo"
)

// colourTeacher knows four colours, and has seen no image that another test draws.
var colourTeacher = sync.OnceValue(func() *nn.Model {
	return must(Fit(context.Background(), tinyNet(), patches(40, 90, "red", "green", "blue", "yellow"), quickly(Epochs(10))...))
})

// pupil gives the options for a short run of a student with random weights, followed by more.
func pupil(more ...Option) []Option {
	untrained := must(nn.Build(tinyNet(), data.Preprocess{Height: 16, Width: 16, Channels: 3}, []string{"a", "b"}, nn.Seed(3)))
	return quickly(append([]Option{Student(untrained), Freeze(nn.None), Set("keep-statistics", false), Set("lowest-lr", 1)}, more...)...)
}

// watch collects what a distillation reports.
type watch struct {
	notes  string
	asked  map[string]int // the images that the teacher ran on, by task
	result Distillation
}

func (w *watch) option() Option {
	w.asked = map[string]int{}
	return Observe(Hooks{
		Note: func(text string) { w.notes += text + "\n" }, Distilled: func(d Distillation) { w.result = d },
		Working: func(task string, done, _ int) {
			if kind, found := strings.CutPrefix(task, "Running the teacher on "); found {
				w.asked[kind] = done
			}
		},
	})
}

func TestAStudentLearnsAClassThatOnlyUnlabelledImagesShow(t *testing.T) {
	file := filepath.Join(t.TempDir(), "teacher.onnx")
	check(t, onnx.Export(colourTeacher(), file))
	teacher, val := must(onnx.Import(file)), patches(12, 3, "red", "green", "blue")
	var w watch
	student := must(Distill(t.Context(), teacher, patches(4, 1, "red", "green", "blue"),
		pupil(Validation(val), Unlabelled(patches(30, 2, "red", "green", "blue", "yellow")), Epochs(10), w.option())...))
	expect.Equal(t, "classes", student.Labels, teacher.Labels)
	expect.Equal(t, "the teacher's work", w.asked, map[string]int{"held-out images": 36, "labelled images": 12, "unlabelled images": 120})
	fresh := must(Evaluate(t.Context(), student, patches(20, 4, "yellow")))
	if fresh.Accuracy < 0.9 || fresh.Unfamiliar > 4 {
		t.Errorf("of a class with no label it gets %g right, and finds %d unfamiliar", fresh.Accuracy, fresh.Unfamiliar)
	}

	own, theirs, agreed := must(Evaluate(t.Context(), student, val)), must(Evaluate(t.Context(), teacher, val)), 0
	for i, answer := range own.Answers {
		if answer.Predicted == theirs.Answers[i].Predicted {
			agreed++
		}
	}
	expect.Equal(t, "the comparison", []float64{student.Scores.Accuracy, w.result.Teacher.Accuracy, w.result.Agreement},
		[]float64{own.Accuracy, theirs.Accuracy, ratio(agreed, 36)})
	if run := student.History[0]; w.result.Unlabelled != 120 || run.Images != 132 || !strings.Contains(run.Teacher, teacher.Version()) ||
		student.Novelty.HeldOut != 36 || !strings.Contains(w.notes, "calibrated on 36") || !(w.result.ImagesPerSecond > 0) {
		t.Errorf("%+v\n%+v\n%s", w.result, run, w.notes)
	}
}

// photos draws pictures that are large enough to have fingerprints. Enlarged, they are near copies.
func photos(first, count, enlargement int, part data.Part) (examples []data.Example) {
	for n := first; n < first+count; n++ {
		random, class := rand.New(rand.NewPCG(uint64(n), 7)), []string{"red", "green"}[n%2]
		picture, cell := image.NewRGBA(image.Rect(0, 0, 64*enlargement, 64*enlargement)), 8*enlargement
		for i := range 64 {
			shade := colours[class]
			shade.B = uint8(random.IntN(256))
			shade.R, shade.G = shade.R/2+shade.B/2, shade.G/2+shade.B/2
			fill(picture, i%8*cell, i/8*cell, cell, cell, shade)
		}
		examples = append(examples, data.Example{Name: fmt.Sprint(n, "x", enlargement), Class: class, Image: picture, Part: part})
	}
	return examples
}

func TestNoHeldOutImageIsLearntUnlabelled(t *testing.T) {
	labelled := must(data.New(slices.Concat(photos(0, 8, 1, data.Train), photos(10, 4, 1, data.Validation), photos(20, 4, 1, data.Test))))
	elsewhere := must(data.New(photos(30, 2, 1, data.Train)))
	broken := data.Example{Name: "broken", Class: "any", Read: func() ([]byte, error) { return []byte("no image"), nil }}
	unlabelled := must(data.New(slices.Concat(
		photos(10, 2, 1, ""), photos(12, 2, 2, ""), photos(20, 2, 1, ""), photos(22, 2, 2, ""), photos(30, 2, 2, ""), // held out
		photos(0, 3, 1, ""), photos(40, 5, 1, ""), photos(40, 5, 1, ""), []data.Example{broken})))
	var w watch
	student := must(Distill(t.Context(), colourTeacher(), labelled, pupil(Epochs(1), Unlabelled(unlabelled), KeepOut(elsewhere), w.option())...))
	expect.Equal(t, "unlabelled images", []int{w.result.Unlabelled, w.asked["unlabelled images"]}, []int{5, 5})
	for _, text := range []string{"10 of 23 unlabelled images are left out", "Skipped broken", "takes over the teacher's calibration"} {
		if !strings.Contains(w.notes, text) {
			t.Errorf("the notes lack %q:\n%s", text, w.notes)
		}
	}
	expect.Equal(t, "test images left out", must(Evaluate(t.Context(), student, labelled)).LeftOut, 0)
	expect.Equal(t, "unlabelled images left out of a score", must(Evaluate(t.Context(), student, must(data.New(photos(40, 8, 1, ""))))).LeftOut, 5)
	if !slices.Contains(student.TrainedOn, colourTeacher().TrainedOn[0]) {
		t.Error("the student does not know what its teacher trained on")
	}
}

func TestTheTeacherIsAskedAboutWhatTheStudentIsUnsureOf(t *testing.T) {
	between := drawn(func(picture *image.RGBA, _ string, _ *rand.Rand) {
		fill(picture, 1, 1, 6, 6, colours["red"])
		fill(picture, 9, 9, 6, 6, colours["green"])
	}, 16, 12, 5, "both")
	var w watch
	student := must(Distill(t.Context(), colourTeacher(), patches(20, 1, "red", "green"), Student(colourTeacher()), Epochs(1), HoldOut(0),
		Unlabelled(patches(12, 2, "red", "green")), Unlabelled(between), TeacherImages(12), w.option()))
	expect.Equal(t, "the teacher's work", w.asked, map[string]int{"labelled images": 12, "unlabelled images": 12})
	if left := must(between.Prepare(t.Context(), student.Preprocess, data.PrepareConfig{})).Without(student.TrainedOn).Len(); left > 2 {
		t.Errorf("%d of 12 doubtful images were passed over for plain ones", left)
	}
}

func TestAResumedDistillationAsksNothingTwiceAndEndsTheSame(t *testing.T) {
	images, unlabelled := patches(10, 1, "red", "green"), patches(10, 2, "red", "green")
	var times []time.Time
	source := UnlabelledFrom(func(_ context.Context, _ int, asOf time.Time) (*data.Set, error) {
		times = append(times, asOf)
		return unlabelled, nil
	})
	options := func(more ...Option) []Option { return pupil(append(more, Epochs(2), TeacherImages(16))...) }
	unbroken := must(Distill(t.Context(), colourTeacher(), images, options(source)...))
	for stopAt, want := range map[string]map[string]int{
		"Running the teacher on held-out images": {"labelled images": 16, "unlabelled images": 16},
		"Running the teacher on labelled images": {"unlabelled images": 16},
		"a step":                                 {},
	} {
		ctx, cancel := context.WithCancel(t.Context())
		stop := func(task string, _, _ int) {
			if task == stopAt {
				cancel()
			}
		}
		checkpoint := Checkpoint(filepath.Join(t.TempDir(), "run.ckpt"))
		times = nil
		_, err := Distill(ctx, colourTeacher(), images, options(source, checkpoint, Observe(Hooks{Working: stop, Step: func(Progress) { stop("a step", 0, 0) }}))...)
		if _, ok := errors.AsType[*Interrupted](err); !ok {
			t.Fatalf("stopped at %s: %v", stopAt, err)
		}
		var w watch
		resumed := must(Distill(t.Context(), colourTeacher(), images, options(source, checkpoint, Resume(), w.option())...))
		expect.Equal(t, "after "+stopAt, []any{summary(resumed), w.asked, times[1].Equal(times[0])}, []any{summary(unbroken), want, true})

		_, err = Distill(t.Context(), colourTeacher(), images, options(Unlabelled(patches(10, 3, "red", "green")), checkpoint, Resume())...)
		wantError(t, err, "cannot resume", "16 unlabelled images")
		_, err = Distill(t.Context(), unbroken, images, options(source, checkpoint, Resume())...)
		wantError(t, err, "the teacher changed")
	}
}

func TestRanksDistilAsOneProcess(t *testing.T) {
	run := func(ranks *mpi.Group) (*nn.Model, error) {
		student := must(nn.Build(plainNet(), data.Preprocess{Height: 16, Width: 16, Channels: 3}, []string{"a", "b"}))
		return Distill(t.Context(), colourTeacher(), patches(10, 1, "red", "green"), Student(student), Unlabelled(patches(10, 2, "red", "blue")),
			Epochs(2), Set("precision", "fp32"), Across(&Ranks{ranks}))
	}
	models, errs := mpitest.Run(2, run)
	wantSameLosses(t, agreed(t, models, errs), must(run(nil)))
}

func TestATimeBudgetStopsTheTeacher(t *testing.T) {
	var w watch
	student := must(Distill(t.Context(), colourTeacher(), patches(10, 1, "red", "green"),
		pupil(Unlabelled(patches(200, 2, "red", "green")), Time(time.Nanosecond), w.option())...))
	if w.result.Unlabelled >= 400 || !strings.Contains(w.notes, "of 400 unlabelled images") || len(student.History[0].Epochs) != 1 {
		t.Errorf("%+v\n%s", w.result, w.notes)
	}
}

func TestAStudentGetsThresholdsOfItsOwn(t *testing.T) {
	teacher := must(Fit(t.Context(), tinyNet(), colourMixtures(20, 1), quickly(Epochs(12))...))
	var w watch
	student := must(Distill(t.Context(), teacher, colourMixtures(3, 2),
		pupil(Validation(colourMixtures(6, 3)), Unlabelled(colourMixtures(20, 4)), Epochs(12), w.option())...))
	if !student.MultiLabel || student.Scores.MeanAveragePrecision < 0.95 || w.result.Agreement < 0.7 || !strings.Contains(w.notes, "chosen on 42 images") ||
		w.result.Teacher.MeanAveragePrecision != must(Evaluate(t.Context(), teacher, colourMixtures(6, 3))).MeanAveragePrecision {
		t.Errorf("%+v\n%+v\n%s", student.Scores, w.result, w.notes)
	}
	if folders := must(Distill(t.Context(), teacher, patches(8, 1, "red", "green"), pupil(Epochs(1), Unlabelled(colourMixtures(2, 4)))...)); !folders.MultiLabel {
		t.Error("on class folders, the student is not multi-label")
	}

	catching := must(colourTeacher().Clone())
	catching.Recall = []nn.RecallThreshold{{Class: "red", Target: 0.9, Threshold: 0.123}, {Class: "blue", Target: 0.9, Threshold: 0.123}}
	student = must(Distill(t.Context(), catching, patches(30, 1, "red", "green"), pupil(Epochs(2), w.option())...))
	if got := student.Recall; len(got) != 1 || got[0].Class != "red" || got[0].Target != 0.9 || got[0].Threshold == 0.123 ||
		!strings.Contains(w.notes, "lack the teacher's threshold for blue=0.9") {
		t.Errorf("%+v\n%s", got, w.notes)
	}
}

func TestDistillRefusesWhatCannotWork(t *testing.T) {
	images := patches(4, 1, "red", "green")
	for want, run := range map[string]struct {
		images  *data.Set
		options []Option
	}{
		`the teacher: the model does not know the class "grey"`: {patches(4, 1, "red", "grey"), nil},
		"this data is multi-label":                              {colourMixtures(2, 1), nil},
		"leave out --to":                                        {images, pupil(Set("arch", "tiny"))},
		"for fine-tuning":                                       {images, pupil(Freeze("auto"))},
		"cannot be negative":                                    {images, pupil(TeacherImages(-1))},
	} {
		_, err := Distill(t.Context(), colourTeacher(), run.images, run.options...)
		wantError(t, err, want)
	}
}

func TestTheDefaultStudentOfDigitsNeedsNoDownload(t *testing.T) {
	teacher := must(zoo.Open(t.Context(), "zoo/lenet5"))
	digits, _ := must(sample.Digits()).Only(data.Train).PerClass(10, 1)
	student := must(Distill(t.Context(), teacher, digits, Epochs(1)))
	expect.Equal(t, "the student", []any{student.History[len(student.History)-1].From, student.Preprocess}, []any{digitStudent, teacher.Preprocess})
}

func TestTheStudentsSizeFollowsTheImages(t *testing.T) {
	sizeFor := func(side, height, width int) size {
		return studentSize(side, data.Profile{Height: height, Width: width})
	}
	expect.Equal(t, "sizes", []size{sizeFor(128, 200, 200), sizeFor(128, 260, 300), sizeFor(128, 4000, 3000), sizeFor(96, 16, 24)},
		[]size{{128, 128}, {128, 160}, {160, 128}, {96, 96}})
}

func TestTheStudentsLoss(t *testing.T) {
	logits := []float32{0.5, -1, 2, 1, 0, -2, 3, 1, 0.25}
	want := targets{classes: []int{2, 0, 1}, labels: [][]int{{2}, {0}, {}}, rows: []int{0, 1, 2}}
	// The values are from PyTorch's cross_entropy, binary_cross_entropy_with_logits and mse_loss.
	for kind, value := range map[nn.OutputKind]float64{nn.OneClass: 3.102017, nn.MultiLabel: 4.761907} {
		soft := softTargets{kind: kind, logits: [][]float32{{1, -2, 1}, nil, {-1, 3, -2}}, labelled: 2, energy: 10}
		objective, gradient, unused := soft.objective(logLoss[kind](0)), make([]float32, 9), make([]float32, 9)
		if loss := must(objective(logits, want, gradient)); math.Abs(loss-value) > 1e-5 {
			t.Errorf("the %s loss is %v, want %v", kind, loss, value)
		}
		for k := range logits {
			at := func(step float32) float64 {
				moved := slices.Clone(logits)
				moved[k] += step
				return must(objective(moved, want, unused))
			}
			if slope := (at(0.01) - at(-0.01)) / 0.02; math.Abs(slope-float64(gradient[k])) > 1e-3 {
				t.Errorf("%s: the gradient by logit %d is %g, and the slope %g", kind, k, gradient[k], slope)
			}
		}
	}
}
