package nn

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/graph"
)

// treeModel gives a tree on two pixels whose leaves are one-hot.
func treeModel(splits ...float32) *Model {
	model := must(Build(Named("oak", TreeOp{Splits: 2, Outputs: 3}), data.Preprocess{Height: 1, Width: 2, Channels: 1}, nil))
	copy(model.steps[0].params[0].Data, splits)
	copy(model.steps[0].params[1].Data, []float32{1, 0, 0, 0, 1, 0, 0, 0, 1})
	return model
}

func throughAZip(model *Model) (*Model, error) {
	var file bytes.Buffer
	if err := model.Write(&file); err != nil {
		return nil, err
	}
	return Read(bytes.NewReader(file.Bytes()), int64(file.Len()))
}

func TestATreeWalksToItsLeaves(t *testing.T) {
	network := must(graph.Of(must(throughAZip(treeModel(1, 0.5, 0, 1, 0, 2, -1, -2)))))
	for leaf, x := range [][]float32{{9, 0.5}, {2, 0.6}, {2.1, 0.6}} {
		if got := run(network, x); slices.Index(got, 1) != leaf {
			t.Errorf("%v gives %v, want leaf %d", x, got, leaf)
		}
	}
}

func TestATreeThatLeadsNowhereIsRefused(t *testing.T) {
	for name, splits := range map[string][]float32{
		"a loop": {0, 0, 1, 1, 0, 0, 1, 0}, "no such split": {0, 0, 2, 0}, "no such leaf": {0, 0, -3, 0},
		"no such input": {2, 0, 0, 0}, "half an input": {0.5, 0, 0, 0}, "a huge place": {0, 0, -1e30, 0},
	} {
		if _, err := throughAZip(treeModel(splits...)); err == nil || !strings.Contains(err.Error(), "split") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
