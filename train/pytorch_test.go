package train

import (
	"encoding/json"
	"math"
	"os"
	"testing"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/nn"
	"github.com/cnn/cnn/zoo"
)

// noise is the formula of testdata/record_losses.py.
func noise(count, salt int) []float32 {
	values := make([]float32, count)
	for i := range values {
		h := uint32(i+1)*2654435761 + uint32(salt*40503)
		h = (h ^ h>>15) * 2246822519
		values[i] = float32((h^h>>13)>>8) / (1 << 24)
	}
	return values
}

// formulaModel builds an architecture with weights from noise, and without dropout, whose masks
// PyTorch would draw differently.
func formulaModel(t *testing.T, net nn.Layer, pre data.Preprocess) *nn.Model {
	t.Helper()
	labels := []string{"0", "1", "2", "3", "4", "5", "6", "7", "8", "9"}
	nodes := must(nn.Build(net, pre, labels)).Nodes()
	for i, node := range nodes {
		if node.Op.Kind() == "dropout" {
			nodes[i].Op = nn.Identity()
		}
	}
	model, salt := must(nn.Build(nodes, pre, labels)), 0
	for _, step := range projections(graph.Layers(model)) {
		weight := step.State()[0]
		bound := math.Sqrt(3 / float64(len(weight.Data)/weight.Dims[0]))
		for _, param := range step.State() {
			for i, value := range noise(len(param.Data), salt) {
				param.Data[i] = float32((2*float64(value) - 1) * bound)
			}
			salt++
		}
	}
	return model
}

// smallConvNeXt has a block of each version.
func smallConvNeXt() nn.Layer {
	norm := nn.LayerNormOp{Epsilon: 1e-6}
	patches := func(filters, side int) nn.Layer { return nn.Conv(filters, side, nn.Stride(side), nn.Pad(0)) }
	return nn.Sequential(
		patches(12, 4), norm, nn.Residual(nn.Depthwise(7), norm, nn.Conv(48, 1), nn.GELU(), nn.Conv(12, 1), nn.LayerScale(0.5)),
		norm, patches(20, 2), nn.Residual(nn.Depthwise(7), norm, nn.Conv(80, 1), nn.GELU(), nn.GlobalResponseNorm(), nn.Conv(20, 1)),
		nn.GlobalAvgPool(), norm, nn.Dense(nn.Classes),
	)
}

func TestTenStepsMatchPyTorch(t *testing.T) {
	var recorded map[string][]float64
	check(t, json.Unmarshal(must(os.ReadFile("testdata/losses.json")), &recorded))
	networks := map[string]struct {
		layers nn.Layer
		pre    data.Preprocess
	}{
		"lenet5":   {must(zoo.Architecture("lenet5")), data.Preprocess{Height: 28, Width: 28, Channels: 1}},
		"cnn14":    {must(zoo.Architecture("cnn14")), data.Preprocess{Height: 36, Width: 52, Channels: 3}},
		"convnext": {smallConvNeXt(), data.Preprocess{Height: 24, Width: 32, Channels: 3}},
	}
	// At twice this rate of SGD, PyTorch's own float32 ends 1e-3 from its float64, as a ReLU changes sides.
	optimisers := map[string]struct{ rate, decay, tolerance float64 }{"sgd": {0.003, 0.01, 3e-4}, "adamw": {0.0005, 0.5, 1e-3}}
	const batch = 8
	for name, net := range networks {
		for optimiser, o := range optimisers {
			t.Run(name+"/"+optimiser, func(t *testing.T) {
				trainer := must(NewTrainer(formulaModel(t, net.layers, net.pre), Batch(batch), Set("precision", "fp32"), Set("optimizer", optimiser),
					LearningRate(o.rate), Set("weight-decay", o.decay), Set("label-smoothing", 0.1)))
				for step := range 10 {
					salt, labels := 100+step%3, make([]int, batch)
					for i, value := range noise(batch, salt+100) {
						labels[i] = int(value * 10)
					}
					got, want := must(trainer.Step(noise(batch*net.pre.Len(), salt), labels)), recorded[name+"/"+optimiser][step]
					if math.Abs(got-want) > o.tolerance {
						t.Errorf("step %d: loss %.6f, and PyTorch's is %.6f", step, got, want)
					}
				}
			})
		}
	}
}
