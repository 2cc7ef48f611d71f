package train

import (
	"bytes"
	"fmt"
	"image"
	"image/jpeg"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/image/draw"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/nn"
	"github.com/cnn/cnn/nn/onnx"
)

// In these tests a scene's class is arbitrary, so only a leak can lift a score above chance. Most
// check the cause itself: no scene may be on both sides.

const sceneSide = 48

// scene draws a smooth picture that is unlike any other seed's.
func scene(seed int) *image.Gray {
	random, coarse := rand.New(rand.NewPCG(uint64(seed), 7)), image.NewGray(image.Rect(0, 0, 8, 8))
	for i := range coarse.Pix {
		coarse.Pix[i] = uint8(30 + random.IntN(150))
	}
	picture := image.NewGray(image.Rect(0, 0, sceneSide, sceneSide))
	draw.BiLinear.Scale(picture, picture.Rect, coarse, coarse.Rect, draw.Src, nil)
	return picture
}

// A take makes one picture of a scene.
type take func(seed int) image.Image

func redrawn(level func(from *image.Gray, x, y int) uint8) take {
	return func(seed int) image.Image {
		from, to := scene(seed), scene(seed)
		for i := range to.Pix {
			to.Pix[i] = level(from, i%sceneSide, i/sceneSide)
		}
		return to
	}
}

var (
	asItIs     = redrawn(func(p *image.Gray, x, y int) uint8 { return p.GrayAt(x, y).Y })
	mirrored   = redrawn(func(p *image.Gray, x, y int) uint8 { return p.GrayAt(sceneSide-1-x, y).Y })
	turned     = redrawn(func(p *image.Gray, x, y int) uint8 { return p.GrayAt(y, sceneSide-1-x).Y })
	brightened = redrawn(func(p *image.Gray, x, y int) uint8 { return uint8(int(p.GrayAt(x, y).Y)*5/4 + 25) })
)

func resaved(seed int) image.Image {
	var file bytes.Buffer
	err := jpeg.Encode(&file, scene(seed), &jpeg.Options{Quality: 70})
	return must(jpeg.Decode(must(&file, err)))
}

// frame is a scene with a camera's noise.
func frame(number int) take {
	return func(seed int) image.Image {
		picture, random := scene(seed), rand.New(rand.NewPCG(uint64(seed), uint64(100+number)))
		for i := range picture.Pix {
			picture.Pix[i] += uint8(random.IntN(10))
		}
		return picture
	}
}

// unrelated has nothing in common with the scene but its name.
func unrelated(number int) take {
	return func(seed int) image.Image { return scene(seed + 1000*number) }
}

// shots gives each take of the scenes from first up to end, named SCENE/TAKE, in the classes a and b.
func shots(first, end int, part data.Part, takes ...take) (examples []data.Example) {
	for seed := first; seed < end; seed++ {
		for i, take := range takes {
			name := fmt.Sprint(seed, "/", part, i)
			examples = append(examples, data.Example{Name: name, Class: string("ab"[seed%2]), Part: part, Image: take(seed)})
		}
	}
	return examples
}

func setOf(examples ...[]data.Example) *data.Set { return must(data.New(slices.Concat(examples...))) }

var bySceneName = Set("group-by", `^(\d+)/`)

// outcome is a finished run.
type outcome struct {
	*nn.Model
	heldOut []string
	notes   string
}

// memorise trains a model that learns its images by heart, from a source if that is not nil.
func memorise(t *testing.T, from *nn.Model, images *data.Set, more ...Option) (o outcome) {
	t.Helper()
	options := append([]Option{Size(8, 8), Epochs(20), LearningRate(0.05), Augment(), Observe(Hooks{
		Note:  func(text string) { o.notes += text + "\n" },
		Start: func(plan Plan) { o.heldOut = namesOf(plan.HeldOut) },
	})}, more...)
	if from == nil {
		o.Model = must(Fit(t.Context(), nn.Dense(nn.Classes), images, options...))
	} else {
		o.Model = must(FineTune(t.Context(), from, images, append(options, Freeze(nn.Backbone))...))
	}
	return o
}

func namesOf(images *data.Set) []string {
	names := make([]string, images.Len())
	for i := range names {
		names[i] = images.Name(i)
	}
	return names
}

func (o outcome) wantNote(t *testing.T, text string) {
	t.Helper()
	if !strings.Contains(o.notes, text) {
		t.Errorf("no note says %q:\n%s", text, o.notes)
	}
}

// wantUnlearnt fails unless there are so many scored images, and the model trained on no take of their scenes.
func wantUnlearnt(t *testing.T, model *nn.Model, all *data.Set, scored []string, count int) {
	t.Helper()
	all = must(all.Prepare(t.Context(), model.Preprocess, data.PrepareConfig{}))
	sceneOf := func(name string) string { return strings.Split(name, "/")[0] }
	for i, hash := range all.Hashes() {
		sameScene := func(name string) bool { return sceneOf(name) == sceneOf(all.Name(i)) }
		if at := slices.IndexFunc(scored, sameScene); at >= 0 && slices.Contains(model.TrainedOn, hash) {
			t.Fatalf("%s is scored, and %s was trained on", scored[at], all.Name(i))
		}
	}
	if len(scored) != count {
		t.Errorf("%d images are scored, want %d", len(scored), count)
	}
}

