// Algorithm and format selection, the second pass. It looks at shapes alone, so one machine always
// makes the same choices.

package cpu

import (
	"slices"

	"github.com/cnn/cnn/internal/backend/cpu/conv"
	"github.com/cnn/cnn/internal/backend/cpu/plan"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/kernel"
)

// choices is what this pass settles for a layer.
type choices struct {
	conv   *conv.Choice  // the algorithms of a convolution
	inline bool          // it is computed inside the step of its only user
	format kernel.Format // the best for the layer's result, if that is stored
}

func choose(n *network, t plan.Target) {
	convs, inlined := map[graph.Value]*conv.Choice{}, map[graph.Value]bool{}
	for _, l := range n.layers {
		if op, is := l.op.(graph.Conv); is {
			l.conv = conv.Choose(t, conv.Spec{
				Window: op.Window, In: n.shapes[l.in[0]], Out: l.shape, Groups: op.Groups,
				InputRange: op.Input, RawInput: l.in[0] == graph.Input, Backward: l.learns,
				WeightLearns: l.learns && op.Weight.Learns(),
				BiasLearns:   l.biasLearns(op),
			})
			l.inline = l.conv.Inlines() && !inlined[l.in[0]] && worthInlining(n, t, l)
			convs[l.first], inlined[l.last] = l.conv, l.inline
		}
	}
	for _, l := range n.layers {
		if l.learns || n.IsOutput[l.last] || l.conv != nil && !l.conv.Direct() {
			l.format = l.compact(t, l.shape)
		} else {
			l.format = formatForUsers(n, t, l, convs)
		}
	}
}

// biasLearns reports whether a convolution's bias needs a gradient. A batch norm that takes the mean out again makes it zero.
func (l *layer) biasLearns(op graph.Conv) bool { return l.learns && op.Bias.Learns() && !l.statistics }

// worthInlining reports whether a convolution's only user is a pool or a depthwise convolution. Those do
// little with each value, and their input is often the largest tensor of all.
func worthInlining(n *network, t plan.Target, l *layer) bool {
	user, sole := n.SoleUser(l.last)
	large := l.shape.H*l.shape.W*t.Depth(l.shape.C) >= plan.CacheValues/16
	if !sole || n.Learns[user] || l.residual != nil || !large {
		return false
	}
	if op, is := n.Nodes[user].Op.(graph.Conv); is {
		return op.Groups == l.shape.C && n.Shape(user).C == l.shape.C // and so its panels are the same as these
	}
	return n.Nodes[user].Op.Traits().Has(graph.Pools | graph.Slides)
}

// compact is the format for a tensor of the layer that need not be float32. Training in bf16 keeps it
// that way too, unless it is small enough to stay in the caches.
func (l *layer) compact(t plan.Target, s graph.Shape) kernel.Format {
	if l.learns && t.BFloat16 && t.Batch*s.Size() > t.CachedValues {
		return plan.BF16
	}
	return plan.FP32
}

// formatForUsers is the format in which a layer's users multiply, if they agree, so that they read its
// result where it lies. Sums take any.
func formatForUsers(n *network, t plan.Target, l *layer, convs map[graph.Value]*conv.Choice) kernel.Format {
	var wanted []kernel.Format
	for _, user := range n.Users[l.last] {
		switch n.Nodes[user].Op.(type) {
		case graph.Add:
		case graph.Conv:
			wanted = append(wanted, convs[user].InputFormat())
		default:
			return plan.FP32
		}
	}
	switch wanted = slices.Compact(wanted); {
	case len(wanted) == 1:
		return wanted[0]
	case len(wanted) == 0 && l.conv != nil && l.conv.Narrow() && t.Kernels.Has(kernel.BFloat16):
		return plan.BF16
	}
	return plan.FP32
}
