package nn

import (
	"slices"
	"testing"

	"github.com/cnn/cnn/internal/graph"
)

func TestFreeze(t *testing.T) {
	model := backboneAndHead(3)
	for through, want := range map[string][]string{
		None: nil, "conv1": {"conv1"}, "relu1": {"conv1", "batchnorm1"},
		"block": {"conv1", "batchnorm1", "block.conv1"}, Backbone: {"conv1", "batchnorm1", "block.conv1"},
	} {
		must(0, model.Freeze(through))
		var got []string
		for _, step := range model.steps {
			if len(step.params) > 0 && !slices.ContainsFunc(step.params, func(p *graph.Param) bool { return !p.Frozen }) {
				got = append(got, step.Name)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("through %s: %v are frozen, want %v", through, got, want)
		}
	}
	wantError(t, model.Freeze("dense1"), "nothing to train")
	wantError(t, model.Freeze("blok"), "such as conv1, batchnorm1, block, dense1")
}

func TestTheHalvesOfAnySplitMakeTheWhole(t *testing.T) {
	for seed := range uint64(20) {
		model := randomModel(seed)
		x := noise(model.input.Size())
		want := run(must(graph.Of(model)), x)
		for _, through := range append(stepNames(model)[:len(model.steps)-1], Backbone, None) {
			backbone, head, err := must(graph.Of(model)).Split(must(model.Depth(through)))
			if err != nil {
				t.Fatal(err)
			}
			features := x
			if backbone != nil {
				features = run(backbone, x)
			}
			wantClose(t, run(head, features), want)
		}
	}
}
