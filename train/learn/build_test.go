package learn

import (
	"bytes"
	"image"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/infer"
	"github.com/cnn/cnn/internal/servetest"
	"github.com/cnn/cnn/nn"
	"github.com/cnn/cnn/nn/onnx"
	"github.com/cnn/cnn/train"
)

func TestEachKindIsAZipThatNeverSawTheHeldOutImages(t *testing.T) {
	l := openLearner(t, Config{Options: []train.Option{train.Epochs(2)}, StudentOptions: quickStudent(t)})
	teach(t, l, "cat", 1, 60)
	teach(t, l, "dog", 5, 60)
	teach(t, l, "dgo", 3, 2)
	check(t, l.Build(t.Context(), Kinds()...))
	builds, images := must(l.folder.Builds(t.Context())), must(must(data.Open(filepath.Join(l.config.Dir, imagesFolder))).Exclude("dgo"))
	for i, kind := range Kinds() {
		b := builds[i]
		model := must(nn.Load(filepath.Join(l.config.Dir, b.File)))
		e := must(train.Evaluate(t.Context(), model, images)) // This leaves out what the model trained on.
		if b.Kind != kind || b.Best != (kind == Linear) || e.Images != b.HeldOutImages || e.LeftOut != b.TrainImages || e.Accuracy != *b.Accuracy ||
			e.F1 != *b.F1 || e.F1 < 0.9 || !slices.Equal(model.Labels, []string{"cat", "dog"}) || !strings.Contains(b.Evaluation, "dog") {
			t.Errorf("the log has %+v, and the zip gives %+v", b, e)
		}
		if n := model.Novelty; n == nil || n.HeldOut < b.HeldOutImages || kind != CNN && kind != Student && n.HeldOut != b.HeldOutImages+b.TrainImages || e.Unfamiliar > 1 {
			t.Errorf("the %s finds %d of its own images unfamiliar, by %+v", kind, e.Unfamiliar, n)
		}
		if kind == Tree {
			_, err := train.FineTune(t.Context(), model, images)
			wantError(t, err, `"tree1" is a decision tree`)
			wantError(t, onnx.Export(model, filepath.Join(t.TempDir(), "tree.onnx")), `"tree1" is a decision tree`)
		}
	}
	classes, _, err := l.folder.Classes(t.Context())
	if check(t, err); classes[0].Waiting || !classes[1].Waiting || classes[1].Label != "dgo" {
		t.Errorf("the classes are %v", classes)
	}
}

func TestFeaturesAreComputedOnceAcrossRestartsAndCorrections(t *testing.T) {
	var log bytes.Buffer
	config := Config{Dir: t.TempDir(), Log: slog.New(slog.NewTextHandler(&log, nil))}
	l := openLearner(t, config)
	teach(t, l, "cat", 1, 60)
	teach(t, l, "dog", 5, 60)
	build(t, l, Linear)
	_, err := Open(t.Context(), l.config)
	wantError(t, err, "another learner")
	check(t, l.Close())

	l = openLearner(t, config)
	teach(t, l, "cat", 1, 70)
	teach(t, l, "cat", 5, 3)
	build(t, l, Tree)
	for _, want := range []string{"computed=120 reused=0", "computed=10 reused=120"} {
		if !strings.Contains(log.String(), want) {
			t.Errorf("the log lacks %q:\n%s", want, &log)
		}
	}
}

