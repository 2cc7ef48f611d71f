// Package onnx reads and writes ONNX files.
//
// [Export] writes a model for ONNX Runtime and its like, with the labels and the preprocessing in
// the metadata. [Import] takes such a file back without loss, and takes image classifiers from
// PyTorch, Keras and elsewhere, whose models can then be served or fine-tuned like any other.
package onnx

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/limit"
	"github.com/cnn/cnn/nn"
)

// An Option supplies what a file does not state, or overrides what it does.
type Option func(*settings)

type settings struct {
	preprocess *data.Preprocess
	labels     []string
	multiLabel *bool
	size       [2]int // the height and width where neither the graph nor preprocess has them, or zeros
}

// Preprocess says how a picture becomes the graph's input; [Scaling] has the usual ways. Where the
// size or the number of channels is zero, it is taken from the graph.
func Preprocess(p data.Preprocess) Option { return func(s *settings) { s.preprocess = &p } }

// Labels names the outputs, in order. Outputs that nothing names are "0", "1" and so on,
// and are matched to numbered classes only where [nn.Model.CheckClasses] finds no doubt.
func Labels(labels ...string) Option { return func(s *settings) { s.labels = labels } }

// Import reads an ONNX file, and any external data in its folder. If neither the file nor an option
// states the preprocessing, the error is [ErrNoPreprocess].
func Import(path string, options ...Option) (*nn.Model, error) {
	model, err := importFile(path, options)
	if err != nil {
		return nil, fmt.Errorf("model %s: %w", path, err)
	}
	if model.Architecture == "" {
		model.Architecture = strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
	}
	return model, nil
}

func importFile(path string, options []Option) (*nn.Model, error) {
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fs.ErrNotExist
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a file")
	case info.Size() > limit.ONNXBytes:
		return nil, fmt.Errorf("it is over the limit of %d bytes; save it with external data", limit.ONNXBytes)
	}
	file, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return decode(file, filepath.Dir(path), options)
}

// Decode is [Import] for a file's content, such as an embedded one. It cannot have external data.
func Decode(file []byte, options ...Option) (*nn.Model, error) { return decode(file, "", options) }

func decode(content []byte, folder string, options []Option) (*nn.Model, error) {
	file, err := parse(content)
	if err != nil {
		return nil, err
	}
	model, err := modelOf(file, folder, options)
	if err == nil {
		err = errors.Join(restorePast(file, model), restoreRecall(file, model))
	}
	if err != nil {
		return nil, err
	}
	return model, nil
}

func modelOf(file *modelProto, folder string, options []Option) (*nn.Model, error) {
	s, err := statedSettings(file)
	if err != nil {
		return nil, err
	}
	for _, option := range options {
		option(&s)
	}
	s.labels = distinct(s.labels)
	c, err := newConverter(file, folder)
	if err != nil {
		return nil, err
	}
	if model := restore(file, c, s); model != nil {
		model.Unlabelled = s.labels == nil
		if err := restoreNovelty(file, model); err != nil {
			return nil, err
		}
		return model, setOutputKind(file, model, s, false)
	}
	input, err := c.findInput(file.Graph)
	if err != nil {
		return nil, err
	}
	image, err := c.imageOf(file.Graph, input, s)
	if err != nil {
		return nil, err
	}
	output, err := c.run(file.Graph, input.Name, image)
	if err != nil {
		return nil, err
	}
	layers, endsInSigmoids, err := c.classifier(output)
	if err != nil {
		return nil, err
	}
	if s.preprocess == nil { // Asked for last, so that nobody looks it up for a file that is then refused.
		return nil, missingPreprocess(c.inputScaling != nil)
	}
	model, err := build(layers, completed(*s.preprocess, image.size, c.inputScaling), s.labels)
	if err != nil {
		return nil, err
	}
	if slices.Max(output.shape()[1:]) == 1 { // A lone sigmoid has become two classes.
		s.multiLabel = nil
	}
	return model, setOutputKind(file, model, s, endsInSigmoids)
}

// parse decodes a file, and checks all that can be checked without running through its graph.
func parse(content []byte) (*modelProto, error) {
	file := &modelProto{}
	if file.parts(content) > limit.ONNXParts {
		return nil, fmt.Errorf("it is over the limit of %d names, attributes and tensors", limit.ONNXParts)
	}
	if err := file.unmarshal(content); err != nil || file.Graph == nil {
		return nil, errors.New("it is cut off, or not an ONNX file; copy or export it again")
	}
	graph := file.Graph
	if len(graph.Nodes) > limit.ONNXNodes {
		return nil, fmt.Errorf("it has %d nodes, over the limit of %d", len(graph.Nodes), limit.ONNXNodes)
	}
	dropAnswer(file)
	if file.opset() < 1 {
		return nil, errors.New("it names no operator set, so it may be cut off; copy or export it again")
	} else if file.opset() < firstModernOpset {
		dropLegacyAttributes(graph.Nodes)
	}
	if err := checkOperators(graph.Nodes); err != nil {
		return nil, err
	}
	if len(graph.Outputs) != 1 && (len(graph.Outputs) != 2 || !hasProbabilities(graph)) {
		return nil, fmt.Errorf("it has the outputs %q; export it with one, the scores of the classes", names(graph.Outputs))
	}
	graph.Nodes = inOrder(graph.Nodes)
	return file, nil
}

func names(infos []*valueInfoProto) []string {
	list := make([]string, len(infos))
	for i, info := range infos {
		list[i] = info.Name
	}
	return list
}

// distinct tells equal labels apart by their place, as ImageNet's two kinds of "crane" need.
func distinct(labels []string) []string {
	labels, seen := slices.Clone(labels), map[string]bool{}
	for i, label := range labels {
		for seen[label] {
			label = fmt.Sprintf("%s (%d)", label, i)
		}
		labels[i], seen[label] = label, true
	}
	return labels
}
