package train

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/nn"
	"github.com/cnn/cnn/zoo"
)

func TestWrongSettingsAreNamed(t *testing.T) {
	for _, c := range [][3]string{
		{"epochs", "0", "whole number"}, {"epochs", "2.5", "whole number"}, {"batch", "-1", "whole number"},
		{"lr", "NaN", "above 0"}, {"lr", "0,1", "point"}, {"time", "5", "5m"}, {"size", "12by9", "96x128"},
		{"fit", "stretch", "squash"}, {"augment", "spin", "flip"}, {"val", "1.5", "under 1"}, {"val", "rest", "per-class"},
		{"per-class", "0", "smallest"}, {"precision", "fp16", "fp32"}, {"group-by", "(", "regexp"}, {"channels", "2", "1, 3"},
		{"seed", "-1", "0 or more"}, {"epoch", "1", "epochs"},
	} {
		err := Check(Set(c[0], c[1]))
		wantError(t, err, c[:]...)
		if _, ok := errors.AsType[*SettingError](err); !ok {
			t.Errorf("%v is not a SettingError", err)
		}
	}
}

func recipeFile(t *testing.T, text string) Option {
	path := filepath.Join(t.TempDir(), "recipe.yaml")
	check(t, os.WriteFile(path, []byte(text), 0o600))
	return Recipe(path)
}

func TestWrongRecipesAreNamed(t *testing.T) {
	for text, message := range map[string]string{
		"":                                "empty",
		"- epochs: 1":                     "expected settings",
		"epochs: 1\nlearning-rate: 1":     `line 2: learning-rate "1": there is no such setting`,
		"epochs: 1\nepochs: 2":            "set twice",
		"epochs:":                         "needs one plain value",
		"batch: [1, 2]":                   "needs one plain value",
		"stages: 3":                       "must be a list",
		"stages: [{augment: flip}]":       "how many epochs",
		"stages: [{epochs: 1, batch: 2}]": `not "batch"`,
		"epochs: 1\n---\nepochs: 2":       "more than one",
		strings.Repeat(" ", 2<<20):        "limit",
	} {
		wantError(t, Check(recipeFile(t, text)), "recipe.yaml", message)
	}
	wantError(t, Check(Recipe("cnn15")), "cnn15", "cnn14")
}

func TestRecipeAsWindowsSavesIt(t *testing.T) {
	s := must(newSettings([]Option{recipeFile(t, "\ufeff# mine\r\nlr: 1e-3\r\nexclude: [2024, no]\r\nsize: 32X48\r\n")}))
	if s.lr != 0.001 || strings.Join(s.exclude, " ") != "2024 no" || s.size != (size{32, 48}) {
		t.Errorf("got %+v", s)
	}
}

func TestTextbookRecipe(t *testing.T) {
	s := must(newSettings([]Option{Recipe("cnn14"), Set("precision", "fp32")}))
	photos := data.Profile{Classes: 102, Height: 225, Width: 300, Mean: []float32{0.5}, Std: []float32{0.3}}
	pre := s.scratchInput(photos, nn.Shape{})
	s.scratchDefaults(photos, 2550)
	const want = `{"arch":"cnn14","augment":"none","auto-flip":false,"balance":0.5,"batch":50,"calibrate":false,"channels":3,"epochs":40,"fit":"squash",` +
		`"freeze":"none","init":"xavier","keep-statistics":false,"label-smoothing":0,"loss":"cross-entropy","lowest-lr":1,"lr":0.006,"momentum":0.9,` +
		`"optimizer":"sgd","per-class":"smallest","precision":"fp32","scale":"unit","schedule":"constant","seed":123,"size":"200x300",` +
		`"stages":[{"epochs":10,"augment":"flip,vflip"},{"epochs":10,"augment":"warp=42px"},{"epochs":10,"augment":"flip,vflip"},` +
		`{"epochs":10,"augment":"none"}],"val":"0.2","weight-decay":0.0001}`
	if got := string(must(s.record())); got != want || pre.Mean != nil || pre.Std != nil {
		t.Errorf("got %s with %+v", got, pre)
	}
	for epoch := range 40 {
		if got := s.stageAt(float64(epoch) / 40); got.Augment != s.stages[epoch/10].Augment || got.LR != 0.006 {
			t.Errorf("epoch %d has %+v", epoch, got)
		}
	}
	if s = must(newSettings([]Option{Recipe("cnn14"), Augment(data.Flip())})); s.stageAt(0.3).Augment != "flip" {
		t.Error("a later option does not override the stages")
	}
}

