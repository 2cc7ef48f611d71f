package train

import "github.com/cnn/cnn/internal/graph"

// AdamW takes the parameters that Muon leaves, with this first beta and these shares of the rate. A norm's
// shift has far to go, since it alone decides how often an activation fires.
const betaBesideMuon, shareBesideMuon, shareOfShifts = 0.9, 0.05, 0.4

// useMuon gives Muon the weights of the convolutions without groups, but for one that is the head.
func (t *Trainer) useMuon(layers []graph.Node) {
	taken, shifts := map[*graph.Param]bool{}, map[*graph.Param]bool{}
	hidden := projections(layers)
	for _, layer := range hidden[:max(len(hidden)-1, 0)] {
		if conv, is := layer.Op.(graph.Conv); is && conv.Groups <= 1 {
			taken[conv.Weight] = true
		}
	}
	for _, layer := range layers {
		if norm, is := layer.Op.(graph.BatchNorm); is {
			shifts[norm.Shift] = true
		}
	}
	for i, param := range t.plan.Params() {
		switch {
		case taken[param]:
			t.rates[i].Muon = true
		case shifts[param]:
			t.shares[i] *= shareOfShifts
		default:
			t.shares[i] *= shareBesideMuon
		}
	}
}
