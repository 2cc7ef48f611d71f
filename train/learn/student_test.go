package learn

import (
	"math"
	"path/filepath"
	"slices"
	"testing"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/expect"
	"github.com/cnn/cnn/internal/servetest"
	"github.com/cnn/cnn/nn"
	"github.com/cnn/cnn/train"
)

func quickStudent(t *testing.T, more ...train.Option) []train.Option {
	return append(more, train.Student(servetest.Model(t, 2, "x", "y")), train.Epochs(2))
}

func TestTheStudentIsBuiltOnlyWhenAskedFor(t *testing.T) {
	plain, hurried, chosen := Config{}, Config{MinRate: 1}, Config{MinRate: 1, Kinds: []Kind{Tree}}
	for _, config := range []*Config{&plain, &hurried, &chosen} {
		must(config.complete())
	}
	expect.Equal(t, "kinds", [][]Kind{must(plain.kindsFor("build")), must(plain.kindsFor("build_student")), must(hurried.kindsFor("build"))},
		[][]Kind{{Linear, Tree, MLP, CNN}, {Student}, {Linear, Tree, MLP, CNN, Student}})
	_, err := chosen.kindsFor("build_student")
	wantError(t, err, "there is no command")
	wantError(t, Config{MinRate: math.NaN()}.Validate(), "images a second")
}

func TestTheStudentLearnsNoHeldOutImageFromTheStream(t *testing.T) {
	var stream []data.Example
	for seed := range 70 { // The first 60 are labelled too.
		stream = append(stream, data.Example{Class: "any", Read: func() ([]byte, error) { return stripe(1, seed), nil }})
	}
	l := openLearner(t, Config{MinRate: 1e-3, StudentOptions: quickStudent(t, train.Unlabelled(must(data.New(stream))))})
	teach(t, l, "cat", 1, 60)
	teach(t, l, "dog", 5, 60)
	b := wantOutcome(t, build(t, l, Student), "promoted")
	model := must(nn.Load(filepath.Join(l.config.Dir, b.File)))
	if b.TrainImages+b.HeldOutImages != 130 || slices.ContainsFunc(model.HeldOut, func(h data.Hash) bool { return slices.Contains(model.TrainedOn, h) }) {
		t.Errorf("%+v", b)
	}
}

func TestASlowModelIsNotPromoted(t *testing.T) {
	l := openLearner(t, Config{MinRate: 1e15})
	teach(t, l, "cat", 1, 60)
	teach(t, l, "dog", 5, 60)
	wantOutcome(t, build(t, l, Linear), "not promoted: it is too slow")
}

func TestABestThatIsTooSlowNeedNotBeBeaten(t *testing.T) {
	model := func(id string, wrong int, rate float64) scoredModel {
		truth := slices.Repeat([]string{"cat", "dog"}, 50)
		e := train.Score(truth, slices.Concat(slices.Repeat([]string{"dog", "cat"}, wrong/2), truth[wrong:]))
		return scoredModel{id: id, classes: truth[:2], scores: scores{now: e, then: e, reference: train.Score(nil, nil), rate: rate}}
	}
	c := comparison{rules: DefaultRules, minRate: 500, best: model("best", 2, 20)}
	c.candidates = []scoredModel{model("accurate", 0, 20), model("fast", 8, 900), model("poor", 14, 900)}
	expect.Equal(t, "the winner", c.winner().id, "fast")
	wantError(t, c.objection(c.candidates[2]), "over 88.00%")
	c.best.rate = 600
	expect.Equal(t, "the winner against a fast best", c.winner().id, "")
}
