package nn

import (
	"errors"
	"fmt"
	"slices"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/classname"
	"github.com/cnn/cnn/internal/graph"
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
// that m knows keep theirs; a [Model.Headless] model gains a dense layer called "head", and if it is a
// transformer, features that suit a few images better.
// A first convolution is adapted to another number of channels. A dense
// layer whose input changes size is drawn anew, with every layer after it. The copy keeps m's
// history and its record of the images that it has seen, and drops its scores and its training state.
// It is not [Model.MultiLabel] until the caller says so.
func (m *Model) Adapt(labels []string, pre data.Preprocess, seed uint64) (*Model, Changes, error) {
	if err := m.Validate(); err != nil {
		return nil, Changes{}, err
	}
	if m.Headless {
		headed, err := m.withBlankHead()
		if err != nil {
			return nil, Changes{}, err
		}
		return headed.Adapt(labels, pre, seed)
	}
	head, err := m.head()
	if err != nil {
		return nil, Changes{}, err
	}
	nodes := m.Nodes()
	nodes[head].Op = nodes[head].Op.(projection).withOutputs(len(labels))
	blank, drawStep := undrawn(seed)
	adapted, err := build(nodes, pre, labels, &builder{weights: weights{source: blank}})
	if err != nil {
		return nil, Changes{}, fmt.Errorf("the model does not fit %v images and %d classes: %w", inputShape(pre), len(labels), err)
	}
	adapted.Architecture, adapted.History, adapted.Seen = m.Architecture, slices.Clone(m.History), m.Seen.Clone()

	var changes Changes
	for i, step := range adapted.steps {
		old := m.steps[i]
		switch {
		case len(step.params) == 0:
		case adapted.firstNew != "":
			drawStep(step)
			changes.New = append(changes.New, step.Name)
		case i > head || i == head && sameInputs(step, old):
			drawStep(step)
			if changes.Kept = keepClasses(step, old, labels, m.labelsToKeep(labels)); changes.Kept == nil {
				changes.New = append(changes.New, step.Name)
			}
		case sameShapes(step, old):
			for j, param := range step.params {
				copy(param.Data, old.params[j].Data)
			}
		case i < head && step.has(graph.Projects|graph.Slides):
			mixChannels(step, old)
			changes.Notes = append(changes.Notes,
				fmt.Sprintf("%s was adapted from %d-channel to %d-channel input.", step.Name, old.params[0].Dims[1], step.params[0].Dims[1]))
		default:
			drawStep(step)
			adapted.firstNew, changes.New = step.Name, append(changes.New, step.Name)
			changes.Notes = append(changes.Notes, fmt.Sprintf(
				"%s was made for %v images, not %v, so it and the layers after it start from random weights.", step.Name, m.input, adapted.input))
		}
	}
	return adapted, changes, nil
}

// sameInputs reports whether the rows of two layers' weights are alike in shape, however many there are.
func sameInputs(a, b Step) bool { return slices.Equal(a.params[0].Dims[1:], b.params[0].Dims[1:]) }

func sameShapes(a, b Step) bool {
	return slices.EqualFunc(a.params, b.params, func(x, y *graph.Param) bool { return slices.Equal(x.Dims, y.Dims) })
}

// head finds the layer that has a row of weights for each class.
func (m *Model) head() (int, error) {
	if err := m.refuseTree(); err != nil {
		return 0, err
	}
	for i, step := range slices.Backward(m.steps) {
		if step.Output.C != len(m.Labels) || len(step.in) > 1 || step.has(graph.Opaque) {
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
		if rows[i] = classname.Index(oldLabels, label); rows[i] >= 0 {
			kept = append(kept, label)
		}
	}
	if kept == nil {
		return nil
	}
	_, isHead := step.Op.(projection)
	for j, param := range step.params {
		from, width := old.params[j].Data, len(param.Data)/len(labels)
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
	to, from := step.params[0], old.params[0] // [filters, channels, height, width]
	channels, oldChannels, taps := to.Dims[1], from.Dims[1], to.Dims[2]*to.Dims[3]
	for i := range to.Data {
		filter, tap := i/(channels*taps), i%taps
		var sum float32
		for c := range oldChannels {
			sum += from.Data[(filter*oldChannels+c)*taps+tap]
		}
		to.Data[i] = sum / float32(channels)
	}
	for j := 1; j < len(step.params); j++ {
		copy(step.params[j].Data, old.params[j].Data)
	}
}
