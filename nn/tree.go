package nn

import (
	"errors"
	"fmt"

	"github.com/cnn/cnn/internal/graph"
)

// TreeOp is a decision tree, which predicts but has no gradient. Its weights are "splits",
// [splits, 4], and "leaves", [splits+1, outputs].
//
// A split holds an input's index (in PyTorch's flat order), a threshold, where to go if the input
// is at most the threshold, and where to go otherwise. A place above zero is a later split; any
// other is minus a leaf's index. The walk starts at split 0, and the result is its leaf's row.
type TreeOp struct {
	Splits  int `json:"splits"`
	Outputs int `json:"outputs"`
}

const splitValues = 4

func init() { define(TreeOp{}) }

// Kind implements [Layer].
func (TreeOp) Kind() string { return "tree" }

func (t TreeOp) lower(w *weights, in graph.Shape) (graph.Op, error) {
	splits, leaves := w.take("splits", nil, t.Splits, splitValues), w.take("leaves", nil, t.Splits+1, t.Outputs)
	if w.err == nil {
		if err := t.check(splits.Data, in.Size()); err != nil {
			return nil, err
		}
	}
	return graph.Custom{
		Output:  graph.Shape{H: 1, W: 1, C: t.Outputs},
		Weights: []*graph.Param{splits, leaves},
		New:     func() (graph.Function, error) { return treeWalk{in.Size(), t.Outputs}, nil },
	}, nil
}

// check makes sure that every walk ends, at a leaf.
func (t TreeOp) check(splits []float32, inputs int) error {
	among := func(value float32, first, last int) bool {
		return value == float32(int(value)) && int(value) >= first && int(value) <= last
	}
	for i := range t.Splits {
		split := splits[i*splitValues:][:splitValues]
		if !among(split[0], 0, inputs-1) {
			return fmt.Errorf("split %d reads input %g, and there are %d", i, split[0], inputs)
		}
		for _, next := range split[2:] {
			if !among(next, -t.Splits, 0) && !among(next, i+1, t.Splits-1) {
				return fmt.Errorf("split %d leads to %g, which is neither a leaf nor a later split", i, next)
			}
		}
	}
	return nil
}

// refuseTree names the model's decision tree, if it has one.
func (m *Model) refuseTree() error {
	for _, step := range m.steps {
		if _, isTree := step.Op.(TreeOp); isTree {
			return fmt.Errorf("layer %q is a decision tree, which cannot be fine-tuned; start from a model of another kind", step.Name)
		}
	}
	return nil
}

type treeWalk struct{ inputs, outputs int }

func (t treeWalk) Forward(images int, x []float32, params [][]float32, y []float32) error {
	splits, leaves := params[0], params[1]
	for image := range images {
		at := t.next(splits, 0, x[image*t.inputs:])
		for at > 0 {
			at = t.next(splits, at, x[image*t.inputs:])
		}
		copy(y[image*t.outputs:][:t.outputs], leaves[-at*t.outputs:])
	}
	return nil
}

func (treeWalk) next(splits []float32, at int, x []float32) int {
	split := splits[at*splitValues:]
	if x[int(split[0])] <= split[1] {
		return int(split[2])
	}
	return int(split[3])
}

func (treeWalk) Backward(int, []float32, [][]float32, []float32, []float32, [][]float32) error {
	return errors.New("a decision tree has no gradient, so it cannot be trained")
}
