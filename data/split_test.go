package data

import (
	"fmt"
	"image"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cnn/cnn/internal/datatest"
	"github.com/cnn/cnn/internal/expect"
	"github.com/cnn/cnn/internal/imaging"
	"github.com/cnn/cnn/internal/setting"
)

func split(t *testing.T, set *Set, config SplitConfig) (train, val *Set) {
	t.Helper()
	train, val, err := set.Split(config)
	expect.NoError(t, err)
	return train, val
}

func TestSplitsAreStratifiedAndLoseAndRepeatNothing(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for seed := range uint64(25) {
		counts := []int{10, 1 + random.IntN(3), 1 + random.IntN(60), 1 + random.IntN(20)}
		if seed == 0 {
			counts = []int{800, 30}
		}
		set, config := scenes(t, counts...), SplitConfig{Fraction: 0.05 + 0.9*random.Float64(), Seed: seed}
		train, val := split(t, set, config)
		expect.Equal(t, "images", slices.Sorted(slices.Values(append(train.names(), val.names()...))), slices.Sorted(slices.Values(set.names())))
		for label, count := range counts {
			expect.Equal(t, "held out", val.Counts()[label], min(max(int(math.Round(config.Fraction*float64(count))), 1), count-1))
		}
		_, again := split(t, set, config)
		expect.Equal(t, "with the same seed", again.names(), val.names())
	}
	_, one := split(t, scenes(t, 50, 50), SplitConfig{Seed: 1})
	_, two := split(t, scenes(t, 50, 50), SplitConfig{Seed: 2})
	if slices.Equal(one.names(), two.names()) {
		t.Error("the seed makes no difference")
	}
}

// apart fails if some key is on both sides.
func apart(t *testing.T, train, val *Set, key func(item) any) {
	t.Helper()
	for _, held := range val.items {
		if slices.ContainsFunc(train.items, func(it item) bool { return key(it) == key(held) }) {
			t.Fatalf("%s is held out, but %v is trained on", held.Name, key(held))
		}
	}
}

func TestCopiesStayOnOneSideAndConflictsAreListed(t *testing.T) {
	content := datatest.Files{"b/odd.jpg": datatest.JPEG(datatest.Scene(0, 16, 16))}
	for i := range 40 {
		content[fmt.Sprintf("%c/%d.jpg", "ab"[i%2], i)] = datatest.JPEG(datatest.Scene(i%20, 16, 16))
	}
	set := load(t, content.Write(t))
	for seed := range uint64(10) {
		train, val := split(t, set, SplitConfig{Seed: seed})
		apart(t, train, val, func(it item) any { return it.hash })
	}
	report := set.Report()
	expect.Equal(t, "duplicates, conflicts", []int{len(report.Duplicates), len(report.Conflicts)}, []int{20, 1})
	expect.Mentions(t, report.Warnings(), "label conflict", "odd.jpg", "20 groups of duplicates")
}

// frameOf is a noisy view of a scene from a camera that drifts a pixel a frame.
func frameOf(seed, number int) image.Image {
	view := datatest.Scene(seed, 80, 64)
	random := rand.New(rand.NewPCG(uint64(seed), uint64(number)))
	for i := range view.Pix {
		if i%4 != 3 {
			view.Pix[i] += uint8(random.IntN(16))
		}
	}
	return view.SubImage(image.Rect(number, 0, number+64, 64))
}

func TestRunsOfFramesStayOnOneSide(t *testing.T) {
	for _, shuffled := range []bool{false, true} {
		var examples []Example
		for run := range 20 {
			for number := range 6 {
				examples = append(examples, Example{Name: fmt.Sprint(run), Class: fmt.Sprint(run % 2), Image: frameOf(run, number)})
			}
		}
		if shuffled {
			rand.New(rand.NewPCG(1, 1)).Shuffle(len(examples), func(i, j int) { examples[i], examples[j] = examples[j], examples[i] })
		}
		set := prepare(t, must(New(examples)), tiny)
		train, val := split(t, set, SplitConfig{})
		apart(t, train, val, func(it item) any { return it.Name })
		expect.Equal(t, "held out", val.Counts(), []int{12, 12})
		expect.Equal(t, "runs", len(set.Report().LookAlikes), 20)
	}
}

func TestOneSceneThroughoutIsStillSplit(t *testing.T) {
	var examples []Example
	for i := range 60 {
		img := datatest.Scene(1, 16, 16)
		img.Pix[4*i]++
		examples = append(examples, Example{Class: []string{"good", "flawed"}[i/50], Image: img})
	}
	set := prepare(t, must(New(examples)), tiny)
	_, val := split(t, set, SplitConfig{})
	expect.Equal(t, "held out", val.Counts(), []int{2, 10})
	expect.Mentions(t, set.Report().Warnings(), "look the same", "group-by")
}

func TestGroupBy(t *testing.T) {
	var paths []string
	for i := range 60 {
		paths = append(paths, fmt.Sprintf("%c/day%d/patient%d_%d.jpg", "ab"[i%2], i/12, i%5, i))
	}
	set := load(t, datatest.Pictures(paths...).Write(t))
	for groupBy, key := range map[string]func(item) any{
		"subfolder":     func(it item) any { return filepath.Base(filepath.Dir(it.Name)) },
		`patient(\d+)_`: func(it item) any { return filepath.Base(it.Name)[:8] },
		`day\d`:         func(it item) any { return filepath.Base(filepath.Dir(it.Name)) },
	} {
		train, val := split(t, set, SplitConfig{GroupBy: groupBy})
		apart(t, train, val, key)
		expect.Equal(t, groupBy, val.Counts(), []int{6, 6})
	}
	for groupBy, why := range map[string]string{"(": "regular expression", "camera": "no image in a group", "jpg": "no image can be held out"} {
		_, _, err := set.Split(SplitConfig{GroupBy: groupBy})
		expect.Mentions(t, err, why)
	}
	_, _, err := set.Split(SplitConfig{GroupBy: "camera"})
	expect.Equal(t, "in the library", strings.HasPrefix(err.Error(), "group-by "), true)
	expect.Mentions(t, setting.WithFlags(err), `--group-by "camera"`)
}

