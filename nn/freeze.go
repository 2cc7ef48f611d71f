package nn

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cnn/cnn/internal/graph"
)

// The two names that [Model.Freeze] and [Model.Depth] take besides those of layers and blocks.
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
		if block, _, _ := strings.Cut(step.Name, "."); len(step.params) > 0 {
			names = append(names, block)
		}
	}
	slices.Reverse(names)
	names = slices.Compact(names)
	return 0, fmt.Errorf("the model has no layer %q; use %s, %s or a name that cnn inspect lists, such as %s",
		through, None, Backbone, strings.Join(names[:min(len(names), 8)], ", "))
}

func (m *Model) backboneDepth() (int, error) {
	if m.Headless {
		return len(m.steps), nil
	}
	depth, err := m.head()
	if i := slices.IndexFunc(m.steps, func(s Step) bool { return s.Name == m.firstNew }); i >= 0 {
		depth = i
	}
	// What only passes values on to the head is the head's: in training it may differ in each epoch, even on cached features.
	for depth > 0 && m.steps[depth-1].has(graph.PassesThrough) {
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
	if !slices.ContainsFunc(m.steps[depth:], func(s Step) bool { return len(s.params) > 0 }) && depth > 0 {
		return fmt.Errorf("freezing through %q leaves nothing to train; name an earlier layer, or %s", through, Backbone)
	}
	for i, step := range m.steps {
		for _, param := range step.params {
			param.Frozen = i < depth
		}
	}
	return nil
}
