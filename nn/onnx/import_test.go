package onnx

import (
	"errors"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/limit"
	"github.com/cnn/cnn/nn"
)

var asItComes = Preprocess(data.Preprocess{})

// ExpectFrameworksAnswers checks each NAME.EXPORTER.onnx in a folder against NAME.output, for NAME.input or else [waves].
func ExpectFrameworksAnswers(t *testing.T, folder string, tolerance float64) {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(folder, "*.onnx"))
	if len(paths) == 0 {
		t.Fatalf("no models in %s: %v", folder, err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			model, err := Import(path, asItComes)
			Check(t, err)
			name, _, _ := strings.Cut(filepath.Base(path), ".")
			x, pre := waves(model), model.Preprocess
			if input := filepath.Join(folder, name+".input"); exists(input) {
				x = readFloats(t, input)
			}
			for i := range x {
				if pre.Mean != nil { // The graph's own scaling has become preprocessing.
					x[i] = (x[i] - pre.Mean[i%pre.Channels]) / pre.Std[i%pre.Channels]
				}
			}
			got := logits(t, model, x)
			if last := map[string]func([]float32, int) []float32{"plain": logSoftmax, "stack": softmax}[name]; last != nil {
				got = last(got, len(model.Labels))
			}
			expectClose(t, "output", got, readFloats(t, filepath.Join(folder, name+".output")), tolerance)
		})
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func TestImportGivesTheFrameworksAnswers(t *testing.T) { ExpectFrameworksAnswers(t, "testdata", 1e-5) }

// The folder is made by testdata/from_torch.py, from_keras.py and from_zoo.py, given the names of architectures.
func TestImportOfWholeArchitectures(t *testing.T) {
	folder := os.Getenv("CNN_ONNX_MODELS")
	if folder == "" {
		t.Skip("set CNN_ONNX_MODELS to a folder that testdata/from_torch.py has filled")
	}
	ExpectFrameworksAnswers(t, folder, 1e-3)
}

func kindsOf(model *nn.Model) string {
	var kinds []string
	for _, step := range model.Steps() {
		kinds = append(kinds, step.Op.Kind())
	}
	return strings.Join(kinds, " ")
}

func TestImportLeavesOnlyTheAuthorsLayers(t *testing.T) {
	for file, want := range map[string]string{
		"plain.dynamo.onnx": "conv relu maxpool hardswish maxpool globalavgpool add dense",
		"convnext.script11.onnx": "conv layernorm conv layernorm conv gelu conv add layernorm conv conv layernorm conv gelu globalresponsenorm conv add " +
			"conv layernorm conv gelu globalresponsenorm conv add globalavgpool layernorm dense",
		"stack.keras.onnx": "conv relu maxpool conv tanh avgpool flatten batchnorm dense sigmoid dense",
		"blocks.keras.onnx": "conv silu conv hardswish globalavgpool conv hardsigmoid multiply add batchnorm relu6 avgpool maxpool " +
			"conv conv concat globalavgpool dense sigmoid multiply maxpool globalavgpool concat dense",
		"branches.script11.onnx": "conv silu conv hardswish globalavgpool conv relu conv hardsigmoid multiply add batchnorm relu6 conv " +
			"avgpool conv tanh concat globalavgpool dense sigmoid multiply maxpool avgpool dense batchnorm relu dense",
	} {
		model, err := Import(filepath.Join("testdata", file), asItComes)
		Check(t, err)
		if got := kindsOf(model); got != want {
			t.Errorf("%s:\n got %s\nwant %s", file, got, want)
		}
	}
}

func TestImportAsksForWhatTheFileDoesNotState(t *testing.T) {
	_, err := Import("testdata/stack.keras.onnx")
	expectError(t, err, "stack.keras.onnx", "--onnx-scaling", "begins by scaling")
	if !errors.Is(err, ErrNoPreprocess) {
		t.Errorf("%v is not ErrNoPreprocess", err)
	}
	_, err = Import("testdata/stack.keras.onnx", asItComes, Labels("a", "b"))
	expectError(t, err, "5 classes, but 2 labels")

	model, err := Import("testdata/stack.keras.onnx", asItComes, Labels("a", "crane", "b", "crane", "crane (3)"))
	Check(t, err)
	if want := []string{"a", "crane", "b", "crane (3)", "crane (3) (4)"}; !slices.Equal(model.Labels, want) {
		t.Errorf("labels %q, want %q", model.Labels, want)
	}

	open := edited(t, "plain.script.onnx", func(file *modelProto) {
		dims := file.Graph.Inputs[0].Type.Tensor.Shape.Dims
		*dims[2], *dims[3] = dimProto{Name: "height"}, dimProto{Name: "width"}
	})
	_, err = Decode(open, asItComes)
	expectError(t, err, "--onnx-size")
	model, err = Decode(open, Preprocess(data.Preprocess{Height: 20, Width: 30}))
	Check(t, err)
	if want := (nn.Shape{H: 20, W: 30, C: 3}); model.Input() != want {
		t.Errorf("input %v, want %v", model.Input(), want)
	}
}

