package onnx

import (
	"reflect"
	"testing"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/backend/backendtest"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/nn"
)

func TestEveryOperationRoundTripsOrIsRefused(t *testing.T) {
	for kind, sample := range backendtest.Samples() {
		t.Run(kind, func(t *testing.T) {
			if refusals[reflect.TypeOf(sample.Op)] != nil {
				return
			}
			if m, mapped := mappings[reflect.TypeOf(sample.Op)]; !mapped || m.raise(sample.Op) == nil {
				t.Fatal("it has no mapping; call define, as op_dropout.go does, or refuse, as op_custom.go does")
			}
			var layers []layer
			for _, node := range sample.Nodes {
				layers = append(layers, layer{op: node.Op, in: node.In})
			}
			in := sample.Shape(graph.Input)
			model, err := build(layers, data.Preprocess{Height: in.H, Width: in.W, Channels: in.C}, nil)
			Check(t, err)
			content, err := Encode(model)
			Check(t, err)
			// Without the metadata, the layers must come from ONNX's own nodes.
			back, err := Decode(changed(t, content, func(file *modelProto) { file.Metadata = nil }), Preprocess(model.Preprocess))
			Check(t, err)
			x := randomImages(model, 2)
			backendtest.Near(t, "the imported model", logits(t, back, x), backendtest.Predict(sample.Graph, x))
		})
	}
}

func TestALayerWithoutAMappingIsRefusedByName(t *testing.T) {
	type unknown struct{ graph.Flatten }
	_, err := new(writer).write(nn.Flatten(), graph.Node{Name: "odd", Op: unknown{}}, nil)
	expectError(t, err, `layer "odd" (flatten) cannot be exported`)
}
