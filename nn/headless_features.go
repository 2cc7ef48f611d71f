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
	attention, blockInput, found := m.lastAttentionBlock()
	if pool, pools := nodes[last].Op.(TokenPoolOp); !found || !pools || !pool.takesClass() {
		return nodes
	}
	name := nodes[attention].Name
	classTokens := Nodes{{name + "_class", []string{name}, TokenPool(ClassToken)}, {name + "_residual", []string{blockInput}, TokenPool(ClassToken)}}
	for _, node := range nodes[attention+1:] {
		for _, class := range classTokens {
			if i := slices.Index(node.Inputs, class.Inputs[0]); i >= 0 {
				node.Inputs[i] = class.Name
			}
		}
	}
	return slices.Concat(nodes[:attention+1], classTokens, nodes[attention+1:last], Nodes{
		{"features.norm", []string{blockInput}, LayerNormOp{Epsilon: 1e-6}},
		{"features.centre", []string{"features.norm"}, TokenPool(CentrePatch)},
		{"features.deviation", []string{"features.norm"}, TokenPool(PatchDeviation)},
		{"features.all", []string{nodes[last].Inputs[0], "features.centre", "features.deviation"}, ConcatOp()},
	})
}

// lastAttentionBlock finds the last attention, and the one earlier layer that the layers after it read.
func (m *Model) lastAttentionBlock() (attention int, input string, found bool) {
	var earlier []string
	for i, step := range slices.Backward(m.steps) {
		earlier = slices.DeleteFunc(earlier, func(name string) bool { return name == step.Name })
		if _, attends := step.lowered.(graph.Attention); attends {
			if earlier = slices.Compact(earlier); len(earlier) != 1 {
				break
			}
			return i, earlier[0], true
		}
		earlier = append(earlier, step.Inputs...)
	}
	return 0, "", false
}