// edited gives a fixture with a change.
func edited(t testing.TB, name string, change func(*modelProto)) []byte {
	t.Helper()
	content, err := os.ReadFile(filepath.Join("testdata", name))
	Check(t, err)
	return changed(t, content, change)
}

func changed(t testing.TB, content []byte, change func(*modelProto)) []byte {
	t.Helper()
	var file modelProto
	Check(t, file.unmarshal(content))
	change(&file)
	content, err := file.marshal()
	Check(t, err)
	return content
}

func nodeOf(file *modelProto, operator string) *nodeProto {
	return file.Graph.Nodes[slices.IndexFunc(file.Graph.Nodes, func(n *nodeProto) bool { return n.Operator == operator })]
}

func TestImportRefusesByName(t *testing.T) {
	for want, change := range map[string]func(*modelProto){
		"Celu; MaxPool with dilations=1,2; com.example.Gemm": func(f *modelProto) {
			nodeOf(f, "Relu").Operator, nodeOf(f, "Gemm").Domain = "Celu", "com.example"
			nodeOf(f, "MaxPool").Attributes[1] = withInts("dilations", 1, 2)
		},
		"no operator set":               func(f *modelProto) { f.Opsets = nil },
		"uint8":                         func(f *modelProto) { f.Graph.Initializers[0].Type = 2 },
		"does not hold the":             func(f *modelProto) { f.Graph.Initializers[0].Raw = []byte{1} },
		"over the limit":                func(f *modelProto) { f.Graph.Initializers[0].Dims = []int64{1 << 40, 1 << 40} },
		"does not come before it":       func(f *modelProto) { nodeOf(f, "Conv").Inputs[0] = nodeOf(f, "Relu").Outputs[0] },
		"follows a softmax":             func(f *modelProto) { f.Graph.Nodes = afterSoftmax(f) },
		"one score for each class":      func(f *modelProto) { f.Graph.Outputs[0].Name = nodeOf(f, "Relu").Outputs[0] },
		"it has the outputs":            func(f *modelProto) { f.Graph.Outputs = append(f.Graph.Outputs, f.Graph.Inputs[0]) },
		"1 or 3 channels":               func(f *modelProto) { f.Graph.Inputs[0].Type.Tensor.Shape.Dims[1].Size = 4 },
		"names, attributes and tensors": func(f *modelProto) { f.Graph.Nodes[0].Inputs = make([]string, limit.ONNXParts) },
		"computed from constants": func(f *modelProto) {
			w := writer{taken: nameSet{}}
			w.node("ConstantOfShape", []string{w.list(1<<20, 1<<20)})
			f.Graph.Nodes = append(w.nodes, f.Graph.Nodes...)
		},
	} {
		_, err := Decode(edited(t, "plain.script.onnx", change), asItComes)
		expectError(t, err, want)
	}
}

func afterSoftmax(f *modelProto) []*nodeProto {
	return append(f.Graph.Nodes, &nodeProto{Operator: "Relu", Inputs: []string{f.Graph.Outputs[0].Name}, Outputs: []string{"more"}})
}

func TestImportOfACutFile(t *testing.T) {
	content, err := os.ReadFile("testdata/plain.script.onnx")
	Check(t, err)
	for length := range content {
		if _, err := Decode(content[:length], asItComes); err == nil {
			t.Fatalf("the first %d bytes were taken for a model", length)
		}
	}
}