func TestWrongLabelsDoNotReplaceTheBestUnlessAPersonSaysSo(t *testing.T) {
	l := openLearner(t, Config{Keep: 1})
	wantOutcome(t, build(t, l, Linear), "failed: two classes")
	teach(t, l, "cat", 1, 60)
	teach(t, l, "dog", 5, 60)
	first := wantOutcome(t, build(t, l, Linear), "promoted")
	wantOutcome(t, build(t, l, Linear), "it scores 100.00% and the best 100.00%")
	teach(t, l, "emu", 3, 60)
	second := wantOutcome(t, build(t, l, Linear), "promoted")

	teach(t, l, "dog", 1, 60)
	teach(t, l, "cat", 5, 60)
	swapped := wantOutcome(t, build(t, l, Linear), "by the labels at the last promotion")
	check(t, l.folder.Promote(swapped.ID[:8]))
	teach(t, l, "fox", 7, 60)
	wantOutcome(t, build(t, l, Linear), "promoted") // The swapped labels are now the trusted ones.

	for _, want := range []Build{swapped, second, first} {
		check(t, l.folder.Rollback())
		if got := best(t, l); got.ID != want.ID || !got.Pinned {
			t.Fatalf("rolled back to %+v, want %s", got, want.ID)
		}
	}
	wantError(t, l.folder.Rollback(), "no earlier best")
	teach(t, l, "cat", 1, 60)
	teach(t, l, "dog", 5, 60)
	last := wantOutcome(t, build(t, l, Linear), "the best is pinned")
	files := must(filepath.Glob(filepath.Join(l.config.Dir, infer.ModelsFolder, "*")))
	if want := []string{infer.BuildPath(l.config.Dir, first.ID), infer.BuildPath(l.config.Dir, last.ID)}; !slices.Equal(files, slices.Sorted(slices.Values(want))) {
		t.Errorf("pruning left %q, want %q", files, want)
	}
	wantError(t, l.folder.Pin(second.ID), "pruned")
	check(t, l.folder.Unpin())
	wantOutcome(t, build(t, l, Linear), "promoted")
}

func TestABaselineIsJudgedOnlyOnImagesThatItNeverSaw(t *testing.T) {
	var pictures []image.Image // A model knows these by their pixels, and the store has them as files.
	var labels []string
	for i := range 120 {
		pictures, labels = append(pictures, must(data.Decode(stripe(1+i%2*4, i/2)))), append(labels, []string{"cat", "dog"}[i%2])
	}
	seed, baseline := must(data.FromImages(pictures, labels)), servetest.Model(t, 2, "cat", "dog")
	baseline.TrainedOn = must(seed.Prepare(t.Context(), baseline.Preprocess, data.PrepareConfig{})).Hashes()
	l := openLearner(t, Config{})
	check(t, l.Seed(t.Context(), seed))
	check(t, l.SetBaseline(t.Context(), baseline))
	wantOutcome(t, build(t, l, Linear), `class "cat" has 0 held-out images`)
	teach(t, l, "cat", 1, 130)
	teach(t, l, "dog", 5, 130)
	if b := wantOutcome(t, build(t, l, Linear), "promoted"); b.HeldOutImages+b.TrainImages >= 260 {
		t.Errorf("it was scored on all %d held-out images", b.HeldOutImages)
	}

	teach(t, l, "emu", 1, 60)
	check(t, l.Seed(t.Context(), seed))
	check(t, l.SetBaseline(t.Context(), baseline))
	if len(must(os.ReadDir(l.store.folder("emu")))) != 60 || best(t, l).Kind != Linear {
		t.Error("starting again with the same flags undid a correction or a promotion")
	}
}

func TestABaselineWithNoImagesIsNotReplacedByWrongLabels(t *testing.T) {
	teacher := openLearner(t, Config{})
	for row, class := range []string{"cat", "dog", "emu"} {
		teach(t, teacher, class, 1+2*row, 60)
	}
	baseline := must(nn.Load(filepath.Join(teacher.config.Dir, build(t, teacher, Linear).File)))
	for name, c := range map[string]struct {
		labels  []string // of the rows of cats, dogs and emus, and of one more
		seeded  bool     // with images that the baseline trained on
		outcome string
	}{
		"shifted":            {[]string{"dog", "emu", "cat"}, false, `the best knows as "cat" for "dog"`},
		"two swapped":        {[]string{"cat", "emu", "dog", "fox"}, false, `the best knows as "dog" for "emu"`},
		"shifted after seed": {[]string{"dog", "emu", "cat"}, true, `the best knows as "cat" for "dog"`},
		"right":              {[]string{"cat", "dog", "emu", "fox"}, false, "promoted"},
	} {
		t.Run(name, func(t *testing.T) {
			l, model := openLearner(t, Config{}), *baseline
			if c.seeded {
				check(t, l.Seed(t.Context(), must(data.Open(filepath.Join(teacher.config.Dir, imagesFolder)))))
				for _, e := range l.readable(t.Context(), must(l.store.snapshot())) {
					model.TrainedOn = append(slices.Clip(model.TrainedOn), e.hashes[0])
				}
			}
			check(t, l.SetBaseline(t.Context(), &model))
			for row, label := range c.labels {
				teach(t, l, label, 1+2*row, 130)
			}
			if b := wantOutcome(t, build(t, l, Linear), c.outcome); b.Best != (name == "right") {
				t.Errorf("the outcome is %q", b.Outcome)
			}
		})
	}
}