func TestSchedules(t *testing.T) {
	for name, want := range map[string][4]float64{
		"one-cycle": {0.04, 1, 0.625, 0}, "cosine": {1, 0.9045, 0.5, 0}, "step": {1, 1, 0.1, 0.01}, "constant": {1, 1, 1, 1},
		"linear": {1, 0.8, 0.5, 0},
	} {
		for i, done := range []float64{0, 0.2, 0.5, 1} {
			if got := schedules[name](done); math.Abs(got-want[i]) > 1e-4 {
				t.Errorf("%s at %g is %g, want %g", name, done, got, want[i])
			}
		}
	}
}

func TestDefaultsSuitAnyAmountOfData(t *testing.T) {
	for _, profile := range []data.Profile{{Classes: 10, Height: 28, Width: 28, Grey: true}, {Classes: 3, Height: 3000, Width: 4000}} {
		for _, count := range []int{2, 16, 300, 7000, 1_000_000} {
			s := must(newSettings(nil))
			s.arch = map[bool]string{true: digitNet, false: photoNet}[profile.Grey]
			s.scratchDefaults(profile, count)
			if steps := s.epochs * ((count + s.batch - 1) / s.batch); steps < 200 || s.batch > count || s.lr <= 0 || s.autoFlip == profile.Grey {
				t.Errorf("%d images like %+v get %s", count, profile, must(s.record()))
			}
		}
	}
}

// A checkpoint resumes only if its network's defaults are still those that it recorded.
func TestTheDefaultsOfEarlierNetworksStay(t *testing.T) {
	photos, clothes := data.Profile{Classes: 102, Height: 225, Width: 300}, data.Profile{Classes: 10, Height: 28, Width: 28, Grey: true}
	for arch, c := range map[string]struct {
		images data.Profile
		want   string
	}{
		"small":     {photos, "64x64 36 64 sgd 0.15 0.9 0.001 one-cycle 0.1 warp=0.12 true"},
		"thumbnail": {clothes, "28x28 58 64 sgd 0.15 0.9 0.0005 one-cycle 0.1 shift=0.05,cutout=0.3 true"},
		"tiny":      {clothes, "28x28 14 64 sgd 0.15 0.9 0.0005 one-cycle 0.1 warp=0.07 false"},
	} {
		s := must(newSettings([]Option{Set("arch", arch)}))
		s.scratchInput(c.images, must(zoo.Architecture(arch)).Input)
		s.scratchDefaults(c.images, 10_000)
		got := fmt.Sprintln(s.size, s.epochs, s.batch, s.optimizer, s.lr, s.momentum, s.decay, s.schedule, s.smoothing, s.augment, s.autoFlip)
		if got != c.want+"\n" {
			t.Errorf("%s gets %s", arch, got)
		}
	}
}

func TestFineTuningLeavesCostlyLowerStagesFrozen(t *testing.T) {
	for name, want := range map[string]string{"lenet5": "", "resnet18": "layer3.0.conv1", "resnet50": "layer4.0.conv2"} {
		network := must(zoo.Architecture(name))
		model := must(nn.Build(network, data.Preprocess{Height: network.Input.H, Width: network.Input.W, Channels: 3}, []string{"a", "b"}))
		depth := must(model.Depth(lowerStages(model)))
		if first := model.Steps()[depth].Name; depth > 0 && first != want || depth == 0 && want != "" {
			t.Errorf("%s learns from %s on, want %q", name, first, want)
		}
	}
}

func FuzzRecipe(f *testing.F) {
	f.Add(string(must(builtInRecipes.ReadFile("recipes/cnn14.yaml"))))
	f.Add("stages: [&a {epochs: 1}, *a]\nexclude: &b [*b]\n---\n")
	f.Fuzz(func(t *testing.T, text string) {
		if s, err := newSettings([]Option{recipeFile(t, text)}); err == nil {
			must(s.record())
		}
	})
}
