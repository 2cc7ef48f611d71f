package train

import "github.com/cnn/cnn/internal/graph"

// AdamW takes the parameters that Muon leaves, with this first beta and this share of the rate.
const betaBesideMuon, shareBesideMuon = 0.9, 1.0 / 12

// useMuon gives Muon the weights of the convolutions without groups, but for one that is the head.
func (t *Trainer) useMuon(layers []graph.Node) {
	hidden, taken := projections(layers), map[*graph.Param]bool{}
	for _, layer := range hidden[:max(len(hidden)-1, 0)] {
		if conv, is := layer.Op.(graph.Conv); is && conv.Groups <= 1 {
			taken[conv.Weight] = true
		}
	}
	for i, param := range t.plan.Params() {
		if t.rates[i].Muon = taken[param]; !taken[param] {
			t.shares[i] *= shareBesideMuon
		}
	}
}
