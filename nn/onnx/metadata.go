package onnx

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"gorgonia.org/tensor"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/dense"
	"github.com/cnn/cnn/internal/limit"
	"github.com/cnn/cnn/internal/littleendian"
	"github.com/cnn/cnn/nn"
)

// The keys of a file's metadata. Each value is JSON; docs/onnx.md describes them.
const (
	labelsKey     = "cnn.labels"
	preprocessKey = "cnn.preprocess"
	originKey     = "cnn.model"
	seenKey       = "cnn.seen"
	thresholdsKey = "cnn.thresholds" // only in a multi-label file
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

// packedSeen is the rest of a model's [data.Seen], packed as in a model zip. It has a key of its
// own, since readers refuse an origin with fields that they do not know.
type packedSeen struct {
	Fingerprints []byte `json:"fingerprints,omitempty"`
	HeldOut      []byte `json:"held_out,omitempty"`
}

func metadataOf(m *nn.Model) ([]*entryProto, error) {
	entries := []*entryProto{{Key: labelsKey}, {Key: preprocessKey}, {Key: originKey}, {Key: seenKey}}
	rest := origin{m.Architecture, m.Temperature, m.Scores, m.History, m.TrainedOn, m.Nodes()}
	seen := packedSeen{littleendian.Bytes(m.Fingerprints), littleendian.Bytes(m.HeldOut)}
	contents := []any{m.Labels, m.Preprocess, rest, seen}
	if m.MultiLabel {
		entries, contents = append(entries, &entryProto{Key: thresholdsKey}), append(contents, thresholdsOf(m))
	}
	if len(m.Recall) > 0 {
		entries, contents = append(entries, &entryProto{Key: recallKey}), append(contents, m.Recall)
	}
	if m.Novelty != nil {
		entries, contents = append(entries, &entryProto{Key: noveltyKey}), append(contents, packNovelty(m.Novelty))
	}
	for i, content := range contents {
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
	if lookup(file.Metadata, preprocessKey) == "" && lookup(file.Metadata, labelsKey) == "" {
		return yoloSettings(file), nil
	}
	var s settings
	if err := readMetadata(file, labelsKey, &s.labels); err != nil {
		return s, err
	}
	return s, readMetadata(file, preprocessKey, &s.preprocess)
}

// restorePast gives a model its history and what it has seen. They stay true when a tool rewrites the graph.
func restorePast(file *modelProto, m *nn.Model) error {
	var past struct { // The layers may be of kinds that only a later release knows.
		History   []nn.Run    `json:"history"`
		TrainedOn []data.Hash `json:"trained_on"`
	}
	if text := lookup(file.Metadata, originKey); len(text) <= limit.DescriptionBytes && json.Unmarshal([]byte(text), &past) == nil {
		m.History, m.TrainedOn = past.History, past.TrainedOn
	}
	var seen packedSeen
	if err := readMetadata(file, seenKey, &seen); err != nil {
		return err
	}
	var errPrints, errHeldOut error
	m.Fingerprints, errPrints = littleendian.Values[data.Fingerprint](seen.Fingerprints)
	m.HeldOut, errHeldOut = littleendian.Values[data.Hash](seen.HeldOut)
	if err := errors.Join(errPrints, errHeldOut); err != nil {
		return fmt.Errorf("its metadata %s: %w", seenKey, err)
	}
	return nil
}

// restore gives back the very network that Export was given, or nil. The metadata is believed only if
// exporting that model gives the file's graph: other tools change graphs and keep the metadata.
func restore(file *modelProto, c *converter, s settings) *nn.Model {
	var o origin
	if s.preprocess == nil || readMetadata(file, originKey, &o) != nil || len(o.Layers) == 0 || len(file.Graph.Inputs) != 1 {
		return nil
	}
	image, err := c.imageOf(file.Graph, file.Graph.Inputs[0], s)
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
	m.Architecture, m.Temperature, m.Scores = o.Architecture, o.Temperature, o.Scores
	m.MultiLabel = hasProbabilities(file.Graph)
	graph, err := graphOf(m)
	if err != nil || !reflect.DeepEqual(
		[]any{graph.Nodes, graph.Inputs, graph.Outputs}, []any{file.Graph.Nodes, file.Graph.Inputs, file.Graph.Outputs}) {
		return nil
	}
	return m
}
