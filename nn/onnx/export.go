package onnx

import (
	"fmt"
	"io"

	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/limit"
	"github.com/cnn/cnn/internal/littleendian"
	"github.com/cnn/cnn/nn"
)

// What is written is old enough for any runtime in use: ONNX 1.12, of 2022.
const (
	exportedIR    = 8
	exportedOpset = 17
)

const outputName = "logits"

const inputDoc = `An image classifier. "input" is [batch, channels, height, width], scaled as the metadata ` +
	preprocessKey + ` says: (pixel/255*range - mean)/std. `

var outputDocs = map[nn.OutputKind]string{
	nn.OneClass: `The softmax of "logits" is the probability of each of ` + labelsKey + `.`,
	nn.MultiLabel: `"probabilities", the sigmoid of "logits", has one for each of ` + labelsKey +
		`. An image has every label that reaches its value in ` + thresholdsKey + `.`,
}

// Export writes a model as an ONNX file. Whatever happens, path holds its old content or the whole model.
// It replaces an earlier export, and no other file.
func Export(model *nn.Model, path string) error {
	return exportedFile.Write(path, func(w io.Writer) error {
		file, err := Encode(model)
		if err == nil {
			_, err = w.Write(file)
		}
		return err
	})
}

// Encode gives the content of the file that [Export] writes. Its graph takes "input", preprocessed
// images of [batch, channels, height, width], and gives "logits", [batch, classes]. A multi-label
// model also gives "probabilities", their sigmoid, and one with recall thresholds "class", its answer.
// A model with a custom layer is refused.
func Encode(model *nn.Model) ([]byte, error) {
	network, err := graphOf(model)
	if err != nil {
		return nil, err
	}
	for _, param := range graph.State(model) {
		weights := &tensorProto{Name: param.Name, Type: float32Type, Dims: convert[int64](param.Dims)}
		weights.Raw = littleendian.Bytes(param.Data)
		network.Initializers = append(network.Initializers, weights)
	}
	file := &modelProto{
		IRVersion: exportedIR, Opsets: []*opsetProto{{Version: exportedOpset}},
		Producer: "cnn", Doc: inputDoc + outputDocs[model.OutputKind()], Graph: network,
	}
	if len(model.Recall) > 0 {
		file.Doc += answerDoc
	}
	if file.Metadata, err = metadataOf(model); err != nil {
		return nil, err
	}
	content, err := file.marshal()
	if len(content) > limit.ONNXBytes {
		return nil, fmt.Errorf("the model is over ONNX's limit of %d bytes", limit.ONNXBytes)
	}
	return content, err
}

// graphOf writes all of a graph but the weights.
func graphOf(model *nn.Model) (*graphProto, error) {
	g, err := graph.Of(model)
	if err != nil {
		return nil, err
	}
	in, w := g.Shape(graph.Input), &writer{taken: nameSet{nn.Input: 1, outputName: 1}}
	for _, param := range graph.State(model) {
		w.taken.claim(param.Name)
	}
	results := []result{{name: nn.Input, size: in}} // indexed by graph.Value
	for i, step := range model.Steps() {
		y, err := w.write(step.Op, g.Nodes[i+1], results)
		if err != nil {
			return nil, err
		}
		results = append(results, y)
	}
	last := results[g.Last()]
	w.layer.Name = outputName
	if last = w.asVector(last); model.Temperature != 0 && model.Temperature != 1 {
		w.node("Div", []string{last.name, w.scalar(model.Temperature)})
	}
	w.nodes[len(w.nodes)-1].Outputs[0] = outputName
	written := &graphProto{
		Name: "classifier", Nodes: w.nodes,
		Inputs: batchOf(nn.Input, in.C, in.H, in.W), Outputs: batchOf(outputName, len(model.Labels)),
	}
	if model.MultiLabel {
		addProbabilities(written, len(model.Labels))
	}
	if len(model.Recall) > 0 {
		w.addAnswer(written, model)
	}
	return written, nil
}

func batchOf(name string, sizes ...int) []*valueInfoProto {
	shape := &shapeProto{Dims: []*dimProto{{Name: "batch"}}}
	for _, size := range sizes {
		shape.Dims = append(shape.Dims, &dimProto{Size: int64(size)})
	}
	return []*valueInfoProto{{Name: name, Type: &typeProto{Tensor: &tensorTypeProto{Element: float32Type, Shape: shape}}}}
}
