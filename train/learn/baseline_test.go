package learn

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/servetest"
	"github.com/cnn/cnn/nn"
	"github.com/cnn/cnn/train"
)

// catsAndDogsSet has so many of each, under names such as cat/3.png.
func catsAndDogsSet(count int) *data.Set {
	var examples []data.Example
	for i := range 2 * count {
		class := []string{"cat", "dog"}[i%2]
		read := func() ([]byte, error) { return stripe(1+i%2*4, i/2), nil }
		examples = append(examples, data.Example{Name: fmt.Sprintf("%s/%d.png", class, i/2), Class: class, Read: read})
	}
	return must(data.New(examples))
}

func TestANewClassNeedsOnlyItsOwnImages(t *testing.T) {
	for _, heldOut := range []float64{0.2, 0} { // the share that the baseline has not trained on
		seed, l := catsAndDogsSet(25), openLearner(t, Config{})
		baseline := must(train.FineTune(t.Context(), servetest.Model(t, 1, "x", "y"), seed, train.Freeze(nn.Backbone), train.HoldOut(heldOut)))
		check(t, l.Seed(t.Context(), seed))
		check(t, l.SetBaseline(t.Context(), baseline))
		if b := best(t, l); b.HeldOutImages != int(50*heldOut) || (b.Accuracy == nil) != (heldOut == 0) {
			t.Errorf("the baseline is %+v", b)
		}
		if heldOut == 0 {
			wantOutcome(t, build(t, l, Linear), "needs 5; send about 25 new images")
		}
		check(t, l.Close())

		l = openLearner(t, Config{Dir: l.config.Dir})
		teach(t, l, "emu", 3, 60)
		b := wantOutcome(t, build(t, l, Linear), "promoted")
		if heldOut > 0 && (b.Accuracy == nil || b.Unscored != nil) {
			t.Errorf("every class had images, but the build is %+v", b)
		}
		if heldOut == 0 && (b.Accuracy != nil || b.F1 != nil || !slices.Equal(b.Unscored, []string{"cat", "dog"}) || !strings.Contains(b.Evaluation, "emu")) {
			t.Errorf("only emus were scored, but the build is %+v", b)
		}
	}
}

func TestANewClassMayNotCostTheOldOnes(t *testing.T) {
	emus := slices.Repeat([]string{"emu"}, 10)
	cats := func(right int) *train.Evaluation {
		all := slices.Repeat([]string{"cat"}, 20)
		return train.Score(all, slices.Concat(all[:right], emus[:20-right]))
	}
	none := train.Score(nil, nil)
	c := &comparison{rules: DefaultRules, best: scoredModel{id: "best", classes: []string{"cat"}, scores: scores{now: none, then: none, reference: cats(20)}}}
	candidate := func(right int) scoredModel {
		return scoredModel{classes: []string{"cat", "emu"}, scores: scores{now: train.Score(emus, emus), then: none, reference: cats(right)}}
	}
	check(t, c.objection(candidate(19)))
	wantError(t, c.objection(candidate(15)), `needs 90.00%; for a fair comparison, send about 25 new images each of "cat"`)
}

func TestAnOlderLogGainsTheIDsAndLosesNothing(t *testing.T) {
	dir := copyOf(t, "testdata/released")
	check(t, must(openDatabase(t.Context(), filepath.Join(dir, logFile), "training_log", logSchema[:2]...)).Close())
	l := openLearner(t, Config{Dir: dir})
	if b := best(t, l); b.TrainImages != 13 || *b.F1 != 1 || b.Unscored != nil {
		t.Errorf("the best is %+v", b)
	}
	for _, want := range []int{0, 1, 1} {
		images := must(l.folder.Images(t.Context()))
		if len(images) != 20 || slices.ContainsFunc(images, func(image Image) bool {
			return len(image.IDs) != want || want > 0 && !strings.HasPrefix(image.IDs[0], image.Label+"/")
		}) {
			t.Errorf("each of 20 images should have %d ids: %v", want, images)
		}
		check(t, l.Seed(t.Context(), catsAndDogsSet(10)))
	}
}
