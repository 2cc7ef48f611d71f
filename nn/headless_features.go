package nn

import (
	"slices"

	"github.com/cnn/cnn/internal/graph"
)

// featureNodes is the network of a headless model, with the features from which a few images teach the most.
//
// A transformer that is trained through its class token has better patches before its last block than after
// it. So its features are the class token, and of those patches the centre's mean and the deviation over the
// whole picture, which tells of textures and small flaws. The last block then has only the class token to finish.
func (m *Model) featureNodes() Nodes {
	nodes, last := m.Nodes(), len(m.steps)-1
	blockInput, found := m.lastBlockInput()
	if pool, pools := nodes[last].Op.(TokenPoolOp); !found || !pools || !pool.takesClass() {
		return nodes
	}
	return slices.Concat(nodes[:last], Nodes{
		{"features.class", nodes[last].Inputs, TokenPool(ClassToken)},
		{"features.norm", []string{blockInput}, LayerNormOp{Epsilon: 1e-6}},
		{"features.centre", []string{"features.norm"}, TokenPool(CentrePatch)},
		{"features.deviation", []string{"features.norm"}, TokenPool(PatchDeviation)},
		{"features.all", []string{"features.class", "features.centre", "features.deviation"}, ConcatOp()},
	})
}

// lastBlockInput finds the one layer before the last attention that the layers after it read.
func (m *Model) lastBlockInput() (name string, found bool) {
	var earlier []string
	for _, step := range slices.Backward(m.steps) {
		earlier = slices.DeleteFunc(earlier, func(name string) bool { return name == step.Name })
		if _, attends := step.lowered.(graph.Attention); attends {
			if earlier = slices.Compact(earlier); len(earlier) != 1 {
				break
			}
			return earlier[0], true
		}
		earlier = append(earlier, step.Inputs...)
	}
	return "", false
}
