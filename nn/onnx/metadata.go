package onnx

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"

	"gorgonia.org/tensor"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/dense"
	"github.com/cnn/cnn/internal/limit"
	"github.com/cnn/cnn/nn"
)

// The keys of a file's metadata. Each value is JSON; docs/onnx.md describes them.
const (
	labelsKey     = "cnn.labels"
	preprocessKey = "cnn.preprocess"
	originKey     = "cnn.model"
)

// origin is what a model has beyond its labels, its preprocessing and what the graph computes.
type origin struct {
	Architecture string      `json:"architecture,omitempty"`
	Temperature  float32     `json:"temperature,omitempty"`
	Scores       *nn.Scores  `json:"scores,omitempty"`
	History      []nn.Run    `json:"history,omitempty"`
	TrainedOn    []data.Hash `json:"trained_on,omitempty"`
	Layers       nn.Nodes    `json:"layers"`
}

func metadataOf(m *nn.Model) ([]*entryProto, error) {
	entries := []*entryProto{{Key: labelsKey}, {Key: preprocessKey}, {Key: originKey}}
	rest := origin{m.Architecture, m.Temperature, m.Scores, m.History, m.TrainedOn, m.Nodes()}
	for i, content := range []any{m.Labels, m.Preprocess, rest} {
		text, err := json.Marshal(content)
		if err != nil {
			return nil, err
		}
		entries[i].Value = string(text)
	}
	if m.NumbersOnly() { // Stated as labels, the numbers would pass for names.
		return entries[1:], nil
	}
	return entries, nil
}

// readMetadata decodes the value of a key, if the file has one. Unknown fields are refused, since
// a setting that is passed over would change the results.
func readMetadata(file *modelProto, key string, into any) error {
	text := lookup(file.Metadata, key)
	if len(text) > limit.DescriptionBytes {
		return fmt.Errorf("its metadata %s is over the limit of %d bytes", key, limit.DescriptionBytes)
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil && text != "" {
		return fmt.Errorf("its metadata %s: %w", key, err)
	}
	return nil
}

func statedSettings(file *modelProto) (settings, error) {
	var s settings
	if err := readMetadata(file, labelsKey, &s.labels); err != nil {
		return s, err
	}
	return s, readMetadata(file, preprocessKey, &s.preprocess)
}

// restore gives back the very model that Export was given, or nil. The metadata is believed only if
// exporting that model gives the file's graph: other tools change graphs and keep the metadata.
func restore(file *modelProto, c *converter, s settings) *nn.Model {
	var o origin
	if s.preprocess == nil || readMetadata(file, originKey, &o) != nil || len(o.Layers) == 0 || len(file.Graph.Inputs) != 1 {
		return nil
	}
	image, err := imageOf(file.Graph.Inputs[0], s.preprocess)
	if err != nil {
		return nil
	}
	weights := map[string]*tensor.Dense{}
	for name, v := range c.values {
		if k := v.(*constant); len(k.floats) > 0 && len(k.dims) > 0 {
			weights[name] = dense.Wrap(k.dims, k.floats)
		}
	}
	m, err := nn.Build(o.Layers, completed(*s.preprocess, image.size, nil), s.labels, nn.WithWeights(weights))
	if err != nil {
		return nil
	}
	m.Architecture, m.Temperature, m.Scores, m.History, m.TrainedOn = o.Architecture, o.Temperature, o.Scores, o.History, o.TrainedOn
	graph, err := graphOf(m)
	if err != nil || !reflect.DeepEqual(
		[]any{graph.Nodes, graph.Inputs, graph.Outputs}, []any{file.Graph.Nodes, file.Graph.Inputs, file.Graph.Outputs}) {
		return nil
	}
	return m
}
