package nn

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cnn/cnn/internal/graph"
)

// The two names that [Model.Freeze] and [Model.Split] take besides those of layers and blocks.
const (
	// None is no layer at all.
	None = "none"
	// Backbone is all before the head, or before the first layer that [Model.Adapt] drew anew.
	Backbone = "backbone"
)

// Depth counts the steps up to and including a layer, a block such as "layer3", or the [Backbone].
func (m *Model) Depth(through string) (int, error) {
	if through == None || through == "" {
		return 0, nil
	}
	if through == Backbone {
		return m.backboneDepth()
	}
	var names []string
	for i, step := range slices.Backward(m.steps) {
		if step.Name == through || strings.HasPrefix(step.Name, through+".") {
			return i + 1, nil
		}
		if block, _, _ := strings.Cut(step.Name, "."); len(step.Params) > 0 {
			names = append(names, block)
		}
	}
	slices.Reverse(names)
	names = slices.Compact(names)
	return 0, fmt.Errorf("the model has no layer %q; use %s, %s or a name that cnn inspect lists, such as %s",
		through, None, Backbone, strings.Join(names[:min(len(names), 8)], ", "))
}

func (m *Model) backboneDepth() (int, error) {
	depth, err := m.head()
	if i := slices.IndexFunc(m.steps, func(s Step) bool { return s.Name == m.firstNew }); i >= 0 {
		depth = i
	}
	// Dropout before the head is the head's: it must differ in each epoch, even on cached features.
	for depth > 0 && (m.steps[depth-1].Op.Kind() == "dropout" || m.steps[depth-1].Op.Kind() == "flatten") {
		depth--
	}
	return depth, err
}

// Freeze keeps training from changing the weights and statistics up to and including a layer, a
// block or the [Backbone], and frees all others. It affects plans made after it, and is not saved.
func (m *Model) Freeze(through string) error {
	depth, err := m.Depth(through)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(m.steps[depth:], func(s Step) bool { return len(s.Params) > 0 }) && depth > 0 {
		return fmt.Errorf("freezing through %q leaves nothing to train; name an earlier layer, or %s", through, Backbone)
	}
	for i, step := range m.steps {
		for _, param := range step.Params {
			param.Frozen = i < depth
		}
	}
	return nil
}

// Split lowers the network as two graphs, of which the head takes what the backbone gives. The cut
// is after the named layer, block or [Backbone], or at the nearest point before it that no
// shortcut crosses. Both graphs share the model's parameters. Where nothing comes before the cut,
// as in a linear model, backbone is nil and head is the whole network.
func (m *Model) Split(through string) (backbone, head *graph.Graph, err error) {
	cut, err := m.Depth(through)
	if err != nil {
		return nil, nil, err
	}
	if cut == len(m.steps) {
		return nil, nil, fmt.Errorf("no layer comes after %q", through)
	}
	for i := len(m.steps) - 1; i >= cut; i-- {
		cut = min(cut, int(slices.Min(m.steps[i].in)))
	}
	if head, err = m.subgraph(cut, len(m.steps)); err != nil || cut == 0 {
		return nil, head, err
	}
	backbone, err = m.subgraph(0, cut)
	return backbone, head, err
}
