package train

import (
	"image"
	"image/color"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/infer"
	"github.com/cnn/cnn/nn"
)

// The ranks are the highest k that a binomial count of so many images at 0.05 reaches with a chance of 0.75, or else 1.
func TestToleranceLimitTakesTheRightRank(t *testing.T) {
	for images, rank := range map[int]int{10: 1, 28: 1, 52: 1, 53: 2, 100: 3, 200: 8, 1000: 45} {
		missed := make([]float32, min(images, 100))
		for i := range missed {
			missed[len(missed)-1-i] = float32(i+1) / 200
		}
		if got := toleranceLimit(missed, images, 0.95); int(200*got) != rank {
			t.Errorf("the limit of %d images lies above %d of them, want %d", images, int(200*got), rank)
		}
	}
	if got := toleranceLimit([]float32{0.25, 0.25, 0.25}, 30, 0.95); got > 0.25 {
		t.Errorf("a limit of %g loses three images that tie", got)
	}
}

// The margins of the two classes are normal, so a threshold's true recall is known exactly.
func TestRecallIsMetOnNewImagesAndReportedWithoutFlattery(t *testing.T) {
	const draws = 400
	random, s := rand.New(rand.NewPCG(1, 1)), must(newSettings([]Option{Recall("defect", 0.95)}))
	for _, images := range []int{30, 100, 400} {
		var actual, reported, met float64
		for range draws {
			var sample labelSample
			for i := range 2 * images {
				sample.add([]float32{0, float32(random.NormFloat64()) + float32(i%2) - 0.5}, []int{i % 2})
			}
			cost := s.setThresholds(&nn.Model{Labels: []string{"good", "defect"}}, sample)[0]
			recall := distuv.Normal{Mu: 0.5, Sigma: 1}.Survival(math.Log(float64(cost.Threshold / (1 - cost.Threshold))))
			if actual, reported = actual+recall/draws, reported+ratio(cost.Caught, cost.Images)/draws; recall >= 0.95 {
				met++
			}
		}
		if actual < 0.95 || actual > 0.975 || met < 0.7*draws || reported > actual+0.004 {
			t.Errorf("on %d images the mean recall is %.3f, reported as %.3f, and %g of %d meet the target", images, actual, reported, met, draws)
		}
	}
}

// faint makes pictures that are hard to tell apart: a defect's patch is only a little brighter, on average.
func faint(count int, seed uint64) *data.Set {
	return drawn(func(picture *image.RGBA, class string, random *rand.Rand) {
		level := uint8(100 + random.IntN(100))
		if class == "defect" {
			level += 50
		}
		fill(picture, 4, 4, 8, 8, color.Gray{level})
	}, 16, count, seed, "defect", "good")
}

// predictions runs a set through a predictor.
func predictions(t *testing.T, model *nn.Model, images *data.Set, options ...infer.Option) (all []infer.Prediction) {
	predictor := must(infer.New(model, options...))
	for i := range images.Len() {
		all = append(all, must(predictor.PredictImage(t.Context(), must(images.Image(i)))))
	}
	return all
}

func TestEveryWayOfSettingRecallCatchesNewImages(t *testing.T) {
	images, fresh := faint(250, 1), faint(300, 2)
	var costs []RecallCost
	target, observe := Recall("defect", 0.95), Observe(Hooks{Recall: func(told []RecallCost) { costs = told }})
	plain := must(Fit(t.Context(), tinyNet(), images, quickly(Epochs(2))...))
	trained := must(Fit(t.Context(), tinyNet(), images, quickly(Epochs(2), target, observe)...))
	later, laterCosts, err := SetRecall(t.Context(), plain, images, target)
	check(t, err)
	if costs[0].Images != 50 || costs[0].Caught != laterCosts[0].Caught || costs[0].FalseAlarms != laterCosts[0].FalseAlarms || plain.Recall != nil {
		t.Errorf("training gives %+v, and setting it later %+v", costs, laterCosts)
	}
	if again := must(Evaluate(t.Context(), trained, images)); again.Accuracy != trained.Scores.Accuracy || again.Accuracy != later.Scores.Accuracy {
		t.Errorf("the models record %g and %g, but score %g", trained.Scores.Accuracy, later.Scores.Accuracy, again.Accuracy)
	}
	head := must(FineTune(t.Context(), plain, faint(100, 3), Freeze(nn.Backbone), HoldOut(0), target, observe))
	if costs[0].Images != 100 {
		t.Errorf("cross-validation gave %+v", costs)
	}
	for name, model := range map[string]*nn.Model{"plain": plain, "trained": trained, "later": later, "head": head} {
		scores := must(Evaluate(t.Context(), model, fresh))
		if recall := scores.PerClass[0].Recall; (recall >= 0.92) == (model == plain) {
			t.Errorf("%s catches %.3f", name, recall)
		}
		for i, got := range predictions(t, model, scores.Scored, infer.Top(1)) {
			want := scores.Answers[i].Predicted
			if !slices.Equal(got.Top, []infer.Class{{Label: model.Labels[want], Probability: got.Probabilities[want]}}) || got.Label != got.Top[0].Label {
				t.Fatalf("%s predicts %+v where it was scored on %s", name, got, model.Labels[want])
			}
		}
	}
}