func TestAlteredCopiesCrossNoSplit(t *testing.T) {
	for name, altered := range map[string]take{"mirrored": mirrored, "turned": turned, "brightened": brightened, "resaved": resaved} {
		t.Run(name, func(t *testing.T) {
			images := setOf(shots(0, 40, data.Train, asItIs, altered))
			o := memorise(t, nil, images)
			wantUnlearnt(t, o.Model, images, o.heldOut, 16)

			train, test := shots(0, 30, data.Train, asItIs), shots(0, 40, data.Test, altered)
			for _, o := range []outcome{
				memorise(t, nil, setOf(train, test)),
				memorise(t, nil, setOf(train, test), Set("per-class", 15)),
				memorise(t, nil, setOf(train), Validation(setOf(test))),
			} {
				wantUnlearnt(t, o.Model, setOf(train), o.heldOut, 10)
				o.wantNote(t, "30 of 40 held-out images are not scored")
				if scores := must(Evaluate(t.Context(), o.Model, setOf(test))); scores.Images != 10 || scores.LeftOut != 30 {
					t.Errorf("eval scored %d and left out %d, want 10 and 30", scores.Images, scores.LeftOut)
				}
			}
		})
	}
}

func TestAModelWithHashesAloneIsCheckedAgainstTheTrainPart(t *testing.T) {
	train := shots(0, 30, data.Train, asItIs)
	model := memorise(t, nil, setOf(train), HoldOut(0)).Model
	model.Fingerprints = nil
	wantUnlearnt(t, model, setOf(train), namesOf(must(Evaluate(t.Context(), model, setOf(train, shots(0, 40, data.Test, resaved)))).Scored), 10)

	tuned := memorise(t, model, setOf(train), HoldOut(0)).Model // It gains the fingerprints that its source lacked.
	wantUnlearnt(t, tuned, setOf(train), namesOf(must(Evaluate(t.Context(), tuned, setOf(shots(0, 40, data.Test, resaved)))).Scored), 10)
}

func TestATestPartOfCopiesGivesWayToARandomSplitAndChance(t *testing.T) {
	o := memorise(t, nil, setOf(shots(0, 60, data.Train, asItIs), shots(0, 60, data.Test, resaved)), Epochs(60))
	o.wantNote(t, "the train part is split instead")
	if learnt := o.History[0].Epochs[59].Accuracy; learnt < 0.95 || o.Scores.Images != 12 || o.Scores.Accuracy > 0.8 {
		t.Errorf("it learnt %.2f by heart, and scored %+v", learnt, o.Scores)
	}
}

func TestTheRestAfterPerClassKeepsGroupsAndLookAlikesApart(t *testing.T) {
	rest := []Option{Set("per-class", 10), Set("val", "rest")}
	frames := setOf(shots(0, 20, data.Train, frame(0), frame(1), frame(2), frame(3)))
	patients := setOf(shots(0, 20, data.Train, unrelated(0), unrelated(1), unrelated(2), unrelated(3)))
	for images, options := range map[*data.Set][]Option{frames: rest, patients: append(rest, bySceneName)} {
		o := memorise(t, nil, images, options...)
		wantUnlearnt(t, o.Model, images, o.heldOut, 56) // Ten images of a class reach into three of its ten scenes.
		wantUnlearnt(t, o.Model, images, namesOf(must(Evaluate(t.Context(), o.Model, images)).Scored), 56)
		if o.History[0].Images != 20 {
			t.Errorf("it trained on %d images, want 20", o.History[0].Images)
		}
	}
}

func TestOneNamedGroupLeavesTheSearchOn(t *testing.T) {
	examples := shots(0, 20, data.Train, frame(0), frame(1), frame(2), frame(3))
	examples[0].Group = "monday"
	o := memorise(t, nil, setOf(examples))
	wantUnlearnt(t, o.Model, setOf(examples), o.heldOut, 16)
}

func TestGroupsAreNotScoredAcrossAGivenSplit(t *testing.T) {
	train, test := shots(0, 20, data.Train, unrelated(0)), shots(10, 30, data.Test, unrelated(1))
	o := memorise(t, nil, setOf(train, test), bySceneName)
	wantUnlearnt(t, o.Model, setOf(train), o.heldOut, 10)
	wantUnlearnt(t, o.Model, setOf(train), namesOf(must(Evaluate(t.Context(), o.Model, setOf(train, test))).Scored), 10)

	other := memorise(t, nil, setOf(shots(50, 70, data.Train, asItIs)), bySceneName)
	if scores := must(Evaluate(t.Context(), other.Model, setOf(train, test))); scores.Images != 20 {
		t.Errorf("a model of other data was scored on %d images, want all 20", scores.Images)
	}
}

