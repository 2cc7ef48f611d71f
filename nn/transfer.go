package nn

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/engine"
)

// Changes says what [Model.Adapt] did.
type Changes struct {
	Kept  []string // the classes that kept their weights
	New   []string // the layers whose weights were all drawn anew
	Notes []string // sentences for the user, on anything beyond a new head
}

// Adapt makes a copy of the model to fine-tune, for other labels and other images.
//
// The head, which is the last convolution or dense layer, gets a row for each label, and classes
// that m knows keep theirs. A first convolution is adapted to another number of channels. A dense
// layer whose input changes size is drawn anew, with every layer after it. The copy keeps m's
// history and the hashes of its training images, and drops its scores and its training state.
func (m *Model) Adapt(labels []string, pre data.Preprocess, seed uint64) (*Model, Changes, error) {
	if err := m.check(); err != nil {
		return nil, Changes{}, err
	}
	head, err := m.head()
	if err != nil {
		return nil, Changes{}, err
	}
	nodes := m.Nodes()
	nodes[head].Op = nodes[head].Op.(projection).withOutputs(len(labels))
	adapted, err := Build(nodes, pre, labels, Seed(seed))
	if err != nil {
		return nil, Changes{}, fmt.Errorf("the model does not fit %v images and %d classes: %w", inputShape(pre), len(labels), err)
	}
	adapted.Architecture, adapted.History, adapted.TrainedOn = m.Architecture, slices.Clone(m.History), slices.Clone(m.TrainedOn)

	var changes Changes
	for i, step := range adapted.steps {
		old := m.steps[i]
		switch {
		case len(step.Params) == 0:
		case adapted.firstNew != "":
			changes.New = append(changes.New, step.Name)
		case i > head || i == head && slices.Equal(old.Params[0].Dims[1:], step.Params[0].Dims[1:]):
			if changes.Kept = keepClasses(step, old, labels, m.Labels); changes.Kept == nil {
				changes.New = append(changes.New, step.Name)
			}
		case slices.EqualFunc(step.Params, old.Params, func(a, b *engine.Param) bool { return slices.Equal(a.Dims, b.Dims) }):
			for j, param := range step.Params {
				copy(param.Data, old.Params[j].Data)
			}
		case i < head && step.Op.Kind() == "conv":
			mixChannels(step, old)
			changes.Notes = append(changes.Notes,
				fmt.Sprintf("%s was adapted from %d-channel to %d-channel input.", step.Name, old.Params[0].Dims[1], step.Params[0].Dims[1]))
		default:
			adapted.firstNew, changes.New = step.Name, append(changes.New, step.Name)
			changes.Notes = append(changes.Notes, fmt.Sprintf(
				"%s was made for %v images, not %v, so it and the layers after it start from random weights.", step.Name, m.input, adapted.input))
		}
	}
	return adapted, changes, nil
}

// head finds the layer that has a row of weights for each class.
func (m *Model) head() (int, error) {
	if err := m.refuseTree(); err != nil {
		return 0, err
	}
	for i, step := range slices.Backward(m.steps) {
		if step.Output.C != len(m.Labels) || len(step.in) > 1 || step.Op.Kind() == "custom" {
			break
		}
		if _, ok := step.Op.(projection); ok {
			return i, nil
		}
	}
	return 0, errors.New("the model does not end in a dense layer or a convolution with an output for each class, so its head cannot be replaced")
}

// keepClasses copies the rows of the classes that the old layer knew, and lists those classes.
func keepClasses(step, old Step, labels, oldLabels []string) (kept []string) {
	rows := make([]int, len(labels))
	for i, label := range labels {
		if rows[i] = data.ClassIndex(oldLabels, label); rows[i] >= 0 {
			kept = append(kept, label)
		}
	}
	if kept == nil {
		return nil
	}
	_, isHead := step.Op.(projection)
	for j, param := range step.Params {
		from, width := old.Params[j].Data, len(param.Data)/len(labels)
		// Softmax ignores what all classes share, so training leaves an arbitrary offset in the
		// old rows. New classes start from the mean row, which puts them on the same footing.
		mean := make([]float32, width)
		for k, value := range from {
			mean[k%width] += value / float32(len(oldLabels))
		}
		for i, row := range rows {
			to := param.Data[i*width:][:width]
			if row >= 0 {
				copy(to, from[row*width:])
			} else if isHead {
				for k := range to {
					to[k] += mean[k]
				}
			}
		}
	}
	return kept
}

// mixChannels shares each old filter evenly among the new input channels, so that a grey picture
// gives the same result as before.
func mixChannels(step, old Step) {
	to, from := step.Params[0], old.Params[0] // [filters, channels, height, width]
	channels, oldChannels, taps := to.Dims[1], from.Dims[1], to.Dims[2]*to.Dims[3]
	for i := range to.Data {
		filter, tap := i/(channels*taps), i%taps
		var sum float32
		for c := range oldChannels {
			sum += from.Data[(filter*oldChannels+c)*taps+tap]
		}
		to.Data[i] = sum / float32(channels)
	}
	for j := 1; j < len(step.Params); j++ {
		copy(step.Params[j].Data, old.Params[j].Data)
	}
}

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
func (m *Model) Split(through string) (backbone, head *engine.Graph, err error) {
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
