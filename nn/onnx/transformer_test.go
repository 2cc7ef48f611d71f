package onnx

import (
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/nn"
)

// transformers has every form of the tokens and their pool, on 3x4 patches.
func transformers(t *testing.T) map[string]*nn.Model {
	t.Helper()
	models := map[string]*nn.Model{}
	for i, form := range []struct {
		tokens  nn.TokensOp
		heads   int
		pooling nn.Pooling
	}{
		{nn.Tokens(), 1, nn.ClassToken},
		{nn.TokensOp{Class: true, Registers: 2, Grid: nn.Pair{7, 2}}, 2, nn.ClassAndMean},
		{nn.TokensOp{Class: true, Grid: nn.Pair{2, 9}, PatchPositionsOnly: true}, 6, nn.ClassAndMean},
		{nn.TokensOp{Registers: 3, PatchPositionsOnly: true}, 3, nn.MeanPatch},
		{nn.TokensOp{Grid: nn.Pair{5, 5}}, 3, nn.MeanPatch},
		{nn.TokensOp{Class: true, Registers: 1, Grid: nn.Pair{5, 5}}, 2, nn.CentrePatch},
		{nn.Tokens(), 2, nn.PatchDeviation},
	} {
		block := nn.Residual(nn.LayerNorm(), nn.Conv(18, 1), nn.Attention(form.heads), nn.Conv(6, 1))
		network := nn.Sequential(nn.Conv(6, 2, nn.Stride(2)), form.tokens, block, block, nn.TokenPool(form.pooling), nn.Dense(3))
		model, err := nn.Build(network, data.Preprocess{Height: 6, Width: 8, Channels: 3}, []string{"a", "b", "c"}, nn.Initialise(nn.He))
		Check(t, err)
		for _, param := range graph.Layers(model)[1].State() {
			for j := range param.Data {
				param.Data[j] *= 50 // as large as the patches
			}
		}
		models[fmt.Sprint("transformer", i)] = model
	}
	backbone, err := nn.Build(nn.Sequential(models["transformer1"].Nodes()[:13]), data.Preprocess{Height: 6, Width: 8, Channels: 3}, nil, nn.Initialise(nn.He))
	Check(t, err)
	backbone.Headless = true
	models["adapted"], _, err = backbone.Adapt([]string{"a", "b"}, data.Preprocess{Height: 10, Width: 18, Channels: 3}, 1)
	Check(t, err)
	return models
}

func TestTransformersComeBackWithAndWithoutMetadata(t *testing.T) {
	for name, model := range transformers(t) {
		content, err := Encode(model)
		Check(t, err)
		back, err := Decode(content)
		Check(t, err)
		if back.Version() != model.Version() {
			t.Errorf("%s comes back with other weights", name)
		}
		bare, err := Decode(changed(t, content, func(file *modelProto) { file.Metadata = nil }), asItComes)
		Check(t, err)
		x := randomImages(model, 2)
		expectClose(t, name, logits(t, bare, x), logits(t, model, x), 1e-5)
	}
}

func TestONNXRuntimeRunsTransformers(t *testing.T) { ExpectRuntimeAgrees(t, transformers(t)) }

func TestOtherAttentionIsRefused(t *testing.T) {
	content, err := os.ReadFile("testdata/vit.script.onnx")
	Check(t, err)
	for want, change := range map[string]func(softmax *nodeProto){
		"not a step of attention": func(softmax *nodeProto) { softmax.Attributes = []*attributeProto{withInt("axis", 2)} },
		"with no mask":            func(softmax *nodeProto) { softmax.Operator, softmax.Attributes = "Relu", nil },
	} {
		_, err := Decode(changed(t, content, func(file *modelProto) {
			change(file.Graph.Nodes[slices.IndexFunc(file.Graph.Nodes, func(n *nodeProto) bool { return n.Operator == "Softmax" })])
		}), asItComes)
		expectError(t, err, want)
	}
	_, err = Decode(changed(t, content, func(file *modelProto) {
		file.Graph.Nodes[slices.IndexFunc(file.Graph.Nodes, func(n *nodeProto) bool { return n.Operator == "Sqrt" })].Operator = "Identity"
	}), asItComes)
	expectError(t, err, "scaled by 0.125; only 0.3536")
}