func TestAFineTuneScoresNoSceneThatItsSourceLearnt(t *testing.T) {
	old := shots(0, 20, data.Train, frame(0), frame(1))
	source := memorise(t, nil, setOf(old), HoldOut(0))
	exported := must(onnx.Decode(must(onnx.Encode(source.Model))))
	later := shots(0, 40, data.Train, frame(2), frame(3))
	for _, from := range []*nn.Model{source.Model, exported} {
		o := memorise(t, from, setOf(later))
		wantUnlearnt(t, o.Model, setOf(old, later), o.heldOut, 16)
	}

	o := memorise(t, source.Model, setOf(shots(50, 70, data.Train, asItIs), shots(0, 30, data.Test, frame(2))))
	wantUnlearnt(t, o.Model, setOf(old), o.heldOut, 10)
	o.wantNote(t, "20 of 30 held-out images are not scored: the source model")
}

func TestWhatASourceHeldOutStaysHeldOut(t *testing.T) {
	examples := shots(0, 40, data.Train, asItIs)
	o := memorise(t, nil, setOf(examples))
	for round := 1; round <= 3; round++ {
		added := shots(100*round, 100*round+10, data.Train, asItIs)
		for i := range added {
			added[i].Class = fmt.Sprint("new ", round)
		}
		examples = append(examples, added...)
		next := memorise(t, o.Model, setOf(examples), Seed(uint64(round)))
		wantUnlearnt(t, next.Model, setOf(examples), next.heldOut, 8+2*round)
		if !slices.Equal(next.heldOut[:len(o.heldOut)], o.heldOut) {
			t.Errorf("round %d holds out %q, and the one before %q", round, next.heldOut, o.heldOut)
		}
		o = next
	}
}

func TestOneMoreImageMovesFewHeldOutImages(t *testing.T) {
	examples := shots(0, 101, data.Train, asItIs)
	for _, options := range [][]Option{nil, {Set("per-class", 30)}, {Set("per-class", 30), Set("val", "rest")}} {
		options = append(options, Epochs(1))
		before, after := memorise(t, nil, setOf(examples[1:]), options...), memorise(t, nil, setOf(examples), options...)
		if moved := slices.DeleteFunc(before.heldOut, func(name string) bool { return slices.Contains(after.heldOut, name) }); len(moved) > 1 {
			t.Errorf("%q are no longer held out", moved)
		}
	}
}

func TestClassesWithNoScoreAreNamed(t *testing.T) {
	old := shots(0, 20, data.Train, asItIs)
	source := memorise(t, nil, setOf(old), HoldOut(0))
	memorise(t, source.Model, setOf(old)).wantNote(t, "no class will have a score")

	added := shots(20, 30, data.Train, asItIs)
	for i := range added {
		added[i].Class = "c"
	}
	o := memorise(t, source.Model, setOf(old, added))
	o.wantNote(t, `no score: "a", "b".`)
	if scores := must(Evaluate(t.Context(), o.Model, setOf(old, added))); !slices.Equal(scores.Unscored, []string{"a", "b"}) || scores.Unchecked {
		t.Errorf("eval names %q, and is unchecked: %v", scores.Unscored, scores.Unchecked)
	}
}

func TestAModelWithoutHashesSaysSo(t *testing.T) {
	images := setOf(shots(0, 20, data.Train, asItIs))
	o := memorise(t, nil, images, Set("hashes", false))
	if len(o.TrainedOn)+len(o.Fingerprints)+len(o.HeldOut) > 0 || !must(Evaluate(t.Context(), o.Model, images)).Unchecked {
		t.Errorf("it remembers %+v, or eval does not say that it could not check", o.Seen)
	}
	tuned := memorise(t, o.Model, setOf(shots(20, 40, data.Train, asItIs)))
	tuned.wantNote(t, "The source model has no hashes")
	for _, model := range []*nn.Model{tuned.Model, memorise(t, tuned.Model, setOf(shots(40, 60, data.Train, asItIs))).Model} {
		if !must(Evaluate(t.Context(), model, images)).Unchecked {
			t.Errorf("after %d runs, eval scores the first one's images without a word", len(model.History))
		}
	}
	if !recordedIn(o.History[0]).Hashes {
		t.Error("fine-tuning changed its source's history")
	}
}

func TestAFineTuneNamesTheClassesThatItDrops(t *testing.T) {
	images := setOf(shots(0, 20, data.Train, asItIs))
	sourceOf := func(labels ...string) *nn.Model {
		return must(nn.Build(nn.Dense(nn.Classes), data.Preprocess{Height: 8, Width: 8, Channels: 1}, labels))
	}
	memorise(t, sourceOf("scratch", "a", "dent"), images).wantNote(t, `drops the source's classes that have no images here: "scratch", "dent".`)

	numbered := sourceOf("0", "1", "2")
	numbered.Unlabelled = true
	imageNet := strings.Split(strings.TrimSpace(string(must(os.ReadFile("../zoo/embedded/imagenet.txt")))), "\n")
	for _, from := range []*nn.Model{sourceOf("b", "a"), numbered, sourceOf(imageNet...)} {
		if o := memorise(t, from, images); strings.Contains(o.notes, "drops") {
			t.Errorf("from %q: %s", from.Labels[:2], o.notes)
		}
	}
}
