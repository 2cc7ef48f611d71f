package nn

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"gorgonia.org/tensor"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/dense"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/limit"
	"github.com/cnn/cnn/internal/safetensors"
)

// Step is a node of a built network.
type Step struct {
	Node         // with its name and inputs filled in
	Output Shape // of one image

	lowered graph.Op       // with its padding worked out and its weights in place
	params  []*graph.Param // those weights
	in      []graph.Value  // step i gives value i+1
}

func (s Step) has(traits graph.Traits) bool { return s.lowered.Traits().Has(traits) }

// A BuildOption says where a new model's weights come from.
type BuildOption func(*buildConfig)

type buildConfig struct {
	seed    uint64
	init    Init
	weights map[string]*tensor.Dense
}

// Seed picks the random weights. The default is 0.
func Seed(seed uint64) BuildOption { return func(c *buildConfig) { c.seed = seed } }

// Initialise draws every layer's weights in the given way, whatever the layer says. "" changes nothing.
func Initialise(init Init) BuildOption { return func(c *buildConfig) { c.init = init } }

// WithWeights uses the given float32 tensors, without copying them, and draws none. They must be
// exactly those that the network needs, by name and shape.
func WithWeights(weights map[string]*tensor.Dense) BuildOption {
	return func(c *buildConfig) { c.weights = weights }
}

// Build makes a model of a network, for the images that pre gives. The network must end in one
// value for each label; with no labels, its outputs are named "0", "1" and so on.
func Build(network Layer, pre data.Preprocess, labels []string, options ...BuildOption) (*Model, error) {
	var config buildConfig
	for _, option := range options {
		option(&config)
	}
	if config.weights == nil {
		return build(network, pre, labels, &builder{drawing: true, weights: weights{source: drawn(config.seed), init: config.init}})
	}
	tensors := make(map[string]safetensors.Tensor, len(config.weights))
	for name, weight := range config.weights {
		values, err := dense.Values(weight)
		if err != nil {
			return nil, fmt.Errorf("weight %q: %w", name, err)
		}
		tensors[name] = safetensors.Tensor{Dims: weight.Shape(), Data: values}
	}
	return assemble(network, pre, labels, tensors)
}

// assemble is Build for weights that exist.
func assemble(network Layer, pre data.Preprocess, labels []string, tensors map[string]safetensors.Tensor) (*Model, error) {
	model, err := build(network, pre, labels, &builder{weights: weights{source: stored(tensors)}})
	if err != nil {
		return nil, err
	}
	used := model.tensors()
	for _, name := range slices.Sorted(maps.Keys(tensors)) {
		if _, found := used[name]; !found {
			return nil, fmt.Errorf("the weights have %q, which no layer uses", name)
		}
	}
	return model, model.checkFinite()
}

func build(network Layer, pre data.Preprocess, labels []string, b *builder) (*Model, error) {
	if err := b.flatten(network, pre, len(labels)); err != nil {
		return nil, err
	}
	if out := b.steps[len(b.steps)-1].Output; labels == nil && out.C <= limit.Labels {
		for i := range out.C {
			labels = append(labels, strconv.Itoa(i))
		}
	}
	model := &Model{Labels: slices.Clone(labels), Preprocess: pre, input: inputShape(pre), steps: b.steps, network: graph.Hold(b.graph)}
	return model, model.Validate()
}

// flatten turns a whole network into b's steps.
func (b *builder) flatten(network Layer, pre data.Preprocess, classes int) error {
	err := pre.Validate()
	if err != nil {
		return err
	}
	if b.graph, err = graph.New(graph.Shape(inputShape(pre))); err != nil {
		return err
	}
	b.classes, b.names, b.counts = classes, map[string]bool{Input: true}, map[string]int{}
	b.add(network, place{}, graph.Input)
	return b.finish()
}

func inputShape(pre data.Preprocess) Shape {
	return Shape{H: pre.Height, W: pre.Width, C: pre.Channels}
}
