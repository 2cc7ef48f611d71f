package nn

import (
	"testing"

	"github.com/cnn/cnn/internal/backend/backendtest"
	"github.com/cnn/cnn/internal/graph"
)

func TestEveryOperationOfTheGraphHasAKind(t *testing.T) {
	missing := backendtest.Samples()
	for _, kind := range kinds {
		op := kind.example
		if sized, ok := op.(projection); ok {
			op = sized.withOutputs(4)
		}
		if lowered, err := op.lower(&weights{source: drawn(0)}, graph.Shape{H: 8, W: 8, C: 4}); err == nil {
			delete(missing, backendtest.Kind(lowered))
		}
	}
	for name := range missing {
		t.Errorf("no layer lowers to %s with its defaults; add one and call define, as dropout.go does", name)
	}
}