func TestExternalDataStaysInTheModelsFolder(t *testing.T) {
	weights, err := os.ReadFile("testdata/plain.dynamo.onnx.data")
	Check(t, err)
	outer := t.TempDir()
	folder, outside := filepath.Join(outer, "model"), filepath.Join(outer, "outside")
	Check(t, os.MkdirAll(filepath.Join(folder, "below"), 0o700))
	Check(t, os.WriteFile(outside, weights, 0o600))
	Check(t, os.WriteFile(filepath.Join(folder, "below", "whole"), weights, 0o600))
	Check(t, os.WriteFile(filepath.Join(folder, "cut"), weights[:100], 0o600))
	Check(t, os.Symlink(outside, filepath.Join(folder, "link")))

	const elsewhere = "must lie in the model's folder"
	for location, want := range map[string]string{
		"below/whole": "", "cut": "cut short", "missing": elsewhere, "../outside": elsewhere, outside: elsewhere, "link": elsewhere,
	} {
		path := filepath.Join(folder, "model.onnx")
		Check(t, os.WriteFile(path, edited(t, "plain.dynamo.onnx", func(file *modelProto) {
			for _, tensor := range file.Graph.Initializers {
				if tensor.External != nil {
					tensor.External = append([]*entryProto{{"location", location}}, tensor.External...)
				}
			}
		}), 0o600))
		if _, err := Import(path, asItComes); want == "" {
			Check(t, err)
		} else {
			expectError(t, err, want, location)
		}
	}
}

func TestOneSigmoidOutputBecomesTwoClasses(t *testing.T) {
	binary, err := nn.Build(nn.Sequential(nn.Dense(1), nn.Sigmoid()), data.Preprocess{Height: 3, Width: 4, Channels: 1}, nil)
	Check(t, err)
	content, err := Encode(binary)
	Check(t, err)
	model, err := Decode(changed(t, content, func(file *modelProto) { file.Metadata = nil }), asItComes, Labels("no", "yes"))
	Check(t, err)
	x := randomImages(model, 1)
	yes := logits(t, binary, x)[0]
	expectClose(t, "probabilities", softmax(logits(t, model, x), 2), []float32{1 - yes, yes}, 1e-6)
}

// Changing nodes reaches further into the converter than changing bytes does.
func TestScrambledGraphsNeverPanic(t *testing.T) {
	random, kinds := rand.New(rand.NewPCG(3, 4)), slices.Sorted(maps.Keys(operators))
	odd := func() int64 { return []int64{-9, -2, -1, 0, 1, 2, 3, 4, 6, 1 << 31, math.MinInt64}[random.IntN(11)] }
	for round := range 3000 {
		name := []string{"plain.script.onnx", "branches.script.onnx", "stack.keras.onnx", "blocks.keras.onnx",
			"shuffled.script.onnx", "found/caffe.set3.onnx"}[round%6]
		content := edited(t, name, func(file *modelProto) {
			nodes := file.Graph.Nodes
			at := random.IntN(len(nodes))
			switch node, earlier := nodes[at], nodes[random.IntN(at+1)].Outputs[0]; random.IntN(6) {
			case 0:
				node.Operator, node.Attributes = kinds[random.IntN(len(kinds))], nil
			case 1:
				node.Operator, node.Attributes, node.Inputs = kinds[random.IntN(len(kinds))], nil, append(node.Inputs, earlier)
			case 2:
				node.Inputs = append([]string{earlier}, node.Inputs[min(1, len(node.Inputs)):]...)
			case 3:
				node.Inputs = append(node.Inputs[:random.IntN(len(node.Inputs)+1)], earlier, "")[:random.IntN(2)+1]
			default:
				list := []int64{odd(), odd(), odd(), odd()}[:random.IntN(5)]
				if len(node.Attributes) > 0 {
					a := node.Attributes[random.IntN(len(node.Attributes))]
					a.Int, a.Ints, a.Tensor = odd(), list, &tensorProto{Type: int64Type, Dims: []int64{int64(len(list))}, Int64s: list}
				}
			}
		})
		if model, err := Decode(content, asItComes); err == nil {
			_, err = graph.Of(model)
			Check(t, err)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, name := range []string{"plain.script.onnx", "plain.script11.onnx", "branches.script.onnx", "stack.keras.onnx", "blocks.keras.onnx"} {
		f.Add(edited(f, name, func(*modelProto) {}))
	}
	for seed := range uint64(3) {
		content, err := Encode(randomModel(f, seed))
		Check(f, err)
		f.Add(content)
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		model, err := Decode(content, asItComes)
		if err != nil {
			return
		}
		if content, err = Encode(model); err == nil {
			_, err = Decode(content)
		}
		Check(t, err)
	})
}
