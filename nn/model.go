package nn

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"gorgonia.org/tensor"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/dense"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/novelty"
	"github.com/cnn/cnn/internal/safetensors"
)

// Model is a network with its weights and all else that a prediction needs. [Build] and [Load]
// make one. It may be read by many goroutines while none changes it.
type Model struct {
	Architecture string          // a name for people, such as resnet18
	Labels       []string        // one for each output; [Model.Adapt] changes their number
	Unlabelled   bool            // nothing named the outputs, so Labels only numbers them; see [Model.CheckClasses]
	Headless     bool            // the outputs are features, which Labels only numbers; [Model.Adapt] adds a head
	Preprocess   data.Preprocess // [Model.Adapt] changes its size and channels
	Temperature  float32         // divides the logits so that confidence is calibrated; 1 if zero
	History      []Run           // how it was trained, oldest first
	Scores       *Scores         // on held-out images; nil if it was not scored
	data.Seen                    // the images that it trained and was scored on

	// A MultiLabel model gives an image every label whose probability reaches its threshold: several, or none.
	MultiLabel      bool
	LabelThresholds []float32 // one for each of Labels; [DefaultThreshold] for all if nil

	Recall  []RecallThreshold // the classes that are answered at less than the highest probability
	Novelty *Novelty          // nil if the model cannot tell an unfamiliar picture

	// Optimiser and Checkpoint are what training needs to go on. Where they are nil they take no
	// room in the zip. Package nn does not look into them.
	Optimiser  map[string][]float32
	Checkpoint []byte

	network
	input    Shape
	steps    []Step
	ranges   map[string][2]float32 // the lowest and highest input of each int8 layer
	firstNew string                // the first layer that Adapt had to draw anew, if that was not the head
}

// network is the model's graph, which [graph.Of] gives to the other packages of this module.
type network = graph.Holder

// Input is the shape of one image.
func (m *Model) Input() Shape { return m.input }

// Steps lists the layers in the order in which they run. Treat them as read-only.
func (m *Model) Steps() []Step { return slices.Clone(m.steps) }

// Nodes is the network without its weights, from which [Build] makes another model.
func (m *Model) Nodes() Nodes {
	nodes := make(Nodes, len(m.steps))
	for i, step := range m.steps {
		nodes[i] = Node{step.Name, slices.Clone(step.Inputs), step.Op}
	}
	return nodes
}

// Weights is what PyTorch calls the state dict. The tensors share the model's memory.
func (m *Model) Weights() map[string]*tensor.Dense {
	weights := map[string]*tensor.Dense{}
	for name, t := range m.tensors() {
		weights[name] = dense.Wrap(t.Dims, t.Data)
	}
	return weights
}

func (m *Model) tensors() map[string]safetensors.Tensor {
	tensors := map[string]safetensors.Tensor{}
	for _, step := range m.steps {
		for _, param := range step.params {
			tensors[param.Name] = safetensors.Tensor{Dims: param.Dims, Data: param.Data}
		}
	}
	return tensors
}

// Parameters counts the values that training learns, which leaves out running statistics.
func (m *Model) Parameters() int {
	total := 0
	for _, step := range m.steps {
		total += step.Parameters()
	}
	return total
}

// Parameters counts the values that training learns in this layer.
func (s Step) Parameters() int {
	total := 0
	for _, param := range s.lowered.Params() {
		total += len(param.Data)
	}
	return total
}

// Version identifies the weights: the first 16 hex digits of the SHA-256 of weights.safetensors.
// It reads them all, so keep the result.
func (m *Model) Version() string {
	hash := sha256.New()
	_ = safetensors.Write(hash, m.storedTensors()) // Writing to a hash cannot fail.
	return hex.EncodeToString(hash.Sum(nil)[:8])
}

// Clone makes a copy that can be trained or changed without touching m. Nothing in it is frozen.
func (m *Model) Clone() (*Model, error) {
	tensors := m.tensors()
	for name, t := range tensors {
		tensors[name] = safetensors.Tensor{Dims: t.Dims, Data: slices.Clone(t.Data)}
	}
	built, err := assemble(m.Nodes(), m.Preprocess, m.Labels, tensors)
	if err != nil {
		return nil, err
	}
	clone := *m
	clone.network, clone.steps, clone.Labels = built.network, built.steps, built.Labels
	clone.useRanges(m.ranges)
	clone.Preprocess.Mean, clone.Preprocess.Std = slices.Clone(m.Preprocess.Mean), slices.Clone(m.Preprocess.Std)
	clone.History, clone.Seen, clone.Checkpoint = slices.Clone(m.History), m.Seen.Clone(), slices.Clone(m.Checkpoint)
	clone.LabelThresholds = slices.Clone(m.LabelThresholds)
	clone.Recall, clone.Novelty = slices.Clone(m.Recall), m.Novelty.Clone()
	clone.Optimiser = maps.Clone(m.Optimiser)
	for name, values := range clone.Optimiser {
		clone.Optimiser[name] = slices.Clone(values)
	}
	if m.Scores != nil {
		clone.Scores = new(*m.Scores)
	}
	return &clone, nil
}

// Validate reports exported fields that no longer fit the network. All that runs or saves a model calls it.
func (m *Model) Validate() error {
	if m == nil || len(m.steps) == 0 {
		return errors.New("the model has no network; make one with nn.Build or nn.Load")
	}
	if in := inputShape(m.Preprocess); in != m.input {
		return fmt.Errorf("the network takes %v images, but its preprocessing gives %v; Adapt changes the size", m.input, in)
	}
	if out := m.steps[len(m.steps)-1].Output; out != (Shape{H: 1, W: 1, C: len(m.Labels)}) {
		return fmt.Errorf("the network ends in %v values, but there are %d classes; end it with a dense layer of one unit for each class",
			out, len(m.Labels))
	}
	seen := make(map[string]bool, len(m.Labels))
	for _, label := range m.Labels {
		if seen[label] {
			return fmt.Errorf("two classes have the label %q", label)
		}
		seen[label] = true
	}
	if !(m.Temperature >= 0 && m.Temperature <= math.MaxFloat32) {
		return fmt.Errorf("the temperature is %g; it must be above 0", m.Temperature)
	}
	if err := cmp.Or(m.checkLabelThresholds(), m.checkRecall(), novelty.Check(m.Novelty, graph.Layers(m))); err != nil {
		return err
	}
	return m.Preprocess.Validate()
}

func (m *Model) checkFinite() error {
	for _, step := range m.steps {
		for _, param := range step.params {
			if largest := largestMagnitude(param.Data); !(largest <= math.MaxFloat32) {
				return fmt.Errorf("%q holds %g: the training that made it diverged", param.Name, largest)
			}
		}
	}
	return nil
}
