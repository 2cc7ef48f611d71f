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
func formulaModel(t *testing.T, name string, pre data.Preprocess) *nn.Model {
	t.Helper()
	labels := []string{"0", "1", "2", "3", "4", "5", "6", "7", "8", "9"}
	nodes := must(nn.Build(must(zoo.Architecture(name)), pre, labels)).Nodes()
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

func TestTenStepsMatchPyTorch(t *testing.T) {
	var recorded map[string][]float64
	check(t, json.Unmarshal(must(os.ReadFile("testdata/losses.json")), &recorded))
	networks := map[string]data.Preprocess{
		"lenet5": {Height: 28, Width: 28, Channels: 1},
		"cnn14":  {Height: 36, Width: 52, Channels: 3},
	}
	// At twice this rate of SGD, PyTorch's own float32 ends 1e-3 from its float64, as a ReLU changes sides.
	optimisers := map[string]struct{ rate, decay, tolerance float64 }{"sgd": {0.003, 0.01, 3e-4}, "adamw": {0.0005, 0.5, 1e-3}}
	const batch = 8
	for name, pre := range networks {
		for optimiser, o := range optimisers {
			t.Run(name+"/"+optimiser, func(t *testing.T) {
				trainer := must(NewTrainer(formulaModel(t, name, pre), Batch(batch), Set("precision", "fp32"), Set("optimizer", optimiser),
					LearningRate(o.rate), Set("weight-decay", o.decay), Set("label-smoothing", 0.1)))
				for step := range 10 {
					salt, labels := 100+step%3, make([]int, batch)
					for i, value := range noise(batch, salt+100) {
						labels[i] = int(value * 10)
					}
					got, want := must(trainer.Step(noise(batch*pre.Len(), salt), labels)), recorded[name+"/"+optimiser][step]
					if math.Abs(got-want) > o.tolerance {
						t.Errorf("step %d: loss %.6f, and PyTorch's is %.6f", step, got, want)
					}
				}
			})
		}
	}
}
