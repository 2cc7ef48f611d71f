package onnx

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cnn/cnn/internal/graph"
)

var update = flag.Bool("update", false, "rewrite testdata/operator_cases.tsv")

const casesFile = "testdata/operator_cases.tsv"

// TestOperatorCases runs the onnx package's own cases of every operator in the table. None may give
// a wrong answer, and the list in casesFile says which pass and why each of the others is refused.
func TestOperatorCases(t *testing.T) {
	folder := t.TempDir()
	Python(t, "operator_cases.py", append([]string{folder}, slices.Sorted(maps.Keys(operators))...)...)
	listed, err := os.ReadFile(casesFile)
	Check(t, err)
	shapes, err := filepath.Glob(filepath.Join(folder, "*.shape"))
	Check(t, err)
	var lines strings.Builder
	passed := map[string]bool{}
	for _, path := range shapes {
		base := strings.TrimSuffix(path, ".shape")
		t.Run(filepath.Base(base), func(t *testing.T) {
			operator, outcome := runCase(t, base)
			passed[operator] = passed[operator] || strings.HasPrefix(outcome, "passes")
			key := operator + "\t" + filepath.Base(base) + "\t"
			lines.WriteString(key + outcome + "\n")
			// Other releases of the onnx package have other cases.
			if !*update && strings.Contains(string(listed), key) && !strings.Contains(string(listed), key+outcome+"\n") {
				t.Errorf("%s, which is not what %s says", outcome, casesFile)
			}
		})
	}
	for operator := range operators {
		if _, isPart := partsOnly[operator]; !passed[operator] && !isPart {
			t.Errorf("no case of %s passes", operator)
		}
	}
	if *update {
		Check(t, os.WriteFile(casesFile, []byte(strings.Join(slices.Sorted(strings.Lines(lines.String())), "")), 0o600))
	}
}

// runCase tries a case with its first operand as a constant, and as an image in both layouts.
func runCase(t *testing.T, base string) (operator, outcome string) {
	var wantShape []int
	text, err := os.ReadFile(base + ".shape")
	Check(t, err)
	Check(t, json.Unmarshal(text, &wantShape))
	var ways []string
	var refusal error
	for _, try := range []struct {
		way   string
		order []axis
	}{{"constant", nil}, {"image", channelsLast}, {"image", channelsFirst}} {
		content, err := os.ReadFile(base + "." + try.way + ".onnx")
		if errors.Is(err, os.ErrNotExist) {
			continue
		}
		var element int32
		changed(t, content, func(file *modelProto) {
			operator, element = file.Graph.Nodes[len(file.Graph.Nodes)-1].Operator, file.Graph.Outputs[0].Type.Tensor.Element
		})
		got, err := evaluate(t, content, base+".image.input", try.order)
		if err != nil {
			if refusal == nil || operators[operator].fold == nil {
				refusal = err
			}
			continue
		}
		if !slices.Equal(got.dims, wantShape) {
			t.Fatalf("as %s: shape %v, want %v", try.way, got.dims, wantShape)
		}
		if last := map[string]func([]float32, int) []float32{"Softmax": softmax, "LogSoftmax": logSoftmax}[operator]; last != nil {
			got.floats = last(got.floats, got.len()/got.dims[0])
		}
		tolerance := 1e-4                                // Some cases give four decimals.
		if share, narrow := roundings[element]; narrow { // We compute in float32, so ours are the exact values.
			tolerance, got.floats = share, overflowed(got.floats, element)
		}
		expectClose(t, "as "+try.way, got.asFloats(), readFloats(t, base+".output"), tolerance)
		ways = append(ways, try.way)
	}
	if ways == nil {
		return operator, fmt.Sprint("refused: ", strings.TrimSuffix(refusal.Error(), operatorsHint))
	}
	return operator, "passes as " + strings.Join(slices.Compact(ways), " and ")
}

// roundings has the spacing of each 16-bit type's numbers, as a share of their size.
var roundings = map[int32]float64{float16Type: 0x1p-10, bfloat16Type: 0x1p-7}

// overflowed makes infinite the values that are too large for float16, if that is their type.
func overflowed(values []float32, element int32) []float32 {
	for i, value := range values {
		if element == float16Type && math.Abs(float64(value)) >= 65520 {
			values[i] *= float32(math.Inf(1))
		}
	}
	return values
}

// evaluate converts a graph whose input may have any shape, and runs it. With no order it has no input.
func evaluate(t *testing.T, content []byte, inputPath string, order []axis) (*constant, error) {
	file, err := parse(content)
	if err != nil {
		return nil, err
	}
	c, err := newConverter(file, "")
	if err != nil {
		return nil, err
	}
	name, x := "unused", symbolic{size: graph.Shape{H: 1, W: 1, C: 1}, order: order, shared: true}
	if order != nil {
		name = file.Graph.Inputs[0].Name
		if x.dims, err = declaredShape(file.Graph.Inputs[0]); err != nil {
			return nil, err
		}
		if rank := len(x.dims); rank > 1 && order[0] == channels {
			x.size = graph.Shape{C: x.dims[1], H: product(x.dims[2:min(3, rank)]), W: product(x.dims[min(3, rank):])}
		} else if rank > 1 {
			x.size = graph.Shape{H: product(x.dims[1:min(2, rank-1)]), W: product(x.dims[min(2, rank-1) : rank-1]), C: x.dims[rank-1]}
		}
		if len(x.dims) == 0 || x.dims[0] == 0 {
			return nil, errors.New("it has no batch of images")
		}
	}
	output, err := c.run(file.Graph, name, x)
	if err != nil {
		return nil, err
	}
	switch y := output.(type) {
	case *constant:
		return y, nil
	case symbolic:
		y, err = (&call{converter: c, node: &nodeProto{}}).apply(graph.Identity, y)
		Check(t, err)
		network, err := graph.New(x.size)
		Check(t, err)
		for _, l := range c.leadingTo(y.source)[1:] {
			_, err = network.Add(l.name, l.op, l.in...)
			Check(t, err)
		}
		in := x.reorder(readFloats(t, inputPath), x.order, channelsLast)
		return &constant{dims: y.dims, floats: y.reorder(runGraph(t, network, in), channelsLast, y.order)}, nil
	}
	return nil, errExpanded
}
