package onnx

import (
	"slices"

	"github.com/cnn/cnn/nn"
)

// probabilitiesName is the second output of a multi-label export. A reader that knows only one output refuses
// the file, where it would have applied a softmax.
const probabilitiesName = "probabilities"

// MultiLabel says whether each output has a sigmoid of its own, as after training with BCEWithLogitsLoss.
// By default that is so of a graph that ends in a sigmoid of several values.
func MultiLabel(is bool) Option { return func(s *settings) { s.multiLabel = &is } }

// addProbabilities gives a graph the sigmoid of its logits as another output.
func addProbabilities(g *graphProto, labels int) {
	g.Nodes = append(g.Nodes, &nodeProto{
		Name: probabilitiesName, Operator: "Sigmoid", Inputs: []string{outputName}, Outputs: []string{probabilitiesName},
	})
	g.Outputs = append(g.Outputs, batchOf(probabilitiesName, labels)...)
}

// hasProbabilities reports whether a graph's second output is the sigmoid of its first.
func hasProbabilities(g *graphProto) bool {
	return len(g.Outputs) > 1 && slices.ContainsFunc(g.Nodes, func(n *nodeProto) bool {
		return n.Operator == "Sigmoid" && slices.Equal(n.Inputs, names(g.Outputs[:1])) && slices.Equal(n.Outputs, names(g.Outputs[1:2]))
	})
}

// thresholdsOf lists those of a multi-label model, defaults too.
func thresholdsOf(m *nn.Model) []float32 {
	thresholds := make([]float32, len(m.Labels))
	for label := range thresholds {
		thresholds[label] = m.LabelThreshold(label)
	}
	return thresholds
}

// setOutputKind goes by the option, else by what the file states, else by whether its graph ends in sigmoids.
func setOutputKind(file *modelProto, m *nn.Model, s settings, endsInSigmoids bool) error {
	if err := readMetadata(file, thresholdsKey, &m.LabelThresholds); err != nil {
		return err
	}
	isOwn := lookup(file.Metadata, originKey) != ""
	if m.MultiLabel = m.LabelThresholds != nil || hasProbabilities(file.Graph) || endsInSigmoids && !isOwn; s.multiLabel != nil {
		m.MultiLabel = *s.multiLabel
	}
	if !m.MultiLabel {
		m.LabelThresholds = nil
	}
	return m.Validate()
}
