package onnx

import (
	"fmt"
	"slices"

	"github.com/cnn/cnn/nn"
)

const (
	recallKey = "cnn.recall"
	// answerName is the second output of a model with recall thresholds. It gives other programs the model's
	// own answers, and a reader that knows only one output refuses the file, where it would have given others.
	answerName = "class"
	answerDoc  = ` "class" is the answer, [batch]: a class whose probability reaches its threshold in ` + recallKey + ` comes first.`
)

// addAnswer writes [nn.Model.Answer] after the logits: the highest of the probabilities, with 1 added to those that pass.
func (w *writer) addAnswer(g *graphProto, m *nn.Model) {
	const never = 2
	limits := &tensorProto{Type: float32Type, Dims: []int64{int64(len(m.Labels))}, Floats: slices.Repeat([]float32{never}, len(m.Labels))}
	for _, each := range m.Recall {
		limits.Floats[slices.Index(m.Labels, each.Class)] = each.Threshold
	}
	w.layer.Name = answerName
	probabilities := w.node("Softmax", []string{outputName}, withInt("axis", 1))
	thresholds := w.node("Constant", nil, &attributeProto{Name: "value", Type: tensorAttribute, Tensor: limits})
	passes := w.node("Cast", []string{w.node("GreaterOrEqual", []string{probabilities, thresholds})}, withInt("to", float32Type))
	w.node("ArgMax", []string{w.node("Add", []string{probabilities, passes})}, withInt("axis", 1), withInt("keepdims", 0))
	w.nodes[len(w.nodes)-1].Outputs[0] = answerName
	answer := batchOf(answerName)
	answer[0].Type.Tensor.Element = int64Type
	g.Nodes, g.Outputs = w.nodes, append(g.Outputs, answer...)
}

// dropAnswer takes that output from a graph again, with the nodes that lead only to it.
func dropAnswer(file *modelProto) {
	g := file.Graph
	if lookup(file.Metadata, recallKey) == "" || len(g.Outputs) != 2 || g.Outputs[1].Name != answerName {
		return
	}
	g.Outputs = g.Outputs[:1]
	needed, kept := map[string]bool{g.Outputs[0].Name: true}, []*nodeProto(nil)
	for _, node := range slices.Backward(inOrder(g.Nodes)) {
		if slices.ContainsFunc(node.Outputs, func(name string) bool { return needed[name] }) {
			kept = append(kept, node)
			for _, name := range node.Inputs {
				needed[name] = true
			}
		}
	}
	slices.Reverse(kept)
	g.Nodes = kept
}

// restoreRecall goes by the classes' places, since an option may have given them other names.
func restoreRecall(file *modelProto, m *nn.Model) error {
	var stated []string
	if err := readMetadata(file, recallKey, &m.Recall); err != nil || m.Recall == nil {
		return err
	}
	if err := readMetadata(file, labelsKey, &stated); err != nil {
		return err
	}
	for i, each := range m.Recall {
		if place := slices.Index(stated, each.Class); place >= 0 && place < len(m.Labels) {
			m.Recall[i].Class = m.Labels[place]
		}
	}
	if err := m.Validate(); err != nil {
		return fmt.Errorf("its metadata %s: %w", recallKey, err)
	}
	return nil
}
