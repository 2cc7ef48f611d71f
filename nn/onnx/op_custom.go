package onnx

import (
	"fmt"

	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/nn"
)

func init() {
	refuse[graph.Custom](func(layer nn.Op) string {
		if _, isTree := layer.(nn.TreeOp); isTree {
			return "is a decision tree, which cannot be exported; use a model of another kind"
		}
		return fmt.Sprintf("is the custom layer %q, which is Go code and has no form in ONNX", layer)
	})
}
