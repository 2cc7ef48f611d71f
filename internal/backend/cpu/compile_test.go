package cpu

import (
	"slices"
	"strings"
	"testing"

	"github.com/cnn/cnn/internal/backend"
	"github.com/cnn/cnn/internal/backend/backendtest"
	"github.com/cnn/cnn/internal/backend/cpu/plan"
	"github.com/cnn/cnn/internal/graph"
)

// negate is a layer that this file alone adds to the back end.
type negate struct{ graph.Add }

func (negate) OutputShape(in ...graph.Shape) (graph.Shape, error) { return in[0], nil }

// unknown is one that nothing adds.
type unknown struct{ negate }

func init() {
	register(func(e *emitter, l *layer, _ negate, in []*value) *value {
		return &value{Lazy: scaled(e.Target, in[0].Lazy, l.shape.C, -1), back: func(dy plan.Lazy) {
			in[0].addGradient(func() plan.Lazy { return scaled(e.Target, dy, l.shape.C, -1) })
		}}
	})
}

func TestRegisteringIsAllThatALayerNeeds(t *testing.T) {
	b := backendtest.Build(1, graph.Shape{H: 1, W: 1, C: 3}).Then(negate{})
	b.InputGradient = true
	training, dx := must(newTraining(b.Graph, plan.Target{Batch: 1})), make([]float32, 3)
	y := backendtest.Forward(training, []float32{1, -2, 3}, 0)
	must(0, training.Backward([]float32{4, 5, -6}, dx))
	if !slices.Equal(y, []float32{-1, 2, -3}) || !slices.Equal(dx, []float32{-4, -5, 6}) {
		t.Errorf("the result is %v, and the gradient %v", y, dx)
	}
}

func TestAMissingOperationIsNamed(t *testing.T) {
	b := backendtest.Build(1, graph.Shape{H: 4, W: 4, C: 3}).Conv(4, 3, 1)
	must(b.Add("odd one", unknown{}, b.Last()))
	b.Dense(2)
	_, inferring := Device{}.NewInference(b.Graph, backend.Options{Batch: 1})
	_, training := Device{}.NewTraining(b.Graph, backend.Options{Batch: 1})
	for _, err := range []error{inferring, training} {
		if err == nil || !strings.Contains(err.Error(), "odd one: the CPU back end lacks the operation cpu.unknown") {
			t.Errorf("got %v", err)
		}
	}
}

func TestFusionStopsWhereSomethingLearns(t *testing.T) {
	b := backendtest.Build(1, graph.Shape{H: 8, W: 8, C: 3}).Conv(4, 3, 1).Norm().Then(graph.ReLU).Then(graph.MaxPool{Window: backendtest.Square(2, 2, 0)})
	b.Residual(func() { b.Conv(4, 3, 1).Norm() }).Then(graph.ReLU).Then(graph.Flatten{}).Then(graph.Dropout{Rate: 0.5}).Dense(2)
	for training, want := range map[bool][][2]graph.Value{
		false: {{1, 3}, {4, 4}, {5, 8}, {11, 11}},
		true:  {{1, 1}, {2, 4}, {5, 5}, {6, 6}, {7, 7}, {8, 8}, {10, 10}, {11, 11}},
	} {
		var got [][2]graph.Value
		for _, l := range fuse(b.Graph, training).layers {
			got = append(got, [2]graph.Value{l.first, l.last})
		}
		if !slices.Equal(got, want) {
			t.Errorf("with training %v, the layers span the values %v, not %v", training, got, want)
		}
	}
}

func TestAConvNeXtBlockPredictsInFourSteps(t *testing.T) {
	b := backendtest.Build(1, graph.Shape{H: 8, W: 8, C: 4}).ConvNeXtBlock(false)
	if layers := fuse(b.Graph, false).layers; len(layers) != 4 {
		t.Errorf("it has %d layers; GELU, the layer scale and the sum should be in their convolutions", len(layers))
	}
}
