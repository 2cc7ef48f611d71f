package nn

import (
	"cmp"
	"slices"

	"github.com/cnn/cnn/internal/setting"
)

// CheckHead refuses a [Model.Headless] model. All that reads a model's outputs as classes calls it.
func (m *Model) CheckHead() error {
	if m == nil || !m.Headless {
		return nil
	}
	return setting.Errorf("%s is a backbone with no head: it gives %d features and knows no classes; fine-tune it on yours first: give it to finetune as %s",
		cmp.Or(m.Architecture, "the model"), len(m.Labels), setting.Name("from"))
}

// withBlankHead is a headless model with a dense layer on top, for Adapt to replace. It shares m's weights.
func (m *Model) withBlankHead() (*Model, error) {
	tensors := m.tensors()
	own, fresh := stored(tensors), drawn(0)
	source := func(name string, dims []int, size int, fill filler) ([]float32, error) {
		if _, found := tensors[name]; found {
			return own(name, dims, size, fill)
		}
		return fresh(name, dims, size, fill)
	}
	name := "head"
	for slices.ContainsFunc(m.steps, func(s Step) bool { return s.Name == name }) {
		name = "new_" + name
	}
	headed, err := build(append(m.featureNodes(), Node{Name: name, Op: Dense(1)}), m.Preprocess, nil, &builder{weights: weights{source: source}})
	if err != nil {
		return nil, err
	}
	headed.Architecture, headed.History, headed.Seen = m.Architecture, m.History, m.Seen
	headed.Unlabelled = true // So no class keeps the blank row.
	return headed, nil
}