func TestOwnSplits(t *testing.T) {
	content := datatest.Pictures("train/a/1.jpg", "train/a/2.jpg", "train/b/1.jpg", "train/b/2.jpg", "val/b/1.jpg", "test/a/1.jpg")
	content["val/b/copy.jpg"] = content["train/b/1.jpg"]
	set := load(t, content.Write(t))
	train, val := split(t, set, SplitConfig{})
	expect.Equal(t, "training images", train.Len(), 4)
	expect.Equal(t, "validation, less the copy", partsAndClasses(val), "val:b")
	expect.Equal(t, "for evaluation", partsAndClasses(set.ForEvaluation()), "test:a")
	expect.Mentions(t, set.Report().Warnings(), "1 picture in both")
	_, val = split(t, set, SplitConfig{Fraction: 0.5})
	expect.Equal(t, "by fraction", partsAndClasses(val), "train:a train:b")
}

func TestEvaluationMatchesByNameAndLeavesOutTrainingImages(t *testing.T) {
	content := datatest.Pictures("cafe\u0301/1.jpg", "cafe\u0301/2.jpg", "zoo/1.jpg", "zoo/2.jpg")
	train, val := split(t, load(t, content.Write(t)), SplitConfig{})
	moved := must(must(Open(content.Write(t))).Match([]string{"zoo", "bar", "caf\u00e9"}))
	unseen := prepare(t, moved, Preprocess{Height: 5, Width: 7, Channels: 1}).Without(train.Hashes())
	expect.Equal(t, "hashes", unseen.Hashes(), val.Hashes())
	expect.Equal(t, "labels", []int{unseen.Label(0), unseen.Label(1)}, []int{2, 0})
	_, err := moved.Match([]string{"caf\u00e9", "bar"})
	expect.Mentions(t, err, `does not know the class "zoo"`)
}

// Models store hashes, so these values must never change.
func TestHashesAreStable(t *testing.T) {
	const abc = 0x44bc2cf5ad770999 // XXH64's published value for "abc"
	file := []byte("P5 1 1 255 a")
	set := prepare(t, must(New([]Example{
		{Class: "a", Image: imaging.ToImage([]byte("abc"), 3, 1, 1)},
		{Class: "a", Read: func() ([]byte, error) { return file, nil }},
	})), tiny)
	expect.Equal(t, "hashes", set.Hashes(), []Hash{abc, 0xff6eb622a9ae8aeb})
}

func TestExcludeAndPerClass(t *testing.T) {
	set := must(scenes(t, 9, 2, 5).Exclude("1"))
	expect.Equal(t, "classes", set.Classes(), []string{"0", "2"})
	_, err := set.Exclude("cat")
	expect.Mentions(t, err, `"cat"`, `"0", "2"`)
	kept, rest := set.PerClass(7, 1)
	expect.Equal(t, "seven of each", [][]int{kept.Counts(), rest.Counts()}, [][]int{{7, 5}, {2, 0}})
	kept, _ = set.PerClass(0, 1)
	expect.Equal(t, "as the smallest", kept.Counts(), []int{5, 5})
}

func TestProfile(t *testing.T) {
	profile := must(FromImages([]image.Image{datatest.Scene(1, 90, 20), datatest.Scene(2, 30, 40), datatest.Scene(3, 10, 70)}, []string{"a", "b", "a"})).Profile()
	expect.Equal(t, "profile", []any{profile.Images, profile.Classes, profile.Width, profile.Height, profile.Grey}, []any{3, 2, 30, 40, false})
	expect.Within(t, "mean", profile.Mean, []float32{0.5, 0.5, 0.5}, 0.05)
}

func TestSynsetFoldersAreScoredAgainstImageNetOutputs(t *testing.T) {
	set := load(t, datatest.Pictures("n01440764/1.jpg", "n01484850/2.jpg", "n01484850/3.jpg").Write(t))
	classes := slices.Repeat([]string{"another"}, 1000)
	classes[0], classes[999] = "tench", "toilet tissue"
	expect.Equal(t, "images", must(set.Match(classes)).Counts()[:4], []int{1, 0, 2, 0})
}

func TestFoldsAreEvenAndKeepCopiesTogether(t *testing.T) {
	var examples []Example
	for i := range 60 { // 20 and 10 pictures, each twice
		examples = append(examples, Example{Class: fmt.Sprint(i % 30 / 20), Image: datatest.Scene(i%30, 12, 12)})
	}
	set := prepare(t, must(New(examples)), tiny)
	folds, sizes := must(set.Folds(5, SplitConfig{})), [2][5]int{}
	for i, fold := range folds {
		sizes[set.Label(i)][fold]++
		if first := slices.Index(set.Hashes(), set.Hashes()[i]); folds[first] != fold {
			t.Errorf("image %d is in fold %d, and its copy in %d", i, fold, folds[first])
		}
	}
	expect.Equal(t, "the folds of each class", sizes, [2][5]int{{8, 8, 8, 8, 8}, {4, 4, 4, 4, 4}})
}
