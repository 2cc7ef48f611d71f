package train

import (
	"slices"
	"strings"
	"testing"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/data/sample"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/nn"
	"github.com/cnn/cnn/zoo"
)

func colourModel(t *testing.T) *nn.Model {
	return must(Fit(t.Context(), tinyNet(), patches(30, 1, "red", "green", "blue"), quickly(Epochs(10))...))
}

// changedLayers lists the layers with any weight or statistic that differs.
func changedLayers(before, after *nn.Model) (names []string) {
	old := graph.Layers(before)
	for i, step := range graph.Layers(after) {
		for j, param := range step.State() {
			if !slices.Equal(param.Data, old[i].State()[j].Data) {
				names = append(names, step.Name)
			}
		}
	}
	return slices.Compact(names)
}

func TestFrozenLayersKeepWeightsAndStatistics(t *testing.T) {
	source, images := colourModel(t), patches(20, 2, "yellow", "blue")
	version := source.Version()
	for name, c := range map[string]struct {
		options []Option
		changed int // of the five layers with weights, counted from the top
	}{
		"nothing":             {nil, 5},
		"a layer":             {[]Option{Freeze("relu1")}, 3},
		"backbone":            {[]Option{Freeze(nn.Backbone)}, 1},
		"backbone, augmented": {[]Option{Freeze(nn.Backbone), Augment(data.Flip())}, 1},
	} {
		model := must(FineTune(t.Context(), source, images, append(c.options, Epochs(3))...))
		wantAccuracy(t, model, 0.85)
		if changed := changedLayers(source, model); len(changed) != c.changed {
			t.Errorf("freezing %s changed %v", name, changed)
		}
		if source.Version() != version || len(source.History) != 1 || len(model.History) != 2 {
			t.Errorf("freezing %s: the source changed, or the history is wrong", name)
		}
	}
	_, err := FineTune(t.Context(), source, images, Freeze("conv9"))
	wantError(t, err, "conv9", "conv1")
}

func TestFewImagesKeepTheSourceStatistics(t *testing.T) {
	source, images := colourModel(t), patches(20, 2, "yellow", "blue")
	for keep, options := range map[bool][]Option{true: nil, false: {Set("keep-statistics", false)}} {
		model := must(FineTune(t.Context(), source, images, append(options, Epochs(2))...))
		same := func(name string) bool { return slices.Equal(weightsOf(source, name), weightsOf(model, name)) }
		if same("batchnorm2.running_var") != keep || same("batchnorm2.weight") || !hasLearningNorms(model) {
			t.Errorf("keeping the statistics should be %t, while the norm still learns and stays an ordinary one", keep)
		}
	}
}

func TestFrozenBackboneRunsOnce(t *testing.T) {
	passes, steps := 0, 0
	hooks := Hooks{Step: func(Progress) { steps++ }, Working: func(task string, done, total int) {
		if strings.Contains(task, "backbone") && done == total {
			passes++
		}
	}}
	must(FineTune(t.Context(), colourModel(t), patches(20, 2, "yellow", "blue"), Freeze(nn.Backbone), Epochs(50), Observe(hooks)))
	if passes != 1 || steps != 0 {
		t.Errorf("%d passes of the backbone and %d steps of the whole network", passes, steps)
	}
}

func TestKnownClassesKeepWhatWasLearnt(t *testing.T) {
	digits := must(sample.Digits())
	source := must(zoo.Open(t.Context(), "zoo/lenet5"))
	two, _ := digits.Only(data.Train).PerClass(2, 1)
	two = must(two.Exclude("0")) // Every other class moves to another row.
	model := must(FineTune(t.Context(), source, two, Freeze(nn.Backbone), Validation(must(digits.Only(data.Test).Exclude("0")))))
	wantAccuracy(t, model, 0.98)
}

func TestFineTuneChangesSizeAndChannels(t *testing.T) {
	images := patches(25, 2, "red", "green")
	source := must(zoo.Open(t.Context(), "zoo/lenet5"))
	// At another size all three dense layers are new, and so few images would leave their accuracy to luck.
	wantAccuracy(t, must(FineTune(t.Context(), source, patches(100, 2, "red", "green"), Size(32, 36))), 0.9)
	for name, options := range map[string][]Option{
		"colour":            nil,
		"with a focal loss": {Set("loss", "focal")},
	} {
		t.Run(name, func(t *testing.T) {
			model := must(FineTune(t.Context(), source, images, options...))
			if model.Input().C != 3 || model.Preprocess.LightOnDark {
				t.Errorf("colour pictures are read as %+v", model.Preprocess)
			}
			wantAccuracy(t, model, 0.8)
		})
	}
	if grey := must(FineTune(t.Context(), colourModel(t), images, Set("channels", 1), Epochs(1))); grey.Input().C != 1 {
		t.Errorf("asked for one channel and got %v", grey.Input())
	}
}

func TestHeadsOfOtherShapes(t *testing.T) {
	digits, _ := must(sample.Digits()).Only(data.Train).PerClass(50, 1)
	pre := data.Preprocess{Height: 14, Width: 14, Channels: 1}
	for _, network := range []nn.Layer{nn.Dense(3), nn.Sequential(nn.Conv(3, 3, nn.Stride(2)), nn.Dense(3))} {
		untrained := must(nn.Build(network, pre, []string{"a", "b", "c"}))
		wantAccuracy(t, must(FineTune(t.Context(), untrained, digits, Freeze(nn.Backbone))), 0.7)
	}
	// At another size, all three of LeNet-5's dense layers are new.
	wantAccuracy(t, must(FineTune(t.Context(), must(zoo.Open(t.Context(), "zoo/lenet5")), digits, Size(24, 32), Freeze(nn.Backbone))), 0.9)
}
