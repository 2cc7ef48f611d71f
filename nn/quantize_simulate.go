package nn

import (
	"errors"
	"math"

	"github.com/cnn/cnn/internal/backend"
	"github.com/cnn/cnn/internal/backend/device"
	"github.com/cnn/cnn/internal/graph"
)

// checkedPlan rounds in every int8 layer, since the model may be served on a processor that does.
var checkedPlan = backend.Options{Batch: calibrationBatch, AlwaysInt8: true}

// checkedGraph is the model's own, or where the processor lacks int8 a simulation of it.
func (m *Model) checkedGraph() (*graph.Graph, error) {
	if device.CPU.Capabilities().Int8 {
		return graph.Of(m)
	}
	return m.simulatedGraph()
}

// simulatedGraph computes in float32 what int8 would: the weights are rounded already, and it rounds
// each int8 layer's input too. So a processor without int8 can check a model that will run on one with it.
func (m *Model) simulatedGraph() (*graph.Graph, error) {
	g, err := graph.New(graph.Shape(m.input))
	if err != nil {
		return nil, err
	}
	values := []graph.Value{g.Last()} // where the model's own values lie in this graph
	for _, step := range m.steps {
		var in []graph.Value
		for _, value := range step.in {
			in = append(in, values[value])
		}
		if r, quantized := m.ranges[step.Name]; quantized {
			rounding := graph.Custom{Output: g.Shape(in[0]), New: func() (graph.Function, error) { return byteRounding(r), nil }}
			if in[0], err = g.Add(step.Name, rounding, in[0]); err != nil {
				return nil, err
			}
		}
		out, err := g.Add(step.Name, step.lowered, in...)
		if err != nil {
			return nil, err
		}
		values = append(values, out)
	}
	return g, nil
}

// byteRounding rounds and clips values to the 256 levels of a range, of which zero is one.
type byteRounding [2]float32

func (r byteRounding) Forward(_ int, x []float32, _ [][]float32, y []float32) error {
	scale := 255 / (r[1] - r[0])
	step, zero := 1/scale, float32(math.Round(float64(-r[0]*scale)))
	for i, value := range x {
		level := value*scale + zero
		if !(level > 0) { // Unlike max, this takes in NaN.
			level = 0
		} else if level > 255 {
			level = 255
		}
		y[i] = (float32(math.RoundToEven(float64(level))) - zero) * step
	}
	return nil
}

func (byteRounding) Backward(int, []float32, [][]float32, []float32, []float32, [][]float32) error {
	return errors.New("simulated int8 has no gradient")
}