func TestObjections(t *testing.T) {
	// model is right on so many of 200 images of each class, now and by the trusted labels.
	model := func(classes string, now, then int) scoredModel {
		score := func(classes string, right int) *train.Evaluation {
			var truth, predicted []string
			for _, class := range strings.Split(classes, "") {
				truth = append(truth, slices.Repeat([]string{class}, 200)...)
				predicted = slices.Concat(predicted, slices.Repeat([]string{class}, right), slices.Repeat([]string{"?"}, 200-right))
			}
			return train.Score(truth, predicted)
		}
		return scoredModel{id: "id", classes: strings.Split(classes, ""), scores: scores{now: score(classes, now), then: score("abc", then), reference: train.Score(nil, nil)}}
	}
	c := &comparison{best: model("abc", 180, 190), byAccuracy: true, rules: DefaultRules}
	for _, candidate := range []scoredModel{model("abc", 181, 190), model("abcd", 181, 189), model("xy", 181, 190)} {
		check(t, c.objection(candidate))
	}
	wantError(t, c.objection(model("abc", 180, 200)), "it scores 90.00%")
	wantError(t, c.objection(model("abc", 200, 189)), "at the last promotion")
	wantError(t, c.objection(model("abcd", 200, 185)), "at the last promotion")
	wantError(t, c.objection(model("ab", 200, 200)), `such as "c"`)
}

func TestADamagedImageOrBestCostsNoMoreThanItself(t *testing.T) {
	l := openLearner(t, Config{})
	teach(t, l, "cat", 1, 60)
	teach(t, l, "dog", 5, 60)
	check(t, os.Truncate(must(filepath.Glob(filepath.Join(l.store.folder("cat"), "*")))[0], 20))
	first := wantOutcome(t, build(t, l, Linear), "promoted")
	check(t, os.Truncate(infer.BuildPath(l.config.Dir, first.ID), 20))
	if wantOutcome(t, build(t, l, Linear), "failed: the best model"); best(t, l).ID != first.ID || first.TrainImages+first.HeldOutImages != 119 {
		t.Errorf("the best is %+v", best(t, l))
	}
}

func TestTheSchemaIsVersioned(t *testing.T) {
	path := filepath.Join(t.TempDir(), "odd ?#% name.db")
	check(t, must(openDatabase(t.Context(), path, "a", "CREATE TABLE a (x)")).Close())
	db := must(openDatabase(t.Context(), path, "a", "CREATE TABLE a (x)", "ALTER TABLE a ADD y"))
	must(db.ExecContext(t.Context(), "INSERT INTO a VALUES (1, 2)"))
	check(t, db.Close())
	must(os.Stat(path))
	_, err := openDatabase(t.Context(), path, "a", "CREATE TABLE a (x)")
	wantError(t, err, "install a newer cnn")
}

func TestABaselineWhoseNumberedOutputsMayBeInAnotherOrderIsRefused(t *testing.T) {
	l, model := openLearner(t, Config{}), servetest.Model(t, 2, strings.Fields("0 1 2 3 4 5 6 7 8 9 10 11")...)
	model.Unlabelled = true
	wantError(t, l.SetBaseline(t.Context(), model), "--onnx-labels")
}
