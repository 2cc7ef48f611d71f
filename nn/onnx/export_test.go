package onnx

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/nn"
)

func randomOp(random *rand.Rand, in nn.Shape) nn.Op {
	pair := func(most int) nn.Pair { return nn.Pair{1 + random.IntN(most), 1 + random.IntN(most)} }
	either := func() bool { return random.IntN(2) == 0 }
	window := nn.Window{Kernel: pair(3), Stride: pair(2), Padding: nn.Padding{Same: true}}
	if either() {
		window.Padding = nn.Padding{Top: random.IntN(3), Left: random.IntN(2), Bottom: random.IntN(2), Right: random.IntN(3)}
	}
	dilated := window
	dilated.Dilation = pair(2)
	ops := []nn.Op{
		nn.ConvOp{Filters: 1 + random.IntN(6), Window: dilated, Bias: either()},
		nn.ConvOp{Filters: in.C, Window: window, Groups: in.C, Bias: either()},
		nn.MaxPoolOp{Window: window, Ceil: either()},
		nn.AvgPoolOp{Window: window, Ceil: either()},
		nn.AvgPoolOp{Window: window, Ceil: either(), CountPadding: true},
		nn.AvgPoolOp{Window: nn.Window{Kernel: nn.Pair{1, 1}, Padding: window.Padding}, CountPadding: true},
		nn.BatchNormOp{Epsilon: float32(random.IntN(2)) / 10, FixedStatistics: either()},
		nn.AddOp(), nn.MultiplyOp(), nn.ConcatOp(),
		nn.LocalResponseNormOp{Size: 3, Alpha: 0.5, Beta: 0.75, Bias: 2}, nn.LeakyReLU(0.2),
		nn.ChannelSlice(random.IntN(2), in.C-random.IntN(2)), nn.ChannelShuffle(1 + random.IntN(3)),
	}
	if random.IntN(3) == 0 {
		ops = []nn.Op{
			nn.Identity(), nn.ReLU(), nn.ReLU6(), nn.Sigmoid(), nn.Tanh(), nn.SiLU(), nn.HardSigmoid(), nn.HardSwish(), nn.GELU(),
			nn.LayerNormOp{Epsilon: 0.1}, nn.GlobalResponseNorm(), nn.StochasticDepth(0.25),
			nn.Dropout(0.25), nn.GlobalAvgPool(), nn.Flatten(), nn.DenseOp{Units: in.C, Bias: either()},
		}
	}
	if in.C%2 == 0 { // Not the picture, whose scaling an import takes for preprocessing.
		ops = append(ops, nn.LayerScale(1))
	}
	return ops[random.IntN(len(ops))]
}

// randomModel is a graph of any layers, with shortcuts, whose weights and statistics are all random.
func randomModel(t testing.TB, seed uint64) *nn.Model {
	t.Helper()
	random := rand.New(rand.NewPCG(seed, 0))
	pre := data.Preprocess{Height: 5 + random.IntN(9), Width: 5 + random.IntN(9), Channels: 1 + 2*random.IntN(2), Mean: []float32{0.3}}
	names, shapes := []string{nn.Input}, []nn.Shape{{H: pre.Height, W: pre.Width, C: pre.Channels}}
	var nodes nn.Nodes
	for len(nodes) < 10 {
		in := []int{len(nodes)}
		op := randomOp(random, shapes[len(nodes)])
		if op == nn.AddOp() || op == nn.MultiplyOp() || op == nn.ConcatOp() {
			in = []int{random.IntN(len(names)), len(nodes)}
		}
		node := nn.Node{Name: fmt.Sprint("layer", len(names)), Inputs: pick(names, in), Op: op}
		if trial, err := nn.Build(nn.Sequential(append(nodes, node), nn.Dense(1)), pre, nil); err == nil {
			names, shapes = append(names, node.Name), append(shapes, trial.Steps()[len(nodes)].Output)
			nodes = append(nodes, node)
		}
	}
	model, err := nn.Build(nn.Sequential(nodes, nn.Dense(nn.Classes)), pre, []string{"cat", `"quoted"`, "猫"}, nn.Seed(seed))
	Check(t, err)
	for _, step := range graph.Layers(model) {
		for _, param := range step.State() {
			for i := range param.Data {
				if !step.Op.Traits().Has(graph.Projects) { // New norms and scales would hide a mistake.
					param.Data[i] = 0.5 + random.Float32()
				}
			}
		}
	}
	model.Architecture, model.Temperature = "random", float32(random.IntN(3))
	model.Scores, model.History, model.TrainedOn = &nn.Scores{Accuracy: 0.5}, []nn.Run{{Images: 7}}, []data.Hash{1, 1<<64 - 1}
	model.Fingerprints, model.HeldOut = []data.Fingerprint{{28: 9, 34: 38}}, []data.Hash{5}
	return model
}

const randomModels = 300

func TestExportComesBackWithoutLoss(t *testing.T) {
	for seed := range uint64(randomModels) {
		model := randomModel(t, seed)
		content, err := Encode(model)
		Check(t, err)
		back, err := Decode(content)
		Check(t, err)
		var want, got bytes.Buffer
		Check(t, model.Write(&want))
		Check(t, back.Write(&got))
		if !bytes.Equal(got.Bytes(), want.Bytes()) {
			t.Fatalf("seed %d: the model zip differs:\n got %s\nwant %s", seed, kindsOf(back), kindsOf(model))
		}
	}
}

// Another tool may change the graph and keep the metadata. Then the graph is what counts.
func TestAChangedExportIsReadFromItsGraph(t *testing.T) {
	for seed := range uint64(randomModels) {
		model := randomModel(t, seed)
		content, err := Encode(model)
		Check(t, err)
		negated, err := Decode(changed(t, content, func(file *modelProto) {
			w := writer{nodes: file.Graph.Nodes, taken: nameSet{}}
			file.Graph.Outputs[0].Name = w.node("Sub", []string{w.scalar(0), outputName})
			file.Graph.Nodes = w.nodes
		}))
		if err != nil {
			t.Fatalf("seed %d (%s): %v", seed, kindsOf(model), err)
		}
		x := randomImages(model, 2)
		want := logits(t, model, x)
		for i := range want {
			want[i] = -want[i]
		}
		expectClose(t, fmt.Sprint("seed ", seed), logits(t, negated, x), want, 1e-5)
		if strings.Join(negated.Labels, ",") != strings.Join(model.Labels, ",") {
			t.Fatalf("labels %q", negated.Labels)
		}
		if !reflect.DeepEqual(negated.Seen, model.Seen) || !reflect.DeepEqual(negated.History, model.History) || negated.Scores != nil {
			t.Fatalf("it has seen %v, with the history %v and the scores %v", negated.Seen, negated.History, negated.Scores)
		}
	}
}

func TestONNXRuntimeRunsExports(t *testing.T) {
	models := map[string]*nn.Model{}
	for seed := range uint64(randomModels) {
		models[fmt.Sprint("seed", seed)] = randomModel(t, seed)
	}
	ExpectRuntimeAgrees(t, models)
}