func TestARecallThatCannotBeSetIsRefusedBeforeTraining(t *testing.T) {
	started := Observe(Hooks{Start: func(Plan) { t.Error("the run started") }})
	for want, options := range map[string][]Option{
		"no such class": {Recall("scratch", 0.9)}, "under 1": {Recall("defect", 1)}, "such as": {Set("recall", "0.95")},
		"hold some out": {Recall("defect", 0.9), HoldOut(0)},
	} {
		_, err := Fit(t.Context(), tinyNet(), faint(5, 1), quickly(append(options, started)...)...)
		wantError(t, err, "recall", want)
	}
}

func TestRecallLowersOnlyItsOwnLabelsThreshold(t *testing.T) {
	model, sample := &nn.Model{Labels: []string{"a", "b"}, MultiLabel: true}, labelSample{}
	for i := range 30 {
		sample.add([]float32{0, float32(i - 2)}, []int{0, 1})
	}
	costs := must(newSettings([]Option{Recall("b", 0.95)})).setThresholds(model, sample)
	if want := 1 / (1 + math.Exp(2)); model.LabelThreshold(0) != 0.5 || math.Abs(float64(model.LabelThreshold(1))-want) > 1e-3 || costs[0].Caught != 29 {
		t.Errorf("the thresholds are %v, at a cost of %+v", model.LabelThresholds, costs)
	}
}

func TestAMultiLabelRunHasNoveltyAndRecall(t *testing.T) {
	var costs []RecallCost
	var scores *Evaluation
	observe := Observe(Hooks{Recall: func(told []RecallCost) { costs = told }, Scored: func(e *Evaluation) { scores = e }})
	model := must(Fit(t.Context(), tinyNet(), colourMixtures(30, 1), quickly(Epochs(1), Recall("red", 0.9), observe)...))
	red := scores.PerClass[slices.Index(model.Labels, "red")]
	if red.Threshold != costs[0].Threshold || red.Recall != ratio(costs[0].Caught, costs[0].Images) || model.Novelty.HeldOut != scores.Images {
		t.Errorf("the cost is %+v, the score %+v, and %d images set novelty", costs, red, model.Novelty.HeldOut)
	}
}

func TestWhatTheSourceTrainedOnSetsNoThreshold(t *testing.T) {
	images := faint(100, 1)
	source := must(Fit(t.Context(), tinyNet(), images, quickly(Epochs(2))...))
	var costs []RecallCost
	observe := Observe(Hooks{Recall: func(told []RecallCost) { costs = told }})
	model := must(FineTune(t.Context(), source, images, Freeze(nn.Backbone), Recall("defect", 0.9), observe))
	if costs[0].Images+costs[0].Others != model.Scores.Images {
		t.Errorf("%d images are held out, but the threshold has %+v", model.Scores.Images, costs)
	}
}

func TestAResumedHeadGetsTheSameThreshold(t *testing.T) {
	source, images := colourModel(t), faint(700, 1) // More are held out than one batch scores.
	options := []Option{Freeze(nn.Backbone), Recall("defect", 0.95), Checkpoint(filepath.Join(t.TempDir(), "run.ckpt"))}
	unbroken := must(FineTune(t.Context(), source, images, options...))
	ctx, stop := stopAfter(t, 1)
	_, err := FineTune(ctx, source, images, append(options, stop)...)
	wantError(t, err, "interrupted")
	if resumed := must(FineTune(t.Context(), source, images, append(options, Resume())...)); !slices.Equal(resumed.Recall, unbroken.Recall) {
		t.Errorf("resumed, the thresholds are %v; unbroken, %v", resumed.Recall, unbroken.Recall)
	}
}

func TestAThresholdSetOnOneClassLeavesNoScore(t *testing.T) {
	images := faint(40, 2)
	defects := images.Subset([]int{0, 1, 2, 3, 4, 5})
	model, _, err := SetRecall(t.Context(), must(Fit(t.Context(), tinyNet(), faint(40, 1), quickly(Epochs(1))...)), defects, Recall("defect", 0.5))
	if check(t, err); model.Scores != nil {
		t.Errorf("the model records %+v", model.Scores)
	}
}
