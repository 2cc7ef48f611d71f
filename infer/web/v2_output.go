// A model's output tensors, and the inference response that holds them as JSON or as binary data.

package web

import (
	"encoding/binary"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"

	"github.com/cnn/cnn/infer"
	"github.com/cnn/cnn/internal/littleendian"
	"github.com/cnn/cnn/nn"
)

// output is a tensor with a row for each image.
type output struct {
	tensorInfo
	elements func([]infer.Prediction) any // []string, []float32 or []bool, in row-major order
}

type chosenOutput struct {
	output
	binary bool
}

func outputsOf(model *nn.Model) []output {
	classes := len(model.Labels)
	outputs := []output{
		newOutput("label", typeBytes, func(p *infer.Prediction) []string { return []string{p.Label} }),
		newOutput("confidence", typeFP32, func(p *infer.Prediction) []float32 { return []float32{p.Confidence} }),
		newOutput("probabilities", typeFP32, func(p *infer.Prediction) []float32 { return p.Probabilities }, classes),
	}
	if model.Novelty != nil {
		outputs = append(outputs,
			newOutput("unfamiliar", typeBool, func(p *infer.Prediction) []bool { return []bool{p.Unfamiliar} }),
			newOutput("novelty", typeFP32, func(p *infer.Prediction) []float32 { return []float32{p.Novelty} }))
	}
	if model.MultiLabel {
		passing := func(p *infer.Prediction) []bool {
			row := make([]bool, classes)
			for _, label := range model.PassingLabels(p.Probabilities) {
				row[label] = true
			}
			return row
		}
		outputs = append(outputs, newOutput("labels", typeBool, passing, classes))
	}
	return outputs
}

func newOutput[T any](name, datatype string, row func(*infer.Prediction) []T, rowShape ...int) output {
	return output{tensorInfo{name, datatype, append([]int{-1}, rowShape...)}, func(predictions []infer.Prediction) any {
		var elements []T
		for i := range predictions {
			elements = append(elements, row(&predictions[i])...)
		}
		return elements
	}}
}

type responseJSON struct {
	Model   string       `json:"model_name"`
	Version string       `json:"model_version"`
	ID      string       `json:"id,omitempty"`
	Outputs []tensorJSON `json:"outputs"`
}

type tensorJSON struct {
	tensorInfo
	Parameters map[string]int `json:"parameters,omitempty"`
	Data       any            `json:"data,omitempty"`
}

func writeInference(w http.ResponseWriter, m servedModel, request inference, predictions []infer.Prediction) {
	response := responseJSON{Model: m.name, Version: m.Version(), ID: request.id}
	var binaries [][]byte
	for _, o := range request.outputs {
		tensor := tensorJSON{tensorInfo: o.tensorInfo, Data: o.elements(predictions)}
		tensor.Shape = slices.Concat([]int{len(predictions)}, o.Shape[1:])
		if o.binary {
			encoded := encodeElements(tensor.Data)
			tensor.Data, tensor.Parameters = nil, map[string]int{"binary_data_size": len(encoded)}
			binaries = append(binaries, encoded)
		}
		response.Outputs = append(response.Outputs, tensor)
	}
	text, err := json.Marshal(response)
	if err != nil {
		refuse(w, http.StatusInternalServerError, err.Error())
		return
	}
	w.Header().Set("Content-Type", "application/json")
	if binaries != nil {
		w.Header().Set("Content-Type", "application/octet-stream")
		w.Header().Set(jsonLengthHeader, strconv.Itoa(len(text)))
	}
	for _, part := range slices.Insert(binaries, 0, text) {
		_, _ = w.Write(part) // A held reply reports its own failure.
	}
}

func encodeElements(elements any) (encoded []byte) {
	switch elements := elements.(type) {
	case []float32:
		return littleendian.Bytes(elements)
	case []bool:
		return littleendian.Bytes(elements)
	case []string:
		for _, text := range elements {
			encoded = append(binary.LittleEndian.AppendUint32(encoded, uint32(len(text))), text...)
		}
	}
	return encoded
}
