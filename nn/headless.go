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

// featureNodes is the network of a headless model, with the features from which a few images teach the most.
//
// A transformer that is trained through its class token leaves better patches before its last block than after
// it. So the features are the class token, and from there the centre's mean and the deviation over the whole
// picture, which tells of textures and small flaws. The last block then has only the class token to finish.
func (m *Model) featureNodes() Nodes {
	nodes, last := m.Nodes(), len(m.steps)-1
	pool, pools := nodes[last].Op.(TokenPoolOp)
	attention := last
	for attention >= 0 && nodes[attention].Op.Kind() != (AttentionOp{}).Kind() {
		attention--
	}
	sum := slices.IndexFunc(nodes[attention+1:], func(n Node) bool { return len(n.Inputs) == 2 }) + attention + 1
	if !pools || !pool.takesClass() || attention < 0 || sum == attention {
		return nodes
	}
	name, patches := nodes[attention].Name, nodes[sum].Inputs[1] // The residual sum's second input is the block's own.
	attended := Node{name + "_class", []string{name}, TokenPool(ClassToken)}
	passed := Node{name + "_residual", []string{patches}, TokenPool(ClassToken)}
	nodes[attention+1].Inputs[0], nodes[sum].Inputs[1] = attended.Name, passed.Name
	return slices.Concat(nodes[:attention+1], Nodes{attended, passed}, nodes[attention+1:last], Nodes{
		{"features.norm", []string{patches}, LayerNormOp{Epsilon: 1e-6}},
		{"features.centre", []string{"features.norm"}, TokenPool(CentrePatch)},
		{"features.deviation", []string{"features.norm"}, TokenPool(PatchDeviation)},
		{"features.all", []string{nodes[last].Inputs[0], "features.centre", "features.deviation"}, ConcatOp()},
	})
}
